"""Puddles made from other training frames. Real water is under 1% of the labelled pixels."""

import cv2
import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.training.cameras import smooth_noise


def _reflection(surroundings: Array, rng: np.random.Generator) -> Array:
    """Return the surroundings upside down and rippled, often with open sky around them."""
    height, width = surroundings.shape[:2]
    if rng.random() < 0.6:
        edge = smooth_noise(rng, height, width, 3, 4) + 0.3 * smooth_noise(rng, height, width, height // 8, width // 4)
        sky = ((edge + rng.normal(0.3, 0.7)) * rng.uniform(1, 12)).clip(0, 1)
        colour = (rng.uniform(170, 255) * (1 - rng.uniform(0, 1) ** 2 * np.array([0.25, 0.12, 0]))).astype(np.uint8)
        surroundings = cv2.blendLinear(np.tile(colour, (height, width, 1)), surroundings, sky, 1 - sky)
    rows, columns = np.indices((height, width), np.float32)
    ripple = smooth_noise(rng, height, width, height // 3, width // 24 + 2) * np.float32(rng.uniform(0, 1.4) ** 3)
    mirrored = cv2.remap(surroundings, columns + ripple, height - 1 - rows, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT)
    sharpness = rng.uniform(0.3, 2)
    return cv2.GaussianBlur(mirrored, (0, 0), sigmaX=sharpness, sigmaY=sharpness * rng.uniform(1, 3))


def puddle_surface(ground: Array, surroundings: Array, depth: Array, rng: np.random.Generator) -> Array:
    """Return still water: its bed, which silt hides where it is deep, under a reflection of `surroundings`."""
    bed = cv2.GaussianBlur(ground, (0, 0), rng.uniform(0.6, 3)) * np.float32(rng.uniform(0.5, 0.95))
    silt = np.mean(cv2.mean(ground)[:3]) * rng.uniform(0.5, 1.2) * (1 + rng.random() * np.array([0.25, 0, -0.45]))
    turbidity = (rng.uniform(0.2, 1) + depth * np.float32(rng.uniform(0.5, 4))).clip(0, 1)[..., None]
    shine = rng.uniform(0.08, 0.9)
    water = (bed + turbidity * (silt.astype(np.float32) - bed)) * (1 - 0.85 * shine)
    water += np.float32(shine) * _reflection(surroundings, rng)
    flotsam = rng.random((ground.shape[0] // 2, ground.shape[1] // 2)) < 0.01 * rng.random() ** 3
    return np.where(flotsam.repeat(2, axis=0).repeat(2, axis=1)[..., None], ground, water.clip(0, 255).astype(np.uint8))


def wet_rim(ground: Array, depth: Array, rng: np.random.Generator) -> Array:
    """Darken the ground, more or less, around the places where `depth` is positive."""
    wetness = ((depth + rng.uniform(0.05, 1)) * rng.uniform(1, 6)).clip(0, 1) * np.float32(0.5 * rng.random() ** 2)
    return cv2.multiply(ground, cv2.merge([1 - 0.9 * wetness, 1 - wetness, 1 - 1.1 * wetness]), dtype=cv2.CV_8U)
