import numpy as np
import pytest
from helpers import (
    ASPHALT,
    CLASSES,
    GRASS,
    OBSTACLE,
    SKY,
    VEGETATION,
    WATER,
    Robot,
    band,
    certain,
    everywhere,
    save_photo,
    view,
)

from terrain_classifier.common.files import share_directory
from terrain_classifier.geometry.camera import Calibration
from terrain_classifier.geometry.transforms import Transform, quaternion
from terrain_classifier.sensors.messages import OCCUPANCY_GRID
from terrain_classifier.sources.plain import build
from terrain_classifier.sources.simulation.world import CALIBRATION, MOUNT, OPTICAL


@pytest.fixture(scope="module")
def driven(world):
    """A robot that has been given the true labels of the whole simulated drive, and its path."""
    robot, ids = Robot(camera_height=0), np.array([CLASSES.index(name) for name in world.names])
    robot.camera.calibration = CALIBRATION
    robot.pipeline.observe_transforms([MOUNT, OPTICAL], static=True)
    path = [world.robot(step / 5) for step in range(round(5 * world.scene.seconds))]
    for robot.pose in path:
        robot.now += 0.2
        robot.odometry()
        robot.show(ids[world.render(*robot.pose)[1][8::16, 8::16]], frame=OPTICAL.child)
    return robot, np.array(path)[:, :2], ids


def cells(x, y):
    return np.stack(np.meshgrid(np.arange(*x, 0.1) + 0.05, np.arange(*y, 0.1) + 0.05), axis=-1).reshape(-1, 2)


def test_seen_ground_within_five_metres_gets_its_true_class(world, driven):
    robot, path, ids = driven
    points = cells((-3, 15), (-5, 12))
    points = points[np.linalg.norm(points[:, None] - path, axis=2).min(axis=1) < 5]
    probabilities = robot.probabilities(points)
    seen = probabilities.any(axis=1)
    right = np.mean((probabilities.argmax(axis=1) == ids[world.ground_at(*points.T)])[seen])
    print(f"{right:.1%} of {seen.sum()} cells")
    assert seen.sum() > 8000 and right >= 0.97


def test_the_box_marks_its_foot_and_leaves_no_streak(world, driven):
    robot, box = driven[0], world.scene.boxes[0]
    points = cells((0, 20), (-5, 10))
    marked = points[robot.probabilities(points)[:, OBSTACLE] > 0.3]
    assert len(marked) >= 12
    assert np.abs(marked - (np.mean(box.x), np.mean(box.y))).max() < 1
    assert not robot.probabilities(cells((11.5, 13), (0.45, 0.65))).any()  # what it hides stays unseen


def test_the_default_model_puts_the_box_on_the_costmap(world, classifier):
    robot = Robot(camera_height=0)
    robot.camera.calibration = CALIBRATION
    robot.pipeline.observe_transforms([MOUNT, OPTICAL], static=True)
    for step in range(15, 65):
        robot.now, robot.pose = robot.now + 0.2, world.robot(step / 5)
        robot.odometry()
        result = classifier.classify(world.render(*robot.pose)[0])
        robot.show(result, robot.now, OPTICAL.child)
    costmap = robot.pipeline.tick().costmap
    assert sum(costmap.at(*cell) > 60 for cell in cells((9.7, 11), (0.2, 1))) >= 8


def test_cost_is_expected_over_the_probabilities():
    robot, result = Robot(), certain(np.full((30, 40), ASPHALT))
    result.probabilities[..., [ASPHALT, WATER, SKY]] = 0.48, 0.32, 0.2
    robot.odometry()
    robot.show(result, robot.now, "camera")
    assert robot.cost(2) == round(0.4 * 95)


@pytest.mark.parametrize("profile", ["wheeled", "tracked", "legged", "delivery"])
def test_path_is_cheaper_than_unseen_and_unseen_than_hazard(profile):
    robot = Robot(profile=profile)
    robot.drive(band(2, 3), 1, speed=0)
    assert robot.cost(1.5) < robot.cost(-3) < robot.cost(2.5) <= 98


def test_a_far_glimpse_does_not_undo_a_near_look():
    robot = Robot()
    robot.drive(band(1, 2.5), 2, speed=0)
    robot.drive(band(1, 2.5), 2.5, speed=-2, camera=False)
    robot.drive(everywhere(ASPHALT), 1, speed=0)
    assert robot.cost(1.6) > 85


def test_lethal_is_opt_in_needs_lasting_evidence_and_spares_the_robot(tmp_path):
    text = (share_directory() / "config/profiles/wheeled.yaml").read_text()
    (tmp_path / "mine.yaml").write_text(text.replace("{cost: 95,", "{lethal: true, cost: 95,"))
    stock, robot = Robot(), Robot(profile=str(tmp_path / "mine.yaml"))
    stock.drive(band(2, 4), 3, speed=0)
    robot.drive(band(2, 4), 0.4, speed=0)
    assert stock.cost(3) == robot.cost(3) == 95
    robot.drive(band(2, 4), 2, speed=0)
    assert robot.cost(3) == 100
    robot.drive(band(2, 4), 3)
    assert robot.cost(3) == robot.cost(3.35) == 98 and robot.cost(3, 1) == 100


def with_person(column):
    labels = view(everywhere(ASPHALT))
    labels[:14, max(column, 0) : max(column + 4, 0)] = OBSTACLE
    return labels


def show_for(robot, labels, seconds):
    for _ in range(round(10 * seconds)):
        robot.now += 0.1
        robot.odometry()
        robot.show(labels)
    return robot.pipeline.tick().costmap


def test_a_mark_stays_until_the_ground_there_is_seen_free():
    robot = Robot()
    assert show_for(robot, with_person(18), 0.3).at(2.5, 0) == 98  # as short a glimpse as of a parked car
    robot.drive(everywhere(ASPHALT), 0.6, speed=0, turn=5, camera=False)
    robot.drive(everywhere(ASPHALT), 10, speed=0)
    assert robot.cost(2.5) == 98
    robot.drive(everywhere(ASPHALT), 0.6, speed=0, turn=-5, camera=False)
    assert robot.drive(everywhere(ASPHALT), 4, speed=0)[-1].costmap.values.max() == 35


def test_ground_that_shows_through_or_above_an_upright_thing_stays_unseen():
    labels = view(everywhere(ASPHALT))
    labels[12:14, 10:30] = labels[9, 10:30] = OBSTACLE  # a railing at 2.4 m
    costmap = show_for(Robot(), labels, 1)
    assert [costmap.at(x, 0) for x in (1.8, 2.5, 3.1, 5, 7)] == [0, 98, 35, 35, 35] and costmap.at(5, 3.2) == 0


def test_one_stray_patch_marks_its_ground_and_hides_nothing():
    labels = view(everywhere(ASPHALT))
    labels[13, 19] = OBSTACLE
    costmap = show_for(Robot(), labels, 1)
    assert (costmap.at(2.5, 0.05), costmap.at(4, 0.05)) == (98, 0)


@pytest.mark.parametrize(("height", "seen", "unseen"), [(0.27, 2.4, 2.9), (0.6, 5.6, 6.2)])
def test_trust_ends_where_a_patch_covers_too_much_ground(height, seen, unseen):
    robot = Robot(camera_height=height, camera_pitch=0)
    costmap = show_for(robot, view(everywhere(ASPHALT), height=height, pitch=0), 1)
    assert (costmap.at(seen, 0), costmap.at(unseen, 0)) == (0, 35)


@pytest.mark.parametrize(("foot_row", "worst"), [(10, 95), (15, 35)])
def test_a_bush_on_rising_ground_is_marked_and_trees_on_the_horizon_are_not(foot_row, worst):
    labels = np.full((30, 40), ASPHALT)
    labels[:foot_row] = VEGETATION
    assert show_for(Robot(camera_height=0.3, camera_pitch=0), labels, 1).values.max() == worst


def test_the_robots_own_body_is_masked(tmp_path, scene):
    mask = np.zeros((48, 64), np.uint8)
    mask[40:] = 255
    labels = Robot(body_mask=str(save_photo(tmp_path / "body.png", mask))).photograph(scene).labels
    assert (labels[25:] == 255).all() and np.mean(labels[:25] == 255) < 0.2


def test_the_global_mask_has_the_maps_geometry_remembers_and_stays_on_it():
    robot, values = Robot(global_mask=True), np.zeros((400, 1200), np.int8)
    values[220:] = -1
    info = {"width": 1200, "height": 400, "resolution": 0.05, "origin": {"position": {"x": -10.0, "y": -10.0}}}
    robot.pipeline.observe_map(build(OCCUPANCY_GRID, {"info": info, "data": values.ravel()}))
    robot.pipeline.observe_transforms([Transform("map", "odom", 1, (0, 0, 0), quaternion())], static=False)

    def mask(seconds, speed):
        return [out.global_mask for out in robot.drive(band(3, 4), seconds, speed) if out.global_mask][-1]

    far = mask(20, speed=2)
    assert (far.frame_id, far.origin, far.resolution, far.values.shape) == ("map", (-10, -10), 0.05, values.shape)
    assert (far.at(3.5, 0), far.at(6, 0), far.at(3.5, -9)) == (95, 0, 35)
    assert np.array_equal(far.values == -1, values == -1)
    for stamp in (2, 3):
        robot.pipeline.observe_transforms([Transform("map", "odom", stamp, (-5, -2, 0), quaternion())], static=False)
        jumped = mask(1, speed=0)
    assert (jumped.at(3.5, 0), jumped.at(-1.5, -2)) == (95, 35)


def test_no_mask_comes_before_the_map_unless_there_is_to_be_none():
    assert not any(out.global_mask for out in Robot(global_mask=True).drive(band(3, 4), 2))
    mask = Robot(global_mask=True, use_map=False).drive(band(3, 4), 1.2, speed=0)[-1].global_mask
    assert (mask.frame_id, mask.at(3.5, 0), mask.values.min(), mask.values.shape) == ("odom", 95, 0, (800, 800))


def test_memory_is_capped_and_the_farthest_ground_goes_first():
    robot = Robot(map_memory=1, global_mask=True, use_map=False, global_size=400)
    robot.drive(everywhere(GRASS), 15, speed=10)
    assert 0 < robot.terrain.nbytes <= 2**20
    grid = robot.pipeline.grid(400)
    assert (grid.at(5, 0), grid.at(125, 0)) == (55, 50)  # forgotten ground is unseen, in a field of grass


@pytest.mark.parametrize("seed", range(4))
def test_any_drive_keeps_the_map_consistent(seed):
    rng, robot = np.random.default_rng(seed), Robot(resolution=[0.1, 0.25][seed % 2])
    robot.pose = *rng.uniform(-1, 1, 2) * 10.0 ** (2 * seed), 0
    for _ in range(12):
        noise = lambda x, y: rng.choice([ASPHALT, WATER, OBSTACLE, SKY, 255], (10, 10)).repeat(3, 0).repeat(4, 1)  # noqa: E731
        for out in robot.drive(noise, 1, speed=rng.uniform(-4, 8), turn=rng.normal()):
            assert 0 <= out.costmap.values.min() <= out.costmap.values.max() <= 98 and 20 <= out.advice.speed <= 100
    near = robot.terrain.cells_at(cells((-10, 10), (-10, 10)) + robot.pose[:2])
    assert near["weight"].any()
    np.testing.assert_allclose(near["probabilities"].sum(axis=1), near["weight"] > 0, atol=1e-3)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("with_range", [False, True])
def test_any_mount_and_lens_can_be_mapped(with_range):
    rng, labelled = np.random.default_rng(0), 0
    for _ in range(60):
        mount = {"pitch": rng.choice([-45, 0, 30, 89, 90]), "roll": rng.uniform(-180, 180), "yaw": rng.uniform(0, 360)}
        mount |= {"height": rng.choice([0.05, 1, 30]), "x": rng.choice([0, 3])}
        sizes = {"resolution": rng.choice([0.05, 0.1, 1]), "max_range": rng.choice([1, 8])}
        robot = Robot(**{f"camera_{k}": v for k, v in mount.items()}, **sizes, points="points" * with_range)
        focal, model = rng.choice([150, 400, 4000]), rng.choice(["plumb_bob", "equidistant"])
        robot.camera.calibration = Calibration(640, 480, (focal, 0, 320, 0, focal, 240, 0, 0, 1), model=str(model))
        robot.odometry()
        robot.show(rng.choice([ASPHALT, ASPHALT, OBSTACLE, SKY, 255], (10, 10)).repeat(3, 0).repeat(4, 1))
        costs = robot.pipeline.tick().costmap.values
        assert set(np.unique(costs)) <= {0, 35, 98}
        labelled += (costs != 35).any()
    assert labelled > 15
