"""Classify the terrain that a camera, or a bag, sees. docs/reference.md lists the arguments."""

import inspect
import json
import os
import subprocess

from ament_index_python.packages import get_package_prefix, get_package_share_directory
from launch.actions import DeclareLaunchArgument, GroupAction, IncludeLaunchDescription, OpaqueFunction, Shutdown
from launch.utilities import normalize_to_list_of_substitutions, perform_substitutions
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from launch import LaunchContext, LaunchDescription

PACKAGE = "terrain_classifier"

ARGUMENTS = {
    "image": ("image", "The camera's image topic, or several with commas between"),
    "camera_info": ("", "Its calibration topic; by default the one beside the image"),
    "depth": ("", "A depth camera's image topic, or several with commas between"),
    "points": ("", "A point cloud's topic, or several. With a bag, its only range topic is found, unless this is none"),
    "tf": ("/tf", "The topic of transforms"),
    "tf_static": ("/tf_static", "The topic of static transforms"),
    "odom": ("", "An Odometry topic to take the robot's pose from, in place of TF"),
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
    "profile": (str, "wheeled, tracked, legged, delivery, mower, or a profile file"),
    "terrain_map": (str, "The file that terrain/save writes, and that the map starts from"),
    "autostart": (truth, "With false, wait for a lifecycle manager"),
    "compressed": (truth, "Subscribe to the compressed image even if there is a raw one"),
    "use_sim_time": (truth, "Stamp outputs by /clock"),
    "camera_height": (float, "For a camera without transforms: its height above the ground, m"),
    "camera_pitch": (float, "For a camera without transforms: how far it looks down, degrees"),
    "camera_fov": (float, "For a camera without calibration: its horizontal field of view, degrees"),
}
DESCRIBED = ARGUMENTS | {name: ("", description) for name, (_, description) in SETTINGS.items()}


def listed(text: str) -> list[str]:
    return text.replace(",", " ").split()


def player_arguments(given: dict[str, str], files: list[str]) -> list[str]:
    """Name the bag, and those of its topics that the user chose."""
    arguments = [os.path.abspath(os.path.expanduser(given["bag"])), f"--rate={float(given['bag_rate'])}"]
    for name in ("image", "camera_info", "odom", "imu", "depth", "points"):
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


def includers() -> list[IncludeLaunchDescription]:
    """Return the actions through which this file is being run, the nearest first. `ros2 launch` makes one itself.

    Launch keeps no record of them, so they are taken from the calls that are under way.
    """
    values = (value for call in inspect.stack(0) for value in list(call.frame.f_locals.values()))
    return list(dict.fromkeys(value for value in values if isinstance(value, IncludeLaunchDescription)))


def own_arguments(context: LaunchContext) -> dict[str, str]:
    """An included file sees all of its parent's arguments. Take only those that are passed to it, and the clock."""
    given = {name: context.launch_configurations[name] for name in DESCRIBED}
    for include in includers()[:1]:
        names = (normalize_to_list_of_substitutions(name) for name, _ in include.launch_arguments)
        passed = {"use_sim_time", *(perform_substitutions(context, name) for name in names)}
        given |= {name: DESCRIBED[name][0] for name in DESCRIBED.keys() - passed}
    return given


def nodes(context: LaunchContext) -> list[Node]:
    given = own_arguments(context)
    stop = None if len(includers()) > 1 else Shutdown()  # a parent's other nodes go on without this one
    settings = {name: convert(given[name]) for name, (convert, _) in SETTINGS.items() if given[name]}
    remappings = [(name, given[name]) for name in ("imu", "map", "plan")]
    remappings += [("/tf", given["tf"]), ("/tf_static", given["tf_static"])]
    if given["odom"] and not given["bag"]:
        settings["use_odom_topic"] = True
        remappings.append(("odom", given["odom"]))
    shared = {"namespace": given["namespace"] or None, "remappings": remappings, "output": "screen"}
    files = [os.path.expanduser(given["params_file"])] if given["params_file"] else []
    if files and not os.path.isfile(files[0]):
        raise FileNotFoundError(f"params_file: {files[0]} does not exist")

    settings |= {name: "" if given[name] == "none" else given[name] for name in ("depth", "points") if given[name]}
    actions = []
    if given["bag"]:
        playing = player_arguments(given, files)
        settings |= {name: ",".join(topics) for name, topics in bag_sensors(playing).items()} | {"use_sim_time": True}
        stop_on_failure = lambda event, _: stop if event.returncode else None  # noqa: E731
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
    typed = {name: ParameterValue(value, value_type=type(value)) for name, value in settings.items()}
    parameters = [*files, typed] if typed else files
    return [
        Node(package=PACKAGE, executable="node", name=PACKAGE, parameters=parameters, on_exit=stop, **shared),
        *actions,
    ]


def generate_launch_description() -> LaunchDescription:
    arguments = [
        DeclareLaunchArgument(name, default_value=d, description=text) for name, (d, text) in DESCRIBED.items()
    ]
    # In a group, so that these defaults do not become the parent's.
    return LaunchDescription([GroupAction([*arguments, OpaqueFunction(function=nodes)])])
