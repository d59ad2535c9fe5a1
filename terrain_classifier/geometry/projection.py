"""Which patch each ground cell shows. Cells are projected into the image, so distant ground has no gaps."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.geometry.camera import Camera
from terrain_classifier.geometry.rig import Viewpoint

NOTHING, GROUND, UPRIGHT, MIXED = 0, 1, 2, 3  # what a patch shows; sky and unknown are nothing
FOOT_DEPTH = 0.3  # m
WAVER = 1.0  # m
SIDE_PROBE = 3  # patches


@dataclass(frozen=True)
class Sightings:
    """The cells that one frame looks at. Cell (x, y) spans x to x + 1 resolutions in the world frame."""

    x: Array
    y: Array
    patch: Array  # flat index into the patch grid
    distance: Array  # m from the camera, on the ground
    is_covered: Array  # by an upright thing
    is_hidden: Array  # behind the thing's foot, or too near its outline to tell
    is_far_behind: Array  # hidden, and by more than the place of a foot wavers


class _Eye:
    """Looks at points on the ground, given in metres along the world's axes from below the camera."""

    def __init__(self, camera: Camera, view: Viewpoint, kinds: Array) -> None:
        self.camera, self.kinds = camera, kinds
        rotation, position = view.world_from_camera[:3, :3], view.world_from_camera[:3, 3]
        self.height = float(position[2] - view.footing[2] - view.slope @ (position - view.footing)[:2])
        plane = np.array([[1, 0, 0], [0, 1, 0], [*view.slope, -self.height]])
        self.optical_from_ground = (camera.image_from_optical @ rotation.T @ plane).astype(np.float32)

    def faces(self, x: Array, y: Array) -> Array:
        """Return whether the lens model holds in the direction of each point."""
        a, b, c = self.optical_from_ground[2]
        return a * x + (b * y + c) > self.camera.least_cosine * np.sqrt(x * x + (y * y + self.height**2))

    def place(self, x: Array, y: Array) -> tuple[Array, Array]:
        """Return the column and row, in patches, at which each point appears."""
        with np.errstate(all="ignore"):
            u, v = self.camera.project(*(a * x + b * y + c for a, b, c in self.optical_from_ground))
            return u * self.kinds.shape[1], v * self.kinds.shape[0]

    def look(self, column: Array, row: Array) -> tuple[Array, Array]:
        """Return the patch at each place and what it shows, which outside the image is nothing."""
        rows, columns = self.kinds.shape
        inside = (column >= 0) & (column < columns) & (row >= 0) & (row < rows)
        patch = np.where(inside, np.floor(row) * columns + np.floor(column), 0).astype(np.intp)
        return patch, self.kinds.take(patch) * inside


def _feet(eye: _Eye, x: Array, y: Array, distance: Array, depth: float) -> Array:
    """Of points that an upright thing covers, return those where it begins. It only hides the others."""
    nearer = np.maximum(1 - depth / (distance + 1e-6), 0)
    column, row = eye.place(x, y)
    near_column, near_row = eye.place(x * nearer, y * nearer)
    begins = eye.look(near_column, near_row)[1] != UPRIGHT

    # A thing's side runs almost along the line of sight, and each stair of patches on it looks like a beginning.
    # Unlike a foot, it has more of the thing beside it a few patches nearer.
    length = np.hypot(near_column - column, near_row - row) + 1e-9
    across, down = (near_column - column) / length, (near_row - row) / length
    column, row = column + SIDE_PROBE * across, row + SIDE_PROBE * down
    for side in (-1, 0, 1):
        begins &= eye.look(column + side * down, row - side * across)[1] != UPRIGHT
    return begins


def project(kinds: Array, camera: Camera, view: Viewpoint, resolution: float, max_range: float) -> Sightings:
    """Return the cells within `max_range` that show ground or an upright thing."""
    # A ground patch beside an upright one often holds part of the thing, and would paint ground behind it.
    beside = cv2.dilate((kinds == UPRIGHT).view(np.uint8), np.ones((3, 3), np.uint8))
    kinds = np.where(beside & (kinds == GROUND), MIXED, kinds)
    eye = _Eye(camera, view, kinds)
    reach = math.ceil(max_range / resolution)
    steps = np.arange(-reach, reach + 1)
    cell, within = np.divmod(view.world_from_camera[:2, 3] / resolution, 1)
    xs, ys = (((steps + 0.5 - offset) * resolution).astype(np.float32) for offset in within)

    rows, columns = np.nonzero(eye.faces(xs, ys[:, None]) & (xs**2 + ys[:, None] ** 2 <= max_range**2))
    x, y = xs[columns], ys[rows]
    patch, kind = eye.look(*eye.place(x, y))
    distance = np.sqrt(x * x + y * y)

    shown = np.flatnonzero(kind)
    is_covered = kind[shown] == UPRIGHT
    is_hidden, covered = kind[shown] != GROUND, shown[is_covered]
    if len(covered):
        depth = max(FOOT_DEPTH, 1.5 * resolution)
        is_hidden[is_covered] = ~_feet(eye, x[covered], y[covered], distance[covered], depth)
    is_far_behind, hidden = is_hidden.copy(), shown[is_hidden]
    nearer = np.maximum(1 - WAVER / (distance[hidden] + 1e-6), 0)
    is_far_behind[is_hidden] = eye.look(*eye.place(x[hidden] * nearer, y[hidden] * nearer))[1] >= UPRIGHT
    left, bottom = cell.astype(int) - reach
    return Sightings(
        columns[shown] + left, rows[shown] + bottom, patch[shown], distance[shown], is_covered, is_hidden, is_far_behind
    )
