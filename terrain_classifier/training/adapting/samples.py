"""A site's images with what is known of them, and choosing a bounded number from any length of recording."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.methods.classifier import Classifier, Result
from terrain_classifier.sources.datasets.label_map import Truth
from terrain_classifier.training.corpus import Frame, make_frame

MOST_VARIED, MOST_LABELLED, MOST_PER_LABEL = 64, 240, 40  # images
BANDS = 3  # from the top of an image to its bottom
LEAST_VISIBLE = 0.3  # of the patches


@dataclass(frozen=True)
class Sample:
    """An upright image. Each array has an entry for each of the model's patches."""

    name: str
    frame: Frame  # with the user's labels, if there are any
    visible: Array
    belief: Array  # the model's probabilities, taken from a nearer view where `seen_nearer`
    seen_nearer: Array
    driven: Array  # the robot drove over it
    tall: Array  # a range sensor saw it stand above the ground
    taught: Array | None = None  # the teacher's probabilities
    group: str = ""  # labelled images that look alike share one

    @property
    def is_labelled(self) -> bool:
        return bool(self.frame.truth.sets.any())


def unlabelled_frame(rgb: Array, classes: int) -> Frame:
    return make_frame(rgb, Truth(np.zeros((2, 2), np.uint8), np.zeros((1, classes), bool)), "site")


def make_sample(name: str, frame: Frame, result: Result) -> Sample:
    nowhere = np.zeros(result.labels.shape, bool)
    return Sample(name, frame, result.confidence > 0, result.probabilities, nowhere, nowhere, nowhere)


def look(classifier: Classifier, working: Array) -> tuple[Result, Array]:
    """Classify a working frame. Also return a vector that says what it looks like, for `VariedImages`."""
    features = classifier.extract(working)
    bands = np.array_split(features, min(BANDS, len(features)))
    means = np.resize([band.mean(axis=(0, 1)) for band in bands], (BANDS, features.shape[2]))
    return classifier.decide(working, features, classifier.head(features)), means.ravel()


class VariedImages:
    """Keeps the images that differ most. When it is full, a new one must be less like the rest than some kept one."""

    def __init__(self, most: int = MOST_VARIED) -> None:
        self.samples: list[Sample] = []
        self._most, self._vectors = most, list[Array]()
        self._distances = np.zeros((0, 0))

    def offer(self, result: Result, vector: Array, make: Callable[[], Sample]) -> None:
        """`make` is only called for an image that is kept."""
        distances = np.linalg.norm(np.reshape(self._vectors, (-1, len(vector))) - vector, axis=1)
        is_full, nearest = len(self.samples) == self._most, distances.min(initial=np.inf)
        if np.mean(result.confidence > 0) < LEAST_VISIBLE or nearest <= (self._distances.min() if is_full else 0):
            return
        self._distances = np.block([[self._distances, distances[:, None]], [distances, np.inf]])
        self.samples.append(make())
        self._vectors.append(vector)
        if is_full:
            dropped = int(self._distances.min(axis=1).argmin())
            del self.samples[dropped], self._vectors[dropped]
            self._distances = np.delete(np.delete(self._distances, dropped, axis=0), dropped, axis=1)


class LabelledImages:
    """Keeps evenly spaced images of each combination of labels, so that a rare label is never thinned away."""

    def __init__(self) -> None:
        self._kept: dict[bytes, list[Sample]] = defaultdict(list)
        self._seen, self._strides = defaultdict[bytes, int](int), defaultdict[bytes, int](lambda: 1)

    def offer(self, truth: Truth, make: Callable[[], Sample]) -> None:
        key = truth.sets.any(axis=0).tobytes()
        self._seen[key] += 1
        if (self._seen[key] - 1) % self._strides[key]:
            return
        self._kept[key].append(make())
        key = max(self._kept, key=lambda each: len(self._kept[each]))
        if len(self._kept[key]) > MOST_PER_LABEL or sum(map(len, self._kept.values())) > MOST_LABELLED:
            self._kept[key] = self._kept[key][::2] if len(self._kept[key]) > 1 else []
            self._strides[key] *= 2

    @property
    def offered(self) -> int:
        return sum(self._seen.values())

    @property
    def samples(self) -> list[Sample]:
        return [sample for samples in self._kept.values() for sample in samples]
