"""Colour subclasses: one class can look like several things, such as red and grey soil."""

import numpy as np
from sklearn.cluster import KMeans

from terrain_classifier.common.arrays import Array


def elbow(inertia: Array) -> int:
    """Return the k, counted from 1, at which the curve lies farthest below the line between its ends."""
    return int(np.argmax(np.linspace(inertia[0], inertia[-1], len(inertia)) - inertia)) + 1


def colour_centres(histograms: Array, most: int, seed: int) -> Array:
    """Cluster one class's RGB histograms by k-means, with k by the elbow method and no more than `most`."""
    trials = min(2 * most, len(np.unique(histograms, axis=0))) if most > 1 else 1
    fits = [KMeans(k, n_init=1, random_state=seed).fit(histograms) for k in range(1, trials + 1)]
    return np.asarray(fits[min(most, elbow(np.array([fit.inertia_ for fit in fits]))) - 1].cluster_centers_)


def fit_subclasses(histograms: Array, members: Array, most: int, seed: int) -> tuple[Array, Array]:
    """Return the centres of all subclasses, and the class of each. `members` is samples × classes."""
    rng = np.random.default_rng(seed)
    centres = [
        colour_centres(rng.permutation(histograms[member])[:2000], most, seed) if member.any() else histograms[:1]
        for member in members.T
    ]
    return np.concatenate(centres), np.repeat(np.arange(len(centres)), [len(group) for group in centres])


def nearest_subclasses(histograms: Array, centres: Array, owner: Array) -> Array:
    """Return ... × subclasses, marking for each class the one subclass that is nearest in colour."""
    distance = (centres**2).sum(axis=1) - 2 * histograms @ centres.T
    least = np.minimum.reduceat(distance, np.flatnonzero(np.diff(owner, prepend=-1)), axis=-1)
    return distance == least[..., owner]
