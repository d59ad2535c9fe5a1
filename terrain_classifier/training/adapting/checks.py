"""Measuring an adaptation by cross-validation: each image is judged by a trial model that was not fitted on it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.training.adapting.patches import Evidence, SitePatches
from terrain_classifier.training.adapting.refit import MOST_LOST
from terrain_classifier.training.adapting.samples import Sample
from terrain_classifier.training.adapting.targets import Targets

FOLDS = 3
LEAST_PATCHES = 100  # for a measure without labels
# Points by which a measure may fall. What it is held against is often wrong itself: a patch on a tall thing's outline
# is half ground, and the model-labelled patches are partly the old model's own answers.
SLACK = {Evidence.LABEL: 0, Evidence.DRIVEN: 3, Evidence.TALL: 10, Evidence.SEEN_NEARER: 3, Evidence.NONE: 3}
ACCURACY = "accuracy on your labels"
NAMES = {
    Evidence.LABEL: ACCURACY,
    Evidence.DRIVEN: "driven ground that is called ground",
    Evidence.TALL: "tall things that are not called ground",
    Evidence.SEEN_NEARER: "far ground that agrees with its near view",
    Evidence.NONE: "agreement with the model-labelled patches",
}


@dataclass(frozen=True)
class Measure:
    """In percent, to one decimal."""

    name: str
    before: float
    after: float
    slack: float  # by which it may fall

    @property
    def is_worse(self) -> bool:
        return self.after < self.before - self.slack

    def __str__(self) -> str:
        return f"{self.name} went from {self.before:.1f}% to {self.after:.1f}%"


def assign_folds(samples: Sequence[Sample]) -> Array:
    """Return each sample's fold. Neighbours look alike, so a fold is a stretch of the images with the same labels."""
    strata, folds, of_group = defaultdict(list), np.zeros(len(samples), int), dict[str, int]()
    for number, sample in enumerate(samples):
        strata[sample.frame.truth.sets.any(axis=0).tobytes()].append(number)
    few_groups = len({sample.group for sample in samples if sample.group}) < FOLDS
    for offset, members in enumerate(strata.values()):
        for place, number in enumerate(members):
            fold, group = (offset + place * FOLDS // len(members)) % FOLDS, samples[number].group
            folds[number] = fold if few_groups or not group else of_group.setdefault(group, fold)
    return folds


def site_measures(patches: SitePatches, targets: Targets, judged: Mapping[int, Sequence[Array]]) -> list[Measure]:
    """`judged` has, by sample, the probabilities before and after. Only the user's own labels measure accuracy."""
    kinds = np.where(patches.is_taught & (patches.evidence == Evidence.SEEN_NEARER), Evidence.NONE, patches.evidence)
    wanted = np.eye(patches.allowed.shape[1], dtype=bool)[targets.probabilities.argmax(axis=1)]
    wanted = np.where((kinds >= Evidence.TALL)[:, None], patches.allowed, wanted)
    is_counted = ~patches.is_augmented & (patches.is_taught | (kinds > Evidence.NONE))
    counts = np.zeros((len(Evidence), 3))  # patches, and those that agreed before and after
    for number, opinions in judged.items():
        rows = np.flatnonzero(is_counted & (patches.sample == number))
        agreed = [wanted[rows, each.argmax(axis=2).take(patches.place[rows])] for each in opinions]
        counts += np.transpose([np.bincount(kinds[rows], each, len(Evidence)) for each in (None, *agreed)])
    percent = np.round(100 * counts / np.maximum(counts[:, :1], 1), 1).tolist()
    return [
        Measure(name, percent[kind][1], percent[kind][2], SLACK[kind])
        for kind, name in NAMES.items()
        if counts[kind, 0] >= (1 if name == ACCURACY else LEAST_PATCHES)
    ]


def bank_measures(recalls: dict[str, tuple[float, float]]) -> list[Measure]:
    return [Measure(name, round(before, 1), round(after, 1), MOST_LOST) for name, (before, after) in recalls.items()]
