"""Refitting a model's head on a few labelled frames of a new site, beside its bank, so that it keeps what it knew."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.classes import UNKNOWN_NAME, TerrainClass
from terrain_classifier.common.files import validate
from terrain_classifier.errors import InputError, ModelError, SettingsError
from terrain_classifier.methods.classifier import open_extractor
from terrain_classifier.methods.model import Model
from terrain_classifier.sources.datasets.label_map import LabelMap, Truth, canonical
from terrain_classifier.training.calibration import Trial
from terrain_classifier.training.corpus import Frame
from terrain_classifier.training.describing.descriptions import NewClass
from terrain_classifier.training.describing.extend import stored_descriptions, with_described
from terrain_classifier.training.heads import familiar_with, read_bank, with_bank, with_head
from terrain_classifier.training.patches import Patches, draw_views, sample_patches
from terrain_classifier.training.recipe import Augment, Head, Recipe
from terrain_classifier.training.sites import read_site
from terrain_classifier.training.softmax import balancing_weights

NEW_SHARE = 0.2  # of the total weight
VIEWS, PATCHES = 160, 8000
GENTLE = Augment(camera=0.4, zoom=(0.9, 1.3), paste=0)  # the site's camera is the one that matters


@dataclass(frozen=True)
class Site:
    """Labelled frames: a data set, or a bag with its truth."""

    path: Path
    truth: str | None = None
    image: str | None = None
    labels: str | None = None


def _site_patches(model: Model, frames: Sequence[Frame], classes: Sequence[TerrainClass], seed: int) -> Patches:
    manifest, rng = model.manifest, np.random.default_rng(seed)
    recipe = Recipe.model_validate(
        {"method": manifest.method, "classes": classes, "columns": manifest.columns, "augment": GENTLE}
    )
    parts = []
    for count, share in ((0, 0.4), (VIEWS, 0.6)):  # the frames as they are, and augmented
        views = draw_views(frames, recipe.model_copy(update={"views": count}), rng)[:1000]
        parts.append(sample_patches(views, open_extractor(model), int(share * PATCHES / len(views)), rng))
    return Patches.join(parts)


def _refit(
    model: Model, frames: Sequence[Frame], classes: Sequence[TerrainClass], seed: int
) -> tuple[Model, Patches, Array]:
    bank, bank_weights = read_bank(model)
    bank = replace(bank, allowed=np.pad(bank.allowed, ((0, 0), (0, len(classes) - bank.allowed.shape[1]))))
    site = _site_patches(model, frames, classes, seed)
    site_weights = balancing_weights(site.allowed, 0.5) * NEW_SHARE / (1 - NEW_SHARE) * len(bank) / len(site)
    patches, weights = Patches.join([bank, site]), np.concatenate([bank_weights, site_weights])
    options = validate(Head, model.manifest.head, "the model's head", ModelError)
    model = familiar_with(model.changed(classes=classes), site)
    return with_head(model, patches, weights, options, seed), patches, weights


def _learn(model: Model, site: Site, new: Mapping[str, TerrainClass], seed: int) -> tuple[Model, str]:
    """Fit the trained classes, and those of `new` that the site labels. Say what it gained."""
    trained = [entry for entry in model.manifest.classes if not entry.described]
    frames = read_site(
        site.path, site.truth, site.image, LabelMap([*(c.name for c in trained), *new], site.labels), seed
    )
    frames = [frame for frame in frames if frame.truth.sets.any()]
    if not frames:
        raise InputError(f"no frame of {site.path} has a label that maps to a class")
    kept = np.any([frame.truth.sets.any(axis=0) for frame in frames], axis=0)
    kept[: len(trained)] = True
    classes = [entry for entry, keep in zip([*trained, *new.values()], kept, strict=True) if keep]
    frames = [replace(frame, truth=Truth(frame.truth.values, frame.truth.sets[:, kept])) for frame in frames]

    gain = "They are too few to hold one out, so check the model with evaluate."
    if held := [frame for frame in frames if frame.held_out]:
        trial = _refit(model, [frame for frame in frames if not frame.held_out], classes, seed)[0]
        before, after = (
            Trial(m, held, [entry.name for entry in classes]).scores(1)["accuracy"] for m in (model, trial)
        )
        gain = f"On {len(held)} held out of a trial fit, accuracy went from {before:.1f}% to {after:.1f}%."
    adapted, patches, weights = _refit(model, frames, classes, seed)
    return with_bank(
        adapted, patches, weights, seed
    ), f"Refitted on {len(frames)} frames of {site.path.resolve().name}. {gain}"


def adapt_model(
    model: Model, site: Site | None, added: Mapping[str, NewClass], seed: int = 0
) -> tuple[Model, list[str]]:
    """Return the new model, and lines that say what changed. A described class that the site labels becomes trained."""
    trained = [entry.name for entry in model.manifest.classes if not entry.described]
    if known := [name for name in added if canonical(name) in map(canonical, [*trained, UNKNOWN_NAME])]:
        raise SettingsError(
            f"the model already has {', '.join(known)}; change a cost in a profile, or with costs.CLASS"
        )
    said, notes = {**stored_descriptions(model), **added}, []
    if site:
        new = {name: entry.as_class(name, described=False) for name, entry in said.items() if name not in trained}
        model, note = _learn(model, site, new, seed)
        notes.append(note)
    model = with_described(model, said, seed)
    notes += [
        f"Added {entry.name}, from {'its description, so it is a guess' if entry.described else 'labelled frames'}."
        for entry in model.manifest.classes
        if entry.name not in trained and (entry.name in added or not entry.described)
    ]
    training = model.manifest.training
    return model.changed(training=training | {"adaptations": [*training.get("adaptations", []), *notes]}), notes
