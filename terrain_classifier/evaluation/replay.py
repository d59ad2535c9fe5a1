"""A bag through the node's pipeline, on the bag's own time, skipping no frame."""

import math
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.settings import Settings
from terrain_classifier.methods.classifier import Result
from terrain_classifier.pipeline import TICK, Outputs, Pipeline
from terrain_classifier.sensors import messages
from terrain_classifier.sensors.camera import CameraStream
from terrain_classifier.sources.bags.bag import Bag
from terrain_classifier.sources.bags.topics import Wiring, wired_settings
from terrain_classifier.sources.truth import Moment

LONGEST_SILENCE = 5.0  # s; ticks beyond this would all say the same


@dataclass(frozen=True)
class Labelled:
    camera: CameraStream
    moment: Moment
    message: Any
    rgb: Array  # a large image at half its size
    result: Result
    seconds: float  # from the message to the map


def feed(pipeline: Pipeline, role: str, message: Any) -> None:
    """Hand over a message that is no sensor's own."""
    if role == "imu":
        pipeline.observe_attitudes([messages.to_attitude(message)])
    elif role == "odom":
        pipeline.observe_odometry([messages.to_odometry(message)])
    elif role == "plan":
        pipeline.observe_plan(messages.to_plan(message))
    elif role == "map":
        pipeline.observe_map(message)
    else:
        pipeline.observe_transforms(messages.to_transforms(message), static=role == "tf_static")


class Replay:
    def __init__(self, bag: Bag, wiring: Wiring, settings: Settings) -> None:
        self._bag, self._wiring = bag, wiring
        self.now = 0.0
        self.start: float | None = None  # when the first image was recorded
        if not settings.terrain_map:  # so that the map and the track stay in one frame, the odometry's
            settings = settings.changed({"map_frame": ""})
        self.pipeline = Pipeline(wired_settings(bag, wiring, settings), lambda: self.now)
        self.unreadable = 0
        self._numbers = Counter[str]()

    @property
    def elapsed(self) -> float:
        """The seconds from the first image."""
        return self.now - (self.start or 0)

    def __iter__(self) -> Iterator[Labelled | Outputs]:
        """Yield each labelled image, and the outputs of each tick. The last item is a tick's."""
        pipeline, wiring, due = self.pipeline, self._wiring, math.inf
        cameras = {camera.topic: camera for camera in pipeline.cameras}
        range_sensors = {sensor.topic: sensor for sensor in pipeline.range_sensors}
        streams = {stream.topic: stream for stream in pipeline.streams}
        for topic, recorded, message in self._bag.messages(wiring.topics):
            while due <= recorded:
                self.now = due
                yield pipeline.tick()
                due = max(due + TICK, recorded - LONGEST_SILENCE)
            self.now = recorded
            if topic in wiring.roles:
                feed(pipeline, wiring.roles[topic], message)
            elif topic in cameras:
                due = min(due, recorded + TICK)
                yield from self._image(cameras[topic], message)
            elif topic in range_sensors:
                if pipeline.admit(range_sensors[topic], messages.stamp_of(message)):
                    pipeline.observe_points(range_sensors[topic], message)
            else:
                for sensor in (sensor for sensor, source in wiring.calibrations.items() if source == topic):
                    pipeline.observe_calibration(streams[sensor], message)
        yield pipeline.tick()

    def _image(self, camera: CameraStream, message: Any) -> Iterator[Labelled]:
        self.start = self.now if self.start is None else self.start
        moment = Moment(self._numbers[camera.name], messages.stamp_of(message), self.now, self.start)
        self._numbers[camera.name] += 1
        began = time.perf_counter()
        if not self.pipeline.admit(camera, moment.stamp):
            return
        if labelled := self.pipeline.label_image(camera, message):
            rgb, image = labelled
            self.pipeline.observe(camera, image)
            yield Labelled(camera, moment, message, rgb, image.result, time.perf_counter() - began)
        else:
            self.unreadable += 1
