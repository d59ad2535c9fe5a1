"""Each fault must turn the outputs cautious within a second, be named, and be recovered from."""

import math
from dataclasses import replace

import numpy as np
import pytest
from helpers import ASPHALT, PINHOLE, Robot, band, everywhere, view

from terrain_classifier.geometry.camera import Calibration
from terrain_classifier.policy.gait import Advice

CAUTIOUS, CRUISING = Advice("unknown", "unknown", "crawl", 20), Advice("asphalt", "asphalt", "road", 100)
GROUND = band(2, 3)


@pytest.fixture
def robot():
    robot = Robot()
    assert robot.drive(GROUND, 7)[-1].advice == CRUISING and not robot.problems()
    return robot


def assert_recovers(robot):
    outputs = robot.drive(everywhere(ASPHALT), 5)
    assert not outputs[9].reports and outputs[-1].advice == CRUISING


def assert_cautious(robot, outputs, problem, detail=""):
    assert outputs[-1].advice == CAUTIOUS and detail in robot.problems()[problem]
    assert robot.cost(2.5) == 95  # the grids keep their hazards


def test_start_up_is_cautious_and_gives_nav2_a_first_grid():
    outputs = Robot().pipeline.tick()
    assert outputs.advice == CAUTIOUS and (outputs.costmap.values == 35).all()


def test_the_camera_stops(robot):
    assert_cautious(robot, robot.drive(GROUND, 0.8, speed=0, camera=False), "no camera")
    assert_recovers(robot)


def test_the_view_goes_blind(robot):
    assert_cautious(
        robot, robot.drive(everywhere(255), 0.2) + [tick_after(robot, view(GROUND) * 0 + 255)], "blind view"
    )
    assert_recovers(robot)


def tick_after(robot, labels, **options):
    robot.now += 0.1
    robot.odometry()
    robot.show(labels, **options)
    return robot.pipeline.tick()


def test_the_transforms_stop(robot):
    assert_cautious(robot, robot.drive(GROUND, 0.8, speed=0, odometry=False), "no transform", "base_link")
    assert_recovers(robot)


def test_the_transforms_are_not_finite(robot):
    good, robot.pose = robot.pose, (math.nan, 0, 0)
    assert_cautious(robot, robot.drive(GROUND, 0.8, speed=0), "bad transform", "not finite")
    robot.pose = good
    assert_recovers(robot)


def test_the_calibration_changes(robot):
    robot.camera.calibration = replace(PINHOLE, height=360)
    assert_cautious(robot, robot.drive(GROUND, 0.8, speed=0), "bad calibration", "aspect ratio")
    robot.camera.calibration = replace(PINHOLE, k=(0,) * 9)
    assert_cautious(robot, robot.drive(GROUND, 0.8, speed=0), "no calibration", "all zeros")
    robot.camera.calibration = PINHOLE
    assert_recovers(robot)


def test_the_stamps_freeze(robot):
    frozen = robot.now
    assert_cautious(robot, [tick_after(robot, view(GROUND, 7), stamp=frozen) for _ in range(9)], "bad image", "stamps")
    assert_recovers(robot)


def test_pausing(robot):
    robot.pipeline.paused = True
    assert_cautious(robot, robot.drive(GROUND, 0.2, speed=0), "paused")
    robot.pipeline.paused = False
    assert_recovers(robot)


def test_a_frame_waits_for_transforms_that_come_after_it():
    robot = Robot()
    for _ in range(10):
        robot.now += 0.1
        robot.odometry(robot.now - 0.3)
        robot.show(view(GROUND))
    assert robot.cost(2.5) == 95 and not robot.problems()


def test_missing_transforms_are_named():
    robot = Robot(camera_height=0)
    robot.drive(GROUND, 1, odometry=False)
    assert "remapped into a namespace" in robot.problems()["no transform"]
    robot.drive(GROUND, 1)
    assert "nothing joins 'base_link' to 'camera'" in robot.problems()["no transform"]


def test_time_going_back_clears_the_map(robot):
    robot.now -= 6
    robot.drive(GROUND, 0.4, speed=0)
    assert "map reset" in robot.problems() and robot.cost(2.5) == 35
    assert_recovers(robot)


def test_time_jumping_ahead_keeps_the_map(robot):
    robot.now += 1e6
    assert_recovers(robot)
    assert robot.cost(2.5) == 95


def test_stamps_that_stay_at_zero_mean_now():
    robot = Robot()
    for step in range(80):
        robot.now, robot.pose = robot.now + 0.1, (min(step, 69) / 10, 0, 0)
        if step < 70:
            robot.odometry(stamp=0)
        robot.show(view(GROUND, *robot.pose), stamp=0)
        outputs = robot.pipeline.tick()
        assert step != 69 or outputs.advice == CRUISING
    assert_cautious(robot, [outputs], "no transform")


def test_an_odometry_reset_clears_the_map(robot):
    robot.pose = 0, 0, 0
    robot.drive(everywhere(ASPHALT), 0.4, speed=0, camera=False)
    assert "odometry jumped" in robot.problems()["map reset"] and robot.cost(2.5) == 35
    assert_recovers(robot)


@pytest.mark.parametrize("speed", [0, 1, 10])
def test_a_small_odometry_jump_clears_the_map(speed):
    robot = Robot()
    robot.drive(GROUND, 2, speed)
    robot.pose = robot.pose[0], 2.4, 0
    robot.drive(everywhere(ASPHALT), 0.4, speed)
    assert "map reset" in robot.problems() and robot.pipeline.grid(100).values.max() == 35


def test_a_sudden_start_is_no_jump(robot):
    assert not any(out.reports for out in robot.drive(GROUND, 1, speed=12)) and robot.pipeline.grid(60).at(2.5, 0) == 95


@pytest.mark.parametrize("shift", [-1e9, -20, -2, -0.3, 0.3, 2, 1e6])
@pytest.mark.parametrize("kind", ["image", "transform"])
def test_one_message_with_an_odd_stamp_never_costs_the_map(robot, kind, shift):
    stamp = max(robot.now + shift, 0)
    robot.show(view(GROUND, 7), stamp) if kind == "image" else robot.odometry(stamp)
    assert {out.advice for out in robot.drive(GROUND, 2)} == {CRUISING} and robot.cost(2.5) == 95


@pytest.mark.parametrize("pose", [(0, 0, 0), (7, 30, 0), (7, 0, 3)])
def test_one_wild_pose_never_costs_the_map(robot, pose):
    true, robot.pose = robot.pose, pose
    robot.odometry(robot.now + 0.05)
    robot.pose = true
    assert {out.advice for out in robot.drive(GROUND, 2)} == {CRUISING} and robot.cost(2.5) == 95


def test_late_transforms_are_named_with_their_whole_delay():
    robot = Robot()
    for _ in range(20):
        robot.now += 0.1
        robot.odometry(robot.now - 0.9)
        robot.show(view(GROUND))
    assert "0.90 s older" in robot.problems()["no transform"]


def test_going_on_after_a_pause_raises_no_alarm(robot):
    robot.pipeline.paused = True
    robot.drive(GROUND, 3, speed=0)
    robot.pipeline.paused = False
    assert set(robot.problems()) == {"paused"}


def test_images_that_are_never_labelled_are_named(robot):
    for _ in range(9):
        robot.now += 0.1
        robot.odometry()
        robot.pipeline.admit(robot.camera, robot.now)
    assert_cautious(robot, [robot.pipeline.tick()], "inference stopped")


@pytest.mark.parametrize(("max_rate", "every"), [(1, 1), (0, 10)])
def test_one_image_a_second_is_enough(max_rate, every):
    robot = Robot(max_rate=max_rate)
    outputs = []
    for step in range(80):
        robot.drive(GROUND, 0.1, camera=step % every == 0)
        outputs.append(robot.pipeline.tick())
    assert not any(out.reports for out in outputs[25:]) and {out.advice for out in outputs[60:]} == {CRUISING}


@pytest.mark.parametrize(("width", "height"), [(640, 480), (1280, 960), (160, 120)])
def test_a_calibration_for_another_size_is_refused(width, height):
    for field_of_view in (0, 77.3):
        robot = Robot(camera_fov=field_of_view)
        robot.camera.calibration = Calibration(width, height, (277, 0, 160, 0, 277, 120, 0, 0, 1))
        robot.drive(GROUND, 1, speed=0)
        assert ("cannot fit" in robot.problems().get("bad calibration", "")) == (not field_of_view)
        assert robot.cost(2.5) == (95 if field_of_view else 35)


def test_a_classifier_that_is_handed_over_takes_the_least_confidence_of_the_settings(scene):
    unknown = [np.mean(Robot(min_confidence=least).photograph(scene).labels == 255) for least in (0.99, 0)]
    assert unknown[0] > unknown[1] + 0.1


@pytest.mark.parametrize(("limit", "expected"), [(0, 90), (10, 30), (20, 60), (30, 90)])
def test_the_rate_limit(limit, expected):
    robot = Robot(max_rate=limit)
    assert sum(robot.pipeline.admit(robot.camera, 50 + frame / 30) for frame in range(90)) == expected
    assert robot.pipeline.admit(robot.camera, 1)  # time went back


def test_a_fast_camera_is_mapped_ten_times_a_second():
    robots = {10: Robot(), 30: Robot()}
    for rate, robot in robots.items():
        for _ in range(rate):
            robot.now += 1 / rate
            robot.odometry()
            robot.show(view(GROUND))
    assert robots[10].terrain.revisits == robots[30].terrain.revisits > 0 and not robots[30].problems()
