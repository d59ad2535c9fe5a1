"""`adapt` as a user runs it. The teacher's network is stood in for, so nothing is downloaded."""

import json
import re
import sys

import numpy as np
import pytest
from bag_helpers import as_odometry
from helpers import CLASSES, DIRT, GRASS, OBSTACLE, PAVING, SAND, VEGETATION, WATER, read_labels, save_photo
from meadow import BUSH, Meadow

from terrain_classifier import Classifier
from terrain_classifier.common.files import read_yaml
from terrain_classifier.features.frame import resampled
from terrain_classifier.methods.model import load_model
from terrain_classifier.sources.simulation.drive import drive, write_bag
from terrain_classifier.sources.simulation.scene import read_scene
from terrain_classifier.sources.simulation.world import World
from terrain_classifier.training.adapting import refit, teaching

TOKENS = "terrain_classifier.training.network.tokens"


@pytest.fixture
def photos(world, tmp_path):
    for number in range(6):
        save_photo(tmp_path / f"photos/day <b>{number % 2}/{number}.png", world.render(*world.robot(number))[0])
    return tmp_path / "photos"


@pytest.fixture
def sandy_teacher(classifier, monkeypatch):
    """It agrees with the model, but is sure that the simulator's paving is sand."""

    def opinion(_, frame):
        labels = classifier.classify(frame.rgb).probabilities.argmax(axis=2)
        return np.eye(12, dtype=np.float32)[np.where(labels == PAVING, SAND, labels)]

    monkeypatch.setattr(teaching.ShippedTeacher, "__call__", opinion)


@pytest.fixture
def no_pytorch(monkeypatch):
    monkeypatch.delitem(sys.modules, TOKENS, raising=False)
    monkeypatch.setitem(sys.modules, "torch", None)


def share(model, rgb, where, label):
    return np.mean(resampled(Classifier.load(model).classify(rgb).labels, *rgb.shape[1::-1])[where] == label)


def draw(path, label, corners):
    shape = {"label": label, "points": corners, "shape_type": "rectangle"}
    content = {"imagePath": path.name, "imageWidth": 640, "imageHeight": 480, "shapes": [shape]}
    path.with_suffix(".json").write_text(json.dumps(content))


@pytest.mark.parametrize("model", ["cnn_forest", "dca_svm"])
def test_photos_without_labels_are_learned_from_the_teacher(cli, sandy_teacher, photos, world, tmp_path, model):
    output = cli("adapt", photos, "--model", model, "--out", tmp_path / "mine")
    rgb, ids = world.render(*world.robot(2.5))
    is_path = ids == world.names.index("paving")
    assert share(model, rgb, is_path, SAND) < 0.1 and share(tmp_path / "mine", rgb, is_path, SAND) > 0.8
    assert "accuracy is not known" in output and "accuracy on" not in output

    page, figures = ((tmp_path / f"mine.report/changes.{suffix}").read_text() for suffix in ("html", "json"))
    sand = next(row for row in json.loads(figures)["shifts"] if row["name"] == "sand")
    assert sand["after"] > sand["before"] + 20
    assert page.count("<img") == 3 * 6 and "day &lt;b&gt;1" in page and "<b>" not in page


def test_a_few_drawn_polygons_beat_the_teacher_now_and_in_a_later_run(cli, sandy_teacher, photos, world, tmp_path):
    for path in sorted(photos.rglob("*.png"))[:3]:
        draw(path, "dirt", [[180, 260], [420, 470]])
    rgb, ids = world.render(*world.robot(2.5))
    is_path = ids == world.names.index("paving")
    output = cli("adapt", photos, "--out", tmp_path / "first")
    assert "Used 6 images: your labels on 3 of them; the teacher" in output
    assert share(tmp_path / "first", rgb, is_path, DIRT) > 0.8
    for path in photos.rglob("*.json"):
        path.unlink()
    cli("adapt", photos, "--model", tmp_path / "first", "--out", tmp_path / "second")
    assert share(tmp_path / "second", rgb, is_path, DIRT) > 0.7


def test_polygons_spans_the_drive_and_the_teacher_combine(cli, sandy_teacher, bag, world, tmp_path):
    draw(save_photo(tmp_path / "drawn/a.png", world.render(*world.robot(9))[0]), "gravel", [[200, 300], [400, 470]])
    (tmp_path / "spans.csv").write_text("start,end,class\n0,1,concrete\n")
    output = cli("adapt", bag, tmp_path / "drawn", "--truth", tmp_path / "spans.csv", "--out", tmp_path / "mine")
    assert all(words in output for words in ("your labels on 6 of them", "drove over", "the teacher, with"))
    rgb = world.render(*world.robot(0.5))[0]
    assert share(tmp_path / "mine", rgb, np.s_[320:430, 200:440], CLASSES.index("concrete")) > 0.9


def test_weeds_are_passable_after_one_drive_through_them_and_the_bush_is_not(cli, no_pytorch, tmp_path):
    write_bag(tmp_path / "drive", drive(Meadow(), CLASSES, rate=2.5, seconds=10))
    output = cli("adapt", tmp_path / "drive", "--out", tmp_path / "mine")
    assert "going on without the teacher" in output and "[train]" in output

    other = Meadow(seed=1, seconds=3, start=[1.5, BUSH[1]])  # other tufts, and straight toward the bush
    write_bag(tmp_path / "again", drive(other, CLASSES, rate=3))
    hazards = {}
    for model in ("cnn_forest", tmp_path / "mine"):
        report = tmp_path / f"report{len(hazards)}"
        cli("evaluate", tmp_path / "again", "--model", model, "--out", report)
        costs, (left, bottom, _) = read_labels(report / "map.png")[::-1], read_yaml(report / "map.yaml", True)["origin"]
        x, y = np.meshgrid(left + 0.1 * np.arange(costs.shape[1]), bottom + 0.1 * np.arange(costs.shape[0]))
        to_bush, is_seen = np.hypot(x - BUSH[0], y - BUSH[1]), costs <= 100
        weeds = (x > 3) & (x < 7) & (np.abs(y - BUSH[1]) < 2) & (to_bush > 1.2)
        hazards[model] = np.mean(costs[weeds & is_seen] > 70), np.sum(is_seen & (costs > 70) & (to_bush < 1))
    assert (
        hazards["cnn_forest"][0] > 0.2 and hazards[tmp_path / "mine"][0] < 0.05 and hazards[tmp_path / "mine"][1] > 10
    )
    rgb, ids = other.render(4, BUSH[1], 0)
    is_bush = ids == other.names.index("vegetation")
    assert sum(share(tmp_path / "mine", rgb, is_bush, label) for label in (VEGETATION, OBSTACLE)) > 0.85


def test_a_fast_robot_learns_from_its_track_too(cli, tmp_path):
    world = World(read_scene(speed=10, straight=200, boxes=[]))
    write_bag(tmp_path / "drive", drive(world, CLASSES, rate=2, seconds=12))
    output = cli("adapt", tmp_path / "drive", "--no-teacher", "--out", tmp_path / "mine")
    assert int(re.search(r"([\d,]+) patches that the robot drove", output)[1].replace(",", "")) > 20 * 150


def test_one_of_several_odometry_topics_can_be_named(cli, events, tmp_path):
    poses = [as_odometry(topic, *event[1:]) for event in events if event[0] == "/tf" for topic in ("/wheels", "/ekf")]
    others = [event for event in events if event[0] != "/tf"]
    write_bag(tmp_path / "drive", sorted(poses + others, key=lambda event: event[1]))
    arguments = "adapt", tmp_path / "drive", "--no-teacher", "--out", tmp_path / "mine"
    assert "nothing to learn from" in cli(*arguments, status=1)
    assert "patches that the robot drove" in cli(*arguments, "--odom", "/ekf")


def test_labels_that_contradict_each_other_write_no_model(cli, photos, tmp_path):
    for number, path in enumerate(sorted(photos.rglob("*.png"))):
        draw(path, ("paving", "water", "snow", "sand", "paving", "dirt")[number], [[240, 360], [400, 470]])
    output = cli("adapt", photos, "--no-teacher", "--out", tmp_path / "mine", status=1)
    assert "measures worse" in output and "accuracy on your labels went from" in output
    assert not (tmp_path / "mine").exists() and "measures worse" in (tmp_path / "mine.report/changes.html").read_text()


def test_a_model_that_forgets_is_dropped(cli, sandy_teacher, photos, tmp_path, monkeypatch):
    monkeypatch.setattr(refit, "WIDE", refit.Schedule(0, steps=10, rate=1e-3, decay=0))
    output = cli("adapt", photos, "--out", tmp_path / "mine")
    assert "training patches, the recall of" in output and "unchanged" in output
    assert load_model(tmp_path / "mine").parts == load_model("cnn_forest").parts
    assert "no model was written" in cli("adapt", photos, "--out", tmp_path / "mine", "--overwrite", status=1)


def test_without_the_extra_the_error_says_what_to_do(cli, no_pytorch, photos, tmp_path):
    assert "pip install '.[train]'" in cli("adapt", photos, "--out", tmp_path / "mine", status=1)
    assert "nothing to learn from" in cli("adapt", photos, "--no-teacher", "--out", tmp_path / "mine", status=1)
    assert not (tmp_path / "mine").exists()


def test_offline_the_error_says_what_to_do(cli, photos, tmp_path, monkeypatch):
    transformers = pytest.importorskip("transformers")

    def offline(*_, **__):
        raise OSError("We couldn't connect")

    monkeypatch.setattr(transformers.AutoModel, "from_pretrained", offline)
    assert "once while online" in cli("adapt", photos, "--out", tmp_path / "mine", status=1)


def test_the_shipped_head_reads_the_networks_tokens_and_its_work_is_kept(scene, monkeypatch):
    pytest.importorskip("torch")
    from terrain_classifier.training.network.clusters import NamedClusters

    clusters, calls = NamedClusters.read("terrain", CLASSES), []
    wanted = [GRASS, WATER, OBSTACLE]
    centres = [clusters.centres[np.flatnonzero((clusters.sets == np.eye(13)[n]).all(axis=1))[:2], :-1] for n in wanted]
    monkeypatch.setattr(f"{TOKENS}.frame_tokens", lambda *_: calls.append(1) or 45 * np.array(centres))
    frame = teaching.Frame(scene, None, "site")
    first, second = (teaching.ShippedTeacher()(frame) for _ in range(2))
    assert (wanted == first.argmax(axis=2).T).all() and np.array_equal(first, second) and len(calls) == 1
