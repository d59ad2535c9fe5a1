"""The model format: a folder with a manifest, and parts in ONNX or plain arrays. docs/training.md describes it."""

import hashlib
import io
import json
import operator
import os
import zipfile
import zlib
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.classes import Classes
from terrain_classifier.common.files import Document, locate, replacing, validate
from terrain_classifier.common.limits import MAX_DOCUMENT_BYTES, MAX_MODEL_BYTES
from terrain_classifier.errors import ModelError, SettingsError

FORMAT_VERSION = 3  # each version only adds to the last, so older models are read as they are
MANIFEST = "manifest.json"
CARD = "README.md"

Method = Literal["cnn_forest", "dca_svm", "bovw"]
Columns = Annotated[int, Field(ge=40, le=160)]
PartName = Annotated[str, Field(pattern=r"^[a-z_]+\.(onnx|npz)$")]


class Manifest(Document):
    format_version: Literal[1, 2, 3] = 3
    method: Method
    classes: Classes
    columns: Columns
    features: dict[str, Any] = Field(default_factory=dict)  # the extractor's options
    head: dict[str, Any] = Field(default_factory=dict)  # the options that the head was fitted with
    temperature: float = Field(1, ge=0.1, le=10)
    familiar: dict[str, Annotated[float, Field(ge=1e-9, le=1e9)]] = Field(default_factory=dict)  # see familiarity.py
    training: dict[str, Any] = Field(default_factory=dict)
    scores: dict[str, Any] = Field(default_factory=dict)
    checksums: dict[PartName, str] = Field(default_factory=dict)


@dataclass(frozen=True)
class Model:
    """A model in memory: its manifest, and the bytes of each part by file name."""

    manifest: Manifest
    parts: dict[str, bytes] = field(default_factory=dict)

    def part(self, name: str) -> bytes:
        if name not in self.parts:
            raise ModelError(f"the manifest lists no {name}")
        return self.parts[name]

    def arrays(self, name: str) -> dict[str, Array]:
        try:
            with zipfile.ZipFile(io.BytesIO(self.part(name))) as archive:
                if sum(entry.file_size for entry in archive.infolist()) > MAX_MODEL_BYTES:
                    raise ModelError(f"{name} unpacks to over {MAX_MODEL_BYTES // 2**20} MB")
            return dict(np.load(io.BytesIO(self.part(name)), allow_pickle=False))
        except (ValueError, OSError, EOFError, MemoryError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
            raise ModelError(f"{name} does not hold plain arrays: {error}") from error

    def bounded_arrays(self, name: str, **largest: tuple[int, ...]) -> dict[str, Array]:
        """Return arrays for use on every frame. None may exceed its `largest` shape, which bounds time and memory."""
        arrays = {key: array for key, array in self.arrays(name).items() if key in largest}
        for key, array in arrays.items():
            limit = largest[key]
            if array.ndim > len(limit) or any(map(operator.gt, array.shape, limit)) or array.dtype.kind not in "fiu":
                raise ModelError(f"{name}: {key} is {array.dtype}, {array.shape}; the limit is {limit} real numbers")
        return arrays

    def changed(self, parts: dict[str, bytes] | None = None, **entries: Any) -> "Model":
        """Return a copy with these parts and manifest entries in place of its own."""
        manifest = validate(Manifest, dict(self.manifest) | entries, "the new model", ModelError)
        return replace(self, manifest=manifest, parts=self.parts | (parts or {}))


def pack(**arrays: Any) -> bytes:
    file = io.BytesIO()
    np.savez_compressed(file, **arrays)
    return file.getvalue()


def _read(folder: Path, name: str, limit: int) -> bytes:
    path = folder / name
    if not path.is_file():
        raise ModelError(f"{path} is missing")
    # `colcon build --symlink-install` links every file, so "inside" means beside the real manifest.
    if path.resolve().parent != (folder / MANIFEST).resolve().parent or path.resolve().name != name:
        raise ModelError(f"{path} is a link to a file outside the model")
    if path.stat().st_size > limit:
        raise ModelError(f"{path} takes the model over the size limit")
    return path.read_bytes()


def load_model(name: str | os.PathLike[str]) -> Model:
    """Read a shipped model by name, or a model folder, and verify its checksums."""
    try:
        folder = locate(name, "models")
        content = json.loads(_read(folder, MANIFEST, MAX_DOCUMENT_BYTES))
        version = content.get("format_version") if isinstance(content, dict) else None
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise ModelError(f"{folder} has format version {version}; upgrade terrain_classifier to read it")
        manifest = validate(Manifest, content, folder / MANIFEST, ModelError)
        parts: dict[str, bytes] = {}
        for part, checksum in manifest.checksums.items():
            parts[part] = _read(folder, part, MAX_MODEL_BYTES - sum(map(len, parts.values())))
            if hashlib.sha256(parts[part]).hexdigest() != checksum:
                raise ModelError(f"{folder / part} does not match its checksum; copy the model again")
    except SettingsError as error:
        raise ModelError(str(error)) from error
    except (OSError, ValueError, RecursionError) as error:
        raise ModelError(f"cannot read the model {name}: {error}") from error
    return Model(manifest, parts)


def check_destination(folder: Path, overwrite: bool) -> None:
    """Refuse to replace a model unasked, or anything that is not part of a model at all."""
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return
    if not (folder / MANIFEST).is_file():
        raise ModelError(f"{folder} exists and is not a model; choose another folder")
    if not overwrite:
        raise ModelError(f"{folder} already holds a model; choose another folder, or pass --overwrite")
    own = {MANIFEST, CARD, *load_model(folder).parts}
    if others := sorted(path.name for path in folder.iterdir() if path.name not in own):
        raise ModelError(f"{folder} also holds {', '.join(others)}, which would be lost; move them first")


def save_model(model: Model, card: str, folder: Path, overwrite: bool = False) -> None:
    """Write the whole folder or, on any failure, change nothing."""
    check_destination(folder, overwrite)
    checksums = {name: hashlib.sha256(data).hexdigest() for name, data in sorted(model.parts.items())}
    manifest = model.changed(checksums=checksums, format_version=FORMAT_VERSION).manifest
    with replacing(folder.resolve()) as scratch:
        scratch.mkdir()
        for name, data in {
            **model.parts,
            MANIFEST: f"{manifest.model_dump_json(indent=1, exclude_none=True)}\n".encode(),
            CARD: card.encode(),
        }.items():
            (scratch / name).write_bytes(data)
