"""The node while it is active: messages in, a thread that works on them, and a steady tick."""

import itertools
import os
import threading
import time
from pathlib import Path
from typing import Any

from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.task import Future
from std_srvs.srv import SetBool, Trigger

from terrain_classifier.common.diagnostics import Problem, Report
from terrain_classifier.errors import TerrainError
from terrain_classifier.map.saved import write_map
from terrain_classifier.pipeline import TICK, Pipeline
from terrain_classifier.ros.bond import Bond
from terrain_classifier.ros.health import Health
from terrain_classifier.ros.inputs import Inputs
from terrain_classifier.ros.outputs import Publishers
from terrain_classifier.ros.worker import NewestWorker
from terrain_classifier.sensors.camera import CameraStream
from terrain_classifier.sensors.clouds import LIVOX, LIVOX_ADVICE
from terrain_classifier.sensors.messages import COMPRESSED, IMAGE, stamp_of
from terrain_classifier.sensors.range import RangeStream
from terrain_classifier.sensors.stream import Stream

TICKS_PER_REFRESH = 5  # while all is well


class Activation:
    def __init__(self, node: Node, pipeline: Pipeline, publishers: Publishers) -> None:
        self._node, self._pipeline, self._publish = node, pipeline, publishers
        self._topics = {stream.name: node.resolve_topic_name(stream.topic) for stream in pipeline.streams}
        self._health = Health(node, {camera.name: self._topics[camera.name] for camera in pipeline.cameras})
        self._bond = None if pipeline.settings.autostart else Bond(node, TICK)
        self._worker = NewestWorker(self._work)
        self._open, self._ticks = True, itertools.count()
        self._inputs = Inputs(node, pipeline, self._receive)
        self._services = [
            node.create_service(Trigger, "terrain/reset", self._reset),
            node.create_service(SetBool, "terrain/pause", self._pause),
            node.create_service(Trigger, "terrain/save", self._save, callback_group=MutuallyExclusiveCallbackGroup()),
        ]
        # Simulated time can stand still, and the robot must slow down all the same.
        self._timer = node.create_timer(TICK, self._tick, clock=Clock(clock_type=ClockType.STEADY_TIME))
        publishers.label_info()
        publishers.filter_info()
        self._tick()

    def close(self) -> None:
        self._node.destroy_timer(self._timer)
        self._open = False
        self._publish.advice(self._pipeline.cautious("the node has stopped"))
        self._publish.flush()
        if self._bond:
            self._bond.close()
        self._worker.stop()
        self._inputs.close()
        for service in self._services:
            self._node.destroy_service(service)

    def _receive(self, stream: Stream[Any], message: Any) -> None:
        if self._pipeline.admit(stream, stamp := stamp_of(message)):
            received = time.monotonic()
            if stream.is_due(stamp):
                self._inputs.take_poses()
            if stream.calibration is None:
                self._inputs.take_calibration(stream)
            self._worker.submit(stream.name, (stream, message, received))

    def _work(self, item: tuple[CameraStream | RangeStream, Any, float]) -> None:
        """Runs in the worker's thread."""
        stream, message, received = item
        if isinstance(stream, RangeStream):
            self._pipeline.observe_points(stream, message)
        else:
            self._label(stream, message, received)

    def _label(self, camera: CameraStream, message: Any, received: float) -> None:
        """Labels go out first, since they wait for nothing."""
        if (labelled := self._pipeline.label_image(camera, message)) and self._open:
            rgb, image = labelled
            size = (
                (message.width, message.height) if hasattr(message, "width") else image.size
            )  # raw ones may be halved
            self._publish.labels(camera, message.header, image.result, size)
            self._health.count(camera.name, received)
            self._pipeline.observe(camera, image)
            self._publish.overlay(camera, message.header, rgb, image.result)

    def _tick(self) -> None:
        if failure := self._worker.failure:
            self._pipeline.report(Problem.INFERENCE_STOPPED, f"{failure}; the thread was started again")
            self._worker.failure = ""
        self._worker.revive()
        self._inputs.take_all()
        outputs = self._pipeline.tick()
        self._publish.advice(outputs.advice)
        self._publish.grid("terrain/costmap", outputs.costmap)
        self._publish.cloud(outputs.costmap.frame_id)
        if outputs.global_mask:
            self._publish.grid("terrain/global_mask", outputs.global_mask)
        if self._bond:
            self._bond.beat()

        reports = [self._with_hint(report) for report in outputs.reports]
        if statuses := self._health.statuses(reports, outputs.advice, self._worker.dropped):
            self._publish.diagnostics(statuses)
        if next(self._ticks) % TICKS_PER_REFRESH == 0 or reports:
            self._inputs.refresh()

    def _with_hint(self, report: Report) -> Report:
        """Say what the graph shows of a silent sensor."""
        if report.problem == Problem.NO_RANGE:
            topic = self._topics[report.sensor]
            is_livox = any(LIVOX.fullmatch(info.topic_type) for info in self._node.get_publishers_info_by_topic(topic))
            return report._replace(detail=f"{report.detail} on {topic}" + f"; it {LIVOX_ADVICE}" * is_livox)
        if report.problem != Problem.NO_CAMERA:
            return report
        own = {topic.removesuffix("/compressed") for topic in self._topics.values()}
        others = [
            topic
            for topic, kinds in self._node.get_topic_names_and_types()
            if {IMAGE, COMPRESSED} & {*kinds}
            and "terrain/" not in topic
            and not {topic, topic.rpartition("/")[0]} & own
        ]
        hint = f"; other image topics are {', '.join(others[:8])}" if others else ""
        return report._replace(detail=f"{report.detail} on {self._topics[report.sensor]}{hint}")

    def _reset(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self._pipeline.reset()
        response.success, response.message = True, "the terrain map is cleared"
        return response

    async def _save(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        """The file is written in a thread, so that the outputs go on meanwhile."""
        unnamed = Path(os.environ.get("ROS_HOME", "~/.ros"), time.strftime("terrain_map_%Y-%m-%d_%H-%M-%S.npz"))
        path, written = Path(self._pipeline.settings.terrain_map or unnamed).expanduser(), Future()

        def write() -> None:
            try:
                write_map(path, self._pipeline.snapshot())
                lost = "; map_memory was too small for the farthest ground" * self._pipeline.terrain.has_forgotten
                response.success, response.message = True, f"{path}{lost}"
            except TerrainError as error:
                response.message = str(error)
            finally:
                written.set_result(None)

        threading.Thread(target=write, name="save").start()
        await written
        return response

    def _pause(self, request: SetBool.Request, response: SetBool.Response) -> SetBool.Response:
        self._pipeline.paused = request.data
        response.success, response.message = True, "paused" if request.data else "running"
        return response
