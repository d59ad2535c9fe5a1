import numpy as np
import pytest

from terrain_classifier.methods.context import Context
from terrain_classifier.methods.model import load_model

ASPHALT, GRAVEL, WATER = np.float32([[0.9, 0.1, 0], [0.1, 0.9, 0], [0.05, 0.05, 0.9]])


def context(**options):
    classes = [{"name": name} for name in ("asphalt", "gravel", "water")]
    return Context(load_model("dca_svm").changed(classes=classes, head={"context": options}))


@pytest.mark.parametrize(
    ("spot", "colour", "label"), [(GRAVEL, (90, 90, 90), 0), (GRAVEL, (190, 150, 90), 1), (WATER, (90, 90, 90), 2)]
)
def test_a_spot_takes_its_surroundings_class_only_if_it_looks_like_them_and_is_no_hazard(spot, colour, label):
    frame, probabilities = np.full((240, 320, 3), 90, np.uint8), np.tile(ASPHALT, (30, 40, 1))
    frame[80:96, 80:96], probabilities[10:12, 10:12] = colour, spot
    result = context(alike=["asphalt", "gravel"])(frame, probabilities)
    assert (result.argmax(axis=2)[10:12, 10:12] == label).all() and not result.argmax(axis=2)[12:].any()
    np.testing.assert_allclose(result.sum(axis=2), 1, atol=1e-5)
    assert (result[..., 2] == probabilities[..., 2]).all()


@pytest.mark.parametrize("grid", [(8, 8), (2, 40), (400, 40)])
def test_even_ground_stays_as_it_is_on_any_grid(grid):
    probabilities = np.tile(ASPHALT, (*grid, 1))
    result = context(alike=["asphalt", "gravel"])(np.zeros((8 * grid[0], 8 * grid[1], 3), np.uint8), probabilities)
    np.testing.assert_allclose(result, probabilities, atol=1e-3)


def test_a_model_without_the_option_is_unchanged():
    probabilities = np.random.default_rng(0).dirichlet([1] * 3, (30, 40))
    assert (context()(np.zeros((240, 320, 3), np.uint8), probabilities) == probabilities).all()
