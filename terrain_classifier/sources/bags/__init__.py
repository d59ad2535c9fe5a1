"""Reading bags of either ROS, whole or damaged."""
