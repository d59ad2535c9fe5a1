"""Letting nearby ground of the same colour decide between materials that look alike.

It is one step of a dense conditional random field (Krähenbühl and Koltun, 2011), with blocks of patches as neighbours.
"""

from functools import lru_cache

import numpy as np
from pydantic import Field

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.files import Document, validate
from terrain_classifier.errors import ModelError
from terrain_classifier.features.frame import shrink
from terrain_classifier.methods.model import Model

BLOCKS = 8  # along the frame's longer side
OWN_SHARE = 0.02  # of a block: a patch that is like no block keeps its own probabilities
OPPONENT = np.array([[1 / 3, 1 / 3, 1 / 3], [2, 0, -2], [-1, 2, -1]], np.float32)  # shade counts less than hue
MINUS_HALF = np.full(5, -0.5, np.float32)


class ContextOptions(Document):
    alike: tuple[str, ...] = ()
    weight: float = Field(0.85, ge=0, lt=1)
    reach: float = Field(0.25, ge=0.02, le=10)  # a Gaussian's deviation, in widths of the frame
    tolerance: float = Field(0.2, ge=0.02, le=10)  # the same, in log ratios of colours


def _averaging(length: int, longer: int) -> Array:
    """Return blocks × length: the matrix that averages runs of patches."""
    count = max(1, length * BLOCKS // max(longer, BLOCKS))
    members = np.arange(length) * count // length == np.arange(count)[:, None]
    return (members / members.sum(axis=1, keepdims=True)).astype(np.float32)


@lru_cache(maxsize=16)
def _layout(rows: int, columns: int, reach: float) -> tuple[Array, Array, Array]:
    """Return the patches' places, as 2 × patches, and the matrices that average blocks down and across."""
    places = (np.indices((rows, columns)).reshape(2, -1) / (reach * columns)).astype(np.float32)
    return places, _averaging(rows, max(rows, columns)), _averaging(columns, max(rows, columns)).T.copy()


class Context:
    """Shares out again each patch's total for the `alike` classes, so no puddle or obstacle is smoothed away.

    Sums and selections are matrix products. On arrays this small, each other kind of NumPy call costs more to start
    than to run.
    """

    def __init__(self, model: Model) -> None:
        manifest = model.manifest
        self._options = validate(ContextOptions, manifest.head.get("context", {}), "the model's head", ModelError)
        alike = [entry.name in self._options.alike for entry in manifest.classes if not entry.described]
        self._select = np.eye(len(alike), dtype=np.float32)[np.flatnonzero(alike)]
        self._total = np.ones(len(self._select), np.float32)
        self._opponent = OPPONENT / np.float32(self._options.tolerance)

    def _around(self, frame: Array, planes: Array, rows: int, columns: int) -> Array:
        """Sum the block means of `planes` (values × patches), weighed by a Gaussian of place and colour."""
        places, down, across = _layout(rows, columns, self._options.reach)
        stack = np.empty((7 + len(planes), rows * columns), np.float32)  # place, colour, −‖those‖²/2, 1, planes
        stack[:2], stack[6], stack[7:] = places, 1, planes
        stack[2:5] = self._opponent @ np.log(shrink(frame, columns, rows).reshape(-1, 3) + np.float32(8)).T
        stack[5] = MINUS_HALF @ (stack[:5] * stack[:5])
        blocks = (down @ stack.reshape(-1, rows, columns) @ across).reshape(len(stack), -1)
        blocks[5], blocks[6] = 1, MINUS_HALF @ (blocks[:5] * blocks[:5])
        exponents = blocks[:7].T @ stack[:7]
        np.maximum(exponents, np.float32(-30), out=exponents)  # subnormal numbers would be slow
        return blocks[7:] @ np.exp(exponents, out=exponents)

    def __call__(self, frame: Array, probabilities: Array) -> Array:
        if len(self._select) < 2:
            return probabilities
        rows, columns, classes = probabilities.shape
        flat = probabilities.reshape(-1, classes)
        given = self._select @ flat.T
        own = given + np.float32(1e-4)
        support = self._around(frame, own, rows, columns) / own + np.float32(OWN_SHARE)
        shares = own * np.exp(np.float32(self._options.weight) * np.log(support))
        change = shares * ((self._total @ given) / (self._total @ shares)) - given
        return (flat + change.T @ self._select).reshape(probabilities.shape)
