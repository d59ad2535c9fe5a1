"""How hard the shape of the ground is for a robot."""

import cv2
import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.classes import MAX_COST
from terrain_classifier.map.layers import Cells
from terrain_classifier.policy.profile import Limits, Profile

LIMIT = 100  # the severity of what the robot can just manage
EASY = 50  # the severity up to which shape adds no cost
VOID = 99  # ground that was not seen may be water or glass, so it is not a hazard by itself
COST_AT_LIMIT = 65
NOTICED = 15  # evidence; a mark with less may be one false return
YIELDING_CERTAINTY = 0.6

SHAPE_LAYERS = "rise", "drop", "void", "rise_evidence", "drop_evidence", "void_evidence", "slope", "roughness"
SHAPE_COSTS = np.interp(np.arange(256), [EASY, LIMIT, LIMIT + 1], [0, COST_AT_LIMIT, MAX_COST]).round().astype(np.int8)


def may_cost(cells: Cells, limits: Limits) -> Array:
    """Return the few cells whose severity can be above `EASY`."""
    is_marked = (cells["rise_evidence"] | cells["drop_evidence"] | cells["void_evidence"]) >= NOTICED
    slope, roughness = int(limits.slope * EASY / LIMIT), int(1000 * limits.roughness * EASY / LIMIT)
    return is_marked | (cells["slope"] > slope) | (cells["roughness"] > roughness)


def severities(cells: Cells, profile: Profile) -> dict[str, Array]:
    """Return each kind of shape, by its name for people, as uint8 percent of the robot's limit."""
    limits = profile.limits
    rise, drop, void = (cells[name] * (cells[f"{name}_evidence"] >= NOTICED) for name in ("rise", "drop", "void"))
    roughness = cells["roughness"]
    if profile.through.any():
        shaped = np.nonzero(rise | roughness)
        probabilities = cells["probabilities"][shaped]
        through = profile.through[probabilities.argmax(axis=1)] * (probabilities.max(axis=1) >= YIELDING_CERTAINTY)
        rise[shaped] *= rise[shaped] > 100 * through
        roughness = roughness.copy()
        roughness[shaped] *= through == 0
    return {
        "a step": cv2.convertScaleAbs(rise, alpha=1 / limits.step),
        "a drop": cv2.convertScaleAbs(drop, alpha=1 / limits.drop),
        "a slope": cv2.convertScaleAbs(cells["slope"], alpha=100 / limits.slope),
        "rough ground": np.minimum(cv2.convertScaleAbs(roughness, alpha=0.1 / limits.roughness), LIMIT),
        "an edge with unseen ground behind it": void * np.uint8(VOID),
    }
