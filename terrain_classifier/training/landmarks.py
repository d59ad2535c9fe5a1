"""Tuning an RBF kernel's landmarks and metric, so that a few landmarks do the work of many support vectors."""

import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.metrics import softmax
from terrain_classifier.methods.svm import kernel_exponents, rbf_kernel
from terrain_classifier.training.descent import BATCH, adam, draw_batches
from terrain_classifier.training.softmax import within

RATES = 0.003, 0.01, 0.03, 0.03  # for the metric, the landmarks, and the softmax's matrix and bias


def gradients(parameters: list[Array], features: Array, allowed: Array) -> list[Array]:
    """Differentiate the mean of −log P(allowed), for a softmax on exp(−‖features × metric − landmark‖²)."""
    metric, landmarks, matrix, bias = parameters
    points = features @ metric
    kernel = rbf_kernel(points, kernel_exponents(landmarks, 1))
    probabilities = softmax(kernel @ matrix + bias)
    error = (probabilities - within(probabilities, allowed)) / len(features)
    pull = 2 * kernel * (error @ matrix.T)
    return [
        features.T @ (pull @ landmarks - points * pull.sum(axis=1, keepdims=True)),
        pull.T @ points - landmarks * pull.sum(axis=0)[:, None],
        kernel.T @ error,
        error.sum(axis=0),
    ]


def tune_kernel(
    features: Array, allowed: Array, weights: Array, centres: Array, gamma: float, passes: int, seed: int
) -> tuple[Array, Array]:
    """Return a metric, and landmarks in its space for a γ of 1. Adam starts from `centres` and a plain `gamma`."""
    metric, classes = gamma**0.5 * np.eye(features.shape[1]), allowed.shape[1]
    starts = metric, centres @ metric, np.zeros((len(centres), classes)), np.zeros(classes)
    parameters = [start.astype(np.float32) for start in starts]
    batches = draw_batches(weights, passes * len(features) // BATCH, np.random.default_rng(seed))
    adam(parameters, lambda batch: gradients(parameters, features[batch], allowed[batch]), batches, RATES)
    return parameters[0], parameters[1]
