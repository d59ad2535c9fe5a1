"""An endless, balanced stream of training views, with rare classes pasted into other scenes."""

from collections.abc import Sequence

import cv2
import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.features.frame import PATCH
from terrain_classifier.training.cameras import another_camera, blob, harsher, recoloured, smeared
from terrain_classifier.training.corpus import Frame
from terrain_classifier.training.markings import painted
from terrain_classifier.training.puddles import puddle_surface, wet_rim
from terrain_classifier.training.recipe import Recipe
from terrain_classifier.training.views import CENTRES, View, placement, warp

RAREST = 0.03  # of a source's commonest class. A rarer one is often a mistake, so it is not boosted further


class Scenes:
    """Draws views from `frames`. A view's labels index `sets`, which is sets × classes."""

    def __init__(self, frames: Sequence[Frame], recipe: Recipe, rng: np.random.Generator) -> None:
        self.frames, self.rng, self.options = frames, rng, recipe.augment
        self.working_width = recipe.columns * PATCH
        names = recipe.names
        self.roles = np.array([entry.role for entry in recipe.classes])

        alone = np.eye(len(names), dtype=bool)
        self.sets, ids = np.unique(np.vstack([alone, *(f.truth.sets for f in frames)]), axis=0, return_inverse=True)
        ends = np.cumsum([len(names), *(len(frame.truth.sets) for frame in frames)])
        class_ids, *self.set_ids = np.split(ids.ravel().astype(np.uint16), ends[:-1])
        self.water = class_ids[names.index(self.options.puddles)] if self.options.puddles in names else None
        self.is_ground = (self.sets.sum(axis=1) > 0) & (self.sets @ (self.roles != "ground") == 0)
        self.is_road = self.is_ground & (self.sets @ ~np.isin(names, self.options.markings) == 0)

        # odds[frame, class] is how often a view is cut from that frame around that class.
        sources = np.array([frame.source for frame in frames])
        self.swatches = np.array([frame.is_swatch for frame in frames])
        self.odds = np.array([frame.shares() for frame in frames])
        if self.options.balance:
            self.odds = np.sqrt(self.odds)
            for name in recipe.sources:
                odds = self.odds[sources == name]
                totals = odds.sum(axis=0)
                odds /= np.maximum(totals, RAREST * totals.max() + 1e-9) ** 0.8
                self.odds[sources == name] = recipe.weight_of(name) * odds / max(odds.sum(), 1e-9)
        scenes = ~self.swatches[:, None]
        self.pools = {
            name: np.cumsum(self.odds * chosen)
            for name, chosen in {
                "any": 1,
                "swatch": ~scenes,
                "ground": self.roles == "ground",
                "thing": scenes & np.isin(names, self.options.things),
                "above": scenes & (self.roles != "ground"),
            }.items()
            if (self.odds * chosen).any()
        }

    def draw(self, height: int, width: int) -> View:
        if self.options.overhead and "ground" in self.pools and self.rng.random() < self.options.overhead:
            return self._overhead(height, width)
        view, index, _ = self._cut("any", height, width)
        if self.swatches[index] and self.rng.random() < self.options.mosaic:
            view = self._mosaic(height, width)
            view.rgb = another_camera(view.rgb, self.rng, self.options.camera / 2)
            return view
        if self.rng.random() < self.options.paste and "ground" in self.pools:
            self._paste_ground(view)
        if self.options.markings and self.rng.random() < self.options.paste / 2:
            view.rgb = painted(view.rgb, self.is_road[view.labels].astype(np.float32), self.rng)
        if self.water is not None and "above" in self.pools and self.rng.random() < 1.5 * self.options.paste:
            self._paste_puddle(view)
        if self.rng.random() < self.options.paste and "thing" in self.pools:
            thing, _, target = self._cut("thing", height, width, zoom=0.8)
            view.paste(thing, cv2.blur(self.sets[thing.labels, target].astype(np.float32), (2, 2)))
        if self.options.harsh:
            view.rgb = harsher(view.rgb, self.rng, self.options.harsh)
        view.rgb = another_camera(view.rgb, self.rng, self.options.camera)
        return view

    def allowed(self, view: View) -> Array:
        """Return rows × columns × classes: what the centre of each patch may be."""
        return self.sets[view.labels[CENTRES]]

    def _pick(self, pool: str) -> tuple[int, int]:
        """Return the index of a frame of the pool, and a class in it."""
        odds = self.pools[pool]
        return divmod(int(np.searchsorted(odds, self.rng.uniform(1e-12, 1) * odds[-1])), len(self.roles))

    def _overhead(self, height: int, width: int) -> View:
        """Return near ground as a moving camera sees it from straight above: close, at any angle, often blurred."""
        rng, (index, target) = self.rng, self._pick("ground")
        frame = self.frames[index]
        size, centre, stretch = np.array(frame.rgb.shape[1::-1]), rng.random(2), 1.0
        if frame.is_swatch:
            scale = self.working_width * np.exp(rng.uniform(-0.9, 0.3)) / np.sqrt(size.prod())
        else:
            scale = self.working_width / size[0] * np.exp(rng.uniform(0.2, 1.2))
            wanted = np.argwhere(frame.truth.sets[frame.truth.values[2::4, 2::4], target])
            if len(wanted):  # rows are in order, and the lowest are the nearest
                centre = (4 * wanted[int(len(wanted) * rng.uniform(0.4, 1)), ::-1] + 2) / size
            stretch = rng.uniform(1, 1.7)  # undoes some of the foreshortening
        turn = rng.uniform(-np.pi, np.pi)
        matrix = placement(frame, centre, scale * np.array([1, stretch]), turn, 0, height, width)
        view = warp(frame, self.set_ids[index], matrix, scale, height, width)
        view.rgb = harsher(smeared(view.rgb, rng) if rng.random() < 0.5 else view.rgb, rng, self.options.harsh)
        view.rgb = another_camera(view.rgb, rng, self.options.camera)
        return view

    def _cut(self, pool: str, height: int, width: int, zoom: float = 1, tile: bool = False) -> tuple[View, int, int]:
        """Cut a view from a frame of the pool. Return it, the frame's index and the class that it was aimed at."""
        rng, (index, target) = self.rng, self._pick(pool)
        frame = self.frames[index]
        size = np.array(frame.rgb.shape[1::-1])
        stretch = np.exp(rng.uniform(-0.12, 0.12) * np.array([1, -1]))
        centre, turn, slant = np.full(2, 0.5), rng.normal(0, 0.05), 0.0
        if tile:
            scale = max(width / size[0], height / size[1]) * np.exp(rng.uniform(-0.5, 0.35))
            turn += np.pi / 2 * rng.integers(4) if rng.random() < 0.4 else 0
        elif frame.is_swatch:
            scale = self.working_width * np.exp(rng.uniform(-1.9, -0.4)) / np.sqrt(size.prod())
            centre, slant = rng.random(2), rng.uniform(0, 0.7)
            turn += rng.uniform(-1.6, 1.6) * (rng.random() < 0.5)
        else:
            scale = zoom * self.working_width / size[0] * np.exp(rng.uniform(*np.log(self.options.zoom)))
            wanted = np.argwhere(frame.truth.sets[frame.truth.values[2::4, 2::4], target])
            if 0 < len(wanted) < frame.truth.values.size / 16 / 30 and rng.random() < 0.4:
                scale *= rng.uniform(1, 2.2)  # a small thing, seen from nearer
            reach = np.array([width, height]) / (2 * scale * size)
            if len(wanted):
                centre = (4 * wanted[rng.integers(len(wanted)), ::-1] + 2) / size + reach * rng.uniform(-0.8, 0.8, 2)
            centre = centre.clip(np.minimum(reach, 0.5), np.maximum(1 - reach, 0.5))
        scales = scale * stretch * (rng.choice([-1, 1]), 1)
        matrix = placement(frame, centre, scales, turn, slant, height, width)
        view = warp(frame, self.set_ids[index], matrix, scale, height, width)
        if frame.is_swatch and rng.random() < 0.6:
            view.rgb = recoloured(view.rgb, rng, self.options.camera)
        return view, index, target

    def _mosaic(self, height: int, width: int) -> View:
        """Set swatches side by side, so that a patch's neighbours are not always of its own class."""
        rows, columns = PATCH * self.rng.integers(8, 14, 2)
        tiles = [
            [self._cut("swatch", rows, columns, tile=True)[0] for _ in range(0, width, columns)]
            for _ in range(0, height, rows)
        ]
        rgb, labels, hints = (
            np.vstack([np.hstack([getattr(tile, layer) for tile in row]) for row in tiles])
            for layer in ("rgb", "labels", "hints")
        )
        return View(rgb[:height, :width].copy(), labels[:height, :width], hints[: height // PATCH, : width // PATCH])

    def _paste_ground(self, view: View) -> None:
        """Replace some ground, or one whole surface, with ground from another frame."""
        height, width = view.labels.shape
        other = self._cut("ground", height, width)[0]
        if self.rng.random() < 0.5:
            region = blob(self.rng, height, width) > 0
        else:
            region = view.labels == view.labels[self.rng.integers(height // 2, height), self.rng.integers(width)]
        region &= self.is_ground[view.labels] & self.is_ground[other.labels]
        view.paste(other, cv2.blur(region.astype(np.float32), (3, 3)))

    def _paste_puddle(self, view: View) -> None:
        height, width = view.labels.shape
        ground = cv2.blur(self.is_ground[view.labels].astype(np.float32), (15, 9))
        if ground.mean() < 0.25:
            return
        depth = blob(self.rng, height, width) - 4 * (1 - ground)
        surface = puddle_surface(view.rgb, self._cut("above", height, width, zoom=1.3)[0].rgb, depth, self.rng)
        view.rgb = wet_rim(view.rgb, depth, self.rng)
        water = View(surface, np.full_like(view.labels, self.water), np.zeros_like(view.hints))
        view.paste(water, (0.5 + depth * np.float32(self.rng.uniform(3, 20))).clip(0, 1))
