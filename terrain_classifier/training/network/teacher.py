"""Hints from a teacher: class probabilities for unlabelled pixels, and features to imitate everywhere."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.decomposition import PCA

from terrain_classifier.common.metrics import softmax
from terrain_classifier.training.corpus import Frame
from terrain_classifier.training.network.tokens import teacher_tokens
from terrain_classifier.training.softmax import balancing_weights, fit_softmax

HINT_FEATURES = 64
SCENE_SAMPLES, SWATCH_SAMPLES = 90, 6  # tokens a frame


def add_hints(frames: Sequence[Frame], teacher: str, cache: Path, seed: int) -> list[Frame]:
    """Fit a linear head on the teacher's features, and return the frames with their hints."""
    rng = np.random.default_rng(seed)
    grids = teacher_tokens(teacher, frames, cache)
    inputs, labels = [], []
    for frame, grid in zip(frames, grids, strict=True):
        allowed = frame.truth.allowed(*grid.shape[:2])
        labelled = allowed.any(axis=2)
        if labelled.any():
            odds = balancing_weights(allowed[labelled], 1).astype(float)
            count = min(len(odds), SWATCH_SAMPLES if frame.is_swatch else SCENE_SAMPLES)
            chosen = rng.choice(len(odds), count, replace=False, p=odds / odds.sum())
            inputs.append(grid[labelled][chosen])
            labels.append(allowed[labelled][chosen])
    features, allowed = np.concatenate(inputs).astype(np.float32), np.concatenate(labels)

    pca = PCA(HINT_FEATURES, svd_solver="randomized", random_state=seed).fit(features[::4])
    basis = pca.components_.T / pca.explained_variance_**0.25  # half whitened, so that small axes count too
    basis /= ((features[::4] - pca.mean_) @ basis).std()
    matrix, bias = fit_softmax(features - pca.mean_, allowed, balancing_weights(allowed, 0.5), decay=3e-3, steps=80)

    hinted = []
    for frame, grid in zip(frames, grids, strict=True):
        centred = grid.astype(np.float32) - pca.mean_
        hints = np.concatenate([softmax(centred @ matrix + bias), centred @ basis], axis=2)
        hinted.append(replace(frame, hints=hints.astype(np.float16)))
    return hinted
