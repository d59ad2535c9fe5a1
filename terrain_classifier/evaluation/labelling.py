"""Writing the labels and overlays of a run of frames."""

import json
from collections.abc import Callable
from pathlib import Path

from terrain_classifier.common.progress import progress
from terrain_classifier.errors import InputError
from terrain_classifier.features.frame import resampled
from terrain_classifier.methods.classifier import Classifier
from terrain_classifier.overlay import Painter
from terrain_classifier.sensors.images import is_grey
from terrain_classifier.sensors.pictures import encode_picture
from terrain_classifier.sources.frames import open_frames

CLASSES = "classes.json"


def _check_destination(out: Path, classes: str) -> None:
    """Earlier output of a model with the same classes may be replaced. Anything else may be a user's own masks."""
    used = any(any((out / name).glob("*")) for name in ("labels", "overlays"))
    if used and not (out / CLASSES).is_file():
        raise InputError(f"{out} has labels/ or overlays/ that classify did not write; choose another folder")
    if (out / CLASSES).is_file() and (out / CLASSES).read_bytes() != classes.encode():
        raise InputError(f"{out} holds labels with other classes; choose another folder")


def label_frames(
    classifier: Classifier, source: Path, topic: str | None, out: Path, overlays: bool, say: Callable[[str], None]
) -> tuple[int, int]:
    """Return how many frames were labelled, and how many could not be read."""
    classes = json.dumps(classifier.classes) + "\n"
    _check_destination(out, classes)
    paint, done, failed, grey = Painter(classifier.manifest.classes), 0, 0, 0

    def complain(text: str) -> None:
        nonlocal failed
        failed += 1
        if failed <= 20:
            say(text)

    def write(name: str, data: bytes) -> None:
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        (out / name).write_bytes(data)

    with open_frames(source, topic, complain, say, excluded=(out / "labels", out / "overlays")) as frames:
        for name, rgb in progress(frames.items, "classifying", "frame", frames.count):
            if not done:
                write(CLASSES, classes.encode())
            labels = classifier.classify(rgb).labels
            write(f"labels/{name}.png", encode_picture(resampled(labels, rgb.shape[1], rgb.shape[0]), ".png"))
            if overlays:
                write(f"overlays/{name}.jpg", encode_picture(paint(rgb, labels), ".jpg"))
            done, grey = done + 1, grey + is_grey(rgb)
    if grey:
        say(f"{grey} frames have no colour, so their labels are less accurate")
    return done, failed
