"""A site's map as a file. docs/saved_map.md gives the format."""

import os
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.files import replacing
from terrain_classifier.common.settings import Settings
from terrain_classifier.errors import MapError
from terrain_classifier.map.layers import LAYERS, PACKED, TILE, Cells, PackedCells
from terrain_classifier.map.terrain_map import Tiles

FORMAT_VERSION = 1
WINDOW_BYTES = 2**27  # that a file may hold beyond `map_memory`, for the ground round the robot


@dataclass(frozen=True)
class SavedMap:
    frame_id: str
    map_from_world: Array
    resolution: float
    classes: tuple[str, ...]
    tiles: Tiles

    @property
    def has_range(self) -> bool:
        return any("support" in tile.layers for tile in self.tiles.values())


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def write_map(path: Path, saved: SavedMap) -> None:
    """After a power cut, the file is the old map or the new one, whole."""
    if not (tiles := list(saved.tiles.values())):
        raise MapError("no ground has been mapped yet")
    layers = {
        name: np.concatenate([tile.layers.get(name, np.zeros(len(tile.layers["weight"]), dtype)) for tile in tiles])
        for name, dtype in PACKED.items()
        if name in LAYERS or saved.has_range
    }
    try:
        with replacing(path.resolve()) as new:
            with new.open("wb") as file:
                np.savez_compressed(
                    file,
                    format_version=FORMAT_VERSION,
                    frame_id=saved.frame_id,
                    map_from_world=saved.map_from_world,
                    resolution=saved.resolution,
                    classes=saved.classes,
                    tiles=list(saved.tiles),
                    is_seen=[tile.is_seen for tile in tiles],
                    **layers,  # type: ignore[arg-type]
                )
            _sync(new)
        _sync(path.resolve().parent)
    except OSError as error:
        raise MapError(f"cannot write {path}: {error}") from error


def _by_new_classes(probabilities: Array, old: list[str], new: tuple[str, ...]) -> Array:
    """Match classes by name. One that the model lacks may go only if no cell is of that class."""
    likeliest = np.unique(probabilities.argmax(axis=1)[probabilities.any(axis=1)])
    if lacking := [old[index] for index in likeliest if old[index] not in new]:
        raise MapError(f"it has ground of {', '.join(lacking)}, which this model has no class for")
    return np.pad(probabilities, ((0, 0), (0, 1)))[:, [old.index(name) if name in old else -1 for name in new]]


def _read(file: np.lib.npyio.NpzFile, classes: tuple[str, ...], settings: Settings) -> SavedMap:
    if (version := int(file["format_version"])) > FORMAT_VERSION:
        raise MapError(f"its format is {version}, and this release reads up to {FORMAT_VERSION}; upgrade")
    for name, value in (("resolution", float(file["resolution"])), ("map_frame", str(file["frame_id"]))):
        if value != getattr(settings, name):
            raise MapError(f"it was saved with {name} {value}; set the same")
    has_range, is_seen, pose = "support" in file, file["is_seen"], file["map_from_world"]
    layers: Cells = {name: file[name].astype(dtype) for name, dtype in PACKED.items() if name in LAYERS or has_range}
    ends = is_seen.sum(axis=(1, 2)).cumsum()
    if is_seen.shape[1:] != (TILE, TILE) or pose.shape != (4, 4) or any(len(v) != ends[-1] for v in layers.values()):
        raise ValueError("its arrays do not fit each other")
    layers["probabilities"] = _by_new_classes(layers["probabilities"], file["classes"].tolist(), classes)
    tiles = {
        (x, y): PackedCells(seen.copy(), {name: values[start:end].copy() for name, values in layers.items()})
        for (x, y), seen, start, end in zip(file["tiles"].tolist(), is_seen, [0, *ends[:-1]], ends, strict=True)
    }
    return SavedMap(settings.map_frame, pose, settings.resolution, classes, tiles)


def read_map(path: Path, classes: tuple[str, ...], settings: Settings) -> SavedMap:
    """Return a map for a model of these classes, or say why it does not fit."""
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(entry.file_size for entry in archive.infolist())
        if size > settings.map_memory * 2**20 + WINDOW_BYTES:
            raise MapError(f"it holds {size >> 20} MB; raise map_memory")
        with np.load(path) as file:
            return _read(file, classes, settings)
    except MapError as error:
        raise MapError(f"cannot start from {path}: {error}") from None
    except (OSError, EOFError, ValueError, LookupError, TypeError, zipfile.BadZipFile, zlib.error) as error:
        raise MapError(f"{path} is not a terrain map, or is damaged: {error}") from error
