"""Shape, colour and texture histograms, fused by discriminant correlation analysis (Li, Xu, Wang, Wang, Shen)."""

from functools import reduce
from itertools import accumulate, pairwise
from typing import Annotated, Literal

import cv2
import numpy as np
from pydantic import Field, model_validator

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.files import Document, validate
from terrain_classifier.common.limits import MAX_FEATURES
from terrain_classifier.errors import ModelError
from terrain_classifier.features.codebook import DESCRIPTORS, Descriptor, Step, nearest_words
from terrain_classifier.features.colour import HSV_BINS, colour_cues, hsv_codes
from terrain_classifier.features.edges import edge_cues
from terrain_classifier.features.frame import PATCH, shrink
from terrain_classifier.features.histograms import projected_histograms
from terrain_classifier.features.lbp import CONTRAST_BINS, ROTATION_CODES, contrast_codes, rotation_invariant_lbp
from terrain_classifier.features.pyramid import Pyramid, Region, pyramid_regions, region_means, window
from terrain_classifier.methods.model import Model

FUSION = "fusion.npz"
MOST_WORDS = 1000

Kind = Literal["shape", "colour", "texture"]


class Fusion(Document):
    """The features of `dca_svm`. The defaults are the paper's; docs/training.md explains the rest."""

    kinds: tuple[Kind, ...] = Field(("shape", "colour", "texture"), min_length=1, max_length=3)
    fusion: Literal["dca", "concatenation"] = "dca"
    descriptor: Descriptor = "surf"
    step: Step = 4
    halved: bool = False
    words: int = Field(100, ge=2, le=MOST_WORDS)
    pyramid: Pyramid = "paper"
    windows: tuple[Annotated[int, Field(ge=1, le=32)], ...] = Field((), max_length=4)
    scales: int = Field(1, ge=1, le=3)
    contrast: bool = False
    axes: dict[Kind, Annotated[int, Field(ge=1, le=256)]] = Field(default_factory=dict)
    whiten: bool = False
    kept: int | None = Field(None, ge=1)
    cues: bool = False
    edges: bool = False

    @model_validator(mode="after")
    def _can_halve(self) -> "Fusion":
        if self.halved and self.step == 2:
            raise ValueError("halved needs a step of 4 or 8")
        return self

    def shape_image(self, image: Array) -> tuple[Array, int]:
        """Return the image that descriptors are taken from, and their step in it."""
        return shrink(image, image.shape[1] >> self.halved, image.shape[0] >> self.halved), self.step >> self.halved

    def regions(self, kind: Kind) -> list[Region]:
        return pyramid_regions(self.pyramid if kind == "shape" else "none") + [window(side) for side in self.windows]


def code_maps(frame: Array, kind: Kind, options: Fusion, words: Array) -> list[tuple[Array, int]]:
    """Return the images of codes that make up one kind of feature, each with its number of bins."""
    height, width = frame.shape[:2]
    if kind == "colour":
        return [(hsv_codes(shrink(frame, width // 4, height // 4)), HSV_BINS)]
    grey = cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)
    if kind == "shape":
        return [(nearest_words(DESCRIPTORS[options.descriptor](*options.shape_image(grey)), words), len(words))]
    maps = []
    for scale in range(options.scales):
        grey = shrink(grey, width >> scale, height >> scale)
        every = 4 >> scale  # two rows of each patch are sample enough, since windows span several patches
        maps.append((rotation_invariant_lbp(grey, every), len(ROTATION_CODES)))
        if options.contrast:
            maps.append((contrast_codes(grey)[every // 2 :: every], CONTRAST_BINS))
    return maps


def pooled_histograms(frame: Array, maps: list[tuple[Array, int]], axes: Array, regions: list[Region]) -> Array:
    """Return rows × columns × (regions, values): the histograms of each region, times `axes`.

    Pooling is linear, so the projection comes first, and only a few values a patch are pooled.
    """
    grid = frame.shape[0] // PATCH, frame.shape[1] // PATCH
    tables = (axes[start:stop] for start, stop in pairwise(accumulate((bins for _, bins in maps), initial=0)))
    planes = [projected_histograms(codes, t, *grid) for (codes, _), t in zip(maps, tables, strict=True)]
    return region_means(reduce(np.add, planes), regions).transpose(1, 2, 0)


def cues(frame: Array, options: Fusion) -> Array:
    """Return rows × columns × values that go to the machine as they are, beside the fused features."""
    nothing = np.zeros((frame.shape[0] // PATCH, frame.shape[1] // PATCH, 0), np.float32)
    chosen = [find(frame) for find, wanted in ((colour_cues, options.cues), (edge_cues, options.edges)) if wanted]
    return np.concatenate([nothing, *chosen], axis=2)


class FusedFeatures:
    def __init__(self, model: Model, threads: int) -> None:
        self._options = validate(Fusion, model.manifest.features, "the model's features", ModelError)
        self._arrays = model.bounded_arrays(
            FUSION,
            words=(self._options.words, 128),
            offset=(MAX_FEATURES,),
            cue_scale=(MAX_FEATURES,),
            **{f"{kind}_axes": (MOST_WORDS, MOST_WORDS) for kind in self._options.kinds},
            **{f"{kind}_projection": (25 * MOST_WORDS, MAX_FEATURES) for kind in self._options.kinds},  # 25 regions
        )
        self._projection = np.vstack([self._arrays[f"{kind}_projection"] for kind in self._options.kinds])
        self._regions = {kind: self._options.regions(kind) for kind in self._options.kinds}

    def __call__(self, frame: Array) -> Array:
        arrays = self._arrays
        planes = []
        for kind, regions in self._regions.items():
            maps = code_maps(frame, kind, self._options, arrays["words"])
            planes.append(pooled_histograms(frame, maps, arrays[f"{kind}_axes"], regions).transpose(2, 0, 1))
        means = np.concatenate(planes)
        fused = means.reshape(len(means), -1).T @ self._projection
        fused += arrays["offset"]
        fused = fused.reshape(*means.shape[1:], -1)
        extra = cues(frame, self._options)
        return np.concatenate([fused, extra * arrays["cue_scale"]], axis=2) if extra.size else fused
