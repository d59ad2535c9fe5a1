"""What an image topic holds, told from its first messages."""

from collections.abc import Iterable
from enum import Enum
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.errors import InputError
from terrain_classifier.sensors.images import DEPTH, VIDEO, decode_image, is_grey

MOST_LOOKS = 10  # messages; a camera's first frames may be black
MOST_LABELS = 64
LEAST_FLAT = 0.8  # of neighbouring pixels equal


class Content(Enum):
    """From the best for a camera down. The value is the word for it in messages."""

    COLOUR = "colour"
    GREY = "grey"
    VIDEO = "a video stream"
    LABELS = "labels"
    UNREADABLE = "unreadable"
    SPOILT_DEPTH = "depth cut to 8 bits"
    DEPTH = "depth"


class Glimpse(NamedTuple):
    content: Content
    frame_id: str


def _flat_colours(rgb: Array) -> int | None:
    """Count the colours of a picture that is made of flat areas, as labels are and photographs are not."""
    rows = rgb[:: max(len(rgb) // 32, 1)].astype(np.int32) @ np.array([65536, 256, 1], np.int32)
    count = len(np.unique(rows))
    return count if count <= MOST_LABELS and np.mean(rows[:, 1:] == rows[:, :-1]) > LEAST_FLAT else None


def glimpse(messages: Iterable[Any]) -> Glimpse:
    content, frame_id = Content.UNREADABLE, ""
    for message in islice(messages, MOST_LOOKS):
        encoding = (message.format if hasattr(message, "format") else message.encoding).lower()
        frame_id = message.header.frame_id
        if VIDEO.fullmatch(encoding):
            return Glimpse(Content.VIDEO, frame_id)
        if DEPTH.fullmatch(encoding):
            is_spoilt = hasattr(message, "format") and "compresseddepth" not in encoding
            return Glimpse(Content.SPOILT_DEPTH if is_spoilt else Content.DEPTH, frame_id)
        try:
            rgb = decode_image(message)
        except InputError:
            continue
        photo = Content.GREY if encoding.startswith(("mono", "8uc1")) or is_grey(rgb) else Content.COLOUR
        if (colours := _flat_colours(rgb)) is None:
            return Glimpse(photo, frame_id)
        content = Content.LABELS if colours > 1 or content == Content.LABELS else photo
    return Glimpse(content, frame_id)
