"""One file of a bag, read by its index if it has one."""

import shutil
import tempfile
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

import zstandard
from mcap.reader import SeekingReader
from rosbags import rosbag1, rosbag2

from terrain_classifier.sources.bags.salvage import SALVAGERS, Record, mcap_record, type_name

ROS1_SUFFIXES = {".bag", ".active"}

Counts = Counter[tuple[str, str]]  # messages by topic and type
Index = tuple[Counts, Callable[[Collection[str]], Iterator[Record]]]  # and how to read some topics


def _rosbags_index(path: Path, stack: ExitStack) -> Index:
    ros1 = path.suffix in ROS1_SUFFIXES
    reader, counts = stack.enter_context((rosbag1 if ros1 else rosbag2).Reader(path)), Counts()
    for connection in reader.connections:
        counts[connection.topic, connection.msgtype] += connection.msgcount

    def records(topics: Collection[str]) -> Iterator[Record]:
        if chosen := [connection for connection in reader.connections if connection.topic in topics]:
            for connection, time, data in reader.messages(chosen):
                yield Record(connection.topic, connection.msgtype, time, data, ros1)

    return counts, records


def _mcap_index(path: Path, stack: ExitStack) -> Index | None:
    """For an MCAP file that rosbag2 did not write, such as a converted ROS 1 bag."""
    reader = SeekingReader(stack.enter_context(path.open("rb")), True, record_size_limit=path.stat().st_size)
    summary, counts = reader.get_summary(), Counts()
    if not (summary and summary.statistics and summary.chunk_indexes):
        return None
    for number, channel in summary.channels.items():
        kind = type_name(summary.schemas[channel.schema_id].name) if channel.schema_id else ""
        counts[channel.topic, kind] += summary.statistics.channel_message_counts.get(number, 0)
    return counts, lambda topics: (mcap_record(*parts) for parts in reader.iter_messages(topics))


class Storage:
    """Damage never raises. It ends the file early, and `warn` is told.

    The readers fail on it with errors of every kind, from `struct`, SQLite and the decompressors.
    """

    def __init__(self, path: Path, stack: ExitStack, warn: Callable[[str], None]) -> None:
        self.name = path.name
        self._cut = partial(warn, f"{path.name} is cut short or damaged; only what comes before that was read")
        self._path = self._unpacked(path, stack) if path.suffix == ".zstd" else path
        self._index = self._read_index(stack)
        if not self._index and self._path.suffix != ".mcap":  # which may be whole without one, and shows it by its end
            self._cut()
        self.counts = self._index[0] if self._index else Counts(record[:2] for record in self.records(None))

    def records(self, topics: Collection[str] | None) -> Iterator[Record]:
        """Yield the records of these topics, or of all."""
        try:
            if self._index and topics is not None:
                yield from self._index[1](topics)
            else:
                yield from (r for r in SALVAGERS[self._path.suffix](self._path) if topics is None or r.topic in topics)
        except Exception:
            self._cut()

    def start(self) -> tuple[str, int] | None:
        """Return the busiest topic and the time of its first record, which no other part of a recording has."""
        records = self.records([topic for (topic, _), _ in self.counts.most_common(1)])
        first = next(records, None)
        return (first.topic, first.time) if first and first.time else None  # simulated time is 0 until /clock comes

    def _read_index(self, stack: ExitStack) -> Index | None:
        if Path(f"{self._path}-wal").exists():
            return None
        for read in (_rosbags_index, _mcap_index):
            with suppress(Exception):
                return read(self._path, stack)
        return None

    def _unpacked(self, path: Path, stack: ExitStack) -> Path:
        target = Path(stack.enter_context(tempfile.TemporaryDirectory()), path.stem)
        with zstandard.open(path, "rb") as packed, target.open("wb") as file, suppress(zstandard.ZstdError):
            shutil.copyfileobj(packed, file)
        return target
