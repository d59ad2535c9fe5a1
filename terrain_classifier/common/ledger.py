"""The list of what a command wrote in a folder, which tells its own files from those that a user changed."""

import hashlib
from pathlib import Path

from terrain_classifier.common.files import write_file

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

    def write(self, name: str, data: bytes) -> bool:
        """Return False, and change nothing, if a user's file has that name."""
        path = self.folder / name
        present = path.read_bytes() if path.exists() else None
        if present not in (None, data) and not self.is_unchanged(name):
            return False
        if (entry := digest(name, data)) not in self._earlier:
            with self._path.open("ab") as file:  # first, so that no file of ours is ever missing from the list
                file.write(b"\n" + entry)
        if present != data:
            write_file(path, data)
        return True
