from dataclasses import replace

import numpy as np
import pytest
from helpers import CONCRETE, DIRT, GRASS, GRAVEL, OBSTACLE, PAVING, VEGETATION, WATER, certain

from terrain_classifier.methods.perceptron import perceptron_scores
from terrain_classifier.sources.datasets.label_map import Truth
from terrain_classifier.training.adapting.memory import Examples
from terrain_classifier.training.adapting.patches import Evidence, SitePatches
from terrain_classifier.training.adapting.samples import MOST_PER_LABEL, LabelledImages, VariedImages
from terrain_classifier.training.adapting.targets import make_targets, pooled, teacher_weight
from terrain_classifier.training.adapting.teaching import in_model_classes
from terrain_classifier.training.perceptron import Schedule, fit_perceptron

ROLES = np.array(["ground"] * 9 + ["upright"] * 2 + ["sky"])
PASSABLE, EYE = np.arange(12) < WATER, np.eye(12, dtype=np.float32)
NO_EXAMPLES = Examples(np.zeros((0, 8), np.float32), np.zeros(0, int), np.zeros(0, int))


def opinion(label, sure=0.9):
    return sure * EYE[label] + (1 - sure) / 12


def patches(*groups):
    """Each group is 300 patches: their look, the model's opinion, the teacher's, the evidence and what it allows."""
    looks, *columns = (np.repeat(column, 300, axis=0) for column in zip(*groups, strict=True))
    features = (looks[:, None] + np.random.default_rng(0).normal(0, 0.1, (len(looks), 8))).astype(np.float32)
    return SitePatches(features, *columns, np.arange(len(looks)), np.arange(len(looks)) % 10)


def guessed(look, model, teacher):
    return look, model, teacher, Evidence.NONE, np.ones(12, bool)


def taught_as(site, earlier=NO_EXAMPLES):
    """Return the commonest target of each group."""
    labels = make_targets(site, earlier, ROLES, PASSABLE).probabilities.argmax(axis=1)
    return [np.bincount(group).argmax() for group in labels.reshape(-1, 300)]


@pytest.mark.parametrize(("model", "teacher", "winner"), [(0.98, 0.5, GRAVEL), (0.5, 0.98, DIRT), (0.9, 0.9, DIRT)])
def test_the_surer_of_the_model_and_the_teacher_wins(model, teacher, winner):
    assert taught_as(patches(guessed(0, opinion(GRAVEL, model), opinion(DIRT, teacher)))) == [winner]


def test_labels_decide_which_of_the_two_is_the_weaker():
    model, teacher = opinion(GRAVEL, 0.6), opinion(DIRT, 0.95)
    weights = [teacher_weight(patches((0, model, teacher, Evidence.LABEL, EYE[right] > 0))) for right in (GRAVEL, DIRT)]
    assert weights[0] < 0.05 and weights[1] > 0.95


def test_two_kinds_of_floor_do_not_make_an_obstacle():
    model, teacher = (0.7 * EYE[floor] + 0.3 * EYE[OBSTACLE] for floor in (PAVING, CONCRETE))
    assert pooled(model, teacher, 0.7, ROLES).argmax() == CONCRETE


def test_a_driven_strip_clears_the_field_that_looks_like_it_but_not_the_bush():
    plant = 0.9 * EYE[VEGETATION] + 0.06 * EYE[WATER] + 0.04 * EYE[GRASS]
    strip = 0, plant, plant, Evidence.DRIVEN, ROLES == "ground"
    assert taught_as(patches(strip, guessed(0, plant, plant), guessed(1, plant, plant))) == [GRASS, GRASS, VEGETATION]


def test_what_is_tall_is_not_ground_and_a_label_beats_everything():
    lawn = opinion(GRASS) + 0.01 * EYE[VEGETATION]
    site = patches((0, lawn, lawn, Evidence.TALL, ROLES != "ground"), (1, lawn, lawn, Evidence.LABEL, EYE[DIRT] > 0))
    assert taught_as(site) == [VEGETATION, DIRT]
    weights = make_targets(site, NO_EXAMPLES, ROLES, PASSABLE).weights
    assert weights[300:].min() > weights[:300].max()


def test_the_teacher_does_not_undo_what_an_earlier_run_learned_from_labels():
    site = patches(*(guessed(look, opinion(GRAVEL), opinion(DIRT)) for look in (0, 1)))
    earlier = Examples(site.features[:300] + 0.01, np.full(300, GRAVEL), site.sample[:300])
    assert taught_as(site) == [DIRT, DIRT] and taught_as(site, earlier) == [GRAVEL, DIRT]


def test_the_teacher_leaves_a_class_that_it_lacks_to_the_model():
    mapping = np.float32([[1, 0, 0], [0, 1, 0], [0, 0, 0]])  # the third class of each is its own
    result = in_model_classes(np.float32([0.6, 0, 0.4]), mapping, np.float32([0.1, 0.4, 0.5]))
    np.testing.assert_allclose(result, [0.4, 0.1, 0.5], atol=1e-6)


def test_a_brief_sight_is_kept_among_many_that_are_alike_and_a_blind_one_is_not():
    images, rng, result = VariedImages(8), np.random.default_rng(0), certain(np.zeros((4, 4)))
    for number in range(500):
        images.offer(result, rng.normal(0, 0.1, 5) + 3 * (number == 123), lambda number=number: number)
    images.offer(replace(result, confidence=np.zeros((4, 4))), np.full(5, 99), lambda: "blind")
    assert len(images.samples) == 8 and 123 in images.samples and "blind" not in images.samples


def test_labelled_images_are_thinned_evenly_and_a_rare_label_stays():
    images = LabelledImages()
    for number in range(1000):
        images.offer(Truth(np.zeros((1, 1)), EYE[[int(number == 77)]] > 0), lambda number=number: number)
    *common, rare = images.samples
    assert rare == 77 and MOST_PER_LABEL / 2 <= len(common) <= MOST_PER_LABEL and np.diff([*common, 999]).max() <= 33


def test_the_hidden_layer_learns_what_no_line_separates():
    features = np.random.default_rng(0).normal(5, 3, (2000, 2)).astype(np.float32)
    labels = (np.prod(features - 5, axis=1) > 0).astype(int)
    layers = fit_perceptron(features, np.eye(2, dtype=bool)[labels], np.ones(2000), Schedule(16, 500, 0.02, 0), 0)
    assert np.mean(perceptron_scores(layers, features).argmax(axis=1) == labels) > 0.95
