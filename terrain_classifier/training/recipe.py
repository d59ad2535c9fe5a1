"""What a training recipe may say. docs/training.md explains each key."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, PositiveFloat, PositiveInt, model_validator

from terrain_classifier.common.classes import TerrainClass
from terrain_classifier.common.files import Document, locate, read_yaml, validate
from terrain_classifier.common.limits import MAX_LANDMARKS, MAX_SMOOTHING
from terrain_classifier.errors import SettingsError
from terrain_classifier.methods.bovw import Words
from terrain_classifier.methods.cnn_forest import NetworkInput
from terrain_classifier.methods.context import ContextOptions
from terrain_classifier.methods.dca_svm import Fusion
from terrain_classifier.methods.model import Columns, Method


def _listed(value: Any) -> Any:
    return value.split(",") if isinstance(value, str) else value if isinstance(value, list | tuple) else [value]


# One value, or several for a grid search.
Candidates = Annotated[tuple[PositiveFloat, ...], BeforeValidator(_listed), Field(min_length=1)]


class Source(Document):
    path: str = "."
    labels: str | None = None
    weight: PositiveFloat = 1
    credit: str = ""
    unlabelled: bool = False


class Labelling(Document):
    teacher: str = "facebook/dinov2-base"
    clusters: str | None = None
    least_probability: float = Field(0.7, gt=0, le=1)
    contradiction: float = Field(0.15, ge=0, lt=1)


class Augment(Document):
    camera: float = Field(1, ge=0, le=1)
    zoom: tuple[PositiveFloat, PositiveFloat] = (0.8, 1.8)
    balance: bool = True
    mosaic: float = Field(0.55, ge=0, le=1)
    paste: float = Field(0.2, ge=0, le=1)
    things: tuple[str, ...] = ()
    puddles: str | None = None
    markings: tuple[str, ...] = ()
    overhead: float = Field(0, ge=0, le=1)
    harsh: float = Field(0, ge=0, le=1)


class Network(NetworkInput):
    architecture: Literal["mobilenet", "paper"] = "mobilenet"
    pretrained: bool = True
    teacher: str | None = None
    imitation: float = Field(1, ge=0)
    steps: PositiveInt = 2000
    rate: PositiveFloat = 1.5e-3
    backbone_rate: float = Field(1 / 3, gt=0, le=1)
    rewind: float = Field(0, ge=0, le=1)
    quantise: bool = False


class Doubt(Document):
    classes: tuple[str, ...] = ()
    share: float = Field(0.25, gt=0, lt=1)


class Head(Document):
    kind: Literal["forest", "svm", "softmax"]
    balance: float = Field(0.3, ge=0, le=1)
    trees: int = Field(8, ge=1, le=256)
    leaves: int = Field(256, ge=2, le=4096)
    subclasses: int = Field(1, ge=1, le=8)
    landmarks: int = Field(0, ge=0, le=MAX_LANDMARKS)
    tuning: int = Field(0, ge=0, le=1000)
    gamma: Candidates = (1,)
    c: Candidates = (1,)
    smoothing: float = Field(0, ge=0, le=MAX_SMOOTHING)
    context: ContextOptions = ContextOptions()
    doubt: Doubt = Doubt()


class Recipe(Document):
    method: Method
    classes: tuple[TerrainClass, ...] = ()
    sources: dict[str, Source] = Field(default_factory=dict)
    seed: int = Field(0, ge=0, lt=2**31)
    columns: Columns = 40
    held_out: float = Field(0.1, gt=0, le=0.5)
    weights: dict[str, PositiveFloat] = Field(default_factory=dict)
    left_out: Annotated[tuple[str, ...], BeforeValidator(_listed)] = ()
    labelling: Labelling | None = None
    subclasses: int = Field(3, ge=1, le=8)
    views: int = Field(2000, ge=0)
    plain: float = Field(0, ge=0, le=1)
    patches: PositiveInt = 50_000
    augment: Augment = Augment()
    network: Network = Network()
    fusion: Fusion = Fusion()
    bovw: Words = Words()
    head: Head

    @model_validator(mode="before")
    @classmethod
    def _default_head(cls, content: Any) -> Any:
        if isinstance(content, dict) and isinstance(head := content.get("head", {}), dict):
            return content | {"head": {"kind": "forest" if content.get("method") == "cnn_forest" else "svm"} | head}
        return content

    @property
    def names(self) -> list[str]:
        return [entry.name for entry in self.classes]

    @property
    def used_sources(self) -> dict[str, Source]:
        """The sources, without the unlabelled ones if there is no teacher to label them."""
        return {name: source for name, source in self.sources.items() if self.labelling or not source.unlabelled}

    def weight_of(self, source: str) -> float:
        return self.weights.get(source, self.sources[source].weight)


def merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Lay `changes` over `base`, section by section. A dotted key reaches into a section, and `null` unsets."""
    result = dict(base)
    for key, value in changes.items():
        section, dot, rest = str(key).partition(".")
        if dot:
            key, value = section, {rest: value}
        if value in ("null", "~", None):
            result.pop(key, None)
        elif isinstance(value, dict) and key != "sources":
            result[key] = merged(result[key] if isinstance(result.get(key), dict) else {}, value)
        else:
            result[key] = value
    return result


def resolved(content: Mapping[str, Any], seen: tuple[str, ...] = ()) -> dict[str, Any]:
    """Return a recipe's content laid over that of the recipe which it `extends`."""
    own = dict(content)
    parent = str(own.pop("extends", ""))
    if parent in seen:
        raise SettingsError(f"the recipe '{parent}' extends itself")
    return merged(
        resolved(read_yaml(locate(parent, "config/recipes", ".yaml")), (*seen, parent)) if parent else {}, own
    )


def read_classes(name: str) -> tuple[TerrainClass, ...]:
    return read_recipe(name, {"method": "bovw"}).classes


def read_recipe(name: str, changes: Mapping[str, Any] | None = None) -> Recipe:
    return validate(Recipe, resolved({"extends": name, **(changes or {})}), name)
