"""Running one model over a bag or a data set."""

import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.diagnostics import Problem, Report
from terrain_classifier.common.limits import MAX_MAP_CELLS
from terrain_classifier.common.progress import progress
from terrain_classifier.common.settings import Settings
from terrain_classifier.errors import InputError, SettingsError
from terrain_classifier.evaluation.recorder import Recorder, Thinned
from terrain_classifier.evaluation.replay import Labelled, Replay
from terrain_classifier.evaluation.timeline import Timeline
from terrain_classifier.features.frame import PATCH, shrink
from terrain_classifier.geometry.grid import Grid
from terrain_classifier.methods.classifier import Classifier
from terrain_classifier.sources.bags.bag import Bag, bag_files
from terrain_classifier.sources.bags.topics import Choice, wire
from terrain_classifier.sources.datasets import open_dataset
from terrain_classifier.sources.datasets.label_map import LabelMap
from terrain_classifier.sources.datasets.sample import SWATCH, is_swatch
from terrain_classifier.sources.frames import frame_name
from terrain_classifier.sources.truth import open_truth, truth_topic

OVERVIEW_CELLS = 10**6


@dataclass(frozen=True)
class Job:
    """What to evaluate. The topics are found if they are not named."""

    path: Path
    truth: str | None = None
    labels: str | None = None
    topics: Choice = field(default_factory=Choice)
    export: int = 0


@dataclass
class Run:
    model: str
    recorder: Recorder
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    drive: dict[str, Any] = field(default_factory=dict)  # figures that only a bag has
    ticks: Thinned = field(default_factory=Thinned)  # time, x, y, gait and speed
    timeline: Timeline | None = None
    ground: Grid | None = None  # all that was mapped
    ground_overview: Grid | None = None  # the same, coarse enough to draw
    heights: Array | None = None  # in the cells of the overview, with a range sensor
    costmap: Grid | None = None  # the last that the node would have published

    def figures(self) -> dict[str, Any]:
        return {"model": self.model, **self.recorder.figures(), **self.drive, "warnings": self.warnings}


def _evaluate_bag(job: Job, settings: Settings, bag: Bag) -> tuple[Run, LabelMap]:
    wiring = wire(bag, job.topics, settings, other_than=truth_topic(bag, job.truth))
    several = len(wiring.images) > 1
    if job.truth and several:
        raise InputError(f"--truth labels one camera; name it with --image: {', '.join(wiring.images)}")
    replay, expected = Replay(bag, wiring, settings), sum(bag.counts[topic] for topic in wiring.images)
    pipeline, truth = replay.pipeline, open_truth(bag, job.truth) if job.truth else None
    labels, timeline = LabelMap(pipeline.classifier.classes, job.labels), Timeline()
    run = Run(settings.model, Recorder(pipeline.classes, expected, job.export), timeline=timeline)
    gaits, problems = Counter[str](), Counter[tuple[Problem, str]]()
    reports: dict[tuple[Problem, str], Report] = {}

    def images() -> Iterator[Labelled]:
        for item in replay:
            if isinstance(item, Labelled):
                yield item
                continue
            run.costmap, advice, elapsed = item.costmap, item.advice, replay.now - (replay.start or 0)
            run.ticks.offer((elapsed, *item.position, advice.gait, advice.speed))
            timeline.add(elapsed, item.position, advice)
            gaits[advice.gait] += 1
            reports.update(current := {(report.problem, report.sensor): report for report in item.reports})
            problems.update(current.keys())

    for item in progress(images(), Path(settings.model).name, "frame", expected):
        moment = item.moment
        annotation = truth(moment) if truth else None
        known = labels.apply(annotation) if annotation else None
        name = f"{item.camera.name}/" * several + frame_name(moment.number)
        run.recorder.add(name, moment.time - moment.start, item.rgb, item.result, item.seconds, known, item.camera.name)
    if not run.recorder.frames:
        causes = [report.detail for report in reports.values() if report.problem == Problem.BAD_IMAGE]
        raise InputError(f"no image on {', '.join(wiring.images)} could be read: {'; '.join(causes or bag.warnings)}")

    terrain, ticks = pipeline.terrain, sum(gaits.values())
    run.ground, run.ground_overview = pipeline.whole_grid(MAX_MAP_CELLS), pipeline.whole_grid(OVERVIEW_CELLS)
    if pipeline.range_sensors and (overview := run.ground_overview):
        points, run.heights = pipeline.cloud(), np.full(overview.values.shape, np.nan)
        columns, rows = (np.array([points["x"], points["y"]]).T - overview.origin).T // overview.resolution
        run.heights[rows.astype(int), columns.astype(int)] = points["z"]
    run.drive = {
        "topic": ", ".join(wiring.images),
        "range_topics": wiring.depth + wiring.points,
        "seconds": replay.now - (replay.start or 0),
        "unreadable_frames": replay.unreadable,
        "label_changes": 100 * terrain.changes / terrain.revisits if terrain.revisits else None,
        "gait_shares": {gait: 100 * gaits[gait] / ticks for gait in pipeline.profile.gaits},
    }
    run.notes = wiring.notes
    run.warnings = list(bag.warnings)
    for (problem, sensor), count in problems.items():
        where = f" ({sensor})" if sensor and len(pipeline.streams) > 1 else ""
        run.warnings.append(
            f"{problem.value}{where}, {count / ticks:.0%} of the time: {reports[problem, sensor].detail}"
        )
    if terrain.has_forgotten:
        run.warnings.append("the map outgrew map_memory, so it lacks the ground farthest from the drive's end")
    if run.ground and run.ground.resolution > settings.resolution:
        run.warnings.append(f"the drive spans so much ground that map.yaml has cells of {run.ground.resolution:g} m")
    return run, labels


def _evaluate_dataset(job: Job, settings: Settings) -> tuple[Run, LabelMap]:
    if job.truth:
        raise SettingsError(f"--truth is for bags; {job.path} is read as a data set, which has its own labels")
    samples = open_dataset(job.path)
    classifier = Classifier.load(settings.model, settings.threads, settings.min_confidence)
    labels = LabelMap(classifier.classes, job.labels)
    run = Run(settings.model, Recorder(classifier.manifest.classes, len(samples), job.export))
    for number, sample in enumerate(progress(samples, Path(settings.model).name, "image")):
        rgb, annotation = sample.read()
        if is_swatch(rgb, annotation.values):  # fill a frame with it, at the scale at which swatches are trained
            spare = classifier.manifest.columns * PATCH - SWATCH
            rgb = np.pad(shrink(rgb, SWATCH, SWATCH), ((0, spare // 4), (0, spare), (0, 0)), mode="symmetric")
        began = time.perf_counter()
        result = classifier.classify(rgb)
        name = str(sample.image.relative_to(job.path)) if job.path in sample.image.parents else sample.image.name
        run.recorder.add(name, number, rgb, result, time.perf_counter() - began, labels.apply(annotation))
    return run, labels


def evaluate(job: Job, settings: Settings) -> Run:
    if bag_files(job.path):
        with Bag(job.path) as bag:
            run, labels = _evaluate_bag(job, settings, bag)
    else:
        run, labels = _evaluate_dataset(job, settings)
    if labels.unmapped:
        run.warnings.append(f"not scored, because {labels.complaint()}")
    if job.truth and not run.recorder.figures()["frames_with_truth"]:
        raise InputError(
            f"{job.truth} labels no frame of the bag; {labels.complaint() or 'check its times, stamps or names'}"
        )
    return run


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
