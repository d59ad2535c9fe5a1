"""Which of a bag's topics feed the pipeline."""

import re
from collections.abc import Collection
from itertools import islice
from pathlib import Path

from terrain_classifier.common.settings import Settings
from terrain_classifier.errors import InputError
from terrain_classifier.sensors.images import DEPTH
from terrain_classifier.sensors.messages import CAMERA_INFO, COMPRESSED, IMAGE, IMU, OCCUPANCY_GRID, PATH, TF
from terrain_classifier.sources.bags.bag import Bag

NOT_A_CAMERA = re.compile(r"(/|_|^)(terrain|labels?|masks?|truth|segmentation|depth|compressedDepth)(/|_|$)")


def _of_kind(bag: Bag, *kinds: str) -> list[str]:
    return sorted(topic for topic, kind in bag.topics.items() if kind in kinds)


def named_topic(bag: Bag, name: str, kinds: Collection[str]) -> str:
    """Return the topic that a user named, with or without its leading slash or `/compressed`."""
    choices = _of_kind(bag, *kinds)
    for topic in (name, f"/{name}", f"{name}/compressed", f"/{name}/compressed"):
        if topic in choices:
            return topic
    raise InputError(f"{bag.path} has no {name} of that type; the choices are: {', '.join(choices) or 'none'}")


def _is_depth(bag: Bag, topic: str) -> bool:
    first = [message for _, _, message in islice(bag.messages([topic]), 1)]
    return any(DEPTH.fullmatch((m.format if hasattr(m, "format") else m.encoding).lower()) for m in first)


def camera_topic(bag: Bag, name: str | None, other_than: str | None = None) -> str:
    """Return the named image topic, or the only camera."""
    if name:
        return named_topic(bag, name, (IMAGE, COMPRESSED))
    images = [topic for topic in _of_kind(bag, IMAGE, COMPRESSED) if topic != other_than]
    images = [topic for topic in images if topic.removesuffix("/compressed") not in set(images) - {topic}]
    cameras = [
        t for t in images if not NOT_A_CAMERA.search(t) and (len(images) == 1 or not _is_depth(bag, t))
    ] or images
    if not cameras:
        raise InputError(f"{bag.path} has no images; its topics are {', '.join(sorted(bag.topics))}")
    if len(cameras) > 1:
        raise InputError(f"{bag.path} has several cameras; name one with --image: {', '.join(cameras)}")
    return cameras[0]


def _nearest(topics: list[str], image: str) -> list[str]:
    """Return those of the topics that share the most of their namespace with the camera."""
    shared = [len(set(Path(topic).parents) & set(Path(image).parents)) for topic in topics]
    return [topic for topic, length in zip(topics, shared, strict=True) if length == max(shared)]


def side_topics(
    bag: Bag, image: str, settings: Settings, camera_info: str | None = None, imu: str | None = None
) -> dict[str, str]:
    """Return, for each topic that goes with the camera, the name of the node's input that it feeds."""

    def only(kind: str, name: str | None, option: str, topics: list[str]) -> list[str]:
        found = [named_topic(bag, name, [kind])] if name else _nearest(topics, image)
        if len(found) > 1:
            raise InputError(
                f"{bag.path} has several topics that could go with {image}; name one with {option}: {', '.join(found)}"
            )
        return found

    # A calibration in the namespace of another camera is that camera's.
    others = {t.removesuffix("/compressed").rpartition("/")[0] for t in _of_kind(bag, IMAGE, COMPRESSED)}
    others.discard(image.removesuffix("/compressed").rpartition("/")[0])
    calibrations = [topic for topic in _of_kind(bag, CAMERA_INFO) if topic.rpartition("/")[0] not in others]
    roles = dict.fromkeys(only(CAMERA_INFO, camera_info, "--camera-info", calibrations), "camera_info")
    if settings.use_imu:
        roles |= dict.fromkeys(only(IMU, imu, "--imu", _of_kind(bag, IMU)), "imu")
    for role, kind in (("tf", TF), ("tf_static", TF), ("plan", PATH), ("map", OCCUPANCY_GRID)):
        roles |= dict.fromkeys(_nearest([t for t in _of_kind(bag, kind) if t.rpartition("/")[2] == role], image), role)
    return roles
