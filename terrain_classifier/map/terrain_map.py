"""Class probabilities on the ground, fused over time.

A dense window follows the robot in steps of a tile. Tiles that it leaves are packed, and kept up to a cap.
"""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice, product

import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.classes import TerrainClass
from terrain_classifier.common.settings import Settings
from terrain_classifier.geometry.projection import Sightings
from terrain_classifier.map.cells import LASTING, Cells, PackedCells
from terrain_classifier.policy.profile import Profile

TILE = 64  # cells
MEMORY = 1.0  # s in which new views replace most of what was seen from as near
HALF_WEIGHT = 2.5  # m at which a patch covers so much ground that its evidence counts half
FOOT_WORTH = np.float32(4)  # a foot is thin and its place wavers, so each cell sees it only part of the time
ROUGH = 0.1  # evidence; a mark with more stays, even when something nearer comes to hide it
PASSING = 3.0  # s after which the mark of an upright thing goes, unless it was lasting


class TerrainMap:
    def __init__(self, classes: Sequence[TerrainClass], profile: Profile, settings: Settings) -> None:
        self.profile, self.resolution = profile, settings.resolution
        self._cap = settings.map_memory * 2**20
        self._upright = np.array([entry.role == "upright" for entry in classes])
        self._not_sky = np.array([entry.role != "sky" for entry in classes], np.float32)
        reach = max(settings.max_range, settings.costmap_size / 2) + 2  # the camera is not at the robot's centre
        self._margin = math.ceil(reach / self.resolution / TILE)  # tiles on each side of the robot's own
        self.revisits = self.changes = 0  # sightings of cells seen before, and those that gave another class
        self.clear()

    def clear(self) -> None:
        self.window = Cells.unseen((2 * self._margin + 1) * TILE, len(self._upright))
        self._corner = np.array([-self._margin, -self._margin])  # the window's first tile
        self._packed: dict[tuple[int, int], PackedCells] = {}
        self._time = self._swept = 0.0  # s of seeing; it stands still with the camera, so hazards then stay

    @property
    def nbytes(self) -> int:
        """The memory held by ground outside the window."""
        return sum(len(self._packed) * tile.nbytes for tile in islice(self._packed.values(), 1))  # all are one size

    def centre_on(self, position: Array) -> None:
        """Move the window, if the robot has left its middle tile by more than half a metre."""
        tiles = position / (self.resolution * TILE) - self._margin
        if np.abs(tiles - self._corner - 0.5).max() <= 0.5 + 0.5 / (self.resolution * TILE):
            return
        old, kept = self.window, dict(self._areas())
        self._corner = np.floor(tiles).astype(int)
        self.window = Cells.unseen(len(old.weight), len(self._upright))
        for key, area in self._areas():
            if key in kept:
                self.window[area] = old[kept.pop(key)]
            elif key in self._packed:
                self.window[area] = self._packed.pop(key).unpack()
        for key, area in kept.items():
            if old.weight[area].any():
                self._drop_passers(old[area], math.inf)
                self._packed[key] = PackedCells(old[area], self.profile)

        if self.nbytes > self._cap:  # drop a tenth at once, so that the sorting is rare
            nearest = sorted(self._packed, key=partial(math.dist, (tiles + self._margin).tolist()))
            self._packed = {
                key: self._packed[key] for key in nearest[: int(0.9 * len(nearest) * self._cap / self.nbytes)]
            }

    def fuse(self, seen: Sightings, probabilities: Array, seconds: float) -> None:
        """Add a frame that stands for `seconds` of looking. `probabilities` is rows × columns × classes."""
        index, inside = self.locate(seen.x, seen.y)
        covered = self.window.covered.take(index[inside]) + np.where(seen.is_covered[inside], seconds, -seconds)
        self.window.covered.put(index[inside], covered.clip(0, 2 * LASTING))
        worth = 1 / (1 + (seen.distance / HALF_WEIGHT) ** 4)  # of a second's looking

        # From afar a foot is placed roughly. A nearer view that finds the mark far behind the foot takes it back.
        earlier = self.window.weight.take(index)
        rough = (
            inside & seen.is_far_behind & (earlier > 0) & (earlier < np.minimum(FOOT_WORTH / 2 * MEMORY * worth, ROUGH))
        )
        self._unmark(self.window, np.divmod(index[rough], len(self.window.weight)))

        used = np.flatnonzero(inside & ~seen.is_hidden)
        index, patch, worth, is_foot = index[used], seen.patch[used], worth[used], seen.is_covered[used]
        if not len(index):
            return
        observed = probabilities.reshape(-1, len(self._upright)) * self._not_sky
        observed /= np.maximum(observed.sum(axis=1, keepdims=True), 1e-9)
        cells, stored = self.window, self.window.probabilities.reshape(-1, observed.shape[1])

        # A running mean. Old evidence fades no faster than new comes in, so a far glimpse cannot undo a near look.
        gain, before = np.float32(seconds) * worth * np.where(is_foot, FOOT_WORTH, np.float32(1)), earlier[used]
        weight = before - np.minimum(before * np.float32(seconds / MEMORY), gain) + gain
        belief, update = stored.take(index, axis=0), observed.take(patch, axis=0)
        agrees = belief.argmax(axis=1) == observed.argmax(axis=1)[patch]
        update -= belief
        update *= (gain / weight)[:, None]
        belief += update
        stored[index] = belief
        cells.weight.put(index, weight)
        steady = cells.steady.take(index)
        cells.steady.put(
            index, np.where(agrees, np.minimum(steady + seconds, 2 * LASTING), np.maximum(steady - 4 * seconds, 0))
        )

        self.revisits += int(np.count_nonzero(before))
        self.changes += int(np.count_nonzero(before * ~agrees))
        self._time += seconds
        cells.marked.put(index[is_foot], self._time)
        if self._time - self._swept >= 0.5:
            self._drop_passers(cells, self._time - PASSING)
            self._swept = self._time

    def locate(self, x: Array, y: Array) -> tuple[Array, Array]:
        """Return the flat index in the window of each cell, and whether it is in the window at all."""
        side = len(self.window.weight)
        column, row = x - self._corner[0] * TILE, y - self._corner[1] * TILE
        inside = (column >= 0) & (column < side) & (row >= 0) & (row < side)
        return (row * side + column) * inside, inside

    def probabilities_at(self, points: Array) -> Array:
        """From ... × 2 world positions to ... × classes. Unseen ground has all zeros."""
        cells = np.floor(points / self.resolution).astype(int)
        index, inside = self.locate(cells[..., 0], cells[..., 1])
        return self.window.probabilities.reshape(-1, len(self._upright)).take(index, axis=0) * inside[..., None]

    def cost_blocks(self, low: Array, high: Array) -> Iterator[tuple[Array, Array]]:
        """Yield the first cell (x, y) and the costs of each seen tile that reaches into a box, given in metres."""
        (left, bottom), (right, top) = np.floor(np.array([low, high]) / (self.resolution * TILE)).tolist()
        tiles: dict[tuple[int, int], Cells | PackedCells] = dict(self._packed)
        tiles |= {key: self.window[area] for key, area in self._areas() if self.window.weight[area].any()}
        for key, tile in tiles.items():
            if left <= key[0] <= right and bottom <= key[1] <= top:
                yield np.array(key) * TILE, tile.costs(self.profile)

    def _areas(self) -> Iterator[tuple[tuple[int, int], tuple[slice, slice]]]:
        """Yield the key of each tile in the window, and its place there."""
        left, bottom = self._corner.tolist()
        for row, column in product(range(2 * self._margin + 1), repeat=2):
            yield (
                (left + column, bottom + row),
                np.s_[row * TILE : (row + 1) * TILE, column * TILE : (column + 1) * TILE],
            )

    def _drop_passers(self, cells: Cells, before: float) -> None:
        """Take the upright classes out of cells that were marked before a time, unless the thing stayed there."""
        old = cells.marked < before
        cells.marked[old] = np.inf
        self._unmark(cells, np.nonzero(old & (cells.covered < LASTING)))

    def _unmark(self, cells: Cells, where: tuple[Array, ...]) -> None:
        """Leave these cells with only what was seen of the ground."""
        ground = cells.probabilities[where] * ~self._upright
        share = ground.sum(axis=1)
        share[share < 0.25] = 0  # what little is left was the classifier's doubt, not a view of the ground
        cells.probabilities[where] = ground * np.divide(1, share, out=np.zeros_like(share), where=share > 0)[:, None]
        cells.weight[where] *= share
