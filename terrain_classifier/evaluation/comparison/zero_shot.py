"""The study of `joint_embedding`: three classes are held out, and then recognised from their descriptions."""

from collections.abc import Sequence
from itertools import combinations
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Field

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.files import Document, replacing
from terrain_classifier.errors import InputError
from terrain_classifier.methods.classifier import open_extractor
from terrain_classifier.training.corpus import Frame
from terrain_classifier.training.describing.descriptions import knowledge
from terrain_classifier.training.describing.joint_embedding import (
    Embedding,
    fit_joint_embedding,
    harmonic_mean,
    mean_recall,
    principal_axes,
)
from terrain_classifier.training.patches import draw_views
from terrain_classifier.training.recipe import Recipe
from terrain_classifier.training.train import fingerprint, fit_extractor

TEACHER = "facebook/dinov2-base"
FISHER = {
    "method": "bovw",
    "views": 0,
    "bovw": {"encoding": "fv", "codebook": "gmm", "words": 16, "step": 4, "power": True},
}


class ZeroShot(Document):
    method: Literal["joint_embedding"]
    features: tuple[Literal["network", "teacher", "fisher"], ...] = Field(("network",), min_length=1)
    embedding: Embedding = Embedding()
    shuffled: bool = False  # the control: each class gets another's description
    seed: int = 0


def _features(frames: Sequence[Frame], kind: str, work: Path) -> Array:
    """Return one vector an image. No terrain label goes into any kind."""
    path = work / f"{fingerprint([Frame(f.rgb, f.truth, f.source) for f in frames], kind)}.npy"
    if not path.exists():
        if kind == "network":
            from terrain_classifier.training.network.backbone import imagenet_features

            features = imagenet_features([frame.rgb for frame in frames])
        elif kind == "teacher":
            from terrain_classifier.training.network.tokens import teacher_tokens

            grids = teacher_tokens(TEACHER, frames, work / "teacher")
            features = np.array([grid.mean(axis=(0, 1), dtype=np.float32) for grid in grids])
        else:
            recipe = Recipe.model_validate(FISHER | {"classes": [{"name": "a"}, {"name": "b"}]})
            extract = open_extractor(
                fit_extractor(frames, draw_views(frames, recipe, np.random.default_rng(0)), recipe, work)
            )
            features = np.array([extract(frame.working(recipe.columns)).mean(axis=(0, 1)) for frame in frames])
        with replacing(path) as scratch:
            np.save(scratch, features)
    return np.asarray(np.load(path))


def zero_shot(
    frames: Sequence[Frame], names: Sequence[str], options: ZeroShot, repeat: int, work: Path
) -> dict[str, float]:
    """Score the `repeat`-th triple of classes. Seen classes are tested on their held-out frames."""
    if strangers := [name for name in names if name not in knowledge().classes]:
        raise InputError(f"config/descriptions.yaml does not describe {', '.join(strangers)}")
    if len(names) < 7 or not all(frame.is_swatch for frame in frames):
        raise InputError("this study needs a folder per class, for at least seven classes")
    triples = np.random.default_rng(options.seed).permutation(list(combinations(range(len(names)), 3)))
    unseen = np.isin(np.arange(len(names)), triples[repeat % len(triples)])
    entries = [knowledge().classes[name] for name in names]
    if options.shuffled:
        entries = [entries[n] for n in np.random.default_rng([options.seed, repeat]).permutation(len(entries))]

    allowed = np.array([frame.truth.sets[0] for frame in frames])
    test = np.array([frame.held_out for frame in frames]) | allowed[:, unseen].any(axis=1)
    parts = [_features(frames, kind, work) for kind in options.features]
    features = np.hstack([part / np.sqrt(part[~test].var(axis=0).sum()) for part in parts])
    mean, matrix = principal_axes(features[~test])
    theta = (features - mean) @ matrix
    weights, bonus = fit_joint_embedding(theta[~test], allowed[~test], entries, options.embedding, options.seed)
    scores, seen = theta[test] @ weights, ~unseen & allowed[test].any(axis=0)
    return {
        "unseen accuracy": mean_recall(scores, allowed[test], unseen, unseen),
        "harmonic mean": harmonic_mean(scores + bonus * unseen, allowed[test], seen, unseen),
    }
