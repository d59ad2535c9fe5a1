"""The node while it is active: messages in, a thread that classifies, and a steady tick."""

import threading
import time
from collections.abc import Callable
from typing import Any

from nav_msgs.msg import OccupancyGrid, Path
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, Imu
from std_srvs.srv import SetBool, Trigger
from tf2_msgs.msg import TFMessage

from terrain_classifier.common.diagnostics import Problem
from terrain_classifier.inputs import Inputs
from terrain_classifier.pipeline import TICK, Pipeline
from terrain_classifier.ros.health import Health
from terrain_classifier.ros.matching import MatchedSubscription
from terrain_classifier.ros.outputs import Publishers
from terrain_classifier.ros.worker import NewestWorker
from terrain_classifier.sensors.messages import COMPRESSED, IMAGE

STATIC_TF = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class Activation:
    def __init__(self, node: Node, pipeline: Pipeline, publishers: Publishers, lock: threading.Lock) -> None:
        self._node, self._pipeline, self._publish, self._lock = node, pipeline, publishers, lock
        self._image_topic = node.resolve_topic_name("image").removesuffix("/compressed")
        self._inputs = inputs = Inputs(pipeline, self._image_topic)
        self._health = Health(node)
        self._worker = NewestWorker(self._label)
        self._open = True

        settings = pipeline.settings
        images: dict[str, type] = {self._image_topic: Image, f"{self._image_topic}/compressed": CompressedImage}
        if settings.compressed or node.resolve_topic_name("image") != self._image_topic:
            del images[self._image_topic]
        self._subscriptions = [
            MatchedSubscription(node, images, self._receive),
            self._subscribe("camera_info", CameraInfo, inputs.camera_info, latched=True),
            self._subscribe("/tf", TFMessage, inputs.tf, depth=100),
            self._subscribe("plan", Path, inputs.plan),
        ]
        if settings.use_imu:
            self._subscriptions.append(self._subscribe("imu", Imu, inputs.imu, depth=100))
        if settings.global_mask and settings.use_map:
            self._subscriptions.append(self._subscribe("map", OccupancyGrid, inputs.map, latched=True))
        self._static = node.create_subscription(TFMessage, "/tf_static", self._locked(inputs.tf_static), STATIC_TF)
        self._services = [
            node.create_service(Trigger, "terrain/reset", self._locked(self._reset)),
            node.create_service(SetBool, "terrain/pause", self._locked(self._pause)),
        ]
        # Simulated time can stand still, and the robot must slow down all the same.
        self._timer = node.create_timer(TICK, self._tick, clock=Clock(clock_type=ClockType.STEADY_TIME))
        publishers.label_info()
        publishers.filter_info()
        self._tick()

    def close(self) -> None:
        node = self._node
        node.destroy_timer(self._timer)
        with self._lock:
            self._open = False
            self._publish.advice(self._pipeline.cautious())
        self._publish.flush()
        self._worker.stop()
        for subscription in self._subscriptions:
            subscription.close()
        node.destroy_subscription(self._static)
        for service in self._services:
            node.destroy_service(service)

    def _locked(self, call: Callable[..., Any]) -> Callable[..., Any]:
        def locked(*arguments: Any) -> Any:
            with self._lock:
                return call(*arguments)

        return locked

    def _subscribe(self, topic: str, kind: type, call: Callable[[Any], None], **options: Any) -> MatchedSubscription:
        locked = self._locked(call)
        # rclpy reads a callback's signature, and this gives it the plain one.
        return MatchedSubscription(
            self._node, {self._node.resolve_topic_name(topic): kind}, lambda m: locked(m), **options
        )

    def _receive(self, message: Any) -> None:
        with self._lock:
            if self._inputs.admit(message):
                self._worker.submit((message, time.monotonic()))

    def _label(self, item: tuple[Any, float]) -> None:
        """Runs in the worker's thread."""
        message, received = item
        if (labelled := self._inputs.label(message)) and self._open:
            self._publish.labels(message.header, labelled[1])
            self._health.count_frame(received)
            with self._lock:
                self._inputs.labelled(message, *labelled)
            self._publish.overlay(message.header, *labelled)

    def _tick(self) -> None:
        if failure := self._worker.failure:
            self._pipeline.problems.report(Problem.INFERENCE_STOPPED, f"{failure}; the thread was started again")
            self._worker.failure = ""
        self._worker.revive()
        with self._lock:
            outputs = self._pipeline.tick()
        self._publish.advice(outputs.advice)
        self._publish.grid("terrain/costmap", outputs.costmap)
        if outputs.global_mask:
            self._publish.grid("terrain/global_mask", outputs.global_mask)

        if Problem.NO_CAMERA in outputs.problems:
            outputs.problems[Problem.NO_CAMERA] += self._other_cameras()
        if status := self._health.status(outputs.problems, self._worker.dropped):
            self._publish.diagnostics(status)
        for subscription in self._subscriptions:
            subscription.match()

    def _other_cameras(self) -> str:
        others = [
            topic
            for topic, kinds in self._node.get_topic_names_and_types()
            if {IMAGE, COMPRESSED} & {*kinds}
            and "terrain/" not in topic
            and not topic.startswith(self._image_topic + "/")
            and topic != self._image_topic
        ]
        return f" on {self._image_topic}" + (f"; other image topics are {', '.join(others[:8])}" if others else "")

    def _reset(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self._pipeline.reset()
        response.success, response.message = True, "the terrain map is cleared"
        return response

    def _pause(self, request: SetBool.Request, response: SetBool.Response) -> SetBool.Response:
        self._pipeline.paused = request.data
        response.success, response.message = True, "paused" if request.data else "running"
        return response
