"""Carrying evidence over to the patches that look the same.

A robot drives over one strip of a field. Were the rest of the field still taught as vegetation, it would win.
"""

import numpy as np
from sklearn.neighbors import NearestNeighbors

from terrain_classifier.common.arrays import Array

LEAST_EXAMPLES, MOST_EXAMPLES = 20, 3000
NEIGHBOURS = 3
REACH = 0.9  # the quantile of the examples' distances from each other within which a patch looks the same


def _radius(examples: Array, images: Array) -> float:
    """Return how far an example may be from those of other images. Those of its own image overlap with it."""
    parts = images % 2 if len(np.unique(images % 2)) == 2 else np.arange(len(examples)) * 2 // len(examples)
    distances = [
        NearestNeighbors().fit(examples[parts != part]).kneighbors(examples[parts == part], 1)[0] for part in (0, 1)
    ]
    return float(np.quantile(np.concatenate(distances), REACH))


def nearest_examples(examples: Array, images: Array, example_labels: Array, features: Array, labels: Array) -> Array:
    """Return for each row of `features` the index of an example with its label that it looks like, or −1."""
    found = np.full(len(features), -1)
    for label in np.intersect1d(example_labels, labels):
        own, asked = np.flatnonzero(example_labels == label), labels == label
        if len(own) >= LEAST_EXAMPLES:
            own = own[:: len(own) // MOST_EXAMPLES + 1]
            distances, nearest = NearestNeighbors().fit(examples[own]).kneighbors(features[asked], NEIGHBOURS)
            radius = _radius(examples[own], np.unique(images[own], return_inverse=True)[1])
            # Several must be near, so that one stray example passes nothing on.
            found[asked] = np.where(distances[:, -1] <= radius, own[nearest[:, 0]], -1)
    return found
