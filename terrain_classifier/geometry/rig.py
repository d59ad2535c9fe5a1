"""Where the robot, its sensors and the ground under it are, from transforms, an IMU and the settings."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.limits import STALE
from terrain_classifier.common.settings import Settings
from terrain_classifier.errors import GeometryError, NotYetError
from terrain_classifier.geometry.ground import Plane
from terrain_classifier.geometry.transforms import (
    Transform,
    TransformBuffer,
    Vector,
    check_transform,
    heading,
    placed,
    pose_matrix,
    quaternion,
    rotation_of,
)

LINK_FROM_OPTICAL = pose_matrix((0, 0, 0), (-0.5, 0.5, -0.5, 0.5))  # REP 103
TRACK_STEP, TRACK_LENGTH = 0.2, 3.0  # m between the points to which the slope is fitted, and from first to last
MOTION_SPAN = 0.3  # s over which velocity is measured


class Attitude(NamedTuple):
    """An IMU's orientation in a level frame, if it gives one."""

    frame_id: str
    stamp: float
    rotation: Vector | None


class Sight(NamedTuple):
    """Between which distances from the robot a sensor sees the ground, in metres."""

    near: float
    far: float


class Fix(NamedTuple):
    """Where a localiser places the odometry."""

    map_from_odom: Array
    stamp: float  # infinite if it is static


@dataclass(frozen=True)
class Viewpoint:
    """A sensor and its robot at one time, in a level frame."""

    world_from_sensor: Array
    world_from_base: Array
    ground: Plane

    def moved(self, new_from_world: Array) -> "Viewpoint":
        """Return it in another level frame."""
        turn = new_from_world[:3, :3]
        ground = Plane(turn @ self.ground.origin + new_from_world[:3, 3], turn[:2, :2] @ self.ground.slope)
        return Viewpoint(new_from_world @ self.world_from_sensor, new_from_world @ self.world_from_base, ground)


@dataclass(frozen=True)
class Motion:
    """The robot's newest pose in a level frame, its velocity in its own frame, and its turn rate."""

    position: Array
    yaw: float
    velocity: Array
    turn_rate: float
    ground_level: float = 0
    track: Array = field(default_factory=lambda: np.zeros((0, 2)))  # its places over the last metres

    def moved(self, new_from_world: Array) -> "Motion":
        """Return it in another level frame."""
        return replace(
            self,
            position=placed(new_from_world, self.position),
            yaw=self.yaw + heading(new_from_world),
            ground_level=self.ground_level + new_from_world[2, 3],
            track=placed(new_from_world, self.track),
        )


AT_REST = Motion(np.zeros(2), 0, np.zeros(2), 0)


def is_optical(base_from_camera: Array) -> bool:
    """A camera looks along its z axis, and none of a robot's looks up with y level."""
    return not (base_from_camera[2, 2] > 0.25 and abs(base_from_camera[2, 1]) < 0.3)


class Rig:
    """Poses are in the odometry's frame or, until that has been heard of, in the base frame."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock
        self._transforms, self._attitudes = TransformBuffer(), TransformBuffer()
        self._imu_frame: str | None = None
        self._track: deque[Array] = deque(maxlen=100)
        self._fitted = np.zeros(2)  # the slope of the track
        self.has_odometry = False

    @property
    def frames_in_use(self) -> set[str]:
        return self._transforms.in_use

    def local_frame(self, settings: Settings) -> str:
        return settings.odom_frame if self.has_odometry else settings.base_frame

    def add_transform(self, transform: Transform, static: bool, settings: Settings) -> bool:
        """Return whether the odometry has jumped or gone back in time, and stayed so."""
        is_replaced = settings.use_odom_topic and not static
        if is_replaced and transform.child.lstrip("/") == self._transforms.body_root(settings.base_frame):
            return False
        return self._add(transform, static, settings)

    def add_odometry(self, pose: Transform, settings: Settings) -> bool:
        """As `add_transform`, for the pose of any frame on the robot. One that TF lacks is taken for the base."""
        check_transform(pose)
        root, odom_from_child = self._transforms.body_root(settings.base_frame), pose_matrix(*pose[3:])
        child = pose.child if self.joins(pose.child, root) else settings.base_frame
        moved = odom_from_child @ self.lookup(child, root)
        link = Transform(settings.odom_frame, root, pose.stamp, tuple(moved[:3, 3].tolist()), rotation_of(moved))
        return self._add(link, False, settings)

    def _add(self, transform: Transform, static: bool, settings: Settings) -> bool:
        frames = settings.odom_frame, settings.base_frame
        broken = self._transforms.add(transform, static, self._clock(), frames)
        self.has_odometry = self.has_odometry or self._transforms.joins(*frames)
        if broken:
            self._track.clear()
        return broken

    def add_attitude(self, attitude: Attitude, settings: Settings) -> None:
        if attitude.rotation is None or not abs(math.hypot(*attitude.rotation) - 1) < 0.1:
            raise GeometryError("the IMU gives no orientation; pass it through a filter such as imu_filter_madgwick")
        self._attitudes.add(Transform("level", "imu", attitude.stamp, (0, 0, 0), attitude.rotation), now=self._clock())
        self._imu_frame = attitude.frame_id or settings.base_frame

    def lookup(self, target: str, source: str, stamp: float | None = None) -> Array:
        """Return `target_from_source`, by default the newest."""
        return self._transforms.lookup(target, source, stamp)

    def joins(self, target: str, source: str) -> bool:
        return self._transforms.joins(target, source)

    def base_from_camera(self, frame_id: str, stamp: float | None, settings: Settings) -> Array:
        """`settings` are that camera's own. A `stamp` of None means the newest."""
        s = settings
        if s.camera_height:
            rotation = quaternion(*np.radians([s.camera_roll, s.camera_pitch, s.camera_yaw]))
            return pose_matrix((s.camera_x, s.camera_y, s.camera_height - s.base_height), rotation) @ LINK_FROM_OPTICAL
        if not (frame_id := s.camera_frame or frame_id):
            raise GeometryError("the images name no frame; set camera_frame, or camera_height and camera_pitch")
        pose = self._transforms.lookup(s.base_frame, frame_id, stamp)
        if not is_optical(pose):
            raise GeometryError(
                f"'{frame_id}' has z up, so it is not an optical frame (z forward, y down); "
                "set camera_frame to the optical one, or camera_height and camera_pitch"
            )
        return pose

    def viewpoint(self, base_from_sensor: Array, stamp: float | None, settings: Settings) -> Viewpoint:
        base = self._odometry(stamp, settings) if self.has_odometry else np.eye(4)
        if settings.use_imu:
            base[:3, :3] = self._tilted(heading(base), stamp, settings)
        ground_origin = base[:3, 3] - (0, 0, settings.base_height)
        view = Viewpoint(base @ base_from_sensor, base, Plane(ground_origin, self._slope(ground_origin)))
        if view.ground.clearance(view.world_from_sensor[:3, 3]) < 0.02:
            raise GeometryError(
                "the sensor's frame is not above the ground; set base_height, or camera_height. "
                "A cloud must be in its sensor's own frame"
            )
        return view

    def motion(self, settings: Settings) -> Motion:
        if not self.has_odometry:
            return AT_REST
        frames = settings.odom_frame, settings.base_frame
        now, stamp = self._odometry(None, settings), self._transforms.freshness(*frames)[0]
        try:
            before = self._transforms.lookup(*frames, stamp - MOTION_SPAN)
        except GeometryError:
            before = now
        velocity = (now[:3, 3] - before[:3, 3]) @ now[:3, :2] / MOTION_SPAN
        turn = math.remainder(heading(now) - heading(before), math.tau)
        level, track = now[2, 3] - settings.base_height, np.reshape(self._track, (-1, 3))[:, :2]
        return Motion(now[:2, 3], heading(now), velocity, turn / MOTION_SPAN, level, track)

    def fix(self, settings: Settings) -> Fix | None:
        """Return the newest localisation, if there is any."""
        frames = settings.map_frame, settings.odom_frame
        if not (settings.map_frame and self.has_odometry and self.joins(*frames)):
            return None
        return Fix(self.lookup(*frames), self._transforms.freshness(*frames)[0])

    def _odometry(self, stamp: float | None, settings: Settings) -> Array:
        """Return `odom_from_base`. The newest is refused once it is stale."""
        frames = settings.odom_frame, settings.base_frame
        if stamp is None and self._clock() - self._transforms.freshness(*frames)[1] > STALE:
            raise NotYetError(f"transforms from '{frames[0]}' to '{frames[1]}' have stopped")
        return self._transforms.lookup(*frames, stamp)

    def _tilted(self, yaw: float, stamp: float | None, settings: Settings) -> Array:
        """Return the base's rotation, with this yaw and the IMU's pitch and roll."""
        if self._imu_frame is None:
            raise NotYetError("use_imu is set, but no orientation has arrived on the imu topic")
        imu_from_base = self._transforms.lookup(self._imu_frame, settings.base_frame, stamp)
        level_from_base = self._attitudes.lookup("level", "imu", stamp) @ imu_from_base
        return (pose_matrix((0, 0, 0), quaternion(yaw=yaw - heading(level_from_base))) @ level_from_base)[:3, :3]

    def _slope(self, ground_origin: Array) -> Array:
        """Fit a plane to the last metres driven. The body's own tilt cannot tell a slope from the body pitching."""
        track = self._track
        if not track or math.dist(track[-1], ground_origin) > TRACK_STEP:
            track.append(ground_origin)
            while len(track) > 2 and math.dist(track[1], ground_origin) > TRACK_LENGTH:
                track.popleft()
            points = np.array(track)
            points -= points.mean(axis=0)
            # Across a nearly straight track nothing is known, so there the plane is kept level.
            spreads, axes = np.linalg.eigh(points[:, :2].T @ points[:, :2])
            spreads += 0.1 + spreads[1] * np.array([0.2, 0])  # m²
            self._fitted = axes @ (axes.T @ points[:, :2].T @ points[:, 2] / spreads)
        return self._fitted
