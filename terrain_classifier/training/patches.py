"""Labelled patches, sampled from training views."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.progress import progress
from terrain_classifier.errors import InputError
from terrain_classifier.features.colour import rgb_histograms
from terrain_classifier.features.frame import PATCH
from terrain_classifier.training.corpus import Frame
from terrain_classifier.training.recipe import Recipe
from terrain_classifier.training.scenes import Scenes
from terrain_classifier.training.softmax import balancing_weights
from terrain_classifier.training.subclasses import fit_subclasses, nearest_subclasses

ASPECTS = (0.55, 0.75)  # height over width of 16:9 and 4:3 frames

LabelledView = tuple[Array, Array]  # a working frame, and rows × columns × classes of what each patch may be


@dataclass(frozen=True)
class Patches:
    """One row per patch: its features, the classes that its label allows, and its RGB histogram."""

    features: Array
    allowed: Array
    colours: Array

    def __getitem__(self, rows: Array | slice) -> "Patches":
        return Patches(self.features[rows], self.allowed[rows], self.colours[rows])

    def __len__(self) -> int:
        return len(self.features)

    @staticmethod
    def join(parts: list["Patches"]) -> "Patches":
        return Patches(*(np.concatenate([getattr(p, name) for p in parts]) for name in Patches.__annotations__))

    def subclasses(self, most: int, seed: int) -> Array:
        """Number each patch by its label and colour subclass. A label that is a set is a label of its own."""
        label = np.unique(self.allowed, axis=0, return_inverse=True)[1].ravel()
        members = label[:, None] == np.arange(label.max() + 1)
        centres, owner = fit_subclasses(self.colours, members, most, seed)
        subclass = (nearest_subclasses(self.colours, centres, owner) & members[:, owner]).argmax(axis=1)
        return np.unique(subclass, return_inverse=True)[1]


def draw_views(frames: Sequence[Frame], recipe: Recipe, rng: np.random.Generator) -> list[LabelledView]:
    """Return `recipe.views` views as wide as a working frame or, if that is 0, each frame as it is.

    Views are augmented, but for a share of `recipe.plain` that are whole scenes as a camera would give them.
    """

    def plain(frame: Frame) -> LabelledView:
        rgb = frame.working(recipe.columns)
        return rgb, frame.truth.allowed(rgb.shape[0] // PATCH, rgb.shape[1] // PATCH)

    if not recipe.views:
        return [plain(frames[n]) for n in rng.permutation(len(frames))]
    scenes, views = Scenes(frames, recipe, rng), []
    odds = scenes.odds.sum(axis=1) * ~scenes.swatches
    for number in progress(range(recipe.views), "views", "view"):
        if recipe.plain and odds.any() and rng.random() < recipe.plain:
            views.append(plain(frames[rng.choice(len(frames), p=odds / odds.sum())]))
        else:
            view = scenes.draw(round(ASPECTS[number % 2] * recipe.columns) * PATCH, recipe.columns * PATCH)
            views.append((view.rgb, scenes.allowed(view)))
    return views


def sample_patches(
    views: Sequence[LabelledView], extract: Callable[[Array], Array], each: int, rng: np.random.Generator
) -> Patches:
    """Take up to `each` labelled patches from every view, leaning toward its rarer labels."""
    parts = []
    for rgb, allowed in progress(views, "features", "view"):
        labelled = np.argwhere(allowed.any(axis=2))
        if len(labelled):
            odds = balancing_weights(allowed[tuple(labelled.T)], 0.3).astype(float)
            chosen = tuple(rng.choice(labelled, min(each, len(labelled)), replace=False, p=odds / odds.sum()).T)
            colours = rgb_histograms(np.ascontiguousarray(rgb[1::2, 1::2]), PATCH // 2)
            parts.append(Patches(extract(rgb)[chosen], allowed[chosen], colours[chosen]))
    if not parts:
        raise InputError("no patch is labelled with one of the classes")
    return Patches.join(parts)
