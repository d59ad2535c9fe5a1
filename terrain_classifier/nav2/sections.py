"""The nodes of a Nav2 parameter file, and what can be found wrong with them."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from terrain_classifier.common.files import read_yaml
from terrain_classifier.common.settings import node_sections

DEFAULT_LAYERS = {"static_layer": "StaticLayer", "obstacle_layer": "ObstacleLayer", "inflation_layer": "InflationLayer"}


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

    def get(self, key: str, default: Any) -> Any:
        value = self.values.get(key, default)
        number = isinstance(default, float) and type(value) is int
        return value if number or type(value) is type(default) else default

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

    def finding(self, key: str, effect: str, fix: str, *layers: str, is_fault: bool = True) -> Finding:
        return Finding(f"{self.name.lstrip('/')}: {key}", effect, fix, layers, is_fault)


def read_sections(path: Path) -> list[Section]:
    """Read each node, with what the file's wildcard sections add to it."""
    sections = list(node_sections(read_yaml(path, typed=True)))

    def matches(pattern: str, name: str) -> bool:
        expression = re.escape(pattern).replace(r"/\*\*", "(/.*)?").replace(r"\*", "[^/]+")
        return bool(re.fullmatch(expression, name))

    return [
        Section(
            name,
            {
                key: value
                for pattern, values in sections
                if pattern == name or matches(pattern, name)
                for key, value in values.items()
            },
        )
        for name in dict(sections)
        if not name.endswith("*")
    ]
