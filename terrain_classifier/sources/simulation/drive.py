"""The simulated drive as messages, and as a bag."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.rosbag2 import StoragePlugin, Writer

from terrain_classifier.common.limits import UNKNOWN
from terrain_classifier.geometry.transforms import Transform, quaternion
from terrain_classifier.sensors.messages import CAMERA_INFO, TF
from terrain_classifier.sources.bags.bag import typestore
from terrain_classifier.sources.plain import build, header, transform_fields
from terrain_classifier.sources.simulation.encode import encode_image
from terrain_classifier.sources.simulation.world import CALIBRATION, MOUNT, OPTICAL, World

START = 1_700_000_000  # s
IMAGE_TOPIC, TRUTH_TOPIC = "/camera/image_raw/compressed", "/camera/labels/compressed"

Event = tuple[str, float, Any]  # topic, time and message


def drive(world: World, classes: Sequence[str], rate: float = 10, seconds: float | None = None) -> Iterator[Event]:
    """Yield what the robot would publish, and the true labels as ids of `classes`."""
    class_ids = np.array([classes.index(name) if name in classes else UNKNOWN for name in world.names], np.uint8)
    c = CALIBRATION
    lens = {"width": c.width, "height": c.height, "distortion_model": c.model, "k": c.k, "d": c.d}
    yield "/tf_static", START, build(TF, {"transforms": [transform_fields(MOUNT), transform_fields(OPTICAL)]})
    for number in range(round(rate * (seconds or world.scene.seconds))):
        time = START + number / rate
        x, y, yaw = world.robot(number / rate)
        odometry = Transform("odom", MOUNT.parent, time, (x, y, 0), quaternion(yaw=yaw))
        yield "/tf", time, build(TF, {"transforms": [transform_fields(odometry)]})
        stamped = header(OPTICAL.child, time)
        yield "/camera/camera_info", time + 0.001, build(CAMERA_INFO, stamped | lens)
        rgb, ids = world.render(x, y, yaw)
        yield IMAGE_TOPIC, time + 0.002, encode_image(rgb, "jpeg", stamped)
        yield TRUTH_TOPIC, time + 0.002, encode_image(class_ids[ids], "png", stamped)


def write_bag(path: Path, events: Iterable[Event], storage: StoragePlugin = StoragePlugin.MCAP) -> None:
    store, connections = typestore(ros1=False), {}
    with Writer(path, version=8, storage_plugin=storage) as writer:
        for topic, time, message in events:
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, message.__msgtype__, typestore=store)
            writer.write(connections[topic], round(time * 1e9), store.serialize_cdr(message, message.__msgtype__))
