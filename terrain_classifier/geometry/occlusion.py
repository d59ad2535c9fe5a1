"""What measured ground, and the things that stand on it, hide from a camera."""

import cv2
import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.geometry.ground import MEASURED, Relief

LEAST_THING = 0.08  # m; lower things hide too little to matter
SPAN = 3  # cells on either side, over which the ground's angle to the line of sight is measured


class Occlusion:
    """Horizons along a fan of bearings, in arrays of ranges × bearings. Angles are above the level, in radians."""

    def __init__(
        self, relief: Relief, position: Array, bearings: Array, reach: float, patch_angle: float, trust: float
    ) -> None:
        """Ground is trusted where a patch covers less than 1 / `trust` of its distance."""
        self._relief, self._position = relief, position
        ranges = np.arange(0.5, reach / relief.resolution + 2 * SPAN + 1, dtype=np.float32)[:, None] * relief.resolution
        height, rise, support = relief.sample(position, ranges * np.cos(bearings), ranges * np.sin(bearings))
        is_thing = rise >= LEAST_THING
        ground, top = np.arctan(height / ranges), np.where(is_thing, np.arctan((height + rise) / ranges), -2)
        skyline = np.maximum.accumulate(ground)
        self._things = np.vstack([np.full((2, len(bearings)), -2, np.float32), np.maximum.accumulate(top)[:-2]])
        self._horizon = np.maximum(self._things, skyline)

        padded = cv2.copyMakeBorder(ground, SPAN, SPAN, 0, 0, cv2.BORDER_REPLICATE)
        rate = (padded[2 * SPAN :] - padded[: -2 * SPAN]) / (2 * SPAN * relief.resolution)
        is_faced = rate * np.maximum(ranges / trust, 0.5) > patch_angle
        # Ground just above a thing's top shares its patch.
        self._is_hidden = (ground < skyline - patch_angle / 4) | (ground < self._things + patch_angle / 2)
        self._is_visible = is_faced & ~self._is_hidden

        near_thing = cv2.dilate(is_thing.view(np.uint8), np.ones((1, 5), np.uint8))
        self._things_until = np.cumsum(near_thing, axis=0)
        self.is_measured = (support == MEASURED).any(axis=0)  # for each bearing

    def explains(self, foot: Array) -> Array:
        """Return, for each bearing, whether a measured thing stands about where a camera puts a foot, or hides it."""
        rows = len(self._things_until) - 1
        near, far = (
            np.minimum(end / self._relief.resolution, rows).astype(int) for end in (0.5 * foot, 1.5 * foot + 0.5)
        )
        each = np.arange(len(foot))
        at = np.minimum(foot / self._relief.resolution, rows).astype(int)
        return (self._things_until[far, each] > self._things_until[near, each]) | self._is_hidden[at, each]

    def look(self, x: Array, y: Array, distance: Array, bearing: Array) -> tuple[Array, Array, Array, Array]:
        """Return for each cell the height to look at, and whether it is visible, measured, and holds a thing."""
        height, rise, support = self._relief.sample(self._position, x, y)
        index = (distance * (1 / self._relief.resolution)).astype(np.intp) * self._horizon.shape[1] + bearing
        is_visible, is_thing = self._is_visible.take(index, mode="clip"), rise >= LEAST_THING
        things = np.flatnonzero(is_thing)
        hidden_below = distance[things] * np.tan(np.maximum(self._horizon.take(index[things], mode="clip"), -1.5))
        top = height[things] + rise[things]
        is_visible[things] = top > hidden_below
        height[things] = (top + np.maximum(height[things], hidden_below)) / 2
        return height, is_visible, support == MEASURED, is_thing
