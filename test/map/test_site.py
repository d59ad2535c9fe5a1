import math
import os
from pathlib import Path

import numpy as np
import pytest
from helpers import ASPHALT, CLASSES, WATER, Robot, band, everywhere, view
from range_helpers import Rover

from terrain_classifier.common.settings import Settings
from terrain_classifier.errors import MapError
from terrain_classifier.geometry.transforms import Transform, inverse, placed, pose_matrix, quaternion
from terrain_classifier.map.saved import read_map, write_map
from terrain_classifier.sources.simulation import robot as simulation
from terrain_classifier.sources.simulation.scene import read_scene
from terrain_classifier.sources.simulation.world import World

POND = np.array([5.0, 2.0])


def pond(x, y):
    return np.where(np.hypot(x - POND[0], y - POND[1]) < 0.6, WATER, ASPHALT)


def localise(robot, x=0.0, y=0.0, yaw=0.0, static=False):
    robot.pipeline.observe_transforms([Transform("map", "odom", robot.now, (x, y, 0), quaternion(yaw=yaw))], static)


def hazard_in(grid, map_from_odom):
    cells = np.argwhere(grid.values > 80)[:, ::-1]
    assert len(cells) > 50
    return placed(map_from_odom, (cells.mean(axis=0) + 0.5) * grid.resolution + grid.origin)


def loop(world, is_corrected, **settings):
    """Drive round 200 m with 2% of drift, and look away on coming back. Return where the pond is on the map."""
    robot, body = Robot(**settings), simulation.Robot(world, drift=0.02)
    body.pose = body._believed = np.zeros(3)
    for step in range(1015):
        robot.now += 0.1
        body.drive(2, math.tau / 100, 0.1)
        fix, odometry = body.transforms(robot.now)
        fix = fix if is_corrected(step) else fix._replace(translation=(0, 0, 0), rotation=quaternion())
        robot.pipeline.observe_transforms([fix, odometry])
        robot.show(view(pond, *body.pose) if step < 900 else np.full((30, 40), 255))
        if step % 2:
            costmap = robot.pipeline.tick().costmap
    return robot, hazard_in(costmap, pose_matrix(*fix[3:]))


@pytest.mark.parametrize("is_corrected", [lambda _: True, lambda step: step > 1005], ids=["always", "on closing"])
def test_after_a_loop_with_drift_a_hazard_is_in_its_place_and_again_after_a_restart(world, tmp_path, is_corrected):
    robot, found = loop(world, is_corrected)
    assert math.dist(found, POND) < 0.3
    write_map(tmp_path / "site.npz", robot.pipeline.snapshot())

    again = Robot(terrain_map=str(tmp_path / "site.npz"))
    again.drive(everywhere(ASPHALT), 1, speed=0)
    assert "not localised" in again.problems()
    localise(again, 7, -1, -2)
    last = again.drive(everywhere(ASPHALT), 2, speed=0, camera=False)[-1]
    assert math.dist(hazard_in(last.costmap, pose_matrix((7, -1, 0), quaternion(yaw=-2))), POND) < 0.3
    assert last.costmap.at(3, 0) == 0 and "not localised" not in again.problems()


def test_without_the_anchor_that_hazard_would_be_far_off(world):
    robot, body = Robot(), simulation.Robot(world, drift=0.02)
    for _ in range(1000):
        body.drive(2, math.tau / 100, 0.1)
    seen_at = placed(inverse(pose_matrix(*body.transforms(robot.now)[0][3:])), POND)
    assert math.dist(seen_at, POND) > 4


@pytest.mark.parametrize("jump", [(0.4, 0, 0), (3, -2, 0.5), (900, 900, 3)])
def test_the_ground_just_seen_stays_beside_the_robot_when_the_localiser_jumps(jump):
    robot = Robot()
    localise(robot)
    robot.drive(band(7, 8), 4)
    before = [robot.cost(x) for x in (6.6, 7.3, 7.7, 8.8)]
    assert before[0] < 5 and before[1] > 90
    for _ in range(3):
        localise(robot, *jump)
        robot.drive(band(7, 8), 0.2, speed=0, camera=False)
        assert [robot.cost(x) for x in (6.6, 7.3, 7.7, 8.8)] == pytest.approx(before, abs=5)
    points = robot.pipeline.cloud(20)
    assert points["x"][points["cost"] > 80].mean() == pytest.approx(7.5, abs=0.15)


def test_one_odd_localisation_moves_nothing():
    robot = Robot()
    localise(robot)
    robot.drive(band(3, 4), 10)
    before = robot.whole_map().values
    for x in (-7, 0):
        localise(robot, x)
        robot.drive(band(3, 4), 1, speed=0, camera=False)
    assert np.array_equal(robot.whole_map().values, before)


def test_a_localised_map_outlives_a_restart_of_the_odometry():
    robot = Robot()
    localise(robot)
    robot.drive(band(3, 4), 8)
    robot.pose = 0, 0, 0
    for _ in range(6):
        robot.drive(band(3, 4), 0.2, speed=0, camera=False)
        localise(robot, 8)
    assert robot.cost(-4.5) == 95


@pytest.fixture
def saved(tmp_path):
    robot = Robot()
    localise(robot)
    robot.drive(band(3, 4), 1)
    write_map(tmp_path / "site.npz", robot.pipeline.snapshot())
    return tmp_path / "site.npz"


def test_a_robot_that_always_starts_from_its_dock_needs_no_localiser(tmp_path):
    settings = {"map_frame": "odom", "terrain_map": str(tmp_path / "site.npz")}
    first = Robot(**settings)
    first.drive(band(3, 4), 8)
    write_map(tmp_path / "site.npz", first.pipeline.snapshot())
    first.pose = 0, 0, 0  # its odometry starts again
    for robot in (first, Robot(**settings)):
        assert robot.drive(everywhere(ASPHALT), 1, speed=0, camera=False)[-1].costmap.at(3.5, 0) == 95


def test_a_map_that_could_not_be_found_again_is_not_saved(saved):
    for robot in (Robot(), Robot(terrain_map=str(saved))):
        robot.drive(band(3, 4), 1)
        with pytest.raises(MapError, match="nothing places the odometry in 'map'"):
            robot.pipeline.snapshot()


def test_classes_are_matched_by_name(saved):
    tiles = read_map(saved, ("mud", "water", "asphalt"), Settings()).tiles.values()
    assert set(np.concatenate([tile.layers["probabilities"].argmax(axis=1) for tile in tiles])) == {1, 2}
    with pytest.raises(MapError, match="ground of water, which this model has no class for"):
        read_map(saved, ("mud", "asphalt"), Settings())


def test_a_map_opens_whole_under_a_smaller_cap(saved):
    robot = Robot(terrain_map=str(saved), map_memory=0)
    localise(robot, 500)
    robot.drive(everywhere(ASPHALT), 0.2, speed=0, camera=False)
    assert robot.whole_map().at(-496.5, 0) == 95


def test_a_map_that_does_not_fit_says_why(saved):
    with pytest.raises(MapError, match=r"saved with resolution 0\.1"):
        Robot(terrain_map=str(saved), resolution=0.2)
    whole = saved.read_bytes()
    np.savez(saved, **dict(np.load(saved)) | {"format_version": 2})
    with pytest.raises(MapError, match="its format is 2"):
        Robot(terrain_map=str(saved))
    for damaged in (b"", b"image: map.pgm", whole[:-100], whole[:1500] + bytes(200) + whole[1700:]):
        saved.write_bytes(damaged)
        with pytest.raises(MapError, match="not a terrain map, or is damaged"):
            Robot(terrain_map=str(saved))


def test_a_save_that_fails_leaves_the_old_file(saved, monkeypatch):
    def fail(_):
        raise OSError("no power")

    before, content = saved.read_bytes(), read_map(saved, CLASSES[::-1], Settings())
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(MapError, match="no power"):
        write_map(saved, content)
    assert saved.read_bytes() == before and list(saved.parent.iterdir()) == [saved]


def test_measured_hazards_are_saved_and_open_without_a_range_sensor(tmp_path):
    rover = Rover(World(read_scene("ditch")), "points", map_frame="odom")
    rover.go(5)
    write_map(tmp_path / "site.npz", rover.pipeline.snapshot())
    robot = Robot(map_frame="odom", terrain_map=str(tmp_path / "site.npz"))
    robot.drive(everywhere(ASPHALT), 1, speed=0)
    assert max(robot.cost(x, 0.5) for x in np.arange(6.9, 7.6, 0.1)) == 100


def test_a_map_of_format_1_opens():
    robot = Robot(terrain_map=str(Path(__file__).parents[1] / "saved/map_1.npz"))
    localise(robot)
    robot.drive(everywhere(ASPHALT), 0.2, speed=0, camera=False)
    assert (robot.cost(2), robot.cost(3.5), robot.cost(-3)) == (0, 95, 35)
