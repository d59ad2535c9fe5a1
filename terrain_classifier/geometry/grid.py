"""An occupancy grid, as ROS sends it, and the area that one covers."""

import math
from dataclasses import dataclass, replace

import numpy as np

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


@dataclass(frozen=True)
class Area:
    """The cells of a grid, without their values."""

    frame_id: str
    origin: tuple[float, float]
    resolution: float
    shape: tuple[int, int]  # rows and columns

    def filled(self, value: int) -> Grid:
        return Grid(self.frame_id, self.origin, self.resolution, np.full(self.shape, value, np.int8))

    def coarsened(self, times: int) -> "Area":
        rows, columns = (math.ceil(side / times) for side in self.shape)
        return replace(self, resolution=times * self.resolution, shape=(rows, columns))

    def strips(self, most_cells: int) -> list["Area"]:
        """Cut it into bands of whole rows, in the order of y."""
        (x, y), (rows, columns) = self.origin, self.shape
        step = max(most_cells // columns, 1)
        return [
            replace(self, origin=(x, y + row * self.resolution), shape=(min(step, rows - row), columns))
            for row in range(0, rows, step)
        ]
