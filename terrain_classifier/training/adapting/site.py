"""The images of a site, as they are gathered."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.classes import MAX_COST, Handling, TerrainClass
from terrain_classifier.common.settings import Settings
from terrain_classifier.methods.classifier import Classifier
from terrain_classifier.policy.profile import Profile, read_profile
from terrain_classifier.sources.datasets.label_map import LabelMap, Truth
from terrain_classifier.sources.datasets.sample import Annotation
from terrain_classifier.sources.frames import Complain, Complaints
from terrain_classifier.training.adapting.samples import (
    LabelledImages,
    Sample,
    VariedImages,
    look,
    make_sample,
    unlabelled_frame,
)
from terrain_classifier.training.corpus import make_frame

PLANTS = "vegetation"
UNPRICED = Handling(cost=MAX_COST, speed=1)  # of a class that the profile lacks


class Site:
    """`classifier` is the model before adapting. `labels` has its classes first, and then the `new` ones."""

    def __init__(
        self, classifier: Classifier, labels: LabelMap, new: Sequence[TerrainClass], settings: Settings, warn: Complain
    ) -> None:
        self.classifier, self.labels, self.settings = classifier, labels, settings
        self.warn, self.complain = warn, Complaints(warn)
        self.notes: list[str] = []  # on what was taken or left out unasked
        self.varied, self.labelled = VariedImages(), LabelledImages()
        classes = [c.model_copy(update={"handling": c.handling or UNPRICED}) for c in classifier.manifest.classes]
        self.profile = Profile(read_profile(settings.profile, [*classes, *new]), [*classes, *new], settings)
        self.is_ground = np.array([entry.role == "ground" for entry in classes])
        self.is_plant = np.array([entry.name == PLANTS for entry in classes])

    @property
    def is_passable(self) -> Array:
        """Which of the model's classes are ground that the robot's profile does not take for a hazard."""
        passable = self.is_ground & (self.profile.costs[: len(self.is_ground)] < self.profile.hazard_cost)
        return passable if passable.any() else self.is_ground

    def truth_of(self, annotation: Annotation | None) -> Truth | None:
        """Return what a user labelled. A model's guess that nobody has corrected is no label."""
        if annotation is None:
            return None
        truth = self.labels.apply(annotation)
        return truth if truth.sets.any() and not annotation.is_guess else None

    def offer_unlabelled(self, name: str, rgb: Array) -> None:
        frame = unlabelled_frame(rgb, len(self.labels.classes))
        result, vector = look(self.classifier, frame.working(self.classifier.manifest.columns))
        self.varied.offer(result, vector, lambda: make_sample(name, frame, result))

    def offer_labelled(self, name: str, truth: Truth, read: Callable[[], Array], group: str = "") -> None:
        def make() -> Sample:
            frame = make_frame(read(), truth, "site")
            result = look(self.classifier, frame.working(self.classifier.manifest.columns))[0]
            return replace(make_sample(name, frame, result), group=group)

        self.labelled.offer(truth, make)
