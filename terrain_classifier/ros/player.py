"""Plays a bag, of any kind that `evaluate` reads, into the node's namespace and on simulated time."""

import argparse
import json
import re
import sys
import time
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

import rclpy
from rclpy.node import Node
from rclpy.time import Time
from rclpy.utilities import remove_ros_args
from rosgraph_msgs.msg import Clock

from terrain_classifier.common.libraries import naming_missing_libraries
from terrain_classifier.common.settings import Settings, camera_names, read_parameters
from terrain_classifier.errors import TerrainError
from terrain_classifier.ros.subscriptions import LATCHED, STATIC_TF
from terrain_classifier.sensors.messages import calibration_topic

with naming_missing_libraries():
    from terrain_classifier.sources.bags.bag import Bag, typestore
    from terrain_classifier.sources.bags.topics import Choice, Wiring, wire

QOS = {"/tf_static": STATIC_TF, "map": LATCHED, "/tf": 100, "odom": 100}
NONE = "none"  # as a range topic, it keeps the bag's own from being taken
SETTLE = 1.0  # s for the node to match its subscriptions, and to take the last messages
CLOCK_PERIOD = 0.02  # s; each message of /clock wakes the node


def sensor_settings(wiring: Wiring) -> dict[str, list[str]]:
    """Return the node's settings for the bag's sensors. They keep their names, which may say `rect`."""
    sensors = {name: [topic.lstrip("/") for topic in getattr(wiring, name)] for name in ("images", "depth", "points")}
    return sensors | ({"use_odom_topic": ["true"]} if wiring.has_odometry_topic else {})


def _routes(wiring: Wiring, settings: Settings) -> list[tuple[str, str]]:
    """Return pairs of a topic in the bag and the node's input that it is played on."""
    routes = [(topic, f"/{role}" if role.startswith("tf") else role) for topic, role in wiring.roles.items()]
    for image, name in zip(wiring.images, camera_names(wiring.images), strict=True):
        routes.append((image, image.lstrip("/")))
        if source := wiring.calibrations.get(image):
            routes.append((source, settings.of_camera(name).camera_info or calibration_topic(image.lstrip("/"))))
    for topic, given in settings.with_depth_info(wiring.depth):
        if source := wiring.calibrations.get(topic):
            routes.append((source, given or calibration_topic(topic.lstrip("/"))))
    routes += [(topic, topic.lstrip("/")) for topic in wiring.depth + wiring.points]
    return list(dict.fromkeys(routes))


def play(node: Node, bag: Bag, wiring: Wiring, settings: Settings, rate: float) -> None:
    publishers: dict[str, list[Any]] = {topic: [] for topic in wiring.topics}
    for topic, target in _routes(wiring, settings):
        module, _, name = bag.topics[topic].replace("/", ".").rpartition(".")
        publishers[topic].append(
            node.create_publisher(getattr(import_module(module), name), target, QOS.get(target, 10))
        )
    clock = node.create_publisher(Clock, "/clock", 10)
    while not all(
        publishers[image][0].get_subscription_count() for image in wiring.images + wiring.depth + wiring.points
    ):
        time.sleep(0.05)
    time.sleep(SETTLE)

    store, start, told = typestore(ros1=False), None, 0.0
    for topic, recorded, message in bag.messages(wiring.topics):
        start = start or time.monotonic() - recorded / rate
        time.sleep(max(start + recorded / rate - time.monotonic(), 0))
        for name in "kdrp":  # ROS 1's CameraInfo has capitals
            if hasattr(message, name.upper()):
                setattr(message, name, getattr(message, name.upper()))
        if abs(recorded - told) >= CLOCK_PERIOD:
            clock.publish(Clock(clock=Time(seconds=(told := recorded)).to_msg()))
        for publisher in publishers[topic]:
            publisher.publish(bytes(store.serialize_cdr(message, bag.topics[topic])))
    time.sleep(SETTLE)


def _as_launch_arguments(text: str) -> str:
    text = text.replace("--no-range", f"points:={NONE}")
    return re.sub(r"(?<= )--([a-z-]+)", lambda option: f"{option[1].replace('-', '_')}:=", text)


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bag", type=Path)
    parser.add_argument("--rate", type=float, default=1)
    parser.add_argument("--params", type=Path, help="the node's parameter file")
    parser.add_argument("--list", action="store_true", help="print the node's settings for the bag, and do not play")
    parser.add_argument("--imu")
    parser.add_argument("--odom")
    for option in ("image", "camera-info", "depth", "points"):
        parser.add_argument(f"--{option}", action="append", default=[])
    return parser.parse_args(remove_ros_args(sys.argv)[1:])


def main() -> int:
    given = _arguments()
    try:
        with suppress(KeyboardInterrupt), Bag(given.bag.expanduser()) as bag:
            settings = Settings().changed(read_parameters(given.params) if given.params else {})
            depth, points = (
                tuple(topic for topic in topics if topic != NONE) for topics in (given.depth, given.points)
            )
            no_range = NONE in given.depth + given.points and not depth + points
            choice = Choice(
                tuple(given.image), tuple(given.camera_info), given.imu, depth, points, no_range, given.odom
            )
            wiring = wire(bag, choice, settings)
            if given.list:
                print(json.dumps(sensor_settings(wiring)))
                return 0
            rclpy.init(args=sys.argv, signal_handler_options=rclpy.signals.SignalHandlerOptions.NO)
            node = Node("terrain_bag_player")
            for note in wiring.notes:
                node.get_logger().info(_as_launch_arguments(note))
            play(node, bag, wiring, settings, max(given.rate, 0.001))
            node.get_logger().info("; ".join(["the bag has ended", *bag.warnings]))
    except TerrainError as error:
        print(_as_launch_arguments(str(error)), file=sys.stderr)
        return 1
    finally:
        rclpy.try_shutdown()
    return 0


if __name__ == "__main__":
    sys.exit(main())
