"""The page that shows what `adapt` changed."""

from pathlib import Path
from typing import Any

import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.classes import UNKNOWN_NAME
from terrain_classifier.common.limits import UNKNOWN
from terrain_classifier.evaluation.report import write_page
from terrain_classifier.features.frame import resampled, shrink
from terrain_classifier.overlay import palette
from terrain_classifier.sensors.pictures import encode_picture
from terrain_classifier.training.adapting.learning import Comparison, Lesson

MOST_CHANGED, TYPICAL = 6, 3  # images
WIDTH = 400  # pixels
LEAST_SHARE = 0.05  # percent


def _labels(comparison: Comparison, min_confidence: float) -> list[Array]:
    """Return the labels before and after, as the node would give them."""
    return [
        np.where(comparison.sample.visible & (each.max(axis=2) >= min_confidence), each.argmax(axis=2), UNKNOWN)
        for each in (comparison.before, comparison.after)
    ]


def _pictures(rgb: Array, labels: list[Array], colours: Array) -> list[bytes]:
    size = WIDTH, round(rgb.shape[0] * WIDTH / rgb.shape[1])
    photo = shrink(rgb, *size)
    tinted = [photo // 2 + colours[resampled(each.astype(np.uint8), *size)] // 2 for each in labels]
    return [encode_picture(picture, ".jpg") for picture in (photo, *tinted)]


def write_changes(folder: Path, name: str, lesson: Lesson, notes: list[str], min_confidence: float) -> Path:
    """Write changes.html and changes.json for the model called `name`."""
    classes, labels = lesson.model.manifest.classes, [_labels(each, min_confidence) for each in lesson.comparisons]
    colours, moves = palette(classes), np.zeros((UNKNOWN + 1, UNKNOWN + 1))
    for before, after in labels:
        np.add.at(moves, (before, after), 100 / before.size / len(labels))
    names = {index: entry.name for index, entry in enumerate(classes)} | {UNKNOWN: UNKNOWN_NAME}
    shifts = []
    for index, label in names.items():
        lost = moves[index] * (np.arange(len(moves)) != index)
        shares = {"before": moves[index].sum(), "after": moves[:, index].sum()}
        if max(shares.values()) >= LEAST_SHARE:
            became = {"became": names[int(lost.argmax())], "moved": lost.max()} if lost.max() >= LEAST_SHARE else {}
            shifts.append({"name": label, "colour": colours[index].tolist()} | shares | became)

    changed = [100 * np.mean(before != after) for before, after in labels]
    order = np.argsort(changed)[::-1].tolist()
    rest = order[MOST_CHANGED:]

    def shown(numbers: list[int]) -> list[tuple[str, float, list[bytes]]]:
        samples = ((n, lesson.comparisons[n].sample) for n in numbers)
        return [(s.name, changed[n], _pictures(s.frame.rgb, labels[n], colours)) for n, s in samples]

    figures: dict[str, Any] = {
        "model": name,
        "is_worse": bool(lesson.faults),
        "notes": notes,
        "images": len(labels),
        "changed": float(np.mean(changed)) if changed else None,
        "shifts": shifts,
        "on_site": [vars(measure) for measure in lesson.on_site],
        "in_bank": [vars(measure) for measure in lesson.in_bank],
    }
    galleries = {
        "The images that changed most": shown(order[:MOST_CHANGED]),
        "Typical images": shown(rest[len(rest) // (2 * TYPICAL) :: -(-len(rest) // TYPICAL) or 1]),
    }
    return write_page(folder, "changes", figures, galleries=galleries)
