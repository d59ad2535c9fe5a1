# Nav2 (Humble) with terrain costs, without a map, for a differential-drive robot of 0.4 m radius.
# Give this one file to Nav2 and to classify.launch.py. docs/nav2.md explains the terrain settings.

terrain_classifier:
  ros__parameters:
    global_mask: true
    use_map: false
    speed_limit: true
    footprint_radius: 0.4

local_costmap:
  local_costmap:
    ros__parameters:
      global_frame: odom
      robot_base_frame: base_link
      robot_radius: 0.4
      update_frequency: 5.0
      publish_frequency: 2.0
      rolling_window: true
      width: 12
      height: 12
      resolution: 0.1
      trinary_costmap: false
      use_maximum: false
      plugins: [terrain_layer, obstacle_layer, inflation_layer]  # terrain first, or it erases obstacles
      terrain_layer: {plugin: "nav2_costmap_2d::StaticLayer", map_topic: /terrain/costmap}
      obstacle_layer:
        plugin: "nav2_costmap_2d::ObstacleLayer"
        observation_sources: scan
        scan: {topic: /scan, data_type: LaserScan, marking: true, clearing: true, max_obstacle_height: 2.0,
               obstacle_max_range: 6.0, raytrace_max_range: 7.0}
      inflation_layer: {plugin: "nav2_costmap_2d::InflationLayer", inflation_radius: 0.8, cost_scaling_factor: 3.0}

global_costmap:
  global_costmap:
    ros__parameters:
      global_frame: odom
      robot_base_frame: base_link
      robot_radius: 0.4
      update_frequency: 4.0  # so that a new mask reaches the next plan
      publish_frequency: 1.0
      resolution: 0.1
      rolling_window: true
      width: 60
      height: 60
      track_unknown_space: false  # or a seen hazard is cheaper than unseen ground
      plugins: [terrain_refresh, obstacle_layer, inflation_layer]
      # Some releases do not redraw the costmap for a new mask, unless a layer reads it too.
      terrain_refresh: {plugin: "nav2_costmap_2d::StaticLayer", map_topic: /terrain/global_mask}
      obstacle_layer:
        plugin: "nav2_costmap_2d::ObstacleLayer"
        observation_sources: scan
        scan: {topic: /scan, data_type: LaserScan, marking: true, clearing: true, max_obstacle_height: 2.0,
               obstacle_max_range: 6.0, raytrace_max_range: 7.0}
      inflation_layer: {plugin: "nav2_costmap_2d::InflationLayer", inflation_radius: 0.8, cost_scaling_factor: 3.0}
      filters: [terrain_filter]
      terrain_filter: {plugin: "nav2_costmap_2d::KeepoutFilter", filter_info_topic: /terrain/filter_info}

planner_server:
  ros__parameters:
    # NavFn stops at the first way that it finds, which often crosses a lawn.
    GridBased: {plugin: "nav2_theta_star_planner/ThetaStarPlanner", w_traversal_cost: 12.0}

controller_server:
  ros__parameters:
    controller_frequency: 20.0
    speed_limit_topic: speed_limit
    controller_plugins: [FollowPath]
    # At the lowest speed limit the robot covers little ground, and must not be taken for stuck.
    progress_checker: {required_movement_radius: 0.3, movement_time_allowance: 15.0}
    goal_checker: {xy_goal_tolerance: 0.3, yaw_goal_tolerance: 0.3}
    FollowPath:
      # A speed limit slows MPPI's turns too, and it then creeps towards a hazard while it turns away. This turns first.
      plugin: "nav2_rotation_shim_controller::RotationShimController"
      rotate_to_heading_angular_vel: 1.0
      primary_controller: "nav2_mppi_controller::MPPIController"
      motion_model: DiffDrive
      model_dt: 0.05
      vx_max: 0.8
      vx_min: -0.3
      wz_max: 1.5
      critics: [ConstraintCritic, CostCritic, GoalCritic, GoalAngleCritic, PathAlignCritic, PathFollowCritic,
                PathAngleCritic, PreferForwardCritic]

bt_navigator:
  ros__parameters:
    global_frame: odom
    robot_base_frame: base_link
    odom_topic: /odom
    default_server_timeout: 500  # ms. At the usual 20, a busy computer loses goals

behavior_server:
  ros__parameters:
    local_frame: odom
    global_frame: odom
    robot_base_frame: base_link

smoother_server:
  ros__parameters:
    smoother_plugins: [simple_smoother]
    simple_smoother: {plugin: "nav2_smoother::SimpleSmoother"}

velocity_smoother:
  ros__parameters:
    max_velocity: [0.8, 0.0, 1.5]
    min_velocity: [-0.3, 0.0, -1.5]

waypoint_follower:
  ros__parameters:
    global_frame_id: odom

collision_monitor:
  ros__parameters:
    base_frame_id: base_link
    odom_frame_id: odom
    cmd_vel_in_topic: cmd_vel_smoothed
    cmd_vel_out_topic: cmd_vel
    polygons: [approach]
    approach: {type: polygon, action_type: approach, footprint_topic: /local_costmap/published_footprint,
               time_before_collision: 1.2}
    observation_sources: [scan]
    scan: {type: scan, topic: scan}
    source_timeout: 0.0  # so that a robot without a laser can move. With one, make it 1.0, to stop when it fails

docking_server:
  ros__parameters:
    dock_plugins: [dock]
    dock: {plugin: "opennav_docking::SimpleChargingDock"}
