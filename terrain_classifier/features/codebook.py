"""Describing a frame, and naming each descriptor by its nearest word."""

from typing import Annotated, Literal

import numpy as np
from pydantic import AfterValidator

from terrain_classifier.common.arrays import Array
from terrain_classifier.features.sift import dense_sift
from terrain_classifier.features.surf import dense_surf


def _divides_patch(step: int) -> int:
    if step not in (2, 4, 8):
        raise ValueError("must be 2, 4 or 8")
    return step


Step = Annotated[int, AfterValidator(_divides_patch)]  # pixels between descriptors
Descriptor = Literal["surf", "sift"]
DESCRIPTORS = {"surf": dense_surf, "sift": dense_sift}


def closeness(descriptors: Array, words: Array) -> Array:
    """Return samples × words of (‖x‖² − ‖x − w‖²) / 2, which ranks words as distance does."""
    scores = descriptors @ words.T
    scores -= np.einsum("ij,ij->i", words, words) / 2
    return scores


def nearest_words(descriptors: Array, words: Array) -> Array:
    """Return the index of the nearest word for each vector along the last axis."""
    return closeness(descriptors.reshape(-1, words.shape[1]), words).argmax(axis=1).reshape(descriptors.shape[:-1])
