"""Giving a model classes that have only a description."""

from collections.abc import Mapping

import numpy as np

from terrain_classifier.common.files import validate
from terrain_classifier.errors import ModelError, SettingsError
from terrain_classifier.methods.described import DESCRIBED
from terrain_classifier.methods.model import Model, pack
from terrain_classifier.training.describing.descriptions import Description, NewClass, knowledge
from terrain_classifier.training.describing.joint_embedding import Embedding, fit_joint_embedding, principal_axes
from terrain_classifier.training.heads import read_bank

SHARPNESS = 8  # a score ahead by the ranking margin of 1 is all but certain
MOST_CLAIMED = 0.03  # of the bank, where each claim is a false alarm


def stored_descriptions(model: Model) -> dict[str, NewClass]:
    """Return what users said of the classes that they added."""
    stored = model.manifest.training.get("descriptions", {})
    return {name: validate(NewClass, entry, "the model's descriptions", ModelError) for name, entry in stored.items()}


def with_described(model: Model, added: Mapping[str, NewClass], seed: int = 0) -> Model:
    """Store `added`, and make a described class of each that the model has not been trained on."""
    trained = [entry for entry in model.manifest.classes if not entry.described]
    guessed = {name: entry for name, entry in added.items() if name not in [c.name for c in trained]}
    training = model.manifest.training | {"descriptions": {name: entry.model_dump() for name, entry in added.items()}}
    classes = [*trained, *(entry.as_class(name, described=True) for name, entry in guessed.items())]
    model = Model(model.manifest, {name: data for name, data in model.parts.items() if name != DESCRIBED})
    model = model.changed(classes=classes, training=training)
    if not guessed:
        return model

    kinds = tuple(kind for kind in Embedding().kinds if all(entry.has(kind) for entry in guessed.values()))
    if not kinds:
        raise SettingsError(
            f"no image labels {', '.join(guessed)}, so give each a description, attributes and a parent"
        )
    said: dict[str, Description] = {**knowledge().classes, **added}
    known = [n for n, c in enumerate(classes) if c.name in said and all(said[c.name].has(kind) for kind in kinds)]
    if len(known) - len(guessed) < 4:
        raise SettingsError("describing a class needs a model with at least four classes of config/descriptions.yaml")

    bank = read_bank(model)[0]
    mean, matrix = principal_axes(bank.features[::4])
    theta, allowed = (bank.features - mean) @ matrix, np.pad(bank.allowed, ((0, 0), (0, len(guessed))))[:, known]
    entries = [said[classes[n].name] for n in known]
    weights, bonus = fit_joint_embedding(theta, allowed, entries, Embedding(kinds=kinds), seed)

    scores = theta @ weights
    behind = scores[:, : -len(guessed)].max(axis=1, keepdims=True) - scores[:, -len(guessed) :]
    bonuses = np.minimum(bonus, np.quantile(behind, MOST_CLAIMED, axis=0))
    bias = np.pad(bonuses, (len(known) - len(guessed), 0)) - mean @ matrix @ weights
    arrays = {"weights": SHARPNESS * matrix @ weights, "bias": SHARPNESS * bias}
    return model.changed({DESCRIBED: pack(**{name: value.astype(np.float32) for name, value in arrays.items()})})
