"""The stream of a depth camera or a lidar."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.diagnostics import Problem
from terrain_classifier.common.settings import Settings
from terrain_classifier.errors import GeometryError, SettingsError
from terrain_classifier.geometry.camera import Camera
from terrain_classifier.geometry.rig import Rig, Viewpoint, is_optical
from terrain_classifier.geometry.survey import Survey, Surveyor
from terrain_classifier.policy.profile import Limits
from terrain_classifier.sensors.clouds import is_from_camera, read_cloud, without_sides
from terrain_classifier.sensors.depth import read_depth
from terrain_classifier.sensors.messages import stamp_of
from terrain_classifier.sensors.stream import Observation, Stream

BODY_RADII = 1.75  # footprint radii; arms, flippers and mirrors reach beyond the footprint
SUNKEN, SUNKEN_SHARE = 1.5, 0.9  # the ground is implausible if this share of it is this many times too far


@dataclass(frozen=True)
class Scan(Observation):
    readings: Array  # a cloud's 3 × n points, or a thinned depth image
    is_stereo: bool
    every: int = 1  # pixel of the depth image


class RangeStream(Stream[Scan]):
    SILENT, UNREADABLE, NOUN = Problem.NO_RANGE, Problem.BAD_RANGE, "scan"

    def __init__(self, topic: str, is_depth: bool, settings: Settings, calibration_topic: str = "") -> None:
        super().__init__(topic, topic, calibration_topic)
        self.is_depth = is_depth
        self._surveyor = Surveyor(settings.resolution, settings.max_range, is_stereo=is_depth)
        self._rays: tuple[Camera, Array] | None = None

    def read(self, message: Any, settings: Settings) -> Scan:
        header = stamp_of(message), message.header.frame_id
        if not self.is_depth:
            points, is_stereo = read_cloud(message), is_from_camera(message)
            return Scan(*header, (0, 0), without_sides(points) if is_stereo else points, is_stereo)
        metres, every, size = read_depth(message, settings.depth_scale)
        return Scan(*header, size, metres, True, every)

    def viewpoint(self, rig: Rig, stamp: float, frame_id: str, settings: Settings) -> Viewpoint:
        """By TF. Only a depth camera that TF does not know has the `camera_` pose."""
        time = stamp if stamp and rig.has_odometry else None
        if self.is_depth and settings.camera_height and not rig.joins(settings.base_frame, frame_id):
            return rig.viewpoint(rig.base_from_camera(frame_id, time, settings), time, settings)
        pose, self._tf_frame = rig.lookup(settings.base_frame, frame_id, time), frame_id * self.is_depth
        if self.is_depth and not is_optical(pose):
            raise GeometryError(f"'{frame_id}' has z up, but a depth image needs an optical frame (z forward, y down)")
        return rig.viewpoint(pose, time, settings)

    def survey(self, scan: Scan, view: Viewpoint, settings: Settings, limits: Limits, seconds: float) -> Survey | None:
        if scan.is_stereo != self._surveyor.is_stereo:
            self._surveyor = Surveyor(settings.resolution, settings.max_range, scan.is_stereo)
        points = self._depth_points(scan, settings) if self.is_depth else scan.readings
        body_radius = settings.body_radius or BODY_RADII * settings.footprint_radius
        survey, self.fault = None, None
        if self.is_depth and (excess := _sunken(points, view)):
            detail = (
                f"the ground is {excess:.3g} times as far as the camera's height allows; set depth_scale or base_height"
            )
            self.fault = Problem.BAD_RANGE, detail
        elif survey := self._surveyor.survey(points, view, body_radius, limits.height, limits.slope, seconds):
            self.covers(view, self._surveyor.bearings, 0, settings.max_range)
        else:
            self.fault = Problem.BAD_RANGE, "the scan has no reading within max_range"
        return survey

    def _depth_points(self, scan: Scan, settings: Settings) -> Array:
        camera = self.model(scan.size, settings)
        if self._rays is None or self._rays[0] is not camera:
            u, v = ((np.arange(scan.every // 2, side, scan.every) + 0.5) / side for side in scan.size)
            rays = camera.unproject(*np.meshgrid(u, v)).reshape(-1, 3).T
            self._rays = camera, np.ascontiguousarray(rays / np.maximum(rays[2], 0.05))
        readings = np.flatnonzero(scan.readings)
        return self._rays[1].take(readings, axis=1) * scan.readings.take(readings)


def _sunken(points: Array, view: Viewpoint) -> float:
    """Return how many times too far the nearest ground is, if that is implausible, and otherwise 0."""
    sample = points[:, ::37]
    up = (view.world_from_base[:3, 2] @ view.world_from_sensor[:3, :3]).astype(np.float32)
    below = -(up @ sample)
    depths = np.sort(below[below > 0.15 * sample[2]]) / view.ground.clearance(view.world_from_sensor[:3, 3])
    least = depths[round((1 - SUNKEN_SHARE) * len(depths))] if len(depths) > 20 else 0
    return float(depths[len(depths) // 2]) if least > SUNKEN else 0


def open_range_sensors(settings: Settings) -> list[RangeStream]:
    if len(settings.depth_info) > len(settings.depth) > 0:
        raise SettingsError("depth_info has more topics than depth")
    topics = [*settings.depth, *settings.points]
    if len(set(topics)) < len(topics):
        raise SettingsError(f"a range sensor is given twice in {', '.join(topics)}")
    calibrated = settings.with_depth_info(settings.depth)
    return [
        *(RangeStream(topic, True, settings, calibration) for topic, calibration in calibrated),
        *(RangeStream(topic, False, settings) for topic in settings.points),
    ]
