"""The time that each stage takes, from a message's bytes to the grids, on the simulated drive."""

import time
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np

from terrain_classifier.common.settings import Settings
from terrain_classifier.features.frame import working_frame
from terrain_classifier.geometry.transforms import Transform, quaternion
from terrain_classifier.pipeline import TICK, Pipeline
from terrain_classifier.sensors.camera import LabelledImage
from terrain_classifier.sensors.images import decode_image
from terrain_classifier.sensors.messages import OCCUPANCY_GRID
from terrain_classifier.sources.plain import build, header
from terrain_classifier.sources.simulation.encode import encode_cloud, encode_depth, encode_image
from terrain_classifier.sources.simulation.scene import read_scene
from terrain_classifier.sources.simulation.world import (
    CALIBRATION,
    DEPTH_CALIBRATION,
    LIDAR,
    MOUNT,
    OPTICAL,
    World,
)

RATE = 30  # Hz
MAP_SIDE = 2000  # cells of 5 cm
DEPTH_SIZE, LIDAR_SIZE = (640, 480), (128, 1024)
WARM_UP = 6  # frames


class _Timer:
    """Sums each stage's milliseconds, as a mean over so many rounds after the warm-up."""

    def __init__(self, rounds: int) -> None:
        self._rounds, self.number = rounds, 0
        self.totals: dict[str, float] = {}

    def __call__(self, stage: str, call: Callable[..., Any], *arguments: Any) -> Any:
        start = time.perf_counter()
        result = call(*arguments)
        milliseconds = (time.perf_counter() - start) * 1e3 / self._rounds * (self.number >= WARM_UP)
        self.totals[stage] = self.totals.get(stage, 0) + milliseconds
        return result


def time_stages(settings: Settings, size: tuple[int, int], encoding: str, frames: int) -> dict[str, float]:
    """Return each stage's mean milliseconds a frame. The grids, which are made less often, are shared out."""
    now = 0.0
    pipeline = Pipeline(
        settings.changed({"global_mask": True, "images": (), "cameras": {}, "depth": (), "points": ()}), lambda: now
    )
    classifier, (camera,), world = pipeline.classifier, pipeline.cameras, World()
    camera.calibration = CALIBRATION
    pipeline.observe_transforms([MOUNT, OPTICAL, Transform("map", "odom", 0, (1, 2, 0), quaternion(yaw=0.3))], True)
    place = {"origin": {"position": {"x": -50.0, "y": -50.0}}}
    info = {"width": MAP_SIDE, "height": MAP_SIDE, "resolution": 0.05} | place
    pipeline.observe_map(build(OCCUPANCY_GRID, {"info": info, "data": np.zeros(MAP_SIDE**2)}))
    timed = _Timer(frames)
    for number in range(frames + WARM_UP):
        timed.number = number
        now = 1 + number / RATE
        x, y, yaw = world.robot(number * world.scene.seconds / 400)
        message = encode_image(cv2.resize(world.render(x, y, yaw)[0], size), encoding)
        pipeline.observe_transforms([Transform("odom", MOUNT.parent, now, (x, y, 0), quaternion(yaw=yaw))])
        pipeline.admit(camera, now)
        frame = timed(
            "shrink",
            working_frame,
            timed("decode", decode_image, message, pipeline.classifier.enough_width),
            classifier.manifest.columns,
        )
        features = timed("features", classifier.extract, frame)
        result = timed("confidence", classifier.decide, frame, features, timed("head", classifier.head, features))
        image = LabelledImage(now, OPTICAL.child, (CALIBRATION.width, CALIBRATION.height), result)
        image = timed("lens check", pipeline.screen, camera, image, frame)
        timed("projection and fusion", pipeline.observe, camera, image)
        if number % round(RATE * TICK) == 0:
            timed("grids and gait", pipeline.tick)
    return timed.totals


def time_range_stages(settings: Settings, sensor: str, scans: int) -> dict[str, float]:
    """Return each stage's mean milliseconds for a message of `depth` or of `points`, on the hills."""
    now, world = 0.0, World(read_scene("hills"))
    pipeline = Pipeline(settings.changed({"depth": (), "points": (), sensor: sensor}), lambda: now)
    (stream,), timed = pipeline.range_sensors, _Timer(scans)
    stream.calibration = DEPTH_CALIBRATION
    pipeline.observe_transforms([MOUNT, OPTICAL, LIDAR], static=True)
    for number in range(scans + WARM_UP):
        timed.number, now, pose = number, 1 + number / 10, world.robot(number / 10)
        pipeline.observe_transforms([world.odometry(*pose, now)])
        if sensor == "depth":
            metres = cv2.resize(world.depth(*pose), DEPTH_SIZE, interpolation=cv2.INTER_NEAREST)
            message = encode_depth(metres, header(OPTICAL.child, now))
        else:
            message = encode_cloud(world.scan(*pose, *LIDAR_SIZE), header(LIDAR.child, now))
        timed("survey and fusion", pipeline.observe, stream, timed("decode", stream.read, message, settings))
        timed("costmap", pipeline.grid, settings.costmap_size)
    return timed.totals
