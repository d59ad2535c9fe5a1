"""What a training recipe may say. docs/training.md explains each key."""

from typing import Literal

from pydantic import Field, PositiveFloat, PositiveInt

from terrain_classifier.classes import Classes
from terrain_classifier.files import Document
from terrain_classifier.methods.dca_svm import Fusion


class Source(Document):
    path: str = "."
    labels: str | None = None
    weight: PositiveFloat = 1
    credit: str = ""


class Augment(Document):
    camera: float = Field(1, ge=0, le=1)
    zoom: tuple[PositiveFloat, PositiveFloat] = (0.8, 1.8)
    balance: bool = True
    mosaic: float = Field(0.55, ge=0, le=1)
    paste: float = Field(0.2, ge=0, le=1)
    things: tuple[str, ...] = ()
    puddles: str | None = None


class Network(Document):
    backbone: str | None = "timm/mobilenetv4_conv_small.e2400_r224_in1k"
    teacher: str | None = "facebook/dinov2-base"
    lbp: bool = True
    steps: PositiveInt = 20000
    rate: PositiveFloat = 1.5e-3


class Head(Document):
    balance: float = Field(0.3, ge=0, le=1)
    trees: int = Field(12, ge=1, le=256)
    leaves: int = Field(256, ge=2, le=4096)
    landmarks: int = Field(0, ge=0, le=4096)
    gamma: PositiveFloat = 1
    c: PositiveFloat = 1
    smoothing: float = Field(0, ge=0, le=8)


class Recipe(Document):
    method: Literal["cnn_forest", "dca_svm"]
    classes: Classes
    sources: dict[str, Source] = {"data": Source()}
    seed: int = Field(0, ge=0)
    columns: int = Field(40, ge=40, le=160)
    held_out: float = Field(0.1, gt=0, le=0.5)
    subclasses: int = Field(3, ge=1, le=8)
    augment: Augment = Augment()
    network: Network = Network()
    fusion: Fusion = Fusion()
    head: Head = Head()
