"""From a recipe and labelled frames to a model."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from terrain_classifier.common.files import replacing
from terrain_classifier.errors import InputError
from terrain_classifier.methods.bovw import CODEBOOK
from terrain_classifier.methods.classifier import open_extractor
from terrain_classifier.methods.cnn_forest import NETWORK
from terrain_classifier.methods.dca_svm import FUSION
from terrain_classifier.methods.model import Manifest, Model
from terrain_classifier.training.calibration import Trial
from terrain_classifier.training.codebooks import fit_codebook
from terrain_classifier.training.corpus import Frame
from terrain_classifier.training.extra import needing_the_extra
from terrain_classifier.training.fusion import fit_fusion
from terrain_classifier.training.heads import with_bank, with_doubt, with_head
from terrain_classifier.training.patches import LabelledView, Patches, draw_views, sample_patches
from terrain_classifier.training.recipe import Recipe
from terrain_classifier.training.softmax import balancing_weights

# For each method: the extractor's file, and the parts of a recipe that it depends on beyond `SHARED`.
EXTRACTORS = {
    "cnn_forest": (NETWORK, {"network"}),
    "dca_svm": (FUSION, {"fusion", "views", "plain"}),
    "bovw": (CODEBOOK, {"bovw", "views", "plain"}),
}
SHARED = {"method", "classes", "sources", "seed", "columns", "subclasses", "augment", "labelling", "weights"}


def fingerprint(frames: Sequence[Frame], *texts: str) -> str:
    """Return a name that changes with the frames, their labels or the texts."""
    digest = hashlib.sha1("\n".join(texts).encode())
    for frame in frames:
        for array in (frame.rgb[::4, ::4], frame.truth.values[::2, ::2], frame.truth.sets, np.array(frame.held_out)):
            digest.update(array.tobytes())
    return digest.hexdigest()[:16]


def _fit_network(frames: Sequence[Frame], recipe: Recipe, checkpoint: Path) -> bytes:
    with needing_the_extra("training a network"):
        from terrain_classifier.training.network.fit import exported, fit_network

        return exported(fit_network(frames, recipe, checkpoint), frames, recipe)


def taught(frames: Sequence[Frame], recipe: Recipe, work: Path) -> Sequence[Frame]:
    """Return the frames with a teacher's labels if a source has none, and with its hints if a network wants them."""
    labelling = recipe.labelling if any(source.unlabelled for source in recipe.sources.values()) else None
    imitated = recipe.network.teacher if recipe.method == "cnn_forest" else None
    if not (labelling or imitated):
        return frames
    with needing_the_extra("the teacher"):
        from terrain_classifier.training.network.teacher import Teacher

        if labelling:
            teacher = Teacher(labelling.teacher, frames, recipe, work / "teacher", labelling.clusters)
            frames = teacher.labelled(frames, labelling)
        if imitated and not (labelling and labelling.teacher == imitated):
            teacher = Teacher(imitated, frames, recipe, work / "teacher")
        return teacher.hinted(frames) if imitated else frames


def fit_extractor(frames: Sequence[Frame], views: list[LabelledView], recipe: Recipe, work: Path) -> Model:
    """Return a model without a head. The result, and a network's checkpoints, are kept in `work`."""
    part, sections = EXTRACTORS[recipe.method]
    cached = work / f"{fingerprint(frames, recipe.model_dump_json(include=SHARED | sections))}-{part}"
    if not cached.exists():
        if recipe.method == "cnn_forest":
            data = _fit_network(frames, recipe, cached.with_suffix(".pt"))
        else:
            data = (fit_fusion if recipe.method == "dca_svm" else fit_codebook)(views, recipe)[part]
        with replacing(cached) as scratch:
            scratch.write_bytes(data)
    options = {
        "cnn_forest": recipe.network.model_dump(include={"channels"}),
        "dca_svm": recipe.fusion.model_dump(),
        "bovw": recipe.bovw.model_dump(),
    }[recipe.method]
    manifest = Manifest(method=recipe.method, classes=recipe.classes, columns=recipe.columns, features=options)
    return Model(manifest, {part: cached.read_bytes()})


def fit_features(frames: Sequence[Frame], recipe: Recipe, work: Path) -> tuple[Model, Patches]:
    """Fit the extractor on the frames that are not held out, and return it with patches to fit a head on."""
    training: Sequence[Frame] = [frame for frame in frames if not frame.held_out]
    if not any(frame.truth.sets.any() for frame in training):
        raise InputError("no frame has a label to train on")
    training, rng = taught(training, recipe, work), np.random.default_rng(recipe.seed)
    views = draw_views(training, recipe, rng)
    model = fit_extractor(training, views, recipe, work)
    return model, sample_patches(views, open_extractor(model), -(-recipe.patches // len(views)), rng)


def train(frames: Sequence[Frame], recipe: Recipe, work: Path) -> Model:
    """Fit a model, then calibrate and score it on the held-out frames."""
    model, patches = fit_features(frames, recipe, work)
    weights = balancing_weights(patches.allowed, recipe.head.balance)
    model = with_bank(with_head(model, patches, weights, recipe.head, recipe.seed), patches, weights, recipe.seed)
    model = with_doubt(model, patches, recipe.head.doubt)

    trial = Trial(model, [frame for frame in frames if frame.held_out])
    temperature = trial.temperature()
    counts = Counter((frame.source, frame.held_out) for frame in frames)
    sources = {
        name: {"frames": counts[name, False], "held_out": counts[name, True], "credit": source.credit}
        for name, source in recipe.used_sources.items()
    }
    unused = {"classes", "sources", "network", "fusion", "bovw"} - EXTRACTORS[recipe.method][1]
    return model.changed(
        temperature=temperature,
        training={"sources": sources, "recipe": recipe.model_dump(mode="json", exclude=unused)},
        scores={name: scores for name in sources if (scores := trial.scores(temperature, name))},
    )
