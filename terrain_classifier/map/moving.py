"""Cells in another frame."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.geometry.transforms import inverse, placed
from terrain_classifier.map.layers import RANGE_LAYERS, TILE, Cells, has_shape

GLIMPSE = 0.2  # of the weight of the labels that are there
HEIGHTS = ("height", "middle")
_CENTRES = np.indices((TILE, TILE)).T + 0.5  # [y, x] holds (x, y)


def moved_tiles(
    first: Array, cells: Cells, chosen: Array, new_from_old: Array, resolution: float
) -> Iterator[tuple[tuple[int, int], Array, Cells]]:
    """Yield each tile that the chosen cells land on, which of its cells they cover, and their values there."""
    landed = placed(new_from_old, (np.argwhere(chosen)[:, ::-1] + first + 0.5) * resolution) / resolution
    if not len(landed):
        return
    low, high = (np.floor(edge / TILE).astype(int) for edge in (landed.min(axis=0) - 1, landed.max(axis=0) + 1))
    old_from_new = inverse(new_from_old)
    for key in product(range(low[0], high[0] + 1), range(low[1], high[1] + 1)):
        sources = placed(old_from_new, (_CENTRES + np.multiply(key, TILE)) * resolution) / resolution - first
        columns, rows = np.moveaxis(np.floor(sources).astype(int), -1, 0)
        covered = (columns >= 0) & (columns < chosen.shape[1]) & (rows >= 0) & (rows < chosen.shape[0])
        covered[covered] = chosen[rows[covered], columns[covered]]
        if covered.any():
            moved = {name: values[rows[covered], columns[covered]] for name, values in cells.items()}
            for name in moved.keys() & HEIGHTS:
                moved[name] += new_from_old[2, 3]
            yield key, covered, moved


def lay_over(cells: Cells, covered: Array, moved: Cells) -> None:
    """The newer values win, but a far glimpse replaces no near look, and a label no measured shape."""
    rows, columns = np.nonzero(covered)
    is_better = (moved["weight"] > 0) & (moved["weight"] >= GLIMPSE * cells["weight"][covered])
    is_measured = has_shape(moved) if "support" in moved else False
    for name, values in moved.items():
        wins = is_better | is_measured if name == "freshness" else is_measured if name in RANGE_LAYERS else is_better
        cells[name][rows[wins], columns[wins]] = values[wins]
