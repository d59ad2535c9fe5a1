"""A colour camera's stream: which way up it is, and which of its patches show the world."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.diagnostics import Problem
from terrain_classifier.common.limits import UNKNOWN
from terrain_classifier.common.settings import Settings, camera_names
from terrain_classifier.errors import GeometryError, InputError, SettingsError
from terrain_classifier.geometry.rig import Rig
from terrain_classifier.methods.classifier import Result
from terrain_classifier.policy.profile import Profile
from terrain_classifier.sensors.images import decode_image
from terrain_classifier.sensors.lens import LensMonitor
from terrain_classifier.sensors.messages import stamp_of
from terrain_classifier.sensors.pictures import BitDepth, decode_picture
from terrain_classifier.sensors.stream import Observation, Stream

BLIND_SHARE = 0.9  # of the patches unknown
STEEP = 0.3  # the sine of the angle from straight down within which an image has no up


@dataclass(frozen=True)
class LabelledImage(Observation):
    result: Result


def quarter_turns(base_from_camera: Array) -> int:
    """Return how many anticlockwise quarter turns bring a camera's images upright."""
    right, down = base_from_camera[2, :2]  # where up points in the image
    return round(math.atan2(right, -down) / (math.pi / 2)) % 4 if math.hypot(right, down) > STEEP else 0


def turned(image: Array, turns: int) -> Array:
    """Turn an image anticlockwise by quarters."""
    codes = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}
    return cv2.rotate(image, codes[turns % 4]) if turns % 4 else image


def turned_result(result: Result, turns: int) -> Result:
    if not turns:
        return result
    labels, confidence, probabilities = (
        np.ascontiguousarray(np.rot90(array, turns))
        for array in (result.labels, result.confidence, result.probabilities)
    )
    return replace(result, labels=labels, confidence=confidence, probabilities=probabilities)


def as_sent(message: Any, rgb: Array, result: Result, frame: Array, turns: int) -> tuple[LabelledImage, Array]:
    """Turn an upright working frame and its result back, to lie as the message's decoded image `rgb` does."""
    size = rgb.shape[1], rgb.shape[0]
    image = LabelledImage(stamp_of(message), message.header.frame_id, size, turned_result(result, -turns))
    return image, turned(frame, -turns)


def _read_body_mask(name: str) -> Array:
    try:
        mask = cv2.cvtColor(decode_picture(Path(name).expanduser().read_bytes()), cv2.COLOR_RGB2GRAY)
    except (InputError, OSError) as error:
        raise SettingsError(f"body_mask: {name} cannot be read as a picture: {error}") from error
    return (mask > mask.max() // 2).astype(np.float32)


class CameraStream(Stream[LabelledImage]):
    def __init__(self, name: str, topic: str, settings: Settings) -> None:
        super().__init__(name, topic, settings.camera_info)
        self._lens, self._bit_depth = LensMonitor(), BitDepth()
        self._body = _read_body_mask(settings.body_mask) if settings.body_mask else None
        self._body_patches = np.zeros((0, 0), bool)

    def decode(self, message: Any, enough: float = math.inf) -> Array:
        return decode_image(message, enough, self._bit_depth)

    def turns(self, rig: Rig, frame_id: str, settings: Settings) -> int:
        """Return the quarter turns that bring its images upright. Labels do not wait for transforms."""
        with suppress(GeometryError):
            return quarter_turns(rig.base_from_camera(frame_id, None, settings.of_camera(self.name)))
        return 0

    def screen(
        self, image: LabelledImage, frame: Array, rig: Rig, profile: Profile, settings: Settings
    ) -> LabelledImage:
        """Make the patches unknown that do not show the world, whatever the least confidence."""
        result, shape = image.result, image.result.labels.shape
        if is_new := self._body_patches.shape != shape:
            mask = np.zeros(shape, np.float32) if self._body is None else self._body
            self._body_patches = cv2.resize(mask, shape[::-1], interpolation=cv2.INTER_AREA) > 0.1
        is_blind = (result.confidence == 0) | self._body_patches
        if is_new or self.is_due(image.stamp):
            rays = None
            with suppress(GeometryError):
                rays = self.model(image.size, settings.of_camera(self.name)).rays(*shape)
            is_exempt, is_cheap = profile.is_sky.take(result.labels) | is_blind, profile.is_cheap.take(result.labels)
            self._lens.look(frame, self._pose(image, rig, settings), rays, is_exempt, is_cheap)
        hidden = is_blind | self._lens.hidden
        labels = np.where(hidden, np.uint8(UNKNOWN), result.labels)
        return replace(image, result=replace(result, labels=labels, confidence=result.confidence * ~hidden))

    def _pose(self, image: LabelledImage, rig: Rig, settings: Settings) -> Array | None:
        """Return where the camera was for an image or, if that is not known yet, last."""
        for stamp in (image.stamp, 0) if rig.has_odometry else ():
            with suppress(GeometryError):
                return self.viewpoint(rig, stamp, image.frame_id, settings).world_from_sensor
        return None

    def problems(self, rig: Rig, settings: Settings, now: float) -> Iterator[tuple[Problem, object]]:
        yield from super().problems(rig, settings, now)
        if self._lens.covered.any() and not self.fault and self.is_arriving(now):
            share = f"{max(self._lens.covered.mean(), 0.01):.0%}"
            yield Problem.COVERED_LENS, f"{share} of the view is blurred or never changes; clean it, or set body_mask"

    def queue(self, observation: LabelledImage, now: float) -> None:
        self.fault = None
        if self._lens.is_frozen:
            self.fault = Problem.FROZEN_VIEW, "the picture does not change; restart the driver"
        elif np.mean(observation.result.labels == UNKNOWN) > BLIND_SHARE:
            self.fault = Problem.BLIND_VIEW, "the view is dark, blown out, covered or not recognised"
        super().queue(observation, now)

    def forget(self) -> None:
        super().forget()
        self._lens.forget_pose()


def open_cameras(settings: Settings) -> list[CameraStream]:
    topics = settings.images or ("image",)
    names = camera_names(topics)
    if unknown_names := settings.cameras.keys() - {*names}:
        raise SettingsError(f"cameras.{min(unknown_names)} names no camera; the cameras are {', '.join(names)}")
    return [CameraStream(name, topic, settings.of_camera(name)) for name, topic in zip(names, topics, strict=True)]
