"""Finds what is on the lens, and pictures that have frozen.

Mud, a leaf or a smear is out of focus, or stays as it is while the camera moves. Real ground can be almost as smooth
for a moment, so a patch counts as covered only when it has been so over several steps of the camera.
"""

import math

import cv2
import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.features.frame import PATCH, shrink

STEP, TURN = 0.1, math.radians(3)  # m or rad of the camera's motion, after which the picture must have changed
STEPS, REPEATS = 3, 5
BLURRED, SOFT, SHARP = 0.62, 0.8, 1.05  # of `sharpness`. Under 1% of real ground is blurred, and 2% is soft
LEAST_DETAIL = 0.2  # grey levels beyond the sensor's noise
SOFT_WEIGHT = 0.4  # of a step
BRIGHT = 170  # grey level; brighter ground may be snow, which has no detail
LEAST_CHANGE, LEAST_CHANGE_SHARE = 0.45, 0.08  # grey levels, and of a patch's own contrast
FROZEN_SHARE = 0.98  # of the patches unchanged
BELOW_HORIZON = 0.2  # the sine of the angle from which ground is near enough to move in the picture
_AREA, _RIM = np.ones((3, 3), np.uint8), np.ones((5, 5), np.uint8)


def _around_patches(values: Array, shape: tuple[int, int]) -> Array:
    """Average over each patch and its neighbours."""
    return cv2.blur(shrink(values, shape[1], shape[0]), (3, 3))


def _curvature(grey: Array) -> Array:
    """Return what a linear gradient does not explain, scaled so that white noise keeps its size."""
    return cv2.Laplacian(grey, cv2.CV_32F, scale=20**-0.5)


def _sharpness(grain: Array, detail: Array) -> Array:
    """Weigh the detail at a quarter of a patch against that at half a patch, both in grey levels.

    Blur takes the finer away first. Faint ground needs more of it than bold ground, to stand out from the noise.
    """
    return grain / (detail + 1e-3) ** 0.43


def _areas(mask: Array) -> Array:
    """Keep what is at least three patches each way, and add the rim, which is partly covered."""
    return cv2.dilate(cv2.erode(mask.view(np.uint8), _AREA), _RIM).view(bool)


def _has_moved(before: Array, after: Array) -> tuple[bool, bool]:
    """Return whether a camera has gone a step, and whether it has turned, between two poses."""
    cosine = ((before[:3, :3] * after[:3, :3]).sum() - 1) / 2
    return math.dist(before[:3, 3], after[:3, 3]) >= STEP, bool(cosine <= math.cos(TURN))


class LensMonitor:
    def __init__(self) -> None:
        self.is_frozen = self._has_stuck = False
        self._start((0, 0))

    def _start(self, shape: tuple[int, int]) -> None:
        self.covered = self.hidden = np.zeros(shape, bool)
        self._steps = np.zeros(shape)  # of the camera, for which each patch has looked covered
        self._texture: Array | None = None  # of the picture at the last step
        self._pose: Array | None = None
        self._previous: Array | None = None  # the texture of the last picture
        self._has_noise, self._repeated = False, 0

    def _repeats(self, texture: Array) -> bool:
        """Whether a camera that has shown sensor noise now repeats one picture exactly. A simulated one has none."""
        previous, self._previous = self._previous, texture
        if previous is not None:
            change = cv2.absdiff(texture, previous)
            self._has_noise |= bool(change.mean() < LEAST_CHANGE and np.mean(change > 0) > 0.8)
            self._repeated = 0 if change.any() or not texture.any() else self._repeated + 1
        return self._has_noise and self._repeated >= REPEATS

    def forget_pose(self) -> None:
        self._pose = None

    def look(self, frame: Array, pose: Array | None, rays: Array | None, is_exempt: Array, is_cheap: Array) -> None:
        """Find the patches of a working frame that are `hidden`, and `covered` for sure.

        The pose and rays may be unknown. Patches that are `is_exempt`, such as the sky, are smooth and still by
        nature. So are snow and still water, and doubting those would hide a hazard, so ground that `is_cheap` is
        doubted sooner.
        """
        shape = frame.shape[0] // PATCH, frame.shape[1] // PATCH
        if shape != self._steps.shape:
            self._start(shape)
        fine = shrink(cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY), 4 * shape[1], 4 * shape[0]).astype(np.float32)
        coarse = shrink(fine, 2 * shape[1], 2 * shape[0])
        texture = _curvature(coarse)
        grain, detail = (_around_patches(np.abs(values), shape) for values in (_curvature(fine), texture))
        sharpness = _sharpness(grain, detail)
        # A picture that is blurred all over comes from the camera's motion, and `visibility` judges that.
        is_doubted = ~is_exempt & (np.mean(sharpness > SHARP) > 0.1)
        is_doubted &= is_cheap | (shrink(coarse, shape[1], shape[0]) < BRIGHT)
        is_noise = (detail < LEAST_CHANGE) & (detail**2 - (grain / 2) ** 2 < LEAST_DETAIL**2)  # it halves with the size
        is_blurred = is_doubted & (is_noise | (sharpness < BLURRED))

        if self._texture is None:
            self._texture = texture
        change = _around_patches(cv2.absdiff(texture, self._texture), shape)
        is_unchanged = change < np.maximum(LEAST_CHANGE, LEAST_CHANGE_SHARE * detail)
        is_same = bool(is_unchanged.mean() >= FROZEN_SHARE)
        is_stuck = is_unchanged & ~is_exempt & (detail > LEAST_CHANGE)
        self._has_stuck &= is_same
        self._steps *= is_stuck | is_noise | (sharpness < SHARP)
        if pose is None or self._pose is None:
            self._texture, self._pose = texture, pose
        elif any(moved := _has_moved(self._pose, pose)):
            # Going straight, far things keep their place in the picture.
            should_change = moved[1] or (rays is not None and rays @ pose[2, :3] < -BELOW_HORIZON)
            gain = np.where(is_stuck | is_blurred, 1, np.where(is_doubted & (sharpness < SOFT), SOFT_WEIGHT, -1))
            self._steps = (self._steps + gain * should_change).clip(0, 2 * STEPS)
            self._texture, self._pose = texture, pose
            self._has_stuck = is_same and bool(detail.mean() > 2 * LEAST_CHANGE)
        self.is_frozen = self._repeats(texture) or self._has_stuck
        self.covered = _areas(self._steps >= STEPS)
        self.hidden = self.covered | (_areas(is_blurred) & is_cheap) | self.is_frozen
