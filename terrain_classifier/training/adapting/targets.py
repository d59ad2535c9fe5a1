"""What each of a site's patches is taught as, and how much it counts: labels most, then the drive, then the teacher."""

from dataclasses import dataclass

import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.metrics import softmax, tempered
from terrain_classifier.training.adapting.lookalikes import nearest_examples
from terrain_classifier.training.adapting.memory import Examples
from terrain_classifier.training.adapting.patches import Evidence, SitePatches
from terrain_classifier.training.softmax import balancing_weights, within

TEACHER_ODDS = 5  # when it and the model are equally sure. On a new camera the model is the more overconfident
LABEL_ODDS = 2  # the same, when both are measured against labels
LEAST_MEASURED = 200  # labelled patches
ROLE_SHARPNESS, CLASS_SHARPNESS = 2.0, 1.5
DRIVEN_WEIGHT, TALL_WEIGHT, LABEL_WEIGHT, MOST_LABEL_WEIGHT = 3, 5, 8, 40  # of a patch, against one without evidence


@dataclass(frozen=True)
class Targets:
    probabilities: Array
    weights: Array
    has_evidence: Array  # of its own, or of a patch that looks the same


def teacher_weight(patches: SitePatches) -> float:
    """Return the teacher's weight, from 0 to 1. Each of the two counts inversely to its error.

    The error is measured on labels where there are enough, and is otherwise what each expects of itself.
    """
    if not len(taught := patches[patches.is_taught]):
        return 0
    labelled = taught[taught.evidence == Evidence.LABEL]
    if len(labelled) >= LEAST_MEASURED:
        each = np.arange(len(labelled))
        odds, right = LABEL_ODDS, [labelled.allowed[each, p.argmax(axis=1)] for p in (labelled.belief, labelled.taught)]
    else:
        odds, right = TEACHER_ODDS, [p.max(axis=1) for p in (taught.belief, taught.taught)]
    model_error, teacher_error = (1.005 - float(np.mean(values)) for values in right)
    return odds * model_error / (odds * model_error + teacher_error)


def pooled(belief: Array, taught: Array, weight: float, roles: Array) -> Array:
    """Return the weighted geometric mean of two opinions, so that for each patch the surer one counts more.

    The role is settled first. Otherwise a floor that one calls concrete and the other paving would become an obstacle.
    """
    same_role = (roles[:, None] == roles).astype(np.float32)

    def mean_log(first: Array, second: Array) -> Array:
        return (1 - weight) * np.log(first + np.float32(1e-3)) + weight * np.log(second + np.float32(1e-3))

    classes = softmax(CLASS_SHARPNESS * mean_log(belief, taught))
    by_role = np.exp(ROLE_SHARPNESS * mean_log(belief @ same_role, taught @ same_role))
    joint = classes / (classes @ same_role) * by_role
    return joint / joint.sum(axis=-1, keepdims=True)


def _drive_targets(guesses: Array, is_passable: Array) -> Array:
    """Name the ground that was driven over though it seemed upright. Each patch's runner-up is noise, so they vote."""
    targets, labels = np.zeros_like(guesses), guesses.argmax(axis=1)
    for label in np.unique(labels):
        targets[labels == label] = tempered(within(guesses[labels == label], is_passable).mean(axis=0), 0.2)
    return targets


def _trust(labels: Array, patches: SitePatches) -> Array:
    """Return for each class how often the user's labels bear out a guess of it."""
    checked, classes = np.flatnonzero(patches.evidence == Evidence.LABEL), patches.allowed.shape[1]
    right = np.bincount(labels[checked], patches.allowed[checked, labels[checked]], classes)
    return (right + 20) / (np.bincount(labels[checked], minlength=classes) + 20)


def _lookalikes(patches: SitePatches, labels: Array, is_example: Array, is_asked: Array) -> tuple[Array, Array]:
    """Return the asked patches that look like an example with the same guessed label, and those examples."""
    examples, asked, features = np.flatnonzero(is_example), np.flatnonzero(is_asked), patches.features
    found = nearest_examples(
        features[examples], patches.sample[examples], labels[examples], features[asked], labels[asked]
    )
    return asked[found >= 0], examples[found[found >= 0]]


def make_targets(patches: SitePatches, earlier: Examples, roles: Array, is_passable: Array) -> Targets:
    """`earlier` is the evidence that the model was adapted on before, which the teacher may not undo."""
    is_taught, kinds = patches.is_taught, patches.evidence
    guesses = patches.belief.copy()
    guesses[is_taught] = pooled(guesses[is_taught], patches.taught[is_taught], teacher_weight(patches), roles)
    own_labels = patches.belief.argmax(axis=1)
    is_settled = nearest_examples(earlier.features, earlier.images, earlier.labels, patches.features, own_labels) >= 0
    guesses[is_settled] = patches.belief[is_settled]

    labels, has_evidence = guesses.argmax(axis=1), kinds >= Evidence.TALL
    targets = np.where(has_evidence[:, None], within(guesses, patches.allowed), guesses)
    is_overruled = ~patches.allowed[np.arange(len(labels)), labels]
    driven = is_overruled & (kinds == Evidence.DRIVEN)
    targets[driven] = _drive_targets(guesses[driven], is_passable)

    # The drive speaks for patches of which nothing is known, and labels for all but other labels.
    is_label, is_free = kinds == Evidence.LABEL, ~has_evidence
    for is_example, is_asked in ((has_evidence & ~is_label, is_free), (is_label, ~is_label)):
        asked, found = _lookalikes(patches, labels, is_example & ~patches.is_augmented, is_asked)
        is_passed_on = is_overruled[found] & patches.allowed[asked, targets[found].argmax(axis=1)]
        targets[asked[is_passed_on]], has_evidence[asked[is_passed_on]] = targets[found[is_passed_on]], True

    # Without the teacher, the model's own labels teach nothing, but they keep the drive from making all things ground.
    has_drive = ((kinds > Evidence.NONE) & ~is_label).any()
    weights = (has_evidence | is_taught | has_drive) * _trust(labels, patches)[targets.argmax(axis=1)]
    weights[kinds == Evidence.DRIVEN] *= DRIVEN_WEIGHT
    weights[kinds == Evidence.TALL] = TALL_WEIGHT
    if is_label.any():
        each = np.clip(weights[~is_label].sum() / is_label.sum(), LABEL_WEIGHT, MOST_LABEL_WEIGHT)
        weights[is_label] = each * balancing_weights(patches.allowed[is_label], 0.5)
    return Targets(targets.astype(np.float32), weights, has_evidence)
