"""What a network is given: RGB+LBP, or one of the five inputs that its paper compares with that."""

from typing import Literal

import cv2
import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.features.lbp import plain_lbp

Channels = Literal["rgb+lbp", "rgb+hog", "rgb", "grey", "lbp", "hog"]


def _hog_picture(grey: Array) -> Array:
    from skimage.feature import hog

    picture = hog(grey, pixels_per_cell=(8, 8), cells_per_block=(1, 1), visualize=True)[1]
    return cv2.convertScaleAbs(picture, alpha=255 / max(picture.max(), 1e-6))


def network_input(rgb: Array, channels: Channels) -> Array:
    """Return 4 × height × width bytes: red, green, blue and a picture made from grey. What is not chosen is zero."""
    planes = np.zeros((4, *rgb.shape[:2]), np.uint8)
    if channels.startswith("rgb"):
        cv2.split(rgb, list(planes[:3]))
    if (extra := channels.rpartition("+")[2]) != "rgb":
        grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
        planes[3] = plain_lbp(grey) if extra == "lbp" else _hog_picture(grey) if extra == "hog" else grey
    return planes
