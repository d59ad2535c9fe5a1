import itertools
import subprocess
import sys
import threading
import time
from collections import defaultdict

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import TransformStamped
from nav2_msgs.msg import CostmapFilterInfo, SpeedLimit
from nav_msgs.msg import OccupancyGrid
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import String
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import LabelInfo

from terrain_classifier.ros.node import TerrainNode
from terrain_classifier.ros.subscriptions import LATCHED
from terrain_classifier.sources.bags.bag import typestore
from terrain_classifier.sources.plain import header
from terrain_classifier.sources.simulation.encode import encode_image

BEST_EFFORT = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
WEBCAM = {"camera_height": 1, "camera_pitch": 22, "camera_fov": 73}
NAMESPACES = (f"/test{number}" for number in itertools.count())


def wait(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return result


def to_ros(message, kind):
    return deserialize_message(bytes(typestore(False).serialize_cdr(message, message.__msgtype__)), kind)


class Listener:
    """Keeps all that one terrain node publishes."""

    def __init__(self, node, namespace):
        self.heard, self._name = defaultdict(list), f"{namespace[1:]}/terrain_classifier"
        topics = {"labels": Image, "confidence": Image, "gait": String, "ahead": String, "underfoot": String}
        latched = {
            "label_info": LabelInfo,
            "costmap": OccupancyGrid,
            "global_mask": OccupancyGrid,
            "filter_info": CostmapFilterInfo,
        }
        for name, kind in (topics | latched).items():
            node.create_subscription(
                kind, f"{namespace}/terrain/{name}", self._keeper(name), LATCHED if name in latched else 50
            )
        node.create_subscription(SpeedLimit, f"{namespace}/speed_limit", self._keeper("speed_limit"), 50)
        node.create_subscription(DiagnosticArray, "/diagnostics", self._diagnose, 50)

    def _keeper(self, name):
        return lambda message: self.heard[name].append(message)

    def _diagnose(self, message):
        self.heard["status"] += [status for status in message.status if status.name == self._name]

    def next(self, name, condition=lambda _: True):
        """Wait for a new message that meets a condition."""
        start = len(self.heard[name])
        return wait(lambda: [message for message in self.heard[name][start:] if condition(message)])[0]

    def says(self, text):
        return self.next("status", lambda status: text in status.message)

    def speed(self, condition):
        return self.next("speed_limit", lambda limit: condition(limit.speed_limit))


class Bench:
    """A probe node that plays a robot, and terrain nodes beside it, in a namespace of their own."""

    def __init__(self, rgb, scenery):
        self.context = rclpy.Context()
        rclpy.init(context=self.context)
        self.namespace, self.rgb, self.scenery = next(NAMESPACES), rgb, scenery
        self.probe = rclpy.create_node("probe", namespace=self.namespace, context=self.context)
        self.out = Listener(self.probe, self.namespace)
        self._executor = SingleThreadedExecutor(context=self.context)
        self._executor.add_node(self.probe)
        self._nodes, self._processes, self._calls, self._closing = [], [], [], False
        self._tf, self.camera = self.probe.create_publisher(TFMessage, "tf", 10), None
        self.encoding, self.spoil, self.x, self.odometry = "rgb8", lambda _: None, None, True
        self.probe.create_timer(0.1, self._publish)
        self._thread = threading.Thread(target=self._spin, daemon=True)
        self._thread.start()

    def _spin(self):
        while not self._closing:
            self._executor.spin_once(0.02)
            while self._calls:
                call, results = self._calls.pop(0)
                results.append(call())

    def do(self, call):
        """Run something in the executor's thread, as a service call would."""
        self._calls.append((call, results := []))
        return wait(lambda: results, 120)[0]

    def _publish(self):
        now = self.probe.get_clock().now()
        if self.x is not None and self.odometry:
            self.x += 0.15
            transform = TransformStamped(child_frame_id="base_link")
            transform.header.frame_id, transform.header.stamp = "odom", now.to_msg()
            transform.transform.translation.x = self.x
            self._tf.publish(TFMessage(transforms=[transform]))
        if self.camera:
            # The picture must change while the robot moves, or it counts as frozen.
            rgb = self.rgb if self.x is None else self.scenery(self.x)
            message = to_ros(encode_image(rgb, self.encoding, header("camera", 0)), self.camera.msg_type)
            message.header.stamp = now.to_msg()
            self.spoil(message)
            self.camera.publish(message)

    def start_camera(self, qos=5, encoding="rgb8"):
        def start():
            self.encoding = encoding
            kind, topic = (CompressedImage, "image/compressed") if encoding == "jpeg" else (Image, "image")
            self.camera = self.probe.create_publisher(kind, topic, qos)

        self.do(start)

    def stop_camera(self):
        def stop():
            self.probe.destroy_publisher(self.camera)
            self.camera = None

        self.do(stop)

    def _arguments(self, namespace, settings):
        words = [
            "--ros-args",
            "-r",
            f"__ns:={namespace or self.namespace}",
            "-r",
            "/tf:=tf",
            "-r",
            "/tf_static:=tf_static",
        ]
        return words + [word for name, value in settings.items() for word in ("-p", f"{name}:={value}")]

    def node(self, namespace=None, **settings):
        def make():
            node = TerrainNode(context=self.context, cli_args=self._arguments(namespace, settings))
            self._executor.add_node(node)
            self._nodes.append(node)
            assert not node.parameters.settings.autostart or node.start()
            return node

        return self.do(make)

    def process(self, module="node", *words, python=sys.executable, **settings):
        command = [
            *("env", "--default-signal=HUP"),  # the tests may run under nohup
            python,
            "-m",
            f"terrain_classifier.ros.{module}",
            *map(str, words),
            *self._arguments(None, settings),
        ]
        self._processes.append(subprocess.Popen(command, stderr=subprocess.PIPE, text=True))
        return self._processes[-1]

    def cruise(self):
        """Drive along the path until the node allows more than its lowest speed."""
        self.x = 0.0
        self.start_camera()
        self.out.speed(lambda speed: speed > 20)

    def call(self, kind, name, **fields):
        client = self.do(lambda: self.probe.create_client(kind, name))
        wait(client.service_is_ready)
        future = client.call_async(kind.Request(**fields))
        wait(future.done)
        return future.result()

    def close(self):
        for process in self._processes:
            process.kill()
            process.communicate()
        self._closing = True
        self._thread.join()
        for node in self._nodes:
            node.on_cleanup()
        for node in (*self._nodes, self.probe):
            node.destroy_node()
        rclpy.shutdown(context=self.context)
