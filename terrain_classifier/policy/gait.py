"""From the ground under and ahead of the robot to a gait and a speed."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.settings import Settings
from terrain_classifier.geometry.rig import Motion
from terrain_classifier.map.layers import Cells
from terrain_classifier.map.terrain_map import TerrainMap
from terrain_classifier.policy.profile import Profile
from terrain_classifier.policy.shape import KINDS, LIMIT
from terrain_classifier.policy.way import Way

LEAST_SEEN = 0.5  # of the footprint
LEAST_HOLE = 0.6  # m; the radius within which, too, ground must be mostly unseen before that counts
CERTAIN = 0.7  # the probability that a cell is of its likeliest class, or of a slower one
CERTAIN_SHARE, DOUBTFUL_SHARE = 0.15, 0.4  # of the footprint; a class on less of it is noise
LEAST_SAMPLES = 2  # of the footprint; a shape on fewer is noise
MILD = 30  # the severity up to which shape does not slow the robot
REACTION = 1.0  # s of driving that must always be over seen ground

_SPREAD = np.stack(np.meshgrid(*[np.linspace(-1, 1, 9)] * 2), axis=-1).reshape(-1, 2)
_DISC = _SPREAD[np.hypot(*_SPREAD.T) <= 1]


@dataclass(frozen=True)
class Advice:
    underfoot: str
    ahead: str
    gait: str
    speed: float  # percent of the robot's own top speed, 1 to 100
    reason: str = field(default="", compare=False)  # for a speed below 100


class _Limit(NamedTuple):
    speed: float
    gait: int
    reason: str


def _present_classes(cells: Cells, probabilities: Array, profile: Profile) -> Array:
    """From points × samples to points × classes: which classes the robot must reckon with at each point."""
    seen, likeliest, ids = cells["weight"] > 0, probabilities.argmax(axis=2), np.arange(profile.unknown)
    covers, speeds = seen[..., None] & (likeliest[..., None] == ids), profile.speeds[:-1]
    is_certain = probabilities @ (speeds[:, None] <= speeds).astype(np.float32) >= CERTAIN
    present = (covers & is_certain).mean(axis=1) >= CERTAIN_SHARE
    # Doubtful classes count together: from the slowest up, the one that fills their share.
    order = np.lexsort((-profile.costs[:-1], profile.gait_ids[:-1], speeds))
    counts = covers.sum(axis=1)[:, order].cumsum(axis=1)
    enough = np.minimum(counts[:, -1:], DOUBTFUL_SHARE * seen.shape[1])
    present[np.arange(len(present)), order[(counts >= enough).argmax(axis=1)]] = True
    return present & (seen.mean(axis=1) >= CERTAIN_SHARE)[:, None]


def _present(terrain: TerrainMap, cells: Cells, points: Array, profile: Profile) -> Array:
    """Return points × (classes, unknown)."""
    present = _present_classes(cells, cells["probabilities"], profile)
    if profile.described.any():  # a guess never hides what the trained classes say
        trained = cells["probabilities"] * ~profile.described
        present |= _present_classes(cells, trained / np.maximum(trained.sum(axis=2, keepdims=True), 1e-9), profile)
    is_unseen = (cells["weight"] > 0).mean(axis=1) < LEAST_SEEN
    if is_unseen.any():
        is_unseen &= (terrain.cells_at(points[:, None] + LEAST_HOLE * _DISC)["weight"] > 0).mean(axis=1) < LEAST_SEEN
    return np.column_stack([present, is_unseen])


def _class_limits(present: Array, profile: Profile) -> list[_Limit]:
    """`present` is points × (classes, unknown), and its first point is under the robot."""
    names = [*profile.names[:-1], "unseen ground"]
    return [
        _Limit(profile.speeds[c], profile.gait_ids[c], f"{names[c]} {'underfoot' if present[0, c] else 'ahead'}")
        for c in np.flatnonzero(present.any(axis=0))
    ]


def _shape_limits(cells: Cells, profile: Profile) -> Iterator[_Limit]:
    """Speed and gait fall evenly, from the robot's best on mild ground to its most cautious at its limit."""
    for kind in KINDS if "support" in cells else ():
        by_point = np.sort(kind.severity(cells, ..., profile), axis=1)[:, -LEAST_SAMPLES]
        if (ease := min((LIMIT - int(by_point.max())) / (LIMIT - MILD), 1)) < 1:
            ease, lowest = (
                max(round(5 * ease) / 5, 0),
                profile.speeds[profile.unknown],
            )  # in steps, so that it holds still
            gait = min(int(ease * len(profile.gaits)), len(profile.gaits) - 1)
            yield _Limit(
                lowest + ease * (100 - lowest), gait, f"{kind.name} {'ahead' if by_point.argmax() else 'underfoot'}"
            )


class Governor:
    """Turns cautious at once, and relaxes only when the ground has been easier for a while."""

    def __init__(self) -> None:
        self._recent: deque[tuple[float, _Limit]] = deque(maxlen=1000)

    def advise(
        self,
        terrain: TerrainMap,
        profile: Profile,
        settings: Settings,
        motion: Motion,
        way: Way,
        sight: float,
        now: float,
    ) -> Advice:
        """`sight` is how far from the robot the cameras can label the ground."""
        points = np.vstack([motion.position, way.points])
        cells = terrain.cells_at(points[:, None] + settings.footprint_radius * _DISC)
        present = _present(terrain, cells, points, profile)
        # Ground that no camera could have seen yet does not slow a robot that can stop before it.
        needed = max(sight - settings.footprint_radius, REACTION * float(np.hypot(*motion.velocity)), way.distances[0])
        present[1:, -1] &= way.distances <= needed
        under = cells["probabilities"][0].sum(axis=0)
        underfoot = int(under.argmax()) if under.any() and not present[0, -1] else profile.unknown
        if way.unseeable:  # a robot that has just started takes the ground under it to be like the first that it sees
            present[np.append(0, way.distances) <= way.unseeable, -1] = False
        if not present[1:].any():
            present[1:, -1] = True

        # Ground too near to have been in view keeps the robot slow, but should not hide the name of what follows.
        seen = np.flatnonzero(~present[1:, -1] & present[1:, :-1].any(axis=1))
        on_way = np.flatnonzero(present[1 + (seen[0] if len(seen) else 0) :].any(axis=0))
        ahead = int(min(on_way, key=lambda c: (profile.speeds[c], profile.gait_ids[c], -profile.costs[c])))
        limits = [*_shape_limits(cells, profile), *_class_limits(present, profile)]
        return self._settle(profile, underfoot, ahead, limits, now, settings.relax_time)

    def cautious(self, profile: Profile, reason: str, now: float) -> Advice:
        """Advise for when nothing is known."""
        unknown = profile.unknown
        return self._settle(profile, unknown, unknown, [_Limit(profile.speeds[unknown], 0, reason)], now, 0)

    def _settle(
        self, profile: Profile, underfoot: int, ahead: int, limits: list[_Limit], now: float, relax_time: float
    ) -> Advice:
        slowest = min(limits, key=lambda limit: limit.speed)
        self._recent.append((now, slowest._replace(gait=min(limit.gait for limit in limits))))
        while not now - relax_time <= self._recent[0][0] <= now:
            self._recent.popleft()
        time, held = min(reversed(self._recent), key=lambda entry: entry[1].speed)
        reason = "" if held.speed == 100 else held.reason if time == now else f"{held.reason}, a moment ago"
        gait = profile.gaits[min(limit.gait for _, limit in self._recent)]
        return Advice(profile.names[underfoot], profile.names[ahead], gait, float(held.speed), reason)
