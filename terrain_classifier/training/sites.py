"""A user's own labelled frames, from a data set or from a bag and its truth."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from terrain_classifier.common.classes import TerrainClass
from terrain_classifier.common.progress import progress
from terrain_classifier.errors import InputError, SettingsError
from terrain_classifier.sensors.images import decode_image
from terrain_classifier.sensors.messages import stamp_of
from terrain_classifier.sources.bags.bag import Bag, bag_files
from terrain_classifier.sources.bags.topics import camera_topic
from terrain_classifier.sources.datasets import open_dataset
from terrain_classifier.sources.datasets.label_map import LabelMap, canonical, named_classes
from terrain_classifier.sources.truth import Moment, open_truth, truth_topic
from terrain_classifier.training.corpus import Frame, make_frame, read_frames, split_frames
from terrain_classifier.training.recipe import Labelling, Recipe, Source

SITE = "site"
HELD_OUT = 0.25
MOST_PER_LABEL = 60  # frames of a bag
STRETCHES = 4


def _bag_frames(bag: Bag, truth_name: str, image: str | None, labels: LabelMap) -> tuple[list[Frame], list[str]]:
    """Take evenly spaced frames of each combination of labels. A group is a stretch of them."""
    topic, truth = camera_topic(bag, image, other_than=truth_topic(bag, truth_name)), open_truth(bag, truth_name)
    kept: dict[bytes, list[Frame]] = defaultdict(list)
    seen, strides, start = defaultdict[bytes, int](int), defaultdict[bytes, int](lambda: 1), None
    for number, (_, time, message) in enumerate(progress(bag.messages([topic]), "reading", "frame", bag.counts[topic])):
        start = time if start is None else start
        if annotation := truth(Moment(number, stamp_of(message), time, start)):
            known = labels.apply(annotation)
            key = known.sets.any(axis=0).tobytes()
            if seen[key] % strides[key] == 0:
                kept[key].append(make_frame(decode_image(message).copy(), known, SITE))
                if len(kept[key]) > MOST_PER_LABEL:
                    kept[key], strides[key] = kept[key][::2], 2 * strides[key]
            seen[key] += 1
    if labels.unmapped or not kept:
        raise InputError(f"{truth_name}: {labels.complaint() or 'it labels no frame of the bag'}")
    groups = [f"{key.hex()}/{n * STRETCHES // len(frames)}" for key, frames in kept.items() for n in range(len(frames))]
    return [frame for frames in kept.values() for frame in frames], groups


def read_site(path: Path, truth: str | None, image: str | None, labels: LabelMap, seed: int = 0) -> list[Frame]:
    """Read the frames to adapt on, with some held out."""
    if not bag_files(path):
        return split_frames(*read_frames(path, labels, SITE), HELD_OUT, seed)
    if truth is None:
        raise SettingsError("a bag needs --truth: a CSV of time spans, a folder of masks or a label topic")
    with Bag(path) as bag:
        return split_frames(*_bag_frames(bag, truth, image, labels), HELD_OUT, seed)


def classes_in(data: Path, labels: str | None, known: Sequence[TerrainClass]) -> tuple[TerrainClass, ...]:
    """Return the classes that a data set labels: those of `known` that it has, then its own, as ground."""
    names = {canonical(entry.name) for entry in known}
    found = {name for sample in open_dataset(data) for name in sample.annotate().names if name}
    own = {canonical(name): name for name in sorted(named_classes(found, labels)) if canonical(name) not in names}
    classes = [*known, *(TerrainClass(name=name) for name in own.values())]
    label_map = LabelMap([entry.name for entry in classes], labels)
    used = np.any([label_map.lookup(name) for name in found], axis=0)
    if label_map.unmapped:
        raise InputError(f"{data}: {label_map.complaint()}")
    if np.sum(used) < 2:
        raise InputError(f"{data} labels fewer than two classes")
    # Masks without a map hold ids of `known`, so every one of those must keep its place.
    by_id = labels is None and any(name[0].isdigit() for name in found)
    return tuple(entry for entry, is_used in zip(classes, used, strict=True) if is_used or by_id)


def fitted_to(recipe: Recipe, data: Path, labels: str | None) -> Recipe:
    """Return the recipe as it is if `data` holds its sources, and otherwise for `data` as one data set."""
    if labels is None and recipe.classes and any((data / source.path).exists() for source in recipe.sources.values()):
        return recipe
    classes, labelling = classes_in(data, labels, recipe.classes), recipe.labelling
    if labelling and classes != recipe.classes:  # the clusters are named in the recipe's classes
        labelling = labelling.model_copy(update={"clusters": None})
    return recipe.model_copy(
        update={"classes": classes, "sources": {"data": Source(labels=labels)}, "labelling": labelling}
    )


def with_unlabelled(recipe: Recipe, folder: Path) -> Recipe:
    """Add a folder of photos without labels, from which a third of the views are drawn."""
    weight = sum(map(recipe.weight_of, recipe.used_sources)) / 2
    sources = recipe.used_sources | {"unlabelled": Source(path=str(folder.resolve()), weight=weight, unlabelled=True)}
    return recipe.model_copy(update={"sources": sources, "labelling": recipe.labelling or Labelling()})
