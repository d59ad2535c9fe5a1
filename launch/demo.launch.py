"""A simulated robot, the terrain classifier and your installed Nav2. docs/nav2.md lists the arguments."""

import os

import yaml
from ament_index_python.packages import get_package_share_directory
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch_ros.actions import Node

from launch import LaunchContext, LaunchDescription

PACKAGE = "terrain_classifier"
FLAG = ["true", "false"]

ARGUMENTS = {
    "scene": ("way_round", "way_round, goal_on_grass, hazard, pit, costly_field, goal_behind, or a scene file", None),
    "controller": ("mppi", "Nav2's controller", ["mppi", "pure_pursuit"]),
    "use_map": ("true", "Give Nav2 a map and a localisation", FLAG),
    "depth": ("false", "Add a depth camera, if the scene has none", FLAG),
    "send_goal": ("true", "Send the scene's goal", FLAG),
    "nav2_params": ("", "Your own file for Nav2 and the node, in place of the shipped one", None),
    "rviz": ("false", "Open RViz", FLAG),
}
SERVERS = {
    "controller_server": "nav2_controller",
    "planner_server": "nav2_planner",
    "behavior_server": "nav2_behaviors",
    "bt_navigator": "nav2_bt_navigator",
}


def shipped(*names: str) -> str:
    return os.path.join(get_package_share_directory(PACKAGE), "config", *names)


def nodes(context: LaunchContext) -> list[Node]:
    given = context.launch_configurations
    flags = {name: given[name] == "true" for name in ("use_map", "depth", "send_goal")}
    scene_file = shipped("scenes", f"{given['scene']}.yaml")
    scene_file = scene_file if os.path.isfile(scene_file) else os.path.abspath(os.path.expanduser(given["scene"]))
    if not os.path.isfile(scene_file):
        raise FileNotFoundError(f"scene: '{given['scene']}' is not one of {ARGUMENTS['scene'][1]}")
    with open(scene_file, "rb") as file:
        scene = yaml.safe_load(file)

    folder = "nav2/humble" if os.environ.get("ROS_DISTRO") == "humble" else "nav2"
    default = shipped(folder, "with_map.yaml" if flags["use_map"] else "without_map.yaml")
    files = [os.path.expanduser(given["nav2_params"]) or default]
    if not os.path.isfile(files[0]):
        raise FileNotFoundError(f"nav2_params: {files[0]} does not exist")
    files += [shipped("nav2", "pure_pursuit.yaml")] * (given["controller"] == "pure_pursuit")
    settings = {"images": "camera/image_raw", "autostart": False, **scene.get("parameters", {})}
    if flags["depth"] or "depth" in scene.get("range_sensors", ()):
        settings["depth"] = "depth/image_raw"
    managed = {"autostart": True, "node_names": [PACKAGE, *SERVERS]}
    quiet = {
        "output": "screen",
        "ros_arguments": ["--log-level", "global_costmap.global_costmap:=error"],
    }  # each mask warns
    actions = [
        Node(
            package=PACKAGE,
            executable="simulator",
            parameters=[{"scene": scene_file, **flags}],
            output="screen",
            on_exit=Shutdown(),
        ),
        Node(package=PACKAGE, executable="node", parameters=[*files, settings], output="screen"),
        *(Node(package=package, executable=name, parameters=files, **quiet) for name, package in SERVERS.items()),
        Node(package="nav2_lifecycle_manager", executable="lifecycle_manager", parameters=[managed], output="screen"),
    ]
    if given["rviz"] == "true":
        view = ["-d", shipped("terrain.rviz"), "-f", "map" if flags["use_map"] else "odom"]
        actions.append(Node(package="rviz2", executable="rviz2", arguments=view))
    return actions


def generate_launch_description() -> LaunchDescription:
    arguments = [
        DeclareLaunchArgument(name, default_value=default, description=text, choices=choices)
        for name, (default, text, choices) in ARGUMENTS.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=nodes)])
