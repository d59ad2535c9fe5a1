"""Which of a bag's image topics are cameras, and which calibration belongs to each."""

import re
from pathlib import Path

from terrain_classifier.errors import InputError
from terrain_classifier.sensors.images import VIDEO_ADVICE
from terrain_classifier.sensors.messages import CAMERA_INFO, COMPRESSED, IMAGE, calibration_topic
from terrain_classifier.sources.bags.bag import Bag
from terrain_classifier.sources.bags.contents import Content

OWN_OUTPUT = re.compile(r"(.*/)?terrain/(\w+/)?(labels|confidence|overlay|cloud)(/compressed)?")
VIDEO_TYPE = re.compile(r".*/(FFMPEGPacket|CompressedVideo|H26[45]\w*)|theora_image_transport/.*")
# Pixels do not tell a camera's picture from one with boxes drawn on it, so between two of one frame the name decides.
DRAWN_ON = re.compile(r"(?<![a-z])(labels?|masks?|truth|segment\w*|depth|overlay|debug|annotated|detections?)(?![a-z])")


def nearest(topics: list[str], image: str) -> list[str]:
    """Return those of the topics that share the most of their namespace with the camera."""
    shared = [len(set(Path(topic).parents) & set(Path(image).parents)) for topic in topics]
    return [topic for topic, length in zip(topics, shared, strict=True) if length == max(shared)]


def refuse_video(bag: Bag, topics: list[str]) -> None:
    for topic in topics:
        kind = bag.topics.get(topic, "")
        if VIDEO_TYPE.fullmatch(kind) or (kind in (IMAGE, COMPRESSED) and bag.glimpse(topic).content == Content.VIDEO):
            raise InputError(f"{topic} is a video stream, such as H.264, in {kind}; {VIDEO_ADVICE}")


def image_topics(bag: Bag) -> list[str]:
    """Return each image topic once: its raw form, if it has both."""
    images = bag.of_kind(IMAGE, COMPRESSED)
    return [topic for topic in images if topic.removesuffix("/compressed") not in set(images) - {topic}]


def camera_topics(bag: Bag, other_than: str | None) -> list[str]:
    """Return the topics with the best content: colour, or failing that grey, and so on."""
    images = [topic for topic in image_topics(bag) if topic != other_than]
    images = [topic for topic in images if not OWN_OUTPUT.fullmatch(topic)] or images
    seen = {topic: bag.glimpse(topic) for topic in images}
    best = min((content for content, _ in seen.values()), key=list(Content).index, default=None)
    if best not in (Content.COLOUR, Content.GREY):
        refuse_video(bag, sorted(bag.topics))
    if not images:
        raise InputError(f"{bag.path} has no images; its topics are {', '.join(sorted(bag.topics))}")
    cameras = [topic for topic in images if seen[topic].content == best]
    hints = {topic: len(DRAWN_ON.findall(topic.lower())) for topic in cameras}
    return [t for t in cameras if hints[t] == min(hints[o] for o in cameras if seen[o].frame_id == seen[t].frame_id)]


def only_camera(bag: Bag, cameras: list[str]) -> str:
    if len(cameras) > 1:
        raise InputError(f"{bag.path} has several cameras; name one with --image: {', '.join(cameras)}")
    return cameras[0]


def calibrations(bag: Bag, image: str) -> list[str]:
    """Return the topics that may be a camera's calibration. One beside another camera is that camera's."""
    others = {calibration_topic(topic).rpartition("/")[0] for topic in bag.of_kind(IMAGE, COMPRESSED)}
    others.discard(calibration_topic(image).rpartition("/")[0])
    found = nearest([topic for topic in bag.of_kind(CAMERA_INFO) if topic.rpartition("/")[0] not in others], image)
    if len(found) < 2:
        return found
    frame_id = bag.glimpse(image).frame_id
    return [topic for topic in found if (info := bag.first(topic)) and info.header.frame_id == frame_id] or found


def calibrated_cameras(bag: Bag, other_than: str | None) -> list[str]:
    """Return one topic for each calibrated camera or, if none is calibrated, the only camera."""
    cameras = camera_topics(bag, other_than)
    by_calibration: dict[str, list[str]] = {}
    for topic in cameras:
        for calibration in calibrations(bag, topic)[:1]:
            by_calibration.setdefault(calibration, []).append(topic)
    chosen = [min(topics, key=len) for topics in by_calibration.values()]  # of its raw and rectified forms, one
    return chosen or [only_camera(bag, cameras)]
