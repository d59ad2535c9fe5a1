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
from terrain_classifier.geometry.rays import RAYS, Gaps, Rays, ray_of
from terrain_classifier.geometry.rig import Viewpoint
from terrain_classifier.geometry.shadows import DEEP, LEAST_FALL, VoidFinder, drops
from terrain_classifier.geometry.surface import Surface, inside, roughness
from terrain_classifier.geometry.transforms import heading

LIDAR_NOISE, STEREO_NOISE = (0.01, 0.002), (0.006, 0.002, 0.0012)  # m of height, by powers of the range
STEREO_HEIGHT = 0.8  # m; stereo errs along the line of sight, so ground farther below it is noisier still
BODY_CLEARANCE = 0.1  # m; within the body's radius, lower returns are ground
SOFT_TOP = 0.025  # m of a thing's height that is not counted, since blades and stray returns reach that high
STEP_REACH = 0.2  # m to either side, within which a step is measured
COARSE = 0.2  # m, the side of the cells in which slope and roughness are measured
SIGNIFICANT = 2.2  # times the noise, for a step or a drop
LEAST_SIZE = 0.03  # m, of a step
PLAIN = 10  # cm; slope and roughness are not measured next to a higher rise
TALLEST = 25.0  # m
DENSE_POINTS, CROWDED = 50_000, 3.0  # of a cloud with more, a third is kept within this many metres
NEAR = 5.5  # m, within which returns are dense enough for roughness, and for kerbs seen along their length
MARGIN = 8  # cells


class Survey(NamedTuple):
    """Layers indexed [y, x] from the cell `first`. Heights are in the world frame."""

    first: Array
    height: Array  # m, of the ground
    support: Array
    has_return: Array
    rise: Array  # cm, of a step up or of a thing
    drop: Array  # cm
    void: Array  # 1 where ground should have given a return, and nothing beyond it did
    slope: Array  # degrees
    roughness: Array  # mm
    is_smooth: Array  # 1 where slope and roughness were measured
    middle: Callable[[Array], Array]  # from flat indices to the height of the middle of the rise there
    sight: Callable[[Array], Array]  # from flat indices to the height of the lowest line of sight there


class _Box(NamedTuple):
    """The cells round the sensor that a scan covers, with what each has from its place among the rays."""

    corner: Array  # of the first, from the sensor's cell
    place: Array  # flat index into rays × steps
    noise: Array  # m
    is_in_range: Array


class Surveyor:
    """Surveys the scans of one sensor."""

    def __init__(self, resolution: float, max_range: float, is_stereo: bool) -> None:
        self.is_stereo, noise = is_stereo, STEREO_NOISE if is_stereo else LIDAR_NOISE
        self._resolution, self._steps = resolution, max(math.ceil(max_range / resolution), 4)
        self._noise = np.polynomial.polynomial.polyval(resolution * np.arange(self._steps), noise).astype(np.float32)
        angles = (np.arange(RAYS) + 0.5) * math.tau / RAYS
        self._directions = np.array([np.cos(angles), np.sin(angles)])
        offsets = np.arange(-self._steps, self._steps + 1, dtype=np.float32)
        distance, bearing = cv2.cartToPolar(*np.meshgrid(offsets, offsets))
        ranges = np.minimum(distance, self._steps - 1).astype(np.intp)
        is_in_range = (ranges < self._steps - 1).view(np.uint8)
        self._all = _Box(
            np.full(2, -self._steps), ray_of(bearing) * self._steps + ranges, self._noise[ranges], is_in_range
        )
        self._voids = VoidFinder(resolution)
        self.bearings = np.zeros(0)  # in the world, along which the last scan had returns

    def survey(
        self, points: Array, view: Viewpoint, body_radius: float, robot_height: float, max_slope: float, seconds: float
    ) -> Survey | None:
        """`points` is 3 × n in the sensor's frame. Return None if none is in range."""
        resolution, steps, position = self._resolution, self._steps, view.world_from_sensor[:3, 3]
        centre, level = np.floor(position[:2] / resolution).astype(int), float(position[2])
        base_level = float(view.ground.origin[2]) - level
        x, y, z, distance, bearing = self._placed(points, view, centre, base_level, body_radius)
        if not len(z):
            return None

        place = ray_of(bearing) * steps + distance.astype(np.intp)
        rays = self._rays(place, z, view, base_level, max_slope)
        if not rays.has_returns.any():
            return None
        box = self._box(rays)
        ground, support = rays.ground.take(box.place), rays.support.take(box.place) * box.is_in_range
        every = max(round(COARSE / resolution), 1)
        surface = Surface(_thinned(ground, every), every * resolution)

        # Left out are overhangs, which are no obstacles, and what was brought in from beyond the range.
        above = z - rays.ground.take(place)
        kept = np.flatnonzero((above < robot_height) & (distance < steps - 1))
        (left, bottom), width = (box.corner - 0.5).tolist(), ground.shape[1]
        cell = (np.floor(y - bottom) * width + np.floor(x - left)).take(kept).astype(np.intp)
        lowest = np.full(ground.shape, np.inf, np.float32)
        np.minimum.at(lowest.ravel(), cell, z.take(kept))
        has_return = lowest < np.inf
        returns = np.flatnonzero(has_return)
        rows = returns // width
        rows, columns = rows // every, (returns - rows * width) // every  # of the coarse cells

        step = self._steps_up(lowest, returns, surface.trend().take(rows * surface.shape[1] + columns))
        noise = box.noise * np.maximum(ground * (-1 / STEREO_HEIGHT), 1) if self.is_stereo else box.noise
        rise = _rises(returns, step, cell, above.take(kept), noise)
        gaps = rays.falls(LEAST_FALL)
        drop = drops(rays, gaps, resolution, SIGNIFICANT * self._noise).take(box.place)
        if self.is_stereo:
            self._add_kerbs(drop, rays, box, surface, support, every)
        void = self._void(rays, gaps, box, rise, heading(view.world_from_base), seconds)

        support -= (support == MEASURED) & (drop > 0)  # a shadow is only carried
        np.maximum(support, has_return * np.uint8(MEASURED), out=support)
        near_rise = cv2.dilate(rise, np.ones((every + 1, every + 1), np.uint8))
        is_smooth = inside(_thinned(((support == MEASURED) & (near_rise < PLAIN)).view(np.uint8), every))
        bumps = roughness(surface.shape, self._near(box, every), rows, columns, step - noise.take(returns))
        slope, bumps, is_smooth = (_spread(layer, every, ground.shape) for layer in (surface.slope(), bumps, is_smooth))
        return Survey(
            centre + box.corner,
            ground + level,
            support,
            has_return,
            rise,
            drop,
            void,
            slope,
            bumps,
            is_smooth,
            lambda index: level + _middles(index, rise, lowest, ground),
            lambda index: level + rays.sight(box.place.take(index)),
        )

    def _placed(
        self, points: Array, view: Viewpoint, centre: Array, base_level: float, body_radius: float
    ) -> list[Array]:
        """Return x, y, z, distance and bearing of the returns that count. Only z is in metres, and not in cells."""
        resolution, limit = self._resolution, self._steps - 1
        pose, middle = view.world_from_sensor, (centre + 0.5) * resolution
        with np.errstate(all="ignore"):
            x, y, z = (pose[:3, :3] * [[1 / resolution], [1 / resolution], [1]]).astype(np.float32) @ points
            # A point that is no reading fails these tests: it is not finite, or lies at the sensor itself.
            squares = x * x + y * y
            is_kept = squares > (CROWDED / resolution) ** 2 if len(z) > DENSE_POINTS else squares > 2
            is_kept[::3] = squares[::3] > 2
            is_kept &= (squares < limit**2) | (z < base_level - DEEP)
            kept = np.flatnonzero(is_kept)
            shift = ((pose[:2, 3] - middle) / resolution).tolist()
            x, y, z = x.take(kept) + shift[0], y.take(kept) + shift[1], z.take(kept)
            if not len(kept):
                return [z] * 5
            distance, bearing = (values[0] for values in cv2.cartToPolar(x[None], y[None]))

            # A return from beyond the range counts where its line of sight leaves the range, if that is underground.
            far = np.flatnonzero(~(distance < limit))
            z[far] *= limit / distance[far]
            unused = [far[~(z[far] < base_level - DEEP)], np.flatnonzero(~(np.abs(z) < TALLEST))]
        x[far], y[far], distance[far] = 0, 0, limit
        unused.append(self._on_body(x, y, z - base_level, distance, view.world_from_base, middle, body_radius))
        # Moving the few that do not count to the robot's own step, which is overwritten, is faster than removing them.
        index = np.concatenate(unused)
        distance[index], bearing[index], z[index] = 0, 0, np.inf
        return [x, y, z, distance, bearing]

    def _on_body(
        self, x: Array, y: Array, z: Array, distance: Array, base: Array, middle: Array, radius: float
    ) -> Array:
        """Return the indices of the returns from the robot itself. `z` is from the ground under it."""
        resolution = self._resolution
        base_x, base_y = ((base[:2, 3] - middle) / resolution).tolist()
        near = np.flatnonzero(distance < radius / resolution + math.hypot(base_x, base_y))
        east, north, up = (x[near] - base_x) * resolution, (y[near] - base_y) * resolution, base[:3, 2].tolist()
        return near[
            (np.hypot(east, north) < radius) & (east * up[0] + north * up[1] + z[near] * up[2] > BODY_CLEARANCE)
        ]

    def _rays(self, place: Array, z: Array, view: Viewpoint, base_level: float, max_slope: float) -> Rays:
        lowest = np.full((RAYS, self._steps), np.inf, np.float32)
        np.minimum.at(lowest.ravel(), place, z)
        up = view.world_from_base[:3, 2]
        tilts, steepest = -up[:2] @ self._directions / max(up[2], 0.5), math.tan(math.radians(max_slope + 5))
        rays = Rays(lowest, base_level, tilts, self._resolution, steepest)
        self.bearings = np.flatnonzero(rays.has_returns) * math.tau / RAYS
        return rays

    def _box(self, rays: Rays) -> _Box:
        """Return the box that holds the sensor and the rays with ground."""
        steps = self._steps
        ends = steps * self._directions[:, rays.has_returns | (rays.support[:, -1] > 0)]
        low = np.maximum(steps + ends.min(axis=1, initial=0) - MARGIN, 0).astype(int)
        high = np.minimum(steps + ends.max(axis=1, initial=0) + MARGIN, 2 * steps).astype(int) + 1
        area = np.s_[low[1] : high[1], low[0] : high[0]]
        return _Box(low - steps, *(np.ascontiguousarray(values[area]) for values in self._all[1:]))

    def _steps_up(self, lowest: Array, returns: Array, trend: Array) -> Array:
        """Return how far each cell's lowest return is above those around it, beyond what the slope explains."""
        reach = max(round(STEP_REACH / self._resolution), 1)
        around = cv2.erode(lowest, np.ones((2 * reach + 1, 2 * reach + 1), np.uint8))
        return lowest.take(returns) - around.take(returns) - trend * (reach * self._resolution)

    def _near(self, box: _Box, every: int) -> tuple[slice, slice]:
        """Return the coarse cells of the box that are `NEAR` the sensor."""
        reach = round(NEAR / self._resolution)
        rows, columns = (slice(max(-reach - c, 0) // every, (reach - c) // every) for c in box.corner[::-1].tolist())
        return rows, columns

    def _add_kerbs(self, drop: Array, rays: Rays, box: _Box, surface: Surface, support: Array, every: int) -> None:
        near = self._near(box, every)
        xs, ys = (
            np.arange(start, start + count, every, dtype=np.float32)[part] * self._resolution
            for start, count, part in zip(box.corner, drop.shape[::-1], near[::-1], strict=True)
        )
        kerbs = surface.kerbs(near, xs, ys) * (support[::every, ::every][near] == MEASURED)
        if kerbs.any():
            ray, along = np.divmod(box.place[::every, ::every][near], self._steps)
            # The ground also seems to fall behind a thing, and to level out where the returns end.
            kerbs *= along < np.minimum(rays.first_thing, rays.last).take(ray) - MARGIN
            part = drop[every * near[0].start :, every * near[1].start :][: every * len(ys), : every * len(xs)]
            np.maximum(part, _spread(kerbs, every, part.shape), out=part)

    def _void(self, rays: Rays, gaps: Gaps, box: _Box, rise: Array, yaw: float, seconds: float) -> Array:
        def is_level(ray: Array, along: Array) -> Array:
            """Whether nothing stands near places on the rays."""
            column, row = (self._directions[:, ray] * (along + 0.5) + (0.5 - box.corner[:, None])).astype(int)
            return cv2.dilate(rise, np.ones((5, 5), np.uint8)).take(row * len(rise[0]) + column, mode="clip") < PLAIN

        voids = self._voids(rays, gaps, yaw, seconds, is_level)
        return np.zeros_like(rise) if voids is None else voids.take(box.place)


def _rises(returns: Array, step: Array, cell: Array, above: Array, noise: Array) -> Array:
    """Return the centimetres of each cell's step, or of its highest point above the ground."""
    rise = np.zeros(noise.shape, np.uint8)
    steps = np.flatnonzero(step > np.maximum(SIGNIFICANT * noise.take(returns), LEAST_SIZE))
    rise.put(returns.take(steps), np.minimum(100 * step.take(steps) + 0.5, 255).astype(np.uint8))
    raised = np.flatnonzero(above > SOFT_TOP + LEAST_FALL)
    cell, tops = cell.take(raised), above.take(raised) - SOFT_TOP
    doubt = noise.take(cell)
    tops = (tops - doubt / 2) * (tops > SIGNIFICANT * doubt)
    np.maximum.at(rise.ravel(), cell, np.minimum(100 * tops, 255).astype(np.uint8))
    return rise


def _thinned(layer: Array, every: int) -> Array:
    return np.ascontiguousarray(layer[::every, ::every])


def _middles(index: Array, rise: Array, lowest: Array, ground: Array) -> Array:
    """A thing stands on the ground, and a step's cell is on its top."""
    half = rise.take(index) * np.float32(0.005)
    return np.where(half > PLAIN / 100, ground.take(index) + half, lowest.take(index) - half)


def _spread(coarse: Array, every: int, shape: tuple[int, ...]) -> Array:
    return cv2.resize(coarse, None, fx=every, fy=every, interpolation=cv2.INTER_NEAREST)[: shape[0], : shape[1]]
