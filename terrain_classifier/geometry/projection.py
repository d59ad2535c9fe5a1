"""Which patch each ground cell shows.

Cells are projected into the image, so distant ground has no gaps. What hides them is found along a fan of bearings
on the ground, from below the camera outward.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.classes import Role
from terrain_classifier.geometry.camera import Camera
from terrain_classifier.geometry.ground import Relief
from terrain_classifier.geometry.occlusion import Occlusion
from terrain_classifier.geometry.rig import Viewpoint

NOTHING, GROUND, UPRIGHT, SPECK = 0, 1, 2, 3  # what a patch shows. Sky and unknown are nothing; a speck hides nothing
LEAST_ANGLE = math.radians(1.5)  # of doubt in a line of sight, however fine the patches: a body pitches this much
TRUST = 2.5  # such angles below the horizon; nearer to it, one of them covers over 40% of the distance
FOOT_DEPTH = 0.3  # m
WAVER = 0.6  # m
SAMPLES = 3  # a patch, along a bearing
SIDE_PROBE = 3  # patches
RISING = 2.0  # angles of doubt above the horizon, at which ground proves that the plane is wrong
HALF_WEIGHT = 0.25  # m of ground in one patch, at which its evidence counts half
_NEIGHBOURS = np.array([[1, 1, 1], [1, 0, 1], [1, 1, 1]], np.uint8)


class Sightings(NamedTuple):
    """The cells that one image labels. Cell (x, y) spans x to x + 1 resolutions in the world frame."""

    x: Array
    y: Array
    patch: Array  # flat index into the patch grid
    weight: Array  # 0 to 1; less where a patch covers more ground
    is_foot: Array  # of an upright thing


def patch_kinds(roles: Sequence[Role]) -> Array:
    """Return what each of the 256 labels shows."""
    kinds = np.full(256, NOTHING, np.uint8)
    kinds[: len(roles)] = [{"ground": GROUND, "upright": UPRIGHT, "sky": NOTHING}[role] for role in roles]
    return kinds


def _nearest_within(distances: Array, bearings: int) -> Array:
    """Return, for each bearing, the least distance among it and that many on either side."""
    return cv2.erode(distances[None], np.ones((1, 2 * bearings + 1), np.uint8))[0]


class GroundProjector:
    """One image over the ground. Points are given in metres from the camera, along the world's axes."""

    def __init__(
        self,
        kinds: Array,
        camera: Camera,
        view: Viewpoint,
        resolution: float,
        max_range: float,
        relief: Relief | None = None,
    ) -> None:
        self._camera, self._shape, self._resolution = camera, kinds.shape, resolution
        self._plane, self._ground = view.ground, relief or view.ground
        rotation, self._position = view.world_from_sensor[:3, :3], view.world_from_sensor[:3, 3]
        self._optical_from_world = (camera.image_from_optical @ rotation.T).tolist()
        self._height = view.ground.clearance(self._position)
        self._patch_angle = camera.patch_angle(*kinds.shape)
        self._doubt = max(self._patch_angle, LEAST_ANGLE)

        is_upright = (kinds == UPRIGHT).view(np.uint8)
        is_speck = is_upright > cv2.dilate(is_upright, _NEIGHBOURS)
        self._kinds = np.append(kinds + is_speck, np.uint8(NOTHING))  # the last is for points outside the image

        rays = camera.rays(*kinds.shape)
        self._ray_heights = rays.reshape(-1, 3) @ (np.append(-view.ground.slope, 1) @ rotation).astype(np.float32)
        angles = -np.arcsin(np.clip([self._ray_heights.max(), self._ray_heights.min()], -1, 1))  # below the horizon
        highest, self._lowest = angles[0] - self._patch_angle, min(angles[1] + self._patch_angle, math.pi / 2)
        self.reach = min(max_range, self._height / math.tan(min(max(TRUST * self._doubt, highest), 1.5)))
        self.nearest = self._height / math.tan(self._lowest)
        outline = np.concatenate([rays[0], rays[-1], rays[:, 0], rays[:, -1]]) @ rotation.T
        middle = math.atan2(rotation[1, 2], rotation[0, 2])
        turns = (np.arctan2(outline[:, 1], outline[:, 0]) - middle + math.pi) % math.tau - math.pi
        self._step = self._patch_angle / 2
        low, high = turns.min() - self._patch_angle, turns.max() + self._patch_angle
        self._first, count = float(middle + low), math.ceil(min(high - low, math.tau) / self._step) + 1
        self.bearings = self._first + self._step * np.arange(count, dtype=np.float32)
        self._east, self._north = np.cos(self.bearings), np.sin(self.bearings)
        self._occlusion = relief and Occlusion(relief, self._position, self.bearings, self.reach, self._doubt, TRUST)

    def sightings(self) -> Sightings:
        foot, foot_patch = self._feet()
        open_until, marked_until = self._open_until(foot), self._marked_until(foot)
        # Measured ground has its own horizons, so it is labelled beyond a foot too.
        farthest = np.where(self._occlusion.is_measured, self.reach, open_until) if self._occlusion else open_until
        first, xs, ys = self._cells_around(np.maximum(farthest, marked_until))
        distance, bearing = self._polar(xs, ys)
        # Beyond the fan, the index is clipped to an entry that sees nothing.
        is_foot = distance < np.append(marked_until, np.float32(0)).take(bearing, mode="clip")
        is_foot &= distance >= foot.take(bearing, mode="clip")
        cells = np.flatnonzero(is_foot | (distance < np.append(farthest, np.float32(0)).take(bearing, mode="clip")))
        rows, columns = np.divmod(cells, len(xs))
        x, y, is_foot, distance, bearing = xs[columns], ys[rows], *(a.take(cells) for a in (is_foot, distance, bearing))

        if self._occlusion:
            z, is_visible, is_measured, is_thing = self._occlusion.look(x, y, distance, bearing)
            patch = self._patch_at(x, y, z)
            is_visible &= is_measured | (distance < open_until.take(bearing))
            patch[~is_visible | ((self._kinds.take(patch) == UPRIGHT) & ~is_thing)] = -1
        else:
            patch = self._patch_at(x, y, self._ground.height_at(self._position, x, y))
        patch[is_foot] = foot_patch.take(bearing[is_foot])

        shown = np.flatnonzero(self._kinds.take(patch))
        span = np.square(distance.take(shown)) * np.float32(self._doubt / self._height / HALF_WEIGHT)
        weight = 1 / (1 + span * span)
        return Sightings(columns[shown] + first[0], rows[shown] + first[1], patch[shown], weight, is_foot[shown])

    def _open_until(self, foot: Array) -> Array:
        """A ground patch next to an upright one often holds part of the thing, and would paint ground behind it."""
        angle = np.arctan2(self._height, _nearest_within(foot, 2)) + self._patch_angle / 2
        return np.minimum(self._height / np.tan(angle), self.reach)

    def _marked_until(self, foot: Array) -> Array:
        """Return where each bearing's mark ends, or 0 if it has none."""
        # A thing's side runs almost along the line of sight, and each stair of patches on it looks like a foot.
        # Unlike a foot, it has more of the thing beside it a few patches nearer. At its outline, one is enough.
        beside = _nearest_within(foot, 3)
        is_false = np.arctan2(self._height, beside) - np.arctan2(self._height, foot) > SIDE_PROBE * self._patch_angle
        is_false |= np.isinf(_nearest_within(-foot, 2)) & (foot > beside + WAVER)
        if self._occlusion:
            is_false |= self._occlusion.explains(foot)
        return np.where(is_false | np.isinf(foot), 0, foot + max(FOOT_DEPTH, 1.5 * self._resolution))

    def _patch_at(self, x: Array, y: Array, z: Array) -> Array:
        """Return the flat index of the patch in which each point appears, or −1."""
        rows, columns = self._shape
        right, down, forward = (a * x + b * y + c * z for a, b, c in self._optical_from_world)
        with np.errstate(all="ignore"):
            u, v = self._camera.project(right, down, forward)
            inside = (u >= 0) & (u < 1) & (v >= 0) & (v < 1)
            inside &= forward > self._camera.least_cosine * np.sqrt(x * x + y * y + z * z)
            return np.where(inside, np.floor(v * rows) * columns + np.floor(u * columns), -1).astype(np.intp)

    def _feet(self) -> tuple[Array, Array]:
        """Return, for each bearing, the distance at which the first upright thing begins, and its patch.

        The patch is −1 where the thing comes in from the image's side, so that its foot is not seen.
        """
        if not (self._kinds == UPRIGHT).any():
            return np.full(len(self.bearings), np.inf, np.float32), np.full(len(self.bearings), -1)
        # Down to the ground in steps of part of a patch, then up from the horizon in steps of two.
        edges = self._height / np.tan(
            np.arange(self._lowest, math.atan2(self._height, self.reach), -self._patch_angle / SAMPLES)
        )
        edges = np.append(edges, self.reach).astype(np.float32)
        rises = np.tan(np.minimum(self._doubt * np.arange(RISING, RISING + 12, 2, dtype=np.float32), 1))
        ranges = np.append((edges[1:] + edges[:-1]) / 2, np.ones_like(rises))[:, None]
        x, y, sky = ranges * self._east, ranges * self._north, len(edges) - 1
        z = self._ground.height_at(self._position, x, y)
        z[sky:] = self._plane.height_at(self._position, x[sky:], y[sky:]) + (self._height + rises[:, None])

        patches = self._patch_at(x, y, z)
        is_upright = self._kinds.take(patches) == UPRIGHT
        # Ground above the horizon is not where the plane has it, so what stands on it may be as near as trust ends.
        is_upright[sky:] &= self._kinds.take(patches[sky]) == GROUND
        if self._occlusion:
            is_upright[sky:] &= ~self._occlusion.is_measured
        first, each = is_upright.argmax(axis=0), np.arange(len(self.bearings))
        # The lowest patch of a thing also holds ground, so the next one up says better what it is.
        above = np.minimum(first + SAMPLES, len(patches) - 1)
        patch = patches[np.where(is_upright[above, each], above, first), each]
        is_cut = (patches[first - 1, each] < 0) & (
            self._ray_heights.take(patches[first, each]) > -0.7 * math.sin(self._lowest)
        )
        # And a patch below it that the classifier could not name is most likely its foot.
        below = np.maximum(first - SAMPLES, 0)
        is_unnamed = (self._kinds.take(patches[below, each]) == NOTHING) & (patches[below, each] >= 0) & (first < sky)
        foot = edges.take(np.where(is_unnamed, below, first), mode="clip")
        return np.where(is_upright[first, each], foot, np.float32(np.inf)), np.where(is_cut, -1, patch)

    def _cells_around(self, distances: Array) -> tuple[Array, Array, Array]:
        """Return the first cell of the box that holds the fan out to these distances, and its centres along x and y."""
        ends = np.array([distances * self._east, distances * self._north])
        low = np.floor((self._position[:2] + ends.min(axis=1, initial=0)) / self._resolution).astype(int)
        high = np.floor((self._position[:2] + ends.max(axis=1, initial=0)) / self._resolution).astype(int)
        xs, ys = (
            ((np.arange(start, end + 1) + 0.5) * self._resolution - own).astype(np.float32)
            for start, end, own in zip(low, high, self._position, strict=False)
        )
        return low, xs, ys

    def _polar(self, xs: Array, ys: Array) -> tuple[Array, Array]:
        """Return the distance of each cell of a box, and the index of its nearest bearing."""
        start = self._first - self._step / 2
        cosine, sine = math.cos(start), math.sin(start)
        distance, turn = cv2.cartToPolar(cosine * xs + sine * ys[:, None], cosine * ys[:, None] - sine * xs)
        return distance, (turn * (1 / self._step)).astype(np.intp)
