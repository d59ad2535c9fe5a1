"""Labelled frames in memory, from every source of a recipe."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.progress import progress
from terrain_classifier.errors import InputError
from terrain_classifier.features.frame import shrink, working_frame
from terrain_classifier.sources.datasets import open_dataset
from terrain_classifier.sources.datasets.groups import group_frames, hold_out
from terrain_classifier.sources.datasets.label_map import LabelMap, Truth
from terrain_classifier.sources.datasets.sample import SWATCH, is_swatch
from terrain_classifier.training.recipe import Source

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


def read_frames(location: Path, labels: LabelMap, source: str) -> tuple[list[Frame], list[str]]:
    """Read a data set's frames and their groups. An unmapped label is an error, since it would go unlearned."""
    samples = open_dataset(location)
    pairs = (sample.read() for sample in progress(samples, f"reading {source}", "image"))
    frames = [make_frame(rgb, labels.apply(annotation), source) for rgb, annotation in pairs]
    if labels.unmapped:
        raise InputError(f"{location}: {labels.complaint()}")
    return frames, group_frames([sample.image for sample in samples])


def split_frames(frames: Sequence[Frame], groups: Sequence[str], share: float, seed: int) -> list[Frame]:
    present = np.array([frame.shares() > 0 for frame in frames])
    held = hold_out(groups, present, share, np.random.default_rng(seed))
    return [replace(frame, held_out=bool(out)) for frame, out in zip(frames, held, strict=True)]


def read_corpus(root: Path, sources: dict[str, Source], classes: Sequence[str], share: float, seed: int) -> list[Frame]:
    """Read every source below `root`, and hold whole groups of each out."""
    corpus = []
    for name, source in sources.items():
        corpus += split_frames(*read_frames(root / source.path, LabelMap(classes, source.labels), name), share, seed)
    return corpus
