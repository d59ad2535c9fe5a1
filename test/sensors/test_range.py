"""What depth cameras and lidars really send."""

import copy
import struct
from dataclasses import replace

import cv2
import numpy as np
import pytest
from range_helpers import Rover, with_boxes, world_of

from terrain_classifier.common.settings import Settings
from terrain_classifier.errors import InputError
from terrain_classifier.geometry.transforms import Transform, quaternion
from terrain_classifier.sensors.clouds import read_cloud
from terrain_classifier.sensors.depth import read_depth
from terrain_classifier.sensors.messages import CLOUD, COMPRESSED, IMAGE
from terrain_classifier.sources.bags.bag import Bag
from terrain_classifier.sources.bags.topics import Choice, wire
from terrain_classifier.sources.plain import build, header
from terrain_classifier.sources.simulation.encode import encode_cloud, encode_depth, encode_image
from terrain_classifier.sources.simulation.world import DEPTH_CALIBRATION, LIDAR, OPTICAL

BOX = "obstacle", (3, 3.4), (0, 1), (0, 0.5)


@pytest.fixture(scope="module")
def metres():
    return with_boxes(BOX).depth(0, 0.5, 0)


def rvl(image):
    """Encode one value at a time, as the format's paper describes it."""
    values, numbers, previous, at = image.ravel().tolist(), [], 0, 0
    while at < len(values):
        start = next((n for n in range(at, len(values)) if values[n]), len(values))
        end = next((n for n in range(start, len(values)) if not values[n]), len(values))
        numbers += [start - at, end - start]
        for value in values[start:end]:
            numbers.append(2 * (value - previous) if value >= previous else 2 * (previous - value) - 1)
            previous = value
        at = end
    nibbles = ""
    for number in numbers:
        while number > 7:
            nibbles, number = f"{nibbles}{number & 7 | 8:x}", number >> 3
        nibbles += f"{number:x}"
    words = [int(nibbles[n : n + 8].ljust(8, "0"), 16) for n in range(0, len(nibbles), 8)]
    return struct.pack(f"<II{len(words)}I", *image.shape[::-1], *words)


def packed(form, image, constants=(0, 0)):
    data = rvl(image) if form.endswith("rvl") else cv2.imencode(".png", image)[1].tobytes()
    return build(COMPRESSED, {"format": form, "data": np.frombuffer(struct.pack("<iff", 0, *constants) + data, "u1")})


def raw(image, encoding, stamped=None):
    rows = np.ascontiguousarray(image).view(np.uint8)
    size = {"height": len(rows), "width": image.shape[1], "step": rows.shape[1]}
    big = image.dtype.byteorder == ">"
    return build(IMAGE, (stamped or {}) | size | {"encoding": encoding, "is_bigendian": big, "data": rows.ravel()})


def finds_the_box(robot, **options):
    last = robot.go(1, speed=0, **options)[-1]
    is_marked = (robot.costs((2.8, 3.2), (0.2, 0.8)).max(axis=1) >= 98).all()
    return is_marked and np.count_nonzero(robot.costs((0, 8), (-4, 5)) >= 75) < 80 and not last.reports


def complaint(robot, **options):
    return " ".join(map(str, robot.go(1.6, speed=0, **options)[-1].reports))


@pytest.mark.parametrize("codec", ["", " png", " rvl"])
def test_compressed_depth_is_the_same_as_raw(metres, codec):
    metres, gain, offset = metres[60:140, 100:220], 10100, 1 - 10100 / 10
    expected = read_depth(raw(metres, "32FC1"), 0)[0]
    millimetres = packed(f"16UC1; compressedDepth{codec}", (1000 * metres).round().astype(np.uint16))
    inverse = np.where(metres, gain / np.maximum(metres, 0.1) + offset, 0).round().astype(np.uint16)
    for message in (millimetres, packed(f"32FC1; compressedDepth{codec}", inverse, (gain, offset))):
        np.testing.assert_allclose(read_depth(message, 0)[0], expected, atol=0.003)
    assert expected.max() > 4 and (expected[:, 20:-20] == 0).any()


def test_depth_that_was_cut_to_eight_bits_is_refused(metres):
    with pytest.raises(InputError, match="compressedDepth"):
        read_depth(encode_image((40 * metres).astype(np.uint8), "jpeg"), 0)


@pytest.mark.parametrize(
    ("kind", "encoding", "unit", "scale"),
    [
        ("<f4", "32FC1", 1, 0),
        (">u2", "16UC1", 0.001, 0),
        ("<f4", "32FC1", 0.001, 0.001),
        ("<u2", "16UC1", 0.00025, 0.00025),
    ],
)
def test_units_and_a_wrong_scale_is_named(metres, kind, encoding, unit, scale):
    def send(message):
        return raw(
            (metres / unit).astype(kind),
            encoding,
            header(OPTICAL.child, message.header.stamp.sec + message.header.stamp.nanosec / 1e9),
        )

    assert finds_the_box(Rover(with_boxes(BOX), "depth", depth_scale=scale), send=send)
    assert not scale or "set depth_scale" in complaint(Rover(with_boxes(BOX), "depth"), send=send)


@pytest.mark.parametrize("nothing", [0, 65535, np.nan, np.inf, -np.inf])
def test_no_reading_is_neither_a_drop_nor_an_obstacle(metres, nothing):
    image = (1000 * metres).astype(np.uint16) if nothing == 65535 else metres.copy()
    image[150:190, 60:200] = nothing
    robot = Rover(with_boxes(BOX), "depth")
    assert finds_the_box(
        robot, send=lambda _: raw(image, "16UC1" if nothing == 65535 else "32FC1", header(OPTICAL.child, robot.now))
    )

    def holed(points):
        points[50:58, :30] = 0 if nothing == 65535 else nothing
        return points

    assert finds_the_box(Rover(with_boxes(BOX), "points"), spoil=holed)


def test_depth_is_placed_by_its_own_size_calibration_frame_and_stamp():
    robot = Rover(with_boxes(BOX), "depth")
    turned = Transform(OPTICAL.child, "depth", 0, (0, 0, 0), quaternion(yaw=np.pi))
    robot.pipeline.observe_transforms([turned], static=True)
    robot.sensor.calibration = replace(
        DEPTH_CALIBRATION, width=160, height=120, k=(100, 0, 79.5, 0, 100, 59.5, 0, 0, 1)
    )
    robot.driven = -2
    robot.go(0.4, send=lambda _: None)

    def send(_):
        earlier = robot.world.depth(*robot.world.robot(robot.driven - 0.4))
        return encode_depth(earlier[::-2, ::-2], header("depth", robot.now - 0.4))

    robot.go(2, send=send)
    marked = robot.costs((2, 4), (0.3, 0.7)).max(axis=0) >= 98
    assert marked[9:11].any() and not marked[:8].any()


@pytest.mark.parametrize("frame", ["camera_optical", "camera_link"])
def test_a_cameras_cloud_as_one_row_of_varying_length_or_x_forward(frame):
    robot, rng = Rover(with_boxes(BOX), "points"), np.random.default_rng(0)

    def send(_):
        depth = robot.world.depth(*robot.pose)
        depth[:, :25] *= 0.5  # warped at the side
        rows, columns = np.nonzero(depth * (rng.random(depth.shape) < 0.9))
        right, down, forward = (
            np.array([(columns - 159.5) / 200, (rows - 119.5) / 200, 1 + 0 * rows]) * depth[rows, columns]
        )
        points = (right, down, forward) if frame == "camera_optical" else (forward, -right, -down)
        message = encode_cloud(np.column_stack(points)[None], header(frame, robot.now))
        message.fields.append(replace(message.fields[0], name="rgb", offset=12))
        return message

    assert finds_the_box(robot, send=send)


@pytest.mark.parametrize(
    ("formats", "offsets", "size", "padding"),
    [("<f4", (0, 4, 8), 18, 0), ("<f4", (16, 4, 9), 32, None), (">f4", (0, 4, 8), 12, 6), ("<f8", (0, 8, 16), 26, 0)],
)
def test_points_are_read_by_name_offset_and_type(formats, offsets, size, padding):
    points = np.random.default_rng(0).normal(size=(3, 4, 5)).astype(np.float32)
    rows = np.zeros((4, 5), {"names": list("xyz"), "formats": [formats] * 3, "offsets": offsets, "itemsize": size})
    rows["x"], rows["y"], rows["z"] = points
    data = np.pad(rows.view(np.uint8), ((0, 0), (0, padding or 0)))
    fields = [
        {"name": n, "offset": o, "datatype": 8 if "8" in formats else 7} for n, o in zip("xyz", offsets, strict=True)
    ]
    shape = {"height": 4, "width": 5, "point_step": size, "row_step": 0 if padding is None else data.shape[1]}
    message = build(CLOUD, shape | {"fields": fields[::-1], "is_bigendian": ">" in formats, "data": data.ravel()})
    assert np.array_equal(read_cloud(message), points.reshape(3, -1))


def test_livoxs_own_message_is_named(bag):
    with Bag(bag) as opened:
        opened.topics["/livox/lidar"] = "livox_ros_driver2/msg/CustomMsg"
        assert "xfer_format" in wire(opened, Choice(), Settings()).notes[0]
        with pytest.raises(InputError, match="xfer_format"):
            wire(opened, Choice(points=("/livox/lidar",)), Settings())


def test_a_lidar_stamped_from_its_own_power_on_is_named():
    robot = Rover(with_boxes(BOX), "points")
    said = complaint(robot, send=lambda _: encode_cloud(robot.reading(), header(LIDAR.child, robot.now - 90)))
    assert "clock" in said and robot.pipeline.tick().advice.reason == "bad transform: /points"


def test_two_cameras_with_one_frame_are_named():
    robot = Rover(with_boxes(BOX), "depth", depth="/front/depth, /rear/depth")
    rear = robot.pipeline.range_sensors[1]
    rear.calibration = DEPTH_CALIBRATION
    said = complaint(robot, send=lambda message: robot.pipeline.observe_points(rear, message) or message)
    assert "/front/depth and /rear/depth share the frame 'camera_optical'" in said


def test_a_lidar_and_a_depth_camera_add_to_one_map():
    robot = Rover(with_boxes(BOX, ("obstacle", (-3.4, -3), (0, 1), (0, 0.5))), "depth", points="/points")
    lidar = robot.pipeline.range_sensors[1]

    def also_scan(message):
        points = robot.world.scan(*robot.pose)[:, 128:384]  # the rear half
        robot.pipeline.admit(lidar, robot.now)
        robot.pipeline.observe_points(lidar, encode_cloud(points, header(LIDAR.child, robot.now)))
        return message

    assert finds_the_box(robot, send=also_scan) and robot.costs((-3.2, -2.8), (0.3, 0.7)).max() >= 98


def test_a_scan_without_readings_is_a_failed_sensor():
    assert "no reading" in complaint(Rover(with_boxes(BOX), "points"), spoil=lambda points: 0 * points)


def test_a_huge_cloud_or_depth_image_is_refused_before_it_is_read():
    with pytest.raises(InputError, match="5,000,000"):
        read_cloud(build(CLOUD, {"height": 3000, "width": 3000}))
    message = packed("16UC1; compressedDepth rvl", np.zeros((1, 1), np.uint16))
    message.data = np.frombuffer(bytes(12) + struct.pack("<II", 9000, 9000), np.uint8)
    with pytest.raises(InputError, match="5,000,000"):
        read_depth(message, 0)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("sensor", ["depth", "points"])
def test_damaged_messages_give_a_diagnostic_and_never_an_error(sensor, metres):
    from test_fuzz import damage_field, damaged

    robot, rng, reported = Rover(world_of("kerb"), sensor, max_range=4, costmap_size=8), np.random.default_rng(0), 0
    small = (1000 * metres[::8, ::8]).astype(np.uint16)
    samples = [
        raw(metres[::8, ::8], "32FC1"),
        *(packed(f"{b}; compressedDepth {c}", small, (9, 1)) for b in ("16UC1", "32FC1") for c in ("png", "rvl")),
    ]
    if sensor == "points":
        samples = [encode_cloud(robot.world.scan(5, 0, 0, 16, 64), {})]
    for _ in range(600):
        message = copy.deepcopy(samples[rng.integers(len(samples))])
        message.header.frame_id = OPTICAL.child if sensor == "depth" else LIDAR.child
        if rng.random() < 0.5:
            damage_field(message, rng)
        else:
            message.data = np.frombuffer(
                damaged(message.data, rng) if rng.random() < 0.8 else rng.bytes(len(message.data)), "u1"
            )
        robot.now += 2
        robot.odometry()
        robot.pipeline.admit(robot.sensor, 0)
        robot.pipeline.observe_points(robot.sensor, message)
        outputs = robot.pipeline.tick()
        reported += any(report.problem.value == "bad range" for report in outputs.reports)
        assert 0 <= outputs.costmap.values.min() <= outputs.costmap.values.max() <= 100
    assert 50 < reported < 550


def test_without_odometry_the_costmap_is_the_newest_scan():
    robot = Rover(with_boxes(BOX), "depth", odom_frame="absent", camera_height=1, camera_pitch=22, camera_x=0.2)
    grid = robot.go(1, speed=0, send=lambda _: encode_depth(robot.reading(), header("not_in_tf", robot.now)))[
        -1
    ].costmap
    assert grid.frame_id == "base_link" and max(grid.at(x, 0) for x in (2.95, 3.05)) == 98
