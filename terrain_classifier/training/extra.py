"""Saying what to do when PyTorch or the pretrained weights cannot be had."""

from collections.abc import Iterator
from contextlib import contextmanager

from terrain_classifier.errors import TerrainError


class UnavailableError(TerrainError):
    """A library or a pretrained network cannot be used."""


@contextmanager
def needing_the_extra(job: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise UnavailableError(
            f"{job} needs {error.name}; install the [train] extra, with pip install '.[train]' in the checkout"
        ) from error
