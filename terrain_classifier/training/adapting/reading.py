"""Reading a site from bags, videos, photos and data sets."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from terrain_classifier.common.progress import progress
from terrain_classifier.errors import InputError, SettingsError
from terrain_classifier.sources.bags.bag import Bag, bag_files
from terrain_classifier.sources.bags.topics import Choice, camera_topic, wire
from terrain_classifier.sources.datasets import NoLabelsError, open_dataset, unlabelled_photos
from terrain_classifier.sources.datasets.folders import without_classless_folders
from terrain_classifier.sources.datasets.groups import group_frames
from terrain_classifier.sources.datasets.sample import Sample
from terrain_classifier.sources.frames import open_frames, photo_frames
from terrain_classifier.sources.truth import open_truth, truth_topic
from terrain_classifier.training.adapting.drive import DriveReader
from terrain_classifier.training.adapting.site import Site
from terrain_classifier.training.corpus import WIDEST

MOST_LOOKED_AT = 1500  # frames of a video


@dataclass(frozen=True)
class Inputs:
    """What a user gave. `truths` belong to the bag, and `labels` names a label map."""

    paths: Sequence[Path]
    truths: Sequence[str] = ()
    labels: str | None = None
    topics: Choice = Choice()  # noqa: RUF009 (it is frozen)


def _read_bag(path: Path, inputs: Inputs, site: Site) -> None:
    with Bag(path) as bag:
        label_topic = next(filter(None, (truth_topic(bag, name) for name in inputs.truths)), None)
        wiring = wire(bag, inputs.topics, site.settings, label_topic)
        if inputs.truths and not (inputs.topics.images or site.settings.images):
            camera_topic(bag, None, label_topic)  # refuses to guess which of several cameras the labels are of
        truths = [open_truth(bag, name, wiring.images[0]) for name in inputs.truths]
        before = site.labelled.offered
        DriveReader(bag, wiring, truths, site).read()
        if truths and site.labelled.offered == before and not (site.labels.unmapped or site.labels.guesses):
            raise InputError(f"{', '.join(inputs.truths)} labels no frame of the bag")
        site.notes += wiring.notes
        for warning in bag.warnings:
            site.warn(warning)


def _labelled_samples(path: Path, inputs: Inputs, site: Site) -> list[Sample]:
    """Return a data set's samples, or none if it only holds photos. They may be in folders that name no class."""
    try:
        samples = open_dataset(path)
    except NoLabelsError:
        if inputs.labels and not inputs.truths and len(inputs.paths) == 1:
            raise
        return []
    if inputs.labels or without_classless_folders(samples, site.labels):
        return samples  # all of them, since a folder beside those of classes is a label that needs a class
    site.warn(f"no folder in {path} is named after a class, so its photos count as unlabelled")
    return []


def _read_data_set(path: Path, samples: list[Sample], site: Site) -> None:
    groups, labelled = group_frames([sample.image for sample in samples]), []
    for sample, group in zip(progress(samples, "reading", "image"), groups, strict=True):
        if truth := site.truth_of(sample.annotate()):
            site.offer_labelled(sample.image.name, truth, partial(lambda s: s.read(WIDEST)[0], sample), group)
            labelled.append(sample)
    photos = unlabelled_photos(path, labelled)
    for frame in progress(photo_frames(photos, path, site.complain, WIDEST), "reading", "image", len(photos)):
        site.offer_unlabelled(frame.name, frame.rgb)


def _read_photos(path: Path, site: Site) -> None:
    with open_frames(path, None, site.complain, site.warn, enough=WIDEST) as frames:
        every = (frames.count or 0) // MOST_LOOKED_AT + 1 if frames.recording else 1
        for number, frame in enumerate(progress(frames.frames, "reading", "image", frames.count)):
            if number % every == 0:
                site.offer_unlabelled(frame.name, frame.rgb)


def read_site(inputs: Inputs, site: Site) -> None:
    """Gather every input's images in `site`. A label that maps to no class is an error, since it would go unlearned."""
    if inputs.truths and sum(bool(bag_files(path)) for path in inputs.paths) != 1:
        raise SettingsError("--truth labels the frames of one bag, so give exactly one; a data set needs no --truth")
    for path in inputs.paths:
        if bag_files(path):
            _read_bag(path, inputs, site)
        elif samples := _labelled_samples(path, inputs, site):
            _read_data_set(path, samples, site)
        else:
            _read_photos(path, site)
        if site.labels.unmapped:
            raise InputError(f"{path}: {site.labels.complaint()}")
    if site.labels.guesses:
        site.warn(f"{site.labels.guesses} images have only a model's uncorrected guess, so they count as unlabelled")
    if not (site.labelled.samples or site.varied.samples):
        raise InputError("no image could be read that shows anything; they are dark, blown out, covered or damaged")
