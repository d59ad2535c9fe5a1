"""Running a study. Every result is saved as it comes, so an interrupted run goes on where it stopped."""

import json
from collections import defaultdict
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from terrain_classifier.common.files import locate, replacing, validate
from terrain_classifier.common.progress import progress
from terrain_classifier.errors import InputError, SettingsError
from terrain_classifier.evaluation.comparison.study import Study
from terrain_classifier.evaluation.comparison.supervised import Trainer
from terrain_classifier.evaluation.comparison.zero_shot import ZeroShot, zero_shot
from terrain_classifier.evaluation.plots import trade_off_plot
from terrain_classifier.evaluation.report import write_page
from terrain_classifier.sources.datasets.label_map import LabelMap
from terrain_classifier.sources.frames import Complain
from terrain_classifier.training.corpus import Frame, read_frames, split_frames
from terrain_classifier.training.recipe import Recipe, read_classes, resolved
from terrain_classifier.training.sites import classes_in
from terrain_classifier.training.train import fingerprint

SOURCE = "data"


def _split(frames: Sequence[Frame], groups: Sequence[str], kind: str, share: float, seed: int) -> list[Frame]:
    split = split_frames(frames, groups if kind == "grouped" else [str(n) for n in range(len(frames))], share, seed)
    if not any(frame.held_out and frame.truth.sets.any() for frame in split):
        raise InputError("there are too few groups of frames to hold some out")
    return split


def _summary(name: str, results: dict[str, list[float]]) -> dict[str, Any]:
    times = [value for key in list(results) if key.endswith("milliseconds") for value in results.pop(key)]
    scores = {key: {"mean": np.mean(v), "spread": np.std(v, ddof=len(v) > 1), "runs": v} for key, v in results.items()}
    return {"name": name, "scores": scores, "milliseconds": float(np.median(times)) if times else None}


def compare(data: Path, labels: str | None, study: Study, out: Path, budget: float, warn: Complain) -> dict[str, Any]:
    """Write the report, and the best recipe within `budget` milliseconds a frame. Return the report's figures."""
    classes = classes_in(data, labels, read_classes("terrain"))
    label_file = labels and str(locate(labels, "config/labels", ".yaml").resolve())
    on_data = {
        "classes": [c.model_dump(mode="json", exclude_defaults=True) for c in classes],
        "sources": {SOURCE: {"labels": label_file} if labels else {}},
    }
    contents = {name: resolved(content) for name, content in study.candidates()}
    recipes = {
        name: validate(ZeroShot, content, name)
        if content.get("method") == "joint_embedding"
        else validate(Recipe, content | on_data, name)
        for name, content in contents.items()
    }
    if len({type(recipe) for recipe in recipes.values()}) > 1:
        raise SettingsError("joint_embedding is scored in another way, so it cannot share a study with other methods")

    names = [entry.name for entry in classes]
    frames, groups = read_frames(data, LabelMap(names, labels), SOURCE, warn)
    chosen = np.sort(np.random.default_rng(0).permutation(len(frames))[: study.sample])
    frames, groups = [frames[n] for n in chosen], [groups[n] for n in chosen]
    splits = {
        key: _split(frames, groups, key[0], study.test_share, key[1])
        for key in product(study.splits, range(study.repeats))
    }
    prints = {key: fingerprint(split) for key, split in splits.items()}

    work = out / "cache"
    train, results = Trainer(work), defaultdict[str, dict[str, list[float]]](lambda: defaultdict(list))
    for (kind, repeat), name in progress(list(product(splits, recipes)), "comparing", "fit"):
        recipe, split = recipes[name], splits[kind, repeat]
        saved = work / f"{fingerprint([], prints[kind, repeat], str(repeat), recipe.model_dump_json())}.json"
        if not saved.exists():
            if isinstance(recipe, ZeroShot):
                scores = zero_shot(split, names, recipe, repeat, work)
            else:
                scores = train(split, Recipe.model_validate(dict(recipe) | {"seed": dict(recipe)["seed"] + repeat}))
            with replacing(saved) as scratch:
                scratch.write_text(json.dumps(scores))
        for key, value in json.loads(saved.read_text()).items():
            results[name][f"{kind} {key}" if len(study.splits) > 1 else key].append(value)

    rows = [_summary(name, results[name]) for name in recipes]
    first = [next(iter(row["scores"].values())) for row in rows]
    times = [row["milliseconds"] for row in rows]
    fitting = [
        (score["mean"], row["name"]) for row, score, ms in zip(rows, first, times, strict=True) if ms and ms <= budget
    ]
    best = max(fitting)[1] if fitting else None
    if best:
        with replacing(out / "best.yaml") as scratch:
            scratch.write_text(yaml.safe_dump(contents[best] | on_data, sort_keys=False, allow_unicode=True), "utf-8")
    figures = {
        "input": str(data),
        "images": len(frames),
        "repeats": study.repeats,
        "budget": budget,
        "best": best,
        "recipes": rows,
    }
    plot = (
        trade_off_plot(times, [s["mean"] for s in first], [s["spread"] for s in first], budget) if all(times) else None
    )
    write_page(out, "comparison", figures, plot=plot)
    return figures
