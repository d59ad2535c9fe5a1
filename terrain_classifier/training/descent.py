"""Stochastic gradient descent in NumPy, so that heads are fitted without PyTorch."""

from collections.abc import Callable, Sequence

import numpy as np

from terrain_classifier.common.arrays import Array

BATCH = 256


def draw_batches(weights: Array, steps: int, rng: np.random.Generator) -> Array:
    """Return steps × `BATCH` indices, drawn in proportion to `weights`."""
    odds = weights / weights.sum(dtype=float)
    return rng.choice(len(weights), (steps, BATCH), p=odds / odds.sum(dtype=float))


def adam(
    parameters: list[Array],
    gradients: Callable[[Array], list[Array]],
    batches: Array,
    rates: Sequence[float],
    decay: float = 0,
) -> None:
    """Change `parameters` in place by AdamW (Loshchilov and Hutter, 2019), with rates that fall linearly to zero."""
    means, squares = ([np.zeros_like(value) for value in parameters] for _ in range(2))
    for step, batch in enumerate(batches):
        schedule = (1 - step / len(batches)) * (1 - 0.99 ** (step + 1)) ** 0.5
        for n, gradient in enumerate(gradients(batch)):
            means[n] += 0.1 * (gradient - means[n])
            squares[n] += 0.01 * (gradient**2 - squares[n])
            parameters[n] -= schedule * rates[n] * (means[n] / (np.sqrt(squares[n]) + 1e-8) + decay * parameters[n])
