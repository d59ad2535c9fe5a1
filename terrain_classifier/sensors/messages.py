"""ROS messages, from rclpy or from a bag of either ROS, as the pipeline's own types."""

import math
import re
from typing import Any, NamedTuple

import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.limits import MAX_MAP_CELLS
from terrain_classifier.errors import GeometryError
from terrain_classifier.geometry.camera import Calibration
from terrain_classifier.geometry.grid import Grid
from terrain_classifier.geometry.rig import Attitude
from terrain_classifier.geometry.transforms import FARTHEST, Transform, Vector, placed

IMAGE = "sensor_msgs/msg/Image"
COMPRESSED = "sensor_msgs/msg/CompressedImage"
CAMERA_INFO = "sensor_msgs/msg/CameraInfo"
CLOUD = "sensor_msgs/msg/PointCloud2"
IMU = "sensor_msgs/msg/Imu"
TF = "tf2_msgs/msg/TFMessage"
OCCUPANCY_GRID = "nav_msgs/msg/OccupancyGrid"
ODOMETRY = "nav_msgs/msg/Odometry"
PATH = "nav_msgs/msg/Path"


class Plan(NamedTuple):
    frame_id: str
    points: Array  # poses × 2

    def seen_from(self, target_from_plan: Array) -> Array:
        if not (np.abs(self.points) < FARTHEST).all():
            raise GeometryError("the plan has a pose that is not finite")
        return placed(target_from_plan, self.points)


def stamp_of(message: Any) -> float:
    return float(message.header.stamp.sec + message.header.stamp.nanosec * 1e-9)


def is_rectified(image_topic: str) -> bool:
    """Whether a topic's name says, as `image_proc` and most drivers do, that distortion is already removed."""
    return any(word in ("rect", "rectified") for word in image_topic.replace("/", "_").split("_"))


def calibration_topic(image_topic: str) -> str:
    """Return the `camera_info` beside an image, as `image_transport` names it."""
    return "".join(re.sub("/compressed(Depth)?$", "", image_topic).rpartition("/")[:2]) + "camera_info"


def _quaternion(q: Any) -> Vector:
    return q.x, q.y, q.z, q.w


def to_calibration(message: Any, rectified: bool) -> Calibration:
    k, d, r, p = (
        tuple(map(float, getattr(message, name if hasattr(message, name) else name.upper())))  # ROS 1 has capitals
        for name in "kdrp"
    )
    roi = message.roi.x_offset, message.roi.y_offset, message.roi.width, message.roi.height
    binning = message.binning_x, message.binning_y
    return Calibration(message.width, message.height, k, d, message.distortion_model, r, p, binning, roi, rectified)


def to_transforms(message: Any) -> list[Transform]:
    return [
        Transform(
            entry.header.frame_id,
            entry.child_frame_id,
            stamp_of(entry),
            (entry.transform.translation.x, entry.transform.translation.y, entry.transform.translation.z),
            _quaternion(entry.transform.rotation),
        )
        for entry in message.transforms
    ]


def to_odometry(message: Any) -> Transform:
    position, rotation = message.pose.pose.position, _quaternion(message.pose.pose.orientation)
    frames = message.header.frame_id, message.child_frame_id
    return Transform(*frames, stamp_of(message), (position.x, position.y, position.z), rotation)


def to_attitude(message: Any) -> Attitude:
    given = message.orientation_covariance[0] != -1
    return Attitude(message.header.frame_id, stamp_of(message), _quaternion(message.orientation) if given else None)


def to_grid(message: Any) -> Grid:
    info = message.info
    origin, cells = (info.origin.position.x, info.origin.position.y), info.width * info.height
    if cells > MAX_MAP_CELLS:
        raise GeometryError(f"a map of {info.width}x{info.height} cells is over the limit of {MAX_MAP_CELLS:,}")
    if not cells or len(message.data) != cells:
        raise GeometryError(f"a map of {info.width}x{info.height} cells came with {len(message.data)} values")
    if not (0.005 <= info.resolution <= 5 and math.hypot(*origin) < FARTHEST):
        raise GeometryError("the map's origin is not finite, or its resolution is not between 0.005 and 5 m")
    values = np.frombuffer(message.data, np.int8).reshape(info.height, info.width)
    return Grid(message.header.frame_id or "map", origin, info.resolution, values)


def to_plan(message: Any) -> Plan:
    points = np.array([(entry.pose.position.x, entry.pose.position.y) for entry in message.poses]).reshape(-1, 2)
    return Plan(message.header.frame_id, points)
