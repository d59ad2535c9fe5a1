import json
import shutil

import numpy as np
import pytest
from helpers import read_labels, report_of

from terrain_classifier import Classifier
from terrain_classifier.common.files import share_directory
from terrain_classifier.common.metrics import softmax
from terrain_classifier.methods.classifier import open_head
from terrain_classifier.methods.graph import Graph
from terrain_classifier.methods.model import load_model, pack
from terrain_classifier.methods.svm import Svm
from terrain_classifier.training.dca import between_class_whitening, class_means, dca
from terrain_classifier.training.forest import export_head, fit_trees
from terrain_classifier.training.heads import with_head
from terrain_classifier.training.landmarks import gradients
from terrain_classifier.training.patches import Patches
from terrain_classifier.training.recipe import Head, read_recipe
from terrain_classifier.training.subclasses import colour_centres
from terrain_classifier.training.svm import export_machine, fit_machine

RNG = np.random.default_rng(0)
LABELS = np.arange(600) % 4
X, Y = ((RNG.normal(size=(4, size))[LABELS] + RNG.normal(size=(600, size))).astype(np.float32) for size in (9, 7))
X, Y = X - X.mean(axis=0), Y - Y.mean(axis=0)
QUICK = "--set", "views=40", "--set", "patches=1500", "--set", "held_out=0.2"


def test_dca_has_its_defining_identities():
    means, shares = class_means(X @ between_class_whitening(X, LABELS), LABELS)
    np.testing.assert_allclose(means.T * shares @ means, np.eye(3), atol=1e-4)
    first, second = dca(X, Y, LABELS)
    np.testing.assert_allclose((X @ first).T @ (Y @ second) / len(X), np.eye(3), atol=1e-4)
    means, shares = class_means(X @ first, LABELS)
    scatter = means.T * shares @ means
    np.testing.assert_allclose(scatter, np.diag(np.diag(scatter)), atol=1e-4)


@pytest.mark.parametrize("landmarks", [0, 30])
def test_the_run_time_svm_matches_scikit_learn(landmarks):
    machine = fit_machine(X, LABELS, np.ones(600), Head(kind="svm", landmarks=landmarks, gamma=0.05), 0)
    svm = Svm(load_model("dca_svm").changed({"svm.npz": pack(**export_machine(machine))}), 1)
    np.testing.assert_allclose(svm.margins(X), machine.decision_function(X), atol=2e-3)


def test_the_exported_forest_matches_scikit_learn():
    matrix, bias = RNG.normal(size=(9, 4)).astype(np.float32), np.zeros(4, np.float32)
    forest = fit_trees(np.hstack([softmax(X @ matrix), X]), np.eye(4)[LABELS], np.ones(600), Head(kind="forest"), 0)
    fresh = RNG.normal(size=(200, 9)).astype(np.float32)
    expected = forest.predict(np.hstack([softmax(fresh @ matrix), fresh]))
    np.testing.assert_allclose(Graph(export_head(matrix, bias, forest), 1)(fresh), expected, atol=1e-5)


@pytest.mark.parametrize("kind", ["forest", "svm", "softmax"])
def test_a_set_of_classes_is_not_taken_for_one_of_them(kind):
    """Most samples of classes 0 and 1 say only "0 or 1". Guessing either would all but lose the other."""
    allowed = np.eye(4, dtype=bool)[LABELS]
    allowed[100:, :2] = allowed[100:, :2].any(axis=1, keepdims=True)
    model = load_model("dca_svm").changed(classes=[{"name": name} for name in "abcd"])
    model = with_head(model, Patches(X, allowed, np.zeros((600, 48), np.float32)), np.ones(600), Head(kind=kind), 0)
    predicted = open_head(model)(X[None])[0].argmax(axis=1)
    assert min(np.mean(predicted[label == LABELS] == label) for label in range(4)) > 0.6


def test_the_elbow_finds_the_number_of_colours():
    assert [
        len(colour_centres(np.eye(48)[np.arange(90) % k] + RNG.normal(0, 0.01, (90, 48)), 4, 0)) for k in (2, 3)
    ] == [2, 3]


@pytest.mark.parametrize("name", ["cnn_forest", "dca_svm"])
def test_the_shipped_models_come_from_the_shipped_recipes(name):
    used = load_model(name).manifest.training["recipe"]
    assert used == read_recipe(name).model_dump(mode="json", include=set(used))
    card = (share_directory() / f"models/{name}/README.md").read_text("utf-8")
    assert all(source.credit in card for source in read_recipe(name).sources.values())


@pytest.mark.parametrize("recipe", ["dca_svm", "dca_svm_paper", "bovw"])
def test_training_on_a_users_folders_learns_and_repeats(cli, swatches, tmp_path, recipe):
    for name in "ab":
        cli("train", recipe, swatches, "--out", tmp_path / name, *QUICK, "--set", "head.c=3", "--set", "head.gamma=0.5")
    first, second = (load_model(tmp_path / name) for name in "ab")
    assert first.manifest.scores["data"]["accuracy"] > 60
    for name in ("allowed", "colours", "levels"):  # the same patches, and to within rounding the same features
        assert np.abs(first.arrays("bank.npz")[name].astype(int) - second.arrays("bank.npz")[name]).mean() < 0.05
    assert Classifier(first).classes == ("paving", "grass", "scree")
    cli("classify", swatches / "grass/group0_0.png", "--model", tmp_path / "a", "--out", tmp_path / "out")
    assert read_labels(tmp_path / "out/labels/group0_0.png").shape == (96, 96)
    assert "--overwrite" in cli("train", recipe, swatches, "--out", tmp_path / "a", status=1)


def test_training_on_masks_that_nobody_corrected_says_so(cli, swatches, tmp_path):
    images = shutil.copytree(swatches / "grass", tmp_path / "set/images")
    for photo in (swatches / "paving").iterdir():
        shutil.copy(photo, images / f"paved_{photo.name}")
    cli("classify", images, "--out", tmp_path / "set", "--no-overlays")
    said = cli("train", "bovw", tmp_path / "set", "--out", tmp_path / "model", *QUICK)
    assert "36 of the 36 labelled frames are model-labelled" in said


def test_compare_ranks_recipes_resumes_and_hands_the_best_to_train(cli, swatches, tmp_path, monkeypatch):
    (tmp_path / "study.yaml").write_text(
        """
        base: {views: 0, patches: 300, bovw: {words: 8}}
        repeats: 2
        splits: [grouped, random]
        grid:
          - {method: bovw, bovw.encoding: [ha, vlad], bovw.pyramid: paper}
          - {method: dca_svm, fusion.kinds: [[colour]], head.c: [0.1, 10]}
        """
    )
    arguments = "compare", swatches, "--study", tmp_path / "study.yaml", "--out", tmp_path, "--budget", 5000
    output = cli(*arguments)
    figures = json.loads((tmp_path / "comparison.json").read_text())
    means = {row["name"]: row["scores"]["grouped accuracy"]["mean"] for row in figures["recipes"]}
    assert len(means) == 4 and means[figures["best"]] == max(means.values()) > 90

    with monkeypatch.context() as patch:
        patch.delattr("terrain_classifier.evaluation.comparison.supervised.fit_features")
        assert cli(*arguments) == output
    cli("train", tmp_path / "best.yaml", swatches, "--out", tmp_path / "best")
    cli("evaluate", swatches, "--model", tmp_path / "best", "--out", tmp_path, "--min-confidence", 0)
    assert report_of(tmp_path)[0]["scores"]["accuracy"] > 60


def test_the_kernels_gradients_match_finite_differences():
    shapes, allowed = [(9, 9), (5, 9), (5, 4), (4,)], np.eye(4, dtype=bool)[LABELS]
    parameters = [RNG.normal(0, 0.15, shape).astype(np.float32) for shape in shapes]

    def loss(metric, landmarks, matrix, bias):
        kernel = np.exp(-(((X @ metric)[:, None] - landmarks) ** 2).sum(axis=2))
        return -np.log(softmax(kernel @ matrix + bias)[allowed]).mean()

    for n, gradient in enumerate(gradients(parameters, X, allowed)):
        nudge = RNG.normal(0, 1e-5, shapes[n])
        ahead, behind = ([p + sign * nudge if m == n else p for m, p in enumerate(parameters)] for sign in (1, -1))
        assert (loss(*ahead) - loss(*behind)) / 2 == pytest.approx((gradient * nudge).sum(), rel=0.02)


def test_tuned_landmarks_ignore_features_that_are_noise():
    noisy = np.hstack([X, RNG.normal(0, 3, (600, 9)).astype(np.float32)])
    patches = Patches(noisy, np.eye(4, dtype=bool)[LABELS], np.zeros((600, 48), np.float32))
    model, accuracy = load_model("dca_svm").changed(classes=[{"name": name} for name in "abcd"]), []
    for tuning in (0, 200):
        options = Head(kind="svm", landmarks=8, gamma=0.01, tuning=tuning)
        head = open_head(with_head(model, patches[:400], np.ones(400), options, 0))
        accuracy.append(np.mean(head(noisy[None, 400:])[0].argmax(axis=1) == LABELS[400:]))
    assert accuracy[1] > accuracy[0] + 0.25
