"""Layers on the ground, in tiles.

A dense window follows the robot in steps of a tile. Tiles that it leaves are packed, and kept up to a cap.
"""

import math
from collections.abc import Iterator, MutableMapping, Sequence
from functools import partial
from itertools import product

import cv2
import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.classes import TerrainClass
from terrain_classifier.errors import GeometryError
from terrain_classifier.geometry.ground import Plane, Relief
from terrain_classifier.geometry.projection import Sightings
from terrain_classifier.geometry.survey import Survey
from terrain_classifier.map.labels import fuse_labels
from terrain_classifier.map.layers import TILE, Cells, PackedCells, crop, empty_cells, is_seen
from terrain_classifier.map.moving import lay_over, moved_tiles
from terrain_classifier.map.shape import fuse_shape

FRESH = 50  # steps of driving
EVERYWHERE = np.full(2, -np.inf), np.full(2, np.inf)  # as a box

Tiles = dict[tuple[int, int], PackedCells]  # by their first cell, divided by `TILE`


class TerrainMap:
    def __init__(
        self, classes: Sequence[TerrainClass], resolution: float, reach: float, megabytes: float, with_range: bool
    ) -> None:
        """The window holds at least `reach` metres round the robot, and `megabytes` caps the packed tiles."""
        self.resolution, self._cap, self._with_range = resolution, megabytes * 2**20, with_range
        self._not_sky = np.array([entry.role != "sky" for entry in classes], np.float32)
        self._margin = math.ceil(reach / resolution / TILE)  # tiles on each side of the robot's own
        self._side = (2 * self._margin + 1) * TILE
        self.revisits = self.changes = 0  # sightings of cells seen before, and those that gave another class
        self.has_forgotten = False  # whether the cap has cost any ground
        self._packed: MutableMapping[tuple[int, int], PackedCells] = {}
        self.clear()

    def clear(self) -> None:
        self._open_window(np.array([-self._margin, -self._margin]))
        self._packed.clear()
        self.nbytes = 0  # of the packed tiles

    def keep_all_in(self, store: MutableMapping[tuple[int, int], PackedCells]) -> None:
        """Put the packed tiles in a store that needs no cap."""
        store.update(self._packed)
        self._packed, self._cap = store, math.inf

    def centre_on(self, position: Array) -> None:
        """Move the window, if the robot has left its middle tile by more than half a metre."""
        tiles = position / (self.resolution * TILE) - self._margin
        if np.abs(tiles - self._corner - 0.5).max() <= 0.5 + 0.5 / (self.resolution * TILE):
            return
        self._move_window(tiles)

    def _move_window(self, tiles: Array) -> None:
        leaving = self._seen_in_window()
        self._open_window(np.floor(tiles).astype(int))
        for key, area in self._tiles():
            if cells := self._unpack(key) if key in self._packed else leaving.pop(key, {}):
                self._use(np.array(key) * TILE, np.array(key) * TILE + TILE - 1)
            for name, values in cells.items():
                self._window[name][area] = values
        for key, cells in leaving.items():
            self._pack(key, cells)
        if self.nbytes > self._cap:
            self._forget_farthest(tiles + self._margin)

    def add_labels(self, seen: Sightings, probabilities: Array, seconds: float) -> None:
        """Add an image that stands for `seconds` of looking. `probabilities` is rows × columns × classes."""
        index, inside = self._locate(seen.x, seen.y)
        if not inside.all():
            index, seen = index[inside], Sightings(*(values[inside] for values in seen))
        if not len(index):
            return
        observed = probabilities.reshape(-1, len(self._not_sky)).astype(np.float32) * self._not_sky
        observed /= np.maximum(observed @ self._not_sky, 1e-9)[:, None]
        revisits, changes = fuse_labels(self._window, index, seen, observed, seconds)
        self._window["freshness"].put(index, FRESH)
        self.revisits, self.changes = self.revisits + revisits, self.changes + changes
        self._use(np.array([seen.x.min(), seen.y.min()]), np.array([seen.x.max(), seen.y.max()]))

    def add_shape(self, survey: Survey, seconds: float) -> None:
        """Add a scan that stands for `seconds` of looking."""
        (left, bottom), (rows, columns) = survey.first - self._corner * TILE, survey.height.shape
        if min(left, bottom) < 0 or max(left + columns, bottom + rows) > self._side:
            raise GeometryError("the sensor is too far from the base frame; check its transform")
        fuse_shape(self._window, area := np.s_[bottom : bottom + rows, left : left + columns], survey, seconds)
        fresh = self._window["freshness"][area]
        cv2.max(fresh, (survey.support | survey.drop | survey.void > 0).view(np.uint8) * np.uint8(FRESH), fresh)
        self._use(survey.first, survey.first + (columns - 1, rows - 1))

    def age(self, steps: int) -> None:
        """Note that the robot has driven on."""
        cv2.subtract(self._window["freshness"], steps, self._window["freshness"])

    def move_fresh(self, new_from_old: Array, robot: Array) -> None:
        """Move the ground that was seen lately, and lay it over the rest. `robot` is its new position."""
        first, lifted = self._corner * TILE, {name: values.copy() for name, values in self._window.items()}
        is_fresh = lifted["freshness"] > 0
        for values in self._window.values():
            values[is_fresh] = 0
        self.centre_on(robot)
        self._paste(first, lifted, is_fresh, new_from_old)

    def move_onto(self, tiles: Tiles, new_from_old: Array, robot: Array) -> None:
        """Start from these tiles, and lay the robot's surroundings over them. `robot` is its new position."""
        first, lifted = self._corner * TILE, self._window
        self.clear()
        self._packed.update(tiles)
        self.nbytes = sum(tile.nbytes for tile in tiles.values())
        self._move_window(robot / (self.resolution * TILE) - self._margin)
        self._paste(first, lifted, is_seen(lifted), new_from_old)

    def tiles(self) -> Tiles:
        """Return all the ground, in a form that never changes."""
        return dict(self._packed) | {key: PackedCells.of(cells) for key, cells in self._seen_in_window().items()}

    def relief(self, plane: Plane) -> Relief:
        """Return the measured ground round the robot, in a map that is made with range."""
        layers = (self._window[name] for name in ("height", "support", "rise"))
        return Relief(plane, self._corner * TILE, self.resolution, *layers)

    def cells_at(self, points: Array) -> Cells:
        """From ... × 2 positions near the robot to each layer's values there."""
        index, inside = self._locate(*np.moveaxis(np.floor(points / self.resolution).astype(int), -1, 0))
        cells = {name: layer.reshape(-1, *layer.shape[2:]).take(index, axis=0) for name, layer in self._window.items()}
        for values in cells.values():
            values[~inside] = 0
        return cells

    def blocks(self, low: Array, high: Array, border: int = 0) -> Iterator[tuple[Array, Cells | PackedCells]]:
        """Yield the first cell (x, y) and the content of blocks that hold all the seen ground in a box, in metres.

        The last, round the robot, has up to `border` cells more on each side.
        """
        box = np.floor(np.array([low, high]) / self.resolution)
        (left, bottom), (right, top) = np.floor(box / TILE).tolist()
        for key in self._packed:
            if left <= key[0] <= right and bottom <= key[1] <= top:
                yield np.array(key) * TILE, self._packed[key]
        used = np.clip(self._used + [[-border], [border]], self._corner * TILE, self._corner * TILE + self._side - 1)
        first, last = np.maximum(box[0], used[0]), np.minimum(box[1], used[1])
        if (first <= last).all():
            (left, bottom), (right, top) = np.array([first, last + 1], int) - self._corner * TILE
            yield first.astype(int), crop(self._window, np.s_[bottom:top, left:right])

    def _open_window(self, corner: Array) -> None:
        """Start an empty window at this tile."""
        self._window, self._corner = empty_cells(self._side, len(self._not_sky), self._with_range), corner
        self._used = np.array([[np.inf] * 2, [-np.inf] * 2])  # the first and last cell of a box that holds all in it

    def _locate(self, x: Array, y: Array) -> tuple[Array, Array]:
        """Return the flat index in the window of each cell, and whether it is in the window at all."""
        column, row = x - self._corner[0] * TILE, y - self._corner[1] * TILE
        inside = (column >= 0) & (column < self._side) & (row >= 0) & (row < self._side)
        return (row * self._side + column) * inside, inside

    def _use(self, first: Array, last: Array) -> None:
        """Note that the box between two cells may now hold something."""
        self._used = np.array([np.minimum(self._used[0], first), np.maximum(self._used[1], last)])

    def _tiles(self) -> Iterator[tuple[tuple[int, int], tuple[slice, slice]]]:
        """Yield each tile of the window: its key in the world, and its cells."""
        left, bottom = self._corner.tolist()
        for row, column in product(range(2 * self._margin + 1), repeat=2):
            yield (
                (left + column, bottom + row),
                np.s_[row * TILE : (row + 1) * TILE, column * TILE : (column + 1) * TILE],
            )

    def _seen_in_window(self) -> dict[tuple[int, int], Cells]:
        return {key: cells for key, area in self._tiles() if is_seen(cells := crop(self._window, area)).any()}

    def _paste(self, first: Array, cells: Cells, chosen: Array, new_from_old: Array) -> None:
        areas = dict(self._tiles())
        for key, covered, moved in moved_tiles(first, cells, chosen & is_seen(cells), new_from_old, self.resolution):
            if key in areas:
                target = crop(self._window, areas[key])
                self._use(np.array(key) * TILE, np.array(key) * TILE + TILE - 1)
            else:
                is_known = key in self._packed
                target = self._unpack(key) if is_known else empty_cells(TILE, len(self._not_sky), self._with_range)
            lay_over(target, covered, moved)
            if key not in areas:
                self._pack(key, target)

    def _pack(self, key: tuple[int, int], cells: Cells) -> None:
        self._packed[key] = tile = PackedCells.of(cells)
        self.nbytes += tile.nbytes

    def _unpack(self, key: tuple[int, int]) -> Cells:
        tile = self._packed.pop(key)
        self.nbytes -= tile.nbytes
        return tile.unpack(self._with_range)

    def _forget_farthest(self, robot: Array) -> None:
        """Drop a tenth at once, so that the sorting is rare. `robot` is in tiles."""
        keys = sorted(self._packed, key=partial(math.dist, robot.tolist()))
        while self.nbytes > 0.9 * self._cap:
            self.nbytes -= self._packed.pop(keys.pop()).nbytes
        self.has_forgotten = True
