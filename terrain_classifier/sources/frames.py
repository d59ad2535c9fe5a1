"""Named RGB frames from a photo, a folder, a video or a bag."""

import hashlib
import math
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from terrain_classifier.common.arrays import Array
from terrain_classifier.errors import InputError
from terrain_classifier.sensors.images import decode_image
from terrain_classifier.sensors.pictures import BitDepth
from terrain_classifier.sources.bags.bag import Bag, bag_files
from terrain_classifier.sources.bags.topics import camera_topic
from terrain_classifier.sources.photos import (
    PHOTO_SUFFIXES,
    RAW_SUFFIXES,
    find_files,
    is_outside,
    photo_size,
    read_photo,
)
from terrain_classifier.sources.video import VIDEO_SUFFIXES, open_video

Complain = Callable[[str], None]
MOST_COMPLAINTS = 20


class Complaints:
    """Counts complaints, and passes on the first few."""

    def __init__(self, say: Complain) -> None:
        self.count, self._say = 0, say

    def __call__(self, text: str) -> None:
        self.count += 1
        if self.count <= MOST_COMPLAINTS:
            self._say(text)


class NamedFrame(NamedTuple):
    name: str  # its own, which may have folders in it
    rgb: Array
    photo: Path | None = None  # its file, which may be larger

    def full_size(self) -> tuple[int, int]:
        return photo_size(self.photo) if self.photo else (self.rgb.shape[1], self.rgb.shape[0])

    def full_rgb(self) -> Array:
        return read_photo(self.photo) if self.photo else self.rgb


@dataclass(frozen=True)
class Frames:
    """A frame that cannot be read is complained of, and passed over."""

    frames: Iterator[NamedFrame]
    count: int | None
    recording: str | None = None  # tells this video or bag from others, whose frames have the same names

    @property
    def items(self) -> Iterator[tuple[str, Array]]:
        return (frame[:2] for frame in self.frames)


def frame_name(number: int, camera: str = "") -> str:
    """Name a frame of a video or a bag by its place, from 0, since stamps can repeat. `camera` is one of several."""
    return f"{camera}/frame_{number:06d}".removeprefix("/")


def fingerprint(path: Path) -> str:
    """Return a digest that tells a photo or a video from any other, wherever it is."""
    with path.open("rb") as file:
        return hashlib.sha256(file.read(2**20)).hexdigest()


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


def photo_frames(paths: list[Path], folder: Path, complain: Complain, enough: float) -> Iterator[NamedFrame]:
    for name, path in zip(_photo_names(paths, folder), paths, strict=True):
        try:
            yield NamedFrame(name, read_photo(path, enough), path)
        except InputError as error:
            complain(str(error))


def _bag(bag: Bag, topic: str, complain: Complain) -> Iterator[NamedFrame]:
    bit_depth = BitDepth()
    for number, (_, _, message) in enumerate(bag.messages([topic])):
        try:
            yield NamedFrame(frame_name(number), decode_image(message, bit_depth=bit_depth))
        except InputError as error:
            complain(f"{topic}, frame {number}: {error}")


def _folder(path: Path, excluded: Collection[Path], warn: Complain) -> list[Path]:
    paths = [photo for photo in find_files(path) if is_outside(photo, excluded)]
    for suffixes, advice in (
        (RAW_SUFFIXES | {".gif"}, "convert them to JPEG"),
        (VIDEO_SUFFIXES, "give each by itself"),
    ):
        if unread := find_files(path, suffixes):
            warn(f"{len(unread)} files, such as {unread[0].name}, were left out; {advice}")
    if not paths:
        raise InputError(f"{path} holds no photos ({', '.join(sorted(PHOTO_SUFFIXES))}) and is not a bag")
    return paths


@contextmanager
def open_frames(
    path: Path,
    topic: str | None,
    complain: Complain,
    warn: Complain,
    excluded: tuple[Path, ...] = (),
    enough: float = math.inf,
) -> Iterator[Frames]:
    """Photos in the `excluded` folders are left out. Large ones may come smaller, as `decode_photo` says."""
    if not path.exists():
        raise InputError(f"{path} does not exist")
    if bag_files(path):
        with Bag(path) as bag:
            topic = camera_topic(bag, topic)
            yield Frames(_bag(bag, topic, complain), bag.counts[topic], bag.fingerprint([topic]))
            for warning in bag.warnings:
                warn(warning)
    elif path.is_dir():
        paths = _folder(path, excluded, warn)
        yield Frames(photo_frames(paths, path, complain, enough), len(paths))
    elif path.suffix.lower() in PHOTO_SUFFIXES:
        yield Frames(iter([NamedFrame(path.stem, read_photo(path, enough), path)]), 1)
    elif path.suffix.lower() in RAW_SUFFIXES:
        raise InputError(f"{path} is in the format {path.suffix[1:].upper()}, which cannot be read; convert it to JPEG")
    else:
        with open_video(path, complain) as (images, count):
            frames = (NamedFrame(frame_name(number), rgb) for number, rgb in enumerate(images))
            yield Frames(frames, count, fingerprint(path))
