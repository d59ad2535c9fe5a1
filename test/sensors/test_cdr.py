"""The readers of serialised messages, against rosbags' serialiser."""

import numpy as np
import pytest

from terrain_classifier.errors import GeometryError
from terrain_classifier.geometry.transforms import Transform, quaternion
from terrain_classifier.sensors import cdr, messages
from terrain_classifier.sources.bags.bag import typestore
from terrain_classifier.sources.plain import build, header, transform_fields

either_order = pytest.mark.parametrize("little_endian", [True, False])


def serialised(message, little_endian=True):
    return bytes(typestore(False).serialize_cdr(message, message.__msgtype__, little_endian=little_endian))


def tf(children, stamp=5.25):
    links = [Transform("base", name, stamp, (n, stamp, 0.5), quaternion(yaw=n)) for n, name in enumerate(children)]
    return build(messages.TF, {"transforms": list(map(transform_fields, links))})


@either_order
def test_transforms_are_read_whole_once_and_then_only_as_wanted(little_endian):
    read, names = cdr.TransformReader(), ["a", "/wheel_left", "arm", "é" * 5, "leg"]
    assert read(serialised(tf(names), little_endian), {"wheel_left"}) == messages.to_transforms(tf(names))
    assert read(serialised(tf(names, 6), little_endian), {"wheel_left"}) == messages.to_transforms(tf(names, 6))[1:2]
    swapped = ["a", "/wheel_left", "leg", "é" * 5, "arm"]
    assert read(serialised(tf(swapped), little_endian), {"arm"}) == messages.to_transforms(tf(swapped))
    assert read(serialised(tf([]), little_endian), {"arm"}) == []


@either_order
@pytest.mark.parametrize(
    "frames", [[], ["map"], ["map"] * 2, [""] * 50, ["odom_1"] * 50, ["map", "a", "bcd", "x" * 20]]
)
def test_a_plan(frames, little_endian):
    poses = [header(name, 1) | {"pose": {"position": {"x": n / 4, "y": -n / 2}}} for n, name in enumerate(frames)]
    plan = cdr.read_plan(serialised(build(messages.PATH, header("map", 1) | {"poses": poses}), little_endian))
    assert plan.frame_id == "map" and plan.points.tolist() == [[n / 4, -n / 2] for n in range(len(frames))]


@pytest.mark.parametrize("covariance", [0, -1])
def test_an_imu(covariance):
    fields = {"orientation": {"x": 0.6, "w": 0.8}, "orientation_covariance": np.full(9, covariance)}
    message = build(messages.IMU, header("imu_link", 7.5) | fields)
    assert cdr.read_attitude(serialised(message)) == ("imu_link", 7.5, None if covariance else (0.6, 0, 0, 0.8))


def test_a_message_that_is_cut_short_is_refused():
    data = serialised(tf(["a", "b"]))
    for length in range(len(data) - 8):
        with pytest.raises(GeometryError, match="damaged"):
            cdr.TransformReader()(data[:length], ())
