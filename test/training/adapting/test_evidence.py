"""The drive's signals, against the simulator's true labels."""

import numpy as np
import pytest
from helpers import CLASSES, GRASS, GRAVEL, OBSTACLE, PAVING, SAND, VEGETATION

from terrain_classifier.geometry.camera import Camera
from terrain_classifier.geometry.ground import Plane
from terrain_classifier.geometry.rig import Viewpoint
from terrain_classifier.geometry.survey import Surveyor
from terrain_classifier.geometry.transforms import pose_matrix
from terrain_classifier.sources.simulation.scene import read_scene
from terrain_classifier.sources.simulation.world import BASE_FROM_CAMERA, CALIBRATION, LIDAR, World
from terrain_classifier.training.adapting import evidence

IS_GROUND, IS_PLANT = np.arange(12) < VEGETATION, np.arange(12) == VEGETATION
COLOURS = np.log(np.random.default_rng(0).uniform(30, 250, (12, 3)))


def world_with(x, y):
    return World(read_scene(boxes=[{"name": "obstacle", "x": x, "y": y, "z": [0, 1.5]}]))


def placed(world, seconds, base_from_sensor=BASE_FROM_CAMERA):
    base = pose_matrix(*world.odometry(*world.robot(seconds))[3:])
    return Viewpoint(base @ base_from_sensor, base, Plane(base[:3, 3], np.zeros(2)))


def truth(world, seconds):
    return np.array([CLASSES.index(name) for name in world.names])[world.labels(*world.robot(seconds), 16)]


def view(world, seconds, labels=None, looks=None):
    """`labels` are the model's, and `looks` are the classes whose colours the patches have."""
    labels, looks = (truth(world, seconds) if given is None else given for given in (labels, looks))
    camera, visible = Camera(CALIBRATION, 640, 480), np.ones(labels.shape, bool)
    return evidence.View(camera, placed(world, seconds), COLOURS[looks], np.eye(12, dtype=np.float32)[labels], visible)


def track(world, seconds):
    return np.array([(*world.robot(time)[:2], 0) for time in np.arange(0, seconds, 0.1)])


def test_the_track_is_found_where_it_lies_but_not_behind_the_thing_that_was_driven_round():
    world = world_with([6.6, 7.4], [1.9, 2.7])
    seen, driven = view(world, 2), track(world, 13)
    assert (truth(world, 2).take(seen.patches_at(driven[60:])) == OBSTACLE).sum() > 3  # it does hide some
    points = evidence.track_points(seen, driven, 0.3, 8)
    found = ~np.isnan(points[:, 0])
    assert found.sum() > 100 and (truth(world, 2).ravel()[found] == PAVING).all()
    assert np.linalg.norm(points[found, None] - driven, axis=2).min(axis=1).max() < 0.4


def test_a_wall_at_the_end_of_the_track_is_not_driven_ground_even_if_the_body_pitches():
    world = world_with([5.2, 6], [-3, 3])
    seen, is_wall = view(world, 0), truth(world, 0).ravel() == OBSTACLE
    seen.viewpoint.world_from_sensor[:] = placed(world, 0).world_from_sensor @ pose_matrix((0, 0, 0), (-0.013, 0, 0, 1))
    found = ~np.isnan(evidence.track_points(seen, track(world, 5), 0.3, 8)[:, 0])
    assert found.sum() > 100 and not found[is_wall].any()


@pytest.mark.parametrize(
    ("label", "look", "is_driven"),
    [(OBSTACLE, OBSTACLE, False), (OBSTACLE, PAVING, False), (VEGETATION, OBSTACLE, False), (VEGETATION, PAVING, True)],
)
def test_someone_who_walks_ahead_is_not_ground_but_distant_weeds_are(world, label, look, is_driven):
    def with_figure(seconds):
        labels, looks = truth(world, seconds), truth(world, seconds)
        labels[:16, 16:24], looks[:16, 16:24] = label, look
        return view(world, seconds, labels, looks)

    seen, others = with_figure(0), [with_figure(seconds) for seconds in np.arange(0.4, 5, 0.4)]
    points = evidence.track_points(seen, track(world, 5), 0.3, 8)
    driven = evidence.driven_patches(seen, points, others, IS_GROUND, IS_PLANT)
    assert driven[20:].sum() > 50 and driven[:16, 16:24].any() == is_driven


def test_a_near_view_corrects_far_ground_and_leaves_things_alone(world):
    labels = truth(world, 0)
    labels[labels == GRASS], labels[12:14, :5] = SAND, VEGETATION
    others = [view(world, seconds) for seconds in np.arange(0.4, 8, 0.4)]
    corrected, is_seen = evidence.seen_from_near(view(world, 0, labels), others, IS_GROUND, 8)
    assert (is_seen & (labels == SAND)).sum() > 20 and not is_seen[-5:].any()
    assert (corrected.argmax(axis=2) == np.where(is_seen, truth(world, 0), labels)).all()
    assert not is_seen[labels == VEGETATION].any() and GRAVEL not in corrected.argmax(axis=2)[is_seen]
    np.testing.assert_allclose(corrected.sum(axis=2), 1, atol=1e-5)


def test_range_marks_the_box_and_no_ground(world):
    points = world.scan(*world.robot(6)).reshape(-1, 3).T
    survey = Surveyor(0.1, 8, False).survey(points, placed(world, 6, pose_matrix(*LIDAR[3:])), 0.7, 1.5, 20, 0)
    tall, is_box = evidence.tall_patches(view(world, 6), survey, 0.1), truth(world, 6) == OBSTACLE
    assert tall[is_box].mean() > 0.5 and is_box[tall].mean() > 0.75
