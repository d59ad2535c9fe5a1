"""How a survey updates the cells that it covers.

A mark is a rise, a drop or a void. It has a size, and evidence in hundredths of a second of looking.
"""

from collections.abc import Callable

import cv2
import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.geometry.ground import CARRIED, MEASURED
from terrain_classifier.geometry.survey import Survey
from terrain_classifier.map.layers import LAYERS, Cells

CONFIRMED, MOST_EVIDENCE = 25, 150  # a mark with less fades by itself, so a false return leaves nothing
CLEARING, FADING = 3, 0.25  # evidence that goes in the time in which 1 comes: when seen free, and when unconfirmed
MEMORY = 0.5  # s, of slope and roughness
MISPLACED = 0.15  # m; labels that were put on ground this far from the true one belong elsewhere
THING = 15  # cm; when this much has gone from a cell, so has what its label named


Area = tuple[slice, slice]


def _in_window(index: Array, area: Area, side: int) -> Array:
    """From flat indices in an area to those in the window."""
    width = area[1].stop - area[1].start
    return index + index // width * (side - width) + (area[0].start * side + area[1].start)


def update_height(window: Cells, area: Area, survey: Survey) -> Array:
    """The newest measurement holds, and carried ground replaces none. Return where labels were put on wrong ground."""
    support, height = window["support"][area], window["height"]
    is_newer = (survey.support >= support) & (survey.support > 0)
    guessed = np.flatnonzero((support == CARRIED) & is_newer & (window["weight"][area] > 0))
    cells = _in_window(guessed, area, len(height))
    misplaced = cells[np.abs(height.take(cells) - survey.height.take(guessed)) > MISPLACED]
    cv2.copyTo(survey.height, is_newer.view(np.uint8), height[area])
    cv2.max(support, survey.support, support)
    return misplaced


def update_mean(layer: Array, measured: Array, is_measured: Array, seconds: float) -> None:
    """A running mean, in which 0 is no value yet."""
    share = min(seconds / MEMORY, 1)
    mean = cv2.addWeighted(layer, 1 - share, measured, share, 0)
    cv2.copyTo(np.maximum(mean, measured * (layer == 0)), is_measured, layer)


def update_marks(
    window: Cells, area: Area, name: str, observed: Array, is_free: Callable[[Array, Array], Array], seconds: float
) -> Array:
    """Average the sizes of marks, and weigh their evidence. Return the cells from which a thing has gone.

    `is_free` takes flat indices in the area and in the window.
    """
    size, evidence, gain = window[name], window[f"{name}_evidence"], np.float32(max(100 * seconds, 1))
    hits, misses = np.flatnonzero(observed > 0), np.flatnonzero((evidence[area] > 0) & (observed == 0))
    if len(hits):
        cells = _in_window(hits, area, len(size))
        before, earlier = (layer.take(cells).astype(np.float32) for layer in (size, evidence))
        share = gain / (np.minimum(earlier, 2 * CONFIRMED) + gain)
        size.put(cells, (before + share * (observed.take(hits) - before) + 0.5).astype(np.uint8))
        evidence.put(cells, np.minimum(earlier + (gain + 0.5), MOST_EVIDENCE).astype(np.uint8))
    if not len(misses):
        return misses
    cells = _in_window(misses, area, len(size))
    earlier = evidence.take(cells)
    loss = np.where(
        is_free(misses, cells), round(CLEARING * gain), (earlier < CONFIRMED) * max(round(FADING * gain), 1)
    )
    evidence.put(cells, np.maximum(earlier - loss, 0).astype(np.uint8))
    gone = cells[earlier <= loss]
    things = gone[size.take(gone) >= THING]
    size.put(gone, 0)
    return things


def fuse_shape(window: Cells, area: Area, survey: Survey, seconds: float) -> None:
    """Add a survey of an area of the window, that stands for `seconds` of looking."""
    misplaced = update_height(window, area, survey)
    if smoothness := survey.smoothness:
        update_mean(window["slope"][area], smoothness.slope, smoothness.is_measured, smoothness.seconds)
        update_mean(window["roughness"][area], smoothness.roughness, smoothness.is_measured, smoothness.seconds)

    def is_seen_through(index: Array, cells: Array) -> Array:
        """Whether the sensor looks through the lower half of a rise, or sees level ground all round it."""
        is_surrounded = cv2.erode(survey.has_return.view(np.uint8), np.ones((3, 3), np.uint8)).take(index) > 0
        return is_surrounded | (survey.sight(index) < window["middle"].take(cells))

    gone = update_marks(window, area, "rise", survey.rise, is_seen_through, seconds)
    risen = np.flatnonzero(survey.rise > 0)
    window["middle"].put(_in_window(risen, area, len(window["middle"])), survey.middle(risen))
    update_marks(window, area, "drop", survey.drop, lambda index, _: survey.has_return.take(index), seconds)
    update_marks(window, area, "void", survey.void, lambda index, _: survey.support.take(index) == MEASURED, seconds)
    if len(stale := np.append(misplaced, gone)):
        for name in LAYERS:
            window[name].reshape(window["weight"].size, -1)[stale] = 0
