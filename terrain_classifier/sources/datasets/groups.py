"""Splits that keep look-alike frames together, since neighbouring frames leak."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from terrain_classifier.common.arrays import Array

FRAME_NUMBER = re.compile(r"([-_. ][0-9a-f]*[0-9][0-9a-f]*|[-_. ][a-f]{8,}|[0-9]+)$")
EXPORT_HASH = re.compile(r"(_[a-z]{3,4})?\.rf\.[0-9a-f]+$")  # Roboflow's copies of one frame
FEW_GROUPS = 5
STRETCHES = 25


def group_frames(paths: Sequence[Path]) -> list[str]:
    """Name each frame's group: its folder and its name without the frame number.

    Where that gives few groups, as one long drive does, each is cut into stretches of neighbouring frames.
    """
    stems = [EXPORT_HASH.sub("", path.stem) for path in paths]
    if len(set(stems)) == 1:  # a folder per frame
        frames = [path.parent for path in paths]
    else:
        frames = [path.parent / stem for path, stem in zip(paths, stems, strict=True)]
    groups = [f"{frame.parent}/{FRAME_NUMBER.sub('', frame.name)}" for frame in frames]
    if len(set(groups)) >= FEW_GROUPS:
        return groups
    places: dict[Path, int] = defaultdict(lambda: len(places))
    length = -(-len(set(frames)) // STRETCHES)
    return [f"{group}#{places[frame] // length}" for group, frame in zip(groups, frames, strict=True)]


def hold_out(groups: Sequence[str], present: Array, share: float, rng: np.random.Generator) -> Array:
    """Mark whole groups, about `share` of the frames, as held out.

    `present` is frames × classes. Each class gets its share where the groups allow, and keeps most of its frames.
    """
    _, member = np.unique(groups, return_inverse=True)
    counts = np.zeros((member.max() + 1, present.shape[1]))
    np.add.at(counts, member, present)
    counts /= np.maximum(counts.sum(axis=0), 1)
    held, taken = np.zeros(len(counts), bool), np.zeros(present.shape[1])
    for group in rng.permutation(len(counts)):
        after = taken + counts[group]
        if ((after - share) ** 2).sum() < ((taken - share) ** 2).sum() and after.max() <= 0.5:
            held[group], taken = True, after
    spare = np.flatnonzero((counts.max(axis=1) <= 0.5) & counts.any(axis=1))
    if len(spare) and not held.any():  # with a handful of frames, any group is more than the share
        held[spare[0]] = True
    return held[member]
