import cv2
import numpy as np
import pytest
from skimage import data
from skimage.feature import local_binary_pattern

from terrain_classifier.features.channels import network_input
from terrain_classifier.features.colour import hsv_codes
from terrain_classifier.features.edges import edge_cues
from terrain_classifier.features.frame import working_frame
from terrain_classifier.features.histograms import cell_histograms, projected_histograms
from terrain_classifier.features.lbp import ROTATION_CODES, plain_lbp, rotation_invariant_lbp
from terrain_classifier.features.pyramid import pyramid_regions, region_means
from terrain_classifier.features.sift import dense_sift
from terrain_classifier.features.surf import dense_surf

GRAVEL = data.gravel()[:128, :160]


def test_plain_lbp_has_a_bit_for_each_neighbour():
    grey = np.array([[9, 1, 5], [1, 5, 7], [1, 1, 6]], np.uint8)
    assert plain_lbp(grey)[1, 1] == 1 + 2 + 8 + 128  # right, upper right, upper left, lower right


def test_rotation_invariant_lbp_matches_scikit_image():
    ours = ROTATION_CODES[rotation_invariant_lbp(GRAVEL)]
    assert len(ROTATION_CODES) == 36
    assert np.mean((ours == local_binary_pattern(GRAVEL, 8, 1, "ror"))[1:-1, 1:-1]) > 0.998  # ties round either way
    assert np.array_equal(rotation_invariant_lbp(GRAVEL, every=4), rotation_invariant_lbp(GRAVEL)[2::4])


def test_surf_matches_mahotas_where_it_finds_an_upright_orientation():
    surf = pytest.importorskip("mahotas.features.surf")
    grey = data.gravel()
    rows, columns = (axis.ravel() for axis in np.mgrid[10:118, 10:118])
    points = np.column_stack([4 * rows + 2.5, 4 * columns + 2.5, *np.ones((3, len(rows)))])
    theirs = surf.descriptors(grey.astype(float), points)
    upright = theirs[np.abs(theirs[:, 5]) < 0.004]
    ours = dense_surf(grey, 4)[upright[:, 0].astype(int) // 4, upright[:, 1].astype(int) // 4]
    assert len(upright) >= 5
    in_their_order = ours.reshape(-1, 16, 4)[..., [2, 0, 3, 1]] * [-1, -1, 1, 1]  # it has −Σdy, −Σdx, Σ|dy|, Σ|dx|
    np.testing.assert_allclose(in_their_order.reshape(-1, 64), upright[:, 6:], atol=0.01)


def test_sift_agrees_with_opencv():
    grey = cv2.GaussianBlur(data.gravel()[:128, :128], (0, 0), 1.5)
    points = [cv2.KeyPoint(8.0 * x + 4, 8.0 * y + 4, 8 / 3, 0) for y in range(3, 13) for x in range(3, 13)]
    theirs = cv2.SIFT_create(sigma=0.51).compute(grey, points)[1]
    ours = dense_sift(grey, 8)[3:13, 3:13].reshape(-1, 128)
    assert ((ours * theirs).sum(axis=1) / np.linalg.norm(theirs, axis=1)).min() > 0.98


def test_hsv_code_is_16h_4s_v():
    red, grey, dark_blue = (255, 0, 0), (130, 130, 130), (0, 0, 100)
    assert hsv_codes(np.array([[red, grey, dark_blue]], np.uint8)).tolist() == [[15, 2, 16 * 10 + 12 + 1]]


def test_cell_histograms():
    assert cell_histograms(np.array([[0, 1, 2, 2], [1, 1, 2, 2]]), 3, 1, 2).tolist() == [[[0.25, 0.75, 0], [0, 0, 1]]]


@pytest.mark.parametrize("side", [1, 2, 4])
def test_projecting_first_equals_projecting_the_histogram(side):
    rng = np.random.default_rng(0)
    codes, axes = rng.integers(7, size=(3 * side, 5 * side)), rng.random((7, 2), np.float32)
    expected = cell_histograms(codes, 7, 3, 5) @ axes
    np.testing.assert_allclose(projected_histograms(codes, axes, 3, 5).transpose(1, 2, 0), expected, rtol=1e-5)


def test_the_papers_pyramid_has_14_weighted_regions():
    regions = pyramid_regions("paper")
    assert [region.weight for region in regions] == [0.25] + [0.5] * 4 + [1] * 9
    planes = np.random.default_rng(0).random((1, 12, 12), np.float32)
    expected = [r.weight * planes[0, 6 + r.top : 6 + r.bottom, 5 + r.left : 5 + r.right].mean() for r in regions]
    np.testing.assert_allclose(region_means(planes, regions)[:, 6, 5], expected, rtol=1e-5)


def test_network_input_is_rgb_then_lbp(scene):
    planes = network_input(scene, "rgb+lbp")
    assert np.array_equal(planes[:3].transpose(1, 2, 0), scene)
    assert np.array_equal(planes[3], plain_lbp(cv2.cvtColor(scene, cv2.COLOR_RGB2GRAY)))
    assert not network_input(scene, "rgb")[3].any() and not network_input(scene, "lbp")[:3].any()


def test_shrinking_averages_fine_patterns_away():
    checks = np.dstack([np.indices((1080, 1920)).sum(axis=0) % 2 * 255] * 3).astype(np.uint8)
    frame = working_frame(checks, 40)
    assert frame.shape == (176, 320, 3) and frame.std() < 1


def test_edge_cues_tell_upright_from_level_stripes_and_both_from_noise():
    stripes = np.tile(np.uint8([[40], [200]]).repeat(6, axis=0), (96, 8, 3))
    noise = np.random.default_rng(0).integers(256, size=stripes.shape, dtype=np.uint8)
    upright, level, rough = (
        edge_cues(rgb).mean(axis=(0, 1)) for rgb in (stripes, stripes.swapaxes(0, 1).copy(), noise)
    )
    np.testing.assert_allclose([upright, level], [[1, 0, 1] * 2, [0, 1, 1] * 2], atol=0.1)
    assert rough.max() < 0.25
