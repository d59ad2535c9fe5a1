"""Over 10,000 damaged messages and files. Each must work, or be refused with one of our own errors."""

import copy
import json
import math
import shutil
from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from helpers import CLASSES, Robot, band, certain, default_classifier, save_photo, view
from test_bags import write

from terrain_classifier import Classifier
from terrain_classifier.common.files import share_directory
from terrain_classifier.common.settings import Settings, read_parameters
from terrain_classifier.errors import TerrainError
from terrain_classifier.evaluation.replay import feed
from terrain_classifier.nav2.check import check_file
from terrain_classifier.policy.profile import read_profile
from terrain_classifier.sensors import messages
from terrain_classifier.sensors.images import decode_image
from terrain_classifier.sources.bags.bag import Bag
from terrain_classifier.sources.datasets import open_dataset
from terrain_classifier.sources.datasets.label_map import LabelMap
from terrain_classifier.sources.datasets.masks import read_mask
from terrain_classifier.sources.photos import read_photo
from terrain_classifier.sources.plain import build, header
from terrain_classifier.sources.simulation.encode import ENCODINGS, encode_image
from terrain_classifier.sources.spans import Spans
from terrain_classifier.training.recipe import read_recipe

pytestmark = pytest.mark.filterwarnings("ignore")

FLOATS = [math.nan, math.inf, -math.inf, 0.0, -1.0, 1e-300, 1e7, 1e300]
CONFIG = share_directory() / "config"


def damaged(data, rng):
    data = bytearray(data)
    for _ in range(rng.integers(1, 4)):
        at, kind = int(rng.integers(len(data) + 1)), rng.integers(8)
        if kind == 0:
            del data[at:]
        elif kind == 1:
            del data[at : at + int(rng.integers(1, 12))]
        else:
            data[at : at + 1] = rng.bytes(1) if kind < 4 else bytes([rng.choice(list(b"0129-.,:[]{}\"' \n&*e"))])
    return bytes(data)


def damage_field(message, rng):
    """Put an extreme value of the right type into one field, however deep."""
    name = rng.choice([name for name in vars(message) if not name.startswith("_")])
    value = getattr(message, name)
    if isinstance(value, np.ndarray):
        value = value[: rng.integers(len(value) + 1)].copy() if name in ("data", "d") else value.copy()
        if value.dtype.kind == "f" and len(value):
            value[rng.integers(len(value))] = rng.choice(FLOATS)
    elif isinstance(value, str):
        value = str(rng.choice(["", "/", "odom", "base_link", "\0", *ENCODINGS]))
    elif isinstance(value, int | float):
        value = float(rng.choice(FLOATS)) if isinstance(value, float) else int(rng.choice([0, 1, 17, 33, 2**31 - 1]))
    else:
        damage_field(value[rng.integers(len(value))] if isinstance(value, list) else value, rng)
    setattr(message, name, value)


def outcomes(count, attempt):
    rng, tally = np.random.default_rng(0), Counter()
    for _ in range(count):
        try:
            attempt(rng)
            tally["worked"] += 1
        except TerrainError:
            tally["refused"] += 1
    return tally


def test_images(scene):
    samples = [encode_image(scene[::15, ::16].copy(), encoding) for encoding in ENCODINGS]

    def attempt(rng):
        message = copy.deepcopy(samples[rng.integers(len(samples))])
        damage_field(message, rng)
        rgb = decode_image(message)
        assert rgb.dtype == np.uint8 and rgb.shape[2] == 3

    assert min(outcomes(3000, attempt).values()) > 500


def test_other_messages(events):
    robot, result = Robot(camera_height=0, global_mask=True, max_range=3, costmap_size=4), certain(view(band(2, 3)))
    place = {"pose": {"position": {"x": 1.0, "y": 0.0}}}
    grid = {"info": {"width": 9, "height": 9, "resolution": 0.5, "origin": place["pose"]}, "data": np.zeros(81)}
    samples = dict(zip(("tf_static", "tf", "camera_info"), (event[2] for event in events), strict=False))
    samples["map"] = build(messages.OCCUPANCY_GRID, header("odom", 1) | grid)
    samples["plan"] = build(messages.PATH, header("odom", 1) | {"poses": [place, place]})
    samples["imu"] = build(messages.IMU, {"orientation": {"x": 0.0, "w": 1.0}})

    def attempt(rng):
        victim, robot.now = rng.choice(list(samples)), robot.now + 0.1
        for name, sample in samples.items():
            message = copy.deepcopy(sample) if name == victim else sample
            if name == victim:
                damage_field(message, rng)
            if name == "camera_info":
                robot.pipeline.observe_calibration(robot.camera, message)
            else:
                feed(robot.pipeline, name, message)
        robot.show(result, 0, "camera_optical")
        outputs = robot.pipeline.tick()
        assert (
            0 < outputs.advice.speed <= 100 and 0 <= outputs.costmap.values.min() <= outputs.costmap.values.max() <= 98
        )

    assert outcomes(2000, attempt) == {"worked": 2000}


def read_bag(path):
    with Bag(path) as bag:
        for _, _, message in bag.messages(bag.topics):
            with suppress(AttributeError):  # a damaged type name can make it another message
                decode_image(message)


def read_shapes(path):
    return [sample.annotate() for sample in open_dataset(path)]


LABELME = {
    "imagePath": "a.png",
    "imageWidth": 40,
    "imageHeight": 32,
    "shapes": [{"label": "a", "points": [[1, 2], [9, 9], [3, 9]]}],
}
COCO = {
    "images": [{"id": 1, "file_name": "a.png", "width": 40, "height": 20}],
    "categories": [{"id": 1, "name": "a"}],
    "annotations": [
        {"image_id": 1, "category_id": 1, "segmentation": s} for s in ({"counts": "`<`<"}, [[1, 2, 9, 9, 3, 9]])
    ],
}
FILES = {
    "photo.jpg": (None, read_photo, 600),
    "mask.png": (None, read_mask, 600),
    "drive.bag": ("ros1", read_bag, 300),
    "drive.mcap": ("mcap", read_bag, 300),
    "drive.db3": ("sqlite3", read_bag, 200),
    "spans.csv": (b"start,end,class\n0,2.5,grass\n1:03,1:04,dirt\n", Spans, 1000),
    "labelme.json": (json.dumps(LABELME).encode(), read_shapes, 600),
    "coco.json": (json.dumps(COCO).encode(), read_shapes, 600),
    "labels.yaml": (CONFIG / "labels/ycor.yaml", lambda path: LabelMap(CLASSES, str(path)), 400),
    "profile.yaml": (
        CONFIG / "profiles/legged.yaml",
        lambda path: read_profile(str(path), default_classifier().manifest.classes),
        200,
    ),
    "recipe.yaml": (
        b"method: bovw\nbovw: {words: 8, encoding: vlad}\nhead: {c: [1, 2]}\n",
        lambda path: read_recipe(str(path)),
        300,
    ),
    "nav2.yaml": (
        CONFIG / "nav2/with_map.yaml",
        lambda path: (check_file(path), Settings().changed(read_parameters(path))),
        100,
    ),
    "manifest.json": (
        Path(__file__).parent / "saved/format_1/manifest.json",
        lambda path: Classifier.load(path.parent),
        200,
    ),
}


@pytest.mark.parametrize("name", FILES)
def test_files(tmp_path, scene, name):
    (source, read, count), path, small = FILES[name], tmp_path / name, scene[::15, ::16].copy()
    save_photo(tmp_path / "a.png", small)
    if name == "manifest.json":
        shutil.copytree(source.parent, tmp_path, dirs_exist_ok=True)
    if source is None:
        source = save_photo(path, small // 100)
    elif isinstance(source, str):
        source = write(tmp_path / "whole.bag", small[:16, :16].copy(), source, stamps=[1, 2])
    data = source if isinstance(source, bytes) else source.read_bytes()
    path.write_bytes(data)
    read(path)

    def attempt(rng):
        path.write_bytes(damaged(data, rng))
        read(path)

    assert outcomes(count, attempt)["refused"] > 0
