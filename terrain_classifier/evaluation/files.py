"""One model over a data set or, for `--export`, over photos or a video without labels."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.progress import progress
from terrain_classifier.common.settings import Settings
from terrain_classifier.errors import InputError, SettingsError
from terrain_classifier.evaluation.export import FOLDER, Export
from terrain_classifier.evaluation.lineup import Lineup
from terrain_classifier.evaluation.recorder import Recorder
from terrain_classifier.evaluation.run import Job, Run
from terrain_classifier.features.frame import PATCH, shrink
from terrain_classifier.methods.classifier import Classifier, Result
from terrain_classifier.sources.datasets import NoLabelsError, open_dataset, unlabelled_photos
from terrain_classifier.sources.datasets.folders import without_classless_folders
from terrain_classifier.sources.datasets.label_map import LabelMap, Truth
from terrain_classifier.sources.datasets.sample import SWATCH, Sample, is_swatch
from terrain_classifier.sources.frames import Complain, Complaints, Frames, open_frames, photo_frames
from terrain_classifier.sources.photos import is_outside


def _samples(job: Job, labels: LabelMap) -> list[Sample]:
    """Return the labelled images. With `--export` there need be none."""
    own_folders = [job.out / FOLDER] if is_outside(job.path, [job.out / FOLDER]) else []
    try:
        samples = open_dataset(job.path, own_folders)
    except NoLabelsError as error:
        if job.export:
            return []
        raise InputError(f"{error}. For photos or video without labels, use classify, or give --export") from None
    return without_classless_folders(samples, labels) if job.export else samples


@contextmanager
def _unlabelled(job: Job, samples: Sequence[Sample], complain: Complain, enough: int) -> Iterator[Frames]:
    if not job.export or (samples and job.path.is_file()):
        yield Frames(iter([]), 0)
    elif samples:
        paths = unlabelled_photos(job.path, samples, [job.out / FOLDER])
        yield Frames(photo_frames(paths, job.path, complain, enough), len(paths))
    else:
        with open_frames(job.path, None, complain, complain, (job.out / FOLDER,), enough) as frames:
            yield frames


def _filled(swatch: Array, columns: int) -> Array:
    """Fill a frame with a swatch, at the scale at which swatches are trained."""
    spare = columns * PATCH - SWATCH
    return np.pad(shrink(swatch, SWATCH, SWATCH), ((0, spare // 4), (0, spare), (0, 0)), mode="symmetric")


def evaluate_files(job: Job, settings: Settings, lineup: Lineup, labels: LabelMap) -> Run:
    """`--export` chooses from the photos that have no labels yet or, if there are none, from all."""
    if job.truth:
        raise SettingsError(f"--truth is for bags; {job.path} is read as a data set, which has its own labels")
    samples, warnings = _samples(job, labels), list[str]()
    classifier = Classifier.load(settings.model, settings.threads, settings.min_confidence)
    enough, title = classifier.enough_width, Path(settings.model).name

    def classify(name: str, rgb: Array, truth: Truth | None = None) -> Result:
        began = time.perf_counter()
        result = classifier.classify(rgb)
        recorder.add(name, recorder.frames, rgb, result, time.perf_counter() - began, truth)
        return result

    with _unlabelled(job, samples, Complaints(warnings.append), enough) as others:
        recorder = Recorder(classifier.manifest.classes, len(samples) + (others.count or 0), lineup.classes)
        source = others.recording or str(job.path.resolve())
        export = Export(job.out / FOLDER, source, job.export, others.count or len(samples)) if job.export else None
        for sample in progress(samples, title, "image"):
            rgb, annotation = sample.read(enough)
            name = sample.image.relative_to(job.path) if job.path in sample.image.parents else Path(sample.image.name)
            if is_small := is_swatch(rgb, annotation.values):
                rgb = _filled(rgb, classifier.manifest.columns)
            result = classify(str(name), rgb, labels.apply(annotation))
            if export and others.count == 0 and not is_small:
                export.offer(str(name.with_suffix("")), result, sample.photo)
        for frame in progress(others.frames, title, "image", others.count):
            result = classify(frame.name, frame.rgb)
            if export:
                export.offer(frame.name, result, frame.full_rgb)
    if not recorder.frames:
        raise InputError(f"no image of {job.path} could be read: {'; '.join(warnings)}")
    return Run(settings.model, recorder, export, warnings)
