"""The simulated drive as messages, and as a bag."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.rosbag2 import StoragePlugin, Writer

from terrain_classifier.common.limits import UNKNOWN
from terrain_classifier.geometry.camera import Calibration
from terrain_classifier.sensors.messages import CAMERA_INFO, TF
from terrain_classifier.sources.bags.bag import typestore
from terrain_classifier.sources.plain import build, header, transform_fields
from terrain_classifier.sources.simulation.encode import encode_cloud, encode_depth, encode_image
from terrain_classifier.sources.simulation.world import CALIBRATION, DEPTH_CALIBRATION, LIDAR, MOUNT, OPTICAL, World

START = 1_700_000_000  # s
IMAGE_TOPIC, TRUTH_TOPIC = "/camera/image_raw/compressed", "/camera/labels/compressed"
DEPTH_TOPIC, POINTS_TOPIC = "/depth/image_raw", "/points"

Event = tuple[str, float, Any]  # topic, time and message


def drive(world: World, classes: Sequence[str], rate: float = 10, seconds: float | None = None) -> Iterator[Event]:
    """Yield what the robot would publish, and the true labels as ids of `classes`."""
    class_ids = np.array([classes.index(name) if name in classes else UNKNOWN for name in world.names], np.uint8)
    yield "/tf_static", START, build(TF, {"transforms": list(map(transform_fields, (MOUNT, OPTICAL, LIDAR)))})
    for number in range(round(rate * (seconds or world.scene.seconds))):
        time, pose = START + number / rate, world.robot(number / rate)
        yield "/tf", time, build(TF, {"transforms": [transform_fields(world.odometry(*pose, time))]})
        stamped = header(OPTICAL.child, time)
        yield "/camera/camera_info", time + 0.001, camera_info(CALIBRATION, stamped)
        if "depth" in world.scene.range_sensors:
            yield "/depth/camera_info", time + 0.001, camera_info(DEPTH_CALIBRATION, stamped)
            yield DEPTH_TOPIC, time + 0.001, encode_depth(world.depth(*pose), stamped)
        if "points" in world.scene.range_sensors:
            yield POINTS_TOPIC, time + 0.001, encode_cloud(world.scan(*pose), header(LIDAR.child, time))
        rgb, ids = world.render(*pose)
        yield IMAGE_TOPIC, time + 0.002, encode_image(rgb, "jpeg", stamped)
        yield TRUTH_TOPIC, time + 0.002, encode_image(class_ids[ids], "png", stamped)


def camera_info(c: Calibration, stamped: dict[str, Any]) -> Any:
    return build(
        CAMERA_INFO, stamped | {"width": c.width, "height": c.height, "distortion_model": c.model, "k": c.k, "d": c.d}
    )


def write_bag(path: Path, events: Iterable[Event], storage: StoragePlugin = StoragePlugin.MCAP) -> None:
    store, connections = typestore(ros1=False), {}
    with Writer(path, version=8, storage_plugin=storage) as writer:
        for topic, time, message in events:
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, message.__msgtype__, typestore=store)
            writer.write(connections[topic], round(time * 1e9), store.serialize_cdr(message, message.__msgtype__))
