"""The map's layers, and their packed form for ground that the robot has left behind."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.geometry.ground import MEASURED

LASTING = 1.0  # s for which evidence must hold before a cell may be lethal

TILE = 64  # cells a side

Cells = dict[str, Array]  # by layer, each indexed [y, x]


class Layer(NamedTuple):
    """All zeros means that nothing is known."""

    dtype: type
    packed: type | None  # None if it is not kept


LAYERS = {
    "probabilities": Layer(np.float32, np.uint8),  # over the classes, in a third axis
    "weight": Layer(np.float32, np.float16),  # of the labels' evidence
    "agreement_time": Layer(np.float32, np.float16),  # s for which views have agreed with the likeliest class
    "freshness": Layer(np.uint8, None),  # steps of driving for which the cell still moves with the odometry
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


PACKED = {name: layer.packed for name, layer in (LAYERS | RANGE_LAYERS).items() if layer.packed}


def empty_cells(side: int, classes: int, with_range: bool) -> Cells:
    shapes, layers = {"probabilities": (side, side, classes)}, LAYERS | (RANGE_LAYERS if with_range else {})
    return {name: np.zeros(shapes.get(name, (side, side)), layer.dtype) for name, layer in layers.items()}


def crop(cells: Cells, area: tuple[slice, slice]) -> Cells:
    """Return a view of part of each layer."""
    return {name: values[area] for name, values in cells.items()}


def has_shape(cells: Cells) -> Array:
    return (cells["support"] == MEASURED) | (cells["drop"] | cells["void"] > 0)


def is_seen(cells: Cells) -> Array:
    """Return whether each cell has a label or a measured shape."""
    return (cells["weight"] > 0) | has_shape(cells) if "support" in cells else cells["weight"] > 0


@dataclass(frozen=True, eq=False)
class PackedCells:
    """The seen cells of a square, at about a quarter of their size."""

    is_seen: Array
    layers: dict[str, Array]  # with an entry for each seen cell

    @classmethod
    def of(cls, cells: Cells) -> "PackedCells":
        seen = is_seen(cells)
        layers = {name: values[seen] for name, values in cells.items() if name in PACKED}
        layers["probabilities"] = layers["probabilities"] * 255 + 0.5
        layers["weight"] += (layers["weight"] > 0) * np.finfo(np.float16).tiny  # so that none becomes 0
        return cls(seen, {name: values.astype(PACKED[name]) for name, values in layers.items()})

    @property
    def nbytes(self) -> int:
        """Count the mask, and twice as much again for the costs that a profile keeps."""
        return sum(values.nbytes for values in self.layers.values()) + 3 * self.is_seen.size

    def unpack(self, with_range: bool = False) -> Cells:
        classes = self.layers["probabilities"].shape[1]
        cells = empty_cells(len(self.is_seen), classes, with_range or "support" in self.layers)
        for name, values in self.layers.items():
            cells[name][self.is_seen] = values
        cells["probabilities"] /= np.maximum(cells["probabilities"].sum(axis=2, keepdims=True), 1)
        return cells
