"""Classify the terrain that a camera, or a bag, sees. docs/reference.md lists the arguments."""

import json
import os
import subprocess

from ament_index_python.packages import get_package_prefix, get_package_share_directory
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch_ros.actions import Node

from launch import LaunchContext, LaunchDescription

PACKAGE = "terrain_classifier"

ARGUMENTS = {
    "image": ("image", "The camera's image topic, or several with commas between"),
    "camera_info": ("", "Its calibration topic; by default the one beside the image"),
    "depth": ("", "A depth camera's image topic, or several with commas between"),
    "points": ("", "A point cloud's topic, or several. With a bag, its only range topic is found, unless this is none"),
    "tf": ("/tf", "The topic of transforms"),
    "tf_static": ("/tf_static", "The topic of static transforms"),
    "imu": ("imu", "The IMU's topic, if use_imu is set"),
    "map": ("map", "The map's topic, for the global mask"),
    "plan": ("plan", "The planned path's topic"),
    "namespace": ("", "The node's namespace"),
    "params_file": ("", "A ROS parameter file with any of the settings"),
    "bag": ("", "A bag to play through the node, on simulated time; by default all its calibrated cameras"),
    "bag_rate": ("1.0", "How fast to play it"),
    "rviz": ("false", "Open RViz"),
}


def truth(text: str) -> bool:
    if text.lower() not in ("true", "false", "1", "0"):
        raise ValueError(f"'{text}' is neither true nor false")
    return text.lower() in ("true", "1")


# Settings that have an argument of their own. One that is not given keeps its value from `params_file`.
SETTINGS = {
    "model": (str, "cnn_forest, dca_svm, or a model folder"),
    "profile": (str, "wheeled, tracked, legged, delivery, or a profile file"),
    "compressed": (truth, "Subscribe to the compressed image even if there is a raw one"),
    "use_sim_time": (truth, "Stamp outputs by /clock"),
    "camera_height": (float, "For a camera without transforms: its height above the ground, m"),
    "camera_pitch": (float, "For a camera without transforms: how far it looks down, degrees"),
    "camera_fov": (float, "For a camera without calibration: its horizontal field of view, degrees"),
}


def listed(text: str) -> list[str]:
    return text.replace(",", " ").split()


def player_arguments(given: dict[str, str], files: list[str]) -> list[str]:
    """Name the bag, and those of its topics that the user chose."""
    arguments = [os.path.abspath(os.path.expanduser(given["bag"])), f"--rate={float(given['bag_rate'])}"]
    for name in ("image", "camera_info", "imu", "depth", "points"):
        if given[name] != ARGUMENTS[name][0]:
            arguments += [f"--{name.replace('_', '-')}={topic}" for topic in listed(given[name])]
    return arguments + [f"--params={file}" for file in files]


def bag_sensors(arguments: list[str]) -> dict[str, list[str]]:
    """Ask the player, since the Python that runs this file may lack the libraries that read bags."""
    player = os.path.join(get_package_prefix(PACKAGE), "lib", PACKAGE, "play_bag")
    answer = subprocess.run([player, *arguments, "--list"], capture_output=True, text=True, check=False)
    if answer.returncode:
        raise RuntimeError(answer.stderr.strip())
    return json.loads(answer.stdout)


def nodes(context: LaunchContext) -> list[Node]:
    given = context.launch_configurations
    settings = {name: convert(given[name]) for name, (convert, _) in SETTINGS.items() if given[name]}
    remappings = [(name, given[name]) for name in ("imu", "map", "plan")]
    remappings += [("/tf", given["tf"]), ("/tf_static", given["tf_static"])]
    shared = {"namespace": given["namespace"] or None, "remappings": remappings, "output": "screen"}
    files = [os.path.expanduser(given["params_file"])] if given["params_file"] else []
    if files and not os.path.isfile(files[0]):
        raise FileNotFoundError(f"params_file: {files[0]} does not exist")

    settings |= {name: "" if given[name] == "none" else given[name] for name in ("depth", "points") if given[name]}
    actions = []
    if given["bag"]:
        playing = player_arguments(given, files)
        settings |= {name: ",".join(topics) for name, topics in bag_sensors(playing).items()} | {"use_sim_time": True}
        stop_on_failure = lambda event, _: Shutdown() if event.returncode else None  # noqa: E731
        actions.append(
            Node(package=PACKAGE, executable="play_bag", arguments=playing, on_exit=stop_on_failure, **shared)
        )
    elif len(listed(given["image"])) > 1:
        if given["camera_info"]:
            raise ValueError("with several cameras, give each one's camera_info as cameras.NAME.camera_info")
        settings["images"] = given["image"]
    else:
        beside_image = "".join(given["image"].removesuffix("/compressed").rpartition("/")[:2]) + "camera_info"
        remappings += [("image", given["image"]), ("camera_info", given["camera_info"] or beside_image)]
        if given["image"] != ARGUMENTS["image"][0]:
            settings["images"] = ""  # so that it wins over the file's
    if truth(given["rviz"]):
        layout = os.path.join(get_package_share_directory(PACKAGE), "config", "terrain.rviz")
        frame = ["-f", "base_link"] if "camera_height" in settings else []
        clock = {"use_sim_time": settings.get("use_sim_time", False)}
        actions.append(
            Node(package="rviz2", executable="rviz2", arguments=["-d", layout, *frame], parameters=[clock], **shared)
        )
    parameters = [*files, settings] if settings else files
    return [
        Node(package=PACKAGE, executable="node", name=PACKAGE, parameters=parameters, on_exit=Shutdown(), **shared),
        *actions,
    ]


def generate_launch_description() -> LaunchDescription:
    described = ARGUMENTS | {name: ("", description) for name, (_, description) in SETTINGS.items()}
    arguments = [
        DeclareLaunchArgument(name, default_value=d, description=text) for name, (d, text) in described.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=nodes)])
