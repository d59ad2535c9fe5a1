"""All the ground that a replay mapped, as a picture for Nav2 and as an overview for the report.

A long drive spans far more cells than it sees, so the grid at full size is never in memory at once.
"""

import io
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import png
import yaml

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.limits import MAX_MAP_CELLS
from terrain_classifier.geometry.grid import Area, Grid
from terrain_classifier.pipeline import Pipeline
from terrain_classifier.policy.costs import UNSEEN

OVERVIEW_CELLS, OVERVIEW_SIDE = 200_000, 1000  # about the pixels that a plot has for it
STRIP_CELLS = 10**6


@dataclass(frozen=True)
class Overview:
    costs: Grid  # each cell has the highest of the ground in it
    labels: Array
    heights: Array  # NaN where none was measured


@dataclass(frozen=True)
class Maps:
    area: Area
    picture: bytes  # a PNG of the costs in `area`
    square_metres: float  # of seen ground
    overview: Overview | None  # None if nothing was mapped


def _coarsened(area: Area, most_cells: int, longest_side: float = math.inf) -> Area:
    return area.coarsened(math.ceil(max(math.sqrt(math.prod(area.shape) / most_cells), max(area.shape) / longest_side)))


def overview(pipeline: Pipeline, area: Area) -> Overview:
    return Overview(*pipeline.ground_in(_coarsened(area, OVERVIEW_CELLS, OVERVIEW_SIDE)))


def draw_maps(pipeline: Pipeline) -> Maps:
    mapped, settings = pipeline.mapped_area(), pipeline.settings
    area = _coarsened(mapped or Area(settings.odom_frame, (0, 0), settings.resolution, (1, 1)), MAX_MAP_CELLS)
    file, seen = io.BytesIO(), 0

    def rows_from_the_top() -> Iterator[bytes]:
        nonlocal seen
        for strip in reversed(area.strips(STRIP_CELLS)):
            costs = pipeline.costs_in(strip).values
            seen += int(np.count_nonzero(costs != UNSEEN))
            yield from map(bytes, costs[::-1])

    png.Writer(*area.shape[::-1], greyscale=True).write_packed(file, rows_from_the_top())
    return Maps(area, file.getvalue(), seen * area.resolution**2, overview(pipeline, mapped) if mapped else None)


def map_yaml(maps: Maps, picture: str) -> bytes:
    """Describe the picture for Nav2's `map_server`. In its `raw` mode a pixel is the cost, and 255 is unknown."""
    content = {
        "image": picture,
        "mode": "raw",
        "resolution": maps.area.resolution,
        "origin": [*(round(value, 6) for value in maps.area.origin), 0.0],
        "negate": 0,
        "occupied_thresh": 0.65,
        "free_thresh": 0.25,
    }
    return yaml.safe_dump(content, default_flow_style=None, sort_keys=False).encode()
