"""The ground along rays that fan out from a range sensor.

Each ray keeps its lowest return in every step of range. Going outward from the robot, a return is ground unless it
rises more steeply than ground can. So heights are measured from the local ground, and a ramp is no wall.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.geometry.ground import CARRIED, MEASURED, UNMEASURED

RAYS = 256  # a power of two
TOLERANCE, THING = 0.03, 0.1  # m above the steepest ground: up to which a return is ground, and from which it stands
GRAZED = 0.2  # m; ground between returns is measured where a line of sight has passed this near above it
TREND = 2.0  # m before a ray's last return, whose slope is carried on
BASELINE = 6  # returns over which the slope before a gap is measured
SHORT_GAP = 4  # steps
SIDEWAYS = 10  # rays; a camera may see this much wider than its range sensor
APART = np.float32(128)  # m; more than the heights on one ray differ, and little enough for float32
NO_SIGHT = np.float32(10)  # m for each step
DIRECTIONS = np.array([turn((np.arange(RAYS) + 0.5) * math.tau / RAYS) for turn in (np.cos, np.sin)])
_NEIGHBOURS = (np.arange(RAYS)[:, None] + sorted(range(-SIDEWAYS, SIDEWAYS + 1), key=abs)) % RAYS  # the nearest first


class Gaps(NamedTuple):
    """Stretches of a ray from one ground return to the next."""

    start: Array  # flat index into rays × steps
    length: Array  # steps
    fall: Array  # m by which the far end is lower than the ground before the gap would have it
    ends_on_wall: Array  # whether the ground comes back up at once, as on a ditch's far side


def ray_of(bearings: Array) -> Array:
    """From radians between 0 and 2π."""
    return (bearings * np.float32(RAYS / math.tau)).astype(np.intp) & (RAYS - 1)


@cache
def _places(steps: int) -> Array:
    """Return the ray and the step of each place."""
    return np.indices((RAYS, steps), np.float32)


class Rays:
    """`ground` and `support` are rays × steps. Heights are from the sensor, and ranges are in steps."""

    def __init__(self, lowest: Array, base_level: float, tilts: Array, step: float, steepest: float) -> None:
        """`lowest` is infinite where there is no return.

        `base_level` is the height of the ground under the robot, and `tilts` its slope along each ray.
        """
        self._steps = steps = lowest.shape[1]
        lowest[:, 0] = base_level
        index = np.flatnonzero(lowest < np.inf)
        z, ray, along = (values.take(index) for values in (lowest, *_places(steps)))

        # Each ray is put far below the one before, so that one running minimum serves them all.
        level = z - along * (steepest * step) - APART * ray
        excess = level - np.fmin.accumulate(level)
        things, grounds = np.flatnonzero(excess > THING)[::-1], np.flatnonzero(excess <= TOLERANCE)
        self.first_thing = np.full(RAYS, steps)  # the range at which each ray first meets something that stands
        self.first_thing[ray[things].astype(int)] = along[things]

        self._index, self._z, self._along, self._ray = (values.take(grounds) for values in (index, z, along, ray))
        self._length = np.append(self._index[1:], lowest.size) - self._index
        self._starts = np.flatnonzero(self._along == 0)  # each ray's entry for the robot itself
        self._ends = np.append(self._starts[1:], len(grounds)) - 1
        self.last, self.last_height = self._along[self._ends], self._z[self._ends]  # of each ray's last ground
        self.ends_on_ground = grounds[self._ends] == np.append(grounds[self._starts[1:]], len(index)) - 1
        self.has_returns = (self.last > 0) | ~self.ends_on_ground

        self._entry = np.arange(len(grounds)).repeat(self._length).reshape(lowest.shape)  # the ground return before
        self._sight = self._sight_slopes()
        self.ground, self.support = self._ground(tilts, step), self._support()
        if not self.has_returns.all():
            self._carry_sideways(tilts * step)

    def sight(self, places: Array) -> Array:
        """Return the height of the lowest line of sight over each flat index."""
        return self._sight.take(self._entry.take(places)) * (places % self._steps + 0.5)

    def falls(self, least: float) -> Gaps:
        """Return the gaps after which the ground is lower by at least so much, whatever its slope before."""
        z, along = self._z, self._along
        near = np.flatnonzero((z[:-1] - z[1:] >= least) & (along[:-1] * along[1:] > 0))
        ray, length, landing = self._ray[near].astype(int), self._length[near], z[near + 1]
        back = np.maximum(near - BASELINE, self._starts[ray])
        fall = z[near] + np.minimum((z[near] - z[back]) / (along[near] - along[back]), 0) * length - landing
        # Behind something that stands, the ground may only be coming back to its level.
        thing = self.first_thing[ray]
        fall = np.where(
            along[near] > thing, np.minimum(fall, self.ground[ray, np.maximum(thing - 2, 0)] - landing), fall
        )
        after = z[np.minimum(near + np.array([[2], [3]]), self._ends[ray])].max(axis=0)
        return Gaps(self._index[near], length, fall, after - landing > 0.6 * fall)

    def _sight_slopes(self) -> Array:
        """Behind each return, the lowest line of sight is that to one of the returns farther on."""
        slopes = np.append(self._z[1:] / (self._along[1:] + np.float32(0.5)), NO_SIGHT)
        slopes[self._ends] = NO_SIGHT
        apart = self._ray.astype(float) * APART  # slopes are too small for float32 here
        slopes = (np.fmin.accumulate((slopes + apart)[::-1])[::-1] - apart).astype(np.float32)
        slopes[self._starts] = NO_SIGHT  # inside a sensor's least range, nothing is known
        return slopes

    def _ground(self, tilts: Array, step: float) -> Array:
        """Between returns the ground is straight, and after the last it goes on as it came."""
        z, along = self._z, self._along
        gradient = np.append(z[1:] - z[:-1], np.float32(0)) / self._length.astype(np.float32)
        back = np.maximum(np.searchsorted(self._index, self._index[self._ends] - round(TREND / step)) - 1, self._starts)
        gradient[self._ends] = (self.last_height - z[back] + 0.3 * tilts) / (self.last - along[back] + 0.3 / step)
        ranges = np.arange(self._steps, dtype=np.float32)
        return (z - gradient * along).take(self._entry) + gradient.take(self._entry) * ranges

    def _support(self) -> Array:
        is_grazed = self._sight * (self._along + 0.5) - self._z < GRAZED
        # Across the shadow of a crest, the line of sight is all that there is.
        rises = np.append(self._z[1:] - self._z[:-1], np.float32(0))
        is_grazed &= (self._length <= SHORT_GAP) | (rises > 0.7 * self._sight * self._length)
        support = np.where(is_grazed, np.uint8(MEASURED), np.uint8(CARRIED))
        support[self._starts] = UNMEASURED
        return support.take(self._entry)

    def _carry_sideways(self, tilts: Array) -> None:
        """Give a ray without returns the ground of one that is near it."""
        source = _NEIGHBOURS[np.arange(RAYS), self.has_returns[_NEIGHBOURS].argmax(axis=1)]
        ray = np.flatnonzero(self.has_returns[source] & ~self.has_returns)
        source = source[ray]
        self.ground[ray] = self.ground[source] + (tilts[ray] - tilts[source])[:, None] * np.arange(self._steps)
        self.support[ray] = np.minimum(self.support[source], CARRIED)
