import math

import numpy as np
import pytest
from helpers import ASPHALT, GRASS, Robot, band, everywhere, save_photo, view

from terrain_classifier.common.settings import camera_names
from terrain_classifier.errors import SettingsError

BOTH = {"images": "/front/image, /rear/image/compressed", "cameras.rear.camera_yaw": 180}


def drive(robot, ground, seconds, speed, names=("front", "rear")):
    for _ in range(round(10 * seconds)):
        robot.drive(ground, 0.1, speed, camera=False)
        for camera, yaw in zip(robot.pipeline.cameras, (0, math.pi), strict=True):
            if camera.name in names:
                robot.show(view(ground, *robot.pose[:2], yaw), camera=camera)
        outputs = robot.pipeline.tick()
    return outputs


@pytest.mark.parametrize("odometry", [True, False])
def test_every_camera_adds_to_one_map(odometry):
    robot = Robot(**BOTH)
    if odometry:
        robot.odometry()
    robot.show(view(band(2, 3)))
    robot.show(view(everywhere(GRASS)), camera=robot.pipeline.cameras[1])
    assert [robot.cost(x) for x in (-2, 1.5, 2.5)] == [50, 0, 95]


def test_a_failed_camera_makes_the_robot_cautious_only_about_its_own_ground():
    robot, ground = Robot(**BOTH), everywhere(ASPHALT)
    assert drive(robot, ground, 5, 1).advice.speed == drive(robot, ground, 1, -1).advice.speed == 100
    forward = drive(robot, ground, 2, 1, ["front"])
    assert forward.advice.speed == 100 and [(r.problem.value, r.sensor) for r in forward.reports] == [
        ("no camera", "rear")
    ]
    backward = drive(robot, ground, 0.4, -1, ["front"]).advice
    assert (backward.speed, backward.reason) == (20, "no camera: /rear/image/compressed")
    assert drive(robot, ground, 3, -1, ["rear"]).advice.speed == 100


def test_each_camera_has_its_own_body_mask(tmp_path, scene):
    robot = Robot(
        **BOTH, **{"cameras.rear.body_mask": str(save_photo(tmp_path / "all.png", np.full((30, 40), 255, "u1")))}
    )
    assert np.mean(robot.photograph(scene).labels == 255) < 0.2
    robot.camera = robot.pipeline.cameras[1]
    assert (robot.photograph(scene).labels == 255).all()


def test_names():
    topics = ["/a/color/image_raw/compressed", "b/image", "/image_raw", "/stereo/left", "/stereo/right"]
    assert camera_names(topics) == ["a_color", "b", "image_raw", "stereo_left", "stereo_right"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"cameras.back.camera_yaw": 180}, "the cameras are front, rear"),
        ({"cameras.rear.max_range": 3}, "'max_range' is not a setting that one camera"),
        ({"cameras.rear.camera_pitch": 300}, "cameras.rear: camera_pitch"),
        ({"images": "/front/image,/front/image/compressed"}, "twice"),
    ],
)
def test_a_wrong_camera_setting_is_named(settings, message):
    with pytest.raises(SettingsError, match=message):
        Robot(**BOTH | settings)
