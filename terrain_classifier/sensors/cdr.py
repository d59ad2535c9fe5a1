"""Reads the busiest messages straight from their serialised bytes.

rclpy makes several Python objects for every transform and pose. For `/tf`, an IMU and a long plan, that alone would
cost more than classifying the images.
"""

import struct
from collections.abc import Container, Iterator
from contextlib import contextmanager

import numpy as np

from terrain_classifier.errors import GeometryError
from terrain_classifier.geometry.rig import Attitude
from terrain_classifier.geometry.transforms import Transform
from terrain_classifier.sensors.messages import Plan

START = 4  # bytes of the encapsulation header, from whose end fields are aligned
POSE_BYTES = 56


class _Reader:
    def __init__(self, data: bytes) -> None:
        self.data, self.order, self.offset = data, "<" if data[1] & 1 else ">", START

    def numbers(self, codes: str, size: int) -> tuple[float, ...]:
        """Read fields of `size` bytes each."""
        start = self.offset + -(self.offset - START) % size
        self.offset = start + size * len(codes)
        return struct.unpack_from(self.order + codes, self.data, start)

    def count(self) -> int:
        return int(self.numbers("I", 4)[0])

    def text(self) -> str:
        length = self.count()
        self.offset += length
        return self.data[self.offset - length : self.offset - 1].decode()

    def header(self) -> tuple[float, str]:
        seconds, nanoseconds = self.numbers("iI", 4)
        return seconds + nanoseconds * 1e-9, self.text()

    def transform(self) -> Transform:
        (stamp, parent), child, pose = self.header(), self.text(), self.numbers("ddddddd", 8)
        return Transform(parent, child, stamp, pose[:3], pose[3:])


@contextmanager
def _reading(data: bytes) -> Iterator[_Reader]:
    try:
        yield _Reader(data)
    except (struct.error, ValueError, IndexError, TypeError) as error:
        raise GeometryError(f"a message is damaged: {error}") from error


class TransformReader:
    """Reads `TFMessage`s. A publisher repeats one layout, so once that is known only the wanted frames are read."""

    def __init__(self) -> None:
        # By length and first child: where each transform starts, and its child.
        self._layouts: dict[tuple[int, str], list[tuple[int, str]]] = {}

    def forget_layouts(self) -> None:
        """Have the next message of each layout read whole."""
        self._layouts.clear()

    def __call__(self, data: bytes, wanted: Container[str]) -> list[Transform]:
        with _reading(data) as reader:
            if not (count := reader.count()):
                return []
            start, first = reader.offset, reader.transform()
            if layout := self._layouts.get((len(data), first.child)):
                found = {}
                for offset, child in layout:
                    if child in wanted:
                        reader.offset = offset
                        found[child] = reader.transform()
                if all(transform.child.lstrip("/") == child for child, transform in found.items()):
                    return list(found.values())
            reader.offset = start
            entries = [(reader.offset, reader.transform()) for _ in range(count)]
        self._layouts[len(data), first.child] = [(offset, entry.child.lstrip("/")) for offset, entry in entries]
        return [entry for _, entry in entries]


def read_odometry(data: bytes) -> Transform:
    """Read a `nav_msgs/Odometry`, which begins as a transform does."""
    with _reading(data) as reader:
        return reader.transform()


def read_attitude(data: bytes) -> Attitude:
    """Read a `sensor_msgs/Imu`."""
    with _reading(data) as reader:
        (stamp, frame_id), values = reader.header(), reader.numbers("ddddd", 8)
    return Attitude(frame_id, stamp, values[:4] if values[4] != -1 else None)


def read_plan(data: bytes) -> Plan:
    """Read a `nav_msgs/Path`."""
    with _reading(data) as reader:
        frame_id, count = reader.header()[1], reader.count()
        points = []
        for number in range(count):
            start = reader.offset
            reader.header()
            points.append(reader.numbers("ddddddd", 8)[:2])
            # After the first, poses whose frames' names are as long are evenly spaced.
            stride, left = reader.offset - start, count - number
            if number == 1 and 0 <= len(data) - start - left * stride < 8:
                lengths = np.ndarray(left, f"{reader.order}u4", data, start + 8, (stride,))
                if (lengths == lengths[0]).all():
                    rest = np.ndarray((left, 2), f"{reader.order}f8", data, reader.offset - POSE_BYTES, (stride, 8))
                    return Plan(frame_id, np.vstack([points[0], rest]))
    return Plan(frame_id, np.array(points).reshape(-1, 2))
