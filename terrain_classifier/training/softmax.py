"""A linear softmax fitted to labels that may mean "one of these classes"."""

import numpy as np
from scipy.optimize import minimize

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.metrics import softmax


def within(probabilities: Array, allowed: Array) -> Array:
    """Share each label's whole weight among the classes that it allows, in proportion to `probabilities`."""
    kept = (probabilities + 1e-9) * allowed
    return kept / np.maximum(kept.sum(axis=-1, keepdims=True), 1e-30)


def balancing_weights(allowed: Array, power: float) -> Array:
    """Weigh samples, to a mean of 1, by their label's frequency to the `-power`. 1 makes all labels equal."""
    _, label, counts = np.unique(np.packbits(allowed, axis=1), axis=0, return_inverse=True, return_counts=True)
    weights = np.maximum(counts, counts.max() / 300)[label.ravel()] ** -power
    return (weights / weights.mean()).astype(np.float32)


def fit_softmax(inputs: Array, allowed: Array, weights: Array, decay: float, steps: int = 150) -> tuple[Array, Array]:
    """Minimise −log of the total probability of the allowed classes. Return the matrix and the bias."""
    shape = inputs.shape[1] + 1, allowed.shape[1]
    share = (weights / weights.sum()).astype(np.float32)[:, None]

    def loss(flat: Array) -> tuple[float, Array]:
        matrix = flat.reshape(shape).astype(np.float32)
        probabilities = softmax(inputs @ matrix[:-1] + matrix[-1])
        likelihood = (probabilities * allowed).sum(axis=1, keepdims=True) + 1e-9
        error = share * (probabilities - within(probabilities, allowed))
        gradient = np.vstack([inputs.T @ error + decay * matrix[:-1], error.sum(axis=0)])
        value = -(share * np.log(likelihood)).sum(dtype=float) + decay / 2 * (matrix[:-1] ** 2).sum(dtype=float)
        return float(value), gradient.ravel().astype(float)

    best = minimize(loss, np.zeros(shape).ravel(), jac=True, method="L-BFGS-B", options={"maxiter": steps}).x
    matrix = best.reshape(shape).astype(np.float32)
    return matrix[:-1], matrix[-1]
