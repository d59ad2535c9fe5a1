"""`sensor_msgs/PointCloud2` as points. Fields are read by name, offset and type, and an index means nothing."""

import re
from typing import Any

import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.limits import MAX_POINTS
from terrain_classifier.errors import InputError
from terrain_classifier.sensors.depth import SIDE

FLOATS = {7: "f4", 8: "f8"}  # by PointField's datatype
ENOUGH_POINTS, ENOUGH_FROM_CAMERA = 150_000, 30_000  # a denser cloud is thinned
LIVOX = re.compile(r"livox\w*/msg/CustomMsg")
LIVOX_ADVICE = "is Livox's CustomMsg; set the driver's xfer_format to 0, for a PointCloud2"


def read_cloud(message: Any) -> Array:
    """Return 3 × n float32. Where there was no reading, a point is 0, 0, 0 or not finite."""
    height, width, size = message.height, message.width, message.point_step
    if width * height > MAX_POINTS:
        raise InputError(f"a cloud of {width * height:,} points is over the limit of {MAX_POINTS:,}")
    fields = {field.name: field for field in message.fields}
    if not all(name in fields and fields[name].datatype in FLOATS for name in "xyz"):
        raise InputError(f"a cloud needs x, y and z as floats; its fields are {', '.join(fields) or 'none'}")
    types = [np.dtype(f"{'>' if message.is_bigendian else '<'}{FLOATS[fields[name].datatype]}") for name in "xyz"]
    if any(fields[name].offset + kind.itemsize > size for name, kind in zip("xyz", types, strict=True)):
        raise InputError(f"the cloud's fields do not fit its point_step of {size}")
    if not width * height:
        return np.zeros((3, 0), np.float32)

    data, row = np.frombuffer(message.data, np.uint8), width * size
    stride = message.row_step if message.row_step > row and len(data) >= height * message.row_step else row
    if len(data) < height * row:
        raise InputError(f"the cloud is cut short: it has {len(data)} of {height * row} bytes")
    every = (
        width * height // (ENOUGH_FROM_CAMERA if is_from_camera(message) else ENOUGH_POINTS)
    ) | 1  # odd, since rings often take turns in powers of two
    points = np.empty((3, height, -(-width // every)), np.float32)
    with np.errstate(all="ignore"):
        for axis, name, kind in zip(points, "xyz", types, strict=True):
            axis[:] = np.ndarray((height, width), kind, data, fields[name].offset, (stride, size))[:, ::every]
    return points.reshape(3, -1)


def is_from_camera(message: Any) -> bool:
    return "optical" in message.header.frame_id or any(field.name.startswith("rgb") for field in message.fields)


def without_sides(points: Array) -> Array:
    """Leave out the sides of a camera's view, as of its depth image. Its frame may be optical or x-forward."""
    points = points.take(np.flatnonzero(np.isfinite(points).all(axis=0) & points.any(axis=0)), axis=1)
    across, forward = (points[0], points[2]) if (points[2] > 0).all() else (points[1], points[0])
    if not (forward > 0).all() or not len(forward):
        return points
    slopes = across / forward
    middle, width = (slopes.max() + slopes.min()) / 2, slopes.max() - slopes.min()
    return points.take(np.flatnonzero(np.abs(slopes - middle) <= (0.5 - SIDE) * width), axis=1)
