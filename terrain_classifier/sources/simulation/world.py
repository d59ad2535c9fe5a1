"""A scene as a robot's sensors see it: a camera with a distorting lens, a noisy depth camera and a lidar."""

import math

import cv2
import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.geometry.camera import Calibration
from terrain_classifier.geometry.rig import LINK_FROM_OPTICAL
from terrain_classifier.geometry.transforms import Transform, pose_matrix, quaternion
from terrain_classifier.sources.simulation.scene import Ground, Scene, read_scene

CALIBRATION = Calibration(640, 480, (430, 0, 322, 0, 430, 236, 0, 0, 1), (-0.22, 0.06, 0.001, -0.0005, 0))
SMALL_CALIBRATION = Calibration(320, 240, (215, 0, 160.75, 0, 215, 117.75, 0, 0, 1), CALIBRATION.d)  # the same lens
MOUNT = Transform("base_link", "camera_link", 0, (0.2, 0, 1.0), quaternion(pitch=math.radians(22)))
OPTICAL = Transform("camera_link", "camera_optical", 0, (0, 0, 0), (-0.5, 0.5, -0.5, 0.5))
BASE_FROM_CAMERA = pose_matrix(*MOUNT[3:]) @ LINK_FROM_OPTICAL
HORIZON = 500.0  # m
DEPTH_CALIBRATION = Calibration(320, 240, (200, 0, 159.5, 0, 200, 119.5, 0, 0, 1))  # in the camera's optical frame
DEPTH_REACH, DEPTH_NOISE = 6.0, 0.004  # m, and m at 1 m; stereo's error grows with the square of the depth
LIDAR = Transform("base_link", "lidar", 0, (0, 0, 0.8), quaternion())
LIDAR_SPAN, LIDAR_REACH, LIDAR_NOISE = math.radians(22.5), 40.0, 0.01  # above and below the level; m; m
LASER = Transform("base_link", "laser", 0, (0, 0, 0.3), quaternion())  # flat, as Nav2's obstacle layer takes it
LASER_BEAMS, LASER_REACH = 360, 12.0
SENSOR_NOISE = 2  # grey levels
WHEEL = 0.3  # m ahead of and beside the base frame
RANGES = np.geomspace(0.2, 60, 600, dtype=np.float32)  # m, at which uneven ground is sampled
TEXELS = 512
BLURS = (0.3, 0.8, 1.5, 3, 6, 12)  # texels; far ground is drawn from blurred copies, or it would shimmer
FACE_COLOURS = np.array([[200, 70, 45], [150, 50, 35], [225, 110, 80]])  # of a box, by the axis of the face


def _textures(ground: Ground) -> list[Array]:
    from skimage import data

    grey = getattr(data, ground.texture)().astype(np.float32)
    tinted = (1 + ground.contrast * (grey / grey.mean() - 1))[..., None] * ground.tint
    return [cv2.GaussianBlur(tinted.clip(0, 255).astype(np.uint8), (0, 0), blur) for blur in BLURS]


class World:
    """Class ids here index `names`. It undistorts with OpenCV, so it can check our own camera model."""

    def __init__(self, scene: Scene | None = None, calibration: Calibration = CALIBRATION) -> None:
        self.scene, self.calibration, self._rng = scene or read_scene(), calibration, np.random.default_rng(0)
        self.names = [*self.scene.grounds, *(box.name for box in self.scene.boxes), self.scene.sky]
        self._atlas = np.vstack([texture for ground in self.scene.grounds.values() for texture in _textures(ground)])
        self._texels_per_metre = np.array([TEXELS / ground.size for ground in self.scene.grounds.values()], np.float32)

        c = calibration
        pixels = np.indices((c.width, c.height), np.float32).T.reshape(-1, 1, 2)
        plane = cv2.undistortPoints(pixels, np.reshape(c.k, (3, 3)).astype(float), np.array(c.d))
        self._rays = np.dstack([plane.reshape(c.height, -1, 2), np.ones((c.height, c.width))]).astype(np.float32)

    def robot(self, seconds: float) -> tuple[float, float, float]:
        """Return x, y and yaw."""
        scene = self.scene
        driven, radius = scene.speed * seconds - scene.straight, scene.turn_radius
        yaw = min(max(driven / radius, 0), math.pi / 2)
        x = scene.start[0] + scene.straight + min(driven, 0) + radius * math.sin(yaw)
        return x, scene.start[1] + radius * (1 - math.cos(yaw)) + max(driven - radius * math.pi / 2, 0), yaw

    def ground_at(self, x: Array, y: Array) -> Array:
        ids = np.zeros(x.shape, np.uint8)
        for area in self.scene.areas:
            ids[(area.x[0] <= x) & (x < area.x[1]) & (area.y[0] <= y) & (y < area.y[1])] = self.names.index(area.ground)
        return ids

    def odometry(self, x: float, y: float, yaw: float, stamp: float = 0) -> Transform:
        """Return the pose of a robot that rests on the ground."""
        turns = yaw + np.arange(4) * math.pi / 2
        front, left, back, right = self.scene.height_at(x + WHEEL * np.cos(turns), y + WHEEL * np.sin(turns)).tolist()
        rotation = quaternion(math.atan2(left - right, 2 * WHEEL), math.atan2(back - front, 2 * WHEEL), yaw)
        return Transform("odom", MOUNT.parent, stamp, (x, y, (front + left + back + right) / 4), rotation)

    def labels(self, x: float, y: float, yaw: float, every: int) -> Array:
        """Return the class at the middle pixel of every so many."""
        return self._look(x, y, yaw, self._rays[every // 2 :: every, every // 2 :: every])[0]

    def render(self, x: float, y: float, yaw: float) -> tuple[Array, Array]:
        """Return the camera's RGB image from a pose of the robot, and each pixel's class."""
        ids, reach, (east, north, height), rays, face = self._look(x, y, yaw, self._rays)
        grounds = np.minimum(ids, len(self.scene.grounds) - 1)
        scale = self._texels_per_metre[grounds]
        across, down = (np.abs((axis * scale) % (2 * TEXELS - 2) - TEXELS + 1) for axis in (north, east))
        texels = reach**1.5 / self.calibration.k[0] * self._texels_per_metre.mean()
        down += TEXELS * (grounds * len(BLURS) + np.searchsorted(BLURS[:-1], 0.4 * texels))
        rgb = cv2.remap(self._atlas, across, down, cv2.INTER_LINEAR)

        is_sky, is_box = ids == len(self.names) - 1, face >= 0
        blueness = (3 * rays[2][is_sky, None]).clip(0, 1)
        rgb[is_sky] = (1 - blueness) * (205, 220, 240) + blueness * (120, 165, 235)
        rgb[is_box] = FACE_COLOURS[face[is_box]] * (1 - 0.45 * (height[is_box, None] % 0.2 < 0.03))
        return rgb, ids

    def photograph(self, x: float, y: float, yaw: float) -> Array:
        """Return the camera's image with its noise, so that no two are the same."""
        rgb = self.render(x, y, yaw)[0]
        return cv2.add(rgb, self._rng.integers(0, SENSOR_NOISE + 1, rgb.shape, np.uint8))

    def laser(self, x: float, y: float, yaw: float) -> Array:
        """Return the flat scan's ranges, anticlockwise from ahead, with infinity for no return."""
        turn = np.arange(LASER_BEAMS, dtype=np.float32)[None] * (math.tau / LASER_BEAMS)
        reach = self._look(x, y, yaw, np.dstack([np.cos(turn), np.sin(turn), 0 * turn]), pose_matrix(*LASER[3:]))[1][0]
        return np.where(reach < LASER_REACH, reach, np.inf)

    def depth(self, x: float, y: float, yaw: float) -> Array:
        """Return the depth camera's image in metres, with 0 for no reading."""
        c = DEPTH_CALIBRATION
        columns, rows = np.meshgrid((np.arange(c.width) - c.k[2]) / c.k[0], (np.arange(c.height) - c.k[5]) / c.k[4])
        depth = self._look(x, y, yaw, np.dstack([columns, rows, np.ones_like(rows)]).astype(np.float32))[1]
        # Stereo's errors come in blotches.
        noise = cv2.resize(self._rng.standard_normal((c.height // 4, c.width // 4), np.float32), (c.width, c.height))
        return np.where(depth < DEPTH_REACH, depth + DEPTH_NOISE * depth**2 * noise, np.float32(0))

    def scan(self, x: float, y: float, yaw: float, rings: int = 64, columns: int = 512) -> Array:
        """Return rings × columns × 3 points in the lidar's frame, with NaN for no reading."""
        turn, rise = np.meshgrid(np.arange(columns) * math.tau / columns, np.linspace(LIDAR_SPAN, -LIDAR_SPAN, rings))
        rays = np.dstack([np.cos(rise) * np.cos(turn), np.cos(rise) * np.sin(turn), np.sin(rise)]).astype(np.float32)
        reach = self._look(x, y, yaw, rays, pose_matrix(*LIDAR[3:]))[1]
        reach = np.where(reach < LIDAR_REACH, reach + LIDAR_NOISE * self._rng.standard_normal(reach.shape), np.nan)
        return (rays * reach[..., None]).astype(np.float32)

    def _look(
        self, x: float, y: float, yaw: float, directions: Array, base_from_sensor: Array = BASE_FROM_CAMERA
    ) -> tuple[Array, Array, list[Array], list[Array], Array]:
        """Return for each ray its class, how far along it that is, where, the ray in the world, and a box's face."""
        pose = pose_matrix(*self.odometry(x, y, yaw)[3:]) @ base_from_sensor
        eye, rays = pose[:3, 3].tolist(), list(cv2.split(cv2.transform(directions, pose[:3, :3])))
        reach = self._to_ground(eye, rays)
        ids = np.where(
            reach < HORIZON, self.ground_at(eye[0] + reach * rays[0], eye[1] + reach * rays[1]), len(self.names) - 1
        )
        face = np.full(reach.shape, -1)
        for number, box in enumerate(self.scene.boxes, len(self.scene.grounds)):
            with np.errstate(divide="ignore", invalid="ignore"):
                ends = [
                    [(s - e) / r for s in span] for span, e, r in zip((box.x, box.y, box.z), eye, rays, strict=True)
                ]
            entries = np.array([np.minimum(*pair) for pair in ends])
            entry = entries.max(axis=0)
            hit = (entry > 0) & (entry < np.min([np.maximum(*pair) for pair in ends], axis=0)) & (entry < reach)
            reach[hit], ids[hit], face[hit] = entry[hit], number, entries[:, hit].argmax(axis=0)
        return ids.astype(np.uint8), reach, [e + reach * r for e, r in zip(eye, rays, strict=True)], rays, face

    def _to_ground(self, eye: list[float], rays: list[Array]) -> Array:
        """Return how far along each ray the ground is, up to `HORIZON`."""
        if self.scene.is_flat:
            return np.minimum(eye[2] / np.maximum(-rays[2], 1e-6), HORIZON)
        # Along each bearing, a ray meets the ground where the skyline first rises to it.
        level, count = np.hypot(rays[0], rays[1]) + 1e-6, 1024
        used, bearing = np.unique(
            np.round(np.arctan2(rays[1], rays[0]) * count / math.tau).ravel(), return_inverse=True
        )
        turns = (used[:, None] * math.tau / count).astype(np.float32)
        below = self.scene.height_at(eye[0] + RANGES * np.cos(turns), eye[1] + RANGES * np.sin(turns)) - eye[2]
        skyline = np.maximum.accumulate(np.arctan(below / RANGES), axis=1) + 4 * np.arange(len(used))[:, None]
        rise = (rays[2] / level).ravel()
        step = np.searchsorted(skyline.ravel(), np.arctan(rise) + 4 * bearing) - bearing * len(RANGES)
        far = step.clip(1, len(RANGES) - 1)
        over, under = (rise * RANGES[end] - below[bearing, end] for end in (far - 1, far))
        distance = RANGES[far - 1] + (RANGES[far] - RANGES[far - 1]) * (over / np.maximum(over - under, 1e-9)).clip(
            0, 1
        )
        return np.where(step < len(RANGES), distance / level.ravel(), HORIZON).reshape(level.shape).astype(np.float32)
