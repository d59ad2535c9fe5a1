import errno
import json
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from helpers import CLASSES, GRASS, PAVING

from terrain_classifier import Classifier
from terrain_classifier.common.files import share_directory
from terrain_classifier.errors import InputError, ModelError
from terrain_classifier.methods.model import load_model, pack, save_model

SHIPPED = ["cnn_forest", "dca_svm"]
SAVED = Path(__file__).parents[1] / "saved"


@pytest.fixture
def folder(tmp_path):
    return Path(shutil.copytree(share_directory() / "models/dca_svm", tmp_path / "model"))


def edit_manifest(folder, **entries):
    path = folder / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | entries))


@pytest.mark.parametrize("name", SHIPPED)
@pytest.mark.parametrize(("size", "rows"), [((640, 480), 30), ((1920, 1080), 22), ((333, 777), 93), ((160, 16), 4)])
def test_the_grid_spans_any_frame(scene, name, size, rows):
    result = Classifier.load(name).classify(cv2.resize(scene, size))
    assert result.classes == CLASSES and result.labels.dtype == np.uint8
    assert result.labels.shape == result.confidence.shape == (rows, 40)
    np.testing.assert_allclose(result.probabilities.sum(axis=2), 1, atol=1e-4)


def test_the_default_model_knows_the_simulated_path_and_grass(classifier, world):
    rgb, truth = world.render(*world.robot(1))
    labels, truth = classifier.classify(rgb).labels[10:], truth[168::16, 8::16]
    for name, label in (("paving", PAVING), ("grass", GRASS)):
        assert np.mean(labels[truth == world.names.index(name)] == label) > 0.8


@pytest.mark.parametrize("name", SHIPPED)
def test_labels_are_the_same_on_every_version_of_the_libraries(name):
    expected = np.load(SAVED / "labels.npz")
    result = Classifier.load(name, min_confidence=0).classify(expected["rgb"])
    chosen = np.take_along_axis(result.probabilities, expected[name][..., None].astype(int), axis=2)[..., 0]
    assert np.mean(result.labels == expected[name]) > 0.99
    assert (result.probabilities.max(axis=2) - chosen).max() < 0.15  # where they differ, it is a near tie


def test_a_model_saved_in_format_1_opens():
    result = Classifier.load(SAVED / "format_1").classify(np.load(SAVED / "labels.npz")["rgb"])
    assert result.classes == ("paving", "grass", "mud") and len(np.unique(result.labels)) > 1


def test_a_model_saved_in_format_1_adapts(cli, swatches, tmp_path):
    (tmp_path / "new.yaml").write_text("scree: {cost: 80, speed: 30}")
    cli(
        "adapt",
        swatches,
        "--no-teacher",
        "--model",
        SAVED / "format_1",
        "--add",
        tmp_path / "new.yaml",
        "--out",
        tmp_path / "new",
    )
    manifest = Classifier.load(tmp_path / "new").manifest
    assert (manifest.format_version, manifest.classes[-1].name, manifest.familiar) == (3, "scree", {})


def spoiled(rgb, kind):
    rng = np.random.default_rng(0)
    pixels = {
        "night": lambda: rgb * 0.05,
        "glare": lambda: rgb * 8.0 + 150,
        "covered": lambda: cv2.GaussianBlur(rgb, (0, 0), 40) * (1, 0.4, 0.3),
        "flat": lambda: np.full(rgb.shape, (90, 140, 60)),
        "noise": lambda: rng.integers(256, size=rgb.shape),
        "dim": lambda: rgb * 0.3,
        "fog": lambda: rgb * 0.3 + 140,
    }[kind]()
    return (pixels + rng.normal(0, 2, rgb.shape)).clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize("name", SHIPPED)
@pytest.mark.parametrize("kind", ["night", "glare", "covered", "flat", "noise"])
def test_a_blind_view_is_unknown(scene, name, kind):
    assert np.mean(Classifier.load(name).classify(spoiled(scene, kind)).labels == 255) >= 0.95


@pytest.mark.parametrize("kind", ["dim", "fog"])
def test_a_poor_view_is_still_classified(classifier, scene, kind):
    assert np.mean(classifier.classify(spoiled(scene, kind)).labels == 255) < 0.2


@pytest.mark.parametrize("frame", [np.zeros((48, 64), np.uint8), np.zeros((48, 64, 3)), np.zeros((4, 4, 3), np.uint8)])
def test_a_wrong_array_is_refused(classifier, frame):
    with pytest.raises(InputError):
        classifier.classify(frame)


def test_the_shipped_models_are_small_and_run_without_the_training_libraries():
    assert sum(path.stat().st_size for path in (share_directory() / "models").rglob("*")) < 20e6
    code = f"import sys, terrain_classifier as t; [t.Classifier.load(n) for n in {SHIPPED}]; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True).stdout.split()
    assert "onnxruntime" in modules and not {"sklearn", "torch", "rclpy"} & set(modules)


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ({"format_version": 4}, "upgrade"),
        ({"checksums": {"../secret.npz": ""}}, "pattern"),
        ({"checksums": {"svm.npz": "0"}}, "checksum"),
        ({"checksums": {}}, "lists no"),
        ({"classes": [{"name": "a"}, {"name": "b"}]}, "parts"),
        ({"classes": [{"name": str(n)} for n in range(65)]}, "64"),
        ({"classes": [{"name": "a"}, {"name": "A"}]}, "repeated"),
    ],
)
def test_a_wrong_manifest_is_refused(folder, entries, message):
    edit_manifest(folder, **entries)
    with pytest.raises(ModelError, match=message):
        Classifier.load(folder)


def test_a_model_cannot_read_outside_itself(folder, tmp_path):
    (folder / "svm.npz").rename(tmp_path / "svm.npz")
    (folder / "svm.npz").symlink_to(tmp_path / "svm.npz")
    with pytest.raises(ModelError, match="outside"):
        load_model(folder)


def test_a_folder_of_links_as_colcon_makes_it_opens(folder, tmp_path):
    (tmp_path / "links").mkdir()
    for path in folder.iterdir():
        (tmp_path / "links" / path.name).symlink_to(path)
    assert load_model(tmp_path / "links").parts == load_model(folder).parts


def test_pickles_and_oversized_parts_are_refused(folder):
    with pytest.raises(ModelError, match="plain arrays"):
        Classifier(load_model(folder).changed({"svm.npz": pack(weights=np.array([{}], object))}))
    with (folder / "svm.npz").open("ab") as file:
        file.truncate(2**30)
    with pytest.raises(ModelError, match="size limit"):
        load_model(folder)


@pytest.mark.parametrize(
    ("part", "key", "shape"),
    [("svm.npz", "landmarks", (10**5, 45)), ("svm.npz", "bias", (900, 1, 1)), ("fusion.npz", "words", (10**5, 64))],
)
def test_arrays_that_would_take_long_are_refused(part, key, shape):
    model = load_model("dca_svm")
    with pytest.raises(ModelError, match=f"{key} is .* the limit is"):
        Classifier(model.changed({part: pack(**model.arrays(part) | {key: np.zeros(shape, np.float32)})}))


def test_saving_loses_nothing(folder, monkeypatch):
    model, other = load_model(folder), load_model("cnn_forest")
    with pytest.raises(ModelError, match="--overwrite"):
        save_model(other, "", folder)
    (folder / "notes.txt").write_text("mine")
    with pytest.raises(ModelError, match=r"notes\.txt"):
        save_model(other, "", folder, overwrite=True)
    (folder / "notes.txt").unlink()

    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(Path, "write_bytes", full)
        save_model(other, "", folder, overwrite=True)
    assert load_model(folder) == model and list(folder.parent.iterdir()) == [folder]
    save_model(other, "", folder, overwrite=True)
    assert load_model(folder) == other.changed(format_version=3)
