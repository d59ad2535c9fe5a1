import itertools

import numpy as np
import pytest
from helpers import ASPHALT, GRASS, OBSTACLE, PAVING, WATER, Robot, band, certain, default_classifier, everywhere, view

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
    assert [gait for gait, _ in itertools.groupby(a.gait for a in advice)] == ["road", "off_road"]


@pytest.mark.parametrize("seed", range(2))
def test_a_tenth_of_the_patches_wrong_neither_holds_the_robot_nor_changes_its_gait(seed):
    rng, robot = np.random.default_rng(seed), Robot()
    wrong = [label for label in (*range(12), 255) if label != PAVING]
    ground = lambda x, y: np.where(rng.random(x.shape) < 0.1, rng.choice(wrong, x.shape), PAVING)  # noqa: E731
    advice = [out.advice for out in robot.drive(ground, 0.6, camera=False, speed=0) + robot.drive(ground, 100)]
    assert advice[0].speed == 20 and min(one.speed for one in advice[17:]) >= 0.9 * 80
    assert [gait for gait, _ in itertools.groupby(one.gait for one in advice)] == ["crawl", "road"]


@pytest.mark.parametrize(
    ("ground", "speed", "settings", "expected"),
    [
        (everywhere(GRASS), 0, {}, (50, "grass ahead")),
        (everywhere(WATER), 0, {"look_ahead": 0.2}, (20, "water ahead")),
        (band(0, 3, 255), 0, {}, (20, "unseen ground ahead")),
        (everywhere(ASPHALT), -0.3, {}, (20, "unseen ground ahead")),
    ],
)
def test_at_the_start_the_ground_below_counts_as_the_first_that_is_seen(ground, speed, settings, expected):
    advice = Robot(**settings).drive(ground, 1, speed)[-1].advice
    assert (advice.speed, advice.reason, advice.underfoot) == (*expected, "unknown")


@pytest.mark.parametrize(("side", "slowest"), [(0.6, 100), (1.5, 20)])
def test_a_small_hole_in_the_map_is_driven_over_and_a_large_one_is_not(side, slowest):
    ground = lambda x, y: np.where((np.abs(x - 12) < side / 2) & (np.abs(y) < side / 2), 255, ASPHALT)  # noqa: E731
    robot = Robot(max_range=3)
    assert min(out.advice.speed for out in robot.drive(ground, 14)) == slowest


@pytest.mark.parametrize(("sureness", "side", "speed"), [(1, 0.35, 20), (0.55, 0.35, 100), (0.55, 1, 20)])
def test_a_sure_hazard_counts_at_once_and_a_doubtful_one_only_if_it_is_large(sureness, side, speed):
    robot = Robot()
    result = certain(view(lambda x, y: np.where((np.abs(x - 1.7) < side / 2) & (np.abs(y) < side / 2), WATER, ASPHALT)))
    result.probabilities[result.labels == WATER] = np.eye(12)[[WATER, ASPHALT]].T @ (sureness, 1 - sureness)
    robot.odometry()
    robot.show(result)
    assert robot.pipeline.tick().advice.speed == speed


def test_someone_who_steps_into_the_way_slows_the_robot_within_half_a_second():
    robot = Robot()
    robot.drive(everywhere(ASPHALT), 5)
    person = lambda x, y: np.where((x > 7) & (np.abs(y) < 0.2 * (x - robot.pose[0]) / 2), OBSTACLE, ASPHALT)  # noqa: E731
    assert robot.drive(person, 0.4)[-1].advice.reason == "obstacle ahead"


def test_a_mower_keeps_to_the_grass():
    robot = Robot(profile="mower")
    advice = robot.drive(lambda x, y: np.where(x < 7, GRASS, PAVING), 3)[-1].advice
    assert (advice.gait, advice.speed) == ("mow", 100) and robot.cost(5) < robot.cost(-3) < robot.cost(8)
    assert robot.drive(lambda x, y: np.where(x < 7, GRASS, PAVING), 3)[-1].advice.gait == "transit"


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
    assert [advice[tick].reason for tick in (35, 46, 56)] == [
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


@pytest.mark.parametrize("name", ["wheeled", "tracked", "legged", "delivery", "mower"])
def test_an_added_class_brings_its_own_handling(name):
    classes = [
        *default_classifier().manifest.classes,
        TerrainClass(name="mud", handling=Handling(cost=77, speed=9, gait="wade")),
    ]
    profile = Profile(read_profile(name, classes), classes, Settings())
    assert (profile.costs[12], profile.speeds[12], profile.gait_ids[12], profile.speeds[-1]) == (77, 9, 0, 9)
    with pytest.raises(SettingsError, match="lacks scree"):
        read_profile(name, [*classes, TerrainClass(name="scree")])
