# Regulated Pure Pursuit in the place of MPPI. Give this file after with_map.yaml or without_map.yaml, or copy it in.

controller_server:
  ros__parameters:
    FollowPath:
      plugin: "nav2_regulated_pure_pursuit_controller::RegulatedPurePursuitController"
      desired_linear_vel: 0.8
      lookahead_dist: 0.7
      rotate_to_heading_angular_vel: 1.0
      use_cost_regulated_linear_velocity_scaling: false  # it would take any terrain cost for nearness to an obstacle
