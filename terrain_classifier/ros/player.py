"""Plays a bag, of any kind that `evaluate` reads, onto the node's own topics and on simulated time."""

import sys
import time
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

import rclpy
from rclpy.node import Node
from rclpy.time import Time
from rosgraph_msgs.msg import Clock

from terrain_classifier.common.settings import Settings
from terrain_classifier.errors import TerrainError
from terrain_classifier.ros.activation import STATIC_TF
from terrain_classifier.ros.matching import LATCHED
from terrain_classifier.sensors.messages import COMPRESSED, IMU
from terrain_classifier.sources.bags.bag import Bag, typestore
from terrain_classifier.sources.bags.topics import camera_topic, side_topics

QOS = {"tf_static": STATIC_TF, "map": LATCHED}
SETTLE = 1.0  # s for the node to match its subscriptions, and to take the last messages


def _publisher(node: Node, role: str, kind: str) -> Any:
    topic = node.resolve_topic_name(f"/{role}" if role.startswith("tf") else role)
    if role == "image":
        topic = topic.removesuffix("/compressed") + ("/compressed" if kind == COMPRESSED else "")
    module, _, name = kind.replace("/", ".").rpartition(".")
    return node.create_publisher(
        getattr(import_module(module), name), topic, QOS.get(role, 100 if role == "tf" else 10)
    )


def play(node: Node, bag: Bag, rate: float) -> None:
    """Play the camera that `image` is remapped to, or else the only one."""
    named = node.resolve_topic_name("image")
    image = camera_topic(bag, named if {named, f"{named}/compressed"} & bag.topics.keys() else None)
    imus = [topic for topic, kind in bag.topics.items() if kind == IMU]
    imu = next((topic for topic in imus if topic == node.resolve_topic_name("imu") or len(imus) == 1), None)
    roles = {image: "image"} | side_topics(bag, image, Settings(use_imu=imu is not None), imu=imu)
    publishers = {topic: _publisher(node, role, bag.topics[topic]) for topic, role in roles.items()}
    clock = node.create_publisher(Clock, "/clock", 10)
    while not publishers[image].get_subscription_count():
        time.sleep(0.05)
    time.sleep(SETTLE)

    store, start = typestore(ros1=False), None
    for topic, recorded, message in bag.messages(roles):
        start = start or time.monotonic() - recorded / rate
        time.sleep(max(start + recorded / rate - time.monotonic(), 0))
        for name in "kdrp":  # ROS 1's CameraInfo has capitals
            if hasattr(message, name.upper()):
                setattr(message, name, getattr(message, name.upper()))
        clock.publish(Clock(clock=Time(seconds=recorded).to_msg()))
        publishers[topic].publish(bytes(store.serialize_cdr(message, bag.topics[topic])))
    time.sleep(SETTLE)


def main() -> int:
    rclpy.init(args=sys.argv, signal_handler_options=rclpy.signals.SignalHandlerOptions.NO)
    node = Node("terrain_bag_player", automatically_declare_parameters_from_overrides=True)
    values = {name: parameter.value for name, parameter in node.get_parameters_by_prefix("").items()}
    try:
        with suppress(KeyboardInterrupt), Bag(Path(values.get("bag", "")).expanduser()) as bag:
            play(node, bag, max(float(values.get("rate", 1)), 0.001))
            node.get_logger().info("; ".join(["the bag has ended", *bag.warnings]))
    except TerrainError as error:
        node.get_logger().error(str(error).replace("with --image", "with image:="))
        return 1
    finally:
        node.destroy_node()
        rclpy.shutdown()
    return 0


if __name__ == "__main__":
    sys.exit(main())
