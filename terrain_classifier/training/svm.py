"""Fitting the SVM head."""

import warnings

import numpy as np
from sklearn.cluster import MiniBatchKMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.kernel_approximation import Nystroem
from sklearn.svm import LinearSVC

from terrain_classifier.arrays import Array
from terrain_classifier.methods.model import pack
from terrain_classifier.methods.svm import SVM, link_inputs
from terrain_classifier.training.patches import Patches
from terrain_classifier.training.recipe import Head
from terrain_classifier.training.softmax import fit_softmax


def fit_machine(
    features: Array, labels: Array, weights: Array, options: Head, seed: int
) -> tuple[Nystroem | None, LinearSVC]:
    """Fit one-against-rest machines, on a Nyström map whose landmarks are k-means centres if `options` has any."""
    kernel = None
    if options.landmarks:
        count = min(options.landmarks, len(features))
        centres = MiniBatchKMeans(count, n_init=1, max_iter=5, random_state=seed).fit(features, sample_weight=weights)
        kernel = Nystroem(gamma=options.gamma, n_components=count, random_state=seed).fit(centres.cluster_centers_)
        features = kernel.transform(features)
    machine = LinearSVC(C=options.c, dual=True, tol=0.1, max_iter=30, random_state=seed)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # more passes cost minutes and change no score
        return kernel, machine.fit(features, labels, sample_weight=weights)


def export_machine(kernel: Nystroem | None, machine: LinearSVC) -> dict[str, Array]:
    arrays = {"landmarks": np.zeros((0, 0)), "gamma": 0, "weights": machine.coef_.T, "bias": machine.intercept_}
    if kernel is not None:
        weights = kernel.normalization_.T @ machine.coef_.T
        arrays |= {"landmarks": kernel.components_, "gamma": kernel.gamma, "weights": weights}
    return {name: np.asarray(value, np.float32) for name, value in arrays.items()}


def fit_svm(patches: Patches, weights: Array, options: Head, subclasses: int, seed: int) -> dict[str, bytes]:
    """Give each colour subclass of each label a machine. The link shares a set's machines between its classes."""
    kernel, machine = fit_machine(patches.features, patches.subclasses(subclasses, seed), weights, options, seed)
    margins = machine.decision_function(kernel.transform(patches.features) if kernel else patches.features)
    inputs = link_inputs(margins.reshape(len(patches), -1).astype(np.float32))
    mean = inputs.mean(axis=0)
    link, bias = fit_softmax(inputs - mean, patches.allowed, weights, decay=1e-4)
    arrays = export_machine(kernel, machine)
    return {SVM: pack(**arrays, link=link, link_bias=bias - mean @ link, smoothing=options.smoothing)}
