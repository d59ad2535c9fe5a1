import numpy as np
import pytest
from helpers import CLASSES, save_photo

from terrain_classifier.errors import InputError, SettingsError
from terrain_classifier.methods.model import load_model
from terrain_classifier.sources.datasets.label_map import Truth
from terrain_classifier.training.corpus import Frame, read_corpus
from terrain_classifier.training.network.clusters import NamedClusters, contact_sheets, fit_centres, nearest_centres
from terrain_classifier.training.recipe import Labelling, read_recipe
from terrain_classifier.training.sites import fitted_to, with_unlabelled

pytest.importorskip("torch")

import torch
from transformers import Dinov2Config, Dinov2Model

from terrain_classifier.training.network import teacher, tokens

THREE = [{"name": name} for name in ("paving", "grass", "scree")]


def tinted(*tints):
    """A frame of noise in upright bands."""
    grey = np.random.default_rng(0).integers(100, 200, (96, 480, 1))
    return (grey * np.repeat(tints, 480 // len(tints), axis=0)).astype(np.uint8)


def test_the_teacher_fills_gaps_and_replaces_only_large_labels_that_it_contradicts():
    sets = np.vstack([np.eye(3, dtype=bool), np.zeros(3, bool)])
    values = np.tile(np.uint8([0, 0, 0, 1, 1, 1, 3, 3, 3, 3, 3, 3]), (4, 1))
    values[0, 0] = 2
    probabilities = np.tile(np.float32([0.9, 0.05, 0.05]), (4, 12, 1))
    probabilities[:, 9:] = 1 / 3
    allowed = teacher.completed(Truth(values, sets), probabilities, Labelling()).allowed(4, 12)
    assert allowed[0, 0].tolist() == [False, False, True]
    assert (allowed[1:, :8] == [True, False, False]).all() and not allowed[:, 10:].any()
    kept = teacher.completed(Truth(values, sets), probabilities, Labelling(contradiction=0)).allowed(4, 12)
    assert kept[:, 3:6, 1].all()


def test_the_teacher_in_bfloat16_gives_the_features_of_the_librarys_own_attention(tmp_path, monkeypatch):
    torch.manual_seed(0)
    size = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4, "image_size": 56}
    network = Dinov2Model(Dinov2Config(**size, initializer_range=0.2))
    frame, features = Frame(tinted((1, 0.9, 0.8), (0.6, 1, 0.4)), Truth(np.zeros((2, 2)), None), "photos"), []
    for dtype in (torch.float32, torch.bfloat16):
        network.save_pretrained(folder := tmp_path / str(dtype))
        monkeypatch.setattr(tokens, "fast_dtype", lambda dtype=dtype: dtype)
        features.append(tokens.frame_tokens(str(folder), frame).astype(float))
    assert 0 < np.linalg.norm(features[1] - features[0]) < 0.03 * np.linalg.norm(features[0])


def test_named_clusters_teach_classes_that_no_label_shows(colour_teacher, tmp_path):
    nothing = Truth(np.zeros((96, 480), np.uint8), np.zeros((1, 3), bool))
    frames = [Frame(tinted((1, 0.9, 0.8), (0.6, 1, 0.4), (1, 0.2, 1)), nothing, "photos")] * 10
    grids = tokens.teacher_tokens("colour", frames, tmp_path)
    centres = fit_centres(grids, 3, 0)
    numbers = [np.bincount(band[band < 3]).argmax() for band in np.hsplit(nearest_centres(grids[0], centres), 3)]
    np.save(tmp_path / "named.npy", centres)
    (tmp_path / "named.yaml").write_text("{}: paving\n{}: grass\n{}: unknown\n".format(*numbers))
    (sheet,) = contact_sheets(frames, grids, centres, 0)
    assert sheet[96 * numbers[1] :][40:56, 96:].mean(axis=(0, 1)).argmax() == 1  # the row of grass is green

    recipe = read_recipe("bovw", {"classes": THREE})
    fitted = teacher.Teacher("colour", frames, recipe, tmp_path, str(tmp_path / "named.yaml"))
    frame = fitted.hinted(fitted.labelled(frames, Labelling()))[0]
    assert frame.truth.allowed(1, 3)[0].tolist() == [[True, False, False], [False, True, False], [False] * 3]
    np.testing.assert_allclose(frame.hints[5, 50, :3], 1 / 3, atol=0.05)


def test_the_shipped_clusters_are_named_in_the_shipped_classes_and_need_their_own_teacher():
    clusters = NamedClusters.read("terrain", CLASSES)
    assert clusters.sets.any(axis=0).all() and not clusters.sets[-1].any()
    with pytest.raises(SettingsError, match="another teacher"):
        clusters.allowed(np.ones((2, 2, 384), np.float16))


def test_train_takes_unlabelled_photos(cli, colour_teacher, swatches, tmp_path):
    for number in range(3):
        save_photo(tmp_path / f"photos/{number}.png", tinted((1, 0.9, 0.8), (0.6, 1, 0.4)))
    quick = "--set", "views=30", "--set", "patches=1500", "--set", "held_out=0.2"
    cli("train", "dca_svm", swatches, "--unlabelled", tmp_path / "photos", "--out", tmp_path / "model", *quick)
    manifest = load_model(tmp_path / "model").manifest
    assert manifest.training["sources"]["unlabelled"]["frames"] == 3 and list(manifest.scores) == ["data"]

    (tmp_path / "empty").mkdir()
    with pytest.raises(InputError, match="no photos"):
        read_corpus(swatches, with_unlabelled(fitted_to(read_recipe("bovw"), swatches, None), tmp_path / "empty"))


def test_a_source_can_be_left_out_whole_and_an_unlabelled_one_needs_a_teacher(swatches):
    changes = {"classes": THREE, "sources": {"a": {}, "b": {}, "c": {"unlabelled": True}}}
    frames = read_corpus(swatches, read_recipe("bovw", changes | {"left_out": "b"}))
    assert {(frame.source, frame.held_out) for frame in frames} == {("a", False), ("a", True), ("b", True)}
    with pytest.raises(SettingsError, match="c is not one of a, b"):
        read_corpus(swatches, read_recipe("bovw", changes | {"left_out": "b,c"}))
