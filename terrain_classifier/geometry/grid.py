"""An occupancy grid, as ROS sends it."""

import math
from dataclasses import dataclass

from terrain_classifier.common.arrays import Array


@dataclass(frozen=True)
class Grid:
    """An axis-aligned int8 grid, indexed [y, x]. `origin` is the outer corner of cell [0, 0]."""

    frame_id: str
    origin: tuple[float, float]
    resolution: float
    values: Array

    def at(self, x: float, y: float) -> int:
        row, column = (math.floor((p - o) / self.resolution) for p, o in ((y, self.origin[1]), (x, self.origin[0])))
        if min(row, column) < 0:
            raise IndexError(f"({x}, {y}) is outside the grid")
        return int(self.values[row, column])
