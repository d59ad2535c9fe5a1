"""Data sets as labelling tools export them. Each has one image, with grass on its left and water on its right."""

import base64
import json

import numpy as np
import pytest
from helpers import CLASSES, DIRT, GRASS, WATER, save_photo
from PIL import Image
from test_datasets import PHOTO, RIGHT, halves

from terrain_classifier.errors import InputError
from terrain_classifier.sensors.pictures import encode_picture
from terrain_classifier.sources.datasets import NoLabelsError, open_dataset
from terrain_classifier.sources.datasets.label_map import LabelMap
from terrain_classifier.training.sites import classes_in

BOTH = [[GRASS], [WATER]]
INDICES = 1 + RIGHT
COLOURS = np.array([(60, 245, 61), (51, 221, 255)], np.uint8)[RIGHT]
LABELMAP = "# label:color_rgb:parts:actions\nbackground:0,0,0::\ngrass:60,245,61::\nwater:51,221,255::\n"
POLYGONS = "1 0.5 0 1 0 1 1 0.5 1\n0 0 0 1 0 1 1 0 1\n"
BOXES = "0 0.25 0.5 0.5 1\r\n\r\n1 0.75 0.5 0.5 1 0.93\r\n"
CVAT = '<?xml version="1.0" encoding="utf-8"?><annotations><version>1.1</version>{}</annotations>'
ALL_GRASS = '<polygon label="grass" points="0,0;39.5,0;39.5,19.5;0,19.5" z_order="-1"/>'


def put(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            (folder / name).write_bytes(content.encode())
        elif isinstance(content, np.ndarray):
            save_photo(folder / name, content)
        else:
            content.save(folder / name)
    return folder


def paletted(indices, palette=(0, 0, 0, 128, 0, 0, 0, 128, 0)):
    picture = Image.fromarray(indices)
    picture.putpalette(palette)
    return picture


def encoded(pixels):
    return base64.b64encode(encode_picture(pixels, ".png")).decode()


def labelme(*shapes, **fields):
    grass = {"label": "grass", "points": [[0, 0], [39, 19]], "shape_type": "rectangle"}
    return json.dumps({"imagePath": "a.jpg", "imageWidth": 40, "imageHeight": 20, "shapes": [grass, *shapes]} | fields)


def cvat(shape):
    return CVAT.format(f'<image id="0" name="a.jpg" width="40" height="20">{shape}{ALL_GRASS}</image>')


def coco(*shapes, name="a.jpg"):
    image = {"id": 1, "file_name": name, "width": 40, "height": 20}
    categories = [{"id": 1, "name": "grass"}, {"id": 2, "name": "water"}]
    annotations = [{"image_id": 1, "segmentation": [], **shape} for shape in shapes]
    return json.dumps({"images": [image], "categories": categories, "annotations": annotations})


def below(folder, files):
    return {f"{folder}/{name}": content for name, content in files.items()}


COCO_GRASS, COCO_WATER = {"category_id": 1, "bbox": [0, 0, 20, 20]}, {"category_id": 2, "bbox": [20, 0, 20, 20]}
MODEL_IDS = GRASS + 2 * RIGHT
WATER_BOX = {"label": "water", "points": [[20, 0], [39, 19]], "shape_type": "rectangle"}
EXPORTS = {
    "CVAT, segmentation mask": {
        "labelmap.txt": LABELMAP,
        "JPEGImages/a.jpg": PHOTO,
        "SegmentationClass/a.png": COLOURS,
        "SegmentationObject/a.png": COLOURS[:, ::-1],
        "ImageSets/Segmentation/default.txt": "a\n",
    },
    "CVAT, indexed mask": {"labelmap.txt": LABELMAP, "JPEGImages/a.jpg": PHOTO, "SegmentationClass/a.png": INDICES},
    "CVAT, CamVid": {
        "label_colors.txt": "0 0 0 background\n60 245 61 grass\n51 221 255 water\n",
        "default/a.jpg": PHOTO,
        "defaultannot/a.png": COLOURS,
    },
    "CVAT, Cityscapes": {
        "label_colors.txt": "0 0 0 background\n60 245 61 grass\n51 221 255 water\n",
        "imgsFine/leftImg8bit/default/a_leftImg8bit.png": PHOTO,
        "gtFine/default/a_gtFine_color.png": COLOURS,
        "gtFine/default/a_gtFine_instanceIds.png": RIGHT,
        "gtFine/default/a_gtFine_labelIds.png": INDICES,
    },
    "CVAT, box": {
        "images/a.jpg": PHOTO,
        "annotations.xml": cvat('<box label="water" xtl="22" ytl="8" xbr="38" ybr="24" rotation="90"/>'),
    },
    "CVAT, ellipse": {
        "images/a.jpg": PHOTO,
        "annotations.xml": cvat('<ellipse label="water" cx="30" cy="9" rx="4" ry="9"/>'),
    },
    "CVAT, mask": {
        "images/a.jpg": PHOTO,
        "annotations.xml": cvat('<mask label="water" rle="23, 5, 23, 5" left="5" top="9" width="28" height="2"/>'),
    },
    "CVAT, video": {
        "images/frame_000003.PNG": PHOTO,
        "annotations.xml": CVAT.format(
            '<track label="grass"><box frame="3" outside="0" xtl="0" ytl="0" xbr="19" ybr="19"/></track>'
            '<track label="water"><polygon frame="3" outside="0" points="20,0;39,0;39,19;20,19"/>'
            '<polygon frame="4" outside="1" points="20,0;39,0;39,19"/></track>'
        ),
    },
    "CVAT, Darknet": {"obj.names": "grass\nwater\n", "obj_train_data/a.jpg": PHOTO, "obj_train_data/a.txt": BOXES},
    "LabelMe, VOC": {
        "class_names.txt": "_background_\ngrass\nwater",
        "JPEGImages/a.jpg": PHOTO,
        "SegmentationClassPNG/a.png": paletted(INDICES),
        "SegmentationClassVisualization/a.jpg": PHOTO,
        "SegmentationObjectPNG/a.png": paletted(RIGHT),
    },
    "LabelMe, a folder for each file": {
        "a_json/label_names.txt": "\ufeff_background_\r\ngrass \r\nWater\r\n\r\n",
        "a_json/img.png": PHOTO,
        "a_json/label.png": paletted(INDICES),
        "a_json/label_viz.png": PHOTO,
    },
    "LabelMe, its own list": {
        "labels.txt": "__ignore__\n_background_\ngrass\nwater",
        "a.jpg": PHOTO,
        "a_mask.png": INDICES,
    },
    "LabelMe, embedded image": {"a.json": labelme(WATER_BOX, imageData=encoded(PHOTO))},
    "LabelMe, without a size": {"a.json": labelme(WATER_BOX, imageWidth=None), "a.jpg": PHOTO},
    "LabelMe, renamed": {"b.json": labelme(WATER_BOX), "b.jpg": PHOTO},
    "LabelMe, mask": {
        "a.jpg": PHOTO,
        "a.json": labelme(
            WATER_BOX | {"shape_type": "mask", "points": [[5.2, 0], [39.9, 19]], "mask": encoded(RIGHT[:, 5:])}
        ),
    },
    "LabelMe, point": {
        "a.jpg": PHOTO,
        "a.json": labelme({"label": "water", "shape_type": "point", "points": [[28, 9]]}),
    },
    "Roboflow, masks": {
        "valid/_classes.csv": "Pixel Value, Class\n0, background\n2, water\n1, grass",
        "valid/a_jpg.rf.0a1b.jpg": PHOTO,
        "valid/a_jpg.rf.0a1b_mask.png": INDICES,
    },
    "Roboflow, through a spreadsheet": {
        "_classes.csv": "\ufeffClass;Note;Pixel Value\r\nwater;wet;2,0\r\n;;\r\ngrass;;1\r\n",
        "a.jpg": PHOTO,
        "a_mask.png": INDICES,
    },
    "Roboflow, YOLO": {
        "data.yaml": "train: ../train/images\nnc: 2\nnames: ['grass', 'water']\nroboflow: {version: 1}",
        "valid/images/a.jpg": PHOTO,
        "valid/labels/a.txt": POLYGONS,
        "README.roboflow.txt": "Exported",
    },
    "Ultralytics": {
        "site-seg.yaml": "path: .\nval: images/val\nnames:\n  0: grass\n  1: water",
        "images/val/a.jpg": PHOTO,
        "labels/val/a.txt": POLYGONS,
        "images/val/background.jpg": PHOTO,
        "labels/val/background.txt": "",
        "runs/segment/train/labels.jpg": PHOTO,
    },
    "classify": {"classes.json": '["mud", "grass", "water"]', "images/a.jpg": PHOTO, "labels/a.png": INDICES},
    "Ultralytics, masks": {
        "data.yaml": "masks_dir: masks\nnames: [water, grass, dirt]\nlabel_mapping: {-1: ignore_label, 2: 0}",
        "images/val/a.jpg": PHOTO,
        "masks/val/a.png": INDICES,
    },
    "Ultralytics, in capitals": {"DATA.YAML": "names: [grass, water]", "Images/A.JPG": PHOTO, "Labels/A.TXT": POLYGONS},
    "Ultralytics, beside another data set's file": {
        "coco.yaml": "names: [person, bicycle]",
        "data.yaml": "names: [grass, water]",
        "images/a.jpg": PHOTO,
        "labels/a.txt": POLYGONS,
    },
    "CVAT, renamed XML": {
        "images/a.jpg": PHOTO,
        "site.xml": cvat('<polygon label="water" points="20,0;39,0;39,19;20,19"/>'),
    },
    "CVAT, masks of an uploaded folder": {
        "labelmap.txt": LABELMAP,
        "JPEGImages/images/a.jpg": PHOTO,
        "SegmentationClass/images/a.png": COLOURS,
    },
    "CVAT, YOLO of an uploaded folder": {
        "data.yaml": "names: [grass, water]",
        "images/train/images/a.jpg": PHOTO,
        "labels/train/images/a.txt": POLYGONS,
    },
    "COCO, in two files": {
        "images/default/a.jpg": PHOTO,
        "annotations/instances_default.json": coco(COCO_WATER),
        "annotations/stuff_default.json": coco(COCO_GRASS),
    },
    "COCO, a turned box": {
        "a.jpg": PHOTO,
        "a.json": coco(COCO_GRASS, COCO_WATER | {"bbox": [20, 2, 20, 4], "attributes": {"rotation": 90.0}}),
    },
    "COCO, a subset whose name ends in another's": {
        "images/field/a.jpg": PHOTO[:16, :16],
        "images/north field/a.jpg": PHOTO,
        "annotations/instances_north field.json": coco(COCO_GRASS, COCO_WATER),
    },
    "COCO, unpacked on macOS": {
        "images/pre\N{COMBINING ACUTE ACCENT}.jpg": PHOTO,
        "annotations/instances.json": coco(COCO_GRASS, COCO_WATER, name="pr\N{LATIN SMALL LETTER E WITH ACUTE}.jpg"),
        "__MACOSX/annotations/._instances.json": "\0\5",
    },
    "LabelMe, renamed to make room": {"b.json": labelme(WATER_BOX), "b.jpg": PHOTO, "a.jpg": PHOTO[:16, :16]},
    "Roboflow, in its archive's folder": below(
        "site.v1i.png-mask-semantic/train",
        {"_classes.csv": "Pixel Value, Class\n1, grass\n2, water", "a.png": PHOTO, "a_mask.png": INDICES},
    ),
    "masks, a list in capitals": {"Classes.TXT": "void\ngrass\nwater", "IMG_1.JPG": PHOTO, "img_1_mask.png": INDICES},
    "masks, a table of ids": {"classes.csv": "id,name\n1,grass\n2,water", "a.jpg": PHOTO, "a_mask.png": INDICES},
    "masks, beside another table": {"classes.csv": "name,r,g,b\ngrass,0,9,0", "a.jpg": PHOTO, "a_mask.png": MODEL_IDS},
    "CVAT, a line twice": {
        "labelmap.txt": f"{LABELMAP}water:51,221,255::",
        "JPEGImages/a.jpg": PHOTO,
        "SegmentationClass/a.png": COLOURS,
    },
    "masks, ids by name": {"classes.json": '{"grass": 1, "water": 2}', "a.jpg": PHOTO, "a_mask.png": INDICES},
    "masks, through a PNG optimiser": {"a.jpg": PHOTO, "a_mask.png": paletted(RIGHT, [GRASS] * 3 + [WATER] * 3)},
    "masks, with a palette of greys to be seen": {
        "classes.txt": "void\ngrass\nwater",
        "a.jpg": PHOTO,
        "a_mask.png": paletted(INDICES, [0] * 3 + [128] * 3 + [255] * 3),
    },
    "masks, with copies in colour": {"images/a.jpg": PHOTO, "labels/a.png": MODEL_IDS, "labels_color/a.png": COLOURS},
    "masks, beside photos to label": {"images/a.jpg": PHOTO, "labels/a.png": MODEL_IDS, "to label/b.jpg": PHOTO},
}


@pytest.mark.parametrize("name", EXPORTS)
def test_each_export_gives_the_right_classes(tmp_path, name):
    assert halves(put(tmp_path, EXPORTS[name])) == BOTH


@pytest.mark.parametrize(
    ("name", "part"),
    [
        ("Roboflow, YOLO", "valid"),
        ("Roboflow, YOLO", "data.yaml"),
        ("Roboflow, masks", "valid"),
        ("Ultralytics", "images/val"),
        ("Ultralytics, masks", "data.yaml"),
        ("CVAT, box", "annotations.xml"),
    ],
)
def test_one_split_or_the_exports_main_file_can_be_given(tmp_path, name, part):
    assert halves(put(tmp_path, EXPORTS[name]) / part) == BOTH


@pytest.mark.parametrize("label", ["__ignore__", "_background_"])
def test_ignored_shapes_take_the_label_away(tmp_path, label):
    assert halves(put(tmp_path, {"a.jpg": PHOTO, "a.json": labelme(WATER_BOX | {"label": label})})) == [[GRASS], []]


def test_black_is_unlabelled_where_a_list_of_colours_lacks_it(tmp_path):
    files = {"label_colors.txt": "51 221 255 water\n", "default/a.jpg": PHOTO}
    assert halves(put(tmp_path, files | {"defaultannot/a.png": COLOURS * RIGHT[..., None]})) == [[], [WATER]]


def test_a_colour_that_two_classes_share_is_not_given_to_one(tmp_path):
    put(tmp_path, EXPORTS["CVAT, segmentation mask"] | {"labelmap.txt": f"{LABELMAP}dirt:51,221,255::\n"})
    assert open_dataset(tmp_path)[0].annotate().names == ["water or dirt", "grass"]


def sides(folder):
    """Return each image's class on its left and on its right."""
    samples, labels = open_dataset(folder), LabelMap(CLASSES)
    return {
        str(s.image.relative_to(folder)): labels.apply(s.read()[1]).allowed(1, 2)[0].argmax(axis=1).tolist()
        for s in samples
    }


def test_exports_side_by_side_are_all_read_and_each_keeps_its_images(tmp_path):
    for number, category in enumerate((1, 2)):
        document = coco({"category_id": category, "bbox": [0, 0, 40, 20]})
        put(tmp_path / f"task_{number}", {"annotations/instances.json": document, "images/default/a.jpg": PHOTO})
    put(tmp_path / "task_2", EXPORTS["CVAT, segmentation mask"] | {"JPEGImages/a.jpg": PHOTO + 50})
    assert sides(tmp_path) == {
        "task_0/images/default/a.jpg": [GRASS, GRASS],
        "task_1/images/default/a.jpg": [WATER, WATER],
        "task_2/JPEGImages/a.jpg": [GRASS, WATER],
    }


@pytest.mark.parametrize("converted", ["LabelMe, VOC", "LabelMe, a folder for each file", "Roboflow, YOLO"])
def test_a_converted_copy_beside_the_original_is_not_counted_again(tmp_path, converted):
    put(tmp_path, {"a.jpg": PHOTO, "a.json": labelme(WATER_BOX), "copy/masks/lost.png": INDICES})
    assert sides(put(tmp_path, below("copy", EXPORTS[converted]))) == {"a.jpg": [GRASS, WATER]}


@pytest.mark.parametrize("entry", ["water: dirt", "51,221,255: dirt"])
def test_a_label_map_takes_a_name_or_the_value_that_it_stands_for(tmp_path, entry):
    folder = put(tmp_path, EXPORTS["CVAT, segmentation mask"] | {"mine.yaml": entry})
    assert halves(folder, str(folder / "mine.yaml")) == [[GRASS], [DIRT]]
    assert [entry.name for entry in classes_in(folder, str(folder / "mine.yaml"), [])] == ["dirt", "grass"]


def test_yolos_numbers_are_not_taken_for_the_models_ids(tmp_path):
    (sample,) = open_dataset(put(tmp_path, {"images/a.jpg": PHOTO, "labels/a.txt": POLYGONS}))
    labels = LabelMap(CLASSES)
    assert not labels.apply(sample.annotate()).sets.any() and labels.unmapped == {"0", "1"}
    assert halves(put(tmp_path, {"mine.yaml": "0: grass\n1: water"}), str(tmp_path / "mine.yaml")) == BOTH


def test_class_folders_inside_splits_and_behind_links(tmp_path):
    put(tmp_path, {"set/train/grass/a.jpg": PHOTO, "elsewhere/water/b.jpg": PHOTO})
    (tmp_path / "set/valid").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "elsewhere/loop").symlink_to(tmp_path / "set")
    assert [sample.annotate().names for sample in open_dataset(tmp_path / "set")] == [["grass"], ["water"]]


def test_class_folders_inside_the_folder_that_an_archive_unpacks_to(tmp_path):
    put(tmp_path, below("site.v1i.folder", {"train/grass/a.jpg": PHOTO, "valid/water/b.jpg": PHOTO}))
    assert [sample.annotate().names for sample in open_dataset(tmp_path)] == [["grass"], ["water"]]


@pytest.mark.parametrize(
    "files",
    [
        {"label_colors.txt": "", "default/image_2/a.jpg": PHOTO, "default/semantic/a.png": INDICES},
        {"north/a.jpg": PHOTO, "north/a.xml": "<annotation/>"},
        {"Images/north/a.jpg": PHOTO, "Annotations/north/a.xml": "<annotation/>"},
        {"images/north/a.jpg": PHOTO, "annotations/north.json": '{"items": []}'},
    ],
)
def test_labels_in_another_format_are_taken_neither_for_class_folders_nor_for_bare_photos(tmp_path, files):
    with pytest.raises(InputError, match=r"no labels can be read from.*Found") as refusal:
        open_dataset(put(tmp_path, files))
    assert not isinstance(refusal.value, NoLabelsError)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"SegmentationClass/a.png": COLOURS, "SegmentationObject/a.png": COLOURS}, "has masks.*but no images"),
        ({"labelmap.txt": f"sep=,\n{LABELMAP}", "a.jpg": PHOTO, "a_mask.png": INDICES}, "'sep=,' is not of the form"),
        ({"a.json": labelme()}, "there is no image 'a.jpg'"),
        ({"classes.txt": "grass\nwater", "a.jpg": PHOTO, "a_mask.png": INDICES}, r"label 2, which .*classes\.txt does"),
        ({"images/a.jpg": PHOTO, "labels/a.txt": "0 0 0 1 1 0 1\n0 10 10 30 10 30 19"}, r"a\.txt: line 2"),
        ({"images/default/a.jpg": PHOTO, "annotations/default.json": '{"items": []}'}, "Found 1 like annotations/"),
        ({"images/a.jpg": PHOTO, "annotations.xml": cvat("")[:-9]}, "not valid CVAT XML"),
        ({"images/a.jpg": PHOTO, "masks/a.jpg": MODEL_IDS}, "the mask is a JPEG"),
        ({"images/a.jpg": PHOTO, "labels/a.png": MODEL_IDS, "labels_old/a.png": RIGHT}, "several masks.*labels_old"),
        ({"a.jpg": PHOTO, "a.json": labelme(), "a - Copy.json": labelme()}, r"a\.jpg is labelled more than once"),
    ],
)
def test_what_is_not_understood_is_refused(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        [sample.read() for sample in open_dataset(put(tmp_path, files))]


def test_an_archive_must_be_unpacked(tmp_path):
    with pytest.raises(InputError, match="unpack"):
        open_dataset(put(tmp_path, {"export.zip": "PK"}) / "export.zip")
