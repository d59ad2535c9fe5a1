"""A training view, and the ways to cut one from a frame."""

from dataclasses import dataclass

import cv2
import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.features.frame import PATCH, shrink
from terrain_classifier.training.corpus import Frame

CENTRES = np.s_[PATCH // 2 :: PATCH, PATCH // 2 :: PATCH]


@dataclass
class View:
    """Pixels at the working scale, each with the id of its set of classes, and the teacher's hints per patch.

    Hints are zero where the teacher did not see what the view shows.
    """

    rgb: Array
    labels: Array
    hints: Array

    def paste(self, other: "View", opacity: Array) -> None:
        """Lay `other` over this view. `opacity` is float32, 0 to 1."""
        self.rgb = cv2.blendLinear(other.rgb, self.rgb, opacity, 1 - opacity)
        covered = opacity > 0.5
        np.copyto(self.labels, other.labels, where=covered)
        self.hints[covered[CENTRES]] = other.hints[covered[CENTRES]]


def warp(frame: Frame, set_ids: Array, frame_from_view: Array, scale: float, height: int, width: int) -> View:
    """Sample a frame, mirrored beyond its edges, through a homography onto its unit square.

    `scale` is about how many pixels of the view a pixel of the frame becomes.
    """

    def sample(image: Array, interpolation: int) -> Array:
        rows, columns = image.shape[:2]
        matrix = np.array([[columns, 0, -0.5], [0, rows, -0.5], [0, 0, 1]]) @ frame_from_view
        flags = interpolation | cv2.WARP_INVERSE_MAP
        return cv2.warpPerspective(image, matrix, (width, height), flags=flags, borderMode=cv2.BORDER_REFLECT)

    rgb = frame.rgb
    if scale < 0.7:
        kept = min(0.5, 1.4 * scale)
        rgb = shrink(rgb, max(2, int(rgb.shape[1] * kept)), max(2, int(rgb.shape[0] * kept)))
    labels = np.zeros((height, width), np.uint8) if frame.is_swatch else sample(frame.truth.values, cv2.INTER_NEAREST)

    hints = np.zeros((height // PATCH, width // PATCH, 0), np.float16)
    if frame.hints is not None:
        rows, columns = np.mgrid[PATCH // 2 : height : PATCH, PATCH // 2 : width : PATCH]
        points = cv2.perspectiveTransform(np.dstack([columns, rows]).astype(float), frame_from_view)
        tokens = ((1 - np.abs(points % 2 - 1)) * 0.9999 * frame.hints.shape[1::-1]).astype(int)
        hints = frame.hints[tokens[..., 1], tokens[..., 0]]
    return View(sample(rgb, cv2.INTER_LINEAR), set_ids[labels], hints)


def placement(frame: Frame, centre: Array, scale: Array, turn: float, slant: float, height: int, width: int) -> Array:
    """Return the homography for `warp` that puts `centre`, in the unit square, in the middle of the view.

    `scale` is for x and y, and mirrors if negative. With `slant`, from 0 to 1, the top of the view is farther away.
    """
    centred = np.array([[1, 0, (1 - width) / 2], [0, 1, (1 - height) / 2], [0, 0, 1]])
    receding = np.array([[1, 0, 0], [0, 1 + slant, 0], [0, 1.5 * slant / height, 1]])
    turned = np.array([[np.cos(turn), -np.sin(turn), 0], [np.sin(turn), np.cos(turn), 0], [0, 0, 1]])
    step = 1 / (scale * frame.rgb.shape[1::-1])
    return np.array([[step[0], 0, centre[0]], [0, step[1], centre[1]], [0, 0, 1]]) @ turned @ receding @ centred
