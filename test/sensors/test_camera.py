"""Which way up a camera is, and what is on its lens."""

import math

import cv2
import numpy as np
import pytest
from helpers import Robot
from skimage import data

from terrain_classifier.geometry.transforms import Transform, quaternion
from terrain_classifier.sources.simulation.world import OPTICAL

ROWS, COLUMNS = np.mgrid[:480, :640]


@pytest.fixture(scope="module")
def views(world):
    """Along the path, 0.15 m apart."""
    return [world.render(-10 + 0.15 * step, -0.2, 0)[0] for step in range(12)]


def drive(robot, images, step=0.15):
    for rgb in images:
        robot.now, robot.pose = robot.now + 0.1, (robot.pose[0] + step, 0, 0)
        robot.odometry()
        result = robot.photograph(rgb)
    return result


def noisy(rgb, seed):
    return (rgb + np.random.default_rng(seed).normal(0, 1.5, rgb.shape)).clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize("by_tf", [True, False])
@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_turned_camera_gets_the_labels_of_an_upright_one_in_its_own_layout(scene, turns, by_tf):
    roll = 90 * turns  # clockwise from behind, which turns the picture anticlockwise
    robot = Robot(camera_height=0) if by_tf else Robot(camera_roll=roll)
    link = Transform("base_link", "camera_link", 0, (0, 0, 1), quaternion(math.radians(roll), math.radians(25)))
    robot.pipeline.observe_transforms([link, OPTICAL], static=True)
    upright, result = Robot().photograph(scene), robot.photograph(np.rot90(scene, turns), OPTICAL.child)
    assert np.array_equal(result.labels, np.rot90(upright.labels, turns))
    assert np.array_equal(result.probabilities, np.rot90(upright.probabilities, turns))


def test_a_camera_that_looks_straight_down_is_not_turned(scene):
    assert Robot(camera_pitch=88, camera_roll=90).photograph(scene).labels.shape == (30, 40)


def test_a_dark_view_is_unknown_whatever_the_least_confidence(views):
    robot = Robot(min_confidence=0)
    assert (drive(robot, [0 * rgb for rgb in views]).labels == 255).all()
    assert set(robot.problems()) == {"blind view"} and (robot.pipeline.tick().costmap.values == 35).all()


@pytest.mark.parametrize("with_noise", [False, True])
def test_a_picture_that_freezes_while_the_robot_moves_is_unknown(views, with_noise):
    robot = Robot()
    drive(robot, views)
    frozen = [noisy(views[-1], seed) if with_noise else views[-1] for seed in range(3)]
    assert (drive(robot, frozen).labels == 255).all()
    assert set(robot.problems()) == {"frozen view"} and "frozen view" in robot.pipeline.tick().advice.reason
    assert np.mean(drive(robot, views[:1]).labels == 255) < 0.2


def test_a_standing_robot_may_see_the_same_picture(views):
    robot = Robot()
    assert np.mean(drive(robot, views[:1] * 10, step=0).labels == 255) < 0.2 and not robot.problems()


def test_a_noisy_camera_that_repeats_one_picture_is_frozen_even_without_moving(views):
    robot, live = Robot(), [noisy(views[0], seed) for seed in range(4)]
    drive(robot, live, step=0)
    assert not robot.problems() and (drive(robot, live[:1] * 7, step=0).labels == 255).all()
    assert set(robot.problems()) == {"frozen view"} and np.mean(drive(robot, live, step=0).labels == 255) < 0.2


COVERS = {
    "mud": lambda rgb: cv2.resize(np.random.default_rng(0).normal(70, 7, (6, 8, 1)) * (1.1, 1, 0.9), (640, 480)),
    "leaf": lambda rgb: cv2.resize(data.brick(), (640, 480))[..., None] * (0.7, 0.65, 0.6),
    "smear": lambda rgb: cv2.GaussianBlur(rgb, (0, 0), 14),
}


@pytest.mark.parametrize(("row", "column"), [(380, 320), (300, 80), (420, 600)])
@pytest.mark.parametrize("cover", COVERS)
def test_what_is_on_the_lens_is_unknown_and_named_and_the_rest_is_classified(views, cover, row, column):
    reach = np.hypot((ROWS - row) / 90, (COLUMNS - column) / 120)
    opacity, patches = (6 - 6 * reach).clip(0, 1)[..., None], reach[8::16, 8::16]
    robot = Robot()
    images = [noisy(opacity * COVERS[cover](rgb) + (1 - opacity) * rgb, n) for n, rgb in enumerate(views)]
    labels = drive(robot, images).labels
    assert np.mean(labels[patches < 0.8] == 255) > 0.9 and np.mean(labels[patches > 1.5] == 255) < 0.2
    assert set(robot.problems()) == {"covered lens"}
    drive(robot, views[:1], step=0)  # wiped clean
    robot.now += 2
    drive(robot, views[1:3])
    assert not robot.problems()


def test_smooth_ground_is_no_cover(views):
    robot, grain = Robot(), cv2.resize(data.gravel(), (640, 1280)).astype(float)
    grain = 110 + 3 * (grain - grain.mean()) / grain.std()  # three grey levels
    images = [np.vstack([rgb[:200], grain[40 * n :][:280, :, None].repeat(3, 2)]) for n, rgb in enumerate(views)]
    assert (drive(robot, [rgb.astype(np.uint8) for rgb in images]).confidence[14:] > 0).all()
    assert "covered lens" not in robot.problems()
