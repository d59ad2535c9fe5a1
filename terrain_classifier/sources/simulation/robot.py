"""A differential-drive robot in a scene, which goes where it is told."""

import math
from collections import Counter

import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.geometry.grid import Grid
from terrain_classifier.geometry.transforms import Transform, inverse, pose_matrix, quaternion, rotation_of
from terrain_classifier.sources.simulation.world import WHEEL, World

ACCELERATIONS = np.array([2.0, 3.0])  # m/s² and rad/s²
TURN_DRIFT = 0.1  # rad a metre, for a drift of 1
TRACK_STEP = 0.05  # m
MAP_RESOLUTION, MAP_BORDER = 0.1, 12.0  # m
WHEELS = WHEEL * np.array([1, 1j, -1, -1j])


def _advanced(pose: Array, distance: float, turn: float) -> Array:
    course = pose[2] + turn / 2
    return pose + (distance * math.cos(course), distance * math.sin(course), turn)


def _matrix(pose: Array) -> Array:
    return pose_matrix((pose[0], pose[1], 0), quaternion(yaw=pose[2]))


class Robot:
    """Poses are x, y and yaw. The scene is in the `map` frame, from which `odom` drifts."""

    def __init__(self, world: World, drift: float = 0) -> None:
        self.world, self._drift = world, drift
        self.pose = self._believed = np.array([*world.scene.start, math.radians(world.scene.heading)])
        self.velocity = np.zeros(2)  # forward, and the turn rate
        self.track = [self.pose]

    def drive(self, forward: float, turn_rate: float, seconds: float) -> None:
        most = ACCELERATIONS * seconds
        self.velocity += np.clip((forward, turn_rate) - self.velocity, -most, most)
        distance, turn = self.velocity * seconds
        self.pose = _advanced(self.pose, distance, turn)
        errors = self._drift * distance, self._drift * TURN_DRIFT * distance
        self._believed = _advanced(self._believed, distance + errors[0], turn + errors[1])
        if math.dist(self.pose[:2], self.track[-1][:2]) >= TRACK_STEP:
            self.track.append(self.pose)

    def transforms(self, stamp: float) -> tuple[Transform, Transform]:
        """Return what a perfect localiser would publish, and the odometry."""
        map_from_odom = _matrix(self.pose) @ inverse(_matrix(self._believed))
        true = self.world.odometry(*self.pose)
        odometry = inverse(map_from_odom) @ pose_matrix(true.translation, true.rotation)
        localised, believed = (
            Transform(*frames, stamp, tuple(pose[:3, 3].tolist()), rotation_of(pose))
            for frames, pose in ((("map", true.parent), map_from_odom), (true[:2], odometry))
        )
        return localised, believed


def ground_shares(world: World, track: Array) -> dict[str, float]:
    """Return the share of a track, of evenly spaced poses, that lies on each ground."""
    counts = Counter(world.names[ground] for ground in world.ground_at(track[:, 0], track[:, 1]))
    return {name: count / len(track) for name, count in counts.most_common()}


def touches_hazard(world: World, track: Array) -> bool:
    """Whether a wheel was ever on one of the scene's hazards."""
    wheels = (track[:, 0] + 1j * track[:, 1])[:, None] + np.exp(1j * track[:, 2:]) * WHEELS
    grounds = np.take(world.names, world.ground_at(wheels.real, wheels.imag))
    return bool(np.isin(grounds, world.scene.hazards).any())


def occupancy(world: World) -> Grid:
    """Return the map that a laser would make: boxes are walls, and all ground is free."""
    scene = world.scene
    ends = np.array([scene.start, (scene.goal or scene.start)[:2]])
    low, high = np.floor(ends.min(axis=0) - MAP_BORDER), np.ceil(ends.max(axis=0) + MAP_BORDER)
    values = np.zeros(np.round((high - low)[::-1] / MAP_RESOLUTION).astype(int), np.int8)
    for box in scene.boxes:
        corners = (np.transpose([box.x, box.y]) - low) / MAP_RESOLUTION
        (left, bottom), (right, top) = corners.round().astype(int).clip(0)
        values[bottom:top, left:right] = 100
    return Grid("map", (float(low[0]), float(low[1])), MAP_RESOLUTION, values)
