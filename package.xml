<?xml version="1.0"?>
<package format="3">
  <name>terrain_classifier</name>
  <version>0.1.0</version>
  <description>Real-time terrain classification and costmaps for ROS 2, from one colour camera on the CPU.</description>
  <maintainer email="maintainers@example.org">The terrain_classifier maintainers</maintainer>
  <license>Apache-2.0</license>

  <!-- The Python libraries come from requirements-robot.txt, because rosdep's pip keys fail on Jazzy. -->
  <exec_depend>ament_index_python</exec_depend>
  <exec_depend>bond</exec_depend>
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>nav_msgs</exec_depend>
  <exec_depend>nav2_msgs</exec_depend>
  <exec_depend>python3-opencv</exec_depend>
  <exec_depend>python3-venv</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>ros2launch</exec_depend>
  <exec_depend>rosgraph_msgs</exec_depend>
  <exec_depend>rviz2</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>tf2_msgs</exec_depend>
  <exec_depend>vision_msgs</exec_depend>

  <test_depend>python3-hypothesis</test_depend>
  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
