import csv
import errno
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import yaml
from bag_helpers import as_odometry
from helpers import CLASSES, PAVING, read_labels, report_of, save_photo

from terrain_classifier.common.files import share_directory
from terrain_classifier.common.metrics import Scores
from terrain_classifier.common.settings import Settings
from terrain_classifier.evaluation.recorder import Thinned
from terrain_classifier.evaluation.replay import Labelled, Replay
from terrain_classifier.features.frame import resampled
from terrain_classifier.methods.model import load_model, save_model
from terrain_classifier.sources.bags.bag import Bag
from terrain_classifier.sources.bags.topics import Choice, wire
from terrain_classifier.sources.simulation.drive import (
    DEPTH_TOPIC,
    IMAGE_TOPIC,
    POINTS_TOPIC,
    TRUTH_TOPIC,
    drive,
    write_bag,
)
from terrain_classifier.sources.simulation.scene import read_scene
from terrain_classifier.sources.simulation.world import World


def test_scores_by_hand():
    scores = Scores(["a", "b", "c"])
    sets = np.array([[1, 0, 0], [0, 1, 1], [0, 0, 0]], bool)
    pixels = np.array([[6, 0, 2, 0], [2, 8, 0, 2], [9, 9, 9, 9]])
    scores.add(np.array([0, 2, 1, 255]), np.array([0.75, 1, 0.5, 0]), sets, pixels)
    summary = scores.summary()
    assert summary["iou"] == pytest.approx({"a": 100 * 6 / 10, "b or c": 100 * 8 / 14})
    assert (summary["accuracy"], summary["unknown"]) == (70, 10)
    assert summary["calibration_error"] == pytest.approx(100 * 1 / 18)


def test_replay_and_classify_give_the_same_labels(cli, bag, tmp_path):
    cli("classify", bag, "--out", tmp_path)
    with Bag(bag) as opened:
        frames = [
            item
            for item in Replay(opened, wire(opened, Choice(), Settings()), Settings())
            if isinstance(item, Labelled)
        ]
    assert len(frames) == 15
    for number, frame in enumerate(frames):
        assert np.array_equal(
            read_labels(tmp_path / f"labels/frame_{number:06}.png"), resampled(frame.result.labels, 640, 480)
        )


def test_models_side_by_side_against_a_label_topic(cli, bag, tmp_path):
    cli("evaluate", bag, "--truth", "/camera/labels", "--model", "cnn_forest", "--model", "dca_svm", "--out", tmp_path)
    first, second = report_of(tmp_path)
    assert (first["frames"], first["frames_with_truth"], second["model"]) == (15, 15, "dca_svm")
    assert first["scores"]["iou"]["paving"] > 75 and 0 < first["label_changes"] < 25 and not first["warnings"]
    assert first["scores"]["accuracy"] != second["scores"]["accuracy"]


def test_time_spans_and_the_regression_check(cli, bag, tmp_path):
    (tmp_path / "spans.csv").write_text("start,end,class\n0,1,paving\n2,3,lava\n")
    arguments = "evaluate", bag, "--truth", tmp_path / "spans.csv", "--out", tmp_path
    assert "'lava'" in cli(*arguments, "--at-least", "paving=80")
    assert report_of(tmp_path)[0]["frames_with_truth"] == 5
    assert "below 101" in cli(*arguments, "--at-least", 101, status=1)
    assert "--truth" in cli("evaluate", bag, "--out", tmp_path, "--at-least", 1, status=1)


def test_settings_come_from_the_nodes_own_file(cli, bag, tmp_path):
    (tmp_path / "params.yaml").write_text("/**:\n  ros__parameters: {profile: legged, base_frame: torso, other: 1}")
    assert "nothing joins 'torso'" in cli("evaluate", bag, "--params", tmp_path / "params.yaml", "--out", tmp_path)
    assert list(report_of(tmp_path)[0]["gait_shares"]) == ["crawl", "walk", "trot"]
    assert "camera_hight" in cli("evaluate", bag, "--set", "camera_hight=1", status=1)


def test_a_full_disk_leaves_the_last_report_whole(cli, swatches, tmp_path, monkeypatch):
    assert "'scree'" in cli("evaluate", swatches, "--out", tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}

    def full(path, *_):
        path.write_bytes(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_text", full)
    assert "No space" in cli("evaluate", swatches, "--out", tmp_path, status=1)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_what_is_kept_of_a_long_run_is_bounded_and_even():
    kept = Thinned(100)
    for number in range(10_000):
        kept.offer(number)
    assert kept == list(range(0, 10_000, 128))


def test_the_report_opens_in_a_browser_and_names_stay_text(cli, bag, tmp_path):
    browser = shutil.which("chromium") or shutil.which("google-chrome")
    assert browser, "this test needs Chromium"
    name, model = "<script>document.write('$x_{')</script>", load_model("cnn_forest")
    classes = [
        c.model_dump() | ({"name": name, "handling": {"cost": 1, "speed": 9}} if c.name == CLASSES[PAVING] else {})
        for c in model.manifest.classes
    ]
    save_model(model.changed(classes=classes), "", tmp_path / "<b>model")
    cli("evaluate", bag, "--truth", "/camera/labels", "--model", tmp_path / "<b>model", "--out", tmp_path)

    loaded = "[...document.images].map(image => +(image.naturalWidth > 99)).join('')"
    probe = f"<script>onload = () => document.title = {loaded}</script>"
    (tmp_path / "probed.html").write_bytes((tmp_path / "report.html").read_bytes() + probe.encode())
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
    flags += ["--disable-component-update", "--disable-sync", f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom"]
    flags += ["--no-sandbox"] if os.geteuid() == 0 else []
    page = subprocess.run(
        [browser, *flags, (tmp_path / "probed.html").as_uri()], capture_output=True, text=True, timeout=120
    ).stdout
    assert re.search("<title>(.*)</title>", page)[1] == "1" * page.count("<img ") and page.count("<img ") > 15
    assert "IoU of &lt;script&gt;" in page and page.count("<script>") == 1 and "<b>" not in page
    assert not re.search(r'(src|href)="(?!data:)', page)


def test_a_bag_gives_a_map_for_the_map_server_and_a_timeline(cli, bag, tmp_path):
    profile = tmp_path / "mine.yaml"
    profile.write_text((share_directory() / "config/profiles/wheeled.yaml").read_text().replace(" road", " =road"))
    cli("evaluate", bag, "--out", tmp_path, "--no-range", "--set", f"profile={profile}")
    meta = yaml.safe_load((tmp_path / "map.yaml").read_text())
    costs = read_labels(tmp_path / meta["image"])[::-1]
    column, row = np.floor((np.array([(3, 0.5), (5, 2.5), (0.5, 0.5)]) - meta["origin"][:2]) / 0.1).astype(int).T
    path, grass, unseen = costs[row, column]
    assert (meta["mode"], meta["resolution"], unseen) == ("raw", 0.1, 255) and path < 25 and 40 < grass < 75

    with open(tmp_path / "timeline.csv", newline="") as file:
        ticks = list(csv.DictReader(file))
    assert list(ticks[0]) == ["time", "x", "y", "underfoot", "ahead", "gait", "speed", "reason"] and len(ticks) >= 14
    assert (ticks[0]["time"], ticks[0]["gait"], ticks[0]["reason"]) == ("0.200", "'=road", "paving ahead")
    assert (float(ticks[-1]["x"]), float(ticks[-1]["y"]), ticks[-1]["underfoot"]) == (2.8, 0.5, "paving")


def test_every_calibrated_camera_of_a_bag_is_replayed_unless_some_are_named(cli, events, tmp_path):
    second = [(topic.replace("camera", "rear"), time, message) for topic, time, message in events if "camera" in topic]
    write_bag(tmp_path / "two", sorted(events + second, key=lambda event: event[1]))
    turned = [f"--set=cameras.rear.camera_{setting}" for setting in ("height=1", "pitch=22", "yaw=180")]
    for options, frames, behind in (((), 30, True), (("--image", IMAGE_TOPIC), 15, False)):
        cli("evaluate", tmp_path / "two", "--out", tmp_path, *turned, *options)
        assert report_of(tmp_path)[0]["frames"] == frames
        assert (yaml.safe_load((tmp_path / "map.yaml").read_text())["origin"][0] < -5) == behind
    assert "--image" in cli("evaluate", tmp_path / "two", "--truth", TRUTH_TOPIC, status=1)


def test_a_bags_only_range_topic_is_taken_and_said_so(cli, tmp_path):
    world = World(read_scene("ditch", start=(4.5, 0.5), range_sensors=["depth", "points"]))
    events = list(drive(world, CLASSES, rate=5, seconds=0.8))
    write_bag(tmp_path / "both", events)
    write_bag(tmp_path / "one", [event for event in events if event[0] != POINTS_TOPIC])
    for name, options, said, topics in (
        ("one", (), f"Using {DEPTH_TOPIC}", [DEPTH_TOPIC]),
        ("one", ("--no-range",), "", []),
        ("both", (), "name some with --depth or --points", []),
        ("both", ("--depth", DEPTH_TOPIC, "--points", POINTS_TOPIC), "", [DEPTH_TOPIC, POINTS_TOPIC]),
    ):
        assert said in cli("evaluate", tmp_path / name, "--out", tmp_path, *options)
        assert report_of(tmp_path)[0]["range_topics"] == topics
        assert ("Heights" in (tmp_path / "report.html").read_text("utf-8")) == bool(topics)
        assert (np.count_nonzero(np.isin(read_labels(tmp_path / "map.png"), (98, 100))) > 100) == bool(topics)


def test_masks_for_some_frames_label_a_bag(cli, bag, tmp_path):
    for number in (2, 7):
        save_photo(tmp_path / f"masks/frame_{number:06}.png", np.full((480, 640), PAVING, np.uint8))
    cli("evaluate", bag, "--truth", tmp_path / "masks", "--out", tmp_path)
    assert {worst["frame"] for worst in report_of(tmp_path)[0]["worst_frames"]} == {"frame_000002", "frame_000007"}


def test_what_cannot_be_scored_fails_and_says_what_was_found(cli, scene, tmp_path):
    photo, out = save_photo(tmp_path / "set/images/a.png", scene), ("--out", tmp_path / "report")
    said = cli("evaluate", photo, *out, status=1)
    assert "classify" in said and len(said) < 500
    (tmp_path / "set/notes.xml").write_text("<notes/>")
    assert "Found 1 like images/a.png, 1 like notes.xml" in cli("evaluate", tmp_path / "set", *out, status=1)
    save_photo(tmp_path / "set/labels/a.png", np.full((480, 640), 77, np.uint8))
    assert "can be scored: these labels match no class: '77'" in cli("evaluate", tmp_path / "set", *out, status=1)
    assert not (tmp_path / "report").exists()


def test_a_users_own_map_is_not_replaced(cli, bag, tmp_path):
    (tmp_path / "map.yaml").write_text("image: garden.pgm")
    assert "did not write" in cli("evaluate", bag, "--out", tmp_path, status=1)
    assert (tmp_path / "map.yaml").read_text() == "image: garden.pgm"


def test_a_rerun_replaces_its_own_maps_but_not_one_that_was_painted_on(cli, bag, tmp_path):
    cli("evaluate", bag, "--model", "cnn_forest", "--model", "dca_svm", "--out", tmp_path)
    assert (tmp_path / "map_2.yaml").exists()
    cli("evaluate", bag, "--model", "dca_svm", "--out", tmp_path)
    assert not list(tmp_path.glob("*_2.*"))
    painted = save_photo(tmp_path / "map.png", np.maximum(read_labels(tmp_path / "map.png"), 99)).read_bytes()
    assert "map.png that" in cli("evaluate", bag, "--out", tmp_path, status=1)
    assert (tmp_path / "map.png").read_bytes() == painted and report_of(tmp_path)[0]["model"] == "dca_svm"


@pytest.fixture
def cobbled(tmp_path):
    """The default model, but that it calls paving `cobbles`."""
    model, renamed = load_model("cnn_forest"), {"name": "cobbles", "handling": {"cost": 1, "speed": 90}}
    classes = [c.model_dump() | (renamed if c.name == "paving" else {}) for c in model.manifest.classes]
    save_model(model.changed(classes=classes), "", tmp_path / "cobbled")
    return tmp_path / "cobbled"


def test_models_with_different_classes_are_scored_on_the_same_pixels(cli, bag, cobbled, tmp_path):
    (tmp_path / "spans.csv").write_text("start,end,class\n0,1,setts\n1,2,paving\n")
    (tmp_path / "names.yaml").write_text("setts: cobbles")
    profile = (share_directory() / "config/profiles/wheeled.yaml").read_text()
    (tmp_path / "mine.yaml").write_text(profile + "  cobbles: {cost: 7, speed: 60}\n")
    truth = "--truth", tmp_path / "spans.csv", "--labels", tmp_path / "names.yaml"
    settings = "--set", f"profile={tmp_path / 'mine.yaml'}", "--set", "speeds.cobbles=55"
    said = cli("evaluate", bag, "--model", "cnn_forest", "--model", cobbled, *truth, *settings, "--out", tmp_path)
    first, second = report_of(tmp_path)
    assert "cnn_forest lacks cobbles" in said and first["frames_with_truth"] == second["frames_with_truth"] == 10
    assert first["scores"]["iou"] == {"paving": pytest.approx(50, abs=12), "cobbles": 0}
    assert second["scores"]["iou"] == {"paving": 0, "cobbles": pytest.approx(50, abs=12)}
    assert second["profile"]["classes"]["cobbles"] == {"cost": 7, "speed": 55, "gait": "crawl"}


def test_odometry_comes_from_a_topic_where_tf_has_none(cli, bag, events, tmp_path):
    def replayed(name, *options):
        said = cli("evaluate", tmp_path / name, "--out", tmp_path / "report", *options)
        return said, report_of(tmp_path / "report")[0]["distance"], read_labels(tmp_path / "report/map.png")

    one = [as_odometry("/wheels", *event[1:]) if event[0] == "/tf" else event for event in events]
    second = [as_odometry("/ekf", *event[1:]) for event in events if event[0] == "/tf"]
    for name, messages in (("one", one), ("two", one + second), ("with_tf", events + second)):
        write_bag(tmp_path / name, sorted(messages, key=lambda event: event[1]))
    said, distance, costs = replayed("with_tf")
    assert "for odometry" not in said and distance == pytest.approx(2.8, abs=0.25)
    for name, options, note in (("one", (), "Using /wheels for odometry"), ("two", ("--odom", "ekf"), "")):
        said, *same = replayed(name, *options)
        assert note in said and same[0] == pytest.approx(distance) and np.array_equal(same[1], costs)
    said, distance, _ = replayed("two")
    assert "--odom: /ekf, /wheels" in said and distance == 0
