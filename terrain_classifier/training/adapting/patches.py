"""A bounded sample of a site's patches, with all that is known of each."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from enum import IntEnum

import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.classes import TerrainClass
from terrain_classifier.common.progress import progress
from terrain_classifier.methods.classifier import Classifier
from terrain_classifier.training.adapting.samples import Sample
from terrain_classifier.training.patches import LabelledView, draw_views
from terrain_classifier.training.recipe import Augment, Recipe

MOST_PATCHES, MOST_VALUES = 40_000, 12_000_000
VIEWS, VIEW_PATCHES = 160, 5000  # augmented, of all labelled images together
GENTLE = Augment(camera=0.4, zoom=(0.9, 1.3), paste=0)  # the site's camera is the one that matters
EVIDENCE_ODDS = 4


class Evidence(IntEnum):
    """The best that is known of a patch, besides what the model and the teacher say."""

    NONE, SEEN_NEARER, TALL, DRIVEN, LABEL = range(5)


@dataclass(frozen=True)
class SitePatches:
    """One row per patch."""

    features: Array
    belief: Array
    taught: Array  # all 0 without the teacher
    evidence: Array
    allowed: Array  # by the evidence
    place: Array  # its flat index in its image, or −1 in an augmented view
    sample: Array  # the index of that image

    def __getitem__(self, rows: Array) -> "SitePatches":
        return SitePatches(*(getattr(self, entry.name)[rows] for entry in fields(self)))

    @property
    def is_taught(self) -> Array:
        return np.asarray(self.taught.any(axis=1))

    @property
    def is_augmented(self) -> Array:
        return self.place < 0

    def __len__(self) -> int:
        return len(self.features)


def with_columns(values: Array, classes: int) -> Array:
    """Give samples × classes a column of zeros for each new class."""
    return np.pad(values, ((0, 0), (0, classes - values.shape[1])))


def _evidence_of(sample: Sample, roles: Array) -> tuple[Array, Array]:
    """Return each patch's kind of evidence, and the classes that it allows. `roles` has each class's."""
    labels: Array = sample.frame.truth.allowed(*sample.visible.shape)
    tall, driven = sample.tall & (roles != "ground").any(), sample.driven & (roles == "ground").any()
    conditions = [np.asarray(labels.any(axis=2)), driven, tall, sample.seen_nearer]
    kinds = np.select(conditions, [Evidence.LABEL, Evidence.DRIVEN, Evidence.TALL, Evidence.SEEN_NEARER])
    sets = [labels, roles == "ground", roles != "ground"]  # sky shows round and through a thing
    return kinds, np.select([condition[..., None] for condition in conditions[:3]], sets, True)


def _columns(sample: Sample, features: Array, roles: Array, count: int, rng: np.random.Generator) -> list[Array]:
    kinds, allowed = _evidence_of(sample, roles)
    odds = np.where(kinds >= Evidence.TALL, EVIDENCE_ODDS, sample.visible).ravel().astype(float)
    count = min(count, int(np.count_nonzero(odds)))
    drawn = rng.choice(len(odds), count, replace=False, p=odds / odds.sum() if count else None)
    chosen = np.unravel_index(drawn, kinds.shape)
    taught = np.zeros_like(sample.belief) if sample.taught is None else sample.taught
    widened = (with_columns(each[chosen], len(roles)) for each in (sample.belief, taught))
    return [features[chosen], *widened, kinds[chosen], allowed[chosen], drawn]


def _view_columns(view: LabelledView, classifier: Classifier, rng: np.random.Generator) -> list[Array]:
    rgb, allowed = view
    chosen = tuple(rng.permutation(np.argwhere(allowed.any(axis=2)))[: VIEW_PATCHES // VIEWS].T)
    features, labels = classifier.extract(rgb), allowed[chosen]
    belief = with_columns(classifier.head(features)[chosen], labels.shape[1])
    return [
        features[chosen],
        belief,
        0 * belief,
        np.full(len(labels), Evidence.LABEL),
        labels,
        np.full(len(labels), -1),
    ]


def site_patches(
    samples: Sequence[Sample], classifier: Classifier, classes: Sequence[TerrainClass], seed: int
) -> SitePatches:
    """Take patches from every image, and labelled ones from augmented views too, since labels are scarce."""
    rng, manifest, roles = np.random.default_rng(seed), classifier.manifest, np.array([c.role for c in classes])
    views = -(-VIEWS // max(sum(sample.is_labelled for sample in samples), 1))
    recipe = Recipe.model_validate(
        {"method": manifest.method, "classes": classes, "columns": manifest.columns, "augment": GENTLE, "views": views}
    )
    parts = []
    for number, sample in enumerate(progress(samples, "features", "image")):
        features = classifier.extract(sample.frame.working(manifest.columns))
        count = min(MOST_PATCHES, MOST_VALUES // features.shape[2]) // len(samples)
        found = [_columns(sample, features, roles, count, rng)]
        if sample.is_labelled:
            found += [_view_columns(view, classifier, rng) for view in draw_views([sample.frame], recipe, rng)]
        parts += [[*columns, np.full(len(columns[0]), number)] for columns in found]
    return SitePatches(*map(np.concatenate, zip(*parts, strict=True)))
