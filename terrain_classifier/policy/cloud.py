"""The map's cells as points."""

from collections.abc import Iterator

import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.limits import UNKNOWN
from terrain_classifier.geometry.transforms import placed
from terrain_classifier.map.layers import PackedCells
from terrain_classifier.map.terrain_map import TerrainMap
from terrain_classifier.policy.costs import UNSEEN, cell_costs
from terrain_classifier.policy.profile import Profile

POINT = np.dtype([("x", "<f8"), ("y", "<f8"), ("z", "<f8"), ("label", "u1"), ("cost", "u1")])


def map_points(
    terrain: TerrainMap, profile: Profile, low: Array, high: Array, out_from_world: Array
) -> Iterator[Array]:
    """Yield the seen cells of a box, a block at a time. z is the top of what is there, or NaN if it is unmeasured."""
    for first, block in terrain.blocks(low, high):
        cells = block.unpack() if isinstance(block, PackedCells) else block
        costs = cell_costs(cells, profile)
        seen = rows, columns = np.nonzero(costs != UNSEEN)
        points = np.empty(len(rows), POINT)
        centres = (np.column_stack([columns, rows]) + first + 0.5) * terrain.resolution
        points["x"], points["y"] = placed(out_from_world, centres).T
        points["z"], points["cost"] = np.nan, costs[seen]
        if "support" in cells:
            points["z"] = np.where(cells["support"][seen], cells["height"][seen] + cells["rise"][seen] / 100, np.nan)
            points["z"] += out_from_world[2, 3]
        points["label"] = np.where(cells["weight"][seen] > 0, cells["probabilities"][seen].argmax(axis=1), UNKNOWN)
        yield points
