"""Histograms over the cells of a grid."""

from functools import lru_cache, reduce

import numpy as np

from terrain_classifier.common.arrays import Array


@lru_cache(maxsize=32)
def _first_bin(height: int, width: int, rows: int, columns: int, bins: int) -> Array:
    return np.add.outer(np.arange(height) * rows // height * columns, np.arange(width) * columns // width) * bins


def cell_histograms(codes: Array, bins: int, rows: int, columns: int) -> Array:
    """Return rows × columns × bins: the share of each code in each of the equal cells that `codes` divides into."""
    places = _first_bin(*codes.shape, rows, columns, bins) + codes
    counts = np.bincount(places.ravel(), minlength=rows * columns * bins).reshape(rows, columns, bins)
    return np.multiply(counts, rows * columns / codes.size, dtype=np.float32, casting="unsafe")


def projected_histograms(codes: Array, axes: Array, rows: int, columns: int) -> Array:
    """Return `cell_histograms` times `axes`, which is bins × values, as values × rows × columns."""
    down, across = codes.shape[0] // rows, codes.shape[1] // columns
    if down * across > 4:
        histograms = cell_histograms(codes, len(axes), rows, columns).reshape(rows * columns, -1)
        return (axes.T @ histograms.T).reshape(-1, rows, columns)
    # With so few codes in a cell, nearly every bin is empty, and it is faster to add up the codes' own rows.
    table = axes / np.float32(down * across)
    total = reduce(np.add, (table.take(codes[y::down, x::across], axis=0) for y, x in np.ndindex(down, across)))
    return np.ascontiguousarray(total.transpose(2, 0, 1))
