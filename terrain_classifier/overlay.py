"""Labels drawn over a frame, for people."""

import colorsys
from collections.abc import Sequence

import cv2
import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.classes import UNKNOWN_NAME, TerrainClass
from terrain_classifier.common.limits import UNKNOWN
from terrain_classifier.features.frame import resampled

OVERLAY_WIDTH = 640
QUALITY = 80  # of an overlay's JPEG
LINE = 22  # pixels, of the legend
FONT = cv2.FONT_HERSHEY_SIMPLEX
UNKNOWN_COLOUR = 255, 0, 255  # no ground has it; black would pass for asphalt
UNLABELLED = UNKNOWN - 1  # of true labels; drawn dark


def palette(classes: Sequence[TerrainClass]) -> Array:
    """Return an RGB colour for each of the 256 labels. Those of no class are black."""
    colours = np.zeros((UNKNOWN + 1, 3), np.uint8)
    colours[UNKNOWN] = UNKNOWN_COLOUR
    for index, entry in enumerate(classes):
        colours[index] = entry.colour or [255 * part for part in colorsys.hsv_to_rgb(index * 0.618 % 1, 0.85, 0.95)]
    return colours


def _legend(entries: list[tuple[str, Array]]) -> Array:
    places, x, y = [], 6, 0
    for name, _ in entries:
        width = 30 + cv2.getTextSize(name, FONT, 0.45, 1)[0][0]
        if x > 6 and x + width > OVERLAY_WIDTH:
            x, y = 6, y + LINE
        places.append((x, y))
        x += width
    strip = np.full((y + LINE + 2, OVERLAY_WIDTH, 3), 45, np.uint8)
    for (name, colour), (x, y) in zip(entries, places, strict=True):
        strip[y + 5 : y + 19, x : x + 14] = colour
        cv2.putText(strip, name, (x + 18, y + 17), FONT, 0.45, (255, 255, 255), 1, cv2.LINE_AA)
    return strip


class Painter:
    def __init__(self, classes: Sequence[TerrainClass]) -> None:
        self._colours = palette(classes)
        names = {index: entry.name for index, entry in enumerate(classes)} | {UNKNOWN: UNKNOWN_NAME}
        self._legend = _legend([(name, self._colours[index]) for index, name in names.items()])

    def __call__(self, rgb: Array, labels: Array) -> Array:
        """Return the frame, `OVERLAY_WIDTH` wide, tinted by `labels` of any resolution and with a legend below."""
        size = OVERLAY_WIDTH, round(rgb.shape[0] * OVERLAY_WIDTH / rgb.shape[1])
        # Colouring is the slow step, so do it on the fewer pixels. OpenCV 4.5 cannot enlarge a single coloured one.
        if not 1 < labels.size <= size[0] * size[1]:
            labels = resampled(labels, *size)
        tint = resampled(self._colours.take(labels, axis=0), *size)
        tinted = cv2.addWeighted(cv2.resize(rgb, size), 0.5, tint, 0.5, 0)
        return np.vstack([tinted, self._legend])
