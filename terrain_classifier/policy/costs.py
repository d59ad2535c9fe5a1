"""What each cell of the map costs a robot."""

from collections.abc import Iterator

import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.classes import MAX_COST
from terrain_classifier.map.layers import LASTING, Cells, PackedCells
from terrain_classifier.map.terrain_map import TerrainMap
from terrain_classifier.policy.profile import Profile

UNSEEN, LETHAL = -1, 100
LETHAL_CERTAINTY = 0.8


def cell_costs(cells: Cells, profile: Profile) -> Array:
    """Return each cell's expected cost as int8, `LETHAL` where a lethal class is certain and lasting, or `UNSEEN`."""
    probabilities = cells["probabilities"]
    expected = probabilities @ profile.costs[:-1]
    if profile.described.any():  # a guess may raise a cost, and never lower it
        probabilities = probabilities * ~profile.described + np.float32(1e-9)
        probabilities /= probabilities.sum(axis=-1, keepdims=True)
        expected = np.maximum(expected, probabilities @ profile.costs[:-1])
    costs = np.minimum(expected + 0.5, MAX_COST).astype(np.int8)
    if profile.lethal.any():
        is_certain = probabilities @ profile.lethal.astype(np.float32) >= LETHAL_CERTAINTY
        costs[is_certain & (cells["agreement_time"] >= LASTING)] = LETHAL
    return costs | -(cells["weight"] == 0).view(np.int8)  # all bits set is `UNSEEN`


def cost_blocks(terrain: TerrainMap, profile: Profile, low: Array, high: Array) -> Iterator[tuple[Array, Array]]:
    """Yield the first cell (x, y) and the costs of blocks that hold all the seen ground in a box, in metres."""
    for first, cells in terrain.blocks(low, high):
        if not isinstance(cells, PackedCells):
            yield first, cell_costs(cells, profile)
            continue
        if cells not in profile.packed_costs:
            profile.packed_costs[cells] = cell_costs(cells.unpack(), profile)
        yield first, profile.packed_costs[cells]
