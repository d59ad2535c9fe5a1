"""Flat ground, a box, and a robot's camera that looks at them through a distorting lens."""

import math

import cv2
import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.files import Document, read_yaml, share_directory, validate
from terrain_classifier.geometry.camera import Calibration
from terrain_classifier.geometry.rig import LINK_FROM_OPTICAL
from terrain_classifier.geometry.transforms import Transform, pose_matrix, quaternion

Span = tuple[float, float]

CALIBRATION = Calibration(640, 480, (430, 0, 322, 0, 430, 236, 0, 0, 1), (-0.22, 0.06, 0.001, -0.0005, 0))
MOUNT = Transform("base_link", "camera_link", 0, (0.2, 0, 1.0), quaternion(pitch=math.radians(22)))
OPTICAL = Transform("camera_link", "camera_optical", 0, (0, 0, 0), (-0.5, 0.5, -0.5, 0.5))
TEXELS = 512
BLURS = (0.3, 0.8, 1.5, 3, 6, 12)  # texels; far ground is drawn from blurred copies, or it would shimmer
FACE_COLOURS = np.array([[200, 70, 45], [150, 50, 35], [225, 110, 80]])  # of the box, by the axis of the face


class Ground(Document):
    texture: str
    tint: tuple[float, float, float]
    contrast: float
    size: float


class Area(Document):
    ground: str
    x: Span
    y: Span


class Box(Document):
    name: str
    x: Span
    y: Span
    height: float


class Scene(Document):
    grounds: dict[str, Ground]
    areas: list[Area]
    box: Box
    sky: str
    start: Span
    speed: float
    straight: float
    turn_radius: float
    seconds: float


def _textures(ground: Ground) -> list[Array]:
    from skimage import data

    grey = getattr(data, ground.texture)().astype(np.float32)
    tinted = (1 + ground.contrast * (grey / grey.mean() - 1))[..., None] * ground.tint
    return [cv2.GaussianBlur(tinted.clip(0, 255).astype(np.uint8), (0, 0), blur) for blur in BLURS]


class World:
    """Class ids here index `names`. It undistorts with OpenCV, so it can check our own camera model."""

    def __init__(self) -> None:
        path = share_directory() / "config/demo.yaml"
        self.scene = validate(Scene, read_yaml(path), path)
        self.names = [*self.scene.grounds, self.scene.box.name, self.scene.sky]
        self._atlas = np.vstack([texture for ground in self.scene.grounds.values() for texture in _textures(ground)])
        self._texels_per_metre = np.array([TEXELS / ground.size for ground in self.scene.grounds.values()], np.float32)

        pixels = np.indices((CALIBRATION.width, CALIBRATION.height), np.float32).T.reshape(-1, 1, 2)
        plane = cv2.undistortPoints(pixels, np.reshape(CALIBRATION.k, (3, 3)).astype(float), np.array(CALIBRATION.d))
        optical = np.dstack(
            [plane.reshape(CALIBRATION.height, -1, 2), np.ones((CALIBRATION.height, CALIBRATION.width))]
        )
        self._rays = (optical @ (pose_matrix(*MOUNT[3:]) @ LINK_FROM_OPTICAL)[:3, :3].T).astype(np.float32)
        self._reach = MOUNT.translation[2] / np.maximum(-self._rays[..., 2], 2e-3)  # along each ray to the ground
        texels = self._reach**1.5 / CALIBRATION.k[0] * self._texels_per_metre.mean()
        self._blur = np.searchsorted(BLURS[:-1], 0.4 * texels)
        height = (3 * self._rays[..., 2:]).clip(0, 1)
        self._sky = ((1 - height) * (205, 220, 240) + height * (120, 165, 235)).astype(np.uint8)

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

    def render(self, x: float, y: float, yaw: float) -> tuple[Array, Array]:
        """Return the camera's RGB image from a pose of the robot, and each pixel's class."""
        pose = pose_matrix((x, y, 0), quaternion(yaw=yaw))
        eye = (pose @ (*MOUNT.translation, 1))[:3].astype(np.float32)
        rays = cv2.split(cv2.transform(self._rays, pose[:3, :3]))
        east, north = eye[0] + self._reach * rays[0], eye[1] + self._reach * rays[1]
        ids = self.ground_at(east, north)
        scale = self._texels_per_metre[ids]
        across, down = (np.abs((axis * scale) % (2 * TEXELS - 2) - TEXELS + 1) for axis in (north, east))
        down += TEXELS * (ids * len(BLURS) + self._blur)
        rgb = cv2.remap(self._atlas, across, down, cv2.INTER_LINEAR)

        above = rays[2] > -2e-3
        np.copyto(rgb, self._sky, where=above[..., None])
        ids[above] = len(self.names) - 1

        box = self.scene.box
        with np.errstate(divide="ignore", invalid="ignore"):
            ends = [
                [(s - e) / r for s in span]
                for span, e, r in zip((box.x, box.y, (0, box.height)), eye, rays, strict=True)
            ]
        entries = np.array([np.minimum(*pair) for pair in ends])
        entry = entries.max(axis=0)
        hit = (entry > 0) & (entry < np.min([np.maximum(*pair) for pair in ends], axis=0))
        slats = 1 - 0.45 * ((eye[2] + entry[hit] * rays[2][hit]) % 0.2 < 0.03)
        rgb[hit] = FACE_COLOURS[entries[:, hit].argmax(axis=0)] * slats[:, None]
        ids[hit] = len(self.names) - 2
        return rgb, ids
