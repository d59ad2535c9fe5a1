"""From a data set's own labels to a model's classes."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.classes import UNKNOWN_NAME
from terrain_classifier.common.files import locate, read_yaml
from terrain_classifier.common.limits import UNKNOWN
from terrain_classifier.errors import SettingsError
from terrain_classifier.features.frame import resampled
from terrain_classifier.sources.datasets.sample import Annotation, Named

IGNORE = "ignore"
# What labelling tools call ground without a label, in its canonical spelling.
NO_CLASS = {IGNORE, UNKNOWN_NAME, "background", "void", "unlabeled", "unlabelled", "no label"}
MOST_LISTED = 40


@dataclass(frozen=True)
class Truth:
    """Pixel (y, x) is one of the classes marked in `sets[values[y, x]]`. An empty set is unlabelled."""

    values: Array
    sets: Array

    def resized(self, rows: int, columns: int) -> "Truth":
        return Truth(resampled(self.values, columns, rows), self.sets)

    def allowed(self, rows: int, columns: int) -> Array:
        """Return rows × columns × classes: whether the centre of each patch may be of each class."""
        return self.sets[self.resized(rows, columns).values]

    def patch_counts(self, rows: int, columns: int) -> Array:
        """Return sets × patches: how many pixels of each patch have each label. A swatch counts 1 a patch."""
        if self.values.size == 1:
            return np.ones((1, rows * columns), int)
        patches = np.arange(rows * columns, dtype=np.int32).reshape(rows, columns)
        pairs = resampled(patches, *self.values.shape[::-1]) + self.values * np.int32(patches.size)
        return np.bincount(pairs.ravel(), minlength=len(self.sets) * patches.size).reshape(len(self.sets), -1)


def canonical(label: str) -> str:
    """Spell a name, index or colour in one way, whatever its case, padding or notation."""
    label = unicodedata.normalize("NFKC", label).strip().removesuffix(".")
    if re.fullmatch(r"#[0-9a-fA-F]{6}", label):
        return ",".join(map(str, bytes.fromhex(label[1:])))
    if re.fullmatch(r"[(\[]?\s*[0-9]{1,9}([,;\s]+[0-9]{1,9})*\s*[)\]]?", label):
        return ",".join(str(int(number)) for number in re.findall("[0-9]+", label))
    return re.sub(r"[\s_-]+", " ", label).strip().casefold()


def mask_codes(label: str) -> list[str]:
    """Return the spellings of a mask's value: its colour first, then its index."""
    return label.split("=")[::-1] if re.fullmatch("[0-9]+=[0-9,]+", label) else [label]


def _read_entries(name: str) -> dict[str, list[str]]:
    path = locate(name, "config/labels", ".yaml")
    entries: dict[str, list[str]] = {}
    for label, target in read_yaml(path).items():
        targets = target if isinstance(target, list) else [target]
        if not (isinstance(label, str) and targets and all(isinstance(item, str) and item for item in targets)):
            raise SettingsError(f"{path}: '{label}' needs a class, a list of classes or '{IGNORE}'")
        if canonical(label) in entries:
            raise SettingsError(f"{path}: '{label}' is given twice")
        entries[canonical(label)] = targets
    return entries


def _entry_for(label: str, entries: Collection[str]) -> str | None:
    """A label map may give a label by its name, or by the value that a class-name file gave that name."""
    spellings = [label, *mask_codes(label.code)] if isinstance(label, Named) else mask_codes(label)
    return next((spelling for spelling in map(canonical, spellings) if spelling in entries), None)


def named_classes(labels: Collection[str], file: str | None) -> set[str]:
    """Return the names of the classes that these labels could mean: the map's targets, and labels that are words."""
    entries = _read_entries(file) if file else {}
    words = {label for label in labels if not _entry_for(label, entries) and not re.fullmatch("[0-9=,]+", label)}
    return {name for name in words.union(*entries.values()) if canonical(name) not in NO_CLASS}


class LabelMap:
    """Maps labels to sets of classes, and remembers those that it could not map.

    A label that is a class's name needs no entry. Without a file, neither does a class's id.
    """

    def __init__(self, classes: Sequence[str], file: str | None = None) -> None:
        self.classes = tuple(classes)
        self.unmapped: set[str] = set()
        self.guesses = 0  # how many annotations were a model's own
        one_hot = np.eye(len(classes), dtype=bool)
        self._nothing = np.zeros(len(classes), bool)
        by_name = dict.fromkeys(NO_CLASS, self._nothing)
        by_name |= {canonical(name): row for name, row in zip(classes, one_hot, strict=True)}
        self._sets = by_name | {str(UNKNOWN): self._nothing}
        self._entries: dict[str, Array] = {}
        if file is None:
            self._sets |= {str(index): row for index, row in enumerate(one_hot)}
            return
        for label, targets in _read_entries(file).items():
            if unknown_names := [target for target in targets if canonical(target) not in by_name]:
                raise SettingsError(
                    f"{file}: '{label}' maps to {', '.join(unknown_names)}, but the classes are {', '.join(classes)}"
                )
            self._entries[label] = np.any([by_name[canonical(target)] for target in targets], axis=0)

    def _find(self, label: str) -> Array | None:
        if entry := _entry_for(label, self._entries):
            return self._entries[entry]
        if isinstance(label, Named) and label.isdigit():  # a data set's own numbers are not the model's ids
            return None
        return self._sets.get(_entry_for(str(label), self._sets) or "")

    def knows(self, label: str | None) -> bool:
        return label is not None and self._find(label) is not None

    def lookup(self, label: str | None) -> Array:
        """Return which classes a label allows."""
        if label is None:
            return self._nothing
        if (allowed := self._find(label)) is None:
            self.unmapped.add(label)
        return self._nothing if allowed is None else allowed

    def apply(self, annotation: Annotation) -> Truth:
        self.guesses += annotation.is_guess
        return Truth(annotation.values, np.array([self.lookup(name) for name in annotation.names]))

    def guess_warning(self, frames: int) -> str:
        return (
            f"{self.guesses} of the {frames} labelled frames are model-labelled and not yet corrected, "
            "so their scores show agreement with that model, and not accuracy"
        )

    def complaint(self) -> str:
        """Say which labels went unmapped; empty if none did."""
        if not self.unmapped:
            return ""
        labels = ", ".join(f"'{label}'" for label in sorted(self.unmapped)[:MOST_LISTED])
        labels += f" and {more} more" if (more := len(self.unmapped) - MOST_LISTED) > 0 else ""
        return (
            f"these labels match no class: {labels}. Give each a class, or '{IGNORE}', in a label map (--labels); "
            "adapt takes new classes from --add"
        )
