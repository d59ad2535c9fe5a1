"""The ground that labels are placed on."""

from dataclasses import dataclass

import numpy as np

from terrain_classifier.common.arrays import Array

UNMEASURED, CARRIED, MEASURED = 0, 1, 2  # a height's support. Carried ground lies between or beyond the returns


@dataclass(frozen=True)
class Plane:
    """Passes through `origin`, and rises by `slope` along x and y."""

    origin: Array
    slope: Array

    def clearance(self, position: Array) -> float:
        """Return how far a point is above the plane."""
        return float(position[2] - self.origin[2] - self.slope @ (position - self.origin)[:2])

    def height_at(self, position: Array, x: Array, y: Array) -> Array:
        """Return the ground's height at offsets from a position, and relative to that position."""
        along_x, along_y = self.slope.tolist()
        return along_x * x + (along_y * y - self.clearance(position))


@dataclass(frozen=True)
class Relief:
    """Measured ground, in layers indexed [y, x] from the cell `first`. Where nothing is measured, the plane holds."""

    plane: Plane
    first: Array
    resolution: float
    height: Array  # m
    support: Array  # `UNMEASURED`, `CARRIED` or `MEASURED`
    rise: Array  # cm, of what stands on the ground

    def sample(self, position: Array, x: Array, y: Array) -> tuple[Array, Array, Array]:
        """Return the ground's height as `Plane.height_at` does, the height of what stands on it, and its support."""
        left, bottom = (position[:2] / self.resolution - self.first).tolist()
        columns, rows = (
            (offset * (1 / self.resolution) + own).astype(np.intp) for offset, own in ((x, left), (y, bottom))
        )
        index = rows * self.height.shape[1] + columns
        height, rise, support = (layer.take(index, mode="clip") for layer in (self.height, self.rise, self.support))
        height = np.where(support, height - float(position[2]), self.plane.height_at(position, x, y))
        return height, rise * np.float32(0.01), support

    def height_at(self, position: Array, x: Array, y: Array) -> Array:
        return self.sample(position, x, y)[0]
