"""Histograms over the cells of a grid."""

from functools import lru_cache

import numpy as np

from terrain_classifier.arrays import Array


@lru_cache(maxsize=32)
def _first_bin(height: int, width: int, cell: int, bins: int) -> Array:
    return np.add.outer(np.arange(height) // cell * (width // cell), np.arange(width) // cell) * bins


def cell_histograms(codes: Array, bins: int, cell: int) -> Array:
    """Return rows × columns × bins: the share of each code in each `cell` × `cell` block of `codes`."""
    height, width = codes.shape
    rows, columns = height // cell, width // cell
    counts = np.bincount((_first_bin(height, width, cell, bins) + codes).ravel(), minlength=rows * columns * bins)
    return np.multiply(counts, 1 / cell**2, dtype=np.float32, casting="unsafe").reshape(rows, columns, bins)


def projected_histograms(codes: Array, axes: Array, cell: int) -> Array:
    """Return `cell_histograms` times `axes`, which is bins × values, as values × rows × columns."""
    rows, columns = codes.shape[0] // cell, codes.shape[1] // cell
    if cell > 2:
        return (axes.T @ cell_histograms(codes, len(axes), cell).reshape(rows * columns, -1).T).reshape(-1, rows, columns)
    # With so few codes in a cell, nearly every bin is empty, and it is faster to add up the codes' own rows.
    table = axes / cell**2
    total = sum(table.take(codes[y::cell, x::cell], axis=0) for y in range(cell) for x in range(cell))
    return np.ascontiguousarray(np.moveaxis(total, 2, 0))
