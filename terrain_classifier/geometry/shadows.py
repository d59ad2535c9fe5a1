"""Ground that a range sensor should have seen and did not: the shadows of drops, and voids."""

import math
from collections.abc import Callable

import cv2
import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.geometry.rays import RAYS, Gaps, Rays

LEAST_FALL, LEAST_DITCH = 0.05, 0.08  # m
DROP_SLOPE = math.tan(math.radians(12))  # a gentler fall across a gap may be a ramp, hidden behind its own edge
GLANCING = math.tan(math.radians(10))  # such a ramp gives no return to a line of sight that is as gentle
EDGE_DEPTH, SHORT_SHADOW = 0.6, 1.5  # m; of a longer shadow, only the edge is marked
DEEP = 0.3  # m
REACH_MEMORY = 60.0  # s


def _stretches(shape: tuple[int, ...], start: Array, length: Array, values: Array) -> Array:
    """Return rays × steps, with a value along each stretch."""
    marks = np.zeros(shape, np.uint8)
    index = np.arange(length.sum()) + (start - length.cumsum() + length).repeat(length)
    marks.put(index, values.astype(np.uint8).repeat(length))
    return marks


def _is_steep(gaps: Gaps, step: float) -> Array:
    return gaps.fall > DROP_SLOPE * step * (gaps.length + 0.5)


def drops(rays: Rays, gaps: Gaps, step: float, least: Array) -> Array:
    """Return rays × steps: the centimetres of each drop, behind its edge. `least` is what counts, by range."""
    is_drop = _is_steep(gaps, step) & (gaps.fall > least[gaps.start % len(least) + gaps.length])
    marked = np.where(gaps.length * step <= SHORT_SHADOW, gaps.length, math.ceil(EDGE_DEPTH / step)) * is_drop
    # The bottom of a ditch is not seen, so it is taken to be as deep as it is wide.
    depth = np.maximum(gaps.fall, step * gaps.length * (gaps.ends_on_wall & (gaps.fall > LEAST_DITCH)))
    return _stretches(rays.ground.shape, gaps.start + 1, marked, np.clip(100 * depth + 0.5, 0, 255))


class VoidFinder:
    """Finds edges that may be drops, and may not.

    Either the returns end there, at under half their usual reach, or they go on much lower but so far away that a ramp
    could lie between, as between the rings of a sparse lidar.
    """

    def __init__(self, step: float) -> None:
        self._step = step
        self._usual_reach = np.zeros(RAYS)  # steps, by bearing from the robot

    def __call__(
        self, rays: Rays, gaps: Gaps, yaw: float, seconds: float, is_level: Callable[[Array], Array]
    ) -> Array | None:
        """Return rays × steps with 1 behind each such edge, or None if there is none."""
        steps, own = rays.ground.shape[1], (np.arange(RAYS) - round(yaw * RAYS / math.tau)) % RAYS
        usual = self._usual_reach[own] * math.exp(-seconds / REACH_MEMORY)
        self._usual_reach[own] = np.maximum(usual, rays.last)
        is_short = rays.last < cv2.erode(usual[None], np.ones((1, 7), np.uint8))[0] / 2  # the sides of a view waver
        ended = np.flatnonzero(rays.ends_on_ground & (rays.last > 0) & is_short)
        fallen = gaps.start[(gaps.fall > DEEP) & ~_is_steep(gaps, self._step)]
        edges = np.append(ended * steps + rays.last[ended].astype(int), fallen)
        edges = edges[rays.ground.take(edges) < -GLANCING * self._step * (edges % steps)]
        if not len(edges) or not len(edges := edges[is_level(edges)]):
            return None
        length = np.minimum(math.ceil(EDGE_DEPTH / self._step), steps - 1 - edges % steps)
        return _stretches(rays.ground.shape, edges + 1, length, np.ones(len(edges)))
