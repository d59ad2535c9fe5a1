"""True labels for the frames of a bag: a label topic, masks for some frames, or a CSV of time spans."""

import re
from collections.abc import Callable, Collection, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from terrain_classifier.errors import InputError
from terrain_classifier.sensors.images import decode_image, image_words
from terrain_classifier.sensors.messages import COMPRESSED, IMAGE, stamp_of
from terrain_classifier.sources.bags.bag import Bag
from terrain_classifier.sources.bags.cameras import image_topics
from terrain_classifier.sources.bags.topics import named_topic
from terrain_classifier.sources.datasets import open_dataset
from terrain_classifier.sources.datasets.groups import EXPORT_HASH
from terrain_classifier.sources.datasets.legends import Legends
from terrain_classifier.sources.datasets.masks import MaskReader, annotation_of, decode_mask
from terrain_classifier.sources.datasets.pairing import mask_stem, photos_and_masks
from terrain_classifier.sources.datasets.sample import Annotation
from terrain_classifier.sources.datasets.yolo import yolo_samples
from terrain_classifier.sources.photos import find_files
from terrain_classifier.sources.spans import Spans, ground_ahead

SAME_STAMP = 0.002  # s


class Moment(NamedTuple):
    """Where a frame stands in its bag."""

    number: int
    stamp: float
    time: float  # of recording
    start: float  # when the bag's first frame was recorded


TruthSource = Callable[[Moment], Annotation | None]


class _TopicTruth:
    """Reads the label topic beside the replay, since labels may be recorded any time after their image."""

    def __init__(self, path: Path, topic: str, bag: Bag) -> None:
        self._messages: Iterator[Any] = (message for _, _, message in bag.enter_context(Bag(path)).messages([topic]))
        self._next = next(self._messages, None)

    def __call__(self, moment: Moment) -> Annotation | None:
        while self._next is not None and stamp_of(self._next) < moment.stamp - SAME_STAMP:
            self._next = next(self._messages, None)
        if (message := self._next) is None or stamp_of(message) > moment.stamp + SAME_STAMP:
            return None
        self._next = next(self._messages, None)
        if hasattr(message, "format"):
            return decode_mask(bytes(message.data))
        if message.encoding.lower() in ("mono16", "16uc1"):
            return annotation_of(image_words(message, 1).astype(np.int32), [])
        return annotation_of(decode_image(message).astype(np.int32) @ np.array([65536, 256, 1], np.int32))


def _of_camera(names: Collection[str], bag: Bag, camera: str | None) -> list[str]:
    """With several cameras, `--export` puts the camera's name before the frame's. Leave out those of the others."""

    def owners(name: str) -> list[str]:
        prefix = name.partition("frame_")[0] if "frame_" in name else ""
        return [t for t in image_topics(bag) if prefix and re.sub(r"\W", "_", f"{t.strip('/')}/").startswith(prefix)]

    if camera is None and len({owner for name in names for owner in owners(name)[:1]}) > 1:
        raise InputError("the labels are of several cameras; keep one camera's in the folder")
    return [name for name in names if camera is None or camera in (owners(name) or [camera])]


def _place(name: str, folder: Path) -> tuple[bool, float]:
    """Return whether a file's name gives a frame's stamp or its number, and that."""
    name = EXPORT_HASH.sub("", name)
    if stamp := re.search(r"(\d{10})[._-]?(\d{3,9})$", name) or re.fullmatch(r"(\d+)\.(\d+)", name):
        return True, float(f"{stamp[1]}.{stamp[2]}")
    if number := re.search(r"frame_(\d+)", name) or re.search(r"(\d+)$", name):
        return False, int(number[1])
    raise InputError(f"{folder}: '{name}' does not end in a frame's number or stamp, as frame_000012 does")


def _mask_truth(folder: Path, bag: Bag, camera: str | None) -> TruthSource:
    """Masks or polygons are named by their frame's number, as `classify` and `--export` name it, or by its stamp."""
    photos, masks = photos_and_masks(folder)
    has_shapes = any(path.name != "classes.json" for path in find_files(folder, {".json", ".xml"}))
    if (
        not masks
        and not has_shapes
        and not yolo_samples(folder)
        and all(path.suffix.lower() == ".png" for path in photos)
    ):
        photos, masks = [], photos
    if masks and not photos:
        read = MaskReader(Legends(folder))
        labelled = [(mask_stem(mask), mask, partial(read, mask)) for mask in masks]
    else:
        labelled = [(sample.image.stem, sample.image, partial(sample.annotate)) for sample in open_dataset(folder)]
    names = set(_of_camera([name for name, _, _ in labelled], bag, camera))
    by_number: dict[float, Callable[[], Annotation]] = {}
    by_stamp: dict[float, Callable[[], Annotation]] = {}
    files: dict[tuple[bool, float], Path] = {}
    for name, path, annotate in (entry for entry in labelled if entry[0] in names):
        is_stamp, place = _place(name, folder)
        if (other := files.setdefault((is_stamp, place), path)) != path:
            raise InputError(f"{other} and {path} label the same frame; keep one")
        (by_stamp if is_stamp else by_number)[place] = annotate

    def truth(moment: Moment) -> Annotation | None:
        stamped = (annotate for stamp, annotate in by_stamp.items() if abs(stamp - moment.stamp) < SAME_STAMP)
        annotate = by_number.get(moment.number) or next(stamped, None)
        return annotate() if annotate else None

    return truth


def truth_topic(bag: Bag, name: str | None) -> str | None:
    """Return the topic that `name` means, if it does not name a file or folder."""
    if name is None or Path(name).exists():
        return None
    if Path(name).suffix:
        raise InputError(f"{name} does not exist")
    return named_topic(bag, name, (IMAGE, COMPRESSED))


def open_truth(bag: Bag, name: str, camera: str | None = None) -> TruthSource:
    """`camera` is the topic of the frames that will be asked for."""
    if topic := truth_topic(bag, name):
        return _TopicTruth(bag.path, topic, bag)
    if Path(name).is_dir() or Path(name).suffix.lower() in (".json", ".xml"):
        return _mask_truth(Path(name), bag, camera)
    spans = Spans(Path(name))
    return lambda moment: ground_ahead(span) if (span := spans.at(moment.time, moment.start)) else None
