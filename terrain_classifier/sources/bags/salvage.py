"""Reading a bag's file from its start, for when a power loss left it without its index.

Each reader yields records until the damage, and then raises whatever its library raises.
"""

import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing
from io import BytesIO
from pathlib import Path
from typing import BinaryIO, NamedTuple

from mcap import records
from mcap.stream_reader import StreamReader
from rosbags.rosbag1.reader import Header, RecordType, decompressors, normalize, read_uint32
from rosbags.typesys.msg import normalize_msgtype


class Record(NamedTuple):
    topic: str
    kind: str  # the message type
    time: int  # ns, when it was recorded
    data: bytes


def _mcap(path: Path) -> Iterator[Record]:
    kinds, channels = {}, {}
    with path.open("rb") as file:
        for record in StreamReader(file, record_size_limit=path.stat().st_size).records:
            if isinstance(record, records.Schema):
                kinds[record.id] = record.name
            elif isinstance(record, records.Channel):
                channels[record.id] = record.topic, kinds.get(record.schema_id, "")
            elif isinstance(record, records.Message):
                yield Record(*channels[record.channel_id], record.log_time, record.data)


def _sqlite(path: Path) -> Iterator[Record]:
    with tempfile.TemporaryDirectory() as scratch:
        options = "?immutable=1"
        if (log := Path(f"{path}-wal")).exists():  # SQLite applies the log by writing, so give it a copy
            shutil.copy(log, scratch)
            path, options = Path(shutil.copy(path, scratch)), ""
        with closing(sqlite3.connect(path.resolve().as_uri() + options, uri=True)) as database:
            database.execute("PRAGMA writable_schema = ON")  # accept a file shorter than its header says
            topics = {row[0]: row[1:] for row in database.execute("SELECT id, name, type FROM topics")}
            number = 0
            # One query a row, since a cursor reads ahead and would lose the last whole row to the first broken one.
            query = "SELECT id, topic_id, timestamp, data FROM messages WHERE id >= ? ORDER BY id LIMIT 1"
            while row := database.execute(query, (number,)).fetchone():
                number = row[0] + 1
                yield Record(topics[row[1]][0], topics[row[1]][1], row[2], row[3])


def _ros1_records(file: BinaryIO, size: int, topics: dict[int, tuple[str, str]]) -> Iterator[Record]:
    while file.tell() < size:
        header = Header.read(file)
        operation, length = header.get_uint8("op"), read_uint32(file)
        if operation == RecordType.CHUNK and header.get_string("compression") == "none":
            continue  # its records follow as they are; an unfinished chunk has no length yet
        if length > size - file.tell():
            raise EOFError
        data = file.read(length)
        if operation == RecordType.CHUNK:
            data = decompressors[header.get_string("compression")](data)
            yield from _ros1_records(BytesIO(data), len(data), topics)
        elif operation == RecordType.CONNECTION:
            kind = Header.read(BytesIO(length.to_bytes(4, "little") + data)).get_string("type")
            topics[header.get_uint32("conn")] = normalize(header.get_string("topic")), normalize_msgtype(kind)
        elif operation == RecordType.MSGDATA:
            yield Record(*topics[header.get_uint32("conn")], header.get_time("time"), data)


def _ros1(path: Path) -> Iterator[Record]:
    with path.open("rb") as file:
        file.readline(20)
        yield from _ros1_records(file, path.stat().st_size, {})


SALVAGERS = {".mcap": _mcap, ".db3": _sqlite, ".bag": _ros1, ".active": _ros1}
