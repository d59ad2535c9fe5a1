"""From the ground under and ahead of the robot to a gait and a speed."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.map.terrain_map import TerrainMap
from terrain_classifier.policy.profile import Profile

LEAST_SEEN = 0.5  # of the footprint
LEAST_SHARE = 0.15  # of the footprint; a class on less of it is noise

_SPREAD = np.stack(np.meshgrid(*[np.linspace(-1, 1, 9)] * 2), axis=-1).reshape(-1, 2)
_DISC = _SPREAD[np.hypot(*_SPREAD.T) <= 1]


@dataclass(frozen=True)
class Advice:
    underfoot: str
    ahead: str
    gait: str
    speed: float  # percent of the robot's own top speed, 1 to 100


def _class_shares(terrain: TerrainMap, points: Array, radius: float) -> Array:
    """Return points × (classes, unknown): the share of the footprint that each class covers there."""
    profile = terrain.profile
    probabilities = terrain.probabilities_at(points[:, None] + radius * _DISC)
    seen, ids = probabilities.sum(axis=2) > 0, np.arange(profile.unknown + 1)
    covers = np.where(seen, probabilities.argmax(axis=2), profile.unknown)[..., None] == ids
    if profile.described.any():  # a guess never hides what the trained classes say
        covers |= seen[..., None] & (np.where(profile.described, -1, probabilities).argmax(axis=2)[..., None] == ids)
    return covers.mean(axis=1)


class Governor:
    """Turns cautious at once, and relaxes only when the ground has been easier for a while."""

    def __init__(self) -> None:
        self._recent: deque[tuple[float, int, float]] = deque(maxlen=1000)  # time, gait and speed

    def advise(self, terrain: TerrainMap, robot: Array, way: Array, radius: float, now: float, relax: float) -> Advice:
        profile = terrain.profile
        shares = _class_shares(terrain, np.vstack([robot, way]), radius)
        present = shares >= LEAST_SHARE
        present[:, -1] = (shares[:, -1] > 1 - LEAST_SEEN) | ~present[:, :-1].any(axis=1)
        underfoot = profile.unknown if present[0, -1] else int(shares[0, :-1].argmax())

        # Ground too near to have been in view keeps the robot slow, but should not hide the name of what follows.
        seen = np.flatnonzero(~present[1:, -1])
        on_way = np.flatnonzero(present[1 + (seen[0] if len(seen) else 0) :].any(axis=0))
        ahead = min(on_way, key=lambda c: (profile.speeds[c], profile.gait_ids[c], -profile.costs[c]))
        return self._settle(profile, underfoot, int(ahead), np.flatnonzero(present.any(axis=0)), now, relax)

    def cautious(self, profile: Profile, now: float) -> Advice:
        """Advise for when nothing is known."""
        return self._settle(profile, profile.unknown, profile.unknown, np.array([profile.unknown]), now, 0)

    def _settle(self, profile: Profile, underfoot: int, ahead: int, met: Array, now: float, relax: float) -> Advice:
        self._recent.append((now, int(profile.gait_ids[met].min()), float(profile.speeds[met].min())))
        while not now - relax <= self._recent[0][0] <= now:
            self._recent.popleft()
        _, gaits, speeds = zip(*self._recent, strict=True)
        return Advice(profile.names[underfoot], profile.names[ahead], profile.gaits[min(gaits)], min(speeds))
