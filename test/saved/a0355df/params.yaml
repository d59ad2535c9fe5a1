/**/terrain_classifier:
  ros__parameters:
    use_sim_time: false
    model: dca_svm
    profile: profile.yaml
    min_confidence: 0.4
    max_rate: 15
    footprint_radius: 0.3
    camera_height: 1.0
    camera_pitch: 25.0
    resolution: 0.2
    max_range: 6.0
    costmap_size: 16.0
    speed_limit: true
    look_ahead: 1.5
    relax_time: 1.0
    costs: {grass: 33}
    speeds.dirt: 60
