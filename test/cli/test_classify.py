import json
import shutil
import subprocess
import sys

import cv2
import numpy as np
import pytest
from helpers import CLASSES, WATER, read_labels, report_of, save_photo
from PIL import Image

from terrain_classifier.features.frame import resampled
from terrain_classifier.sources.simulation.drive import write_bag


def test_photos_as_people_save_them(cli, classifier, scene, tmp_path):
    photos, out = tmp_path / "my photos", tmp_path / "my photos/out"
    save_photo(photos / "a.PNG", scene)
    save_photo(photos / "a.bmp", scene[::-1])
    save_photo(photos / "deeper/a.png", scene)
    save_photo(photos / "deep.png", scene.astype(np.uint16) * 257)
    Image.fromarray(scene).convert("RGBA").save(photos / "alpha.png")
    exif = Image.Exif()
    exif[0x0112] = 6  # stored on its side
    Image.fromarray(np.rot90(scene)).save(photos / "turned.jpg", exif=exif, quality=98)
    (photos / "notes.txt").write_text("stray")
    (photos / "._a.jpg").write_text("a Mac's")

    for _ in range(2):  # the second run must not take the first's output for photos
        assert "Labelled 6 frames" in cli("classify", photos, "--out", out)
    expected = resampled(classifier.classify(scene).labels, 640, 480)
    for name in ("a.PNG", "deeper/a", "deep", "alpha"):
        assert np.array_equal(read_labels(out / f"labels/{name}.png"), expected)
    assert np.mean(read_labels(out / "labels/turned.png") == expected) > 0.95
    assert np.mean(read_labels(out / "labels/a.bmp.png") == expected) < 0.9
    assert json.loads((out / "classes.json").read_text()) == list(CLASSES)
    assert len(list(out.glob("overlays/**/*.jpg"))) == 6


def test_a_damaged_photo_is_named_and_the_rest_are_labelled(cli, scene, tmp_path):
    save_photo(tmp_path / "in/grey.png", scene[..., 1])
    (tmp_path / "in/bad.jpg").write_bytes(b"not a picture")
    output = cli("classify", tmp_path / "in", "--out", tmp_path / "out", status=1)
    assert "bad.jpg" in output and "no colour" in output and (tmp_path / "out/labels/grey.png").exists()


def test_a_users_own_masks_are_never_overwritten(cli, scene, tmp_path):
    save_photo(tmp_path / "images/a.png", scene)
    mask = save_photo(tmp_path / "labels/a.png", scene[..., 0])
    assert "did not write" in cli("classify", tmp_path / "images", "--out", tmp_path, status=1)
    assert np.array_equal(read_labels(mask), scene[..., 0])


def test_a_corrected_mask_is_kept_and_the_others_are_written_again(cli, scene, tmp_path):
    for name in "ab":
        save_photo(tmp_path / f"images/{name}.png", scene)
    cli("classify", tmp_path / "images", "--out", tmp_path)
    first, corrected = read_labels(tmp_path / "labels/b.png"), np.full((480, 640), 8, np.uint8)
    save_photo(tmp_path / "labels/a.png", corrected)
    said = cli("classify", tmp_path / "images", "--out", tmp_path, "--model", "dca_svm")
    assert "kept 1 masks that were changed, such as labels/a.png" in said and "Labelled 1 frames" in said
    assert np.array_equal(read_labels(tmp_path / "labels/a.png"), corrected)
    assert not np.array_equal(read_labels(tmp_path / "labels/b.png"), first)
    cli("evaluate", tmp_path, "--model", "dca_svm", "--out", tmp_path / "report")  # its overlays are no photos
    assert [frame["wrong"] for frame in report_of(tmp_path / "report")[0]["worst_frames"]] == [100, 0]


@pytest.mark.parametrize("form", ["mask", "polygons"])
def test_its_output_inside_a_data_set_is_not_taken_for_the_truth(cli, scene, tmp_path, form):
    for name in "ab":
        save_photo(tmp_path / f"images/{name}.png", scene)
    if form == "mask":
        save_photo(tmp_path / "labels/a.png", np.full((480, 640), WATER, np.uint8))
    else:
        shape = {"label": "water", "points": [[0, 0], [639, 479]], "shape_type": "rectangle"}
        (tmp_path / "images/a.json").write_text(json.dumps({"imagePath": "a.png", "shapes": [shape]}))
    cli("classify", tmp_path / "images", "--out", tmp_path / "predicted")
    cli("evaluate", tmp_path, "--out", tmp_path / "report")
    (figures,) = report_of(tmp_path / "report")
    assert (figures["frames"], list(figures["scores"]["iou"])) == (1, ["water"]) and figures["scores"]["accuracy"] < 1


def test_masks_that_were_not_corrected_are_model_labelled(cli, bag, tmp_path):
    cli("classify", bag, "--out", tmp_path, "--no-overlays")
    save_photo(tmp_path / "labels/frame_000003.png", np.full((480, 640), WATER, np.uint8))
    said = cli("evaluate", bag, "--truth", tmp_path / "labels", "--out", tmp_path / "report")
    assert "14 of the 15 labelled frames are model-labelled" in said


def test_two_bags_frames_are_not_mixed(cli, bag, events, tmp_path):
    write_bag(tmp_path / "other", events[20:])
    for source, status in ((bag, 0), (shutil.copytree(bag, tmp_path / "moved"), 0), (tmp_path / "other", 1)):
        said = cli("classify", source, "--out", tmp_path / "out", "--no-overlays", status=status)
    assert "another bag" in said and len(list(tmp_path.glob("out/labels/*"))) == 15


def test_a_photo_with_the_name_of_another_does_not_replace_its_labels(cli, scene, tmp_path):
    def classify(folder, *options, status=0):
        said = cli("classify", tmp_path / folder, "--out", tmp_path / "out", *options, status=status)
        return said, (tmp_path / "out/labels/IMG_1.png").read_bytes()

    save_photo(tmp_path / "monday/IMG_1.png", scene)
    for name in ("IMG_1", "IMG_2"):
        save_photo(tmp_path / f"tuesday/{name}.png", scene[:, ::-1])
    _, first = classify("monday")
    said, second = classify("tuesday", status=1)
    assert "IMG_1.png is of another input" in said and second == first and (tmp_path / "out/labels/IMG_2.png").exists()

    (tmp_path / "monday").rename(tmp_path / "moved")
    _, moved = classify("moved", "--model", "dca_svm")
    save_photo(tmp_path / "moved/IMG_1.png", scene[100:])
    _, edited = classify("moved")
    assert len({first, moved, edited}) == 3


def limited(limit, *arguments):
    """Run a command in a process of its own. `limit` is code that runs once its libraries are loaded."""
    code = (
        "import resource, terrain_classifier.evaluation.labelling; from terrain_classifier.cli.main import main; "
        f"terrain_classifier.Classifier.load(); {limit}; main()"
    )
    return subprocess.run([sys.executable, "-B", "-c", code, *map(str, arguments)], capture_output=True, text=True)


@pytest.mark.parametrize("room", [0, 200, 20_000], ids=["nothing", "classes", "mask"])
def test_a_full_disk_leaves_no_half_file_and_does_not_block_the_rerun(cli, scene, tmp_path, room):
    arguments = "classify", save_photo(tmp_path / "a.png", scene), "--out", tmp_path / "out"
    done = limited(f"resource.setrlimit(resource.RLIMIT_FSIZE, ({room}, {room}))", *arguments)
    assert done.returncode == 1 and "too large" in done.stderr and not list(tmp_path.glob("out/overlays/*"))
    assert cli(*arguments).startswith("Labelled 1 frames")
    assert read_labels(tmp_path / "out/labels/a.png").shape == (480, 640)


def test_huge_pictures_under_a_memory_cap(scene, tmp_path):
    huge = cv2.resize(scene[::8, ::8], (9600, 7200), interpolation=cv2.INTER_NEAREST)  # 207 MB
    save_photo(tmp_path / "in/a.png", huge)
    save_photo(tmp_path / "in/b.jpg", huge)
    cap = "int(open('/proc/self/statm').read().split()[0]) * resource.getpagesize() + 300 * 10**6"
    done = limited(
        f"resource.setrlimit(resource.RLIMIT_AS, ({cap}, -1))", "classify", tmp_path / "in", "--out", tmp_path
    )
    assert "a.png: there is not enough memory for a 9600x7200 picture" in done.stderr and done.returncode == 1
    assert "Traceback" not in done.stderr and read_labels(tmp_path / "labels/b.png").shape == (7200, 9600)


def test_video(cli, scene, tmp_path):
    writer = cv2.VideoWriter(str(tmp_path / "clip.avi"), cv2.VideoWriter_fourcc(*"MJPG"), 10, (640, 480))
    for _ in range(3):
        writer.write(scene[..., ::-1].copy())
    writer.release()
    cli("classify", tmp_path / "clip.avi", "--out", tmp_path / "out", "--model", "dca_svm", "--min-confidence", 0)
    assert read_labels(tmp_path / "out/labels/frame_000002.png").max() < len(CLASSES)


def test_wrong_arguments_are_explained(cli, scene, tmp_path):
    photo = save_photo(tmp_path / "a.png", scene)
    (tmp_path / "a.txt").write_text("some text\n" * 500)
    assert "cnn_forest, dca_svm" in cli("classify", photo, "--out", tmp_path / "out", "--model", "cnn", status=1)
    assert "min_confidence" in cli("classify", photo, "--out", tmp_path / "out", "--min-confidence", 50, status=1)
    assert "not a photo" in cli("classify", tmp_path / "a.txt", "--out", tmp_path / "out", status=1)
    assert not (tmp_path / "out").exists()


def test_help_loads_no_heavy_library():
    code = "import sys, terrain_classifier.cli.main; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True).stdout.split()
    assert "click" in modules and not {"numpy", "cv2", "pydantic"} & set(modules)


def test_benchmark_times_every_stage(cli):
    output = cli("benchmark", "--model", "dca_svm", "--size", "320x240", "--encoding", "yuv422", "--frames", 6)
    tables = [
        {line[:26].strip(): float(line[26:]) for line in table.splitlines() if line.startswith("  ")}
        for table in output.split("milliseconds")[1:]
    ]
    assert {"decode", "features", "head", "projection and fusion", "grids and gait"} < tables[0].keys()
    assert [list(table) for table in tables[1:]] == [["decode", "survey and fusion", "costmap", "total"]] * 2
    for times in tables:
        assert times.pop("total") == pytest.approx(sum(times.values()), abs=0.05) and sum(times.values()) > 0


def test_the_demo_draws_a_picture_and_says_that_it_is_simulated(cli, tmp_path):
    assert "simulated" in cli("demo", "--out", tmp_path)
    assert read_labels(tmp_path / "demo.png").std() > 30 and (tmp_path / "simulated_drive/metadata.yaml").exists()
