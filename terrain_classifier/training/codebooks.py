"""Learning visual words."""

import cv2
import numpy as np
from sklearn.cluster import KMeans

from terrain_classifier.arrays import Array
from terrain_classifier.features.codebook import DESCRIPTORS, Descriptor
from terrain_classifier.training.patches import LabelledView

DESCRIPTOR_SAMPLES = 30_000


def sample_descriptors(views: list[LabelledView], descriptor: Descriptor, step: int, rng: np.random.Generator) -> Array:
    views = views[:400]
    samples = []
    for rgb, _ in views:
        grid = DESCRIPTORS[descriptor](cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), step)
        descriptors = grid.reshape(-1, grid.shape[2])
        samples.append(descriptors[rng.permutation(len(descriptors))[: DESCRIPTOR_SAMPLES // len(views)]])
    return np.concatenate(samples)


def fit_words(descriptors: Array, count: int, seed: int) -> Array:
    """Return the centres that k-means++ finds."""
    kmeans = KMeans(count, n_init=1, max_iter=30, random_state=seed).fit(descriptors)
    return np.asarray(kmeans.cluster_centers_, np.float32)
