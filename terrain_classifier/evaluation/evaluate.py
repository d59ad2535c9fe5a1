"""Running models over a bag or a data set, and holding their scores to a floor."""

from collections.abc import Sequence
from typing import Any

from terrain_classifier.common.settings import Settings
from terrain_classifier.errors import InputError, SettingsError
from terrain_classifier.evaluation.bags import evaluate_bag
from terrain_classifier.evaluation.files import evaluate_files
from terrain_classifier.evaluation.lineup import Lineup
from terrain_classifier.evaluation.run import Job, Run
from terrain_classifier.sources.bags.bag import Bag, bag_files
from terrain_classifier.sources.datasets.label_map import LabelMap


def _evaluate_one(job: Job, settings: Settings, lineup: Lineup) -> Run:
    labels = LabelMap([entry.name for entry in lineup.classes], job.labels)
    if bag_files(job.path):
        with Bag(job.path) as bag:
            run = evaluate_bag(job, settings, lineup, labels, bag)
    else:
        run = evaluate_files(job, settings, lineup, labels)

    scored = run.recorder.figures()["frames_with_truth"]
    if job.truth and not scored:
        raise InputError(
            f"{job.truth} labels no frame of the bag; {labels.complaint() or 'check its times, stamps or names'}"
        )
    if not (scored or run.drive or job.export):
        cause = labels.complaint() or "its labels are all empty or ignored"
        raise InputError(f"none of the {run.recorder.frames} images of {job.path} can be scored: {cause}")
    if labels.unmapped:
        run.warnings.append(f"not scored, because {labels.complaint()}")
    if labels.guesses:
        run.warnings.append(labels.guess_warning(scored))
    if scored and (lacking := lineup.lacking(settings.model)):
        run.warnings.append(f"{settings.model} lacks {', '.join(lacking)}, so pixels labelled so count against it")
    return run


def evaluate(job: Job, everyone: Sequence[Settings]) -> list[Run]:
    """Run each model in turn. Frames for labelling are chosen by the first."""
    lineup = Lineup([settings.model for settings in everyone])
    return [_evaluate_one(job, settings, lineup) for settings in everyone]


def shortfalls(figures: dict[str, Any], floors: dict[str, float]) -> list[str]:
    """Say which of mIoU, accuracy and the classes' IoUs are below their floors."""
    scores = figures["scores"]
    if floors and scores is None:
        raise SettingsError("--at-least needs true labels to score against; give --truth")
    values = {**scores["iou"], "miou": scores["miou"], "accuracy": scores["accuracy"]} if scores else {}
    if unknown_names := floors.keys() - values.keys():
        raise SettingsError(
            f"--at-least: there is no figure for {', '.join(unknown_names)}; there is for {', '.join(values)}"
        )
    return [
        f"{figures['model']}: {name} is {values[name]:.1f}, below {floor:g}"
        for name, floor in floors.items()
        if values[name] < floor
    ]
