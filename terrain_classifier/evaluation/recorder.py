"""What is kept of a run of frames. It takes the same memory however many there are."""

import heapq
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.classes import UNKNOWN_NAME, TerrainClass
from terrain_classifier.common.limits import UNKNOWN
from terrain_classifier.common.metrics import Scores
from terrain_classifier.methods.classifier import Result
from terrain_classifier.overlay import Painter
from terrain_classifier.sensors.pictures import encode_picture
from terrain_classifier.sources.datasets.label_map import Truth

SAMPLES = WORST = 6
LATENCY_EDGES = np.geomspace(0.01, 1e5, 1600)  # ms, in steps of 1%


@dataclass(frozen=True)
class Picture:
    caption: str
    jpeg: bytes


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
    def __init__(self, classes: Sequence[TerrainClass], expected: int, export: int = 0) -> None:
        """`expected` is about how many frames will come, and `export` how many to keep for labelling."""
        self.classes, self.frames = classes, 0
        self.samples: list[Picture] = []
        self.shares = Thinned()  # time or frame number, then the share of each class and of unknown
        self.worth_labelling: dict[int, tuple[float, str, Array]] = {}  # by stretch of the run: doubt, name and image
        self._expected, self._export = max(expected, 1), export
        self._paint, self._scores = Painter(classes), Scores([entry.name for entry in classes])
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
            self.samples.append(Picture(name, encode_picture(self._paint(rgb, result.labels), ".jpg")))
        if self._export:
            self._consider(name, rgb, result)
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

    def _consider(self, name: str, rgb: Array, result: Result) -> None:
        """Keep the frame that the model doubts most from each stretch, so that the choice is also varied."""
        lower = result.confidence[len(result.confidence) // 2 :]
        doubt = float(np.mean((1 - lower) * (lower > 0)))  # a blind view teaches nothing
        stretch = min(self.frames * self._export // self._expected, self._export - 1)
        if doubt > self.worth_labelling.get(stretch, (-math.inf,))[0]:
            self.worth_labelling[stretch] = doubt, name, rgb.copy()

    def _score(self, name: str, rgb: Array, result: Result, truth: Truth) -> None:
        if truth.values.size > 1 and truth.values.size < result.labels.size:
            truth = truth.resized(*result.labels.shape)
        wrong = self._scores.add(result.labels, result.confidence, truth.sets, truth.patch_counts(*result.labels.shape))
        if wrong is None:
            return
        self._scored += 1
        if len(self._worst) < WORST or wrong > self._worst[0][0]:
            first_allowed = np.where(truth.sets.any(axis=1), truth.sets.argmax(axis=1), UNKNOWN).astype(np.uint8)
            pair = np.hstack([self._paint(rgb, result.labels), self._paint(rgb, first_allowed[truth.values])])
            keep = heapq.heappush if len(self._worst) < WORST else heapq.heapreplace
            keep(self._worst, (wrong, -self.frames, name, encode_picture(pair, ".jpg")))
