"""What is kept of a run of frames. It takes the same memory however many there are."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.classes import UNKNOWN_NAME, TerrainClass
from terrain_classifier.common.limits import UNKNOWN
from terrain_classifier.common.metrics import Scores
from terrain_classifier.methods.classifier import Result
from terrain_classifier.overlay import QUALITY, UNLABELLED, Painter
from terrain_classifier.sensors.pictures import encode_picture
from terrain_classifier.sources.datasets.label_map import Truth, canonical

SAMPLES = WORST = 6
LATENCY_EDGES = np.geomspace(0.01, 1e5, 1600)  # ms, in steps of 1%


@dataclass(frozen=True)
class Picture:
    caption: str
    jpeg: bytes

    @classmethod
    def of(cls, caption: str, rgb: Array) -> "Picture":
        return cls(caption, encode_picture(rgb, ".jpg", QUALITY))


class Thinned(list[Any]):
    """An evenly spaced sample of what is offered, of at most `most` items."""

    def __init__(self, most: int = 600) -> None:
        super().__init__()
        self._most, self._stride, self._offered = most, 1, 0

    def offer(self, item: Any) -> None:
        if self._offered % self._stride == 0:
            self.append(item)
            if len(self) > self._most:
                del self[1::2]
                self._stride *= 2
        self._offered += 1


class Recorder:
    def __init__(self, classes: Sequence[TerrainClass], expected: int, scored: Sequence[TerrainClass]) -> None:
        """`expected` is about how many frames will come. The truth is in the `scored` classes, which may be more."""
        self.classes, self.frames, self._expected = classes, 0, max(expected, 1)
        self.samples: list[Picture] = []
        self.shares = Thinned()  # time or frame number, then the share of each class and of unknown
        self._paint, self._paint_scored = Painter(classes), Painter(scored)
        self._scores, names = Scores([entry.name for entry in scored]), [canonical(entry.name) for entry in scored]
        self._as_scored = np.full(UNKNOWN + 1, UNKNOWN, np.uint8)
        self._as_scored[: len(classes)] = [names.index(canonical(entry.name)) for entry in classes]
        self._labels, self._latencies = np.zeros(len(classes) + 1), np.zeros(len(LATENCY_EDGES) + 1)
        self._newest_shares: dict[str, Array] = {}  # by camera
        self._seconds, self._scored = 0.0, 0
        self._worst: list[tuple[float, int, str, bytes]] = []

    def add(
        self, name: str, time: float, rgb: Array, result: Result, seconds: float, truth: Truth | None, camera: str = ""
    ) -> None:
        shares = np.bincount(result.labels.ravel(), minlength=UNKNOWN + 1)[[*range(len(self.classes)), UNKNOWN]]
        self._labels += shares / result.labels.size
        self._newest_shares[camera] = shares / result.labels.size
        self.shares.offer((time, *np.mean(list(self._newest_shares.values()), axis=0)))
        self._seconds += seconds
        self._latencies[np.searchsorted(LATENCY_EDGES, 1e3 * seconds)] += 1
        if len(self.samples) < SAMPLES and self.frames * SAMPLES >= len(self.samples) * self._expected:
            self.samples.append(Picture.of(name, self._paint(rgb, result.labels)))
        if truth is not None:
            self._score(name, rgb, result, truth)
        self.frames += 1

    @property
    def worst(self) -> list[Picture]:
        return [
            Picture(f"{name}: {wrong:.0%} wrong", jpeg) for wrong, _, name, jpeg in sorted(self._worst, reverse=True)
        ]

    def figures(self) -> dict[str, Any]:
        names = [*(entry.name for entry in self.classes), UNKNOWN_NAME]
        median, slowest = LATENCY_EDGES.take(
            np.searchsorted(self._latencies.cumsum(), np.array([0.5, 0.99]) * self.frames), mode="clip"
        )
        return {
            "frames": self.frames,
            "frames_with_truth": self._scored,
            "class_shares": dict(zip(names, (100 * self._labels / self.frames).tolist(), strict=True)),
            "latency_ms": {"mean": 1e3 * self._seconds / self.frames, "median": median, "p99": slowest},
            "scores": self._scores.summary(),
            "worst_frames": [
                {"frame": name, "wrong": 100 * wrong} for wrong, _, name, _ in sorted(self._worst, reverse=True)
            ],
        }

    def _score(self, name: str, rgb: Array, result: Result, truth: Truth) -> None:
        if truth.values.size > 1 and truth.values.size < result.labels.size:
            truth = truth.resized(*result.labels.shape)
        labels = self._as_scored[result.labels]
        wrong = self._scores.add(labels, result.confidence, truth.sets, truth.patch_counts(*labels.shape))
        if wrong is None:
            return
        self._scored += 1
        if len(self._worst) < WORST or wrong > self._worst[0][0]:
            first_allowed = np.where(truth.sets.any(axis=1), truth.sets.argmax(axis=1), UNLABELLED).astype(np.uint8)
            pair = np.hstack([self._paint_scored(rgb, labels), self._paint_scored(rgb, first_allowed[truth.values])])
            keep = heapq.heappush if len(self._worst) < WORST else heapq.heapreplace
            keep(self._worst, (wrong, -self.frames, name, Picture.of(name, pair).jpeg))
