"""A teacher: a large pretrained network with a linear head. It labels photos, and gives features to imitate."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.metrics import softmax
from terrain_classifier.features.frame import resampled
from terrain_classifier.sources.datasets.label_map import Truth
from terrain_classifier.training.corpus import Frame
from terrain_classifier.training.network.clusters import NamedClusters
from terrain_classifier.training.network.tokens import teacher_tokens
from terrain_classifier.training.recipe import Labelling, Recipe
from terrain_classifier.training.softmax import balancing_weights, fit_softmax, within

HINT_FEATURES = 128
SCENE_SAMPLES, SWATCH_SAMPLES = 70, 6  # tokens a frame
LEAST_TOKENS = 8  # a smaller region is too fine for the teacher to contradict
ENLARGEMENT = 4  # of the grid of tokens, so that its labels have smooth outlines


def completed(truth: Truth, probabilities: Array, options: Labelling) -> Truth:
    """Return a scene's labels with the teacher's, where it is sure, in place of missing and contradicted ones.

    `probabilities` is rows × columns × classes. A label is contradicted if, over all that it covers in the frame, its
    classes get a mean probability below `options.contradiction`.
    """
    rows, columns, classes = probabilities.shape
    values, sets = truth.resized(rows, columns).values, truth.sets
    tokens = np.bincount(values.ravel(), minlength=len(sets))
    support = np.bincount(values.ravel(), (probabilities * sets[values]).sum(axis=2).ravel(), len(sets))
    kept = sets.any(axis=1) & ((tokens < LEAST_TOKENS) | (support >= options.contradiction * tokens))

    size = ENLARGEMENT * columns, ENLARGEMENT * rows
    fine = np.array([cv2.resize(plane, size) for plane in probabilities.transpose(2, 0, 1)])
    guessed = np.where(fine.max(axis=0) >= options.least_probability, fine.argmax(axis=0), classes).astype(np.uint8)
    choices = np.vstack([np.eye(classes + 1, classes, dtype=bool), sets])
    distinct, ids = np.unique(choices, axis=0, return_inverse=True)
    guessed_ids, given_ids = np.split(ids.ravel().astype(np.uint8), [classes + 1])
    guesses = resampled(guessed_ids[guessed], *truth.values.shape[::-1])
    return Truth(np.where(kept[truth.values], given_ids[truth.values], guesses), distinct)


def labelled_tokens(
    frames: Sequence[Frame], grids: Sequence[Array], named: NamedClusters | None, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Return a balanced sample of each frame's tokens, and the classes that its label or else its cluster allows."""
    inputs, labels = [], []
    for frame, grid in zip(frames, grids, strict=True):
        allowed = np.pad(frame.truth.allowed(*grid.shape[:2]), ((0, 0), (0, 0), (0, 1)))  # last comes unknown
        if named and not frame.is_swatch:
            allowed = np.where(allowed.any(axis=2, keepdims=True), allowed, named.allowed(grid))
        labelled = allowed.any(axis=2)
        if labelled.any():
            odds = balancing_weights(allowed[labelled], 1).astype(float)
            count = min(len(odds), SWATCH_SAMPLES if frame.is_swatch else SCENE_SAMPLES)
            chosen = rng.choice(len(odds), count, replace=False, p=odds / odds.sum())
            inputs.append(grid[labelled][chosen])
            labels.append(allowed[labelled][chosen])
    return np.concatenate(inputs), np.concatenate(labels)


class Teacher:
    """Its head is fitted on the labels of `frames`, and on named clusters where those have none."""

    def __init__(
        self, name: str, frames: Sequence[Frame], recipe: Recipe, cache: Path, clusters: str | None = None
    ) -> None:
        named = NamedClusters.read(clusters, recipe.names) if clusters else None
        grids, rng = teacher_tokens(name, frames, cache), np.random.default_rng(recipe.seed)
        features, allowed = labelled_tokens(frames, grids, named, rng)
        features = features.astype(np.float32)

        mean = features.mean(axis=0)
        features -= mean
        axes, spread, _ = np.linalg.svd(features[::4].T @ features[::4], hermitian=True)
        # Half whitened, so that small axes count too.
        basis = (axes / (spread + 1e-4 * spread[0]) ** 0.25)[:, :HINT_FEATURES]
        basis /= (features[::4] @ basis).std()
        matrix, bias = fit_softmax(features, allowed, balancing_weights(allowed, 0.4), decay=3e-3, steps=80)

        self._probabilities, self._features = [], []
        for grid in grids:
            centred = grid.astype(np.float32) - mean
            known, unknown = np.split(softmax(centred @ matrix + bias), [-1], axis=2)
            self._probabilities.append(known + unknown / known.shape[2])
            self._features.append((centred @ basis).astype(np.float16))

    def labelled(self, frames: Sequence[Frame], options: Labelling) -> list[Frame]:
        """Return the teacher's own frames, each scene with its labels `completed`."""
        return [
            frame if frame.is_swatch else replace(frame, truth=completed(frame.truth, probabilities, options))
            for frame, probabilities in zip(frames, self._probabilities, strict=True)
        ]

    def hinted(self, frames: Sequence[Frame]) -> list[Frame]:
        """Return the teacher's own frames with their hints. Where it disputes a label, the label wins."""
        hinted = []
        for frame, probabilities, features in zip(frames, self._probabilities, self._features, strict=True):
            allowed = frame.truth.allowed(*features.shape[:2])
            disputed = allowed.any(axis=2) & ((probabilities * allowed).sum(axis=2) < 0.5)
            soft = np.where(disputed[..., None], within(probabilities, allowed), probabilities)
            hinted.append(replace(frame, hints=np.concatenate([soft.astype(np.float16), features], axis=2)))
        return hinted
