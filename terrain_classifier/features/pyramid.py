"""Regions around each patch, and means over them."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise, product
from typing import Literal, NamedTuple

import numpy as np

from terrain_classifier.common.arrays import Array

Pyramid = Literal["none", "usual", "paper"]

# Where each level cuts a window of 8 × 8 patches. The paper's last level is 3 × 3, and finer in the middle.
CUTS: dict[str, list[tuple[int, ...]]] = {
    "none": [(0, 8)],
    "usual": [(0, 8), (0, 4, 8), (0, 2, 4, 6, 8)],
    "paper": [(0, 8), (0, 4, 8), (0, 3, 5, 8)],
}


class Region(NamedTuple):
    """Rows and columns of patches relative to the one that is described, ends excluded."""

    top: int
    bottom: int
    left: int
    right: int
    weight: float = 1


def window(side: int) -> Region:
    return Region(-(side // 2), side - side // 2, -(side // 2), side - side // 2)


def pyramid_regions(pyramid: Pyramid) -> list[Region]:
    """Return the regions of each level l of L, weighted 1 / 2^(L − l)."""
    levels = CUTS[pyramid]
    return [
        Region(top - 4, bottom - 4, left - 4, right - 4, 0.5 ** (len(levels) - 1 - level))
        for level, cuts in enumerate(levels)
        for (top, bottom), (left, right) in product(pairwise(cuts), repeat=2)
    ]


@lru_cache(maxsize=256)
def _averaging(length: int, start: int, stop: int, weight: float = 1) -> Array:
    """Return the matrix whose row i averages entries i + start to i + stop − 1, mirrored at the ends."""
    margin = max(abs(start), abs(stop))
    padded = np.pad(np.eye(length, dtype=np.float32), ((margin, margin), (0, 0)), mode="symmetric")
    return np.float32(weight) * np.mean([padded[margin + shift :][:length] for shift in range(start, stop)], axis=0)


def region_means(planes: Array, regions: Sequence[Region]) -> Array:
    """From values × rows × columns to (regions, values) × rows × columns: each region's weighted mean."""
    count, rows, columns = planes.shape
    strips = {span: (_averaging(rows, *span) @ planes).reshape(-1, columns) for span in {r[:2] for r in regions}}
    means = np.empty((len(regions), count * rows, columns), np.float32)
    for mean, (top, bottom, left, right, weight) in zip(means, regions, strict=True):
        np.matmul(strips[top, bottom], _averaging(columns, left, right, weight).T, out=mean)
    return means.reshape(-1, rows, columns)
