"""What a simulated world holds, and its exact heights. Lengths are in metres, in the map's frame."""

import math
from typing import Any, Literal

import numpy as np
from pydantic import model_validator

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.files import Document, locate, read_yaml, validate

Span = tuple[float, float]
EVERYWHERE = (-1000, 1000)


class Ground(Document):
    texture: Literal["brick", "grass", "gravel", "moon"]  # of scikit-image
    tint: tuple[float, float, float]
    contrast: float
    size: float


class Area(Document):
    ground: str
    x: Span = EVERYWHERE
    y: Span = EVERYWHERE


class Box(Document):
    name: str  # its class
    x: Span
    y: Span
    z: Span


class Rise(Document):
    """The ground changes height across a span of one axis: evenly, or in so many steps."""

    axis: Literal["x", "y"] = "x"
    span: Span
    height: float
    steps: int = 0
    across: Span = EVERYWHERE  # of the other axis

    def at(self, x: Array, y: Array) -> Array:
        share = ((x if self.axis == "x" else y) - self.span[0]) / max(self.span[1] - self.span[0], 1e-6)
        other = y if self.axis == "x" else x
        share = share * ((self.across[0] <= other) & (other < self.across[1]))
        return self.height * (np.ceil(share * self.steps) / self.steps if self.steps else share).clip(0, 1)


class Hills(Document):
    slope: float = 0  # degrees, at the steepest
    wavelength: float = 16

    def at(self, x: Array, y: Array) -> Array:
        number = math.tau / self.wavelength
        return math.tan(math.radians(self.slope)) / number * np.sin(number * x) * np.cos(number * y / 2)


class Scene(Document):
    grounds: dict[str, Ground]
    areas: list[Area]
    boxes: list[Box]
    rises: tuple[Rise, ...] = ()
    hills: Hills = Hills()
    sky: str
    range_sensors: tuple[Literal["depth", "points"], ...] = ()
    start: Span
    heading: float = 0  # degrees; of a robot that is driven
    goal: tuple[float, float, float] | None = None  # for it: x, y and a heading
    hazards: tuple[str, ...] = ()  # the grounds that no wheel should touch
    parameters: dict[str, Any] = {}  # of the node, in the demo  # noqa: RUF012 (pydantic copies it)
    speed: float
    straight: float
    turn_radius: float
    seconds: float

    @model_validator(mode="after")
    def _names_its_grounds(self) -> "Scene":
        if unknown_names := {*self.hazards, *(area.ground for area in self.areas)} - self.grounds.keys():
            raise ValueError(f"'{min(unknown_names)}' is not one of the grounds: {', '.join(self.grounds)}")
        return self

    @property
    def is_flat(self) -> bool:
        return not (self.rises or self.hills.slope)

    def height_at(self, x: Array, y: Array) -> Array:
        return sum((rise.at(x, y) for rise in self.rises), self.hills.at(x, y) if self.hills.slope else 0 * x)


def read_scene(name: str = "flat", **changes: object) -> Scene:
    """Read a shipped scene or a file. What it leaves out is as in `flat`."""
    base, own = (read_yaml(locate(part, "config/scenes", ".yaml")) for part in ("flat", name))
    return validate(Scene, base | own | changes, name)
