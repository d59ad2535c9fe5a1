"""From a site's samples to a checked model."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.classes import TerrainClass
from terrain_classifier.common.progress import progress
from terrain_classifier.methods.classifier import Classifier
from terrain_classifier.methods.model import Model
from terrain_classifier.training.adapting.checks import ACCURACY, Measure, assign_folds, bank_measures, site_measures
from terrain_classifier.training.adapting.memory import Examples, read_examples, with_examples
from terrain_classifier.training.adapting.patches import Evidence, SitePatches, site_patches
from terrain_classifier.training.adapting.refit import Refitter
from terrain_classifier.training.adapting.samples import Sample, look
from terrain_classifier.training.adapting.targets import Targets, make_targets, teacher_weight
from terrain_classifier.training.heads import familiar_with, with_bank
from terrain_classifier.training.patches import Patches

SITE_SHARES = 0.4, 0.1  # of the weight. The second is tried if the first measures worse
BANK_SHARE = 0.2  # that the site gets in the new model's bank
SURE = 0.8
MODEL_LABELLED_DOUBT = 0.35  # the share of a site's model-labelled ground that may stay unfamiliar


@dataclass(frozen=True)
class Comparison:
    """An image's probabilities from the old model, and from a trial model that was not fitted on it."""

    sample: Sample
    before: Array
    after: Array


@dataclass(frozen=True)
class Lesson:
    """A new model, and how it measures."""

    model: Model
    is_labelled: bool  # whether the user labelled any image
    teacher_weight: float
    on_site: list[Measure]
    in_bank: list[Measure]  # the recall of each label
    comparisons: list[Comparison]

    @property
    def has_accuracy(self) -> bool:
        return any(measure.name == ACCURACY for measure in self.on_site)

    @property
    def faults(self) -> list[str]:
        """Why the model is worse. Where there are labels, disagreeing with weaker signals is no fault."""
        decisive = [m for m in self.on_site if m.name == ACCURACY or not self.has_accuracy]
        return [f"on images that it was not fitted on, {m}" for m in decisive if m.is_worse] + [
            f"on the model's training patches, the recall of {m}" for m in self.in_bank if m.is_worse
        ]


class Learner:
    """`classes` are those of `model`, which has no described ones, and then the new ones that `samples` label."""

    def __init__(
        self, model: Model, samples: Sequence[Sample], classes: Sequence[TerrainClass], is_passable: Array, seed: int
    ) -> None:
        self._samples, self._seed, self._classifier = samples, seed, Classifier(model)
        self._roles = np.array([entry.role for entry in classes])
        self._is_passable = np.pad(is_passable, (0, len(classes) - len(is_passable)))
        self._patches = site_patches(samples, self._classifier, classes, seed)
        self._earlier = read_examples(model, self._patches.features.shape[1])
        self._refitter = Refitter(model, classes, seed)

    def learn(self) -> Lesson:
        patches, weight = self._patches, teacher_weight(self._patches)
        targets = make_targets(patches, self._earlier, self._roles, self._is_passable)
        is_labelled = any(sample.is_labelled for sample in self._samples)
        for share in SITE_SHARES:
            model, recalls = self._refitter.fit_keeping(patches.features, targets, share)
            comparisons = self._cross_validate(share)
            on_site = site_measures(patches, targets, {n: (c.before, c.after) for n, c in comparisons.items()})
            model = self._remembering(model, targets)
            lesson = Lesson(model, is_labelled, weight, on_site, bank_measures(recalls), list(comparisons.values()))
            if not lesson.faults:
                break
        return lesson

    def _cross_validate(self, share: float) -> dict[int, Comparison]:
        folds, comparisons = assign_folds(self._samples), {}
        for fold in progress(np.unique(folds), "checking", "fold"):
            patches = self._patches[folds[self._patches.sample] != fold]
            targets = make_targets(patches, self._earlier, self._roles, self._is_passable)
            if not targets.weights.any():
                continue
            trial = Classifier(self._familiar(self._refitter.fit(patches.features, targets, share), patches, targets))
            for number in np.flatnonzero(folds == fold).tolist():
                working = self._samples[number].frame.working(trial.manifest.columns)
                before, after = (look(each, working)[0].probabilities for each in (self._classifier, trial))
                comparisons[number] = Comparison(self._samples[number], before, after)
        return comparisons

    def _labelled(self, patches: SitePatches, targets: Targets) -> Patches:
        """Return the patches with the user's label, or else their likeliest class."""
        likeliest = np.eye(len(self._roles), dtype=bool)[targets.probabilities.argmax(axis=1)]
        allowed = np.where((patches.evidence == Evidence.LABEL)[:, None], patches.allowed, likeliest)
        return Patches(patches.features, allowed, np.zeros((len(patches), self._refitter.bank.colours.shape[1])))

    def _familiar(self, model: Model, patches: SitePatches, targets: Targets) -> Model:
        labelled, is_sure = self._labelled(patches, targets), targets.probabilities.max(axis=1) > SURE
        model = familiar_with(model, labelled[is_sure & patches.is_taught], MODEL_LABELLED_DOUBT)
        return familiar_with(model, labelled[patches.evidence >= Evidence.DRIVEN])

    def _remembering(self, model: Model, targets: Targets) -> Model:
        """Put the site in the model's bank and examples, so that adapting to another one keeps this one too."""
        patches, refitter = self._patches, self._refitter
        is_kept = (targets.weights > 0) & (targets.has_evidence | (targets.probabilities.max(axis=1) > SURE))
        weights = targets.weights[is_kept]
        weights = weights * BANK_SHARE / (1 - BANK_SHARE) * refitter.bank_weights.sum() / max(weights.sum(), 1e-9)
        bank = Patches.join([refitter.bank, self._labelled(patches, targets)[is_kept]])
        model = with_bank(model, bank, np.concatenate([refitter.bank_weights, weights]), self._seed)
        is_example = (patches.evidence >= Evidence.TALL) & ~patches.is_augmented
        new = Examples(patches.features, targets.probabilities.argmax(axis=1), patches.sample)
        model = with_examples(model, self._earlier, Examples(*(column[is_example] for column in new)))
        return self._familiar(model, patches, targets)
