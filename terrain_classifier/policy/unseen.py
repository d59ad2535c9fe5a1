"""What ground without a label costs: a little more than the ground around it, and less than a hazard.

At one fixed cost it would be cheaper than all the seen ground in a field of snow, and draw a planner out of view.
"""

import cv2
import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.classes import MAX_COST
from terrain_classifier.geometry.rig import Motion
from terrain_classifier.map.terrain_map import TerrainMap
from terrain_classifier.policy.costs import UNSEEN, Block, cell_costs
from terrain_classifier.policy.profile import Profile

MARGIN = 5  # of cost
EASIER = 0.1  # the share of the ground around that counts as its easier part
LEAST_TRACK = 10  # places, or about 2 m
SPREAD = 1.5  # m; the standard deviation over which seen ground colours the unseen beside it
REACH = 3 * SPREAD
LEAST_SEEN = 0.03  # the share of seen ground nearby at which it counts half
COARSE = 0.5  # m

_AROUND = np.indices((13, 13)).T.reshape(-1, 2) * 0.8 - 4.8  # m from the robot


def unseen_cost(terrain: TerrainMap, profile: Profile, motion: Motion) -> int:
    """Return the cost far from any label. It follows the robot's track or, at the start, the easier ground around."""
    cells = terrain.cells_at(np.vstack([motion.position + _AROUND, motion.track])[None])
    costs = np.where(cells["weight"] > 0, cell_costs(cells, profile), UNSEEN)[0]
    around, track = (np.sort(part[part != UNSEEN]) for part in np.split(costs, [len(_AROUND)]))
    easier = int(around[int(EASIER * len(around))]) if len(around) else 0
    is_safe = track < profile.hazard_cost
    if is_safe.sum() >= LEAST_TRACK:
        cost = min(int(track[is_safe.sum() // 2]) + MARGIN, profile.hazard_cost - 1)
    elif easier < profile.hazard_cost:
        cost = min(easier + MARGIN, profile.hazard_cost - 1)
    else:  # only a robot that drives on a hazard, with nothing better in sight, expects more of it
        cost = min(easier + MARGIN, MAX_COST - 1) if len(track) >= LEAST_TRACK else 0
    return max(cost, profile.unseen_cost)


def filled(block: Block, profile: Profile, far_cost: int, resolution: float) -> Array:
    """Return a block's costs, with those of its unlabelled cells. They are never below `far_cost`."""
    guess: Array | np.int8 = np.int8(far_cost)
    if block.is_near:
        counts = (block.is_labelled & (block.costs < profile.hazard_cost)).view(np.uint8)
        size, scale = block.costs.shape[::-1], resolution / max(COARSE, resolution)
        coarse = [max(round(side * scale), 1) for side in size]
        seen, total = (
            cv2.GaussianBlur(
                cv2.resize(layer.astype(np.float32), coarse, interpolation=cv2.INTER_AREA),
                (0, 0),
                SPREAD * scale / resolution,
                borderType=cv2.BORDER_CONSTANT,
            )
            for layer in (counts, block.costs.view(np.uint8) * counts)
        )
        nearby = (total + MARGIN * seen + LEAST_SEEN * far_cost) / (seen + LEAST_SEEN)
        nearby = np.maximum(np.minimum(nearby, profile.hazard_cost - 1), far_cost)
        guess = cv2.resize((nearby + 0.5).astype(np.uint8), size).view(np.int8)
    return np.where(block.is_labelled, block.costs, np.maximum(block.costs, guess))
