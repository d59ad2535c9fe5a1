"""The report's answer to "would my robot have driven well?"."""

import csv
import itertools

import cv2
import numpy as np
import pytest
from helpers import ASPHALT, SAND, WATER, Robot, band, default_classifier, everywhere, report_of

from terrain_classifier.evaluation import drive as drives
from terrain_classifier.evaluation.verdict import verdict
from terrain_classifier.overlay import palette


def driven(ground, seconds, **options):
    """Return the figures of a drive along x at 1 m/s."""
    robot = Robot()
    drive = drives.Drive(robot.pipeline)
    for tick in range(5 * seconds):
        drive.add(tick / 5, *robot.drive(ground, 0.2, **options))
    others = {"mapped_area": 1, "seconds": seconds, "profile": {"name": "wheeled"}, "scores": None}
    return drive.figures() | others


def test_a_clear_road_is_driven_well():
    figures = driven(everywhere(ASPHALT), 30)
    assert figures["distance"] == pytest.approx(29.8) and figures["mean_speed"] > 88
    assert (figures["track"]["mean_cost"], figures["track"]["hazard_shares"]) == (0, {})
    assert verdict(figures)[0] == "The robot would have driven this track well."


def test_a_hazard_on_the_driven_track_is_the_verdict_and_a_slowdown():
    figures = driven(band(10, 14), 20)
    assert figures["track"]["hazard_shares"] == {"water": pytest.approx(21, abs=2)}
    assert figures["track"]["mean_cost"] == pytest.approx(95 * 4.2 / 19, abs=3)
    assert "would have avoided" in verdict(figures)[0] and "water" in verdict(figures)[0]
    slowdown = figures["slowdowns"][-1]
    assert (slowdown["reason"], slowdown["speed"]) == ("water ahead", 20)
    assert 6.5 < slowdown["x"] < 9 and 14 < slowdown["x"] + slowdown["seconds"] < 17


@pytest.mark.parametrize(
    ("ground", "options", "answer"),
    [
        (SAND, {}, "at under 50% of its top speed"),
        (WATER, {"speed": 0}, "no track to judge"),
        (ASPHALT, {"camera": False}, "mostly blind: 100%"),
    ],
)
def test_the_other_verdicts(ground, options, answer):
    assert answer in verdict(driven(everywhere(ground), 6, **options))[0]


def test_the_slowdowns_that_lost_most_are_kept_and_all_are_counted(monkeypatch):
    monkeypatch.setattr(drives, "MOST_SLOWDOWNS", 2)
    figures = driven(lambda x, y: np.where((x % 15 > 10) & (x % 15 < 11 + x // 15), WATER, ASPHALT), 50)
    assert figures["slowdown_count"] >= 3
    assert [slowdown["x"] // 15 for slowdown in figures["slowdowns"]] == [1, 2]


def test_the_report_agrees_with_the_timeline(cli, bag, tmp_path):
    said = cli("evaluate", bag, "--out", tmp_path, "--set", "profile=legged", "--set", "speeds.paving=77")
    (figures,), page = report_of(tmp_path), (tmp_path / "report.html").read_text("utf-8")
    with open(tmp_path / "timeline.csv", newline="") as file:
        speeds = [float(tick["speed"]) for tick in csv.DictReader(file)]
    assert figures["mean_speed"] == pytest.approx(np.mean(speeds))
    assert sum(s["seconds"] for s in figures["slowdowns"]) == pytest.approx(sum(speed < 100 for speed in speeds) / 5)
    assert (figures["profile"]["name"], figures["profile"]["classes"]["paving"]["speed"]) == ("legged", 77)
    assert figures["verdict"][0] in said and page.index(figures["verdict"][0]) < page.index("<table")
    pictured = [part.partition("</figure>")[0] for part in page.split('class="slowdown"')[1:]]
    assert len(pictured) == len(figures["slowdowns"]) > 0
    assert all(s["reason"] in part and "<img" in part for s, part in zip(figures["slowdowns"], pictured, strict=True))


def test_every_class_and_unknown_have_colours_that_differ():
    colours = palette(default_classifier().manifest.classes)[[*range(12), 255]]
    lab = cv2.cvtColor(colours[None].astype(np.float32) / 255, cv2.COLOR_RGB2Lab)[0]
    assert min(np.linalg.norm(lab[-1] - other) for other in lab[:-1]) > 50
    assert min(np.linalg.norm(first - second) for first, second in itertools.combinations(lab, 2)) > 20
