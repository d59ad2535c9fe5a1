"""The simulated world with standing plants, drawn leaf by leaf: the model takes any flat texture for ground."""

import cv2
import numpy as np

from terrain_classifier.geometry.transforms import inverse, pose_matrix
from terrain_classifier.sources.simulation.scene import read_scene
from terrain_classifier.sources.simulation.world import BASE_FROM_CAMERA, World

BUSH = 6.4, 2.3  # inside the turn, so it hides some of the track that follows
WEEDS = (2.5, 12), (-2, 9)


def _clumps(rng, centres, radius, each):
    """Return places on a ball round each centre, and the light that falls there."""
    directions = rng.normal(size=(len(centres), each, 3))
    directions /= np.linalg.norm(directions, axis=2, keepdims=True)
    sizes, lights = rng.uniform(0.6, 1.3, (2, len(centres), 1))
    places = centres[:, None] + directions * radius * sizes[..., None] * rng.uniform(0.7, 1.1, (len(centres), each, 1))
    return places.reshape(-1, 3), (lights * np.exp(1.3 * (directions[..., 2] - 0.7))).ravel()


def _leaves(rng, places, light, tint, length, aspect, spread):
    """Return rows of x, y, z, the two half axes, the angle and RGB."""
    count = len(places)
    colours = np.outer(light * rng.uniform(0.6, 1.3, count), tint) * rng.uniform(0.88, 1.12, (count, 3))
    lengths = length * rng.uniform(0.6, 1.3, count)
    return np.column_stack([places, lengths, lengths / aspect, rng.normal(90, spread, count), colours])


class Meadow(World):
    """A path into tufts of weeds, through which the robot drives round a bush. The weeds' true class is grass."""

    def __init__(self, seed=0, **changes):
        x, y = ([middle - 0.4, middle + 0.4] for middle in BUSH)
        areas = [{"ground": "grass"}, {"ground": "paving", "x": [-9, 2.5], "y": [-1, 2]}]
        super().__init__(
            read_scene(boxes=[{"name": "vegetation", "x": x, "y": y, "z": [0, 1]}], areas=areas, **changes)
        )
        rng = np.random.default_rng(seed)
        tufts = rng.uniform(*zip(*WEEDS, (0, 0.15), strict=True), (800, 3))
        weeds = _leaves(rng, *_clumps(rng, tufts, 0.15, 200), (103, 171, 83), 0.04, 6, 20)
        boughs = _clumps(rng, np.array([[*BUSH, 0.6]]), 0.55, 90)[0]
        bush = _leaves(rng, *_clumps(rng, boughs, 0.18, 150), (70, 110, 60), 0.025, 1.7, 90)
        self._leaves = np.vstack([weeds, bush])
        self._ids = np.repeat([self.names.index("grass"), self.names.index("vegetation")], [len(weeds), len(bush)])

    def render(self, x, y, yaw):
        rgb, ids = super().render(x, y, yaw)
        rgb[ids == self.names.index("vegetation")] = 12
        rgb[ids == self.names.index("grass")] //= 2
        pose, c = inverse(pose_matrix(*self.odometry(x, y, yaw)[3:]) @ BASE_FROM_CAMERA), self.calibration
        points = self._leaves[:, :3] @ pose[:3, :3].T + pose[:3, 3]
        is_seen = (np.abs(points[:, :2]) < (0.95, 0.7) * points[:, 2:]).all(axis=1) & (self._leaves[:, 2] >= 0)
        shown = np.flatnonzero(is_seen & (points[:, 2] < 9))
        shown = shown[np.argsort(-points[shown, 2])]
        matrix = np.reshape(c.k, (3, 3)).astype(float)
        pixels = cv2.projectPoints(points[shown], np.zeros(3), np.zeros(3), matrix, np.array(c.d))[0][:, 0]
        axes = 2 * self._leaves[shown, 3:5] * c.k[0] / points[shown, 2:]
        canvas, paints = np.dstack([rgb, ids]), np.column_stack([self._leaves[shown, 5:], self._ids[shown]])
        for pixel, size, (angle, *paint) in zip(pixels.tolist(), axes.tolist(), paints.tolist(), strict=True):
            cv2.ellipse(canvas, (pixel, size, angle), paint, -1)
        return cv2.GaussianBlur(canvas[..., :3], (0, 0), 0.7), canvas[..., 3]
