"""Fitting a model's head, and the bank of patches that lets a user fit it again without the data."""

import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.errors import InputError, ModelError
from terrain_classifier.methods.familiarity import strength
from terrain_classifier.methods.model import Model, pack
from terrain_classifier.training.forest import fit_forest
from terrain_classifier.training.patches import Patches
from terrain_classifier.training.recipe import Doubt, Head
from terrain_classifier.training.svm import fit_svm, grid_search

BANK = "bank.npz"
BANK_PATCHES, BANK_VALUES = 30_000, 4_000_000
SITE_DOUBT = 0.05
LEAST_FAMILIAR = 20  # patches


def with_head(model: Model, patches: Patches, weights: Array, options: Head, seed: int) -> Model:
    if len(np.unique(patches.allowed, axis=0)) < 2:
        raise InputError("the labelled patches all have one label; a classifier needs at least two")
    if options.kind == "svm":
        options = grid_search(patches, weights, options, seed)
    fit = fit_svm if options.kind == "svm" else fit_forest
    return model.changed(fit(patches, weights, options, seed), head=options.model_dump())


def with_doubt(model: Model, patches: Patches, options: Doubt) -> Model:
    """Doubt the listed classes where features are weaker than in all but a share of the training patches."""
    least = max(float(np.quantile(strength(patches.features), options.share)), 1e-9)
    return model.changed(familiar={c.name: least for c in model.manifest.classes if c.name in options.classes})


def familiar_with(model: Model, site: Patches, share: float = SITE_DOUBT) -> Model:
    """Stop doubting all but a share of the ground that a site has labelled."""
    familiar = dict(model.manifest.familiar)
    for entry, labelled in zip(model.manifest.classes, site.allowed.T, strict=True):
        if entry.name in familiar and labelled.sum() >= LEAST_FAMILIAR:
            weak = float(np.quantile(strength(site.features[labelled]), share))
            familiar[entry.name] = max(min(familiar[entry.name], weak), 1e-9)
    return model.changed(familiar=familiar)


def with_bank(model: Model, patches: Patches, weights: Array, seed: int) -> Model:
    """Keep a sample of the patches, at a byte a feature. Heavy patches are likelier to be kept."""
    count = min(BANK_PATCHES, BANK_VALUES // patches.features.shape[1])
    chance = np.minimum(count * weights / weights.sum(), 1) if len(patches) > count else np.ones(len(patches))
    kept = np.random.default_rng(seed).random(len(patches)) < chance
    bank = patches[kept]
    low = bank.features.min(axis=0)
    step = (bank.features.max(axis=0) - low) / 255 + np.float32(1e-12)
    arrays = {
        "levels": ((bank.features - low) / step).round().astype(np.uint8),
        "colours": (16 * bank.colours).round().astype(np.uint8),
        "weights": (weights / chance)[kept].astype(np.float32),
    }
    return model.changed({BANK: pack(**arrays, low=low, step=step, allowed=bank.allowed)})


def read_bank(model: Model) -> tuple[Patches, Array]:
    """Return the patches, and their weights with a mean of 1."""
    try:
        bank = model.arrays(BANK)
        patches = Patches(
            bank["levels"] * bank["step"] + bank["low"], bank["allowed"], bank["colours"] / np.float32(16)
        )
        return patches, bank["weights"] / bank["weights"].mean()
    except (KeyError, ValueError) as error:
        raise ModelError(f"{BANK} is not a bank of patches: {error!r}") from error
