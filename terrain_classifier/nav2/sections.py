"""The nodes of a Nav2 parameter file, and what can be found wrong with them."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from terrain_classifier.common.files import read_yaml
from terrain_classifier.common.settings import NODE_NAME, node_sections, section_matches

DEFAULT_LAYERS = {"static_layer": "StaticLayer", "obstacle_layer": "ObstacleLayer", "inflation_layer": "InflationLayer"}
SUBSTITUTION = re.compile(r"\$\(.*\)|<\w+>")  # which a launch file fills in
NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(?P<exponent>e[-+]?\d+)?", re.IGNORECASE)


def unquoted(value: Any) -> Any:
    """Return the number or the truth value that a text spells, or else the value itself."""
    if isinstance(value, str) and NUMBER.fullmatch(value):
        return float(value)
    return {"true": True, "false": False}.get(value.lower(), value) if isinstance(value, str) else value


@dataclass(frozen=True)
class Finding:
    key: str
    effect: str
    fix: str
    layers: tuple[str, ...] = ()
    is_fault: bool = True

    def __str__(self) -> str:
        layers = f"\n  Layers: {', '.join(self.layers)}" if self.layers else ""
        return f"{'FAULT' if self.is_fault else 'NOTE'} {self.key}\n  {self.effect}{layers}\n  Fix: {self.fix}"


@dataclass(frozen=True)
class Section:
    """One node's parameters, by dotted name. A value of the wrong type reads as its default."""

    name: str
    values: dict[str, Any]

    @property
    def node(self) -> str:
        return self.name.rpartition("/")[2]

    @property
    def is_ours(self) -> bool:
        return self.node == NODE_NAME

    @property
    def is_costmap(self) -> bool:
        return self.node.endswith("costmap")

    def is_open(self, key: str) -> bool:
        """Whether a value is known only at launch."""
        return bool(SUBSTITUTION.search(str(self.values.get(key, ""))))

    def get(self, key: str, default: Any) -> Any:
        value = self.values.get(key, default)
        value = value if isinstance(default, str) else unquoted(value)
        are_numbers = {type(value), type(default)} == {int, float}
        return value if are_numbers or type(value) is type(default) else default

    def names(self, key: str) -> list[str]:
        if key == "plugins" and key not in self.values:
            return list(DEFAULT_LAYERS)
        return [str(name) for name in self.get(key, [])]

    def plugin(self, name: str) -> str:
        """Return a plugin's class, without its package."""
        default = "" if "plugins" in self.values else DEFAULT_LAYERS.get(name, "")
        return str(re.split("::|/", self.get(f"{name}.plugin", default))[-1])

    def defined(self, kind: str) -> list[str]:
        """Return the plugins of a class, whether they are in use or not."""
        names = dict.fromkeys([*self.names("plugins"), *(key.removesuffix(".plugin") for key in self.values)])
        return [name for name in names if self.plugin(name) == kind]

    def enabled(self, name: str) -> bool:
        return bool(self.get(f"{name}.enabled", True))

    def label(self, key: str) -> str:
        return f"{self.name.lstrip('/')}: {key}"

    def finding(self, key: str, effect: str, fix: str, *layers: str, is_fault: bool = True) -> Finding:
        return Finding(self.label(key), effect, fix, layers, is_fault)


class Robot(NamedTuple):
    """What a section is checked against."""

    node: Section | None  # the terrain classifier's, if the file has one
    namespace: str  # empty if it has none, or it is not known
    release: str  # of ROS, or empty if it is not known. Their names are in alphabetical order


def read_sections(path: Path) -> list[Section]:
    """Read each node, with what the file's wildcard sections add to it."""
    sections = list(node_sections(read_yaml(path, typed=True)))
    return [
        Section(
            name,
            {
                key: value
                for pattern, values in sections
                if pattern == name or section_matches(pattern, name)
                for key, value in values.items()
            },
        )
        for name in dict(sections)
        if not name.endswith("*")
    ]
