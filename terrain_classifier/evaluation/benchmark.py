"""The time that each stage takes, from a message's bytes to the grids, on the simulated drive."""

import time
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np

from terrain_classifier.common.settings import Settings
from terrain_classifier.features.frame import working_frame
from terrain_classifier.geometry.rig import LINK_FROM_OPTICAL
from terrain_classifier.geometry.transforms import Transform, pose_matrix, quaternion
from terrain_classifier.pipeline import TICK, Pipeline
from terrain_classifier.sensors.camera import LabelledImage
from terrain_classifier.sensors.images import decode_image
from terrain_classifier.sensors.messages import OCCUPANCY_GRID
from terrain_classifier.sources.plain import build
from terrain_classifier.sources.simulation.encode import encode_image
from terrain_classifier.sources.simulation.world import CALIBRATION, MOUNT, OPTICAL, World

RATE = 30  # Hz
MAP_SIDE = 2000  # cells of 5 cm
WARM_UP = 6  # frames


def time_stages(settings: Settings, size: tuple[int, int], encoding: str, frames: int) -> dict[str, float]:
    """Return each stage's mean milliseconds a frame. The grids, which are made less often, are shared out."""
    now = 0.0
    pipeline = Pipeline(settings.changed({"global_mask": True}), lambda: now)
    classifier, (camera,), world = pipeline.classifier, pipeline.cameras, World()
    camera.calibration = CALIBRATION
    pipeline.observe_transforms([MOUNT, OPTICAL, Transform("map", "odom", 0, (1, 2, 0), quaternion(yaw=0.3))], True)
    place = {"origin": {"position": {"x": -50.0, "y": -50.0}}}
    info = {"width": MAP_SIDE, "height": MAP_SIDE, "resolution": 0.05} | place
    pipeline.observe_map(build(OCCUPANCY_GRID, {"info": info, "data": np.zeros(MAP_SIDE**2)}))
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
        pipeline.observe_transforms([Transform("odom", MOUNT.parent, now, (x, y, 0), quaternion(yaw=yaw))])
        pipeline.admit(camera, now)
        frame = timed(
            "shrink",
            working_frame,
            timed("decode", decode_image, message, pipeline.enough_width),
            classifier.manifest.columns,
        )
        features = timed("features", classifier.extract, frame)
        result = timed("confidence", classifier.decide, frame, features, timed("head", classifier.head, features))
        image = LabelledImage(now, OPTICAL.child, (CALIBRATION.width, CALIBRATION.height), result)
        pose = pose_matrix((x, y, 0), quaternion(yaw=yaw)) @ pose_matrix(*MOUNT[3:]) @ LINK_FROM_OPTICAL
        timed("lens check", camera.screen, result, frame, image.size, pose, pipeline.profile, pipeline.settings)
        timed("projection and fusion", pipeline.observe_image, camera, image)
        if number % round(RATE * TICK) == 0:
            timed("grids and gait", pipeline.tick)
    return dict(totals)
