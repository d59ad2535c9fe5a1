"""Video files. OpenCV's releases disagree on a phone's rotation, so they are read with PyAV."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import av

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.limits import check_image_size
from terrain_classifier.errors import InputError
from terrain_classifier.sensors.camera import turned
from terrain_classifier.sources.hdr import tone_mapped

VIDEO_SUFFIXES = {".mp4", ".mov", ".avi", ".mkv", ".webm", ".m4v", ".3gp"}
LEAST_READ = 0.9  # of the frames that the header promises, which it only estimates


def _frames(container: Any, path: Path, complain: Callable[[str], None]) -> Iterator[Array]:
    stream, count = container.streams.best("video"), 0
    try:
        for frame in container.decode(stream):
            check_image_size(frame.width, frame.height)
            rgb = tone_mapped(frame.to_ndarray(format="rgb24"), stream.codec_context.color_trc)
            yield turned(rgb, round(frame.rotation / 90))
            count += 1
    except av.FFmpegError as error:
        complain(f"{path} is cut short or damaged after {count} frames: {error.strerror}")
        return
    if not count or count < LEAST_READ * _promised(stream):
        complain(f"{path} is cut short or damaged: {count} of {_promised(stream)} frames could be read")


def _promised(stream: Any) -> int:
    """A clip that was trimmed on a phone keeps the frames that were cut off, and counts them."""
    if stream.duration and stream.average_rate:
        return min(stream.frames, round(stream.duration * stream.time_base * stream.average_rate))
    return int(stream.frames)


@contextmanager
def open_video(path: Path, complain: Callable[[str], None]) -> Iterator[tuple[Iterator[Array], int | None]]:
    """Yield the upright RGB frames, and their number if the header has it."""
    container = None
    with suppress(av.FFmpegError):
        container = av.open(str(path.resolve()), options={"protocol_whitelist": "file"})
    # FFmpeg would draw a text file as the frames of a terminal.
    if container is None or not container.streams.video or container.format.name == "tty":
        if path.suffix.lower() in VIDEO_SUFFIXES:
            raise InputError(f"{path} holds no video that can be read; its recording or copy may have been cut short")
        raise InputError(f"{path} is not a photo, a bag, or a video that can be read")
    with container:
        yield _frames(container, path, complain), _promised(container.streams.best("video")) or None
