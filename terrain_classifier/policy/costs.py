"""What each cell of the map costs a robot."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.classes import MAX_COST
from terrain_classifier.geometry.ground import MEASURED
from terrain_classifier.map.layers import LASTING, Cells, PackedCells, crop
from terrain_classifier.map.terrain_map import TerrainMap
from terrain_classifier.policy.profile import Profile
from terrain_classifier.policy.shape import KINDS, LIMIT, SHAPE_COSTS, Kind, Places

UNSEEN, LETHAL = -1, 100
LETHAL_CERTAINTY = 0.8


def _label_costs(cells: Cells, profile: Profile) -> Array:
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


def cell_costs(cells: Cells, profile: Profile) -> Array:
    """Return int8 costs. Shape can only raise them, and measured ground without a label costs as much as unseen."""
    costs = np.full(cells["weight"].shape, UNSEEN, np.int8)
    left, bottom, width, height = cv2.boundingRect((cells["weight"] > 0).view(np.uint8))
    labelled = np.s_[bottom : bottom + height, left : left + width]
    costs[labelled] = _label_costs(crop(cells, labelled), profile)
    if "support" in cells:
        costs += ((costs == UNSEEN) & (cells["support"] == MEASURED)) * np.int8(profile.unseen_cost - UNSEEN)
        for kind in KINDS:
            if len(shaped := np.flatnonzero(kind.may_cost(cells, profile.limits))):
                raised = _shape_costs(kind, cells, np.divmod(shaped, cells["weight"].shape[1]), profile)
                before = costs.take(shaped)
                costs.put(
                    shaped,
                    np.where(raised, np.maximum(np.where(before < 0, profile.unseen_cost, before), raised), before),
                )
    return costs


def _shape_costs(kind: Kind, cells: Cells, places: Places, profile: Profile) -> Array:
    severity = kind.severity(cells, places, profile)
    costs = SHAPE_COSTS.take(severity)
    if kind.can_be_lethal and profile.limits.lethal:
        costs[(severity > LIMIT) & (cells[f"{kind.layer}_evidence"][places] >= 100 * LASTING)] = LETHAL
    return costs


class Block(NamedTuple):
    first: Array  # cell (x, y)
    costs: Array
    is_labelled: Array
    is_near: bool  # whether it holds the robot's surroundings


def cost_blocks(terrain: TerrainMap, profile: Profile, low: Array, high: Array, border: int = 0) -> Iterator[Block]:
    """Yield blocks that hold all the seen ground in a box, as `TerrainMap.blocks` does."""
    for first, cells in terrain.blocks(low, high, border):
        if not isinstance(cells, PackedCells):
            yield Block(first, cell_costs(cells, profile), cells["weight"] > 0, True)
            continue
        if cells not in profile.packed_costs:
            unpacked = cells.unpack()
            profile.packed_costs[cells] = cell_costs(unpacked, profile), unpacked["weight"] > 0
        yield Block(first, *profile.packed_costs[cells], False)
