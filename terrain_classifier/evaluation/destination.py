"""Which input an output folder is of, so that a rerun does not mix two recordings."""

from pathlib import Path

from terrain_classifier.common.files import write_file
from terrain_classifier.common.ledger import digest

SOURCE = ".source"


def is_from(folder: Path, source: str) -> bool:
    return (folder / SOURCE).is_file() and (folder / SOURCE).read_bytes() == digest(source)


def note_source(folder: Path, source: str) -> None:
    write_file(folder / SOURCE, digest(source))
