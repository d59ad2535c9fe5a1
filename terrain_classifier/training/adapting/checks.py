"""Measuring an adaptation by cross-validation: each image is judged by a trial model that was not fitted on it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.training.adapting.patches import Evidence, evidence_of
from terrain_classifier.training.adapting.refit import MOST_LOST
from terrain_classifier.training.adapting.samples import Sample
from terrain_classifier.training.adapting.targets import pooled

FOLDS = 3
LEAST_PATCHES = 100  # for a measure without labels
SLACK = 1.0  # points by which such a measure may fall, since what it is held against is often wrong itself
ACCURACY = "accuracy on your labels"
NAMES = {
    Evidence.LABEL: ACCURACY,
    Evidence.DRIVEN: "driven ground that is called ground",
    Evidence.TALL: "tall things that are called upright",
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


def site_measures(judged: Sequence[tuple[Sample, Array, Array]], roles: Array, teacher_weight: float) -> list[Measure]:
    """`judged` has samples with their labels before and after. Only the user's own labels measure accuracy."""
    counts = np.zeros((len(Evidence), 3))  # patches, and those that agreed before and after
    for sample, *labels in judged:
        kinds, allowed = evidence_of(sample, roles)
        guess = sample.belief
        if sample.taught is not None:
            guess = pooled(guess, sample.taught, teacher_weight, roles[: guess.shape[2]])
            kinds[kinds == Evidence.SEEN_NEARER] = Evidence.NONE
        is_guessed = kinds < Evidence.TALL
        allowed[is_guessed] = np.eye(len(roles), dtype=bool)[guess.argmax(axis=2)[is_guessed]]
        counted = (kinds > Evidence.NONE) | (sample.visible & (sample.taught is not None))
        agreed = [np.take_along_axis(allowed, each[..., None], axis=2)[..., 0] for each in labels]
        for column, chosen in enumerate([counted, *(counted & each for each in agreed)]):
            counts[:, column] += np.bincount(kinds[chosen], minlength=len(Evidence))
    percent = np.round(100 * counts / np.maximum(counts[:, :1], 1), 1).tolist()
    return [
        Measure(name, percent[kind][1], percent[kind][2], 0 if name == ACCURACY else SLACK)
        for kind, name in NAMES.items()
        if counts[kind, 0] >= (1 if name == ACCURACY else LEAST_PATCHES)
    ]


def bank_measures(recalls: dict[str, tuple[float, float]]) -> list[Measure]:
    return [Measure(name, round(before, 1), round(after, 1), MOST_LOST) for name, (before, after) in recalls.items()]
