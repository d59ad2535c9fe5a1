"""What a network is given: RGB+LBP, or one of the five inputs that its paper compares with that."""

from collections.abc import Callable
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


FOURTH_CHANNELS: dict[str, Callable[[Array], Array]] = {
    "lbp": plain_lbp,
    "hog": _hog_picture,
    "grey": np.asarray,
    "rgb": np.zeros_like,
}


def network_input(rgb: Array, channels: Channels) -> Array:
    """Return 4 × height × width bytes: red, green, blue and a picture made from grey. What is not chosen is zero.

    In memory the channels come last, which is the order that fast convolutions use.
    """
    pixels = cv2.cvtColor(rgb if channels.startswith("rgb") else np.zeros_like(rgb), cv2.COLOR_RGB2RGBA)
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    pixels[..., 3] = FOURTH_CHANNELS[channels.rpartition("+")[2]](grey)
    return pixels.transpose(2, 0, 1)
