"""How an image's labels update the cells that it sees. Each rule takes and returns one value for each such cell."""

import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.geometry.projection import Sightings
from terrain_classifier.map.layers import LASTING, Cells

MEMORY = 1.0  # s in which new views replace most of what was seen from as near
FOOT_WEIGHT = np.float32(4)  # a foot is thin and its place wavers, so each cell sees it only part of the time


def updated_weight(weight: Array, gain: Array, seconds: float) -> Array:
    """Old evidence fades no faster than new comes in, so a far glimpse cannot undo a near look."""
    return weight - np.minimum(weight * np.float32(seconds / MEMORY), gain) + gain


def updated_probabilities(probabilities: Array, observed: Array, share: Array) -> Array:
    """A running mean. So an upright thing's mark stays until the ground there is seen free."""
    return probabilities + (observed - probabilities) * share[:, None]


def updated_agreement_time(time: Array, agrees: Array, seconds: float) -> Array:
    return np.where(agrees, np.minimum(time + seconds, 2 * LASTING), np.maximum(time - 4 * seconds, 0))


def fuse_labels(cells: Cells, index: Array, seen: Sightings, observed: Array, seconds: float) -> tuple[int, int]:
    """Add `seconds` of looking to the cells at a flat index. `observed` is patches × classes.

    Return how many of them had been seen before, and how many of those got another class.
    """
    stored = cells["probabilities"].reshape(-1, observed.shape[1])
    probabilities, earlier = stored.take(index, axis=0), cells["weight"].take(index)
    gain = np.float32(seconds) * seen.weight * np.where(seen.is_foot, FOOT_WEIGHT, np.float32(1))
    agrees = probabilities.argmax(axis=1) == observed.argmax(axis=1).take(seen.patch)

    total = updated_weight(earlier, gain, seconds)
    cells["weight"].put(index, total)
    fused = updated_probabilities(probabilities, observed.take(seen.patch, axis=0), gain / total)
    row = f"V{stored.strides[0]}"  # NumPy moves a row several times faster as one item
    stored.view(row).put(index, fused.view(row))
    cells["agreement_time"].put(index, updated_agreement_time(cells["agreement_time"].take(index), agrees, seconds))
    return int(np.count_nonzero(earlier)), int(np.count_nonzero(earlier * ~agrees))
