"""A map's packed tiles in a temporary file, so that a replay keeps all its ground in the same memory."""

import os
import pickle
import tempfile
import weakref
from collections.abc import Iterator, MutableMapping

from terrain_classifier.map.layers import PackedCells

Key = tuple[int, int]


class TileFile(MutableMapping[Key, PackedCells]):
    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 (closed with this object)
        self._offsets: dict[Key, int] = {}
        weakref.finalize(self, self._file.close)

    def __setitem__(self, key: Key, tile: PackedCells) -> None:
        try:
            self._offsets[key] = self._file.seek(0, os.SEEK_END)
            pickle.dump(tile, self._file)
        except OSError as error:  # the file has no name, and a user would look for a full disk at --out
            raise OSError(error.errno, error.strerror, tempfile.gettempdir()) from error

    def __getitem__(self, key: Key) -> PackedCells:
        self._file.seek(self._offsets[key])
        return pickle.load(self._file)

    def __delitem__(self, key: Key) -> None:
        del self._offsets[key]

    def __iter__(self) -> Iterator[Key]:
        return iter(self._offsets)

    def __len__(self) -> int:
        return len(self._offsets)
