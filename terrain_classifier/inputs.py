"""Hands messages to a pipeline. A bad message becomes a problem in its outputs, and never an exception."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.diagnostics import Problem
from terrain_classifier.errors import TerrainError
from terrain_classifier.methods.classifier import Result
from terrain_classifier.pipeline import Pipeline
from terrain_classifier.sensors import messages
from terrain_classifier.sensors.images import decode_image, is_grey


class Inputs:
    """A method for each subscribed topic, under its name. An image takes `admit`, `label` and `labelled` in turn."""

    def __init__(self, pipeline: Pipeline, image_topic: str) -> None:
        self.pipeline = pipeline
        self._rectified = messages.is_rectified(image_topic)

    def admit(self, message: Any) -> bool:
        return self.pipeline.admit(messages.stamp_of(message))

    def label(self, message: Any) -> tuple[Array, Result] | None:
        """Decode and classify an image. This alone may overlap the other calls."""
        with self._reporting(Problem.BAD_IMAGE):
            rgb = decode_image(message, self.pipeline.enough_width)
            return rgb, self.pipeline.classify(rgb)
        return None

    def labelled(self, message: Any, rgb: Array, result: Result) -> None:
        if is_grey(rgb):
            self.pipeline.problems.report(Problem.GREY_IMAGE, "the images have no colour, so labels are less accurate")
        size = rgb.shape[1], rgb.shape[0]
        self.pipeline.add_labels(messages.stamp_of(message), message.header.frame_id, size, result)

    def camera_info(self, message: Any) -> None:
        self.pipeline.mapper.calibration = messages.to_calibration(message, self._rectified)
        self.pipeline.mapper.catch_up()

    def tf(self, message: Any) -> None:
        self.pipeline.mapper.add_transforms(messages.to_transforms(message), static=False)

    def tf_static(self, message: Any) -> None:
        self.pipeline.mapper.add_transforms(messages.to_transforms(message), static=True)

    def imu(self, message: Any) -> None:
        with self._reporting(Problem.BAD_TRANSFORM):
            rotation = messages.to_attitude(message)
            self.pipeline.mapper.rig.add_attitude(message.header.frame_id, messages.stamp_of(message), rotation)
            self.pipeline.mapper.catch_up()

    def map(self, message: Any) -> None:
        with self._reporting(Problem.BAD_MAP):
            self.pipeline.set_map(messages.to_grid(message))

    def plan(self, message: Any) -> None:
        with self._reporting(Problem.BAD_PLAN):
            self.pipeline.set_plan(message.header.frame_id, messages.to_points(message))

    @contextmanager
    def _reporting(self, problem: Problem) -> Iterator[None]:
        try:
            yield
        except TerrainError as error:
            self.pipeline.problems.report(problem, error)
