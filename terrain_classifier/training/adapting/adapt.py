"""What `adapt` does, from top to bottom."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from terrain_classifier.common.classes import UNKNOWN_NAME, TerrainClass
from terrain_classifier.common.settings import Settings
from terrain_classifier.errors import InputError, SettingsError
from terrain_classifier.methods.classifier import Classifier
from terrain_classifier.methods.model import Model
from terrain_classifier.sources.datasets.label_map import LabelMap, Truth, canonical
from terrain_classifier.sources.frames import Complain
from terrain_classifier.training.adapting.checks import LEAST_PATCHES
from terrain_classifier.training.adapting.learning import Learner, Lesson
from terrain_classifier.training.adapting.reading import Inputs, read_site
from terrain_classifier.training.adapting.samples import Sample
from terrain_classifier.training.adapting.site import Site
from terrain_classifier.training.adapting.teaching import with_teacher
from terrain_classifier.training.describing.descriptions import NewClass
from terrain_classifier.training.describing.extend import stored_descriptions, with_described
from terrain_classifier.training.extra import UnavailableError

OTHER_WAYS = "Without the teacher, adapt needs labelled images, or a bag with a calibration and odometry or range"


@dataclass(frozen=True)
class Adaptation:
    """`model` is None if the new one measures worse. The notes say what happened, and why."""

    model: Model | None
    notes: list[str]
    lesson: Lesson | None = None


def _signals(samples: Sequence[Sample]) -> list[str]:
    """Say what there is to learn from, besides the teacher."""
    counts = {
        "patches that the robot drove over": sum(sample.driven.sum() for sample in samples),
        "patches that were also seen from near": sum(sample.seen_nearer.sum() for sample in samples),
        "patches that range shows to be tall": sum(sample.tall.sum() for sample in samples),
    }
    labelled = sum(sample.is_labelled for sample in samples)
    found = [f"{count:,} {name}" for name, count in counts.items() if count >= LEAST_PATCHES]
    return [f"your labels on {labelled} of them"] * bool(labelled) + found


def _taught(samples: list[Sample], site: Site, use_teacher: bool) -> list[Sample]:
    """Add the teacher's opinion. Where it cannot be had, any other signal is still worth learning from."""
    try:
        if use_teacher:
            return with_teacher(samples, site.classifier.classes)
    except UnavailableError as error:
        if not _signals(samples):
            raise UnavailableError(f"{error}. {OTHER_WAYS}") from error
        site.warn(f"going on without the teacher: {error}")
    if not _signals(samples):
        raise InputError(f"there is nothing to learn from. {OTHER_WAYS}")
    return samples


def _learn(
    model: Model, site: Site, new: Mapping[str, TerrainClass], use_teacher: bool, seed: int
) -> tuple[Lesson, str]:
    """Fit the model's classes, and those of `new` that the site labels. Say what it learned from."""
    samples = [*site.labelled.samples, *site.varied.samples]
    kept = np.any([sample.frame.truth.sets.any(axis=0) for sample in samples], axis=0)
    kept[: len(model.manifest.classes)] = True
    classes = [entry for entry, keep in zip([*model.manifest.classes, *new.values()], kept, strict=True) if keep]
    samples = [
        replace(s, frame=replace(s.frame, truth=Truth(s.frame.truth.values, s.frame.truth.sets[:, kept])))
        for s in samples
    ]
    samples = _taught(samples, site, use_teacher)
    lesson = Learner(model, samples, classes, site.is_passable, seed).learn()
    teacher = [f"the teacher, with a weight of {lesson.teacher_weight:.0%} against the model"] * bool(
        lesson.teacher_weight
    )
    return lesson, f"Used {len(samples)} image{'s' * (len(samples) > 1)}: {'; '.join(_signals(samples) + teacher)}."


def _measured(lesson: Lesson) -> list[str]:
    notes = [f"On images held out of trial fits, {measure}." for measure in lesson.on_site]
    if not lesson.has_accuracy:
        reason = "too few labelled images to hold one out" if lesson.is_labelled else "no labels"
        notes.append(f"With {reason}, accuracy is not known, so look at the pictures.")
    if lesson.in_bank:
        worst = min(lesson.in_bank, key=lambda measure: measure.after - measure.before)
        notes.append(f"On the model's training patches, at worst the recall of {worst}.")
    return notes


def adapt_model(
    model: Model,
    inputs: Inputs,
    added: Mapping[str, NewClass],
    settings: Settings,
    warn: Complain,
    use_teacher: bool = True,
    may_copy: bool = True,
    seed: int = 0,
) -> Adaptation:
    """Learn a site, and add classes. A described class that the site labels becomes a trained one.

    If a site without labels gives a worse model, the result is the old one, or none unless `may_copy`.
    """
    trained = [entry.name for entry in model.manifest.classes if not entry.described]
    if known := [name for name in added if canonical(name) in map(canonical, [*trained, UNKNOWN_NAME])]:
        raise SettingsError(
            f"the model already has {', '.join(known)}; change a cost in a profile, or with costs.CLASS"
        )
    said, notes, lesson = {**stored_descriptions(model), **added}, [], None
    if inputs.paths:
        model = with_described(model, {})
        new = {name: entry.as_class(name, described=False) for name, entry in said.items() if name not in trained}
        site = Site(Classifier(model), LabelMap([*trained, *new], inputs.labels), list(new.values()), settings, warn)
        read_site(inputs, site)
        lesson, used = _learn(model, site, new, use_teacher, seed)
        notes = [*site.notes, used]
        if not lesson.faults:
            model, notes = lesson.model, notes + _measured(lesson)
        else:
            notes.append(f"The adapted model measures worse: {'; '.join(lesson.faults)}.")
            if lesson.is_labelled or not may_copy:
                return Adaptation(None, notes, lesson)
            notes.append(
                "So it was dropped, and the model that is written is unchanged. Label a few images to do better."
            )
    model = with_described(model, said, seed)
    notes += [
        f"Added {entry.name}, from {'its description, so it is a guess' if entry.described else 'labelled frames'}."
        for entry in model.manifest.classes
        if entry.name not in trained and (entry.name in added or not entry.described)
    ]
    training = model.manifest.training
    model = model.changed(training=training | {"adaptations": [*training.get("adaptations", []), *notes]})
    return Adaptation(model, notes, lesson)
