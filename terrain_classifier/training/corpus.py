"""Frames in memory, from every source of a recipe."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.progress import progress
from terrain_classifier.errors import InputError, SettingsError
from terrain_classifier.features.frame import shrink, working_frame
from terrain_classifier.sources.datasets import open_dataset
from terrain_classifier.sources.datasets.groups import group_frames, hold_out
from terrain_classifier.sources.datasets.label_map import LabelMap, Truth
from terrain_classifier.sources.datasets.sample import SWATCH, is_swatch
from terrain_classifier.sources.frames import Complain
from terrain_classifier.sources.photos import find_files, read_photo
from terrain_classifier.training.recipe import Recipe

WIDEST = 640  # pixels; twice the working width leaves room to zoom in


@dataclass(frozen=True)
class Frame:
    """A labelled image. `hints` is a grid over it of the teacher's probabilities, then its features."""

    rgb: Array
    truth: Truth
    source: str
    held_out: bool = False
    hints: Array | None = None

    @property
    def is_swatch(self) -> bool:
        """Whether this is a close crop of one material, with one label, and not a scene."""
        return self.truth.values.size == 1

    def working(self, columns: int) -> Array:
        """Return the image at the working scale."""
        return shrink(self.rgb, SWATCH, SWATCH) if self.is_swatch else working_frame(self.rgb, columns)

    def shares(self) -> Array:
        """Return the share of the image that each class covers. A set's pixels are divided between its classes."""
        sets = self.truth.sets
        area = np.bincount(self.truth.values.ravel(), minlength=len(sets)) / self.truth.values.size
        return area @ (sets / np.maximum(sets.sum(axis=1, keepdims=True), 1))


def make_frame(rgb: Array, truth: Truth, source: str) -> Frame:
    if rgb.shape[1] > WIDEST:
        rgb = shrink(rgb, WIDEST, round(rgb.shape[0] * WIDEST / rgb.shape[1]))
    return Frame(rgb, truth if is_swatch(rgb, truth.values) else truth.resized(*rgb.shape[:2]), source)


def read_frames(location: Path, labels: LabelMap, source: str, warn: Complain) -> tuple[list[Frame], list[str]]:
    """Read a data set's frames and their groups. An unmapped label is an error, since it would go unlearned."""
    samples = open_dataset(location)
    pairs = (sample.read() for sample in progress(samples, f"reading {source}", "image"))
    frames = [make_frame(rgb, labels.apply(annotation), source) for rgb, annotation in pairs]
    if labels.unmapped:
        raise InputError(f"{location}: {labels.complaint()}")
    if labels.guesses:
        warn(f"{location}: {labels.guess_warning(len(frames))}")
    return frames, group_frames([sample.image for sample in samples])


def split_frames(frames: Sequence[Frame], groups: Sequence[str], share: float, seed: int) -> list[Frame]:
    present = np.array([frame.shares() > 0 for frame in frames])
    held = hold_out(groups, present, share, np.random.default_rng(seed))
    return [replace(frame, held_out=bool(out)) for frame, out in zip(frames, held, strict=True)]


def read_unlabelled(folder: Path, classes: int, source: str) -> list[Frame]:
    """Read every photo below `folder` as a scene without labels."""
    if not (paths := find_files(folder)):
        raise InputError(f"{folder} holds no photos")
    nothing = Truth(np.zeros((2, 2), np.uint8), np.zeros((1, classes), bool))  # 1 × 1 would mean a swatch
    return [make_frame(read_photo(path), nothing, source) for path in progress(paths, f"reading {source}", "image")]


def read_corpus(root: Path, recipe: Recipe, warn: Complain = warnings.warn) -> list[Frame]:
    """Read every source below `root`. Groups of each labelled one are held out, and all of one that is left out."""
    labelled = [name for name, source in recipe.sources.items() if not source.unlabelled]
    if others := set(recipe.left_out) - set(labelled):
        raise SettingsError(f"left_out: {', '.join(sorted(others))} is not one of {', '.join(labelled)}")
    corpus = []
    for name, source in recipe.used_sources.items():
        if source.unlabelled:
            corpus += read_unlabelled(root / source.path, len(recipe.classes), name)
            continue
        frames, groups = read_frames(root / source.path, LabelMap(recipe.names, source.labels), name, warn)
        if name in recipe.left_out:
            corpus += [replace(frame, held_out=True) for frame in frames]
        else:
            corpus += split_frames(frames, groups, recipe.held_out, recipe.seed)
    return corpus
