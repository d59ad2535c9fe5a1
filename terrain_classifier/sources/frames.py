"""Named RGB frames from a photo, a folder, a video or a bag."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import cv2

from terrain_classifier.common.arrays import Array
from terrain_classifier.errors import InputError
from terrain_classifier.sensors.images import decode_image
from terrain_classifier.sources.bags.bag import Bag, bag_files
from terrain_classifier.sources.bags.topics import camera_topic
from terrain_classifier.sources.photos import PHOTO_SUFFIXES, find_files, read_photo

Complain = Callable[[str], None]


@dataclass(frozen=True)
class Frames:
    """Each frame has a name of its own, which may have folders in it. One that cannot be read is complained of."""

    items: Iterator[tuple[str, Array]]
    count: int | None


def frame_name(number: int) -> str:
    """Name a frame of a video or a bag by its place, from 0. Stamps can repeat."""
    return f"frame_{number:06d}"


def _photo_names(paths: list[Path], folder: Path) -> list[str]:
    """Use each photo's stem, and more of its name where stems clash, even on a disk that ignores case."""
    relative = [path.relative_to(folder) for path in paths]
    stems = Counter(str(path.with_suffix("")).casefold() for path in relative)
    names, taken = [], set()
    for path in relative:
        name = str(path if stems[str(path.with_suffix("")).casefold()] > 1 else path.with_suffix(""))
        while name.casefold() in taken:
            name += "_"
        taken.add(name.casefold())
        names.append(name)
    return names


def _photos(paths: list[Path], folder: Path, complain: Complain) -> Iterator[tuple[str, Array]]:
    for name, path in zip(_photo_names(paths, folder), paths, strict=True):
        try:
            yield name, read_photo(path)
        except InputError as error:
            complain(str(error))


def _video(capture: cv2.VideoCapture, path: Path, complain: Complain) -> Iterator[tuple[str, Array]]:
    count = 0
    while (frame := capture.read())[0]:
        yield frame_name(count), cv2.cvtColor(frame[1], cv2.COLOR_BGR2RGB)
        count += 1
    if count < 0.9 * (promised := capture.get(cv2.CAP_PROP_FRAME_COUNT)) or not count:  # the header only estimates
        complain(f"{path} is cut short or damaged: {count} of {promised:.0f} frames could be read")


def _bag(bag: Bag, topic: str, complain: Complain) -> Iterator[tuple[str, Array]]:
    for number, (_, _, message) in enumerate(bag.messages([topic])):
        try:
            yield frame_name(number), decode_image(message)
        except InputError as error:
            complain(f"{topic}, frame {number}: {error}")


@contextmanager
def open_frames(
    path: Path, topic: str | None, complain: Complain, warn: Complain, excluded: tuple[Path, ...] = ()
) -> Iterator[Frames]:
    """Photos in the `excluded` folders are left out."""
    if not path.exists():
        raise InputError(f"{path} does not exist")
    if bag_files(path):
        with Bag(path) as bag:
            topic = camera_topic(bag, topic)
            yield Frames(_bag(bag, topic, complain), bag.counts[topic])
            for warning in bag.warnings:
                warn(warning)
    elif path.is_dir():
        skipped = {folder.resolve() for folder in excluded}
        paths = [photo for photo in find_files(path) if skipped.isdisjoint(photo.resolve().parents)]
        if not paths:
            raise InputError(f"{path} holds no photos ({', '.join(sorted(PHOTO_SUFFIXES))}) and is not a bag")
        if unread := find_files(path, {".heic", ".heif", ".avif", ".dng", ".gif"}):
            warn(f"{len(unread)} pictures, such as {unread[0].name}, were left out; convert them to JPEG")
        yield Frames(_photos(paths, path, complain), len(paths))
    elif path.suffix.lower() in PHOTO_SUFFIXES:
        yield Frames(iter([(path.stem, read_photo(path))]), 1)
    else:
        capture = cv2.VideoCapture(str(path.resolve()), cv2.CAP_FFMPEG)
        try:
            if not capture.isOpened():
                raise InputError(f"{path} is not a photo, a bag, or a video that can be read")
            yield Frames(_video(capture, path, complain), max(int(capture.get(cv2.CAP_PROP_FRAME_COUNT)), 0) or None)
        finally:
            capture.release()
