"""What a drive says of an image's patches: where the robot drove, how a place looked from near, and what is tall."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.geometry.camera import Camera
from terrain_classifier.geometry.projection import LEAST_ANGLE, TRUST
from terrain_classifier.geometry.rig import Viewpoint
from terrain_classifier.geometry.survey import Survey

CELL = 0.1  # m, of the raster of the track
OWN_SPACE = 0.5  # m round the camera in which nothing stands
LEAST_BASELINE = 0.25  # m between two views of a place
NEARER = 0.65  # of the distance, for a view to be trusted more
NEAR_WEIGHT = 0.8
SHADE, HUE = 0.4, 0.15  # log ratios within which two views show the same surface
SURE = 0.9
LEAST_STILL = 0.7  # of the upright patches on the track; with fewer, something is moving along it
TALL, LOWEST = 0.4, 0.2  # m: the least height of a tall thing, and of the part of it that counts


@dataclass(frozen=True)
class View:
    """A placed image, as the camera gave it. The arrays have an entry for each patch."""

    camera: Camera
    viewpoint: Viewpoint
    colours: Array  # logarithms of RGB
    probabilities: Array
    visible: Array

    @property
    def position(self) -> Array:
        return self.viewpoint.world_from_sensor[:3, 3]

    @property
    def doubt(self) -> float:
        """The radians by which a line of sight may be wrong."""
        return max(self.camera.patch_angle(*self.visible.shape), LEAST_ANGLE)

    def rays(self) -> Array:
        """Return patches × 3 directions in the world, scaled to one metre over the ground."""
        rays = self.camera.rays(*self.visible.shape).reshape(-1, 3) @ self.viewpoint.world_from_sensor[:3, :3].T
        return rays / np.maximum(np.hypot(rays[:, 0], rays[:, 1]), 1e-3)[:, None]

    def patches_at(self, points: Array) -> Array:
        """Return the flat index of the visible patch in which each of n × 3 points in the world appears, or −1."""
        (rows, columns), offsets = self.visible.shape, points - self.position
        x, y, z = self.camera.image_from_optical @ self.viewpoint.world_from_sensor[:3, :3].T @ offsets.T
        with np.errstate(all="ignore"):
            u, v = self.camera.project(x, y, z)
            inside = (u >= 0) & (u < 1) & (v >= 0) & (v < 1)
            inside &= z > self.camera.least_cosine * np.linalg.norm(offsets, axis=1)
            patches = np.where(inside, np.floor(v * rows) * columns + np.floor(u * columns), -1).astype(np.intp)
        return np.where(self.visible.take(patches), patches, -1)


class NearestLook(NamedTuple):
    """For each patch, how its place looks in another view."""

    probabilities: Array
    has_same_hue: Array
    has_same_shade: Array
    distance: Array  # as a share of the patch's own


def _track_heights(view: View, track: Array, half_width: float, reach: float) -> Array:
    """Return a raster round the camera of the driven ground's height relative to it, and NaN elsewhere."""
    middle = math.ceil(reach / CELL) + 1
    heights, offsets = np.full((2 * middle + 1,) * 2, np.nan, np.float32), track - view.position
    for x, y, z in offsets[np.hypot(offsets[:, 0], offsets[:, 1]) < reach + half_width].tolist():
        cv2.circle(heights, (middle + round(x / CELL), middle + round(y / CELL)), round(half_width / CELL), z, -1)
    return heights


def track_points(view: View, track: Array, half_width: float, reach: float) -> Array:
    """Return patches × 3: the point of the driven ground that each patch shows, or NaN.

    `track` is n × 3 points on the ground. A line of sight counts only if it stays over the track all the way, because
    anywhere else something may stand in it, such as the bush that the robot went round.
    """
    heights, rays = _track_heights(view, track, half_width, reach), view.rays()
    distances = np.arange(0, reach, CELL / 2)
    x, y = (np.rint(rays[:, axis, None] * distances / CELL).astype(np.intp) + len(heights) // 2 for axis in (0, 1))
    ground = heights[y, x]
    is_clear = np.logical_and.accumulate(~np.isnan(ground) | (distances < OWN_SPACE), axis=1)
    raised = np.tan(np.minimum(np.arctan(rays[:, 2]) + view.doubt, 1.5))
    # The raised line must meet the track too, or the foot of a wall at the track's end would count.
    hits, raised_hits = (is_clear & (slope[:, None] * distances <= ground) for slope in (rays[:, 2], raised))
    points = view.position + rays * distances[hits.argmax(axis=1), None]
    return np.where((raised_hits.any(axis=1) & view.visible.ravel())[:, None], points, np.nan)


def plane_points(view: View, reach: float) -> Array:
    """Return patches × 3: where each line of sight meets the ground's plane within reach, or NaN."""
    rays, ground = view.rays(), view.viewpoint.ground
    fall = np.maximum(rays[:, :2] @ ground.slope - rays[:, 2], 1e-6)
    distances = ground.clearance(view.position) / fall
    is_trusted = (distances < reach) & (fall > math.tan(TRUST * view.doubt))
    return np.where(is_trusted[:, None], view.position + rays * distances[:, None], np.nan)


def nearest_look(view: View, points: Array, others: Sequence[View]) -> NearestLook:
    """Find each patch's point in the other view that is nearest to it."""
    own_colours, distances = view.colours.reshape(-1, 3), np.full(len(points), np.inf)
    colours, probabilities = own_colours + np.inf, view.probabilities.reshape(len(points), -1).copy()
    for other in others:
        if math.dist(other.position, view.position) >= LEAST_BASELINE:
            patches, away = other.patches_at(points), np.linalg.norm(points - other.position, axis=1)
            nearer = (patches >= 0) & (away < distances)
            distances[nearer], colours[nearer] = away[nearer], other.colours.reshape(-1, 3)[patches[nearer]]
            probabilities[nearer] = other.probabilities.reshape(-1, probabilities.shape[1])[patches[nearer]]
    with np.errstate(invalid="ignore"):
        change = colours - own_colours
        shade = change.mean(axis=1)
        has_same_hue, has_same_shade = np.abs(change - shade[:, None]).max(axis=1) < HUE, np.abs(shade) < SHADE
    share = distances / np.linalg.norm(points - view.position, axis=1)
    return NearestLook(probabilities, has_same_hue, has_same_shade, share)


def driven_patches(view: View, points: Array, others: Sequence[View], is_ground: Array, is_plant: Array) -> Array:
    """Return which patches show driven ground, given their `track_points`. The last two arguments are by class.

    Someone who walks ahead of the robot is on its track too. So a patch that seems upright counts only if its place
    looks the same from nearer. Plants stay where they are, and their shade changes with the view, so less is asked.
    """
    own, near = view.probabilities.reshape(len(points), -1), nearest_look(view, points, others)
    on_track, ground = ~np.isnan(points[:, 0]), own @ is_ground
    has_left = (ground < 1 - SURE) & (near.probabilities @ is_ground > SURE)
    is_still = near.has_same_hue & (is_plant[own.argmax(axis=1)] | (near.has_same_shade & ~has_left))
    seems_upright = on_track & ~is_ground[own.argmax(axis=1)]
    if is_still[seems_upright].sum() < LEAST_STILL * seems_upright.sum():
        is_still[:] = False
    return (on_track & (is_still | ~seems_upright)).reshape(view.visible.shape)


def seen_from_near(view: View, others: Sequence[View], is_ground: Array, reach: float) -> tuple[Array, Array]:
    """Return the probabilities with a nearer view's choice of ground, and the patches that have such a view.

    The total for ground stays as it is, since the place that lies behind a thing says nothing of the thing.
    """
    own = view.probabilities.reshape(view.visible.size, -1)
    near = nearest_look(view, plane_points(view, reach), others)
    own_ground, near_ground = own @ is_ground, near.probabilities @ is_ground
    is_seen = near.has_same_hue & near.has_same_shade & (near.distance < NEARER)
    is_seen &= np.minimum(own_ground, near_ground) > 0.5
    change = near.probabilities * (own_ground / np.maximum(near_ground, 1e-6))[:, None] - own
    corrected = own + np.float32(NEAR_WEIGHT) * change * (is_seen[:, None] & is_ground)
    return corrected.reshape(view.probabilities.shape), is_seen.reshape(view.visible.shape)


def tall_patches(view: View, survey: Survey, resolution: float) -> Array:
    """Return which patches show a tall thing, and none of the ground in front of it, under it or behind it."""

    def cells(chosen: Array) -> Array:
        rows, columns = np.nonzero(chosen)
        places = (np.column_stack([columns, rows]) + survey.first + 0.5) * resolution
        return np.column_stack([places, survey.height[chosen]])

    def showing(points: Array) -> Array:
        return np.bincount(view.patches_at(points) + 1, minlength=view.visible.size + 1)[1:] > 0

    is_tall = survey.rise >= 100 * TALL
    feet, tops = cells(is_tall), survey.rise[is_tall] / 100
    levels = np.arange(LOWEST, tops.max(initial=TALL), resolution / 2)
    things = np.concatenate([feet[tops > level] + (0, 0, level) for level in levels])
    return (showing(things) & ~showing(cells(survey.has_return & (survey.rise == 0)))).reshape(view.visible.shape)
