"""What a simulated world holds, and its exact heights. Lengths are in metres, in the odometry frame."""

import math
from typing import Literal

import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.files import Document, locate, read_yaml, validate

Span = tuple[float, float]
EVERYWHERE = (-1000, 1000)


class Ground(Document):
    texture: str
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

    def at(self, x: Array, y: Array) -> Array:
        share = ((x if self.axis == "x" else y) - self.span[0]) / max(self.span[1] - self.span[0], 1e-6)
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
    goal: Span | None = None  # for it
    drift: float = 0  # of its odometry, as a share of the distance driven
    speed: float
    straight: float
    turn_radius: float
    seconds: float

    @property
    def is_flat(self) -> bool:
        return not (self.rises or self.hills.slope)

    def height_at(self, x: Array, y: Array) -> Array:
        return sum((rise.at(x, y) for rise in self.rises), self.hills.at(x, y) if self.hills.slope else 0 * x)


def read_scene(name: str = "flat", **changes: object) -> Scene:
    """Read a shipped scene or a file. What it leaves out is as in `flat`."""
    base, own = (read_yaml(locate(part, "config/scenes", ".yaml")) for part in ("flat", name))
    return validate(Scene, base | own | changes, name)
