"""The ground that labels are placed on."""

from dataclasses import dataclass

from terrain_classifier.common.arrays import Array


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
