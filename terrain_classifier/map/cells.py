"""What the map knows of a square of cells, in full and packed small."""

from dataclasses import dataclass

import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.policy.profile import Profile

UNSEEN = -1
LASTING = 1.0  # s for which views must agree before a cell may be lethal, or keep an upright thing


@dataclass
class Cells:
    """Layers indexed [y, x]."""

    probabilities: Array  # over the classes, in the last axis
    weight: Array  # of the evidence; 0 where unseen
    steady: Array  # s for which views have agreed with the likeliest class
    covered: Array  # s for which an upright thing has covered the cell, less those of open ground since
    marked: Array  # the map's time when the foot of an upright thing was last seen here; infinite if never

    @staticmethod
    def unseen(side: int, classes: int) -> "Cells":
        weight, steady, covered = np.zeros((3, side, side), np.float32)
        return Cells(
            np.zeros((side, side, classes), np.float32), weight, steady, covered, np.full((side, side), np.inf)
        )

    def __getitem__(self, area: tuple[slice, slice]) -> "Cells":
        return Cells(*(layer[area] for layer in vars(self).values()))

    def __setitem__(self, area: tuple[slice, slice], other: "Cells") -> None:
        for layer, values in zip(vars(self).values(), vars(other).values(), strict=True):
            layer[area] = values

    def costs(self, profile: Profile) -> Array:
        """Return int8 costs, with `UNSEEN` where there is no evidence."""
        costs = profile.cell_costs(self.probabilities, self.steady >= LASTING)
        costs[self.weight == 0] = UNSEEN
        return costs


class PackedCells:
    """Cells at a quarter of the size, for ground that the robot has left behind."""

    def __init__(self, cells: Cells, profile: Profile) -> None:
        self._probabilities = (cells.probabilities * 255 + 0.5).astype(np.uint8)
        self._evidence = np.array([cells.weight, cells.steady, cells.covered], np.float16)
        self._priced = profile, cells.costs(profile)
        self.nbytes = self._probabilities.nbytes + self._evidence.nbytes + cells.weight.size

    def unpack(self) -> Cells:
        probabilities = self._probabilities.astype(np.float32)
        probabilities /= np.maximum(probabilities.sum(axis=2, keepdims=True), 1)
        weight, steady, covered = self._evidence.astype(np.float32)
        return Cells(probabilities, weight, steady, covered, np.full(weight.shape, np.inf))

    def costs(self, profile: Profile) -> Array:
        if self._priced[0] is not profile:
            self._priced = profile, self.unpack().costs(profile)
        return self._priced[1]
