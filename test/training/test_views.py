import numpy as np

from terrain_classifier.training.cameras import harsher, smeared
from terrain_classifier.training.markings import painted


def test_paint_stays_on_the_road():
    rgb, road = np.full((96, 96, 3), 60, np.uint8), np.zeros((96, 96), np.float32)
    road[48:] = 1
    results = np.array([painted(rgb, road, np.random.default_rng(seed)) for seed in range(10)])
    assert (results[:, :47] == 60).all() and 0.03 < np.mean(results[:, 48:, :, 0] > 100) < 0.5


def test_blur_keeps_the_brightness_and_loses_detail():
    rgb = np.random.default_rng(0).integers(256, size=(64, 64, 3), dtype=np.uint8)
    for seed in range(10):
        blurred = smeared(rgb, np.random.default_rng(seed))
        assert abs(blurred.mean() - rgb.mean()) < 1 and blurred.std() < 0.7 * rgb.std()


def test_harsh_views_turn_a_green_lawn_other_colours():
    lawn = np.full((16, 16, 3), (70, 120, 40), np.uint8)
    assert (harsher(lawn, np.random.default_rng(0), 0) == lawn).all()
    colours = np.array([harsher(lawn, np.random.default_rng(seed), 1)[8, 8] for seed in range(20)])
    assert np.mean(colours[:, 0] >= colours[:, 1]) > 0.5
