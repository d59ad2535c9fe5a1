import ctypes
import gc
import json
import os
import signal
import subprocess
import sys
import threading

import cv2
import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped, TransformStamped
from helpers import CLASSES
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from nav_msgs.msg import OccupancyGrid, Path
from rclpy.parameter import Parameter
from rclpy.serialization import serialize_message
from ros_helpers import BEST_EFFORT, WEBCAM, Listener, wait
from sensor_msgs.msg import Image, Imu, PointCloud2
from std_msgs.msg import Header
from std_srvs.srv import SetBool, Trigger
from test_docs import rows
from tf2_msgs.msg import TFMessage

from terrain_classifier.common.settings import Settings
from terrain_classifier.evaluation.replay import Labelled, Replay
from terrain_classifier.pipeline import Pipeline
from terrain_classifier.ros.outputs import CLOUD_POINT
from terrain_classifier.ros.subscriptions import LATCHED
from terrain_classifier.ros.worker import NewestWorker
from terrain_classifier.sensors.clouds import read_cloud
from terrain_classifier.sensors.images import decode_image
from terrain_classifier.sources.bags.bag import Bag, typestore
from terrain_classifier.sources.bags.topics import Choice, wire
from terrain_classifier.sources.simulation.drive import IMAGE_TOPIC, drive, write_bag
from terrain_classifier.sources.simulation.encode import ENCODINGS, encode_image
from terrain_classifier.sources.simulation.scene import read_scene
from terrain_classifier.sources.simulation.world import World

DRIVING = WEBCAM | {"speed_limit": True, "relax_time": 0.3, "look_ahead": 0.6, "footprint_radius": 0.3}


@pytest.fixture(scope="module")
def scene(world):
    return world.render(-10, -0.2, 0)[0]  # the middle of the path


def values(message):
    return np.array(message.data).reshape(getattr(message, "info", message).height, -1)


def test_our_tf_message_has_the_real_type_hash(bench):
    (info,) = wait(lambda: bench.probe.get_publishers_info_by_topic(f"{bench.namespace}/tf"))
    assert info.topic_type_hash.value.hex() == typestore(False).hash_rihs01("tf2_msgs/msg/TFMessage")[7:]


def test_labels_come_without_calibration_and_the_lack_is_named(bench, classifier, scene):
    bench.node()
    assert bench.out.says(f"no image is arriving on {bench.namespace}/image").level == b"\x02"
    bench.start_camera()
    labels, confidence, expected = bench.out.next("labels"), bench.out.next("confidence"), classifier.classify(scene)
    assert (labels.encoding, labels.header.frame_id) == ("mono8", "camera") and np.array_equal(
        values(labels), expected.labels
    )
    np.testing.assert_allclose(values(confidence) / 255, expected.confidence, atol=0.003)
    assert [entry.class_name for entry in bench.out.heard["label_info"][0].class_map] == [*CLASSES, "unknown"]
    assert "no calibration" in bench.out.says("no transform").message


def test_a_webcam_gets_a_costmap_and_an_overlay(bench):
    overlays = []
    bench.node(**WEBCAM)
    bench.do(lambda: bench.probe.create_subscription(Image, "terrain/overlay", overlays.append, 1))
    bench.start_camera()
    grid = bench.out.next("costmap", lambda grid: min(grid.data) < 20)
    assert grid.header.frame_id == "base_link" and values(grid)[100, 120] < 20 and values(grid)[100, 80] == 35
    assert decode_image(wait(lambda: overlays)[0]).shape[1:] == (640, 3)


def test_every_encoding_works_live(bench, classifier):
    bench.rgb = cv2.resize(bench.rgb, (320, 240))
    bench.node()
    bench.start_camera()
    for encoding in ENCODINGS[:-2]:
        expected = classifier.classify(decode_image(encode_image(bench.rgb, encoding))).labels
        bench.encoding, bench.spoil = encoding, lambda message: setattr(message.header, "frame_id", message.encoding)
        assert np.array_equal(values(bench.out.next("labels", lambda m, e=encoding: m.header.frame_id == e)), expected)


def test_the_camera_restarts_with_another_size_quality_of_service_and_transport(bench):
    bench.node()
    for qos, size, encoding in (
        (5, (640, 480), "rgb8"),
        (BEST_EFFORT, (320, 160), "yuv422_yuy2"),
        (5, (320, 320), "jpeg"),
    ):
        bench.rgb = cv2.resize(bench.rgb, size)
        bench.start_camera(qos, encoding)
        assert bench.out.next("labels").height == 40 * size[1] // size[0]
        bench.stop_camera()
        bench.out.says("no camera")


def kill_inference(node):
    def die(*_):
        raise SystemExit

    node.pipeline.label_image = die


@pytest.mark.parametrize("fault", ["camera", "transforms", "thread", "stuck", "truncated", "pause"])
def test_a_fault_turns_the_outputs_cautious_and_is_recovered_from(bench, fault):
    node, released = bench.node(**DRIVING), threading.Event()
    begin, end, diagnostic = {
        "camera": (bench.stop_camera, bench.start_camera, "no camera"),
        "transforms": (
            lambda: setattr(bench, "odometry", False),
            lambda: setattr(bench, "odometry", True),
            "no transform",
        ),
        "thread": (lambda: kill_inference(node), lambda: delattr(node.pipeline, "label_image"), "inference stopped"),
        "stuck": (
            lambda: setattr(
                node.pipeline,
                "label_image",
                lambda *given: released.wait() and Pipeline.label_image(node.pipeline, *given),
            ),
            released.set,
            "inference stopped",
        ),
        "truncated": (
            lambda: setattr(bench, "spoil", lambda m: m.data.pop()),
            lambda: setattr(bench, "spoil", id),
            "cut short",
        ),
        "pause": (
            lambda: bench.call(SetBool, "terrain/pause", data=True),
            lambda: bench.call(SetBool, "terrain/pause"),
            "paused",
        ),
    }[fault]
    bench.cruise()
    begin()
    bench.out.says(diagnostic)
    bench.out.speed(lambda speed: speed == 20)
    assert [bench.out.next(name).data for name in ("gait", "ahead", "underfoot")] == ["crawl", "unknown", "unknown"]
    assert min(bench.out.next("costmap").data) < 20
    end()
    bench.out.speed(lambda speed: speed > 20)
    limits = bench.out.heard["speed_limit"]
    assert limits[0].speed_limit == 20 and all(limit.percentage and 0 < limit.speed_limit <= 100 for limit in limits)


def test_simulated_time_that_stands_still_does_not_stop_the_outputs(bench):
    bench.node(use_sim_time=True, **DRIVING)
    bench.cruise()
    bench.stop_camera()
    assert bench.out.speed(lambda speed: speed == 20).header.stamp.sec == 0


def test_a_slow_subscriber_holds_nothing_up(bench):
    bench.node()
    deaf = bench.do(lambda: type(bench.probe)("deaf", namespace=bench.namespace, context=bench.context))  # never spun
    for topic in ("terrain/overlay", "terrain/labels"):
        deaf.create_subscription(Image, topic, print, 1)
    bench.start_camera()
    wait(lambda: len(bench.out.heard["labels"]) > 20)
    assert bench.out.next("gait").data == "crawl"
    deaf.destroy_node()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_shutdown_is_clean_and_its_last_word_is_cautious(bench, number):
    process = bench.process(**DRIVING)
    bench.cruise()
    process.send_signal(number)
    assert process.wait(20) == 0 and "Traceback" not in process.stderr.read()
    wait(lambda: bench.out.heard["speed_limit"][-1].speed_limit == 20 and bench.out.heard["gait"][-1].data == "crawl")


@pytest.mark.parametrize(
    ("settings", "message"), [({"model": "cnn"}, "cnn_forest, dca_svm"), ({"max_range": 900}, "max_range")]
)
def test_a_wrong_setting_ends_the_node_with_its_name(bench, settings, message):
    process = bench.process(**settings)
    log = process.stderr.read()
    assert process.wait() == 1 and message in log and "Traceback" not in log


def test_live_parameters_and_reset(bench):
    node = bench.node(**DRIVING, **{"costs.unknown": 40})
    bench.cruise()

    def change(name, value):
        return bench.do(lambda: node.set_parameters([Parameter(name, value=value)])[0])

    assert node.get_parameter("costs.grass").value == 50 and change("costs.grass", 97).successful
    assert 40 in bench.out.next("costmap", lambda grid: np.count_nonzero(np.array(grid.data) > 85) > 200).data
    assert "98" in change("costs.grass", 100).reason and "unconfigured" in change("resolution", 0.2).reason
    bench.stop_camera()
    bench.out.says("no camera")
    assert bench.call(Trigger, "terrain/reset").success
    bench.out.next("costmap", lambda grid: set(grid.data) == {40})


def test_the_global_mask_follows_a_latched_map(bench):
    grid = OccupancyGrid(data=[0] * 5000 + [-1] * 5000)
    grid.header.frame_id, grid.info.resolution, grid.info.width, grid.info.height = "odom", 0.1, 100, 100
    bench.do(lambda: bench.probe.create_publisher(OccupancyGrid, "map", LATCHED)).publish(grid)
    bench.node(global_mask=True, **DRIVING)
    bench.cruise()
    mask, (info,) = values(bench.out.next("global_mask")), bench.out.heard["filter_info"]
    assert (info.type, info.base, info.multiplier, info.filter_mask_topic) == (
        0,
        0,
        1,
        f"{bench.namespace}/terrain/global_mask",
    )
    assert (mask[50:] == -1).all() and 0 <= mask[:50].min() < 20


def test_two_nodes_do_not_disturb_each_other(bench):
    rear = bench.do(lambda: Listener(bench.probe, "/rear"))
    bench.node(**DRIVING)
    bench.node("/rear", profile="delivery", **DRIVING)
    bench.cruise()
    assert f"other image topics are {bench.namespace}/image" in rear.says("no camera").message
    bench.call(SetBool, "/rear/terrain/pause", data=True)
    assert rear.speed(bool).speed_limit == 15 and not rear.heard["labels"] and bench.out.next("labels")


def test_a_lifecycle_manager_can_drive_it_and_a_wrong_request_does_no_harm(bench):
    process = bench.process(autostart=False)
    bench.start_camera()

    def request(transition):
        return bench.call(ChangeState, "terrain_classifier/change_state", transition=Transition(id=transition)).success

    client = bench.do(lambda: bench.probe.create_client(ChangeState, "terrain_classifier/change_state"))
    wait(client.service_is_ready)
    client.call_async(ChangeState.Request(transition=Transition(id=Transition.TRANSITION_ACTIVATE)))  # gets no answer
    assert any("refused" in line for line in process.stderr)
    assert request(Transition.TRANSITION_CONFIGURE) and not bench.out.heard["labels"]
    assert request(Transition.TRANSITION_ACTIVATE) and bench.out.next("labels") and process.poll() is None


class MallocInfo(ctypes.Structure):
    """glibc's `mallinfo2`."""

    NAMES = "arena ordblks smblks hblks hblkhd usmblks fsmblks uordblks fordblks keepcost"
    _fields_ = tuple((name, ctypes.c_size_t) for name in NAMES.split())


def allocated_bytes():
    """Resident memory would not do: it grows by itself as the kernel merges a large process's pages into huge ones."""
    mallinfo = ctypes.CFUNCTYPE(MallocInfo)(("mallinfo2", ctypes.CDLL(None)))()
    return mallinfo.hblkhd + mallinfo.uordblks + 64 * sys.getallocatedblocks()  # Python's small objects are apart


def test_a_hundred_lifecycles_leak_nothing(bench):
    node = bench.node(autostart=False, model="dca_svm", speed_limit=True)

    def cycle(times):
        for _ in range(times):
            assert node.start()
            node.trigger_deactivate()
            node.trigger_cleanup()
        gc.collect()
        entities = [len(list(kind)) for kind in (node.publishers, node.subscriptions, node.services, node.timers)]
        pipelines = sum(type(thing) is Pipeline for thing in gc.get_objects())
        return (entities, pipelines, threading.active_count(), len(os.listdir("/proc/self/fd"))), allocated_bytes()

    (before, memory), (after, later) = bench.do(lambda: cycle(10)), bench.do(lambda: cycle(100))
    assert after == before and later - memory < 3e6


def test_the_live_node_and_replay_agree_on_a_bag(bench, bag):
    bench.node(use_sim_time=True, images=IMAGE_TOPIC.lstrip("/"))
    assert bench.process("player", bag, "--rate=0.5").wait(120) == 0
    with Bag(bag) as opened:
        items = list(Replay(opened, wire(opened, Choice(), Settings()), Settings()))
    frames = [item for item in items if isinstance(item, Labelled)]
    assert np.array_equal(
        [values(labels) for labels in bench.out.heard["labels"]], [frame.result.labels for frame in frames]
    )
    live, replayed = bench.out.next("costmap"), items[-1].costmap
    assert (live.info.origin.position.x, live.info.origin.position.y) == replayed.origin
    assert np.array_equal(values(live), replayed.values) and replayed.values.min() < 20
    assert live.header.stamp.sec == int(frames[-1].moment.time)


def test_the_reference_lists_every_topic_and_service(bench):
    node = bench.node(global_mask=True, speed_limit=True, autostart=False)
    assert bench.do(node.start)
    offered = {p.topic_name: p.msg_type for p in node.publishers} | {s.service_name: s.srv_type for s in node.services}
    own = {
        name.removeprefix(f"{bench.namespace}/"): f"{kind.__module__.partition('.')[0]}/{kind.__name__}"
        for name, kind in offered.items()
        if "terrain_classifier/" not in name and name != "/parameter_events"
    }
    assert own == {row[0].strip("`"): row[1].strip("`") for row in rows("reference.md", "Topics and services")}


def test_several_cameras_have_their_own_topics_and_diagnostics(bench):
    labels, statuses = [], []
    bench.node(images="image,rear/image", **DRIVING, **{"cameras.rear.camera_yaw": 180})
    bench.do(lambda: bench.probe.create_subscription(Image, "terrain/image/labels", labels.append, 5))
    bench.do(lambda: bench.probe.create_subscription(DiagnosticArray, "/diagnostics", statuses.append, 5))
    bench.cruise()  # though the rear one is silent
    assert wait(lambda: labels)[0].width == 40 and "no camera: rear" in bench.out.says("no camera").message
    _, front, rear = wait(lambda: [array for array in statuses if array.status[1].message == "ok"])[0].status
    assert front.name.endswith(": image") and (rear.level, rear.hardware_id) == (
        b"\x02",
        f"{bench.namespace}/rear/image",
    )


def test_sensors_take_turns_and_only_the_newest_waits():
    done = []
    worker = NewestWorker(done.append)
    for item in ("a1", "b1", "a2", "c1", "a3"):
        worker.submit(item[0], item)
    worker.revive()
    wait(lambda: len(done) == 3)
    worker.stop()
    assert done == ["a3", "b1", "c1"] and +worker.dropped == {"a": 2}


def test_a_busy_robots_transforms_imu_and_long_plan_raise_no_diagnostic(bench):
    bench.node(use_imu=True, **DRIVING)
    plan = Path(poses=[PoseStamped() for _ in range(5000)])
    for number, pose in enumerate(plan.poses):
        plan.header.frame_id, pose.pose.position.x = "odom", number / 20
    plan = serialize_message(plan)
    joints = [TransformStamped(child_frame_id=f"joint_{number}") for number in range(30)]
    tf, imu, path = (
        bench.probe.create_publisher(*pair, 10) for pair in ((TFMessage, "tf"), (Imu, "imu"), (Path, "plan"))
    )

    def chatter():
        now = Header(frame_id="base_link", stamp=bench.probe.get_clock().now().to_msg())
        for joint in joints:
            joint.header = now
        tf.publish(TFMessage(transforms=joints))
        imu.publish(Imu(header=now))

    bench.do(
        lambda: [bench.probe.create_timer(0.02, chatter), bench.probe.create_timer(0.1, lambda: path.publish(plan))]
    )
    bench.cruise()
    assert bench.out.says("ok") and bench.out.speed(lambda speed: speed > 20)


def test_an_unexpected_error_at_start_up_is_logged(bench, monkeypatch, capfd):
    node = bench.node(autostart=False)
    monkeypatch.setattr(Pipeline, "configure", lambda *_: 1 / 0)
    assert not bench.do(node.start) and "ZeroDivisionError" in capfd.readouterr().err


def test_a_played_topic_keeps_its_name_which_may_say_rect(events, tmp_path):
    write_bag(tmp_path / "bag", [(topic.replace("raw", "rect"), time, message) for topic, time, message in events])
    command = [sys.executable, "-m", "terrain_classifier.ros.player", tmp_path / "bag", "--list"]
    assert json.loads(subprocess.check_output(command))["images"] == ["camera/image_rect/compressed"]


def test_the_demo_plays_the_drive_through_the_node(tmp_path):
    said = subprocess.check_output([sys.executable, "-m", "terrain_classifier.ros.demo", tmp_path], text=True)
    assert f"The picture is {tmp_path / 'demo.png'}" in said and cv2.imread(str(tmp_path / "demo.png")).std() > 30


@pytest.mark.parametrize(("sensor", "topic"), [("depth", "depth/image_raw"), ("points", "points")])
def test_range_marks_a_ditch_and_the_cloud_shows_it(bench, tmp_path, sensor, topic):
    world, clouds = World(read_scene("ditch", start=(4, 0.5), range_sensors=[sensor])), []
    write_bag(tmp_path / "bag", drive(world, CLASSES, rate=5, seconds=1.4))
    bench.node(images=IMAGE_TOPIC.lstrip("/"), **{sensor: topic})
    assert f"on {bench.namespace}/{topic}" in bench.out.says("no range").message
    bench.do(lambda: bench.probe.create_subscription(PointCloud2, "terrain/cloud", clouds.append, 1))
    assert bench.process("player", tmp_path / "bag").wait(120) == 0

    cloud = wait(lambda: clouds)[-1]
    assert [field.name for field in cloud.fields] == ["x", "y", "z", "rgb", "label", "cost"]
    points = np.frombuffer(cloud.data, CLOUD_POINT)
    ditch, path = points[abs(points["x"] - 7.25) < 0.3], points[points["label"] == CLASSES.index("paving")]
    assert np.array_equal(read_cloud(cloud)[2], points["z"]) and ditch["z"].min() < -0.1 and ditch["cost"].max() >= 98
    assert abs(np.median(path["z"])) < 0.02 and set(path["rgb"]) == {0xCD6EA0}
