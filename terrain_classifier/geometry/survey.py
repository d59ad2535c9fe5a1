"""The shape of the ground in one scan: its height and slope, and its steps, things and drops.

Shape is measured within a scan, and only then remembered. So drift in the odometry cannot make a step.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.geometry.ground import MEASURED
from terrain_classifier.geometry.rays import DIRECTIONS, RAYS, Rays
from terrain_classifier.geometry.returns import Returns, place_returns
from terrain_classifier.geometry.rig import Viewpoint
from terrain_classifier.geometry.shadows import LEAST_FALL, VoidFinder, drops
from terrain_classifier.geometry.surface import Surface, inside, roughness
from terrain_classifier.geometry.surroundings import MARGIN, Surroundings
from terrain_classifier.geometry.transforms import heading

LIDAR_NOISE, STEREO_NOISE = (0.01, 0.002), (0.006, 0.002, 0.0012)  # m of height, by powers of the range
STEREO_HEIGHT = 0.8  # m; stereo errs along the line of sight, so ground farther below it is noisier still
SIGNIFICANT = 2.2  # times the noise, for a step or a drop
SOFT_TOP = 0.025  # m of a thing's height that is not counted, since blades and stray returns reach that high
STEP_REACH, LEAST_STEP = 0.2, 0.03  # m: to either side, within which a step is measured, and of its height
PLAIN = 10  # cm; next to a higher rise, the ground is not level
SMOOTHNESS_PERIOD = 0.18  # s; slope and roughness change slowly, and are read five times a second


class Smoothness(NamedTuple):
    slope: Array  # degrees
    roughness: Array  # mm
    is_measured: Array
    seconds: float  # that it stands for


class Survey(NamedTuple):
    """Layers indexed [y, x] from the cell `first`. Heights are in the world frame."""

    first: Array
    height: Array  # m, of the ground
    support: Array
    has_return: Array
    rise: Array  # cm, of a step up or of a thing
    drop: Array  # cm
    void: Array  # 1 behind an edge that may be a drop
    smoothness: Smoothness | None
    middle: Callable[[Array], Array]  # from flat indices to the height of the middle of the rise there
    sight: Callable[[Array], Array]  # from flat indices to the height of the lowest line of sight there


class _Lowest:
    """The lowest return of each cell, and the step up to it from those around, beyond what the slope explains."""

    def __init__(self, cell: Array, z: Array, box: Surroundings, surface: Surface) -> None:
        self.height = np.full(box.place.shape, np.inf, np.float32)
        np.minimum.at(self.height.ravel(), cell, z)
        self.has_return = self.height < np.inf
        self.cells = np.flatnonzero(self.has_return)
        self.coarse_cells = rows, columns = box.coarse_of(self.cells)
        reach = max(round(STEP_REACH / box.resolution), 1)
        around = cv2.erode(self.height, np.ones((2 * reach + 1, 2 * reach + 1), np.uint8))
        trend = surface.trend().take(rows * surface.shape[1] + columns) * (reach * box.resolution)
        self.steps = self.height.take(self.cells) - around.take(self.cells) - trend


def _rises(lowest: _Lowest, cell: Array, above: Array, noise: Array) -> Array:
    """Return the centimetres of each cell's step, or of its highest return `above` the ground."""
    rise = np.zeros(noise.shape, np.uint8)
    high = np.flatnonzero(lowest.steps > LEAST_STEP)
    cells, steps = lowest.cells.take(high), lowest.steps.take(high)
    rise.put(cells, np.minimum(100 * steps + 0.5, 255).astype(np.uint8) * (steps > SIGNIFICANT * noise.take(cells)))
    raised = np.flatnonzero(above > SOFT_TOP + LEAST_FALL)
    cell, tops = cell.take(raised), above.take(raised) - SOFT_TOP
    doubt = noise.take(cell)
    tops = (tops - doubt / 2) * (tops > SIGNIFICANT * doubt)
    np.maximum.at(rise.ravel(), cell, np.minimum(100 * tops, 255).astype(np.uint8))
    return rise


def _middles(index: Array, rise: Array, lowest: _Lowest, ground: Array) -> Array:
    """A thing stands on the ground, and a step's cell is on its top."""
    half = rise.take(index) * np.float32(0.005)
    return np.where(half > PLAIN / 100, ground.take(index) + half, lowest.height.take(index) - half)


def _kerbs(rays: Rays, box: Surroundings, surface: Surface) -> Array:
    place, kerbs = box.coarse(box.place)[box.near], np.zeros(surface.shape, np.uint8)
    ray, along = np.divmod(place, box.steps)
    # The ground also seems to fall behind a thing, and to level out where the returns end.
    is_clear = (along < np.minimum(rays.first_thing, rays.last).take(ray) - MARGIN) & (
        rays.support.take(place) == MEASURED
    )
    kerbs[box.near] = surface.kerbs(box.near, *box.near_offsets()) * is_clear
    return box.fine(kerbs)


def _is_level(places: Array, box: Surroundings, rise: Array) -> Array:
    """Return whether nothing stands near places on the rays."""
    ray, along = np.divmod(places, box.steps)
    cells = box.cells_at(*DIRECTIONS[:, ray] * (along + 0.5))
    return cv2.dilate(rise, np.ones((5, 5), np.uint8)).take(cells, mode="clip") < PLAIN


def _smoothness(
    box: Surroundings, surface: Surface, lowest: _Lowest, is_level: Array, noise: Array, seconds: float
) -> Smoothness:
    bumps = roughness(surface.shape, box.near, *lowest.coarse_cells, lowest.steps - noise.take(lowest.cells))
    return Smoothness(box.fine(surface.slope()), box.fine(bumps), box.fine(inside(box.coarse(is_level))), seconds)


class Surveyor:
    """Surveys the scans of one sensor."""

    def __init__(self, resolution: float, max_range: float, is_stereo: bool) -> None:
        self.is_stereo, self.bearings = is_stereo, np.zeros(0)  # in the world, along which the last scan had returns
        ranges = resolution * np.arange(max(math.ceil(max_range / resolution), 4), dtype=np.float32)
        self._noise = np.polyval((STEREO_NOISE if is_stereo else LIDAR_NOISE)[::-1], ranges).astype(np.float32)
        self._whole, self._voids = Surroundings.whole(resolution, self._noise), VoidFinder(resolution)
        self._since_smoothness = 0.0  # s

    def survey(
        self, points: Array, view: Viewpoint, body_radius: float, robot_height: float, max_slope: float, seconds: float
    ) -> Survey | None:
        """`points` is 3 × n in the sensor's frame. Return None if none is in range."""
        resolution, (*position, level) = self._whole.resolution, view.world_from_sensor[:3, 3].tolist()
        returns = place_returns(points, view, resolution, self._whole.steps, body_radius)
        if returns is None or not (rays := self._rays(returns, view, max_slope)).has_returns.any():
            return None
        box = self._whole.holding(rays.has_returns | (rays.support[:, -1] > 0))
        ground, support = rays.ground.take(box.place), rays.support.take(box.place) * box.is_in_range
        surface = Surface(box.coarse(ground), box.every * resolution)
        noise = box.noise * np.maximum(ground * (-1 / STEREO_HEIGHT), 1) if self.is_stereo else box.noise

        above = returns.z - rays.ground.take(returns.place)
        kept = np.flatnonzero((above < robot_height) & returns.is_in_range)  # an overhang is no obstacle
        cell = box.cells_at(returns.x, returns.y).take(kept)
        lowest = _Lowest(cell, returns.z.take(kept), box, surface)
        rise = _rises(lowest, cell, above.take(kept), noise)

        gaps = rays.falls(LEAST_FALL)
        drop = drops(rays, gaps, resolution, SIGNIFICANT * self._noise).take(box.place)
        if self.is_stereo:
            drop = np.maximum(drop, _kerbs(rays, box, surface))
        voids = self._voids(rays, gaps, heading(view.world_from_base), seconds, lambda at: _is_level(at, box, rise))
        support -= (support == MEASURED) & (drop > 0)  # a shadow is only carried
        np.maximum(support, lowest.has_return * np.uint8(MEASURED), out=support)

        smoothness, self._since_smoothness = None, self._since_smoothness + seconds
        if self._since_smoothness >= SMOOTHNESS_PERIOD:
            is_level = (support == MEASURED) & (cv2.dilate(rise, np.ones((box.every + 1,) * 2, np.uint8)) < PLAIN)
            smoothness = _smoothness(box, surface, lowest, is_level.view(np.uint8), noise, self._since_smoothness)
            self._since_smoothness = 0
        return Survey(
            np.floor(np.divide(position, resolution)).astype(int) + box.corner,
            ground + level,
            support,
            lowest.has_return,
            rise,
            drop,
            np.zeros_like(rise) if voids is None else voids.take(box.place),
            smoothness,
            lambda index: level + _middles(index, rise, lowest, ground),
            lambda index: level + rays.sight(box.place.take(index)),
        )

    def _rays(self, returns: Returns, view: Viewpoint, max_slope: float) -> Rays:
        lowest = np.full((RAYS, self._whole.steps), np.inf, np.float32)
        np.minimum.at(lowest.ravel(), returns.place, returns.z)
        up, base_level = view.world_from_base[:3, 2], float(view.ground.origin[2] - view.world_from_sensor[2, 3])
        tilts, steepest = -up[:2] @ DIRECTIONS / max(up[2], 0.5), math.tan(math.radians(max_slope + 5))
        rays = Rays(lowest, base_level, tilts, self._whole.resolution, steepest)
        self.bearings = np.flatnonzero(rays.has_returns) * math.tau / RAYS
        return rays
