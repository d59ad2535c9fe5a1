import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from helpers import read_labels, save_photo
from mcap.writer import IndexType
from mcap.writer import Writer as McapWriter
from rosbags import rosbag1
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer

from terrain_classifier.common.settings import Settings
from terrain_classifier.errors import InputError
from terrain_classifier.sensors.images import decode_image
from terrain_classifier.sensors.messages import CAMERA_INFO, CLOUD, COMPRESSED, IMAGE, TF, stamp_of
from terrain_classifier.sources.bags.bag import Bag, typestore
from terrain_classifier.sources.bags.topics import Choice, camera_topic, wire
from terrain_classifier.sources.plain import build, header
from terrain_classifier.sources.simulation.drive import write_bag
from terrain_classifier.sources.simulation.encode import encode_image
from terrain_classifier.sources.truth import Moment, open_truth

STAMPS = [10.0 + number for number in range(8)]


def write(path, rgb, form, mode=None, stamps=STAMPS):
    """Write a bag of raw images, and return the file that holds them."""
    ros1 = form == "ros1"
    store = typestore(ros1)
    writer = rosbag1.Writer(path) if ros1 else Writer(path, version=8, storage_plugin=StoragePlugin[form.upper()])
    if mode:
        writer.set_compression(
            *([writer.CompressionFormat[mode]] if ros1 else [CompressionMode[mode], CompressionFormat.ZSTD])
        )
    with writer:
        connection = writer.add_connection("/image", IMAGE, typestore=store)
        for stamp in stamps:
            message = encode_image(rgb + np.uint8(stamp), "bgr8", header("camera", stamp), ros1)
            writer.write(
                connection, int(stamp * 1e9), (store.serialize_ros1 if ros1 else store.serialize_cdr)(message, IMAGE)
            )
    return path if ros1 else next(path.glob("*.[md][cb][a3]*"))


def read(path):
    with Bag(path) as bag:
        return [stamp_of(message) for _, _, message in bag.messages([camera_topic(bag, None)])], bag.warnings


FORMS = [
    ("mcap", None),
    ("mcap", "STORAGE"),
    ("mcap", "FILE"),
    ("sqlite3", None),
    ("sqlite3", "MESSAGE"),
    ("sqlite3", "FILE"),
    ("ros1", None),
    ("ros1", "LZ4"),
    ("ros1", "BZ2"),
]


@pytest.mark.parametrize(("form", "mode"), FORMS)
def test_every_form_is_read_whole_alone_and_cut_short(tmp_path, scene, form, mode):
    path = tmp_path / ("drive.bag" if form == "ros1" else "drive")
    file = write(path, scene, form, mode)
    assert read(path) == read(file) == (STAMPS, [])

    file.write_bytes(file.read_bytes()[: int(0.7 * file.stat().st_size)])
    (path / "metadata.yaml").unlink() if path.is_dir() else None
    stamps, warnings = read(path)
    assert len(stamps) >= 3 and stamps == STAMPS[: len(stamps)] and "cut short or damaged" in warnings[-1]


def test_a_split_bag_is_read_in_order_and_a_lost_part_is_named(tmp_path, scene):
    (tmp_path / "split").mkdir()
    for part in range(11):
        shutil.copy(
            write(tmp_path / str(part), scene[:32, :32], "mcap", stamps=[part]), tmp_path / f"split/drive_{part}.mcap"
        )
    files = ", ".join(f"drive_{part}.mcap" for part in range(12))
    (tmp_path / "split/metadata.yaml").write_text(f"rosbag2_bagfile_information: {{relative_file_paths: [{files}]}}")
    assert read(tmp_path / "split") == (list(range(11)), ["the bag lacks drive_11.mcap"])


def test_a_copy_beside_a_bag_is_not_played_too(tmp_path, scene):
    whole = write(tmp_path / "drive.bag", scene, "ros1")
    write(tmp_path / "later.bag", scene, "ros1", stamps=[30])
    (tmp_path / "drive.bag.active").write_bytes(whole.read_bytes()[: whole.stat().st_size // 2])
    shutil.copy(write(tmp_path / "converted", scene, "mcap", stamps=STAMPS[:-1]), tmp_path / "a.mcap")
    stamps, warnings = read(tmp_path)
    assert stamps == [*STAMPS, 30] and "a.mcap is a copy of drive.bag, and was left out" in warnings


def test_a_bag_that_starts_alike_but_has_other_topics_is_no_copy(tmp_path, events):
    for name, topic in (("images", "/camera/image_raw/compressed"), ("calibration", "/camera/camera_info")):
        write_bag(tmp_path / name, [event for event in events if event[0] in ("/tf", topic)])
        shutil.copy(next((tmp_path / name).glob("*.mcap")), tmp_path)
    with Bag(tmp_path) as bag:
        assert len(bag.topics) == 3


def test_bags_that_were_recorded_side_by_side_give_the_map_of_one(cli, bag, events, tmp_path):
    (tmp_path / "both").mkdir()
    for name, is_camera in (("a_camera", True), ("b_base", False)):
        own = [event for event in events if event[0].startswith("/camera") == is_camera or event[0] == "/tf_static"]
        write_bag(tmp_path / name, own)
        shutil.copy(next((tmp_path / name).glob("*.mcap")), tmp_path / "both")
    cli("evaluate", bag, "--out", tmp_path / "expected")
    cli("evaluate", tmp_path / "both", "--out", tmp_path / "got")
    expected, got = (read_labels(tmp_path / name / "map.png") for name in ("expected", "got"))
    assert np.count_nonzero(expected != 255) > 1000 and np.array_equal(got, expected)


def test_parts_stay_in_order_when_the_clock_jumps_back(tmp_path, scene):
    write(tmp_path / "drive_0.bag", scene, "ros1", stamps=[10, 12])
    write(tmp_path / "drive_1.bag", scene, "ros1", stamps=[9, 11])
    assert read(tmp_path)[0] == [10, 12, 9, 11]


def test_a_humble_bag_without_definitions_and_with_its_last_messages_in_the_log(tmp_path, scene):
    file = write(tmp_path / "drive", scene[:32, :32], "sqlite3")
    with closing(sqlite3.connect(file, isolation_level=None)) as database:
        database.executescript("DROP TABLE message_definitions; UPDATE schema SET schema_version = 3")
        assert read(file) == (STAMPS, [])
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("INSERT INTO messages SELECT NULL, topic_id, timestamp + 1e10, data FROM messages")
        shutil.copytree(file.parent, tmp_path / "crashed")
    assert read(tmp_path / "crashed")[0] == STAMPS * 2


def test_topics_are_found_or_the_choices_listed(tmp_path, scene):
    image, depth = encode_image(scene[:32, :32], "rgb8"), build(IMAGE, {"encoding": "16UC1"})
    one = {
        "/robot/front/image": image,
        "/robot/front/image/compressed": encode_image(scene, "jpeg"),
        "/robot/tof/image": depth,
    }
    one |= {
        "/robot/front/camera_info": build(CAMERA_INFO, {}),
        "/robot/tf": build(TF, {}),
        "/robot/tf_static": build(TF, {}),
    }
    for name, topics in (("one", one), ("two", one | {"/robot/rear/image": image})):
        write_bag(tmp_path / name, [(topic, 1, message) for topic, message in topics.items()])
    with Bag(tmp_path / "one") as bag:
        assert camera_topic(bag, None) == "/robot/front/image"
        wiring = wire(bag, Choice(), Settings())
        assert wiring.calibrations == {"/robot/front/image": "/robot/front/camera_info"}
        assert wiring.roles == {"/robot/tf": "tf", "/robot/tf_static": "tf_static"}
    with Bag(tmp_path / "two") as bag:
        with pytest.raises(InputError, match="--image: /robot/front/image, /robot/rear/image"):
            camera_topic(bag, None)
        assert not wire(bag, Choice(("robot/rear/image",)), Settings()).calibrations
        assert wire(bag, Choice(), Settings()).images == ["/robot/front/image"]  # the other is not calibrated


def write_mcap(path, topic, kind, encoding, payloads, **options):
    with path.open("wb") as file:
        writer = McapWriter(file, **options)
        writer.start(profile="ros1" if encoding == "ros1" else "")
        channel = writer.register_channel(topic, encoding, writer.register_schema(kind, "", b""))
        for stamp, data in zip(STAMPS, payloads, strict=False):
            writer.add_message(channel, int(stamp * 1e9), bytes(data), 0)
        writer.finish()
    return path


@pytest.mark.parametrize("options", [{"chunk_size": 1}, {"use_chunking": False, "index_types": IndexType.NONE}])
@pytest.mark.parametrize(("encoding", "kind"), [("ros1", "sensor_msgs/Image"), ("cdr", IMAGE)])
def test_mcap_files_that_rosbag2_did_not_write(tmp_path, scene, encoding, kind, options):
    ros1 = encoding == "ros1"
    serialise = typestore(ros1).serialize_ros1 if ros1 else typestore(ros1).serialize_cdr
    images = (serialise(encode_image(scene, "bgr8", header("camera", stamp), ros1), IMAGE) for stamp in STAMPS)
    path = write_mcap(tmp_path / "drive.mcap", "/image", kind, encoding, images, **options)
    assert read(path) == (STAMPS, [])
    with Bag(path) as bag:
        assert np.array_equal(decode_image(bag.first("/image")), scene)
    path.write_bytes(path.read_bytes()[: int(0.7 * path.stat().st_size)])
    assert read(path) == (STAMPS[:5], ["drive.mcap is cut short or damaged; only what comes before that was read"])


@pytest.mark.parametrize(
    "kind", ["ffmpeg_image_transport_msgs/msg/FFMPEGPacket", "foxglove_msgs/msg/CompressedVideo", COMPRESSED]
)
@pytest.mark.parametrize("name", [None, "camera/video"])
def test_a_video_stream_is_named_as_the_cause(tmp_path, kind, name):
    packet = typestore(False).serialize_cdr(build(COMPRESSED, {"format": "h264"}), COMPRESSED)
    path = write_mcap(tmp_path / "a.mcap", "/camera/video", kind, "cdr", [packet])
    with (
        Bag(path) as bag,
        pytest.raises(InputError, match=r"/camera/video is a video stream, such as H\.264.*republish"),
    ):
        camera_topic(bag, name)


def test_topics_are_chosen_by_what_they_hold(tmp_path, scene):
    def image(pixels, encoding, frame_id):
        return encode_image(np.ascontiguousarray(pixels), encoding, header(frame_id, 1))

    camera, classes = "/all_terrain/depth_camera/image", np.array([(0, 90, 0), (9, 9, 200)], np.uint8)
    topics = {
        camera: image(scene, "rgb8", "colour"),
        "/all_terrain/depth_camera/debug": image(scene, "rgb8", "colour"),
        "/all_terrain/points": build(CLOUD, {}),
        "/cam1/image": image(classes[np.indices((48, 64))[0] // 24], "rgb8", "semantic"),
        "/cam2/image/compressed": image(scene[..., 1], "jpeg", "infrared"),
        "/cam3/image": build(IMAGE, {"encoding": "32FC1"}),
        "/cam4/image/compressed": build(COMPRESSED, {"format": "h264"}),
        "/terrain/overlay": image(scene, "rgb8", "overlay"),
        "/terrain/cloud": build(CLOUD, {}),
        "/poses": build(TF, {}),
    }
    events = [(topic, 2, message) for topic, message in topics.items()]
    write_bag(tmp_path / "bag", [(camera, 1, image(scene * 0, "rgb8", "colour")), *events])
    with Bag(tmp_path / "bag") as bag:
        wiring = wire(bag, Choice(), Settings())
        assert (camera_topic(bag, None), wiring.images, wiring.points) == (camera, [camera], ["/all_terrain/points"])
        assert wiring.roles == {"/poses": "tf"}
        assert (
            "/cam1/image (labels), /cam2/image/compressed (grey), /cam4/image/compressed (a video" in wiring.notes[-1]
        )


def test_calibrations_in_one_namespace_are_told_apart_by_their_frames(tmp_path, scene):
    events = []
    for number, side in enumerate(("left", "right")):
        events.append((f"/head/{side}", 1, encode_image(scene, "jpeg", header(side, 1))))
        events.append((f"/head/info_{1 - number}", 1, build(CAMERA_INFO, header(side, 1))))
    write_bag(tmp_path / "bag", events)
    with Bag(tmp_path / "bag") as bag:
        found = wire(bag, Choice(), Settings()).calibrations
    assert found == {"/head/left": "/head/info_1", "/head/right": "/head/info_0"}


def test_a_label_topic_in_sixteen_bits_keeps_its_ids(tmp_path):
    ids = np.full((16, 16), 300, ">u2")
    size = {"height": 16, "width": 16, "step": 32, "encoding": "16UC1", "is_bigendian": 1}
    write_bag(tmp_path / "bag", [("/ids", 1, build(IMAGE, header("", 1) | size | {"data": ids.view("u1").ravel()}))])
    with Bag(tmp_path / "bag") as bag:
        assert open_truth(bag, "/ids")(Moment(0, 1, 1, 1)).names == ["300"]


@pytest.mark.parametrize(
    "name", ["frame_000002_jpg.rf.0a1234567890123456", "1700000012-500000_png.rf.0a1b7", "1700000012.5", "12.500000000"]
)
def test_a_mask_is_found_by_its_frames_number_or_stamp(bag, tmp_path, name):
    save_photo(tmp_path / f"{name}_mask.png", np.full((16, 16), 3, np.uint8))
    with Bag(bag) as opened:
        truth, start = open_truth(opened, str(tmp_path)), 1700000000 * name.startswith("17")
        assert [n for n in range(10) if truth(Moment(n, start + 10.5 + n, 0, 0))] == [2]


@pytest.mark.parametrize(
    "names", [("monday/frame_000002", "tuesday/frame_000002"), ("frame_000002_jpg.rf.0a", "frame_000002_jpg.rf.0b")]
)
def test_two_masks_for_one_frame_are_refused(bag, tmp_path, names):
    for name in names:
        save_photo(tmp_path / f"{name}.png", np.full((16, 16), 3, np.uint8))
    with Bag(bag) as opened, pytest.raises(InputError, match="label the same frame"):
        open_truth(opened, str(tmp_path))
