"""Reading a bag's file from its start, for when a power loss left it without its index.

Each reader yields records until the damage, and then raises whatever its library raises.
"""

import bz2
import shutil
import sqlite3
import struct
import tempfile
from collections.abc import Iterator
from contextlib import closing
from io import BytesIO
from pathlib import Path
from typing import BinaryIO, NamedTuple

import lz4.frame
from mcap.reader import NonSeekingReader
from mcap.records import Channel, Message, Schema

# From the specification of ROS 1's bag format 2.0.
MESSAGE, CHUNK, CONNECTION = b"\x02", b"\x05", b"\x07"
DECOMPRESSORS = {b"bz2": bz2.decompress, b"lz4": lz4.frame.decompress}


class Record(NamedTuple):
    topic: str
    kind: str  # the message type
    time: int  # ns, when it was recorded
    data: bytes
    is_ros1: bool = False  # in its encoding


def type_name(name: str) -> str:
    """Spell a message type as ROS 2 does."""
    return name.replace("/", "/msg/") if name.count("/") == 1 else name


def mcap_record(schema: Schema | None, channel: Channel, message: Message) -> Record:
    kind = type_name(schema.name) if schema else ""
    return Record(channel.topic, kind, message.log_time, message.data, channel.message_encoding == "ros1")


def _mcap(path: Path) -> Iterator[Record]:
    with path.open("rb") as file:
        reader = NonSeekingReader(file, record_size_limit=path.stat().st_size)
        yield from (mcap_record(*parts) for parts in reader.iter_messages(log_time_order=False))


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


def _sized(file: BinaryIO, size: int) -> bytes:
    """Read a length, and that many bytes of a file of `size`."""
    (length,) = struct.unpack("<I", file.read(4))
    if length > size - file.tell():
        raise EOFError
    return file.read(length)


def _fields(data: bytes) -> dict[bytes, bytes]:
    file, fields = BytesIO(data), {}
    while file.tell() < len(data):
        name, _, value = _sized(file, len(data)).partition(b"=")
        fields[name] = value
    return fields


def _ros1_records(file: BinaryIO, size: int, topics: dict[bytes, tuple[str, str]]) -> Iterator[Record]:
    while file.tell() < size:
        header = _fields(_sized(file, size))
        if header[b"op"] == CHUNK and header[b"compression"] == b"none":
            file.read(4)  # its records follow as they are; an unfinished chunk has no length yet
            continue
        data = _sized(file, size)
        if header[b"op"] == CHUNK:
            data = DECOMPRESSORS[header[b"compression"]](data)
            yield from _ros1_records(BytesIO(data), len(data), topics)
        elif header[b"op"] == CONNECTION:
            topics[header[b"conn"]] = header[b"topic"].decode(), type_name(_fields(data)[b"type"].decode())
        elif header[b"op"] == MESSAGE:
            seconds, nanoseconds = struct.unpack("<II", header[b"time"])
            yield Record(*topics[header[b"conn"]], seconds * 10**9 + nanoseconds, data, is_ros1=True)


def _ros1(path: Path) -> Iterator[Record]:
    with path.open("rb") as file:
        file.readline(20)
        yield from _ros1_records(file, path.stat().st_size, {})


SALVAGERS = {".mcap": _mcap, ".db3": _sqlite, ".bag": _ros1, ".active": _ros1}
