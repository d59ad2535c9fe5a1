"""Puddles made from other training frames. Real water is under 1% of the labelled pixels."""

import cv2
import numpy as np

from terrain_classifier.arrays import Array
from terrain_classifier.training.cameras import smooth_noise


def puddle_surface(ground: Array, surroundings: Array, rng: np.random.Generator) -> Array:
    """Return still water: its bed or its silt, under a rippled reflection of `surroundings`."""
    height, width = ground.shape[:2]
    rows, columns = np.indices((height, width), np.float32)
    ripple = smooth_noise(rng, height, width, height // 3, width // 24 + 2) * np.float32(rng.uniform(0, 1.4) ** 3)
    reflection = cv2.remap(surroundings, columns + ripple, height - 1 - rows, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT)
    reflection = cv2.GaussianBlur(reflection, (0, 0), sigmaX=rng.uniform(0.4, 2), sigmaY=rng.uniform(0.5, 3.5))

    bed = cv2.GaussianBlur(ground, (0, 0), rng.uniform(1, 4))
    redness = rng.uniform(0.1, 1)
    silt = np.mean(cv2.mean(ground)[:3]) * rng.uniform(0.6, 1.25) * (1 + redness * np.array([0.3, 0, -0.5]))
    turbidity, shine = min(1, rng.uniform(0.2, 1.5)), rng.uniform(0.08, 0.9)
    water = (1 - shine) * (1 - turbidity) * 0.7 * bed.astype(np.float32) + shine * reflection.astype(np.float32)
    return (water + ((1 - 0.8 * shine) * turbidity * silt).astype(np.float32)).clip(0, 255).astype(np.uint8)


def wet_rim(ground: Array, depth: Array, rng: np.random.Generator) -> Array:
    """Darken the ground around the places where `depth` is positive."""
    wetness = ((depth + rng.uniform(0.05, 0.7)) * rng.uniform(2, 10)).clip(0, 1) * np.float32(rng.uniform(0, 0.5))
    return cv2.multiply(ground, cv2.merge([1 - 0.9 * wetness, 1 - wetness, 1 - 1.1 * wetness]), dtype=cv2.CV_8U)
