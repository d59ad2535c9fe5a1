"""The cells round a range sensor, and where each lies among its rays."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.geometry.rays import DIRECTIONS, ray_of

COARSE = 0.2  # m, the side of the cells in which the ground's surface is measured
NEAR = 5.5  # m, within which returns are dense enough for roughness, and for kerbs seen along their length
MARGIN = 8  # cells


@dataclass(frozen=True)
class Surroundings:
    """A box of cells, with arrays indexed [y, x]. A coarse cell is `every` cells a side."""

    resolution: float
    steps: int  # along a ray
    corner: Array  # the first cell, from the sensor's
    place: Array  # flat index into rays × steps
    noise: Array  # m, of a height
    is_in_range: Array

    @staticmethod
    def whole(resolution: float, noise: Array) -> "Surroundings":
        """Return all cells in range. `noise` has a value for each step of a ray."""
        steps = len(noise)
        offsets = np.arange(-steps, steps + 1, dtype=np.float32)
        distance, bearing = cv2.cartToPolar(*np.meshgrid(offsets, offsets))
        along = np.minimum(distance, steps - 1).astype(np.intp)
        place, is_in_range = ray_of(bearing) * steps + along, (along < steps - 1).view(np.uint8)
        return Surroundings(resolution, steps, np.full(2, -steps), place, noise[along], is_in_range)

    def holding(self, rays: Array) -> "Surroundings":
        """Return the part of the whole that holds the sensor and some of its rays."""
        ends = self.steps * DIRECTIONS[:, rays]
        low = np.maximum(self.steps + ends.min(axis=1, initial=0) - MARGIN, 0).astype(int)
        high = np.minimum(self.steps + ends.max(axis=1, initial=0) + MARGIN, 2 * self.steps).astype(int) + 1
        area = np.s_[low[1] : high[1], low[0] : high[0]]
        layers = (np.ascontiguousarray(values[area]) for values in (self.place, self.noise, self.is_in_range))
        return Surroundings(self.resolution, self.steps, low - self.steps, *layers)

    def cells_at(self, x: Array, y: Array) -> Array:
        """From offsets in cells from the sensor's to flat indices."""
        left, bottom = (self.corner - 0.5).tolist()
        return (np.floor(y - bottom) * self.place.shape[1] + np.floor(x - left)).astype(np.intp)

    @property
    def every(self) -> int:
        return max(round(COARSE / self.resolution), 1)

    @property
    def near(self) -> tuple[slice, slice]:
        """The coarse cells that are `NEAR` the sensor."""
        reach, every = math.ceil(NEAR / self.resolution), self.every
        rows, columns = (slice(max(-reach - c, 0) // every, (reach - c) // every) for c in self.corner[::-1].tolist())
        return rows, columns

    def near_offsets(self) -> list[Array]:
        """Return the metres from the sensor of the `near` columns, and of the rows."""
        return [
            np.arange(start, start + count, self.every, dtype=np.float32)[part] * self.resolution
            for start, count, part in zip(self.corner, self.place.shape[::-1], self.near[::-1], strict=True)
        ]

    def coarse_of(self, cells: Array) -> tuple[Array, Array]:
        """From flat indices to coarse rows and columns."""
        rows = cells // self.place.shape[1]
        return rows // self.every, (cells - rows * self.place.shape[1]) // self.every

    def coarse(self, layer: Array) -> Array:
        return np.ascontiguousarray(layer[:: self.every, :: self.every])

    def fine(self, layer: Array) -> Array:
        spread = cv2.resize(layer, None, fx=self.every, fy=self.every, interpolation=cv2.INTER_NEAREST)
        return spread[: self.place.shape[0], : self.place.shape[1]]
