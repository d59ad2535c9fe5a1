"""A scan's points as returns round their sensor, without those that do not count."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.geometry.rays import ray_of
from terrain_classifier.geometry.rig import Viewpoint

BODY_CLEARANCE = 0.1  # m; within the body's radius, lower returns are ground
UNDERGROUND, TALLEST = 0.3, 25.0  # m
DENSE_POINTS, CROWDED = 50_000, 3.0  # of a cloud with more, a third is kept within this many metres


class Returns(NamedTuple):
    """Along the world's axes. `x` and `y` are in cells from the middle of the sensor's, and `z` in metres from it."""

    x: Array
    y: Array
    z: Array  # infinite for a return that does not count; marking those is faster than removing them
    place: Array  # flat index into rays × steps
    is_in_range: Array


def place_returns(points: Array, view: Viewpoint, resolution: float, steps: int, body_radius: float) -> Returns | None:
    """`points` is 3 × n in the sensor's frame. Return None if none is near enough."""
    pose, limit = view.world_from_sensor, steps - 1
    middle = (np.floor(pose[:2, 3] / resolution) + 0.5) * resolution
    base_level, shift = float(view.ground.origin[2] - pose[2, 3]), ((pose[:2, 3] - middle) / resolution).tolist()
    with np.errstate(all="ignore"):
        x, y, z = (pose[:3, :3] * [[1 / resolution], [1 / resolution], [1]]).astype(np.float32) @ points
        # A point that is no reading fails these tests: it is not finite, or lies at the sensor itself.
        squares = x * x + y * y
        is_kept = squares > (CROWDED / resolution) ** 2 if len(z) > DENSE_POINTS else squares > 2
        is_kept[::3] = squares[::3] > 2
        # A return from beyond the range counts where its line of sight leaves the range, if that is underground.
        is_kept &= (squares < limit**2) | (z * np.abs(z) * -((limit / (base_level - UNDERGROUND)) ** 2) > squares)
        if not len(kept := np.flatnonzero(is_kept)):
            return None
        x, y, z = x.take(kept) + shift[0], y.take(kept) + shift[1], z.take(kept)
        distance, bearing = (values[0] for values in cv2.cartToPolar(x[None], y[None]))
        is_in_range = distance < limit
        far = np.flatnonzero(~is_in_range)
        z[far] *= limit / distance[far]
        x[far], y[far], distance[far] = 0, 0, limit
        wild = np.flatnonzero(~(np.abs(z) < TALLEST))

    base_x, base_y = ((view.world_from_base[:2, 3] - middle) / resolution).tolist()
    near = np.flatnonzero(distance < body_radius / resolution + math.hypot(base_x, base_y))
    east, north, up = (x[near] - base_x) * resolution, (y[near] - base_y) * resolution, view.world_from_base[:3, 2]
    is_raised = east * up[0] + north * up[1] + (z[near] - base_level) * up[2] > BODY_CLEARANCE
    z[np.append(wild, near[is_raised & (np.hypot(east, north) < body_radius)])] = np.inf
    return Returns(x, y, z, ray_of(bearing) * steps + distance.astype(np.intp), is_in_range)
