"""The node's subscriptions. Only a sensor's own messages wake it; the rest are taken when they are needed."""

from collections.abc import Callable
from functools import partial
from typing import Any

from nav_msgs.msg import OccupancyGrid, Odometry, Path
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, Imu, PointCloud2
from tf2_msgs.msg import TFMessage

from terrain_classifier.common.diagnostics import Problem
from terrain_classifier.pipeline import Pipeline
from terrain_classifier.ros.overrides import qos_overrides
from terrain_classifier.ros.subscriptions import STATIC_TF, MatchedSubscription
from terrain_classifier.sensors import cdr
from terrain_classifier.sensors.messages import to_transforms
from terrain_classifier.sensors.range import RangeStream
from terrain_classifier.sensors.stream import Stream

BACKLOG = 500  # messages; a tick's worth of /tf at 2,500 Hz


def _plain(call: Callable[[Any], None]) -> Callable[[Any], None]:
    """rclpy reads a callback's signature, and this gives it the plain one."""
    return lambda message: call(message)


def _range_forms(sensor: RangeStream, compressed: bool) -> dict[str, type]:
    if not sensor.is_depth:
        return {sensor.topic: PointCloud2}
    if sensor.topic.endswith(("/compressedDepth", "/compressed")):
        return {sensor.topic: CompressedImage}
    packed: dict[str, type] = {f"{sensor.topic}/compressedDepth": CompressedImage}
    return packed if compressed else {sensor.topic: Image} | packed


class Inputs:
    def __init__(self, node: Node, pipeline: Pipeline, receive: Callable[[Stream[Any], Any], None]) -> None:
        """`receive` is given each message of a sensor."""
        self._node, self._pipeline, settings = node, pipeline, pipeline.settings
        self._subscriptions: list[MatchedSubscription] = []
        self._calibrations: dict[Stream[Any], MatchedSubscription] = {}
        for camera in pipeline.cameras:
            raw = camera.topic.removesuffix("/compressed")
            forms: dict[str, type] = {raw: Image, f"{raw}/compressed": CompressedImage}
            if settings.compressed or raw != camera.topic:
                del forms[raw]
            self._subscribe(forms, callback=_plain(partial(receive, camera)))
            self._calibrations[camera] = self._subscribe({camera.calibration_topic: CameraInfo}, latched=True)
        for sensor in pipeline.range_sensors:
            self._subscribe(_range_forms(sensor, settings.compressed), callback=_plain(partial(receive, sensor)))
            if sensor.is_depth:
                self._calibrations[sensor] = self._subscribe({sensor.calibration_topic: CameraInfo}, latched=True)
        self._tf, self._read_transforms = self._subscribe({"/tf": TFMessage}, depth=BACKLOG), cdr.TransformReader()
        self._plan = self._subscribe({"plan": Path})
        self._odometry = self._subscribe({"odom": Odometry}, depth=BACKLOG) if settings.use_odom_topic else None
        self._imu = self._subscribe({"imu": Imu}, depth=BACKLOG) if settings.use_imu else None
        needs_map = settings.global_mask and settings.use_map
        self._map = self._subscribe({"map": OccupancyGrid}, latched=True) if needs_map else None
        self._static = node.create_subscription(
            TFMessage,
            "/tf_static",
            lambda message: pipeline.observe_transforms(to_transforms(message), True),
            STATIC_TF,
            qos_overriding_options=qos_overrides(node, "/tf_static", "subscription"),
        )

    def take_poses(self) -> None:
        """Take what places the sensors' messages."""
        pipeline = self._pipeline
        with pipeline.reporting(Problem.BAD_TRANSFORM):
            if waiting := self._tf.take(raw=True):
                wanted = pipeline.frames_in_use
                pipeline.observe_transforms([one for data in waiting for one in self._read_transforms(data, wanted)])
            if self._odometry and (waiting := self._odometry.take(raw=True)):
                pipeline.observe_odometry(map(cdr.read_odometry, waiting))
            if self._imu and (waiting := self._imu.take(raw=True)):
                pipeline.observe_attitudes(map(cdr.read_attitude, waiting))

    def take_calibration(self, stream: Stream[Any]) -> None:
        for message in self._calibrations[stream].take() if stream in self._calibrations else ():
            self._pipeline.observe_calibration(stream, message)

    def take_all(self) -> None:
        self.take_poses()
        for stream in self._calibrations:
            self.take_calibration(stream)
        with self._pipeline.reporting(Problem.BAD_PLAN):
            for data in self._plan.take(raw=True):
                self._pipeline.observe_plan(cdr.read_plan(data))
        for message in self._map.take() if self._map else ():
            self._pipeline.observe_map(message)

    def refresh(self) -> None:
        """Follow publishers and frames that have come or gone."""
        self._read_transforms.forget_layouts()
        for subscription in self._subscriptions:
            subscription.match()

    def close(self) -> None:
        for subscription in self._subscriptions:
            subscription.close()
        self._node.destroy_subscription(self._static)

    def _subscribe(self, topics: dict[str, type], **options: Any) -> MatchedSubscription:
        self._subscriptions.append(MatchedSubscription(self._node, topics, **options))
        return self._subscriptions[-1]
