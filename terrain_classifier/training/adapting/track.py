"""Where a bag's robot and its sensors were."""

import math
from collections import deque
from contextlib import suppress
from typing import Any

import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.settings import Settings
from terrain_classifier.errors import GeometryError
from terrain_classifier.geometry.rig import Rig
from terrain_classifier.sensors import messages

PERIOD = 0.05  # s between looks at the odometry
STEP = 0.1  # m between points
LONGEST_GAP, WIDEST_BOW = 6.0, 0.1  # m; a gap in the odometry is bridged only if the way there was nearly straight
POINTS = 600  # so about 60 m: as far as a camera sees, ahead and behind


class Track:
    """The transforms, and the last stretch of ground that the robot has driven over."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._now, self._looked = settings, 0.0, -math.inf
        self._points: deque[Array] = deque(maxlen=POINTS)
        self.rig = Rig(lambda: self._now)
        self.travelled = self.yaw = self._last_yaw = 0.0

    @property
    def points(self) -> Array:
        return np.reshape(self._points, (-1, 3))

    def observe(self, role: str, message: Any, now: float) -> bool:
        """Take a message of transforms, odometry or an IMU. Return whether the odometry has jumped."""
        self._now, rig, settings, has_jumped = now, self.rig, self._settings, False
        for transform in messages.to_transforms(message) if role in ("tf", "tf_static") else ():
            with suppress(GeometryError):
                has_jumped |= rig.add_transform(transform, role == "tf_static", settings)
        with suppress(GeometryError):
            if role == "odom":
                has_jumped = rig.add_odometry(messages.to_odometry(message), settings)
            elif role == "imu":
                rig.add_attitude(messages.to_attitude(message), settings)
            if rig.has_odometry and not has_jumped and not 0 <= now - self._looked < PERIOD:
                motion, self._looked = rig.motion(settings), now
                self.yaw = motion.yaw
                self._extend(np.append(motion.position, motion.ground_level))
        return has_jumped

    def start_over(self) -> None:
        self._points.clear()

    def _extend(self, point: Array) -> None:
        gap = math.dist(self._points[-1], point) if self._points else math.inf
        if gap < STEP:
            return
        bow = gap * abs(math.remainder(self.yaw - self._last_yaw, math.tau)) / 8  # of an arc from its chord
        if gap <= LONGEST_GAP and bow <= WIDEST_BOW:
            self._points.extend(np.linspace(self._points[-1], point, round(gap / STEP) + 1)[1:])
        else:
            self._points.append(point)
        self.travelled, self._last_yaw = self.travelled + (gap if gap < math.inf else 0), self.yaw
