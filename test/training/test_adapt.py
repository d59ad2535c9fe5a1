import copy
import json
import re

import helpers
import numpy as np
import onnx.parser
import pytest
from helpers import CLASSES, GRASS, Robot, everywhere, report_of, save_photo

from terrain_classifier import Classifier
from terrain_classifier.common.classes import Handling, TerrainClass
from terrain_classifier.methods.classifier import Result
from terrain_classifier.methods.model import load_model
from terrain_classifier.training.describing.descriptions import Description, class_embedding, knowledge
from terrain_classifier.training.describing.joint_embedding import Embedding, fit_joint_embedding

SCREE = """
scree:
  cost: 80
  speed: 30
  parent: granular
  attributes: {grey: 0.9, coarse: 1, rough: 1, loose: 1, blocks: 0.5}
"""


@pytest.mark.parametrize("model", ["cnn_forest", "dca_svm"])
def test_a_bag_with_time_spans_teaches_a_new_class_and_the_rest_is_kept(cli, bag, scene, tmp_path, model):
    (tmp_path / "spans.csv").write_text("start,end,class\n0,2,boardwalk\n")
    (tmp_path / "new.yaml").write_text("boardwalk: {cost: 12, speed: 60, gait: road}")
    arguments = "adapt", bag, "--truth", tmp_path / "spans.csv", "--model", model, "--out", tmp_path / "mine"
    arguments += ("--no-teacher",)
    assert "'boardwalk'" in cli(*arguments, status=1)
    before, after = map(
        float, re.search(r"from ([\d.]+)% to ([\d.]+)%", cli(*arguments, "--add", tmp_path / "new.yaml")).groups()
    )
    assert before == 0 and after > 80

    old, new = (Classifier.load(name).classify(scene) for name in (model, tmp_path / "mine"))
    assert new.classes == (*CLASSES, "boardwalk") and np.mean(new.labels[old.labels == GRASS] == GRASS) > 0.7
    cli(
        "evaluate",
        bag,
        "--model",
        tmp_path / "mine",
        "--truth",
        tmp_path / "spans.csv",
        "--out",
        tmp_path,
        "--at-least",
        80,
    )
    assert "--overwrite" in cli(*arguments, status=1)


def test_a_described_class_is_added_without_images_and_refined_by_them(cli, swatches, scene, tmp_path):
    (tmp_path / "scree.yaml").write_text(SCREE)
    assert "a guess" in cli("adapt", "--add", tmp_path / "scree.yaml", "--out", tmp_path / "guess")
    old, new = (Classifier.load(name).classify(scene).probabilities for name in ("cnn_forest", tmp_path / "guess"))
    np.testing.assert_allclose(new[..., :12], old * (1 - new[..., 12:]), atol=1e-5)

    assert "labelled frames" in cli(
        "adapt", swatches, "--no-teacher", "--model", tmp_path / "guess", "--out", tmp_path / "known"
    )
    scree = load_model(tmp_path / "known").manifest.classes[12]
    assert (scree.name, scree.described, scree.handling.cost) == ("scree", False, 80)
    cli("evaluate", swatches, "--model", tmp_path / "known", "--out", tmp_path)
    assert report_of(tmp_path)[0]["scores"]["confusion"]["pixels"][-1][12] > 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("mud: {cost: 80, speed: 30}", "give each a description"),
        ("Grass: {cost: 1, speed: 9}", "already has"),
        ("mud: {cost: 80}", "mud.speed"),
        (SCREE.replace("loose", "lose"), "the attributes are"),
    ],
)
def test_a_wrong_new_class_is_refused(cli, tmp_path, text, message):
    (tmp_path / "new.yaml").write_text(text)
    assert message in cli("adapt", "--add", tmp_path / "new.yaml", "--out", tmp_path / "model", status=1)
    assert not (tmp_path / "model").exists()


def guessed(labels):
    """A result in which a described class takes nine tenths of the ground from its label."""
    probabilities = np.eye(13, dtype=np.float32)[labels]
    probabilities[labels == GRASS] = 0.1 * np.eye(13)[GRASS] + 0.9 * np.eye(13)[12]
    return Result(
        probabilities.argmax(axis=2).astype(np.uint8), probabilities.max(axis=2), probabilities, (*CLASSES, "guess")
    )


@pytest.mark.parametrize(("cost", "speed", "expected"), [(0, 100, (50, 50)), (90, 25, (86, 25))])
def test_a_guess_only_raises_costs_and_lowers_speed(classifier, monkeypatch, cost, speed, expected):
    handling = Handling(cost=cost, speed=speed, gait="road", lethal=True)
    classes = [*classifier.manifest.classes, TerrainClass(name="guess", handling=handling, described=True)]
    guessing = copy.copy(classifier)
    guessing.manifest = classifier.manifest.model_copy(update={"classes": tuple(classes)})
    monkeypatch.setattr(helpers, "default_classifier", lambda: guessing)
    monkeypatch.setattr(helpers, "certain", guessed)
    robot = Robot()
    advice = robot.drive(everywhere(GRASS), 6)[-1].advice
    assert (robot.cost(8), advice.speed) == expected and advice.gait == "off_road"


@pytest.mark.parametrize("combine", ["cnc", "cmb"])
def test_unseen_classes_are_recognised_when_features_follow_the_attributes(combine):
    rng, names = np.random.default_rng(0), list(knowledge().attributes)[:5]
    values, labels = rng.random((14, 5)), np.arange(700) % 14
    entries = [Description(attributes=dict(zip(names, row, strict=True))) for row in values]
    features = (
        (values[labels] - 0.5 + rng.normal(0, 0.03, (700, 5))) @ np.linalg.qr(rng.normal(size=(5, 5)))[0]
    ).astype(np.float32)
    seen = labels < 11
    options = Embedding(kinds=("continuous", "binary"), combine=combine)
    weights, _ = fit_joint_embedding(features[seen], np.eye(14, dtype=bool)[labels[seen]], entries, options, 0)
    assert np.mean((features[~seen] @ weights)[:, 11:].argmax(axis=1) + 11 == labels[~seen]) > 0.9


@pytest.fixture
def text_model(tmp_path, monkeypatch):
    """Stands in for the download: each word has a random vector."""
    tokenizers = pytest.importorskip("tokenizers")
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel(unk_token="?"))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer.train_from_iterator(entry.description for entry in knowledge().classes.values())
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    graph = onnx.parser.parse_model(
        """<ir_version: 7, opset_import: ["" : 13]>
        text (int64[1, N] input_ids, int64[1, N] attention_mask, int64[1, N] token_type_ids) => (float[1, N, 384] words)
        { words = Gather(table, input_ids) }"""
    )
    table = np.random.default_rng(0).standard_normal((tokenizer.get_vocab_size(), 384), np.float32)
    graph.graph.initializer.append(onnx.numpy_helper.from_array(table, "table"))
    onnx.save(graph, tmp_path / "model.onnx")
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda _, name: str(tmp_path / name.split("/")[-1]))


@pytest.mark.parametrize("kind", ["binary", "continuous", "vectors", "words", "hierarchy"])
def test_each_kind_of_embedding_puts_like_near_like(kind, request):
    if kind == "vectors":
        request.getfixturevalue("text_model")
    phi = dict(zip(knowledge().classes, class_embedding(kind, list(knowledge().classes.values())), strict=True))
    assert phi["sett"] @ phi["cobblestone"] > phi["sett"] @ phi["grass"] + 0.1


def test_the_zero_shot_study_runs_on_a_folder_per_class(cli, scene, tmp_path):
    rng = np.random.default_rng(0)
    for number, name in enumerate(CLASSES[:8]):
        for group in range(6):
            save_photo(tmp_path / f"data/{name}/g{group}_0.png", scene[50 * number :, rng.integers(500) :][:64, :64])
    grid = "[{embedding.kinds: [[continuous]], shuffled: [false, true]}]"
    (tmp_path / "study.yaml").write_text(
        f"{{base: {{method: joint_embedding, features: [fisher]}}, repeats: 2, grid: {grid}}}"
    )
    cli("compare", tmp_path / "data", "--study", tmp_path / "study.yaml", "--out", tmp_path)
    rows = json.loads((tmp_path / "comparison.json").read_text())["recipes"]
    assert [list(row["scores"]) for row in rows] == [["unseen accuracy", "harmonic mean"]] * 2
    assert rows[0]["scores"] != rows[1]["scores"]
