"""Bag of visual words: descriptors, PCA-whitening, a codebook, an encoding, a pooling and a normalisation."""

from typing import Literal

import cv2
import numpy as np
from pydantic import Field, PositiveFloat, model_validator

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.files import Document, validate
from terrain_classifier.common.limits import MAX_FEATURES
from terrain_classifier.errors import ModelError
from terrain_classifier.features.codebook import DESCRIPTORS, Descriptor, Step
from terrain_classifier.features.encodings import BY_ACTIVATION, BY_DIFFERENCE, Codebook
from terrain_classifier.features.frame import PATCH
from terrain_classifier.features.pooling import POOLINGS, Window, normalised
from terrain_classifier.features.pyramid import Pyramid, pyramid_regions, region_means
from terrain_classifier.methods.model import Model

CODEBOOK = "codebook.npz"


class Words(Document):
    """The stages of `bovw`. docs/training.md explains each."""

    descriptor: Descriptor = "sift"
    step: Step = 8
    dimensions: int = Field(80, ge=2, le=128)
    codebook: Literal["kmeans", "gmm"] = "kmeans"
    words: int = Field(100, ge=2, le=3200)
    encoding: Literal["ha", "sa", "lsa", "sc", "lcc", "llc", "vlad", "fv", "ltc", "svc"] = "lsa"
    neighbours: int = Field(5, ge=1, le=32)
    softness: PositiveFloat = 10
    penalty: PositiveFloat = 0.1
    pooling: Literal["avg", "max", "lp", "maxexp", "exapro", "axmin"] = "avg"
    top: int | None = Field(None, ge=1, le=32)
    pyramid: Pyramid = "none"
    normalisation: Literal["l1", "l2"] = "l2"
    power: bool = False
    intra: bool = False

    @model_validator(mode="after")
    def _makes_sense(self) -> "Words":
        differences = self.encoding in BY_DIFFERENCE
        terms = {"fv": 2 * self.dimensions}.get(self.encoding, self.dimensions + 1) if differences else 1
        size = self.words * terms * len(pyramid_regions(self.pyramid))
        for wrong, reason in (
            (self.encoding == "fv" and self.codebook != "gmm", "fv needs the variances of a gmm codebook"),
            (
                self.encoding != "fv" and self.codebook == "gmm",
                f"{self.encoding} uses only centres, so it needs kmeans",
            ),
            (
                differences and (self.pooling != "avg" or self.top),
                f"{self.encoding} has signed terms, so it pools by avg, without top",
            ),
            (self.intra and not differences, f"intra needs several terms a word, and {self.encoding} has one"),
            (self.top and self.pooling == "max", "top changes nothing for max, which takes only the strongest"),
            (self.descriptor == "surf" and self.dimensions > 64, "surf has 64 values, so dimensions cannot be more"),
            (
                size > MAX_FEATURES,
                f"a patch would have {size} features, and the limit is {MAX_FEATURES}; use fewer words",
            ),
        ):
            if wrong:
                raise ValueError(reason)
        return self


class WordFeatures:
    def __init__(self, model: Model, threads: int) -> None:
        self._options = options = validate(Words, model.manifest.features, "the model's features", ModelError)
        book = options.words, options.dimensions
        arrays = model.bounded_arrays(
            CODEBOOK, mean=(128,), whitening=(128, book[1]), words=book, priors=book[:1], variances=book
        )
        self._mean, self._whitening = arrays["mean"], arrays["whitening"]
        constants = options.neighbours, options.softness, options.penalty
        self._book = Codebook(arrays["words"], arrays["priors"], arrays["variances"], *constants)
        self._regions = pyramid_regions(options.pyramid)

    def __call__(self, frame: Array) -> Array:
        options = self._options
        rows, columns, side = frame.shape[0] // PATCH, frame.shape[1] // PATCH, PATCH // options.step
        descriptors = DESCRIPTORS[options.descriptor](cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY), options.step)
        by_patch = descriptors.reshape(rows, side, columns, side, -1).swapaxes(1, 2).reshape(-1, len(self._mean))
        whitened = (by_patch - self._mean) @ self._whitening

        if options.encoding in BY_DIFFERENCE:
            terms = BY_DIFFERENCE[options.encoding](whitened.reshape(rows * columns, side**2, -1), self._book)
            pooled = region_means(
                cv2.transpose(terms.reshape(rows * columns, -1)).reshape(-1, rows, columns), self._regions
            )
        else:
            codes = cv2.transpose(BY_ACTIVATION[options.encoding](whitened, self._book)).reshape(
                -1, rows, columns, side**2
            )
            pool = POOLINGS[options.pooling]
            pooled = np.concatenate([r.weight * pool(Window(codes, r, options.top)) for r in self._regions])
        pooled = pooled.reshape(len(self._regions) * options.words, -1, rows * columns)
        return normalised(pooled, options.normalisation, options.power, options.intra).T.reshape(rows, columns, -1)
