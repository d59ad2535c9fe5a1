"""Fitting a head with one hidden layer."""

from dataclasses import dataclass

import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.metrics import softmax
from terrain_classifier.training.descent import BATCH, adam, draw_batches
from terrain_classifier.training.softmax import within

NOISE_ROWS = 4096


@dataclass(frozen=True)
class Schedule:
    units: int
    steps: int
    rate: float
    decay: float
    noise: float = 0  # added to the features, in their standard deviations


def gradients(parameters: list[Array], features: Array, targets: Array) -> list[Array]:
    """Differentiate the mean cross-entropy. `targets` are probabilities, or mark the classes that a label allows."""
    direct, hidden, hidden_bias, output, bias = parameters
    active = np.maximum(features @ hidden + hidden_bias, 0)
    probabilities = softmax(features @ direct + active @ output + bias)
    error = (probabilities - (within(probabilities, targets) if targets.dtype == bool else targets)) / len(features)
    back = (error @ output.T) * (active > 0)
    return [features.T @ error, features.T @ back, back.sum(axis=0), active.T @ error, error.sum(axis=0)]


def fit_perceptron(features: Array, targets: Array, weights: Array, schedule: Schedule, seed: int) -> dict[str, Array]:
    """Return the layers for `perceptron_scores`. `targets` is samples × classes, as for `gradients`."""
    rng, width, classes, units = np.random.default_rng(seed), features.shape[1], targets.shape[1], schedule.units
    sample = features[:: len(features) // 10_000 + 1].astype(np.float32)
    mean = sample.mean(axis=0)
    spread = (sample - mean).std() + np.float32(1e-6)
    parameters = [
        np.zeros(shape, np.float32) for shape in ((width, classes), (width, units), units, (units, classes), classes)
    ]
    parameters[1] += rng.normal(0, (3 * width) ** -0.5, (width, units))

    # Drawing fresh noise would take half of the time.
    noise = schedule.noise * rng.standard_normal((NOISE_ROWS + BATCH, width), np.float32)

    def of_batch(batch: Array) -> list[Array]:
        inputs = (features[batch] - mean) / spread + noise[rng.integers(NOISE_ROWS) :][:BATCH]
        return gradients(parameters, inputs, targets[batch])

    adam(parameters, of_batch, draw_batches(weights, schedule.steps, rng), [schedule.rate] * 5, schedule.decay)
    direct, hidden, hidden_bias, output, bias = parameters
    return {
        "direct": direct / spread,
        "hidden": hidden / spread,
        "hidden_bias": hidden_bias - mean @ hidden / spread,
        "output": output,
        "bias": bias - mean @ direct / spread,
    }
