"""The score θ(x)ᵀ W φ(y), learned by SGD on the structured ranking loss."""

from collections.abc import Sequence
from itertools import product
from typing import Literal

import numpy as np
from pydantic import Field

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.files import Document
from terrain_classifier.training.describing.descriptions import Description, Kind, class_embedding

STEPS, BATCH, RATE, DECAY = 200, 128, 0.5, 0.003
FOLDS = 6
GRID = 4  # steps from 0 to 1 of each `cmb` weight
BONUSES = np.linspace(0, 3, 31)


class Embedding(Document):
    kinds: tuple[Kind, ...] = Field(
        ("binary", "continuous", "vectors", "words", "hierarchy"), min_length=1, max_length=5
    )
    combine: Literal["cnc", "cmb"] = "cnc"


def fit_ranking(features: Array, allowed: Array, phi: Array, seed: int) -> Array:
    """Return W, which minimises max over y of Δ(y) + score(y) − score(true), where Δ is 1 for a wrong class.

    For a label that allows several classes, the true one is whichever of them scores best.
    """
    rng = np.random.default_rng(seed)
    odds = allowed @ (1 / np.maximum(allowed.sum(axis=0), 1))  # each class is drawn equally often
    matrix = np.zeros((features.shape[1], phi.shape[1]), np.float32)
    for step, rows in enumerate(rng.choice(len(features), (STEPS, BATCH), p=odds / odds.sum())):
        x, right = features[rows], allowed[rows]
        scores = x @ matrix @ phi.T
        true, rival = np.where(right, scores, -np.inf).argmax(axis=1), (scores + ~right).argmax(axis=1)
        matrix += np.float32(RATE * (1 - step / STEPS)) * (x.T @ (phi[true] - phi[rival]) / BATCH - DECAY * matrix)
    return matrix


def _class_weights(features: Array, allowed: Array, phi: Array, seen: Array, seed: int) -> Array:
    """Fit on the `seen` classes alone, and return Wφ(y) for all classes, features × classes."""
    rows = allowed.any(axis=1) & ~allowed[:, ~seen].any(axis=1)
    # The score needs only the part of φ that lies among the classes, which has few dimensions.
    left, strength, _ = np.linalg.svd(phi, full_matrices=False)
    phi = left * strength
    weights = fit_ranking(features[rows], allowed[rows][:, seen], phi[seen], seed) @ phi.T
    # W has only met the seen classes' φ, and gives the others short vectors that could never win.
    lengths = np.linalg.norm(weights, axis=0) + 1e-9
    return weights * (lengths[seen].mean() / lengths)


def mean_recall(scores: Array, allowed: Array, among: Array, of: Array) -> float:
    """Return the mean accuracy of the classes `of`, in percent, when only the classes `among` compete."""
    chosen = np.where(among, scores, -np.inf).argmax(axis=1)
    certain = allowed.sum(axis=1) == 1
    return float(100 * np.mean([np.mean(chosen[allowed[:, c] & certain] == c) for c in np.flatnonzero(of)]))


def harmonic_mean(scores: Array, allowed: Array, seen: Array, unseen: Array) -> float:
    old, new = (mean_recall(scores, allowed, seen | unseen, group) for group in (seen, unseen))
    return 2 * old * new / max(old + new, 1e-9)


def fit_joint_embedding(
    features: Array, allowed: Array, entries: Sequence[Description], options: Embedding, seed: int
) -> tuple[Array, float]:
    """Return features × classes of Wφ(y), and the bonus to add to the scores of the classes without samples.

    The `cmb` weights and the bonus are chosen by treating some classes that have samples as if they had none.
    """
    phis = [class_embedding(kind, entries) for kind in options.kinds]
    if options.combine == "cnc":
        phis = [np.hstack(phis) / np.float32(len(phis) ** 0.5)]
    rng, seen = np.random.default_rng(seed), allowed.sum(axis=0) > 0
    testable = allowed[allowed.sum(axis=1) == 1].any(axis=0)
    trials = []
    for _ in range(FOLDS):
        hidden = np.isin(np.arange(len(seen)), rng.permutation(np.flatnonzero(testable))[: min(2, testable.sum() - 1)])
        rows = rng.permutation(np.flatnonzero(allowed.sum(axis=1) == 1))[:3000]
        scores = np.array(
            [features[rows] @ _class_weights(features, allowed, phi, seen & ~hidden, seed) for phi in phis]
        )
        present = allowed[rows].any(axis=0)
        trials.append((scores, allowed[rows], present & ~hidden, present & hidden))

    mixes = [np.array(mix, np.float32) / GRID for mix in product(range(GRID + 1), repeat=len(phis)) if sum(mix) == GRID]
    mix = max(mixes, key=lambda m: sum(mean_recall(np.tensordot(m, s, 1), a, new, new) for s, a, _, new in trials))
    mixed = [(np.tensordot(mix, scores, 1), *rest) for scores, *rest in trials]
    bonus = max(BONUSES, key=lambda b: sum(harmonic_mean(s + b * new, a, old, new) for s, a, old, new in mixed))
    return np.tensordot(mix, [_class_weights(features, allowed, phi, seen, seed) for phi in phis], 1), float(bonus)


def principal_axes(features: Array, axes: int = 96) -> tuple[Array, Array]:
    """Return the mean and the matrix that make θ: the leading principal axes, scaled to a norm of about 1."""
    from sklearn.decomposition import PCA

    pca = PCA(min(axes, *features.shape), svd_solver="randomized", random_state=0).fit(features)
    return pca.mean_, (pca.components_.T / np.sqrt(pca.explained_variance_.sum() + 1e-9)).astype(np.float32)
