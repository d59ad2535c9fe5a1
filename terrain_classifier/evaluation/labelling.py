"""Writing the labels and overlays of a run of frames."""

import json
from collections.abc import Callable
from pathlib import Path

from terrain_classifier.common.files import write_file
from terrain_classifier.common.ledger import Ledger
from terrain_classifier.common.progress import progress
from terrain_classifier.errors import InputError
from terrain_classifier.evaluation.destination import is_from, note_source
from terrain_classifier.features.frame import resampled
from terrain_classifier.methods.classifier import Classifier
from terrain_classifier.overlay import QUALITY, Painter
from terrain_classifier.sensors.images import is_grey
from terrain_classifier.sensors.pictures import encode_picture, needing_memory
from terrain_classifier.sources.frames import Complaints, NamedFrame, fingerprint, frame_name, open_frames

CLASSES = "classes.json"


def _check_destination(out: Path, classes: bytes, recording: str | None) -> None:
    """Earlier output of a model with the same classes may be added to. Anything else may be a user's own masks."""
    used = any(any((out / name).glob("[!.]*")) for name in ("labels", "overlays"))
    if used and not (out / CLASSES).is_file():
        raise InputError(f"{out} has labels/ or overlays/ that classify did not write; choose another folder")
    if (out / CLASSES).is_file() and (out / CLASSES).read_bytes() != classes:
        raise InputError(f"{out} holds labels with other classes; choose another folder")
    if recording and any(out.glob(f"labels/{frame_name(0).replace('0', '[0-9]')}.png")) and not is_from(out, recording):
        raise InputError(f"{out} holds the frames of another bag, camera or video; choose another folder")


def _origins(photo: Path | None) -> tuple[str, ...]:
    """Cameras reuse their file names. A photo is the same one if it was only edited, or only moved."""
    return (str(photo.resolve()), fingerprint(photo)) if photo else ()


def _label(frame: NamedFrame, classifier: Classifier, ledger: Ledger, paint: Painter | None) -> bool:
    """Return False if the frame's mask is a user's, and was kept."""
    with needing_memory(size := frame.full_size()):
        labels = classifier.classify(frame.rgb).labels
        mask = encode_picture(resampled(labels, *size), ".png")
        is_written = ledger.write(f"labels/{frame.name}.png", mask, _origins(frame.photo))
        if is_written and paint:
            ledger.write(f"overlays/{frame.name}.jpg", encode_picture(paint(frame.rgb, labels), ".jpg", QUALITY))
    return is_written


def label_frames(
    classifier: Classifier, source: Path, topic: str | None, out: Path, overlays: bool, say: Callable[[str], None]
) -> tuple[int, int]:
    """Return how many frames were labelled, and how many could not be."""
    classes, paint = f"{json.dumps(classifier.classes)}\n".encode(), Painter(classifier.manifest.classes)
    complain, ledger, done, grey, kept = Complaints(say), Ledger(out), 0, 0, []
    own_folders = out / "labels", out / "overlays"
    with open_frames(source, topic, complain, say, own_folders, classifier.enough_width) as frames:
        _check_destination(out, classes, frames.recording)
        for number, frame in enumerate(progress(frames.frames, "classifying", "frame", frames.count)):
            if not number:
                write_file(out / CLASSES, classes)
                if frames.recording:
                    note_source(out, frames.recording)
            try:
                if _label(frame, classifier, ledger, paint if overlays else None):
                    done, grey = done + 1, grey + is_grey(frame.rgb)
                else:
                    kept.append(frame.name)
            except InputError as error:
                complain(f"{frame.photo or frame.name}: {error}")
    if kept:
        say(f"kept {len(kept)} masks that were changed, such as labels/{kept[0]}.png; delete one to label it again")
    if grey:
        say(f"{grey} frames have no colour, so their labels are less accurate")
    return done, complain.count
