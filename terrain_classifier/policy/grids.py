"""The terrain map as occupancy grids for Nav2."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.classes import MAX_COST
from terrain_classifier.geometry.grid import Area, Grid
from terrain_classifier.geometry.transforms import heading, placed
from terrain_classifier.map.terrain_map import EVERYWHERE, TerrainMap
from terrain_classifier.policy.costs import UNSEEN, Block, cost_blocks
from terrain_classifier.policy.profile import Profile
from terrain_classifier.policy.unseen import REACH, filled

ORIGIN_STEP = 2.0  # m; Nav2 logs a line each time an origin moves
CLEARANCE = 0.25  # m beyond the footprint, since a controller cuts the corners of its plan
AVOIDED = 25  # above the cost of unseen ground; a hazard that is seen from afar has only part of its cost
SPECK = 0.1  # m, a radius
FOOTPRINT_REACH = 20.0  # m from the robot, within which a mask allows for its footprint
_UNIT_SQUARE = np.array([[0, 1, 0, 1], [0, 0, 1, 1]])


def _paint(
    grid: Grid,
    terrain: TerrainMap,
    profile: Profile,
    grid_from_world: Array,
    price: Callable[[Block], Array],
    border: int = 0,
) -> None:
    """Write the `price` of all seen ground into `grid`, and of `border` cells round the ground near the robot."""
    yaw = heading(grid_from_world)
    turn = np.array([[math.cos(yaw), -math.sin(yaw)], [math.sin(yaw), math.cos(yaw)]])
    shift = grid_from_world[:2, 3] - grid.origin
    size = np.array(grid.values.shape[::-1])
    corners = turn.T @ (_UNIT_SQUARE * size[:, None] * grid.resolution - shift[:, None])

    # In units of cells, a place in the grid is `linear` times the place in the terrain map, plus `offset`.
    linear, offset = turn * terrain.resolution / grid.resolution, shift / grid.resolution
    back, thinning = np.linalg.inv(linear), round(grid.resolution / terrain.resolution)
    for block in cost_blocks(terrain, profile, corners.min(axis=1), corners.max(axis=1), border):
        costs = price(block)
        start, extent = linear @ block.first + offset, linear @ (_UNIT_SQUARE * np.array(costs.shape[::-1])[:, None])
        low = np.maximum(np.floor(start + extent.min(axis=1) + 1e-3), 0).astype(int)
        high = np.minimum(np.ceil(start + extent.max(axis=1) - 1e-3), size).astype(int)
        if (high <= low).any():
            continue
        levels = (costs - UNSEEN).view(np.uint8)  # so that 0, OpenCV's border, is unseen
        if thinning > 1:  # a coarse cell takes the worst of the ground in it
            levels = cv2.dilate(levels, np.ones((thinning | 1, thinning | 1), np.uint8))
        matrix = np.column_stack([back, back @ (low + 0.5 - start) - 0.5 + 1e-3])
        levels = cv2.warpAffine(levels, matrix, (high - low).tolist(), flags=cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP)
        cv2.copyTo(levels.view(np.int8) + UNSEEN, levels, grid.values[low[1] : high[1], low[0] : high[0]])


def _around(grid: Grid, centre: Array, reach: float) -> Array:
    """Return a view of the cells in a square."""
    middle, cells = (centre - grid.origin) / grid.resolution, reach / grid.resolution + 1
    (left, bottom), (right, top) = np.maximum([middle - cells, middle + cells + 1], 0).astype(int)
    return grid.values[bottom:top, left:right]


def _contrast(unseen: int, hazard: int) -> Array:
    """Return a table that moves each cost away from that of unseen ground, towards 0 or towards a hazard's.

    A planner adds its own price for each metre. Without this, a path that is partly unseen, or too far off to be sure
    of, loses to a short cut over a lawn.
    """
    costs = np.arange(256.0)
    dearer = hazard - (hazard - costs) ** 2 / max(hazard - unseen, 1)
    table = np.select([costs < unseen, costs < hazard], [costs**2 / max(unseen, 1), dearer], costs)
    return table.round().astype(np.uint8)


def _grown(levels: Array, radius: int) -> Array:
    """Dilate by an octagon, which is much faster than by a disc."""
    square = round(radius * math.tan(math.pi / 8))
    levels = cv2.dilate(levels, np.ones((2 * square + 1,) * 2, np.uint8))
    return cv2.dilate(levels, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)), iterations=radius - square)


def _widen(costs: Array, least: int, radius: float, resolution: float) -> None:
    """Raise each cell to what a robot on it would meet: the mean under its footprint, and costs from `least` near it.

    Planners read one cell for the whole robot, and Nav2 inflates no filter.
    """
    speck, footprint = ((2 * round(r / resolution) + 1,) * 2 for r in (SPECK, radius))
    levels = costs.view(np.uint8)
    is_bad = levels >= least
    is_bad &= cv2.blur(is_bad * np.uint8(255), speck) >= 255 // speck[0]  # a line counts, and a lone cell does not
    under = _grown(levels * is_bad, round(radius / resolution))
    beside = _grown(under, math.ceil(CLEARANCE / resolution))
    near = np.maximum(under, (beside + np.minimum(beside, least)) // 2)  # so that a narrow gap still has a middle
    np.maximum(levels, np.minimum(np.maximum(near, cv2.blur(levels, footprint)), MAX_COST), out=levels)


def mapped_area(terrain: TerrainMap, profile: Profile, frame_id: str, grid_from_world: Array) -> Area | None:
    """Return a box round all remembered ground, if there is any."""
    corners = []
    for block in cost_blocks(terrain, profile, *EVERYWHERE):
        left, bottom, width, height = cv2.boundingRect((block.costs != UNSEEN).view(np.uint8))
        corners += [block.first + (left, bottom) + _UNIT_SQUARE.T * (width, height)] * (width > 0)
    if not corners:
        return None
    cells = np.round(placed(grid_from_world, np.vstack(corners) * terrain.resolution) / terrain.resolution).astype(int)
    low, high = cells.min(axis=0) - 5, cells.max(axis=0) + 6
    (x, y), (columns, rows) = (low * terrain.resolution).tolist(), (high - low).tolist()
    return Area(frame_id, (x, y), terrain.resolution, (rows, columns))


def seen_costs(terrain: TerrainMap, profile: Profile, area: Area, grid_from_world: Array) -> Grid:
    """Return the costs in an area, with `UNSEEN` kept."""
    _paint(grid := area.filled(UNSEEN), terrain, profile, grid_from_world, lambda block: block.costs)
    return grid


@dataclass(frozen=True)
class Grids:
    """Makes the grids of one moment, in which unseen ground has a cost too."""

    terrain: TerrainMap
    profile: Profile
    robot: Array  # its position in the terrain map
    radius: float
    far_cost: int

    def rolling(self, frame_id: str, grid_from_world: Array, size: float, is_mask: bool = False) -> Grid:
        """Return a square around the robot."""
        resolution = self.terrain.resolution
        side, step = round(size / resolution), max(round(min(ORIGIN_STEP, size / 10) / resolution), 1)
        corner = np.round(placed(grid_from_world, self.robot) / resolution / step).astype(int) * step - side // 2
        x, y = (corner * resolution).tolist()
        grid = Area(frame_id, (x, y), resolution, (side, side)).filled(self.far_cost)
        return self._drawn(grid, grid_from_world, is_mask)

    def mask_for(self, map_grid: Grid, map_from_world: Array) -> Grid:
        """Return a mask with a map's geometry. It is −1 where the map is unknown, which Nav2 would else forget."""
        values = np.full_like(map_grid.values, self.far_cost)
        grid = self._drawn(Grid(map_grid.frame_id, map_grid.origin, map_grid.resolution, values), map_from_world, True)
        np.bitwise_or(values, map_grid.values >> 7, out=values)  # the sign in every bit
        return grid

    def _drawn(self, grid: Grid, grid_from_world: Array, is_mask: bool) -> Grid:
        robot, resolution, hazard = (
            placed(grid_from_world, self.robot),
            self.terrain.resolution,
            self.profile.hazard_cost,
        )
        table = _contrast(self.far_cost, hazard) if is_mask else None

        def price(block: Block) -> Array:
            costs = filled(block, self.profile, self.far_cost, resolution)
            return costs if table is None else cv2.LUT(costs.view(np.uint8), table).view(np.int8)

        _paint(grid, self.terrain, self.profile, grid_from_world, price, round(REACH / resolution))
        if table is not None and (near := _around(grid, robot, FOOTPRINT_REACH)).size:
            _widen(near, int(table[min(self.far_cost + AVOIDED, hazard)]), self.radius, grid.resolution)
        under = _around(grid, robot, self.radius)  # lethal ground there would leave a planner no way out
        np.minimum(under, MAX_COST, out=under)
        return grid
