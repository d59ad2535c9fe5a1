"""Index, palette and colour masks."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.ledger import WRITTEN, Ledger
from terrain_classifier.common.limits import MAX_CLASSES
from terrain_classifier.errors import InputError
from terrain_classifier.sensors.pictures import open_picture
from terrain_classifier.sources.datasets.legends import Legend, Legends
from terrain_classifier.sources.datasets.sample import Annotation

MOST_COLOURS = 256


def annotation_of(pixels: Array, palette: Sequence[int] | None = None) -> Annotation:
    """Name the values of a mask: indices ("3"), colours ("0,102,0") or, where both apply, "3=0,102,0".

    With a `palette`, even an empty one, the pixels are indices. Otherwise they are 0xRRGGBB, or −1 if transparent.
    """
    starts = np.append(True, pixels.ravel()[1:] != pixels.ravel()[:-1])  # masks are long runs of one value
    codes, runs = np.unique(pixels.ravel()[starts], return_inverse=True)
    if len(codes) > MOST_COLOURS:
        raise InputError(f"the mask has {len(codes)} colours; save masks as PNG, without smoothing")

    def name(code: int) -> str | None:
        if code < 0:
            return None
        if palette is not None:
            return "=".join(filter(None, [str(code), ",".join(map(str, palette[3 * code : 3 * code + 3]))]))
        red, green, blue = code.to_bytes(3, "big")
        return f"{red}={red},{red},{red}" if red == green == blue else f"{red},{green},{blue}"

    values = runs.astype(np.uint8).repeat(np.diff(np.flatnonzero(starts), append=pixels.size))
    return Annotation(values.reshape(pixels.shape), [name(code) for code in codes.tolist()])


def _has_ids_as_greys(picture: Any) -> bool:
    """PNG optimisers give a grey mask a palette in any order. A palette that is meant to be seen is not this dark."""
    colours = np.reshape(picture.getpalette() or [], (-1, 3))
    used = colours[np.flatnonzero(picture.histogram()[: len(colours)])]
    return bool((colours == colours[:, :1]).all() and ((used > 0) & (used < MAX_CLASSES)).any())


def decode_mask(data: bytes) -> Annotation:
    picture = open_picture(data)
    if picture.format == "JPEG":
        raise InputError("the mask is a JPEG, whose compression changes its values; save masks as PNG")
    try:
        if picture.mode == "P" and _has_ids_as_greys(picture):
            picture = picture.convert("RGBA")
        if picture.mode in ("P", "L", "1") or picture.mode.startswith("I"):
            return annotation_of(np.asarray(picture).astype(np.int32), picture.getpalette() or [])
        red, green, blue, alpha = np.moveaxis(np.asarray(picture.convert("RGBA")).astype(np.int32), 2, 0)
    except (OSError, SyntaxError, ValueError) as error:
        raise InputError(f"the mask is damaged: {error}") from error
    return annotation_of(np.where(alpha == 0, -1, red << 16 | green << 8 | blue))


def read_mask(path: Path, legend: Legend | None = None) -> Annotation:
    try:
        mask = decode_mask(path.read_bytes())
        return Annotation(mask.values, [code and legend.name(code) for code in mask.names]) if legend else mask
    except (InputError, OSError) as error:
        raise InputError(f"{path}: {error}") from error


class MaskReader:
    """Reads a data set's masks with its class names, and knows those that `classify` wrote."""

    def __init__(self, legends: Legends) -> None:
        self._legends, self._ledger_in = legends, cache(Ledger)

    def _ledger(self, mask: Path) -> Ledger | None:
        legend = self._legends.of(mask)
        return self._ledger_in(legend.path.parent) if legend and legend.path.with_name(WRITTEN).is_file() else None

    def is_from_classify(self, mask: Path) -> bool:
        return self._ledger(mask) is not None

    def is_guess(self, mask: Path) -> bool:
        """Whether `classify` wrote the mask, and nobody has changed it."""
        ledger = self._ledger(mask)
        return ledger is not None and ledger.is_unchanged(os.path.relpath(mask, ledger.folder))

    def __call__(self, mask: Path) -> Annotation:
        return replace(read_mask(mask, self._legends.of(mask)), is_guess=self.is_guess(mask))
