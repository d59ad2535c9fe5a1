"""A ROS 1 or ROS 2 bag as a stream of messages."""

import hashlib
import heapq
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack, suppress
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

import zstandard
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from terrain_classifier.common.files import read_yaml
from terrain_classifier.errors import InputError, SettingsError
from terrain_classifier.sensors.messages import TF
from terrain_classifier.sources.bags.contents import Glimpse, glimpse
from terrain_classifier.sources.bags.salvage import SALVAGERS, Record
from terrain_classifier.sources.bags.storage import Storage
from terrain_classifier.sources.photos import in_order

METADATA = "metadata.yaml"
OLD_TF = "tf/msg/tfMessage"  # the same bytes as `TF`
SENSOR_PACKAGES = "sensor_msgs/", "nav_msgs/"


@cache
def typestore(ros1: bool) -> Typestore:
    """Return the standard types. Those that we read never changed, so a bag need not define them."""
    store = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_JAZZY)
    if TF not in store.types:
        store.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", TF))
    return store


def bag_files(path: Path) -> list[Path]:
    """List the storage files of the bag at `path`, in order. There are none if it is not a bag."""
    path = path.parent if path.name == METADATA else path
    found = [path] if path.is_file() else in_order(file for file in path.glob("[!.]*") if file.is_file())
    # Beside a file that was being compressed when the power went, the original is the whole one.
    return [
        f for f in found if Path(f.name.removesuffix(".zstd")).suffix in SALVAGERS and f.with_suffix("") not in found
    ]


def _recordings(files: list[Storage]) -> list[list[Storage]]:
    """Group files into those that follow each other. Two recorders may have run at once, each for its own sensors.

    Times cannot tell, since a clock may jump back between two parts. And every recorder may have taken /tf.
    """
    recordings: list[tuple[set[str], list[Storage]]] = []
    for file in files:
        sensors = {topic for topic, kind in file.counts if kind.startswith(SENSOR_PACKAGES)}
        for known, parts in recordings:
            if known & sensors or not (known or sensors):
                known.update(sensors)
                parts.append(file)
                break
        else:
            recordings.append((sensors, [file]))
    return [parts for _, parts in recordings]


class Bag(ExitStack):
    """Use in a `with` block. `warnings` says what could not be read."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.path = path
        self.warnings: list[str] = []
        self._glimpses: dict[str, Glimpse] = {}
        files = bag_files(path)
        if not files:
            reason = "is not a bag: expected a ROS 2 bag's folder, or a .mcap, .db3 or .bag file"
            raise InputError(f"{path} {reason if path.exists() else 'does not exist'}")
        if path.is_dir():
            self._check_complete(files)
        storages = self._without_copies([Storage(file, self, self._warn) for file in files])
        self._recordings = _recordings(storages)
        counts = sum((file.counts for file in storages), Counter[tuple[str, str]]())
        self.topics = {topic: TF if kind == OLD_TF else kind for topic, kind in counts}
        self.counts = {topic: count for (topic, _), count in counts.items()}
        if not counts:
            self.close()
            raise InputError(f"{path} holds no message that can be read")

    def messages(self, topics: Collection[str]) -> Iterator[tuple[str, float, Any]]:
        """Yield the topic, the time of recording and the message, in that time's order."""
        for record in self._records(topics):
            try:
                message = self._deserialise(record)
            except Exception:  # the generated readers fail in many ways on bytes that are not a message
                self._warn(f"damaged messages on {record.topic} were passed over")
                continue
            yield record.topic, record.time * 1e-9, message

    def of_kind(self, *kinds: str) -> list[str]:
        return sorted(topic for topic, kind in self.topics.items() if kind in kinds)

    def first(self, topic: str) -> Any:
        """Return a topic's first message that can be read, or None."""
        return next((message for _, _, message in self.messages([topic])), None)

    def glimpse(self, topic: str) -> Glimpse:
        """Say what an image topic holds."""
        if topic not in self._glimpses:
            self._glimpses[topic] = glimpse(message for _, _, message in self.messages([topic]))
        return self._glimpses[topic]

    def fingerprint(self, topics: Collection[str]) -> str:
        """Return a digest that tells these topics of this recording from any other, wherever its files are."""
        digest = hashlib.sha256()
        for topic in sorted(topics):
            for record in islice(self._records([topic]), 1):
                digest.update(f"{topic} {record.time} {self.counts[topic]}".encode() + record.data)
        return digest.hexdigest()

    def _records(self, topics: Collection[str]) -> Iterator[Record]:
        recordings = [(record for file in parts for record in file.records(topics)) for parts in self._recordings]
        return heapq.merge(*recordings, key=lambda record: record.time)

    def _without_copies(self, files: list[Storage]) -> list[Storage]:
        """`rosbag reindex`, `mcap convert` and `mcap recover` leave a second file beside the first. Keep the longer."""
        if len(files) == 1:
            return files
        by_start: dict[object, Storage] = {}
        copies = []
        for file in sorted(files, key=lambda file: -file.counts.total()):
            kept = by_start.setdefault(file.start() or file, file)
            if kept is not file and {topic for topic, _ in file.counts} <= {topic for topic, _ in kept.counts}:
                self._warn(f"{file.name} is a copy of {kept.name}, and was left out")
                copies.append(file)
        return [file for file in files if file not in copies]

    def _deserialise(self, record: Record) -> Any:
        store, kind, data = typestore(record.is_ros1), self.topics[record.topic], record.data
        if record.is_ros1:
            return store.deserialize_ros1(data, kind)
        if data[:4] == zstandard.FRAME_HEADER:
            data = zstandard.decompress(data, max_output_size=2**30)
        return store.deserialize_cdr(data, kind)

    def _check_complete(self, files: list[Path]) -> None:
        with suppress(SettingsError, KeyError, TypeError):  # the files can be read without their metadata
            listed = read_yaml(self.path / METADATA)["rosbag2_bagfile_information"]["relative_file_paths"]
            present = {file.name.removesuffix(".zstd") for file in files}
            if missing := [name for name in listed if Path(name).name.removesuffix(".zstd") not in present]:
                self._warn(f"the bag lacks {', '.join(missing)}")
            return
        if files[0].suffix != ".bag":
            self._warn(f"{METADATA} is missing or damaged, so the recording may have been cut short")

    def _warn(self, text: str) -> None:
        if text not in self.warnings:
            self.warnings.append(text)
