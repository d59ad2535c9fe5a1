"""The survey's ten encodings (Wu, Liu, Su, Zhang, Sun, 2016). Equation numbers are the survey's.

By activation: from descriptors × D to descriptors × words.
By difference: from groups × descriptors × D to groups × words × terms, each a mean over its group.
"""

from dataclasses import dataclass

import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.metrics import softmax
from terrain_classifier.features.codebook import closeness

REWEIGHTINGS = 12


@dataclass(frozen=True)
class Codebook:
    """Words × D, a Gaussian mixture's priors and variances if it is one, and the encodings' constants."""

    words: Array
    priors: Array
    variances: Array
    neighbours: int = 5
    softness: float = 10  # β
    penalty: float = 0.1  # λ
    balance: float = 0.3  # α


def _nearest(x: Array, book: Codebook) -> tuple[Array, Array]:
    """Return the indices of each descriptor's nearest words, and those words less the descriptor."""
    count = min(book.neighbours, len(book.words))
    index = np.argpartition(closeness(x, book.words), -count, axis=1)[:, -count:]
    return index, book.words[index] - x[:, None]


def _spread(weights: Array, index: Array, book: Codebook) -> Array:
    codes = np.zeros((len(index), len(book.words)), np.float32)
    np.put_along_axis(codes, index, weights, axis=1)
    return codes


def _affine_fit(covariance: Array, ridge: Array) -> Array:
    """Minimise dᵀ(C + diag(ridge))d, where d sums to 1 (14, 15)."""
    system = covariance + ridge[..., None] * np.eye(ridge.shape[1])
    weights = np.linalg.solve(system, np.ones((*ridge.shape, 1)))[..., 0]
    return weights / weights.sum(axis=1, keepdims=True)


def hard_assignment(x: Array, book: Codebook) -> Array:
    """HA (4)."""
    return _spread(np.ones(1), closeness(x, book.words).argmax(axis=1)[:, None], book)


def soft_assignment(x: Array, book: Codebook) -> Array:
    """SA (5, 6)."""
    return softmax(2 * book.softness * closeness(x, book.words))


def local_soft_assignment(x: Array, book: Codebook) -> Array:
    """LSA (7)."""
    index, offsets = _nearest(x, book)
    return _spread(softmax(-book.softness * (offsets**2).sum(axis=2)), index, book)


def sparse_coding(x: Array, book: Codebook) -> Array:
    """SC (8, 9), by scikit-learn's lasso, whose objective is half the survey's."""
    from sklearn.decomposition import sparse_encode

    return np.asarray(
        sparse_encode(x.astype(float), book.words.astype(float), algorithm="lasso_cd", alpha=book.penalty / 2),
        np.float32,
    )


def local_coordinate_coding(x: Array, book: Codebook) -> Array:
    """LCC (10, 11) over the nearest words. Reweighted least squares solves it for all descriptors at once."""
    index, offsets = _nearest(x, book)
    covariance, distances = offsets @ offsets.transpose(0, 2, 1), (offsets**2).sum(axis=2)
    weights = np.ones_like(distances)
    for _ in range(REWEIGHTINGS):
        weights = _affine_fit(covariance, book.penalty * distances / (2 * np.abs(weights) + 1e-6) + 1e-9)
    return _spread(weights, index, book)


def locality_constrained_coding(x: Array, book: Codebook) -> Array:
    """LLC (12 to 15) over the nearest words, with σ = 1. Equation 14 prints diag(E), but 12 implies diag(E²)."""
    index, offsets = _nearest(x, book)
    locality = np.exp(np.minimum((offsets**2).sum(axis=2), 20))
    return _spread(_affine_fit(offsets @ offsets.transpose(0, 2, 1), book.penalty * locality**2), index, book)


def _moments(x: Array, weights: Array, words: Array) -> tuple[Array, Array]:
    """Return, for each group and word, the mean weight and the mean weighted residual."""
    weights = weights.reshape(*x.shape[:2], -1).transpose(0, 2, 1)
    mass = weights.sum(axis=2, keepdims=True) / x.shape[1]
    return mass, weights @ x / x.shape[1] - mass * words


def _flat(x: Array) -> Array:
    return x.reshape(-1, x.shape[2])


def vlad(x: Array, book: Codebook) -> Array:
    """VLAD (19, 20)."""
    return _moments(x, hard_assignment(_flat(x), book), book.words)[1]


def local_tangent_coding(x: Array, book: Codebook) -> Array:
    """LTC (21), weighted by LCC."""
    mass, residual = _moments(x, local_coordinate_coding(_flat(x), book), book.words)
    return np.concatenate([book.balance * mass, residual], axis=2)


def super_vector_coding(x: Array, book: Codebook) -> Array:
    """SVC (21), weighted by LSA."""
    mass, residual = _moments(x, local_soft_assignment(_flat(x), book), book.words)
    return np.concatenate([book.balance * mass, residual], axis=2)


def fisher_vector(x: Array, book: Codebook) -> Array:
    """FV (16 to 18): each word's differences in mean, then in variance."""
    means, variances, priors = book.words, book.variances, book.priors[:, None]
    squares = x * x
    # Words come first here, because NumPy reduces a short last axis slowly.
    posteriors = (means / variances) @ _flat(x).T
    posteriors -= (0.5 / variances) @ _flat(squares).T
    posteriors += np.log(priors) - (np.log(variances) + means**2 / variances).sum(axis=1, keepdims=True) / 2
    posteriors -= posteriors.max(axis=0)
    np.exp(np.maximum(posteriors, -50, out=posteriors), out=posteriors)  # smaller numbers would slow the products
    posteriors /= posteriors.sum(axis=0)
    first = _moments(x, posteriors.T, means)[1]
    second = _moments(squares, posteriors.T, means**2 + variances)[1] - 2 * means * first
    terms = np.concatenate([first, second], axis=2)
    terms /= np.hstack([np.sqrt(priors * variances), np.sqrt(2 * priors) * variances])
    return terms


BY_ACTIVATION = {
    "ha": hard_assignment,
    "sa": soft_assignment,
    "lsa": local_soft_assignment,
    "sc": sparse_coding,
    "lcc": local_coordinate_coding,
    "llc": locality_constrained_coding,
}
BY_DIFFERENCE = {"vlad": vlad, "fv": fisher_vector, "ltc": local_tangent_coding, "svc": super_vector_coding}
