import itertools

import numpy as np
import pytest
from helpers import ASPHALT, GRASS, WATER, Robot, band, default_classifier, everywhere

from terrain_classifier.common.classes import Handling, TerrainClass
from terrain_classifier.common.files import share_directory
from terrain_classifier.common.settings import Settings
from terrain_classifier.errors import SettingsError
from terrain_classifier.policy.gait import Advice
from terrain_classifier.policy.profile import Profile, read_profile
from terrain_classifier.sensors.messages import Plan

WHEELED = (share_directory() / "config/profiles/wheeled.yaml").read_text()


def test_caution_comes_before_the_hazard_and_relaxing_waits_after_it():
    advice = [out.advice for out in Robot().drive(band(9, 10), 16)]  # one every 0.2 m
    assert advice[25] == Advice("asphalt", "asphalt", "road", 100)
    assert advice[35] == Advice("asphalt", "water", "crawl", 20)
    assert advice[46].underfoot == "water"
    assert advice[56] == Advice("asphalt", "asphalt", "crawl", 20)
    assert advice[-1].speed == 100


def test_the_gait_never_flickers():
    advice = [
        out.advice
        for out in Robot(look_ahead=0.4).drive(lambda x, y: np.where((x > 7) & (x % 3.5 < 0.6), GRASS, ASPHALT), 20)
    ]
    assert [gait for gait, _ in itertools.groupby(a.gait for a in advice)] == ["crawl", "road", "off_road"]


def test_reversing_counts():
    robot = Robot()
    assert robot.drive(band(3, 4), 7)[-1].advice.ahead == "asphalt"
    assert robot.drive(band(3, 4), 1.6, speed=-1)[-1].advice.ahead == "water"


@pytest.mark.parametrize(
    ("plan", "water", "ahead"),
    [
        ([(0, 0), (6, 0), (8, 2)], lambda x, y: y > 1, "water"),  # on the plan only
        ([(0, 0), (6, 0), (8, 2)], lambda x, y: (x > 8) & (y < 0.5), "water"),  # on the robot's own course only
        ([(6, 2), (8, 2)], lambda x, y: y > 1, "asphalt"),  # on a plan that the robot is not following
        ([(0, 0), (12, 0)], lambda x, y: y > 1, "asphalt"),
    ],
)
def test_a_plan_adds_to_the_way_and_never_replaces_it(plan, water, ahead):
    robot = Robot(look_ahead=3)
    robot.pipeline.observe_plan(Plan("odom", np.array(plan, float)))
    assert robot.drive(lambda x, y: np.where(water(x, y), WATER, ASPHALT), 6)[-1].advice.ahead == ahead


def test_a_slow_robot_is_always_told_why():
    advice = [out.advice for out in Robot().drive(band(9, 10), 16)]
    assert all(bool(one.reason) == (one.speed < 100) for one in advice)
    assert [advice[tick].reason for tick in (0, 35, 46, 56)] == [
        "unseen ground underfoot",
        "water ahead",
        "water underfoot",
        "water underfoot, a moment ago",
    ]


def test_a_way_longer_than_the_camera_sees_is_named_and_does_not_hold_the_robot():
    robot = Robot(max_range=2.5, look_ahead=4)
    assert robot.drive(everywhere(ASPHALT), 5)[-1].advice.speed == 100
    assert "2.5 m" in robot.problems()["short sight"]
    assert (
        robot.drive(everywhere(ASPHALT), 2, speed=4)[-1].advice.reason == "unseen ground ahead"
    )  # it outruns its sight


def test_turning_toward_unseen_ground_is_cautious():
    robot = Robot()
    robot.drive(everywhere(ASPHALT), 5)
    robot.pipeline.observe_plan(Plan("odom", np.array([(5.0, 0), (-5, 20)])))
    robot.pipeline.configure(robot.pipeline.settings.changed({"look_ahead": 8}))
    assert robot.drive(everywhere(ASPHALT), 0.2, speed=0)[-1].advice.speed == 20


def test_costs_and_speeds_change_while_running():
    robot = Robot()
    robot.drive(everywhere(GRASS), 4)
    robot.pipeline.configure(
        robot.pipeline.settings.changed({"costs.grass": 7, "costs.unknown": 20, "speeds.grass": 5})
    )
    assert (robot.cost(5), robot.cost(-3), robot.pipeline.tick().advice.speed) == (7, 20, 5)
    with pytest.raises(SettingsError, match="lava"):
        robot.pipeline.configure(robot.pipeline.settings.changed({"costs.lava": 7}))
    assert robot.cost(5) == 7


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("  grass:", "  gras: ", "lacks grass and also has gras"),
        ("speed: 50", "speed: 0", "grass.speed"),
        ("speed: 50", "speed: 120", "grass.speed"),
        ("cost: 50", "cost: 99", "grass.cost"),
        ("gait: off_road, speed: 50", "gait: hop, speed: 50", "'hop' of grass"),
        ("  sand:", "  snow:", "given twice"),
    ],
)
def test_a_profile_that_does_not_fit_is_refused(tmp_path, old, new, message):
    (tmp_path / "mine.yaml").write_text(WHEELED.replace(old, new))
    with pytest.raises(SettingsError, match=message):
        read_profile(str(tmp_path / "mine.yaml"), default_classifier().manifest.classes)


@pytest.mark.parametrize("name", ["wheeled", "tracked", "legged", "delivery"])
def test_an_added_class_brings_its_own_handling(name):
    classes = [
        *default_classifier().manifest.classes,
        TerrainClass(name="mud", handling=Handling(cost=77, speed=9, gait="wade")),
    ]
    profile = Profile(read_profile(name, classes), classes, Settings())
    assert (profile.costs[12], profile.speeds[12], profile.gait_ids[12], profile.speeds[-1]) == (77, 9, 0, 9)
    with pytest.raises(SettingsError, match="lacks scree"):
        read_profile(name, [*classes, TerrainClass(name="scree")])
