"""The terrain map as occupancy grids for Nav2."""

import math

import cv2
import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.classes import MAX_COST
from terrain_classifier.geometry.grid import Grid
from terrain_classifier.geometry.transforms import heading
from terrain_classifier.map.terrain_map import TerrainMap
from terrain_classifier.policy.costs import UNSEEN, cost_blocks
from terrain_classifier.policy.profile import Profile

ORIGIN_STEP = 2.0  # m; Nav2 logs a line each time an origin moves
_UNIT_SQUARE = np.array([[0, 1, 0, 1], [0, 0, 1, 1]])


def _overlay(values: Array, costs: Array) -> None:
    cv2.copyTo(costs, (costs != UNSEEN).view(np.uint8), values)


def _paint(grid: Grid, terrain: TerrainMap, profile: Profile, grid_from_odom: Array) -> None:
    """Write the cost of all seen ground into `grid`."""
    yaw = heading(grid_from_odom)
    turn = np.array([[math.cos(yaw), -math.sin(yaw)], [math.sin(yaw), math.cos(yaw)]])
    shift = grid_from_odom[:2, 3] - grid.origin
    size = np.array(grid.values.shape[::-1])
    corners = turn.T @ (_UNIT_SQUARE * size[:, None] * grid.resolution - shift[:, None])

    # In units of cells, a place in the grid is `linear` times the place in the terrain map, plus `offset`.
    linear, offset = turn * terrain.resolution / grid.resolution, shift / grid.resolution
    back, thinning = np.linalg.inv(linear), round(grid.resolution / terrain.resolution)
    for first, costs in cost_blocks(terrain, profile, corners.min(axis=1), corners.max(axis=1)):
        start, extent = linear @ first + offset, linear @ (_UNIT_SQUARE * np.array(costs.shape[::-1])[:, None])
        low = np.maximum(np.floor(start + extent.min(axis=1) + 1e-3), 0).astype(int)
        high = np.minimum(np.ceil(start + extent.max(axis=1) - 1e-3), size).astype(int)
        if (high <= low).any():
            continue
        levels = (costs - UNSEEN).view(np.uint8)  # so that 0, OpenCV's border, is unseen
        if thinning > 1:  # a coarse cell takes the worst of the ground in it
            levels = cv2.dilate(levels, np.ones((thinning | 1, thinning | 1), np.uint8))
        matrix = np.column_stack([back, back @ (low + 0.5 - start) - 0.5 + 1e-3])
        levels = cv2.warpAffine(levels, matrix, (high - low).tolist(), flags=cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP)
        _overlay(grid.values[low[1] : high[1], low[0] : high[0]], levels.view(np.int8) + UNSEEN)


def _free_robot(grid: Grid, robot: Array, radius: float) -> None:
    """Lethal ground under the robot would leave a planner no way out."""
    centre = (robot - grid.origin) / grid.resolution
    reach = radius / grid.resolution + 1
    (left, bottom), (right, top) = np.maximum([centre - reach, centre + reach + 1], 0).astype(int)
    under = grid.values[bottom:top, left:right]
    np.minimum(under, MAX_COST, out=under)


def rolling_grid(
    terrain: TerrainMap, profile: Profile, frame_id: str, robot: Array, radius: float, size: float
) -> Grid:
    """Return a square around the robot, in the terrain map's own frame. Unseen ground has the neutral cost."""
    side, step = round(size / terrain.resolution), max(round(min(ORIGIN_STEP, size / 10) / terrain.resolution), 1)
    corner = np.round(robot / terrain.resolution / step).astype(int) * step - side // 2
    x, y = corner * terrain.resolution
    grid = Grid(frame_id, (float(x), float(y)), terrain.resolution, np.full((side, side), profile.unseen_cost, np.int8))
    for first, costs in cost_blocks(terrain, profile, *(corner + [[0.5], [side - 0.5]]) * terrain.resolution):
        left, bottom = (first - corner).tolist()
        part = costs[max(-bottom, 0) : side - bottom, max(-left, 0) : side - left]
        _overlay(grid.values[max(bottom, 0) :, max(left, 0) :][: part.shape[0], : part.shape[1]], part)
    _free_robot(grid, robot, radius)
    return grid


def whole_grid(terrain: TerrainMap, profile: Profile, frame_id: str, most_cells: int) -> Grid | None:
    """Return all remembered ground, if there is any, with `UNSEEN` kept. Past `most_cells`, the cells are larger."""
    corners = []
    for first, costs in cost_blocks(terrain, profile, np.full(2, -np.inf), np.full(2, np.inf)):
        left, bottom, width, height = cv2.boundingRect((costs != UNSEEN).view(np.uint8))
        corners += [first + (left, bottom), first + (left + width, bottom + height)] * (width > 0)
    if not corners:
        return None
    low, high = np.min(corners, axis=0) - 5, np.max(corners, axis=0) + 5
    thinning = math.ceil(math.sqrt((high - low).prod(dtype=float) / most_cells))
    x, y = (low * terrain.resolution).tolist()
    values = np.full((high - low)[::-1] // thinning + 1, UNSEEN, np.int8)
    _paint(grid := Grid(frame_id, (x, y), thinning * terrain.resolution, values), terrain, profile, np.eye(4))
    return grid


class MapMask:
    """Makes masks with the geometry of a map. They are −1 where the map is unknown, which Nav2 would else forget."""

    def __init__(self, map_grid: Grid) -> None:
        self.frame_id, self._origin, self._resolution = map_grid.frame_id, map_grid.origin, map_grid.resolution
        self._unknown = -(map_grid.values < 0).view(np.int8)  # all bits set where unknown

    def render(self, terrain: TerrainMap, profile: Profile, map_from_odom: Array, robot: Array, radius: float) -> Grid:
        grid = Grid(self.frame_id, self._origin, self._resolution, np.full_like(self._unknown, profile.unseen_cost))
        _paint(grid, terrain, profile, map_from_odom)
        _free_robot(grid, map_from_odom[:2, :2] @ robot + map_from_odom[:2, 3], radius)
        np.bitwise_or(grid.values, self._unknown, out=grid.values)
        return grid
