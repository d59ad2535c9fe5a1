import numpy as np
import pytest
from skimage.feature import fisher_vector as their_fisher_vector
from sklearn.linear_model import Lasso
from sklearn.mixture import GaussianMixture

from terrain_classifier.errors import SettingsError
from terrain_classifier.features.encodings import BY_ACTIVATION, BY_DIFFERENCE, Codebook, fisher_vector
from terrain_classifier.features.pooling import POOLINGS, Window, normalised
from terrain_classifier.features.pyramid import window
from terrain_classifier.training.recipe import read_recipe

WORDS = np.array([[0, 0], [1, 0], [0, 2]], np.float32)
X = np.array([[0.2, 0.1], [0.9, 0.3]], np.float32)
SQUARED = ((X[:, None] - WORDS) ** 2).sum(axis=2)


def encode(name, **constants):
    book = Codebook(WORDS, np.zeros(0), np.zeros(0), **{"softness": 2, "neighbours": 3, **constants})
    return BY_ACTIVATION[name](X, book) if name in BY_ACTIVATION else BY_DIFFERENCE[name](X[None], book)[0]


def shares(values):
    return values / values.sum(axis=-1, keepdims=True)


def test_voting():
    assert encode("ha").tolist() == [[1, 0, 0], [0, 1, 0]]
    np.testing.assert_allclose(encode("sa"), shares(np.exp(-2 * SQUARED)), rtol=1e-4)
    np.testing.assert_allclose(encode("lsa", neighbours=2), shares(np.exp(-2 * SQUARED) * [1, 1, 0]), rtol=1e-4)


def test_sparse_coding_minimises_its_objective():
    grid = np.stack(np.meshgrid(0, *[np.linspace(-1, 1, 401)] * 2), axis=-1).reshape(-1, 3)
    for x, code in zip(X, encode("sc"), strict=True):
        objective = ((x - grid @ WORDS) ** 2).sum(axis=1) + 0.1 * np.abs(grid).sum(axis=1)
        np.testing.assert_allclose(code, grid[objective.argmin()], atol=0.005)


def test_lcc_matches_a_weighted_lasso_that_must_sum_to_one():
    for x, distances, code in zip(X, SQUARED, encode("lcc"), strict=True):
        lasso = Lasso(0.1 / 6, fit_intercept=False, tol=1e-12, max_iter=10**6)
        lasso.fit(np.vstack([WORDS.T, [30] * 3]) / distances.astype(float), [*x, 30])
        np.testing.assert_allclose(code, lasso.coef_ / distances, atol=0.02)


def test_llc_is_its_closed_form():
    for x, distances, code in zip(X, SQUARED, encode("llc"), strict=True):
        system = (WORDS - x) @ (WORDS - x).T + 0.1 * np.diag(np.exp(distances) ** 2)
        np.testing.assert_allclose(code, shares(np.linalg.solve(system, np.ones(3))), atol=1e-5)


def test_vlad_sums_residuals_by_nearest_word():
    np.testing.assert_allclose(encode("vlad"), np.array([[0.2, 0.1], [-0.1, 0.3], [0, 0]]) / 2, atol=1e-6)


@pytest.mark.parametrize(("name", "weighting"), [("ltc", "lcc"), ("svc", "lsa")])
def test_weighted_residuals(name, weighting):
    theta = encode(weighting)[..., None]
    expected = np.concatenate([0.3 * theta, theta * (X[:, None] - WORDS)], axis=2).mean(axis=0)
    np.testing.assert_allclose(encode(name), expected, atol=1e-6)


def test_fisher_vector_matches_scikit_image_on_the_terms_that_they_share():
    x = np.random.default_rng(0).normal(size=(300, 6))
    gmm = GaussianMixture(4, covariance_type="diag", random_state=0).fit(x * 1.3 + 0.2)
    ours = fisher_vector(x[None], Codebook(gmm.means_, gmm.weights_, gmm.covariances_))[0]
    means, variances = their_fisher_vector(x, gmm)[4:].reshape(2, 4, 6)
    np.testing.assert_allclose(ours[:, :6], means, atol=1e-9)
    np.testing.assert_allclose(ours[:, 6:], -variances, atol=1e-9)  # it has equation 17's opposite sign


@pytest.mark.parametrize(
    ("pooling", "top", "expected"),
    [
        ("avg", None, 0.07),
        ("avg", 2, 0.12),
        ("max", None, 0.2),
        ("lp", None, ((0.2**3 + 0.04**3 + 0.03**3 + 0.01**3) / 4) ** (1 / 3)),
        ("maxexp", None, 1 - 0.93**4),
        ("maxexp", 2, 1 - 0.88**2),
        ("exapro", None, 1 - 0.8 * 0.96 * 0.97 * 0.99),
        ("exapro", 2, 1 - 0.8 * 0.96),
        ("axmin", None, 4 * 0.07),
    ],
)
def test_pooling(pooling, top, expected):
    codes = np.array([[0.2, 0.01, 0.9], [0.03, 0.04, 0.9], [0.9, 0.9, 0.9]], np.float32)[None, ..., None]
    assert POOLINGS[pooling](Window(codes, window(2), top))[0, 1, 1] == pytest.approx(expected, rel=1e-4)


def test_normalisations():
    pooled = np.array([[9.0, -16], [0, 144]])[..., None]
    np.testing.assert_allclose(normalised(pooled, "l1", False, False)[:, 0], np.array([9, -16, 0, 144]) / 169)
    np.testing.assert_allclose(normalised(pooled, "l2", True, False)[:, 0], np.array([3, -4, 0, 12]) / 13)
    np.testing.assert_allclose(normalised(pooled, "l2", True, True)[:, 0], np.array([0.6, -0.8, 0, 1]) / 2**0.5)


@pytest.mark.parametrize(
    ("stages", "reason"),
    [
        ({"codebook": "kmeans"}, "needs the variances"),
        ({"pooling": "max"}, "signed terms"),
        ({"codebook": "kmeans", "encoding": "ha", "intra": True}, "several terms"),
        ({"descriptor": "surf"}, "64 values"),
        ({"words": 2000}, "fewer words"),
    ],
)
def test_a_senseless_combination_is_refused_with_the_reason(stages, reason):
    with pytest.raises(SettingsError, match=reason):
        read_recipe("bovw", {"bovw": stages})
