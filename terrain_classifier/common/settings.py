"""Every setting, declared once. The node's parameters, `--set` and docs/reference.md come from here."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import zip_longest
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from terrain_classifier.common.classes import MAX_COST
from terrain_classifier.common.files import Document, read_yaml, validate
from terrain_classifier.errors import SettingsError

NODE_NAME = "terrain_classifier"
ROS_OWN = ("use_sim_time", "start_type_description_service", "qos_overrides")  # parameters that any node has
TABLES = ("costs", "speeds")  # settings that hold a value per class
PER_CAMERA = re.compile(r"camera_\w+|body_mask|stamp_offset")  # the settings that `cameras.NAME.` can replace


def _listed(value: Any) -> Any:
    """A launch argument and `--set` give a list as text, with commas."""
    return [item for item in re.split(r"[\s,\[\]'\"]+", value) if item] if isinstance(value, str) else value


Topics = Annotated[tuple[str, ...], BeforeValidator(_listed)]


def setting(
    default: Any, description: str, low: float | None = None, high: float | None = None, live: bool = False
) -> Any:
    """Declare a setting. A `live` one can be changed while the node runs."""
    return Field(default, description=description, ge=low, le=high, json_schema_extra={"live": live})


class Settings(Document):
    model: str = setting("cnn_forest", "A shipped model's name, or a model folder")
    profile: str = setting("wheeled", "A shipped robot profile's name, or a profile file")
    threads: int = setting(1, "Threads that classify a frame", 1, 64)
    min_confidence: float = setting(0.3, "A patch below this confidence is labelled unknown", 0, 1, live=True)
    max_rate: float = setting(
        0.0, "Highest rate at which each sensor's messages are processed, Hz; 0 for no limit", 0, 1000, live=True
    )
    images: Topics = setting((), "The image topics of several cameras, in place of `image`")
    compressed: bool = setting(False, "Subscribe to the image topic's `/compressed` form")
    full_size_labels: bool = setting(False, "Publish labels and confidence at the image's size", live=True)
    autostart: bool = setting(
        True, "Configure and activate at once; otherwise wait for a lifecycle manager, and bond with it"
    )

    base_frame: str = setting("base_link", "The robot's frame: x forward, z up")
    odom_frame: str = setting("odom", "The odometry's frame, which must not jump; the costmap is published in it")
    map_frame: str = setting("map", "The frame to which remembered ground is anchored, if TF has it; empty for none")
    base_height: float = setting(0.0, "Height of the base frame above the ground, m", -1, 10)
    footprint_radius: float = setting(0.4, "Radius of the robot, m", 0.05, 5, live=True)
    use_odom_topic: bool = setting(False, "Take the odometry from `odom`, in place of `/tf`")
    use_imu: bool = setting(False, "Take pitch and roll from `imu`, where odometry is planar")
    stamp_offset: float = setting(0.0, "Added to image stamps, s; negative if the driver stamps late", -5, 5, live=True)
    body_mask: str = setting("", "A picture of the camera's view, white where it shows the robot and black elsewhere")

    cameras: dict[str, dict[str, Any]] = setting(
        {}, "`cameras.NAME.SETTING` replaces `body_mask`, `stamp_offset` or a `camera_` setting for one camera"
    )
    camera_info: str = setting("", "The calibration's topic, if it is not in the image's namespace")
    camera_frame: str = setting("", "The camera's optical frame, if the images' `frame_id` is another")
    camera_fov: float = setting(0.0, "Horizontal field of view, degrees; used without a usable calibration", 0, 170)
    camera_height: float = setting(0.0, "Height above the ground, m; above 0, the `camera_` pose replaces TF's", 0, 50)
    camera_pitch: float = setting(0.0, "Tilt, degrees; positive looks down", -45, 90)
    camera_yaw: float = setting(0.0, "Heading from the base frame's x axis, degrees; positive looks left", -360, 360)
    camera_roll: float = setting(0.0, "Turn about the line of sight, degrees; 180 if upside down", -360, 360)
    camera_x: float = setting(0.0, "Position ahead of the base frame, m", -20, 20)
    camera_y: float = setting(0.0, "Position left of the base frame, m", -20, 20)

    depth: Topics = setting((), "The topics of depth images")
    depth_info: Topics = setting((), "Their `camera_info` topics in the same order, if they are in other namespaces")
    depth_scale: float = setting(0.0, "Metres for each unit of depth; 0 for 0.001 in integers and 1 in floats", 0, 1)
    points: Topics = setting((), "The topics of point clouds")
    body_radius: float = setting(
        0.0, "Points above the ground within this radius are the robot's body, m; 0 for 1.75 footprint radii", 0, 10
    )

    resolution: float = setting(0.1, "Side of a map cell, m", 0.05, 1)
    max_range: float = setting(8.0, "Ground farther from a sensor is not mapped, m", 1, 25)
    costmap_size: float = setting(20.0, "Side of `terrain/costmap`, m", 4, 50)
    map_memory: float = setting(48.0, "Memory for ground that the robot has left behind, MB", 0, 4096)
    terrain_map: str = setting("", "The file that `terrain/save` writes and, if it exists, that the map starts from")
    global_mask: bool = setting(False, "Publish `terrain/global_mask` and `terrain/filter_info`")
    use_map: bool = setting(True, "Give the global mask the geometry of `map`; otherwise it rolls with the robot")
    global_size: float = setting(80.0, "Side of the global mask without a map, m", 10, 400)

    speed_limit: bool = setting(False, "Publish `speed_limit` for Nav2's controller")
    look_ahead: float = setting(2.0, "Minimum length of the path ahead that sets gait and speed, m", 0.2, 10, live=True)
    relax_time: float = setting(
        2.0, "How long easier ground must last before gait and speed relax, s", 0, 60, live=True
    )
    costs: dict[str, Annotated[int, Field(ge=0, le=MAX_COST)]] = setting(
        {},
        "`costs.CLASS` replaces the profile's cost, 0 to 98; `costs.unknown` replaces `unseen_cost`",
        live=True,
    )
    speeds: dict[str, Annotated[float, Field(ge=1, le=100)]] = setting(
        {}, "`speeds.CLASS` replaces the profile's speed, 1 to 100%", live=True
    )

    def changed(self, values: Mapping[str, Any]) -> "Settings":
        """Return a copy with these values, where `costs.grass` names an entry of `costs`."""
        content = self.model_dump()
        for name, value in values.items():
            table, _, entry = name.partition(".")
            if table in TABLES and entry:
                content[table][entry] = value
            elif table == "cameras" and entry:
                camera, _, key = entry.partition(".")
                content[table].setdefault(camera, {})[key] = value
            else:
                content[name] = value
        settings = validate(Settings, content, "settings")
        settings.of_camera("")  # so that each camera's own values are checked now
        return settings

    def of_camera(self, name: str) -> "Settings":
        """Return the settings as they hold for one camera."""
        return self._by_camera.get(name, self)

    def with_depth_info(self, depth: Sequence[str]) -> Iterator[tuple[str, str]]:
        """Pair each depth topic with its entry in `depth_info`, or with empty text."""
        return zip_longest(depth, self.depth_info[: len(depth)], fillvalue="")

    @cached_property
    def _by_camera(self) -> dict[str, "Settings"]:
        for name, own in self.cameras.items():
            if shared := [key for key in own if not PER_CAMERA.fullmatch(key)]:
                raise SettingsError(f"cameras.{name}: '{shared[0]}' is not a setting that one camera can have")
        content = self.model_dump(exclude={"cameras"})
        return {name: validate(Settings, content | own, f"cameras.{name}") for name, own in self.cameras.items()}


def camera_names(topics: Sequence[str]) -> list[str]:
    """Name each camera by its topic's namespace, or by its whole topic where two share one."""
    paths = [topic.removesuffix("/compressed").strip("/") for topic in topics]
    if len(set(paths)) < len(paths):
        raise SettingsError(f"a camera is given twice in {', '.join(topics)}")
    spaces = [path.rpartition("/")[0] or path for path in paths]
    names = [space if spaces.count(space) == 1 else path for path, space in zip(paths, spaces, strict=True)]
    return [re.sub(r"\W", "_", name) for name in names]


def is_live(name: str) -> bool:
    extra = Settings.model_fields[name.partition(".")[0]].json_schema_extra
    return isinstance(extra, dict) and bool(extra["live"])


def flattened(tree: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield nested parameters under their dotted names, as ROS does."""
    for key, value in tree.items():
        if isinstance(value, dict):
            yield from flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def node_sections(tree: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield the full name and the parameters of each node in a ROS parameter file."""
    for key, value in tree.items():
        if key == "ros__parameters" and isinstance(value, dict):
            yield prefix, dict(flattened(value))
        elif isinstance(value, dict):
            yield from node_sections(value, f"{prefix}/{str(key).strip('/')}")


def section_matches(pattern: str, name: str) -> bool:
    """Whether a section of a ROS parameter file, whose name may have wildcards, is for the node of this full name."""
    return bool(re.fullmatch(re.escape(pattern).replace(r"/\*\*", "(/.*)?").replace(r"\*", "[^/]+"), name))


def read_parameters(path: Path) -> dict[str, Any]:
    """Return this node's settings from a ROS parameter file, which other nodes may share."""
    sections = list(node_sections(read_yaml(path)))
    own = {name: values for name, values in sections if name.endswith(f"/{NODE_NAME}")}
    shared = [values for name, values in sections if name.endswith("*")]
    if len({name for name in own if "*" not in name}) > 1:
        raise SettingsError(f"{path} has settings for several nodes ({', '.join(own)}); give a file with one")
    if not own and not shared:
        raise SettingsError(f"{path} has no `{NODE_NAME}: ros__parameters:` section")
    known = {k: v for values in shared for k, v in values.items() if k.partition(".")[0] in Settings.model_fields}
    return known | {k: v for values in own.values() for k, v in values.items() if not k.startswith(ROS_OWN)}
