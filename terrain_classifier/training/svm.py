"""Fitting the SVM head."""

import warnings
from itertools import product

import numpy as np
from sklearn.cluster import MiniBatchKMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.kernel_approximation import Nystroem
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.svm import LinearSVC

from terrain_classifier.common.arrays import Array
from terrain_classifier.methods.model import pack
from terrain_classifier.methods.svm import SVM, link_inputs
from terrain_classifier.training.landmarks import tune_kernel
from terrain_classifier.training.patches import Patches
from terrain_classifier.training.recipe import Head
from terrain_classifier.training.softmax import fit_softmax

SEARCH_SAMPLES, FOLDS = 9000, 3


def _centres(features: Array, weights: Array, count: int, seed: int) -> Array:
    kmeans = MiniBatchKMeans(min(count, len(features)), n_init=1, max_iter=5, random_state=seed)
    return np.asarray(kmeans.fit(features, sample_weight=weights).cluster_centers_)


def fit_machine(
    features: Array, labels: Array, weights: Array, options: Head, seed: int, landmarks: Array | None = None
) -> Pipeline:
    """Fit one-against-rest machines with the first C and γ of `options`, on a Nyström map if it has landmarks."""
    steps = []
    if options.landmarks:
        landmarks = _centres(features, weights, options.landmarks, seed) if landmarks is None else landmarks
        steps.append(Nystroem(gamma=options.gamma[0], n_components=len(landmarks), random_state=seed).fit(landmarks))
        features = steps[0].transform(features)
    machine = LinearSVC(C=options.c[0], dual=True, tol=0.1, max_iter=30, random_state=seed)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # stopped early on purpose: each pass takes seconds
        return make_pipeline(*steps, machine.fit(features, labels, sample_weight=weights))


def export_machine(machine: Pipeline) -> dict[str, Array]:
    linear = machine[-1]
    arrays = {"landmarks": np.zeros((0, 0)), "gamma": 0, "weights": linear.coef_.T, "bias": linear.intercept_}
    if len(machine) > 1:
        kernel = machine[0]
        arrays |= {
            "landmarks": kernel.components_,
            "gamma": kernel.gamma,
            "weights": kernel.normalization_.T @ linear.coef_.T,
        }
    return {name: np.asarray(value, np.float32) for name, value in arrays.items()}


def grid_search(patches: Patches, weights: Array, options: Head, seed: int) -> Head:
    """Return `options` with the C and γ that cross-validate best. A fold is a run of patches, so views stay whole."""
    grid = [options.model_copy(update={"c": (c,), "gamma": (g,)}) for c, g in product(options.c, options.gamma)]
    if len(grid) == 1:
        return options
    sample = slice(None, None, -(-len(patches) // SEARCH_SAMPLES))
    features, labels, weights = patches.features[sample], patches[sample].subclasses(1, seed), weights[sample]
    folds = np.arange(len(labels)) * FOLDS // len(labels)

    def right(candidate: Head, test: Array) -> float:
        if len(set(labels[~test])) < 2:
            return 0
        machine = fit_machine(features[~test], labels[~test], weights[~test], candidate, seed)
        return float(weights[test] @ (machine.predict(features[test]) == labels[test]))

    return max(grid, key=lambda candidate: sum(right(candidate, folds == fold) for fold in range(FOLDS)))


def fit_svm(patches: Patches, weights: Array, options: Head, seed: int) -> dict[str, bytes]:
    """Give each colour subclass of each label a machine. The link shares a set's machines between its classes."""
    features, landmarks, arrays = patches.features, None, {}
    if options.landmarks and options.tuning:
        centres, gamma = _centres(features, weights, options.landmarks, seed), options.gamma[0]
        metric, landmarks = tune_kernel(features, patches.allowed, weights, centres, gamma, options.tuning, seed)
        features, arrays, options = features @ metric, {"metric": metric}, options.model_copy(update={"gamma": (1,)})
    machine = fit_machine(features, patches.subclasses(options.subclasses, seed), weights, options, seed, landmarks)
    inputs = link_inputs(machine.decision_function(features).reshape(len(patches), -1).astype(np.float32))
    mean = inputs.mean(axis=0)
    link, bias = fit_softmax(inputs - mean, patches.allowed, weights, decay=1e-4)
    arrays |= export_machine(machine)
    return {SVM: pack(**arrays, link=link, link_bias=bias - mean @ link, smoothing=options.smoothing)}
