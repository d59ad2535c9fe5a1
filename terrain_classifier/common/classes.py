"""A terrain class, as models, recipes and profiles name it."""

from collections import Counter
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from terrain_classifier.common.files import Document
from terrain_classifier.common.limits import MAX_CLASSES

MAX_COST = 98  # some releases of Nav2 read 99 as "inscribed", and all read 100 as lethal
UNKNOWN_NAME = "unknown"

Name = Annotated[str, Field(min_length=1, max_length=100)]
Level = Annotated[int, Field(ge=0, le=255)]
Role = Literal["ground", "upright", "sky"]


class Handling(Document):
    """How a robot treats a class."""

    cost: int = Field(ge=0, le=MAX_COST)
    speed: float = Field(ge=1, le=100)  # percent; Nav2 reads 0 as "no limit"
    gait: Name | None = None  # the profile's safest, if not given
    lethal: bool = False
    through: float = Field(0, ge=0, le=2)  # m; the robot pushes through this class where it is measured no higher


class TerrainClass(Document):
    name: Name
    role: Role = "ground"
    colour: tuple[Level, Level, Level] | None = None
    handling: Handling | None = None  # for profiles that do not list this class
    described: bool = False  # known from words alone, so only a guess


def _distinct(classes: tuple[TerrainClass, ...]) -> tuple[TerrainClass, ...]:
    names = Counter([UNKNOWN_NAME, *(entry.name.casefold() for entry in classes)])
    if repeated := [name for name, count in names.items() if count > 1]:
        raise ValueError(f"these class names are repeated or reserved: {', '.join(repeated)}")
    return classes


Classes = Annotated[tuple[TerrainClass, ...], Field(min_length=2, max_length=MAX_CLASSES), AfterValidator(_distinct)]
