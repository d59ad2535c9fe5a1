import math
from dataclasses import replace

import cv2
import numpy as np
import pytest
from helpers import ASPHALT, PINHOLE, WATER, Robot, band, everywhere, view
from scipy.spatial.transform import Rotation, Slerp

from terrain_classifier.errors import GeometryError, NotYetError
from terrain_classifier.geometry.camera import Camera
from terrain_classifier.geometry.rig import Attitude
from terrain_classifier.geometry.transforms import Transform, TransformBuffer, pose_matrix, quaternion

K = np.reshape(PINHOLE.k, (3, 3)).astype(float)
POINTS = np.random.default_rng(0).uniform((-1, -1, 1.2), (1, 1, 3), (50, 3))
OPTICAL = Transform("link", "camera", 0, (0, 0, 0), (-0.5, 0.5, -0.5, 0.5))
LINK = Transform("base_link", "link", 0, (0, 0, 1), quaternion(pitch=math.radians(25)))


def pixels(calibration, width=640, height=480):
    return np.column_stack(Camera(calibration, width, height).project(*POINTS.T)) * (width, height) - 0.5


def assert_band_at(robot, near, far):
    """The map has water from `near` to `far`, to within a patch or so."""
    costs = [robot.cost(x) for x in (near - 0.3, near + 0.25, far - 0.25, far + 0.4)]
    assert max(costs[0], costs[3]) < 15 and min(costs[1:3]) > 80, costs


@pytest.mark.parametrize(
    ("model", "d"),
    [
        ("plumb_bob", ()),
        ("plumb_bob", (-0.2, 0.05, 0.002, -0.001, 0.01)),
        ("rational_polynomial", (0.5, -0.2, 0.001, 0.002, 0.01, 0.8, -0.1, 0.02)),
        ("equidistant", (0.05, -0.02, 0.003, -0.001)),
    ],
)
def test_distortion_matches_opencv(model, d):
    project = cv2.fisheye.projectPoints if model == "equidistant" else cv2.projectPoints
    expected = project(POINTS[None], np.zeros(3), np.zeros(3), K, np.array(d or [0.0] * 4))[0].reshape(-1, 2)
    np.testing.assert_allclose(pixels(replace(PINHOLE, model=model, d=d)), expected, atol=1e-4)


def test_p_serves_when_k_is_zero_or_the_image_is_rectified():
    p = (400, 0, 319.5, 0, 0, 400, 239.5, 0, 0, 0, 1, 0)
    np.testing.assert_allclose(pixels(replace(PINHOLE, k=(0,) * 9, p=p, model="")), pixels(PINHOLE))
    np.testing.assert_allclose(pixels(replace(PINHOLE, k=(9,) * 9, d=(-0.3,), p=p, rectified=True)), pixels(PINHOLE))


def test_binning_regions_and_smaller_images_scale_the_intrinsics():
    full = pixels(PINHOLE) + 0.5
    np.testing.assert_allclose(pixels(PINHOLE, 320, 240) + 0.5, full / 2)
    np.testing.assert_allclose(pixels(replace(PINHOLE, binning=(2, 1)), 320, 480) + 0.5, full / (2, 1))
    cropped = replace(PINHOLE, roi=(40, 100, 400, 200), binning=(2, 2))
    np.testing.assert_allclose(pixels(cropped, 200, 100) + 0.5, (full - (40, 100)) / 2)
    with pytest.raises(GeometryError, match="aspect ratio"):
        Camera(PINHOLE, 640, 360)


def test_ground_outside_the_view_is_not_folded_into_it():
    robot = Robot()
    robot.camera.calibration = replace(PINHOLE, d=(-0.15, 0, 0, 0, 0))
    robot.drive(everywhere(WATER), 1, speed=0)
    assert robot.cost(3) == 95 and robot.cost(1.5, 4.5) == robot.cost(-3) == 35


@pytest.mark.parametrize("seed", range(10))
def test_any_tree_of_transforms_composes_and_interpolates(seed):
    rng, buffer, poses = np.random.default_rng(seed), TransformBuffer(), {"f0": np.eye(4)}
    for number in range(1, 8):
        parent, ends, turns = (
            f"f{rng.integers(number)}",
            rng.normal(size=(2, 3)),
            Rotation.from_rotvec(rng.normal(size=(2, 3))),
        )
        for end in rng.permutation(2):
            rotation = tuple(turns[end].as_quat() * rng.choice([-1, 1]))
            buffer.add(Transform(f"/{parent}", f"f{number}", 5.0 + end / 4, tuple(ends[end]), rotation))
        step = np.eye(4)
        step[:3, :3], step[:3, 3] = Slerp([0, 1], turns)(0.3).as_matrix(), 0.7 * ends[0] + 0.3 * ends[1]
        poses[f"f{number}"] = poses[parent] @ step
    for a in poses:
        for b in poses:
            np.testing.assert_allclose(buffer.lookup(a, b, 5.075), np.linalg.inv(poses[a]) @ poses[b], atol=1e-6)
    with pytest.raises(NotYetError):
        buffer.lookup("f0", "f7", 5.3)


def test_a_loop_of_frames_is_named():
    buffer = TransformBuffer()
    for parent, child in ("ab", "ba"):
        buffer.add(Transform(parent, child, 0, (0, 0, 0), (0, 0, 0, 1)), static=True)
    with pytest.raises(GeometryError, match="loop"):
        buffer.lookup("a", "b")


def test_euler_angles_follow_rep_103():
    expected = Rotation.from_euler("xyz", [0.1, 0.2, 0.3]).as_matrix()
    np.testing.assert_allclose(pose_matrix((0, 0, 0), quaternion(0.1, 0.2, 0.3))[:3, :3], expected)


def test_the_camera_is_placed_by_tf():
    robot = Robot(camera_height=0)
    robot.pipeline.observe_transforms([LINK, OPTICAL], static=True)
    robot.drive(band(2, 3), 1, speed=0)
    assert_band_at(robot, 2, 3)


def test_a_frame_that_is_not_optical_is_named_and_can_be_replaced():
    for settings in ({}, {"camera_frame": "camera"}):
        robot = Robot(camera_height=0, **settings)
        robot.pipeline.observe_transforms([LINK, OPTICAL], static=True)
        robot.odometry()
        robot.show(view(band(2, 3)), frame="link")
        assert ("not an optical frame" in robot.problems().get("bad transform", "")) != bool(settings)
        assert robot.cost(2.5) == (95 if settings else 35)


def test_a_base_frame_above_the_ground():
    robot = Robot(camera_height=0, base_height=0.4)
    robot.pipeline.observe_transforms([LINK._replace(translation=(0, 0, 0.6)), OPTICAL], static=True)
    robot.drive(band(2, 3), 1, speed=0)
    assert_band_at(robot, 2, 3)


def test_a_rear_camera_mounted_upside_down():
    robot = Robot(camera_yaw=180, camera_roll=180, camera_x=-0.5)
    robot.odometry()
    robot.show(view(band(-3.5, -2.5), x=-0.5, yaw=math.pi)[::-1, ::-1])
    assert_band_at(robot, -3.5, -2.5)


def test_the_imu_gives_the_pitch_that_planar_odometry_lacks():
    robot, nod = Robot(use_imu=True), math.radians(8)
    robot.pipeline.observe_transforms(
        [Transform("base_link", "imu", 0, (0, 0, 0), quaternion(roll=math.pi))], static=True
    )
    robot.odometry()
    robot.show(view(band(2, 3), x=math.sin(nod), height=math.cos(nod), pitch=33))
    assert robot.cost(2.5) == 35
    robot.pipeline.observe_attitudes([Attitude("imu", robot.now, quaternion(math.pi, nod, yaw=2))])  # yaw is ignored
    assert_band_at(robot, 2, 3)


def test_a_hill_is_followed_where_odometry_has_height():
    robot, slope = Robot(), 0.15
    rise = math.atan(slope)
    for step in range(40):
        robot.now, robot.pose = robot.now + 0.1, (step / 10, 0, 0)
        robot.odometry(z=slope * step / 10, pitch=-rise)
        robot.show(
            view(
                band(6, 7),
                step / 10 - math.sin(rise),
                height=1 / math.cos(rise),
                pitch=25 - math.degrees(rise),
                slope=slope,
            )
        )
    assert_band_at(robot, 6, 7)


def test_a_nearly_straight_track_does_not_tilt_the_ground_sideways():
    robot = Robot()
    for step in range(12):  # a fast robot that drifts 4 cm aside and up on every other step
        robot.now, robot.pose = robot.now + 0.3, (3.0 * step, 0.04 * (step % 2), 0)
        robot.odometry(z=0.04 * (step % 2))
        robot.show(view(band(36, 37), *robot.pose))
    assert [robot.cost(x, y) // 25 for y in (-2, 2) for x in (35.6, 36.5, 37.6)] == [0, 3, 0] * 2


def test_late_stamps_are_corrected_by_the_offset():
    robot = Robot(stamp_offset=-0.4)
    for step in range(25):
        robot.now, robot.pose = robot.now + 0.1, (step / 5, 0, 0)
        robot.odometry()
        robot.show(view(band(6, 7), step / 5 - 0.8))
    assert_band_at(robot, 6, 7)


def test_a_webcam_gives_a_single_frame_costmap_in_the_base_frame():
    robot = Robot(camera_fov=math.degrees(2 * math.atan(320 / 400)))
    robot.camera.calibration = replace(PINHOLE, k=(0,) * 9)
    robot.show(view(band(2, 3)))
    assert robot.pipeline.tick().costmap.frame_id == "base_link"
    assert_band_at(robot, 2, 3)
    robot.now += 0.1
    robot.show(view(everywhere(ASPHALT)))
    assert robot.cost(2.5) == 0
