"""The node as a part of someone's robot."""

import cv2
import numpy as np
import pytest
import rclpy
from bond.msg import Status
from geometry_msgs.msg import Twist, TwistStamped
from nav_msgs.msg import Odometry
from rclpy.qos import DurabilityPolicy, ReliabilityPolicy
from ros_helpers import WEBCAM, wait
from sensor_msgs.msg import Image, LaserScan
from std_srvs.srv import Trigger

from terrain_classifier.ros.node import TerrainNode
from terrain_classifier.sensors.messages import to_grid

FILE = """
/**: {ros__parameters: {max_rate: 1, look_ahead: 1.0}}
terrain_classifier: {ros__parameters: {max_rate: 2, profile: legged, base_height: 0.1, costs: {grass: 7}}}
/rover/terrain_classifier: {ros__parameters: {base_height: 0.2, relax_time: 5.0}}
/other/terrain_classifier: {ros__parameters: {base_height: 0.3}}
"""


@pytest.mark.parametrize(("namespace", "height"), [("/", 0.1), ("/rover", 0.2), ("/a/b", 0.1)])
def test_a_plain_section_holds_in_any_namespace_and_what_comes_later_wins(bench, tmp_path, namespace, height):
    (tmp_path / "robot.yaml").write_text(FILE)
    (tmp_path / "launch.yaml").write_text("/**: {ros__parameters: {profile: tracked}}")
    files = [word for name in ("robot", "launch") for word in ("--params-file", str(tmp_path / f"{name}.yaml"))]
    words = ["--ros-args", "-r", f"__ns:={namespace}", "-p", "relax_time:=1.0", *files]
    node = TerrainNode(context=bench.context, cli_args=words)
    s = node.parameters.settings
    assert (s.look_ahead, s.max_rate, s.base_height, s.costs) == (1, 2, height, {"grass": 7})
    assert (s.profile, s.relax_time) == ("tracked", 1) and node.get_parameter("profile").value == "tracked"
    node.destroy_node()


def test_quality_of_service_can_be_overridden(bench):
    space = bench.namespace
    bench.start_camera()
    overrides = {
        f"qos_overrides.{space}/terrain/labels.publisher.durability": "transient_local",
        f"qos_overrides.{space}/image.subscription.reliability": "best_effort",
    }
    node = bench.node(**overrides)
    bench.out.next("labels")
    (labels,) = node.get_publishers_info_by_topic(f"{space}/terrain/labels")
    (image,) = node.get_subscriptions_info_by_topic(f"{space}/image")
    assert labels.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL
    assert image.qos_profile.reliability == ReliabilityPolicy.BEST_EFFORT


def test_a_managed_node_keeps_a_bond_while_it_is_active(bench):
    beats = []
    bench.do(lambda: bench.probe.create_subscription(Status, "bond", beats.append, 20))
    node = bench.node(autostart=False)
    assert bench.do(node.start)
    wait(lambda: len(beats) > 3)
    bench.do(node.trigger_deactivate)
    wait(lambda: not beats[-1].active)
    assert all(beat.active for beat in beats[:-1])
    assert {(beat.id, beat.instance_id) for beat in beats} == {("terrain_classifier", beats[0].instance_id)}


@pytest.mark.parametrize(("encoding", "size"), [("bgr8", (1280, 720)), ("jpeg", (333, 250))])
def test_labels_come_at_the_images_size_on_request(bench, encoding, size):
    bench.rgb = cv2.resize(bench.rgb, size)
    node = bench.node()
    bench.start_camera(encoding=encoding)
    small = bench.out.next("labels")
    node.set_parameters([rclpy.Parameter("full_size_labels", value=True)])
    labels, confidence = (bench.out.next(name, lambda m: m.width > 40) for name in ("labels", "confidence"))
    assert (labels.width, labels.height) == (confidence.width, confidence.height) == size
    rows, columns = (
        ((np.arange(n) + 0.5) * side / n).astype(int) for n, side in ((small.height, size[1]), (40, size[0]))
    )
    assert np.array_equal(np.reshape(labels.data, size[::-1])[np.ix_(rows, columns)].ravel(), small.data)


def test_odometry_can_come_from_a_topic(bench):
    def publish():
        message = Odometry(child_frame_id="base_link")
        message.header.stamp, message.pose.pose.position.x = bench.probe.get_clock().now().to_msg(), 50.0
        publisher.publish(message)

    publisher = bench.do(lambda: bench.probe.create_publisher(Odometry, "odom", 10))
    bench.do(lambda: bench.probe.create_timer(0.05, publish))
    bench.node(**WEBCAM, use_odom_topic=True)
    bench.start_camera()
    grid = to_grid(bench.out.next("costmap", lambda grid: grid.header.frame_id == "odom" and min(grid.data) < 20))
    assert grid.origin[0] == 40


@pytest.mark.parametrize("kind", [Twist, TwistStamped])
def test_the_simulated_robot_is_driven_and_its_map_is_saved_and_comes_back(bench, tmp_path, kind):
    heard, command = {}, kind()
    getattr(command, "twist", command).linear.x = 0.5
    for topic, message_type in (("odom", Odometry), ("scan", LaserScan), ("depth/image_raw", Image)):
        keep = lambda topic: lambda message: heard.update({topic: message})  # noqa: E731
        bench.do(lambda: bench.probe.create_subscription(message_type, topic, keep(topic), 1))  # noqa: B023
    bench.process("simulator", scene="goal_on_grass", depth=True)
    settings = {"images": "camera/image_raw", "terrain_map": tmp_path / "site.npz"}
    node = bench.node(**settings)

    publisher = bench.do(lambda: bench.probe.create_publisher(kind, "cmd_vel", 1))
    timer = bench.do(lambda: bench.probe.create_timer(0.1, lambda: publisher.publish(command)))
    wait(lambda: len(heard) == 3 and heard["odom"].pose.pose.position.x > 1.5, 60)
    timer.cancel()
    wait(lambda: heard["odom"].twist.twist.linear.x == 0)
    answer = bench.call(Trigger, "terrain/save")
    assert (answer.success, answer.message) == (True, str(tmp_path / "site.npz"))

    bench.do(node.on_cleanup)
    bench.node(**settings | {"images": "no_camera"})
    grid = to_grid(bench.out.next("costmap", lambda grid: min(grid.data) < 20))
    # One cell's cost depends on which frames were worked on. Unseen ground would cost 35, and grass costs 50.
    paving, lawn = ([grid.at(x + ahead / 10, left / 10 - 0.5) for ahead, left in np.ndindex(10, 10)] for x in (2, 4.5))
    assert np.median(paving) < 20 and np.median(lawn) > 42


def test_without_a_name_the_map_is_saved_to_a_new_file(bench, tmp_path, monkeypatch):
    monkeypatch.setenv("ROS_HOME", str(tmp_path))
    bench.node(**WEBCAM, map_frame="odom", speed_limit=True)
    assert "nothing places" in bench.call(Trigger, "terrain/save").message
    bench.cruise()
    assert [bench.call(Trigger, "terrain/save").message] == list(map(str, tmp_path.glob("terrain_map_*.npz")))
