"""Discriminant correlation analysis (Haghighat, Abdel-Mottaleb, Alhalabi, 2016). Samples are rows, centred."""

from itertools import combinations

import numpy as np

from terrain_classifier.common.arrays import Array

NEGLIGIBLE = 1e-5  # of the largest singular value


def class_means(samples: Array, labels: Array) -> tuple[Array, Array]:
    """Return each class's mean, and its share of the samples. Labels run from 0 without gaps."""
    members = labels == np.arange(labels.max() + 1)[:, None]
    counts = members.sum(axis=1)
    return members.astype(samples.dtype) @ samples / counts[:, None], counts / len(labels)


def between_class_whitening(samples: Array, labels: Array) -> Array:
    """Return W, of at most classes − 1 columns, that makes the between-class scatter the identity."""
    means, shares = class_means(samples, labels)
    _, spread, axes = np.linalg.svd(means * np.sqrt(shares)[:, None], full_matrices=False)
    rank = min(len(means) - 1, int((spread > NEGLIGIBLE * spread[0]).sum()))
    return axes[:rank].T / spread[:rank]


def within_class_whitening(samples: Array, labels: Array, shrinkage: float = 0.02) -> Array:
    """Return W that makes the scatter within classes about the identity."""
    residuals = samples - class_means(samples, labels)[0].astype(samples.dtype)[labels]
    variance, axes = np.linalg.eigh(residuals.T @ residuals / len(samples))
    return axes / np.sqrt(variance.clip(0) + shrinkage * variance.mean())


def dca(x: Array, y: Array, labels: Array) -> tuple[Array, Array]:
    """Return the projections of two feature sets after which the covariance between them is the identity."""
    first, second = between_class_whitening(x, labels), between_class_whitening(y, labels)
    rank = min(first.shape[1], second.shape[1])
    first, second = first[:, :rank], second[:, :rank]
    left, strength, right = np.linalg.svd((x @ first).T @ (y @ second) / len(x))
    scale = np.maximum(strength, NEGLIGIBLE * strength[0]) ** -0.5
    return first @ left * scale, second @ right.T * scale


def fuse(sets: list[Array], labels: Array) -> list[Array]:
    """Return a projection for each set. The projected sets add up to the fused features.

    Those are, side by side for each pair of sets, the sum of the pair's two DCA projections.
    """
    blocks: list[list[Array]] = [[] for _ in sets]
    for a, b in combinations(range(len(sets)), 2):
        pair = dict(zip((a, b), dca(sets[a], sets[b], labels), strict=True))
        for index, samples in enumerate(sets):
            blocks[index].append(pair.get(index, np.zeros((samples.shape[1], pair[a].shape[1]))))
    return [np.hstack(block) for block in blocks]
