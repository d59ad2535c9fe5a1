"""Where the camera and the ground are, from transforms, an IMU and the settings."""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.settings import Settings
from terrain_classifier.errors import GeometryError, NotYetError
from terrain_classifier.geometry.transforms import Transform, TransformBuffer, Vector, heading, pose_matrix, quaternion

LINK_FROM_OPTICAL = pose_matrix((0, 0, 0), (-0.5, 0.5, -0.5, 0.5))  # REP 103
TRACK_STEP, TRACK_POINTS = 0.2, 15  # m between the points, and the points, to which the slope is fitted
MOTION_SPAN = 0.3  # s over which velocity is measured


@dataclass(frozen=True)
class Viewpoint:
    """A camera over a ground plane, which passes through `footing` and rises by `slope` along x and y."""

    world_from_camera: Array
    footing: Array
    slope: Array


@dataclass(frozen=True)
class Motion:
    """The robot's newest pose in the odometry frame, its velocity in its own frame, and its turn rate."""

    position: Array
    yaw: float
    velocity: Array
    turn_rate: float


class Rig:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.transforms = TransformBuffer()
        self._attitude = TransformBuffer()
        self._imu_frame: str | None = None
        self._track: deque[Array] = deque(maxlen=TRACK_POINTS)

    def add_attitude(self, frame: str, stamp: float, rotation: Vector) -> None:
        """Store an IMU's orientation in a level frame."""
        self._attitude.add(Transform("level", "imu", stamp, (0, 0, 0), rotation))
        self._imu_frame = frame or self.settings.base_frame

    def forget_track(self) -> None:
        self._track.clear()

    def viewpoint(self, camera_frame: str, stamp: float | None, with_odometry: bool) -> Viewpoint:
        """Place the camera in the odometry frame or, without odometry, in the base frame."""
        settings = self.settings
        base_from_camera = self._base_from_camera(camera_frame, stamp)
        base = self.transforms.lookup(settings.odom_frame, settings.base_frame, stamp) if with_odometry else np.eye(4)
        if settings.use_imu:
            base[:3, :3] = self._tilted(heading(base), stamp)
        footing = base[:3, 3] - (0, 0, settings.base_height)
        view = Viewpoint(base @ base_from_camera, footing, self._slope(footing) if with_odometry else np.zeros(2))
        if view.world_from_camera[2, 3] < footing[2] + 0.02:
            raise GeometryError("the camera is not above the ground; set base_height, or camera_height")
        return view

    def motion(self) -> Motion:
        frames = self.settings.odom_frame, self.settings.base_frame
        now, stamp = self.transforms.lookup(*frames), self.transforms.freshness(*frames)[0]
        try:
            before = self.transforms.lookup(*frames, stamp - MOTION_SPAN)
        except GeometryError:
            before = now
        velocity = (now[:3, 3] - before[:3, 3]) @ now[:3, :2] / MOTION_SPAN
        turn = math.remainder(heading(now) - heading(before), math.tau)
        return Motion(now[:2, 3], heading(now), velocity, turn / MOTION_SPAN)

    def _base_from_camera(self, frame: str, stamp: float | None) -> Array:
        s = self.settings
        if s.camera_height:
            rotation = quaternion(*np.radians([s.camera_roll, s.camera_pitch, s.camera_yaw]))
            return pose_matrix((s.camera_x, s.camera_y, s.camera_height - s.base_height), rotation) @ LINK_FROM_OPTICAL
        frame = s.camera_frame or frame
        if not frame:
            raise GeometryError("the images name no frame; set camera_frame, or camera_height and camera_pitch")
        pose = self.transforms.lookup(s.base_frame, frame, stamp)
        if pose[2, 2] > 0.25 and abs(pose[2, 1]) < 0.3:
            raise GeometryError(
                f"'{frame}' has z up, so it is not an optical frame (z forward, y down); "
                "set camera_frame to the optical one, or camera_height and camera_pitch"
            )
        return pose

    def _tilted(self, yaw: float, stamp: float | None) -> Array:
        """Return the base's rotation, with this yaw and the IMU's pitch and roll."""
        if self._imu_frame is None:
            raise NotYetError("use_imu is set, but no orientation has arrived on the imu topic")
        imu_from_base = self.transforms.lookup(self._imu_frame, self.settings.base_frame, stamp)
        level_from_base = self._attitude.lookup("level", "imu", stamp) @ imu_from_base
        return (pose_matrix((0, 0, 0), quaternion(yaw=yaw - heading(level_from_base))) @ level_from_base)[:3, :3]

    def _slope(self, footing: Array) -> Array:
        """Fit a plane to the last metres driven. The body's own tilt cannot tell a hill from a nod."""
        if not self._track or math.dist(self._track[-1], footing) > TRACK_STEP:
            self._track.append(footing)
        points = np.array(self._track)
        points -= points.mean(axis=0)
        level = 0.1 * np.eye(2)  # m²; keeps the plane level across the track, where nothing is known
        return np.linalg.solve(points[:, :2].T @ points[:, :2] + level, points[:, :2].T @ points[:, 2])
