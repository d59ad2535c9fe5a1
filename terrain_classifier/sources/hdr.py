"""HDR video, which many phones record by default, in the colours of an ordinary photo.

FFmpeg's perceptual mapping takes twenty times as long. Its labels are as good on average, and better on bright video.
"""

import cv2
import numpy as np

from terrain_classifier.common.arrays import Array

PQ, HLG = 16, 18  # the codes of these transfer functions in ITU-T H.273
DIFFUSE_WHITE = 203  # cd/m², from ITU-R BT.2408
GAMMA = 2.4
BT709_FROM_BT2020 = np.array([[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]])


def _pq_light(signal: Array) -> Array:
    """From a signal of 0 to 1 to cd/m², by ITU-R BT.2100."""
    root = signal ** (1 / 78.84375)
    return 10_000 * (np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)) ** (1 / 0.1593017578125)


def _hlg_light(signal: Array) -> Array:
    """The same for HLG, on a display of 1,000 cd/m²."""
    scene = np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12)
    return 1000 * scene**1.2


def _tone_curve(light: Array) -> Array:
    """Highlights are compressed and not clipped, since sunlit ground may be brighter than diffuse white."""
    return np.round(255 * (1 - np.exp(-light / DIFFUSE_WHITE)) ** (1 / GAMMA)).astype(np.uint8)


_SIGNALS = np.linspace(0, 1, 256)
_CURVES = {PQ: _tone_curve(_pq_light(_SIGNALS)), HLG: _tone_curve(_hlg_light(_SIGNALS))}


def tone_mapped(rgb: Array, transfer: int) -> Array:
    """Map uint8 RGB if its transfer function is HDR. Converting the primaries after the gamma keeps it in 8 bits."""
    return cv2.transform(cv2.LUT(rgb, _CURVES[transfer]), BT709_FROM_BT2020) if transfer in _CURVES else rgb
