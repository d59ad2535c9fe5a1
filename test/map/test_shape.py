"""Range sensors on the simulated robot, against the scenes' exact truth."""

import numpy as np
import pytest
from helpers import CLASSES, GRASS, OBSTACLE
from range_helpers import Rover, cells, with_boxes, world_of

from terrain_classifier.common.files import share_directory
from terrain_classifier.sources.simulation.scene import read_scene
from terrain_classifier.sources.simulation.world import World

HAZARD, LANE = 75, (-0.3, 1.3)
either_sensor = pytest.mark.parametrize("sensor", ["depth", "points"])


def rising(*rises):
    return with_boxes(rises=[dict(zip(("axis", "span", "height"), rise, strict=True)) for rise in rises], straight=50)


def hazards(outputs):
    return max(np.count_nonzero(out.costmap.values >= HAZARD) for out in outputs)


@either_sensor
@pytest.mark.parametrize("scene", ["kerb", "ditch", "stairs", "kerb up"])
def test_an_edge_is_marked_from_two_metres_away(scene, sensor):
    robot = Rover(rising(("x", (7, 7), 0.1)) if scene == "kerb up" else world_of(scene), sensor)
    advice = robot.go(5)[-1].advice
    assert (robot.costs((6.8, 7.6), LANE).max(axis=1) >= HAZARD).all() and robot.costs((3, 6.5), (0, 1)).max() < 35
    assert (advice.speed, advice.gait) == (20, "crawl") and advice.reason in ("a drop ahead", "a step ahead")


@either_sensor
def test_a_kerb_beside_the_robot_is_marked_along_its_length(sensor):
    robot = Rover(rising(("y", (1.8, 1.8), -0.12)), sensor)
    robot.go(5)
    assert np.mean(robot.costs((4, 8), (1.5, 2.3)).max(axis=0) >= HAZARD) > 0.9


@either_sensor
def test_a_ramp_is_neither_a_wall_nor_a_pit_and_slows_the_robot(sensor):
    outputs = Rover(world_of("ramp"), sensor).go(16)
    assert hazards(outputs) == 0 and not any(out.reports for out in outputs)
    assert outputs[25].advice.reason.startswith("a slope") and 20 < outputs[25].advice.speed < 80


@either_sensor
def test_a_slope_past_the_profiles_limit_is_a_hazard(sensor):
    for profile, is_hazard in (("delivery", True), ("tracked", False)):
        robot = Rover(rising(("x", (5, 9), 1.15)), sensor, profile=profile)  # 16 degrees
        robot.go(3)
        assert (np.median(robot.costs((5.8, 7), LANE)) >= HAZARD) == is_hazard


@either_sensor
@pytest.mark.parametrize("scene", ["hills", "side_slope"])
def test_labels_go_onto_the_measured_ground(scene, sensor):
    world = world_of(scene)
    robot, ids = Rover(world, sensor), np.array([CLASSES.index(name) for name in world.names])
    path, points = np.array([out.position for out in robot.go(13)]), cells((-3, 15), (-5, 12))
    points = points[np.linalg.norm(points[:, None] - path, axis=2).min(axis=1) < 5]
    layers = robot.terrain.cells_at(points)
    seen, measured = layers["weight"] > 0, layers["support"] == 2
    right = np.mean((layers["probabilities"].argmax(axis=1) == ids[world.ground_at(*points.T)])[seen])
    print(f"{right:.1%} of {seen.sum()} cells")
    assert seen.sum() > 8000 and right >= 0.95
    assert np.percentile(np.abs(layers["height"] - world.scene.height_at(*points.T))[measured], 95) < 0.06


@either_sensor
def test_a_thing_is_labelled_where_it_stands_and_hides_what_is_behind(sensor):
    robot = Rover(with_boxes(("obstacle", (4, 4.5), (0, 1), (0, 0.5))), sensor)
    robot.go(2, speed=0)
    assert (robot.costs((3.8, 4.2), (0.2, 0.8)).max(axis=1) == 100).all() and robot.costs((2, 3.6), LANE).max() < 35
    assert OBSTACLE in robot.probabilities(cells((3.9, 4.2), (0.3, 0.7))).argmax(axis=1)
    assert not robot.probabilities(cells((5, 7.5), (0.4, 0.6))).any()


@pytest.mark.parametrize(("underside", "is_hazard"), [(1.7, False), (1.1, True)])
def test_an_overhang_above_the_robot_is_no_obstacle(underside, is_hazard):
    robot = Rover(with_boxes(("obstacle", (4, 6), (-3, 3), (underside, 2.5))), "points")
    robot.go(2, speed=0)
    assert (robot.costs((3.8, 6), LANE).max() >= HAZARD) == is_hazard


@either_sensor
def test_a_thing_that_has_moved_is_cleared_when_its_place_is_seen_free(sensor):
    robot = Rover(with_boxes(("obstacle", (4, 4.4), (0, 1), (0, 1.7))), sensor)
    assert hazards(robot.go(3, speed=0)) > 8
    robot.world = with_boxes()
    assert hazards(robot.go(1.4, speed=0)[-1:]) == 0


def test_ground_inside_the_sensors_least_range_is_never_cleared():
    robot = Rover(with_boxes(("obstacle", (4, 4.2), (-0.8, -0.6), (0, 0.15))), "points")
    robot.go(2)
    robot.go(2, spoil=lambda points: np.where(np.linalg.norm(points, axis=2, keepdims=True) < 2.6, np.nan, points))
    assert robot.costs((3.9, 4.3), (-0.9, -0.5)).max() >= HAZARD


@either_sensor
@pytest.mark.parametrize(
    ("name", "profile", "passes"),
    [("grass", "legged", True), ("obstacle", "legged", False), ("grass", "wheeled", False)],
)
def test_a_profile_may_go_through_knee_high_grass_and_never_through_a_rock(name, profile, passes, sensor):
    robot = Rover(with_boxes((name, (4, 5.5), (-1, 2), (0, 0.4))), sensor, profile=profile)
    robot.go(2)
    assert (robot.costs((3.5, 6.5), LANE).max() < HAZARD) == passes
    assert (robot.probabilities(np.array([[4.05, 0.5]])).argmax() == GRASS) == (name == "grass")


def test_a_ditch_in_grass_that_the_robot_may_go_through_is_still_a_hazard():
    robot = Rover(World(read_scene("ditch", areas=[{"ground": "grass"}])), "points", profile="legged")
    robot.go(5)
    assert (robot.costs((6.8, 7.6), LANE).max(axis=1) >= HAZARD).all()


def test_rough_ground_costs_more_and_slows_the_robot():
    def bumpy(points):
        points[..., 2] += 0.05 * np.sin(15 * points[..., 0]) * np.sin(15 * points[..., 1])
        return points

    robot = Rover(rising(), "points", profile="tracked")
    smooth = robot.go(3)[-1].advice
    rough = robot.go(3, spoil=bumpy)[-1].advice
    assert rough.speed < smooth.speed and "rough ground" in rough.reason


def test_false_stereo_points_leave_no_lasting_hazard():
    def warped(depth):
        depth[:, :30] *= 0.5  # always, at the side
        return depth

    def blotched(depth):
        depth[100:120, 150:170] = 1.5
        return warped(depth)

    robot = Rover(rising(), "depth")
    assert hazards(robot.go(1, spoil=warped)) == 0
    robot.go(0.2, spoil=blotched)
    assert hazards(robot.go(1.4, spoil=warped)[-1:]) == 0


@pytest.mark.parametrize("rows", [np.s_[70:130], np.s_[:130]])
def test_missing_depth_is_not_a_drop(rows):
    def missing(depth):
        depth[rows] = 0
        return depth

    robot = Rover(rising(), "depth")
    assert hazards(robot.go(1) + robot.go(3, spoil=missing)) == 0


def test_an_edge_with_nothing_beyond_it_slows_the_robot():
    robot = Rover(rising(("x", (7, 7), -30)), "depth")
    advice = robot.go(5.4)[-1].advice
    assert advice.speed == 20 and 55 < robot.costs((7, 7.5), (0.3, 0.7)).max() < HAZARD


def test_stairs_between_the_rings_of_a_sparse_lidar_slow_the_robot():
    robot = Rover(world_of("stairs"), "points")
    robot.reading = lambda: robot.world.scan(*robot.pose, rings=23)[4:-4]  # every 2 degrees, down to 14
    assert robot.go(5)[-1].advice.speed == 20 and robot.costs((6.3, 7.6), LANE).max(axis=1).min() > 55


def test_returns_from_the_robots_own_body_are_dropped():
    def with_mast(points):
        points[:8, :40] = (0.55, 0.1, -0.2)
        return points

    assert hazards(Rover(rising(), "points").go(2, spoil=with_mast)) == 0
    assert hazards(Rover(rising(), "points", body_radius=0.3).go(2, speed=0, spoil=with_mast)) > 0


@either_sensor
def test_a_range_sensor_that_stops_is_named_and_the_outputs_turn_cautious(sensor):
    robot = Rover(world_of("kerb"), sensor)
    assert robot.go(2.4)[-1].advice.speed == 80 and robot.go(0.8, speed=0.5)[-1].advice.ahead == "paving"
    last = robot.go(0.8, speed=0, send=lambda _: None)[-1]
    assert [(report.problem.value, report.sensor) for report in last.reports] == [("no range", f"/{sensor}")]
    assert (last.advice.ahead, last.advice.speed, last.advice.reason) == ("unknown", 20, f"no range: /{sensor}")
    assert robot.go(0.4, speed=0)[-1].advice.ahead == "paving"


def test_a_profile_without_limits_gets_safe_ones_and_may_turn_lethal_off(tmp_path):
    lines = (share_directory() / "config/profiles/legged.yaml").read_text().splitlines()
    for limits, cost in (("", 100), ("limits: {lethal: false}", 98)):
        (tmp_path / "mine.yaml").write_text("\n".join(limits if line.startswith("limits") else line for line in lines))
        robot = Rover(world_of("kerb"), "depth", profile=str(tmp_path / "mine.yaml"))
        robot.go(5)
        assert robot.costs((6.8, 7.6), LANE).max() == cost


def test_shape_is_remembered_far_behind_the_robot():
    robot = Rover(with_boxes(("obstacle", (4, 4.5), (2, 3), (0, 0.5)), straight=100), "points")
    robot.go(2)
    robot.go(6, speed=8)
    assert robot.terrain.nbytes and robot.pipeline.grid(120).at(4.05, 2.5) >= HAZARD
