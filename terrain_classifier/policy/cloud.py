"""The map's cells as points."""

from collections.abc import Iterator

import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.limits import UNKNOWN
from terrain_classifier.geometry.grid import Area, Grid
from terrain_classifier.geometry.transforms import placed
from terrain_classifier.map.layers import PackedCells
from terrain_classifier.map.terrain_map import EVERYWHERE, TerrainMap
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


def binned_points(
    terrain: TerrainMap, profile: Profile, area: Area, out_from_world: Array
) -> tuple[Grid, Array, Array]:
    """Return the highest cost, the costliest label and the greatest height in each cell. `area` holds the whole map."""
    grid, heights = area.filled(UNSEEN), np.full(area.shape, np.nan, np.float32)
    ranked = np.full(area.shape, -1, np.int16)  # a cost in the high byte, and its label in the low one
    for points in map_points(terrain, profile, *EVERYWHERE, out_from_world):
        places = np.array([points["y"] - area.origin[1], points["x"] - area.origin[0]])
        cells, costs, labels = tuple((places / area.resolution).astype(int)), points["cost"], points["label"]
        np.maximum.at(grid.values, cells, costs.astype(np.int8))
        np.maximum.at(ranked, cells, np.where(labels == UNKNOWN, -1, costs.astype(np.int16) << 8 | labels))
        np.fmax.at(heights, cells, points["z"].astype(np.float32))
    return grid, ranked.astype(np.uint8), heights  # the low byte of −1 is `UNKNOWN`
