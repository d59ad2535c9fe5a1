"""Which of a bag's topics feed the pipeline."""

from collections.abc import Collection
from dataclasses import dataclass

from terrain_classifier.common.settings import Settings, camera_names
from terrain_classifier.errors import InputError
from terrain_classifier.sensors.clouds import LIVOX, LIVOX_ADVICE
from terrain_classifier.sensors.messages import (
    CAMERA_INFO,
    CLOUD,
    COMPRESSED,
    IMAGE,
    IMU,
    OCCUPANCY_GRID,
    ODOMETRY,
    PATH,
    TF,
)
from terrain_classifier.sources.bags.bag import Bag
from terrain_classifier.sources.bags.cameras import (
    OWN_OUTPUT,
    calibrated_cameras,
    calibrations,
    camera_topics,
    image_topics,
    nearest,
    only_camera,
    refuse_video,
)
from terrain_classifier.sources.bags.contents import Content


def named_topic(bag: Bag, name: str, kinds: Collection[str]) -> str:
    """Return the topic that a user named, with or without its leading slash or `/compressed`."""
    choices = bag.of_kind(*kinds)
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


def camera_topic(bag: Bag, name: str | None, other_than: str | None = None) -> str:
    """Return the named image topic, or the only camera."""
    if not name:
        return only_camera(bag, camera_topics(bag, other_than))
    refuse_video(bag, [name, f"/{name}"])
    return named_topic(bag, name, (IMAGE, COMPRESSED))


def _only(bag: Bag, topics: list[str], image: str, option: str) -> list[str]:
    if len(found := nearest(topics, image)) > 1:
        raise InputError(
            f"{bag.path} has several topics that could go with {image}; name one with {option}: {', '.join(found)}"
        )
    return found


@dataclass(frozen=True)
class Choice:
    """The topics that a user named. The others are found."""

    images: tuple[str, ...] = ()
    camera_infos: tuple[str, ...] = ()  # in the order of the images
    imu: str | None = None
    depth: tuple[str, ...] = ()
    points: tuple[str, ...] = ()
    no_range: bool = False
    odom: str | None = None


@dataclass(frozen=True)
class Wiring:
    """Which topic feeds which of the pipeline's inputs."""

    images: list[str]
    depth: list[str]
    points: list[str]
    calibrations: dict[str, str]  # the topic of each sensor's calibration, by the sensor's own
    roles: dict[str, str]  # of the other topics: tf, tf_static, odom, imu, plan or map
    notes: list[str]  # on what was taken or left out, though nobody named it

    @property
    def topics(self) -> set[str]:
        return {*self.images, *self.depth, *self.points, *self.calibrations.values(), *self.roles}

    @property
    def has_odometry_topic(self) -> bool:
        return "odom" in self.roles.values()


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
    found = [t for t in image_topics(bag) if bag.glimpse(t).content == Content.DEPTH and calibrations(bag, t)]
    found = [topic for topic in found if topic.rpartition("/")[0] not in found]  # of its raw and packed forms, one
    clouds = [topic for topic in bag.of_kind(CLOUD) if not OWN_OUTPUT.fullmatch(topic)]
    if len(found + clouds) == 1:
        return found, clouds, [f"Using {(found + clouds)[0]} for range; --no-range leaves it out"]
    notes = [f"{topic} {LIVOX_ADVICE}" for topic, kind in bag.topics.items() if LIVOX.fullmatch(kind)]
    if found + clouds:
        notes.append(f"Using no range; name some with --depth or --points: {', '.join(found + clouds)}")
    return [], [], notes


def _tf_topics(bag: Bag, image: str) -> dict[str, str]:
    roles: dict[str, str] = {}
    for role in ("tf", "tf_static"):
        topics = [topic for topic in bag.of_kind(TF) if ("static" in topic) == (role == "tf_static")]
        usual = [topic for topic in topics if topic.rpartition("/")[2] == role]
        roles |= dict.fromkeys(nearest(usual or topics, image), role)
    return roles


def _tf_has_odometry(bag: Bag, topics: Collection[str], settings: Settings) -> bool:
    """Whether the odometry's frame is ever above the base frame."""
    parents: dict[str, str] = {}
    for _, _, message in bag.messages(topics):
        parents |= {link.child_frame_id.lstrip("/"): link.header.frame_id.lstrip("/") for link in message.transforms}
        frame_id = settings.base_frame
        for _ in parents:
            if (frame_id := parents.get(frame_id, frame_id)) == settings.odom_frame:
                return True
    return False


def _odometry_topic(
    bag: Bag, name: str | None, tf_topics: Collection[str], settings: Settings
) -> tuple[list[str], list[str]]:
    """Return the named odometry topic, or the bag's only one where TF has no odometry, and notes on that."""
    if name:
        return [named_topic(bag, name, [ODOMETRY])], []
    found = bag.of_kind(ODOMETRY)
    if not settings.use_odom_topic and (not found or _tf_has_odometry(bag, tf_topics, settings)):
        return [], []
    reason = "use_odom_topic is set" if settings.use_odom_topic else "/tf has no odometry"
    if len(found) == 1:
        return found, [f"Using {found[0]} for odometry, since {reason}"]
    advice = f"{reason}; name a topic with --odom: {', '.join(found) or 'the bag has none'}"
    if settings.use_odom_topic:
        raise InputError(advice)
    return [], [f"Using no odometry: {advice}"]


def _left_out_notes(bag: Bag, taken: Collection[str | None]) -> list[str]:
    others = [topic for topic in image_topics(bag) if topic not in taken and not OWN_OUTPUT.fullmatch(topic)]
    listed = [f"{t} ({content.value})" for t in others if (content := bag.glimpse(t).content) != Content.DEPTH]
    return [f"Leaving out {', '.join(listed)}; name cameras with --image"] if listed else []


def wire(bag: Bag, choice: Choice, settings: Settings, other_than: str | None = None) -> Wiring:
    """Find the topics that go with the named cameras, or else with those of the settings, or with all."""
    named = choice.images or settings.images
    images = [camera_topic(bag, name) for name in named] or calibrated_cameras(bag, other_than)
    if choice.camera_infos and len(choice.camera_infos) != len(images):
        raise InputError(f"give --camera-info once for each camera, in their order: {', '.join(images)}")
    infos = {}
    for number, (image, name) in enumerate(zip(images, camera_names(images), strict=True)):
        given = choice.camera_infos[number] if choice.camera_infos else settings.of_camera(name).camera_info
        if found := [named_topic(bag, given, [CAMERA_INFO])] if given else calibrations(bag, image):
            (infos[image],) = _only(bag, found, image, "--camera-info")

    depth, points, notes = _range_topics(bag, choice, settings)
    for topic, given in settings.with_depth_info(depth):
        if found := [named_topic(bag, given, [CAMERA_INFO])] if given else calibrations(bag, topic):
            (infos[topic],) = _only(bag, found, topic, "--set depth_info=")

    roles = _tf_topics(bag, images[0])
    odometry, odometry_notes = _odometry_topic(bag, choice.odom, list(roles), settings)
    roles |= dict.fromkeys(odometry, "odom")
    if settings.use_imu:
        imus = [named_topic(bag, choice.imu, [IMU])] if choice.imu else bag.of_kind(IMU)
        roles |= dict.fromkeys(_only(bag, imus, images[0], "--imu"), "imu")
    for role, kind in (("plan", PATH), ("map", OCCUPANCY_GRID)):  # other paths and grids hold the same, so by name
        topics = [topic for topic in bag.of_kind(kind) if topic.rpartition("/")[2] == role]
        roles |= dict.fromkeys(nearest(topics, images[0]), role)
    notes += odometry_notes + ([] if named else _left_out_notes(bag, [*images, *depth, other_than]))
    return Wiring(images, depth, points, infos, roles, notes)


def wired_settings(bag: Bag, wiring: Wiring, settings: Settings) -> Settings:
    """Return the settings with the wiring's sensors, and without those of the bag's cameras that are left out."""
    left_out = {*camera_names(camera_topics(bag, None))} - {*camera_names(wiring.images)} if settings.cameras else ()
    cameras = {name: own for name, own in settings.cameras.items() if name not in left_out}
    sensors = {"images": wiring.images, "depth": wiring.depth, "points": wiring.points}
    return settings.changed(sensors | {"cameras": cameras, "use_odom_topic": wiring.has_odometry_topic})
