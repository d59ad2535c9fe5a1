"""Fitting a recipe to a user's own data."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from terrain_classifier.common.classes import TerrainClass
from terrain_classifier.errors import InputError
from terrain_classifier.sources.datasets import open_dataset
from terrain_classifier.sources.datasets.label_map import LabelMap, canonical, named_classes
from terrain_classifier.training.recipe import Labelling, Recipe, Source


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
