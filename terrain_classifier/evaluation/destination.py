"""What an output folder remembers, so that a rerun neither loses a user's work nor mixes two recordings."""

import hashlib
from pathlib import Path

from terrain_classifier.common.files import write_file

SOURCE, WRITTEN = ".source", ".written"


def is_from(folder: Path, source: str) -> bool:
    return (folder / SOURCE).is_file() and (folder / SOURCE).read_bytes() == _digest(source.encode(errors="replace"))


def note_source(folder: Path, source: str) -> None:
    write_file(folder / SOURCE, _digest(source.encode(errors="replace")))


def _digest(data: bytes) -> bytes:
    return hashlib.blake2b(data, digest_size=12).hexdigest().encode()


class Ledger:
    """Writes files into a folder, and lists their digests there, to tell them later from files that a user changed."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._path = folder, folder / WRITTEN
        self._earlier = set(self._path.read_bytes().split()) if self._path.is_file() else set()

    def write(self, name: str, data: bytes) -> bool:
        """Return False, and change nothing, if a user's file has that name."""
        path = self._folder / name
        present = path.read_bytes() if path.exists() else None
        if present not in (None, data) and _digest(name.encode(errors="replace") + present) not in self._earlier:
            return False
        if (digest := _digest(name.encode(errors="replace") + data)) not in self._earlier:
            with self._path.open("ab") as file:  # first, so that no file of ours is ever missing from the list
                file.write(b"\n" + digest)
        if present != data:
            write_file(path, data)
        return True
