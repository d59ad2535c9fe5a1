import json
from pathlib import Path

import numpy as np
import pytest
from helpers import CLASSES, DIRT, GRASS, GRAVEL, WATER, save_photo
from PIL import Image

from terrain_classifier.errors import InputError, SettingsError
from terrain_classifier.sources.datasets import open_dataset
from terrain_classifier.sources.datasets.groups import group_frames, hold_out
from terrain_classifier.sources.datasets.label_map import LabelMap
from terrain_classifier.sources.spans import Spans

PHOTO = np.zeros((20, 40, 3), np.uint8)
RIGHT = (np.indices((20, 40))[1] >= 20).astype(np.uint8)


def halves(folder, labels=None):
    """Return the classes that the only sample allows on its left and on its right."""
    (sample,) = open_dataset(folder)
    label_map = LabelMap(CLASSES, labels)
    allowed = label_map.apply(sample.read()[1]).allowed(1, 2)[0]
    assert not label_map.unmapped
    return [np.flatnonzero(side).tolist() for side in allowed]


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("images/a.JPG", "labels/a.png"),
        ("0001/rgb.jpg", "0001/labels.png"),
        ("train/a.jpg", "train/a_mask.png"),
        ("JPEGImages/a.jpg", "SegmentationClass/a.png"),
        ("00000/pylon_camera_node/a.jpg", "00000/pylon_camera_node_label_id/a.png"),
    ],
)
def test_index_masks(tmp_path, image, mask):
    save_photo(tmp_path / image, PHOTO)
    save_photo(tmp_path / mask, GRASS + 2 * RIGHT)
    assert halves(tmp_path) == [[GRASS], [WATER]]


def test_colour_masks_as_rugd_has_them(tmp_path):
    save_photo(tmp_path / "RUGD_frames-with-annotations/creek/creek_00001.png", PHOTO)
    save_photo(
        tmp_path / "RUGD_annotations/creek/creek_00001.png", np.array([[0, 102, 0], [0, 128, 255]], np.uint8)[RIGHT]
    )
    assert halves(tmp_path, "rugd") == halves(tmp_path, "rellis") == [[GRASS], [WATER]]


@pytest.mark.parametrize(
    "text", ["0: grass\n1: [dirt, gravel]", "\ufeff'#0A141e': Grass\r\n(1, 2, 3): [dirt, gravel]\r\n"]
)
def test_palette_masks_map_by_index_or_by_colour(tmp_path, text):
    save_photo(tmp_path / "images/a.png", PHOTO)
    mask = Image.fromarray(RIGHT)
    mask.putpalette([10, 20, 30, 1, 2, 3])
    mask.save(save_photo(tmp_path / "masks/a.png", RIGHT))
    (tmp_path / "map.yaml").write_bytes(text.encode())
    assert halves(tmp_path, str(tmp_path / "map.yaml")) == [[GRASS], [GRAVEL, DIRT]]


def test_labelme(tmp_path):
    save_photo(tmp_path / "photos/a.jpg", PHOTO)
    shapes = [
        {"label": "Grass", "points": [[0, 0], [39, 0], [39, 19], [0, 19]]},
        {"label": "water", "points": [[39, 19], [20, 0]], "shape_type": "rectangle"},
    ]
    content = {"imagePath": "..\\photos\\a.jpg", "imageWidth": 40, "imageHeight": 20, "shapes": shapes}
    (tmp_path / "a.json").write_text(json.dumps(content))
    assert halves(tmp_path) == [[GRASS], [WATER]]


@pytest.mark.parametrize("outline", [[[20, 0, 39, 0, 39, 19, 20, 19]], {"counts": [400, 400]}, {"counts": "`<`<"}, []])
@pytest.mark.parametrize(
    ("document", "image"),
    [("annotations/instances_default.json", "images/default/a.jpg"), ("train/_annotations.coco.json", "train/a.jpg")],
)
def test_coco_as_cvat_and_roboflow_export_it(tmp_path, outline, document, image):
    save_photo(tmp_path / image, PHOTO)
    content = {
        "images": [{"id": 4, "file_name": "a.jpg", "width": 40, "height": 20}],
        "categories": [{"id": 0, "name": "my-project"}, {"id": 1, "name": "water"}],
        "annotations": [{"image_id": 4, "category_id": 1, "segmentation": outline, "bbox": [20, 0, 20, 20]}],
    }
    (tmp_path / document).parent.mkdir(exist_ok=True)
    (tmp_path / document).write_text(json.dumps(content))
    assert halves(tmp_path) == halves(tmp_path / document) == [[], [WATER]]


def test_faults_are_named(tmp_path):
    with pytest.raises(InputError, match="no labelled images"):
        open_dataset(tmp_path)
    save_photo(tmp_path / "labels/a.png", RIGHT.T.copy())
    with pytest.raises(InputError, match="no image"):
        open_dataset(tmp_path)
    save_photo(tmp_path / "images/a.png", PHOTO)
    with pytest.raises(InputError, match="its labels are 20x40"):
        open_dataset(tmp_path)[0].read()
    (tmp_path / "map.yaml").write_text("1: lawn")
    with pytest.raises(SettingsError, match="lawn"):
        LabelMap(CLASSES, str(tmp_path / "map.yaml"))


@pytest.mark.parametrize(
    "pattern", ["scene{g}_{n:03}.jpg", "{g}/frame{n}.png", "take{g}-{n}_jpg.rf.0a1b{n}.jpg", "{k:04}/rgb.jpg"]
)
def test_splits_keep_neighbouring_frames_together(pattern):
    groups = group_frames([Path(pattern.format(g=k // 8, n=k % 8, k=k)) for k in range(200)])
    held = hold_out(groups, np.ones((200, 1)), 0.2, np.random.default_rng(0)).reshape(25, 8)
    assert held.all(axis=1).sum() == held.any(axis=1).sum() == 5


@pytest.mark.parametrize(
    "text",
    [
        "start,end,class\n0,2.5,grass\n63,64,dirt",
        "\ufeffStart (s);End (s);Label\r\n0;2,5;grass\r\n;;\r\n63;64; dirt \r\n",
        "My drive\n\nground\tnote\tto\tfrom\ngrass\tx\t0:02.5\t0:00\ndirt\t\t1:04\t1:03\n",
    ],
)
def test_spans_as_people_save_them(tmp_path, text):
    (tmp_path / "spans.csv").write_bytes(text.encode())
    spans = Spans(tmp_path / "spans.csv")
    assert [(span.start, span.end, span.label) for span in spans.spans] == [(0, 2.5, "grass"), (63, 64, "dirt")]
    assert spans.at(1002, start_of_bag=1000).label == "grass" and spans.at(1003, start_of_bag=1000) is None


@pytest.mark.parametrize(
    ("rows", "message"),
    [("0,soon,grass", "line 2: 'soon'"), ("5,1,grass", "line 2"), ("0,3,a\n2,4,b", "lines 2 and 3"), ("", "no spans")],
)
def test_a_bad_span_is_named(tmp_path, rows, message):
    (tmp_path / "spans.csv").write_text(f"start,end,class\n{rows}")
    with pytest.raises(InputError, match=message):
        Spans(tmp_path / "spans.csv")
