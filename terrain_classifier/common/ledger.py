"""The list of what a command wrote in a folder, which tells its own files from those that a user changed."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from terrain_classifier.common.files import write_file
from terrain_classifier.errors import InputError

WRITTEN = ".written"


def digest(name: str, data: bytes = b"") -> bytes:
    return hashlib.blake2b(name.encode(errors="replace") + data, digest_size=12).hexdigest().encode()


class Ledger:
    """Writes files into a folder, and lists their digests there."""

    def __init__(self, folder: Path) -> None:
        self.folder, self._path = folder, folder / WRITTEN
        self._earlier = set(self._path.read_bytes().split()) if self._path.is_file() else set()

    def is_unchanged(self, name: str) -> bool:
        """Whether an earlier run wrote this file, just as it is now."""
        return digest(name, (self.folder / name).read_bytes()) in self._earlier

    def write(self, name: str, data: bytes, origins: Sequence[str] = ()) -> bool:
        """Return False, and change nothing, if a user's file has that name.

        `origins` are ways to recognise the file's input. It replaces only a file that shares one of them.
        """
        path, keys = self.folder / name, [f"{name}\0{origin}" for origin in origins]
        present = path.read_bytes() if path.exists() else None
        if present is not None and present != data:
            if not self.is_unchanged(name):
                return False
            if keys and self._earlier.isdisjoint(digest(key, present) for key in keys):
                raise InputError(f"{path} is of another input with that name; delete it, or choose another folder")
        if entries := {digest(key, data) for key in (name, *keys)} - self._earlier:
            with self._path.open("ab") as file:  # first, so that no file of ours is ever missing from the list
                file.write(b"\n".join([b"", *sorted(entries)]))
        if present != data:
            write_file(path, data)
        return True
