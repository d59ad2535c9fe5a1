"""The survey's six poolings (equations 22 to 27) and its normalisations (28 to 31)."""

from collections.abc import Callable
from functools import reduce

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from terrain_classifier.common.arrays import Array
from terrain_classifier.features.pyramid import Region, region_means

LP_POWER = 3
AXMIN_GAIN = 8  # β, which is never more than the number of codes pooled


class Window:
    """The codes in one region around every patch or, with `top`, each word's `top` strongest there.

    `codes` is words × rows × columns × the descriptors in a patch. Results are words × rows × columns.
    """

    def __init__(self, codes: Array, region: Region, top: int | None = None) -> None:
        self._codes, self._region = codes, region._replace(weight=1)
        self._all = (region.bottom - region.top) * (region.right - region.left) * codes.shape[3]
        self.count = min(top or self._all, self._all)

    def mean(self, function: Callable[[Array], Array] = lambda codes: codes) -> Array:
        if self.count == self._all:
            return region_means(function(self._codes).mean(axis=3), [self._region])
        strongest = self._codes
        for axis in (1, 2):  # the strongest of a region are among the strongest of its columns
            members = self._members(strongest, axis).reshape(*strongest.shape[:3], -1)
            strongest = np.sort(members, axis=3)[..., -self.count :]
        return function(strongest).mean(axis=3)

    def maximum(self) -> Array:
        strongest = self._codes.max(axis=3)
        for axis in (1, 2):
            strongest = reduce(np.maximum, np.moveaxis(self._members(strongest, axis), -1, 0))
        return strongest

    def _members(self, values: Array, axis: int) -> Array:
        """Add a last axis that runs over the region's rows or columns, mirrored at the frame's edges."""
        start, stop = self._region[:2] if axis == 1 else self._region[2:4]
        margin = max(abs(start), abs(stop))
        places = np.pad(np.arange(values.shape[axis]), margin, mode="symmetric")[margin + start :]
        padded = values.take(places[: values.shape[axis] + stop - start - 1], axis=axis)
        return sliding_window_view(padded, stop - start, axis=axis)


def _chance(codes: Array) -> Array:
    """Sparse codes can leave the range of a probability."""
    return codes.clip(0, 1 - 1e-6)


POOLINGS: dict[str, Callable[[Window], Array]] = {
    "avg": lambda window: window.mean(),
    "max": lambda window: window.maximum(),
    "lp": lambda window: window.mean(lambda codes: np.abs(codes) ** LP_POWER) ** (1 / LP_POWER),
    "maxexp": lambda window: 1 - (1 - window.mean(_chance)) ** window.count,
    "exapro": lambda window: 1 - np.exp(window.count * window.mean(lambda codes: np.log1p(-_chance(codes)))),
    "axmin": lambda window: np.minimum(1, min(AXMIN_GAIN, window.count) * window.mean(_chance)),
}


def _unit(values: Array, norm: str, axis: int) -> Array:
    size = (
        np.abs(values).sum(axis, keepdims=True) if norm == "l1" else np.sqrt(np.square(values).sum(axis, keepdims=True))
    )
    return values / (size + 1e-12)


def normalised(pooled: Array, norm: str, power: bool, intra: bool) -> Array:
    """From words × terms × patches to (words, terms) × patches, each patch of unit `l1` or `l2` norm."""
    if power:
        pooled = np.copysign(np.sqrt(np.abs(pooled)), pooled)
    if intra:
        pooled = _unit(pooled, norm, axis=1)
    return _unit(pooled.reshape(-1, pooled.shape[2]), norm, axis=0)
