"""Which of a bag's topics feed the pipeline."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from terrain_classifier.common.settings import Settings, camera_names
from terrain_classifier.errors import InputError
from terrain_classifier.sensors.clouds import LIVOX, LIVOX_ADVICE
from terrain_classifier.sensors.images import DEPTH
from terrain_classifier.sensors.messages import (
    CAMERA_INFO,
    CLOUD,
    COMPRESSED,
    IMAGE,
    IMU,
    OCCUPANCY_GRID,
    PATH,
    TF,
    calibration_topic,
)
from terrain_classifier.sources.bags.bag import Bag

NOT_A_CAMERA = re.compile(r"(/|_|^)(terrain|labels?|masks?|truth|segmentation|depth|compressedDepth)(/|_|$)")


def _of_kind(bag: Bag, *kinds: str) -> list[str]:
    return sorted(topic for topic, kind in bag.topics.items() if kind in kinds)


def named_topic(bag: Bag, name: str, kinds: Collection[str]) -> str:
    """Return the topic that a user named, with or without its leading slash or `/compressed`."""
    choices = _of_kind(bag, *kinds)
    for topic in (
        name,
        f"/{name}",
        f"{name}/compressed",
        f"/{name}/compressed",
        f"/{name.lstrip('/')}/compressedDepth",
    ):
        if topic in choices:
            return topic
    raise InputError(f"{bag.path} has no {name} of that type; the choices are: {', '.join(choices) or 'none'}")


def _encoding(bag: Bag, topic: str) -> str:
    first = [message for _, _, message in islice(bag.messages([topic]), 1)]
    return "".join((m.format if hasattr(m, "format") else m.encoding).lower() for m in first)


def _is_depth(bag: Bag, topic: str) -> bool:
    return bool(DEPTH.fullmatch(_encoding(bag, topic)))


def _is_grey(bag: Bag, topic: str) -> bool:
    return _encoding(bag, topic).startswith(("mono", "8uc1"))


def _colour_topics(bag: Bag, other_than: str | None) -> list[str]:
    images = [topic for topic in _of_kind(bag, IMAGE, COMPRESSED) if topic != other_than]
    images = [topic for topic in images if topic.removesuffix("/compressed") not in set(images) - {topic}]
    cameras = [t for t in images if not NOT_A_CAMERA.search(t) and (len(images) == 1 or not _is_depth(bag, t))]
    if not images:
        raise InputError(f"{bag.path} has no images; its topics are {', '.join(sorted(bag.topics))}")
    return cameras or images


def _only_camera(bag: Bag, cameras: list[str]) -> str:
    if len(cameras) > 1:
        raise InputError(f"{bag.path} has several cameras; name one with --image: {', '.join(cameras)}")
    return cameras[0]


def camera_topic(bag: Bag, name: str | None, other_than: str | None = None) -> str:
    """Return the named image topic, or the only camera."""
    return named_topic(bag, name, (IMAGE, COMPRESSED)) if name else _only_camera(bag, _colour_topics(bag, other_than))


def _nearest(topics: list[str], image: str) -> list[str]:
    """Return those of the topics that share the most of their namespace with the camera."""
    shared = [len(set(Path(topic).parents) & set(Path(image).parents)) for topic in topics]
    return [topic for topic, length in zip(topics, shared, strict=True) if length == max(shared)]


def _only(bag: Bag, topics: list[str], image: str, option: str) -> list[str]:
    if len(found := _nearest(topics, image)) > 1:
        raise InputError(
            f"{bag.path} has several topics that could go with {image}; name one with {option}: {', '.join(found)}"
        )
    return found


def _calibrations(bag: Bag, image: str) -> list[str]:
    """Return the topics that may be a camera's calibration. One beside another camera is that camera's."""
    others = {calibration_topic(topic).rpartition("/")[0] for topic in _of_kind(bag, IMAGE, COMPRESSED)}
    others.discard(calibration_topic(image).rpartition("/")[0])
    found = [topic for topic in _of_kind(bag, CAMERA_INFO) if topic.rpartition("/")[0] not in others]
    return _nearest(found, image)


def _calibrated_cameras(bag: Bag, other_than: str | None) -> list[str]:
    """Return one topic for each calibrated colour camera or, if none is calibrated, the only camera."""
    cameras = _colour_topics(bag, other_than)
    by_calibration: dict[str, list[str]] = {}
    for topic in [t for t in cameras if not _is_grey(bag, t)] or cameras:
        for calibration in _calibrations(bag, topic)[:1]:
            by_calibration.setdefault(calibration, []).append(topic)
    chosen = [min(topics, key=len) for topics in by_calibration.values()]  # of its raw and rectified forms, one
    return chosen or [_only_camera(bag, cameras)]


@dataclass(frozen=True)
class Choice:
    """The topics that a user named. The others are found."""

    images: tuple[str, ...] = ()
    camera_infos: tuple[str, ...] = ()  # in the order of the images
    imu: str | None = None
    depth: tuple[str, ...] = ()
    points: tuple[str, ...] = ()
    no_range: bool = False


@dataclass(frozen=True)
class Wiring:
    """Which topic feeds which of the pipeline's inputs."""

    images: list[str]
    depth: list[str]
    points: list[str]
    calibrations: dict[str, str]  # the topic of each sensor's calibration, by the sensor's own
    roles: dict[str, str]  # of the other topics: tf, tf_static, imu, plan or map
    notes: list[str]  # on range topics that nobody named

    @property
    def topics(self) -> set[str]:
        return {*self.images, *self.depth, *self.points, *self.calibrations.values(), *self.roles}


def _cloud_topic(bag: Bag, name: str) -> str:
    if LIVOX.fullmatch(bag.topics.get(name) or bag.topics.get(f"/{name}", "")):
        raise InputError(f"{name} {LIVOX_ADVICE}")
    return named_topic(bag, name, [CLOUD])


def _range_topics(bag: Bag, choice: Choice, settings: Settings) -> tuple[list[str], list[str], list[str]]:
    """Return the named depth and cloud topics, or else the bag's only one, and notes on that."""
    depth, points = (
        (choice.depth, choice.points) if choice.depth or choice.points else (settings.depth, settings.points)
    )
    if choice.no_range:
        return [], [], []
    if depth or points:
        return (
            [named_topic(bag, name, (IMAGE, COMPRESSED)) for name in depth],
            [_cloud_topic(bag, n) for n in points],
            [],
        )
    found = [topic for topic in _of_kind(bag, IMAGE, COMPRESSED) if _is_depth(bag, topic) and _calibrations(bag, topic)]
    found = [topic for topic in found if topic.rpartition("/")[0] not in found]  # of its raw and packed forms, one
    clouds = [topic for topic in _of_kind(bag, CLOUD) if "terrain/" not in topic]
    if len(found + clouds) == 1:
        return found, clouds, [f"Using {(found + clouds)[0]} for range; --no-range leaves it out"]
    notes = [f"{topic} {LIVOX_ADVICE}" for topic, kind in bag.topics.items() if LIVOX.fullmatch(kind)]
    if found + clouds:
        notes.append(f"Using no range; name some with --depth or --points: {', '.join(found + clouds)}")
    return [], [], notes


def wire(bag: Bag, choice: Choice, settings: Settings, other_than: str | None = None) -> Wiring:
    """Find the topics that go with the named cameras, or else with those of the settings, or with all."""
    named = choice.images or settings.images
    images = [camera_topic(bag, name) for name in named] or _calibrated_cameras(bag, other_than)
    if choice.camera_infos and len(choice.camera_infos) != len(images):
        raise InputError(f"give --camera-info once for each camera, in their order: {', '.join(images)}")
    calibrations = {}
    for number, (image, name) in enumerate(zip(images, camera_names(images), strict=True)):
        given = choice.camera_infos[number] if choice.camera_infos else settings.of_camera(name).camera_info
        found = [named_topic(bag, given, [CAMERA_INFO])] if given else _calibrations(bag, image)
        if found:
            (calibrations[image],) = _only(bag, found, image, "--camera-info")

    depth, points, notes = _range_topics(bag, choice, settings)
    for topic, given in settings.with_depth_info(depth):
        if found := [named_topic(bag, given, [CAMERA_INFO])] if given else _calibrations(bag, topic):
            (calibrations[topic],) = _only(bag, found, topic, "--set depth_info=")

    roles: dict[str, str] = {}
    if settings.use_imu:
        imus = [named_topic(bag, choice.imu, [IMU])] if choice.imu else _of_kind(bag, IMU)
        roles |= dict.fromkeys(_only(bag, imus, images[0], "--imu"), "imu")
    for role, kind in (("tf", TF), ("tf_static", TF), ("plan", PATH), ("map", OCCUPANCY_GRID)):
        topics = [topic for topic in _of_kind(bag, kind) if topic.rpartition("/")[2] == role]
        roles |= dict.fromkeys(_nearest(topics, images[0]), role)
    return Wiring(images, depth, points, calibrations, roles, notes)


def wired_settings(bag: Bag, wiring: Wiring, settings: Settings) -> Settings:
    """Return the settings with the wiring's sensors, and without those of the bag's cameras that are left out."""
    left_out = {*camera_names(_colour_topics(bag, None))} - {*camera_names(wiring.images)}
    cameras = {name: own for name, own in settings.cameras.items() if name not in left_out}
    return settings.changed(
        {"images": wiring.images, "depth": wiring.depth, "points": wiring.points, "cameras": cameras}
    )
