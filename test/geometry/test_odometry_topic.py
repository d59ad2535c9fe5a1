import math

import numpy as np
import pytest
from helpers import Robot

from terrain_classifier.geometry.transforms import Transform, pose_matrix, quaternion, rotation_of
from terrain_classifier.sensors.cdr import read_odometry
from terrain_classifier.sensors.messages import ODOMETRY, to_odometry
from terrain_classifier.sources.bags.bag import typestore
from terrain_classifier.sources.plain import build, header

FIXED = [
    Transform("base_footprint", "base_link", 0, (0, 0, 0.1), quaternion()),
    Transform("base_link", "tracker", 0, (0.5, 0, 0), quaternion(yaw=math.pi)),
]


@pytest.mark.parametrize(
    ("child", "position"), [("base_link", (3, 4)), ("base_footprint", (3, 4)), ("", (3, 4)), ("tracker", (3, 4.5))]
)
def test_the_topic_moves_the_robot_whichever_of_its_frames_it_follows(child, position):
    robot = Robot(use_odom_topic=True)
    robot.pipeline.observe_transforms(FIXED, static=True)
    for stamp in (100.0, 100.1):
        robot.pipeline.observe_odometry([Transform("world", child, stamp, (3, 4, 0), quaternion(yaw=math.pi / 2))])
        robot.pipeline.observe_transforms([Transform("odom", "base_footprint", stamp, (0, 0, 0), quaternion())])
    outputs = robot.pipeline.tick()
    assert outputs.costmap.frame_id == "odom" and outputs.position == pytest.approx(position)


def test_a_pose_without_a_rotation_is_named():
    robot = Robot(use_odom_topic=True)
    robot.pipeline.observe_odometry([Transform("odom", "base_link", 100, (0, 0, 0), (0, 0, 0, 0))])
    assert "not a rotation" in robot.problems()["bad transform"]


def test_the_message_reads_the_same_from_its_bytes():
    pose = {"position": {"x": 1.0, "y": 2.0, "z": 3.0}, "orientation": {"x": 0.0, "y": 0.6, "z": 0.0, "w": 0.8}}
    message = build(ODOMETRY, header("odom", 7.5) | {"child_frame_id": "base", "pose": {"pose": pose}})
    expected = Transform("odom", "base", 7.5, (1, 2, 3), (0, 0.6, 0, 0.8))
    assert to_odometry(message) == expected == read_odometry(bytes(typestore(False).serialize_cdr(message, ODOMETRY)))


@pytest.mark.parametrize("angles", [(0, 0, 0), (0.3, -1, 2), (0, 0, math.pi)])
def test_a_rotation_comes_back_from_its_matrix(angles):
    pose = pose_matrix((0, 0, 0), quaternion(*angles))
    np.testing.assert_allclose(pose_matrix((0, 0, 0), rotation_of(pose)), pose, atol=1e-9)
