"""The time that each stage takes, from a message's bytes to the grids, on the simulated drive."""

import time
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np

from terrain_classifier.common.settings import Settings
from terrain_classifier.features.frame import working_frame
from terrain_classifier.geometry.transforms import Transform, quaternion
from terrain_classifier.pipeline import TICK, Pipeline
from terrain_classifier.policy.grids import Grid
from terrain_classifier.sensors.images import decode_image
from terrain_classifier.sources.simulation.encode import encode_image
from terrain_classifier.sources.simulation.world import CALIBRATION, MOUNT, OPTICAL, World

RATE = 30  # Hz
MAP_SIDE = 2000  # cells of 5 cm
WARM_UP = 6  # frames


def time_stages(settings: Settings, size: tuple[int, int], encoding: str, frames: int) -> dict[str, float]:
    """Return each stage's mean milliseconds a frame. The grids, which are made less often, are shared out."""
    now = 0.0
    pipeline = Pipeline(settings.changed({"global_mask": True}), lambda: now)
    classifier, mapper, world = pipeline.classifier, pipeline.mapper, World()
    mapper.calibration = CALIBRATION
    mapper.add_transforms([MOUNT, OPTICAL, Transform("map", "odom", 0, (1, 2, 0), quaternion(yaw=0.3))], static=True)
    pipeline.set_map(Grid("map", (-50, -50), 0.05, np.zeros((MAP_SIDE, MAP_SIDE), np.int8)))
    totals: dict[str, float] = defaultdict(float)

    def timed(stage: str, call: Callable[..., Any], *arguments: Any) -> Any:
        start = time.perf_counter()
        result = call(*arguments)
        totals[stage] += (time.perf_counter() - start) * 1e3 / frames * (number >= WARM_UP)
        return result

    for number in range(frames + WARM_UP):
        now = 1 + number / RATE
        x, y, yaw = world.robot(number * world.scene.seconds / 400)
        message = encode_image(cv2.resize(world.render(x, y, yaw)[0], size), encoding)
        mapper.add_transforms([Transform("odom", MOUNT.parent, now, (x, y, 0), quaternion(yaw=yaw))], static=False)
        pipeline.admit(now)
        frame = timed(
            "shrink",
            working_frame,
            timed("decode", decode_image, message, pipeline.enough_width),
            classifier.manifest.columns,
        )
        features = timed("features", classifier.extract, frame)
        result = timed("confidence", classifier.decide, frame, features, timed("head", classifier.head, features))
        timed(
            "projection and fusion",
            pipeline.add_labels,
            now,
            OPTICAL.child,
            (CALIBRATION.width, CALIBRATION.height),
            result,
        )
        if number % round(RATE * TICK) == 0:
            timed("grids and gait", pipeline.tick)
    return dict(totals)
