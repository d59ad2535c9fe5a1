"""`evaluate --export`, and reading back what it wrote."""

import json

import cv2
import numpy as np
import pytest
from helpers import CLASSES, GRASS, WATER, certain, read_labels, report_of, save_photo

from terrain_classifier.evaluation.outlines import outlines
from terrain_classifier.sources.datasets import open_dataset
from terrain_classifier.sources.datasets.label_map import LabelMap
from terrain_classifier.sources.datasets.labelme import guess_document
from terrain_classifier.sources.plain import header
from terrain_classifier.sources.simulation.drive import IMAGE_TOPIC, write_bag
from terrain_classifier.sources.simulation.encode import encode_image


def save_as_labelme_does(path, *added):
    content = json.loads(path.read_text())
    shapes = [s | {"points": np.array(s["points"], float).tolist(), "description": ""} for s in content["shapes"]]
    path.write_text(json.dumps(content | {"version": "5.8.1", "shapes": [*shapes, *added]}, indent=2))


def test_polygons_keep_holes_and_islands(tmp_path):
    labels = np.full((30, 40), GRASS)
    labels[5:25, 5:30], labels[10:20, 10:25], labels[13:17, 14:20], labels[:, 35:] = WATER, 255, GRASS, 255
    labels[2, 2] = WATER  # too small to be worth a polygon
    polygons = outlines(certain(labels), 400, 300)
    assert [label for label, _ in polygons] == ["grass", "water", "__ignore__", "grass"]
    assert max(len(points) for _, points in polygons) <= 10

    save_photo(tmp_path / "a.jpg", np.zeros((300, 400, 3), np.uint8))
    (tmp_path / "a.json").write_bytes(guess_document("a.jpg", (400, 300), polygons))
    allowed = LabelMap(CLASSES).apply(open_dataset(tmp_path)[0].read()[1]).allowed(30, 40)
    assert np.argwhere(np.where(allowed.any(axis=2), allowed.argmax(axis=2), 255) != labels).tolist() == [[2, 2]]


def test_a_guess_reads_back_as_the_models_labels_and_a_correction_as_the_users(cli, bag, tmp_path):
    assert "Wrote 3 frames" in cli("evaluate", bag, "--export", 3, "--out", tmp_path)
    documents = sorted(tmp_path.glob("to_label/*.json"))
    assert [int(path.stem[-6:]) // 5 for path in documents] == [0, 1, 2]
    save_as_labelme_does(documents[0])
    for source in ((tmp_path / "to_label",), (bag, "--truth", tmp_path / "to_label")):
        assert "3 of the 3 labelled frames are model-labelled" in cli("evaluate", *source, "--out", tmp_path)
        assert report_of(tmp_path)[0]["scores"]["accuracy"] > 94

    save_as_labelme_does(documents[1], {"label": "water", "points": [[0, 240], [639, 479]], "shape_type": "rectangle"})
    assert "2 of the 3" in cli("evaluate", tmp_path / "to_label", "--out", tmp_path)
    worst = report_of(tmp_path)[0]["worst_frames"][0]
    assert worst == {"frame": f"{documents[1].stem}.jpg", "wrong": pytest.approx(52, abs=3)}

    before = {path: path.read_bytes() for path in tmp_path.glob("to_label/*")}
    assert "Wrote 0 frames" in (said := cli("evaluate", bag, "--export", 3, "--out", tmp_path)) and "kept 3" in said
    cli("evaluate", bag, "--export", 15, "--model", "dca_svm", "--out", tmp_path)
    assert {path: path.read_bytes() for path in before} == before and len(list(tmp_path.glob("to_label/*.json"))) == 15


def test_another_bags_frames_are_not_mixed_in(cli, bag, events, tmp_path):
    write_bag(tmp_path / "other", events[20:])
    cli("evaluate", bag, "--export", 2, "--out", tmp_path / "report")
    before = {path: path.read_bytes() for path in tmp_path.glob("report/**/*.*")}
    assert "another input" in cli("evaluate", tmp_path / "other", "--export", 2, "--out", tmp_path / "report", status=1)
    assert {path: path.read_bytes() for path in tmp_path.glob("report/**/*.*")} == before


def test_a_large_raw_frame_is_exported_at_its_own_size(cli, scene, tmp_path):
    write_bag(tmp_path / "bag", [("/image", 1, encode_image(cv2.resize(scene, (1600, 1200)), "bgr8", header("c", 1)))])
    cli("evaluate", tmp_path / "bag", "--export", 1, "--out", tmp_path)
    rgb, annotation = open_dataset(tmp_path / "to_label")[0].read()
    assert rgb.shape[:2] == annotation.values.shape == (1200, 1600)


def test_one_cameras_labels_are_not_laid_on_anothers_frames(cli, events, tmp_path):
    second = [(topic.replace("camera", "rear"), time, message) for topic, time, message in events if "camera" in topic]
    write_bag(tmp_path / "two", sorted(events + second, key=lambda event: event[1]))
    for name in ("camera_frame_000001", "rear_frame_000001", "rear_frame_000002"):
        save_photo(tmp_path / f"masks/{name}.png", np.full((480, 640), GRASS if "rear" in name else WATER, np.uint8))
    cli("evaluate", tmp_path / "two", "--image", IMAGE_TOPIC, "--truth", tmp_path / "masks", "--out", tmp_path)
    (figures,) = report_of(tmp_path)
    assert (figures["frames_with_truth"], list(figures["scores"]["iou"])) == (1, ["water"])


def test_a_folder_of_photos_is_exported_from(cli, scene, tmp_path):
    for number, day in enumerate(("monday", "monday", "tuesday", "tuesday")):
        save_photo(tmp_path / f"{day}/{number % 2}.png", np.roll(scene, 50 * number, 1))
    for said in ("Wrote 2 frames", "Wrote 0 frames"):  # the report is inside the folder, and is no input to the rerun
        assert said in cli("evaluate", tmp_path, "--export", 2, "--out", tmp_path / "report")
        assert (report_of(tmp_path / "report")[0]["frames"], report_of(tmp_path / "report")[0]["warnings"]) == (4, [])
    first, second = sorted(tmp_path.glob("report/to_label/*.jpg"))
    assert (first.stem[:-2], second.stem[:-2], read_labels(first).shape) == ("monday", "tuesday", (480, 640, 3))


def test_photos_that_have_labels_are_scored_and_the_others_exported(cli, scene, tmp_path):
    for name in "abc":
        save_photo(tmp_path / f"site/images/{name}.jpg", scene)
    save_photo(tmp_path / "site/labels/b.png", np.full((480, 640), GRASS, np.uint8))
    cli("evaluate", tmp_path / "site", "--export", 5, "--out", tmp_path)
    assert (report_of(tmp_path)[0]["frames"], report_of(tmp_path)[0]["frames_with_truth"]) == (3, 1)
    assert sorted(path.stem for path in tmp_path.glob("to_label/*.json")) == ["images_a", "images_c"]
