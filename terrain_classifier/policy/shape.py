"""How hard the shape of the ground is for a robot."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.classes import MAX_COST
from terrain_classifier.map.layers import Cells
from terrain_classifier.policy.profile import Limits, Profile

LIMIT = 100  # the severity of what the robot can just manage
EASY = 50  # the severity up to which shape adds no cost
COST_AT_LIMIT = 65
NOTICED = 15  # evidence; a mark with less may be one false return
YIELDING_CERTAINTY = 0.6

SHAPE_COSTS = np.interp(np.arange(256), [EASY, LIMIT, LIMIT + 1], [0, COST_AT_LIMIT, MAX_COST]).round().astype(np.int8)


Places = Any  # an index into a layer


class Kind(NamedTuple):
    """A kind of shape."""

    name: str  # for people
    layer: str
    limit: Callable[[Limits], float]  # in the layer's units
    is_mark: bool = False
    can_be_lethal: bool = False
    most: int = 255  # severity

    def may_cost(self, cells: Cells, limits: Limits) -> Array:
        """Return the few cells whose severity is above `EASY`."""
        return cells[self.layer] > min(int(self.limit(limits) * EASY / LIMIT), 255)

    def severity(self, cells: Cells, places: Places, profile: Profile) -> Array:
        """Return the uint8 percent of the robot's limit."""
        values = cells[self.layer][places]
        if self.is_mark:
            values = values * (cells[f"{self.layer}_evidence"][places] >= NOTICED)
        if self.layer in ("rise", "roughness") and profile.through.any():
            probabilities = cells["probabilities"][places]
            through = profile.through[probabilities.argmax(axis=-1)] * (
                probabilities.max(axis=-1) >= YIELDING_CERTAINTY
            )
            values = values * (values > 100 * through if self.is_mark else through == 0)
        return np.minimum(values * np.float32(LIMIT / self.limit(profile.limits)) + 0.5, self.most).astype(np.uint8)


KINDS = (
    Kind("a step", "rise", lambda limits: 100 * limits.step, is_mark=True, can_be_lethal=True),
    Kind("a drop", "drop", lambda limits: 100 * limits.drop, is_mark=True, can_be_lethal=True),
    Kind("a slope", "slope", lambda limits: limits.slope),
    Kind("rough ground", "roughness", lambda limits: 1000 * limits.roughness, most=LIMIT),
    # What was not seen may be water or glass, so it is no hazard by itself.
    Kind("an edge with unseen ground behind it", "void", lambda _: 1, is_mark=True, most=LIMIT),
)
