"""The way that the robot is about to take, as points in the odometry frame."""

from typing import NamedTuple

import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.geometry.rig import Motion, Sight

STEP = 0.2  # m between points
HORIZON = 2.0  # s of driving that the way covers at least
LONGEST = 10.0  # m
STILL = 0.05  # m/s
WIDEST_START = 3.0  # m
BEYOND = 0.6  # m of the way that lie past the start zone at least
OFF_PLAN = 1.0  # m; a robot farther from its plan is not following it


class Way(NamedTuple):
    points: Array  # n × 2, the nearest first
    distances: Array  # m of driving to each
    unseeable: float  # m of it that no camera can have seen yet


def start_zone(sight: Sight, radius: float, driven: float) -> float:
    """Return how much is left of the ground that was too near for the cameras when the robot set off."""
    zone = sight.near + radius
    return max(zone - driven, 0) if zone <= WIDEST_START else 0


def _along_motion(motion: Motion, distances: Array) -> Array:
    """Continue the current arc. A robot at rest is taken to set off forward."""
    speed = float(np.hypot(*motion.velocity))
    course, bend = motion.yaw, np.zeros_like(distances)
    if speed > STILL:
        course += np.arctan2(motion.velocity[1], motion.velocity[0])
        bend = motion.turn_rate * np.minimum(distances / speed, HORIZON).clip(
            0, np.pi / 2 / max(abs(motion.turn_rate), 1e-9)
        )
    return motion.position + STEP * np.column_stack([np.cos(course + bend), np.sin(course + bend)]).cumsum(axis=0)


def _along_plan(plan: Array, position: Array, distances: Array) -> Array | None:
    """Follow the plan from its nearest point. Return None if the robot has left it or finished it."""
    legs = np.diff(plan, axis=0)
    lengths = np.hypot(*legs.T)
    shares = (((position - plan[:-1]) * legs).sum(axis=1) / np.maximum(lengths**2, 1e-12)).clip(0, 1)
    gaps = np.hypot(*(plan[:-1] + shares[:, None] * legs - position).T)
    leg = gaps.argmin()
    travelled = np.append(0, lengths.cumsum())
    ahead = travelled[leg] + shares[leg] * lengths[leg] + distances
    if gaps[leg] > OFF_PLAN or ahead[0] > travelled[-1]:
        return None
    return np.column_stack([np.interp(ahead, travelled, axis) for axis in plan.T])


def way_ahead(motion: Motion, plan: Array | None, look_ahead: float, unseeable: float) -> Way:
    """Return the arc that the robot is driving, and also its plan if it is on one."""
    length = min(
        max(look_ahead, HORIZON * float(np.hypot(*motion.velocity)), unseeable and unseeable + BEYOND), LONGEST
    )
    distances = np.arange(STEP, length + STEP / 2, STEP)
    planned = _along_plan(plan, motion.position, distances) if plan is not None and len(plan) > 1 else None
    if planned is None:
        return Way(_along_motion(motion, distances), distances, unseeable)
    return Way(np.hstack([_along_motion(motion, distances), planned]).reshape(-1, 2), distances.repeat(2), unseeable)
