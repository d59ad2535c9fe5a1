"""What is said of each class, and the vectors φ that are made from it."""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.classes import Handling, Level, Name, Role, TerrainClass
from terrain_classifier.common.files import Document, read_yaml, share_directory, validate
from terrain_classifier.errors import SettingsError, TerrainError
from terrain_classifier.features.descriptors import unit_length

TEXT_MODEL = "Xenova/all-MiniLM-L6-v2"  # Apache 2.0

Kind = Literal["binary", "continuous", "vectors", "words", "hierarchy"]


class Description(Document):
    description: str = ""
    attributes: dict[str, Annotated[float, Field(ge=0, le=1)]] = Field(default_factory=dict)
    parent: str = ""

    def has(self, kind: Kind) -> bool:
        return bool(
            {"vectors": self.description, "words": self.description, "hierarchy": self.parent}.get(
                kind, self.attributes
            )
        )


class Knowledge(Document):
    attributes: dict[str, str]  # what each means
    hierarchy: dict[str, str]  # each group's parent
    classes: dict[str, Description]


class NewClass(Description, Handling):
    """A user's few lines about a class."""

    role: Role = "ground"
    colour: tuple[Level, Level, Level] | None = None

    def as_class(self, name: str, described: bool) -> TerrainClass:
        handling = Handling(**self.model_dump(include=set(Handling.model_fields)))
        return TerrainClass(name=name, role=self.role, colour=self.colour, handling=handling, described=described)


class _NewClasses(Document):
    classes: dict[Name, NewClass] = Field(min_length=1)


@cache
def knowledge() -> Knowledge:
    path = share_directory() / "config/descriptions.yaml"
    return validate(Knowledge, read_yaml(path), path)


def read_new_classes(path: Path) -> dict[str, NewClass]:
    classes, known = validate(_NewClasses, {"classes": read_yaml(path)}, path).classes, knowledge()
    for name, entry in classes.items():
        if strangers := entry.attributes.keys() - known.attributes.keys():
            raise SettingsError(
                f"{path}: {name} has {', '.join(sorted(strangers))}, "
                f"but the attributes are {', '.join(known.attributes)}"
            )
        if entry.parent and entry.parent not in known.hierarchy:
            raise SettingsError(f"{path}: the parent of {name} must be one of {', '.join(known.hierarchy)}")
    return classes


@cache
def sentence_vectors(texts: tuple[str, ...]) -> Array:
    """Return the mean of each text's word vectors, from a pretrained model that is downloaded on first use."""
    try:
        import onnxruntime
        from huggingface_hub import hf_hub_download
        from tokenizers import Tokenizer

        tokenizer = Tokenizer.from_file(hf_hub_download(TEXT_MODEL, "tokenizer.json"))
        session = onnxruntime.InferenceSession(hf_hub_download(TEXT_MODEL, "onnx/model.onnx"))
    except ImportError as error:
        raise TerrainError(
            f"describing a class needs {error.name}; install this package with its [describe] extra"
        ) from error
    except OSError as error:
        raise TerrainError(f"the text model {TEXT_MODEL} could not be downloaded: {error}") from error
    tokenizer.no_padding()
    vectors = []
    for text in texts:
        ids = np.array([tokenizer.encode(text).ids], np.int64)
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        vectors.append(session.run(None, feed)[0][0].mean(axis=0))
    return np.array(vectors)


def _lineage(group: str) -> set[str]:
    parent = knowledge().hierarchy.get(group)
    return {group} | (_lineage(parent) if parent else set())


def _raw(kind: Kind, entries: Sequence[Description]) -> Array:
    if kind == "vectors":
        return sentence_vectors(tuple(entry.description for entry in entries))
    if kind == "words":
        from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

        bags = [
            {word.rstrip("s") for word in re.findall(r"\w+", e.description.lower()) if word not in ENGLISH_STOP_WORDS}
            for e in entries
        ]
        vocabulary = sorted(set().union(*bags))
        return np.array([[word in bag for word in vocabulary] for bag in bags], float)
    if kind == "hierarchy":  # closeness to each class, which falls with the length of the path between them
        paths = [_lineage(entry.parent) | {str(number)} for number, entry in enumerate(entries)]
        return np.array([[1 / (1 + len(a ^ b)) for b in paths] for a in paths])
    values = np.array([[entry.attributes.get(name, 0) for name in knowledge().attributes] for entry in entries], float)
    return values if kind == "continuous" else (values > values.mean(axis=0)).astype(float)


def class_embedding(kind: Kind, entries: Sequence[Description]) -> Array:
    """Return classes × values, centred and of unit length."""
    raw = _raw(kind, entries)
    return unit_length(raw - raw.mean(axis=0)).astype(np.float32)
