"""The shipped teacher's opinion of a site's images."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.files import replacing, share_directory
from terrain_classifier.common.metrics import softmax
from terrain_classifier.common.progress import progress
from terrain_classifier.errors import ModelError
from terrain_classifier.methods.perceptron import perceptron_scores
from terrain_classifier.sources.datasets.label_map import canonical
from terrain_classifier.training.adapting.samples import Sample
from terrain_classifier.training.corpus import Frame
from terrain_classifier.training.extra import UnavailableError, needing_the_extra

HEAD = "config/teacher/head.npz"
BLUR = 0.6  # tokens; single ones are noisy
MOST_LABELLED = 16  # labelled images that it is shown, to find how often it is right


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "terrain_classifier/teacher"


class ShippedTeacher:
    """A pretrained vision transformer with the head in `config/teacher`. Its answers are cached."""

    def __init__(self) -> None:
        path = share_directory() / HEAD
        if not path.is_file():
            raise ModelError(f"{path} is missing; install the package again")
        arrays, self._version = dict(np.load(path)), hashlib.sha1(path.read_bytes()).digest()
        self._name, self.classes = str(arrays.pop("network")), arrays.pop("classes").tolist()
        self._layers = {name: layer.astype(np.float32) for name, layer in arrays.items()}

    def __call__(self, frame: Frame) -> Array:
        """Return rows × columns × classes on its own grid. What is missing from a sum of 1 means "no opinion"."""
        path = cache_folder() / f"{hashlib.sha1(self._version + frame.rgb.tobytes()).hexdigest()}.npy"
        if not path.exists():
            with needing_the_extra("the teacher"):
                from terrain_classifier.training.network.tokens import frame_tokens

                tokens = frame_tokens(self._name, frame).astype(np.float32)
            scores = perceptron_scores(self._layers, tokens.reshape(-1, tokens.shape[2]))
            with replacing(path) as scratch:
                np.save(scratch, softmax(scores)[:, :-1].reshape(*tokens.shape[:2], -1).astype(np.float16))
        return np.load(path).astype(np.float32)


def in_model_classes(taught: Array, mapping: Array, belief: Array) -> Array:
    """Turn the teacher's probabilities into the model's classes. `mapping` is the teacher's classes × the model's.

    A class that the teacher lacks keeps the model's probability, and what the model lacks is spread evenly.
    """
    is_shared, mapped = mapping.any(axis=0), taught @ mapping
    mapped += np.maximum(1 - mapped.sum(axis=-1, keepdims=True), 0) * is_shared / np.float32(is_shared.sum())
    return np.where(is_shared, mapped * (belief @ is_shared)[..., None], belief)


def with_teacher(samples: Sequence[Sample], classes: Sequence[str]) -> list[Sample]:
    """Return the samples with the teacher's probabilities of `classes`. It is not shown close crops."""
    teacher = ShippedTeacher()
    mapping = np.array([[own == canonical(name) for name in classes] for own in teacher.classes], np.float32)
    if mapping.sum() < 2:
        raise UnavailableError(f"the teacher knows only {', '.join(teacher.classes)}, and the model has other classes")
    labelled = [n for n, sample in enumerate(samples) if sample.is_labelled and not sample.frame.is_swatch]
    shown = [n for n, sample in enumerate(samples) if not sample.is_labelled]
    result = list(samples)
    for n in progress(shown + labelled[:: len(labelled) // (MOST_LABELLED + 1) + 1], "teacher", "image"):
        belief = samples[n].belief
        taught = cv2.resize(cv2.GaussianBlur(teacher(samples[n].frame), (0, 0), BLUR), belief.shape[1::-1])
        result[n] = replace(samples[n], taught=in_model_classes(taught, mapping, belief))
    return result
