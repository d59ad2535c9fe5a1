"""Learning visual words."""

import cv2
import numpy as np
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.mixture import GaussianMixture

from terrain_classifier.common.arrays import Array
from terrain_classifier.errors import InputError
from terrain_classifier.features.codebook import DESCRIPTORS, Descriptor
from terrain_classifier.methods.bovw import CODEBOOK
from terrain_classifier.methods.model import pack
from terrain_classifier.training.patches import LabelledView
from terrain_classifier.training.recipe import Recipe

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
    if count > len(descriptors):
        raise InputError(f"the images give {len(descriptors)} descriptors, too few for {count} words")
    kmeans = KMeans(count, n_init=1, max_iter=20, random_state=seed).fit(descriptors)
    return np.asarray(kmeans.cluster_centers_, np.float32)


def fit_codebook(views: list[LabelledView], recipe: Recipe) -> dict[str, bytes]:
    """Fit the PCA-whitening and the codebook of `bovw`. Whitened descriptors have a mean squared norm of 1."""
    options, seed = recipe.bovw, recipe.seed
    descriptors = sample_descriptors(views, options.descriptor, options.step, np.random.default_rng(seed))
    pca = PCA(min(options.dimensions, len(descriptors)), random_state=seed).fit(descriptors)
    whitening = pca.components_.T / np.sqrt((pca.explained_variance_ + 1e-8) * options.dimensions)
    whitened = (descriptors - pca.mean_) @ whitening
    arrays = {"mean": pca.mean_, "whitening": whitening, "priors": (), "variances": ()}
    if options.codebook == "gmm":
        mixture = GaussianMixture(options.words, covariance_type="diag", reg_covar=1e-4, tol=0.02, random_state=seed)
        mixture.fit(whitened[::2].astype(float))
        arrays |= {"words": mixture.means_, "priors": mixture.weights_, "variances": mixture.covariances_}
    else:
        arrays["words"] = fit_words(whitened, options.words, seed)
    return {CODEBOOK: pack(**{name: np.asarray(value, np.float32) for name, value in arrays.items()})}
