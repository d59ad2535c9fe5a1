"""Fitting a new head to a site's patches and to the model's bank, so that it keeps what it knew."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.classes import TerrainClass
from terrain_classifier.common.metrics import softmax
from terrain_classifier.methods.classifier import open_head
from terrain_classifier.methods.model import Model, pack
from terrain_classifier.methods.perceptron import PERCEPTRON
from terrain_classifier.training.adapting.patches import with_columns
from terrain_classifier.training.adapting.targets import Targets
from terrain_classifier.training.heads import read_bank
from terrain_classifier.training.perceptron import Schedule, fit_perceptron
from terrain_classifier.training.softmax import within

OLD_HEADS = ("forest.onnx", "svm.npz")
WORK = 9000  # multiplications a patch in the hidden layer, which take no longer than the shipped heads
MOST_UNITS = 160
# Noise makes a head lean on many features at once, which only helps if they are many and say the same things.
MANY_FEATURES = 100
WIDE, NARROW = Schedule(0, 2500, 5e-3, decay=0.1, noise=0.2), Schedule(0, 2500, 0.015, decay=0.01)
OWN_SHARE = 0.35  # of a bank patch's target that is the old head's answer; the rest is its label
MOST_LOST = 4.0  # points of a class's recall in the bank
LEAST_CHECKED = 100  # patches of a class
ROUNDS, BOOST = 4, 2.0


class Refitter:
    """`classes` are the model's own, and then any new ones."""

    def __init__(self, model: Model, classes: Sequence[TerrainClass], seed: int) -> None:
        self._seed, (bank, self.bank_weights) = seed, read_bank(model)
        self.bank = replace(bank, allowed=with_columns(bank.allowed, len(classes)))
        answers = with_columns(softmax(open_head(model).scores(bank.features)), len(classes))
        self._targets = (OWN_SHARE * answers + (1 - OWN_SHARE) * within(answers, self.bank.allowed)).astype(np.float32)
        self._sets, label = np.unique(self.bank.allowed, axis=0, return_inverse=True)
        self._label = label.ravel()
        self._counts, self._boosts = np.bincount(self._label), np.ones(len(self._sets))
        self._recall_before = self._recall(answers)
        parts = {name: data for name, data in model.parts.items() if name not in OLD_HEADS}
        self._model = Model(model.manifest, parts).changed(
            classes=classes, head=model.manifest.head | {"kind": "perceptron"}
        )

    def _recall(self, scores: Array) -> Array:
        right = self.bank.allowed[np.arange(len(scores)), scores.argmax(axis=1)]
        return 100 * np.bincount(self._label, right) / self._counts

    def fit(self, features: Array, targets: Targets, share: float) -> Model:
        """Return the model with a new head, for which the site has this share of the weight."""
        bank_weights = self.bank_weights * self._boosts[self._label]
        site_weights = (
            targets.weights * share / (1 - share) * self.bank_weights.sum() / max(targets.weights.sum(), 1e-9)
        )
        units = int(np.clip(WORK // (features.shape[1] + self._targets.shape[1]), 1, MOST_UNITS))
        layers = fit_perceptron(
            np.concatenate([self.bank.features, features]),
            np.concatenate([self._targets, targets.probabilities]),
            np.concatenate([bank_weights, site_weights]),
            replace(WIDE if features.shape[1] >= MANY_FEATURES else NARROW, units=units),
            self._seed,
        )
        return self._model.changed(
            {PERCEPTRON: pack(**layers, smoothing=self._model.manifest.head.get("smoothing", 0))}
        )

    def fit_keeping(
        self, features: Array, targets: Targets, share: float
    ) -> tuple[Model, dict[str, tuple[float, float]]]:
        """Fit, and give more weight to the bank's patches of a class until it is no longer being forgotten.

        Return the model, and each label's recall in the bank before and after. Later fits keep those weights.
        """
        self._boosts[:] = 1
        for round_number in range(ROUNDS):
            model = self.fit(features, targets, share)
            recall = self._recall(open_head(model).scores(self.bank.features))
            is_lost = (self._recall_before - recall > MOST_LOST) & (self._counts >= LEAST_CHECKED)
            if not is_lost.any() or round_number == ROUNDS - 1:
                break
            self._boosts[is_lost] *= BOOST
        names = np.array([entry.name for entry in model.manifest.classes])
        return model, {
            " or ".join(names[self._sets[n]]): (float(self._recall_before[n]), float(recall[n]))
            for n in np.flatnonzero(self._counts >= LEAST_CHECKED)[::-1]
        }
