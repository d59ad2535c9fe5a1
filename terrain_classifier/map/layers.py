"""The map's layers, and their packed form for ground that the robot has left behind."""

from typing import NamedTuple

import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.geometry.ground import MEASURED

LASTING = 1.0  # s for which evidence must hold before a cell may be lethal

Cells = dict[str, Array]  # by layer, each indexed [y, x]


class Layer(NamedTuple):
    """All zeros means that nothing is known."""

    dtype: type
    packed: type


LAYERS = {
    "probabilities": Layer(np.float32, np.uint8),  # over the classes, in a third axis
    "weight": Layer(np.float32, np.float16),  # of the labels' evidence
    "agreement_time": Layer(np.float32, np.float16),  # s for which views have agreed with the likeliest class
}
RANGE_LAYERS = {  # only with a range sensor
    "height": Layer(np.float32, np.float32),  # m, of the ground
    "support": Layer(np.uint8, np.uint8),  # of that height, as in `geometry.ground`
    "slope": Layer(np.uint8, np.uint8),  # degrees
    "roughness": Layer(np.uint8, np.uint8),  # mm
    "middle": Layer(np.float32, np.float32),  # m, the height of the middle of a rise
    # Marks, with their evidence in hundredths of a second. The size of a rise or a drop is in cm.
    **{f"{mark}{part}": Layer(np.uint8, np.uint8) for mark in ("rise", "drop", "void") for part in ("", "_evidence")},
}


def empty_cells(side: int, classes: int, with_range: bool) -> Cells:
    shapes, layers = {"probabilities": (side, side, classes)}, LAYERS | (RANGE_LAYERS if with_range else {})
    return {name: np.zeros(shapes.get(name, (side, side)), layer.dtype) for name, layer in layers.items()}


def crop(cells: Cells, area: tuple[slice, slice]) -> Cells:
    """Return a view of part of each layer."""
    return {name: values[area] for name, values in cells.items()}


def is_seen(cells: Cells) -> Array:
    """Return whether each cell has a label or a measured shape."""
    if "support" not in cells:
        return cells["weight"] > 0
    return (cells["weight"] > 0) | (cells["support"] == MEASURED) | (cells["drop"] | cells["void"] > 0)


class PackedCells:
    """The seen cells of a square, at about a quarter of their size."""

    def __init__(self, cells: Cells) -> None:
        self._is_seen = is_seen(cells)
        self._layers = {name: values[self._is_seen] for name, values in cells.items()}
        self._layers["probabilities"] = self._layers["probabilities"] * 255 + 0.5
        self._layers["weight"] += (self._layers["weight"] > 0) * np.finfo(np.float16).tiny  # so that none becomes 0
        self._layers = {
            name: values.astype((LAYERS | RANGE_LAYERS)[name].packed) for name, values in self._layers.items()
        }
        # The mask, and as much again for the costs that a profile keeps.
        self.nbytes = sum(values.nbytes for values in self._layers.values()) + 2 * self._is_seen.size

    def unpack(self) -> Cells:
        cells = empty_cells(len(self._is_seen), self._layers["probabilities"].shape[1], "support" in self._layers)
        for name, values in self._layers.items():
            cells[name][self._is_seen] = values
        cells["probabilities"] /= np.maximum(cells["probabilities"].sum(axis=2, keepdims=True), 1)
        return cells
