"""One file of a bag, read by its index if it has one."""

import shutil
import tempfile
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any

import zstandard
from rosbags import rosbag1, rosbag2

from terrain_classifier.sources.bags.salvage import SALVAGERS, Record

ROS1_SUFFIXES = {".bag", ".active"}


class Storage:
    """Damage never raises. It ends the file early, and `warn` is told.

    The readers fail on it with errors of every kind, from `struct`, SQLite and the decompressors.
    """

    def __init__(self, path: Path, stack: ExitStack, warn: Callable[[str], None]) -> None:
        self._cut = partial(warn, f"{path.name} is cut short or damaged; only what comes before that was read")
        self._path = self._unpacked(path, stack) if path.suffix == ".zstd" else path
        self.is_ros1 = self._path.suffix in ROS1_SUFFIXES
        self.counts: Counter[tuple[str, str]] = Counter()  # messages by topic and type
        self._reader: Any = None
        if not Path(f"{self._path}-wal").exists():
            with suppress(Exception):
                self._reader = stack.enter_context((rosbag1 if self.is_ros1 else rosbag2).Reader(self._path))
        if self._reader is None:
            self._cut()
            self.counts.update(record[:2] for record in self.records(None))
        else:
            for connection in self._reader.connections:
                self.counts[connection.topic, connection.msgtype] += connection.msgcount

    def records(self, topics: Collection[str] | None) -> Iterator[Record]:
        """Yield the records of these topics, or of all."""
        try:
            if self._reader is None:
                yield from (r for r in SALVAGERS[self._path.suffix](self._path) if topics is None or r.topic in topics)
            elif chosen := [c for c in self._reader.connections if topics is None or c.topic in topics]:
                for connection, time, data in self._reader.messages(chosen):
                    yield Record(connection.topic, connection.msgtype, time, data)
        except Exception:
            self._cut()

    def _unpacked(self, path: Path, stack: ExitStack) -> Path:
        target = Path(stack.enter_context(tempfile.TemporaryDirectory()), path.stem)
        with zstandard.open(path, "rb") as packed, target.open("wb") as file, suppress(zstandard.ZstdError):
            shutil.copyfileobj(packed, file)
        return target
