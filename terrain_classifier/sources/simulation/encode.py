"""Images, depth and points as drivers would send them."""

import math
from typing import Any

import cv2
import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.errors import SettingsError
from terrain_classifier.sensors.images import LAYOUTS, SEMI_PLANAR
from terrain_classifier.sensors.messages import CLOUD, COMPRESSED, IMAGE
from terrain_classifier.sensors.pictures import encode_picture
from terrain_classifier.sources.plain import build
from terrain_classifier.sources.simulation.world import LASER_REACH

ENCODINGS = (*LAYOUTS, *SEMI_PLANAR, "jpeg", "png")
# BT.601, with the limited range that cameras use.
YUV_FROM_RGB = (
    np.array(
        [[65.481, 128.553, 24.966, 16 * 255], [-37.797, -74.203, 112, 128 * 255], [112, -93.786, -18.214, 128 * 255]]
    )
    / 255
)


def _pixels(rgb: Array, encoding: str) -> Array:
    name = {"8uc1": "mono", "8uc3": "bgr", "8uc4": "bgra"}.get(encoding) or encoding.removesuffix("8").removesuffix(
        "16"
    )
    if name == "mono":
        return cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    if name.startswith("bayer"):
        mosaic = np.empty(rgb.shape[:2], np.uint8)
        for (row, column), colour in zip(np.ndindex(2, 2), name[-4:], strict=True):
            mosaic[row::2, column::2] = rgb[row::2, column::2, "rgb".index(colour)]
        return mosaic
    if name[:3] in ("rgb", "bgr"):
        return cv2.cvtColor(rgb, cv2.COLOR_RGB2RGBA).take(["rgba".index(letter) for letter in name], axis=2)
    yuv = cv2.transform(rgb, YUV_FROM_RGB)
    if name in SEMI_PLANAR:
        chroma = cv2.resize(yuv, None, fx=0.5, fy=0.5)[..., [1, 2] if name == "nv12" else [2, 1]]
        return np.vstack([yuv[..., 0], chroma.reshape(len(chroma), -1)])
    chroma = cv2.resize(yuv, None, fx=0.5, fy=1)[..., 1:].reshape(rgb.shape[:2])
    return np.dstack([chroma, yuv[..., 0]] if name in ("yuv422", "uyvy") else [yuv[..., 0], chroma])


def encode_image(rgb: Array, encoding: str, header: dict[str, Any] | None = None, ros1: bool = False) -> Any:
    """Return an `Image`, or for `jpeg` and `png` a `CompressedImage`."""
    if encoding not in ENCODINGS:
        raise SettingsError(f"the encoding '{encoding}' is not one of {', '.join(ENCODINGS)}")
    if encoding in ("jpeg", "png"):
        data = np.frombuffer(encode_picture(rgb, f".{encoding}"), np.uint8)
        return build(COMPRESSED, {**(header or {}), "format": encoding, "data": data}, ros1)
    pixels = _pixels(rgb, encoding)
    rows = (pixels.astype("<u2") * 257 if encoding.endswith("16") else pixels).reshape(len(pixels), -1).view(np.uint8)
    fields = {
        "height": rgb.shape[0],
        "width": rgb.shape[1],
        "encoding": encoding,
        "step": rows.shape[1],
        "data": rows.ravel(),
    }
    return build(IMAGE, {**(header or {}), **fields}, ros1)


def encode_depth(metres: Array, header: dict[str, Any]) -> Any:
    """Return an `Image` in millimetres."""
    rows = (1000 * metres).round().astype("<u2").view(np.uint8)
    size = {"height": len(rows), "width": metres.shape[1], "step": rows.shape[1]}
    return build(IMAGE, header | size | {"encoding": "16UC1", "data": rows.ravel()})


def encode_cloud(points: Array, header: dict[str, Any]) -> Any:
    """Return rows × columns × 3 points as a `PointCloud2`."""
    fields = [{"name": name, "offset": 4 * number, "datatype": 7, "count": 1} for number, name in enumerate("xyz")]
    rows = np.pad(points.astype("<f4"), ((0, 0), (0, 0), (0, 1))).reshape(len(points), -1).view(np.uint8)
    size = {"height": len(rows), "width": points.shape[1], "point_step": 16, "row_step": rows.shape[1]}
    return build(CLOUD, header | size | {"fields": fields, "data": rows.ravel()})


def encode_laser(ranges: Array, header: dict[str, Any]) -> Any:
    """Return a whole turn of ranges as a `LaserScan`."""
    step = math.tau / len(ranges)
    fields = {"angle_max": math.tau - step, "angle_increment": step, "range_max": LASER_REACH, "ranges": ranges}
    return build("sensor_msgs/msg/LaserScan", header | fields)
