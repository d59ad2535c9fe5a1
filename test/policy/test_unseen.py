import numpy as np
import pytest
from helpers import ASPHALT, GRASS, GRAVEL, SNOW, WATER, Robot, band, everywhere
from range_helpers import Rover

from terrain_classifier.sources.simulation.scene import read_scene
from terrain_classifier.sources.simulation.world import World


@pytest.mark.parametrize("speed", [0, 1])
@pytest.mark.parametrize(("ground", "seen", "unseen"), [(ASPHALT, 0, 35), (GRASS, 50, 55), (SNOW, 80, 85)])
def test_unseen_ground_costs_a_little_more_than_the_ground_around(ground, seen, unseen, speed):
    robot = Robot()
    robot.drive(everywhere(ground), 4, speed)
    assert (robot.cost(6), robot.cost(-3), robot.cost(3, 7)) == (seen, unseen, unseen)


def test_in_snow_a_hazard_still_costs_more():
    robot = Robot()
    robot.drive(lambda x, y: np.where(x > 7, WATER, SNOW), 4)
    assert robot.cost(5) < robot.cost(-3) < robot.cost(8)


def test_a_hazard_that_is_driven_through_does_not_make_unseen_ground_a_wall():
    for out in Robot().drive(band(4, 8), 14):
        assert out.costmap.at(out.position[0], 9) == 35


def test_a_robot_that_starts_before_a_lake_does_not_take_it_for_the_usual_ground():
    assert Robot().drive(everywhere(WATER), 2, speed=0)[-1].costmap.at(-3, 0) == 35


def test_a_robot_for_which_snow_is_a_hazard_is_not_drawn_out_of_view_in_it():
    robot = Robot(profile="delivery")
    robot.drive(everywhere(SNOW), 5)
    assert (robot.cost(7), robot.cost(-3)) == (90, 95)


def test_a_lawn_is_taken_to_go_on_beside_the_view():
    robot = Robot()
    robot.drive(lambda x, y: np.where(y > 1, GRASS, ASPHALT), 3)
    assert robot.cost(3, 3.5) > 45 and robot.cost(3, -3.5) == 35


def test_measured_ground_without_a_label_is_no_cheaper():
    robot = Rover(World(read_scene(areas=[{"ground": "grass"}], boxes=[])), "points")
    costmap = robot.go(2)[-1].costmap
    assert (costmap.at(5, 0.5), costmap.at(-2, 0.5)) == (50, 55)


def test_the_mask_keeps_the_footprint_off_a_hazard_but_not_off_a_speck():
    def ground(x, y):
        return np.where(
            ((np.abs(x - 3) < 0.5) & (np.abs(y) < 0.5)) | (np.hypot(x - 1.55, y + 0.65) < 0.04), WATER, ASPHALT
        )

    last = Robot(global_mask=True, use_map=False).drive(ground, 1.2, speed=0)[-1]
    assert last.costmap.at(3, 0.75) == 0 and [last.global_mask.at(3, y) for y in (0.75, 1.05, 1.45)] == [95, 84, 0]
    assert last.costmap.at(1.55, -0.65) == 95 and last.global_mask.at(1.55, -0.35) < 20


def test_the_mask_sets_paths_and_lawns_farther_from_unseen_ground_than_the_costmap_does():
    robot = Robot(global_mask=True, use_map=False)
    last = robot.drive(lambda x, y: np.where(y > 1, GRASS, GRAVEL), 3.2)[-1]
    places = (6, -0.5), (6, 2), (-6, -6)
    assert [[grid.at(*place) for place in places] for grid in (last.costmap, last.global_mask)] == [
        [15, 50, 35],
        [6, 61, 35],
    ]
