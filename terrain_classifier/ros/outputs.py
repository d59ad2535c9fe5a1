"""The pipeline's results as published messages."""

from typing import Any

import cv2
import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from nav_msgs.msg import OccupancyGrid
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.qos import QoSProfile
from sensor_msgs.msg import Image, PointCloud2, PointField
from std_msgs.msg import Header, String
from vision_msgs.msg import LabelInfo, VisionClass

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.classes import UNKNOWN_NAME
from terrain_classifier.common.limits import UNKNOWN
from terrain_classifier.errors import SettingsError
from terrain_classifier.geometry.grid import Grid
from terrain_classifier.methods.classifier import Result
from terrain_classifier.overlay import Painter, palette
from terrain_classifier.pipeline import Pipeline
from terrain_classifier.policy.gait import Advice
from terrain_classifier.ros.overrides import qos_overrides
from terrain_classifier.ros.subscriptions import LATCHED, NeverReady
from terrain_classifier.sensors.camera import CameraStream

PICTURES = ("labels", 5), ("confidence", 5), ("overlay", 1)  # each camera's topics, and their depths
# By PCL's convention, `rgb` is declared a float, and holds the bytes of 0x00RRGGBB.
CLOUD_POINT = np.dtype(
    [*((name, "<f4") for name in "xyz"), ("rgb", "<u4"), ("label", "u1"), ("cost", "u1")], align=True
)
ADVICE_TOPICS = ("underfoot", "ahead", "gait", "reason")


def _image(header: Header, pixels: Array) -> Image:
    height, width = pixels.shape[:2]
    encoding = "rgb8" if pixels.ndim == 3 else "mono8"
    message = Image(header=header, height=height, width=width, encoding=encoding, step=pixels[0].size)
    message.data.frombytes(pixels.tobytes())  # assigning to `data` checks every byte in Python
    return message


def grid_message(header: Header, grid: Grid) -> OccupancyGrid:
    message = OccupancyGrid(header=header)
    info = message.info
    info.resolution, (info.height, info.width) = float(grid.resolution), grid.values.shape
    info.origin.position.x, info.origin.position.y = grid.origin
    message.data.frombytes(grid.values.data.cast("B"))
    return message


class Publishers:
    def __init__(self, node: Node, pipeline: Pipeline) -> None:
        self._node, self._pipeline = node, pipeline
        settings = pipeline.settings
        several = len(pipeline.cameras) > 1
        self._folders = {camera: f"terrain/{camera.name}" if several else "terrain" for camera in pipeline.cameras}
        topics: dict[str, tuple[type, QoSProfile | int]] = {
            **{f"{folder}/{name}": (Image, depth) for folder in self._folders.values() for name, depth in PICTURES},
            **{f"terrain/{name}": (String, 1) for name in ADVICE_TOPICS},
            "terrain/overlay": (Image, 1),
            "terrain/label_info": (LabelInfo, LATCHED),
            "terrain/costmap": (OccupancyGrid, LATCHED),
            "terrain/cloud": (PointCloud2, 1),
            "/diagnostics": (DiagnosticArray, 5),
        }
        if settings.global_mask or settings.speed_limit:
            try:
                from nav2_msgs.msg import CostmapFilterInfo, SpeedLimit
            except ImportError:
                raise SettingsError(
                    "global_mask and speed_limit need nav2_msgs; install it, or turn them off"
                ) from None
            if settings.global_mask:
                topics["terrain/global_mask"] = OccupancyGrid, LATCHED
                topics["terrain/filter_info"] = CostmapFilterInfo, LATCHED
            if settings.speed_limit:
                topics["speed_limit"] = SpeedLimit, 1
        self._all: dict[str, Publisher] = {
            topic: node.create_publisher(
                kind,
                topic,
                qos,
                callback_group=NeverReady(),
                qos_overriding_options=qos_overrides(node, topic, "publisher"),
            )
            for topic, (kind, qos) in topics.items()
        }
        self._packed_colours = palette(pipeline.classes) @ np.array([1 << 16, 1 << 8, 1])
        self._paint = Painter(pipeline.classes)

    def label_info(self) -> None:
        names = dict(enumerate(self._pipeline.classifier.classes)) | {UNKNOWN: UNKNOWN_NAME}
        classes = [VisionClass(class_id=index, class_name=name) for index, name in names.items()]
        self._send("terrain/label_info", class_map=classes, threshold=self._pipeline.settings.min_confidence)

    def filter_info(self) -> None:
        if mask := self._all.get("terrain/global_mask"):
            self._send("terrain/filter_info", type=0, filter_mask_topic=mask.topic_name, base=0.0, multiplier=1.0)

    def labels(self, camera: CameraStream, header: Header, result: Result, size: tuple[int, int]) -> None:
        """`size` is the image's width and height."""
        for name, pixels in (
            ("labels", result.labels),
            ("confidence", (255 * result.confidence + 0.5).astype(np.uint8)),
        ):
            if self._pipeline.settings.full_size_labels:
                pixels = cv2.resize(pixels, size, interpolation=cv2.INTER_NEAREST_EXACT)
            self._all[f"{self._folders[camera]}/{name}"].publish(_image(header, pixels))

    def overlay(self, camera: CameraStream, header: Header, rgb: Array, result: Result) -> None:
        """The first camera's is also `terrain/overlay`, which the RViz layout shows."""
        for folder in {self._folders[camera], *["terrain"] * (camera is self._pipeline.cameras[0])}:
            if (publisher := self._all[f"{folder}/overlay"]).get_subscription_count():
                publisher.publish(_image(header, self._paint(rgb, result.labels)))

    def advice(self, advice: Advice) -> None:
        for name in ADVICE_TOPICS:
            self._all[f"terrain/{name}"].publish(String(data=getattr(advice, name)))
        if "speed_limit" in self._all:
            self._send("speed_limit", percentage=True, speed_limit=advice.speed)

    def grid(self, topic: str, grid: Grid) -> None:
        self._all[topic].publish(grid_message(self._header(grid.frame_id), grid))

    def cloud(self, frame_id: str) -> None:
        if not self._all["terrain/cloud"].get_subscription_count():
            return
        cells = self._pipeline.cloud(self._pipeline.settings.costmap_size)
        points = np.zeros(len(cells), CLOUD_POINT)
        for name in cells.dtype.names or ():
            points[name] = cells[name]
        points["rgb"] = self._packed_colours.take(cells["label"])
        fields = [
            PointField(
                name=name,
                offset=offset,
                datatype=PointField.FLOAT32 if kind.itemsize == 4 else PointField.UINT8,
                count=1,
            )
            for name, (kind, offset, *_) in (CLOUD_POINT.fields or {}).items()
        ]
        message = PointCloud2(header=self._header(frame_id), height=1, width=len(points), fields=fields, is_dense=True)
        message.point_step, message.row_step = points.itemsize, points.nbytes
        message.data.frombytes(points.tobytes())
        self._all["terrain/cloud"].publish(message)

    def diagnostics(self, statuses: list[Any]) -> None:
        self._send("/diagnostics", status=statuses)

    def flush(self) -> None:
        """Give the last advice time to arrive."""
        for topic in {"terrain/gait", "speed_limit"} & self._all.keys():
            self._all[topic].wait_for_all_acked(Duration(seconds=0.1))

    def close(self) -> None:
        for publisher in self._all.values():
            self._node.destroy_publisher(publisher)

    def _header(self, frame_id: str = "") -> Header:
        return Header(stamp=self._node.get_clock().now().to_msg(), frame_id=frame_id)

    def _send(self, topic: str, **fields: Any) -> None:
        self._all[topic].publish(self._all[topic].msg_type(header=self._header(), **fields))
