"""The batch for each training step. It depends on the seed and the step alone, so a resumed run is the same run."""

from collections.abc import Sequence

import numpy as np

from terrain_classifier.features.channels import network_input
from terrain_classifier.features.frame import PATCH
from terrain_classifier.training.corpus import Frame
from terrain_classifier.training.network.paper import SIDE
from terrain_classifier.training.network.student import Batch, patch_colours
from terrain_classifier.training.recipe import Recipe
from terrain_classifier.training.scenes import Scenes

# Views, height and width. Small views give variety, and large ones the context of a whole frame.
SHAPES = ((14, 160, 160), (14, 160, 160), (8, 176, 256))
PAPER_BATCH = 32


class SceneBatches:
    """Augmented views, with a label for every patch."""

    def __init__(self, frames: Sequence[Frame], recipe: Recipe) -> None:
        self._recipe, self._scenes = recipe, Scenes(frames, recipe, np.random.default_rng(recipe.seed))

    def __getitem__(self, step: int) -> Batch:
        self._scenes.rng = np.random.default_rng([self._recipe.seed, step])
        count, height, width = SHAPES[step % len(SHAPES)]
        views = [self._scenes.draw(height, width) for _ in range(count)]
        return Batch(
            [network_input(view.rgb, self._recipe.network.channels) for view in views],
            [patch_colours(view.rgb) for view in views],
            [self._scenes.allowed(view) for view in views],
            [view.hints for view in views],
        )


class PatchBatches:
    """The paper's: 64 × 64 windows of the frames as they are, each with the label of its middle."""

    def __init__(self, frames: Sequence[Frame], recipe: Recipe) -> None:
        self._seed, self._frames = recipe.seed, []
        for frame in frames:
            rgb = frame.working(recipe.columns)
            if min(rgb.shape[:2]) >= SIDE:
                colours = patch_colours(rgb)
                allowed = frame.truth.allowed(*colours.shape[:2])
                self._frames.append((network_input(rgb, recipe.network.channels), colours, allowed))

    def __getitem__(self, step: int) -> Batch:
        rng, cells = np.random.default_rng([self._seed, step]), SIDE // PATCH
        windows, colours, labels = [], [], []
        for channels, histograms, allowed in (
            self._frames[n] for n in rng.integers(len(self._frames), size=PAPER_BATCH)
        ):
            row, column = rng.integers(np.array(allowed.shape[:2]) - cells + 1)
            windows.append(channels[:, PATCH * row :, PATCH * column :][:, :SIDE, :SIDE])
            colours.append(histograms[row:, column:][:cells, :cells].mean(axis=(0, 1), keepdims=True))
            labels.append(allowed[row + cells // 2, column + cells // 2][None, None])
        return Batch(windows, colours, labels, [np.zeros(0)])
