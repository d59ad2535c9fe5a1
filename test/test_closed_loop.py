"""A simple planner and controller drive the simulated robot on the pipeline's outputs, as Nav2 would."""

import math

import numpy as np
import pytest
from skimage.graph import route_through_array

from terrain_classifier.common.settings import Settings
from terrain_classifier.geometry.transforms import inverse, placed, pose_matrix
from terrain_classifier.pipeline import TICK, Pipeline
from terrain_classifier.sensors.messages import Plan
from terrain_classifier.sources.plain import header
from terrain_classifier.sources.simulation.encode import encode_depth, encode_image
from terrain_classifier.sources.simulation.robot import Robot, ground_shares, touches_hazard
from terrain_classifier.sources.simulation.scene import read_scene
from terrain_classifier.sources.simulation.world import DEPTH_CALIBRATION, MOUNT, OPTICAL, SMALL_CALIBRATION, World

TOP_SPEED, TOP_TURN, CARROT = 0.8, 1.0, 0.7  # m/s, rad/s and m


def plan(mask, start, goal):
    """Return the cheapest way, with cells priced as by NavFn."""
    prices = np.where(mask.values == 100, -1, 50 + 0.8 * 2.54 * mask.values.astype(float))
    ends = (((np.array(end) - mask.origin) / mask.resolution).astype(int)[::-1] for end in (start, goal))
    return (np.array(route_through_array(prices, *ends)[0])[:, ::-1] + 0.5) * mask.resolution + mask.origin


def steer(way, limit):
    """Pursue a way that is given in the robot's frame."""
    way = way[np.hypot(*way.T).argmin() :]
    x, y = next((point for point in way if math.hypot(*point) > CARROT), way[-1])
    if abs(math.atan2(y, x)) > 0.8:
        return 0, math.copysign(TOP_TURN, y)
    return TOP_SPEED * limit / 100, TOP_SPEED * limit / 100 * 2 * y / (x * x + y * y)


def navigate(name, seconds, uses_terrain=True):
    """Return the world and the track of a robot that must reach its goal in this time."""
    scene, now = read_scene(name), 100.0
    robot = Robot(world := World(scene, SMALL_CALIBRATION), drift=0.02)
    chosen = {"global_mask": True, "use_map": False, "global_size": 32, "depth": scene.range_sensors}
    pipeline = Pipeline(Settings().changed(chosen | scene.parameters), lambda: now)
    (camera,), way = pipeline.cameras, None
    pipeline.observe_transforms([MOUNT, OPTICAL], static=True)
    for stream in pipeline.streams:
        stream.calibration = SMALL_CALIBRATION if stream is camera else DEPTH_CALIBRATION

    while math.dist(robot.pose[:2], scene.goal[:2]) > 0.3:
        now += TICK
        assert now < 100 + seconds, f"the robot is still at {robot.pose}"
        pipeline.observe_transforms(transforms := robot.transforms(now))
        for sensor in pipeline.range_sensors:
            pipeline.admit(sensor, now)
            pipeline.observe_points(sensor, encode_depth(world.depth(*robot.pose.tolist()), header(OPTICAL.child, now)))
        pipeline.admit(camera, now)
        image = encode_image(world.photograph(*robot.pose.tolist()), "rgb8", header(OPTICAL.child, now))
        pipeline.observe(camera, pipeline.label_image(camera, image)[1])
        outputs = pipeline.tick()

        odom_from_map, base_from_odom = (inverse(pose_matrix(*transform[3:])) for transform in transforms)
        if mask := outputs.global_mask:
            mask.values[:] *= uses_terrain
            way = plan(mask, outputs.position, placed(odom_from_map, np.array(scene.goal[:2])))
            pipeline.observe_plan(Plan("odom", way))
        robot.drive(*steer(placed(base_from_odom, way), outputs.advice.speed), TICK)
    return world, np.array(robot.track)


def length(track):
    return np.hypot(*np.diff(track[:, :2], axis=0).T).sum()


def test_the_paved_way_round_is_taken_and_only_because_of_the_terrain():
    assert ground_shares(*navigate("way_round", 45))["paving"] >= 0.9
    assert ground_shares(*navigate("way_round", 45, uses_terrain=False))["paving"] < 0.3


@pytest.mark.parametrize("name", ["hazard", "pit"])
def test_no_wheel_touches_a_hazard_across_the_way(name):
    assert not touches_hazard(*navigate(name, 60))


def test_a_planner_that_ignores_the_terrain_does_touch_it():
    assert touches_hazard(*navigate("hazard", 60, uses_terrain=False))


@pytest.mark.parametrize(
    ("name", "seconds", "metres"), [("goal_on_grass", 25, 8.6), ("costly_field", 35, 7.1), ("goal_behind", 20, 7.3)]
)
def test_the_goal_is_reached_without_wandering(name, seconds, metres):
    assert length(navigate(name, seconds)[1]) < metres
