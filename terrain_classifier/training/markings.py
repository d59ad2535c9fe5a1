"""Paint on roads. The training frames have few markings, and no zebra crossing."""

import cv2
import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.training.cameras import smooth_noise

PAINTS = ((1, 1, 1), (1, 1, 1), (1, 0.85, 0.3))  # white, twice as often as yellow


def painted(rgb: Array, road: Array, rng: np.random.Generator) -> Array:
    """Return the view with a worn line or a row of stripes, in perspective, where `road` (float32, 0 to 1) allows."""
    height, width = road.shape
    y, x = np.indices((height, width), np.float32) / width
    distance = 1 / (1 + float(rng.uniform(0, 2.5)) * y)
    x, y = (x - float(rng.uniform(0.2, 0.8))) * distance, (y - float(rng.uniform(0.3, 0.9)) * height / width) * distance
    angle, period = float(rng.uniform(0, np.pi)), float(rng.uniform(0.05, 0.25))
    cos, sin = float(np.cos(angle)), float(np.sin(angle))
    across, along = (cos * x + sin * y) / period, cos * y - sin * x
    if rng.random() < 0.6:
        paint = (across % 1 < 0.5) & (np.abs(along) < rng.uniform(0.1, 0.5))
    else:
        paint = np.abs(across) < 0.15
    wear = (smooth_noise(rng, height, width, height // 4, width // 4) * 0.15 + float(rng.uniform(0.6, 1.1))).clip(0, 1)
    opacity = cv2.blur(paint * road * wear, (2, 2))
    colour = np.array(PAINTS[rng.integers(len(PAINTS))]) * rng.uniform(130, 210)
    coat = cv2.transform(rgb, np.column_stack([0.3 * np.eye(3), colour]))  # the road's grain shows through
    return cv2.blendLinear(coat, rgb, opacity, 1 - opacity)
