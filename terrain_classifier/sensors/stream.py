"""What every sensor's stream of messages has: a rate, a freshness, and observations that wait for their transforms."""

import math
import statistics
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.diagnostics import Problem
from terrain_classifier.common.limits import STALE
from terrain_classifier.common.settings import Settings
from terrain_classifier.errors import CalibrationError, GeometryError, NoCalibrationError
from terrain_classifier.geometry.camera import Calibration, Camera
from terrain_classifier.geometry.rig import Rig, Sight, Viewpoint
from terrain_classifier.geometry.transforms import heading
from terrain_classifier.sensors import messages

WAIT = 0.5  # s, by the stamps, that an observation waits for its transforms
MAP_PERIOD = 0.08  # s; the outputs come at 5 Hz, so mapping more often than this would gain nothing
MOST_WAITING = 30
LONGEST_SILENCE = 2.0  # s that even the slowest sensor is waited for
LONGEST_LOOK = 0.25  # s that one observation counts for at most
SECTORS = 72  # of the circle round the robot


@dataclass(frozen=True)
class Observation:
    stamp: float  # 0 means "now", as in tf2
    frame_id: str
    size: tuple[int, int]  # an image's width and height, or zeros


T = TypeVar("T", bound=Observation)


def _sectors(bearings: Array) -> Array:
    return np.floor(bearings * (SECTORS / math.tau)).astype(int) % SECTORS


class Stream(Generic[T]):
    """Times are by the pipeline's clock, which need not agree with the stamps."""

    SILENT, UNREADABLE, NOUN = Problem.NO_CAMERA, Problem.BAD_IMAGE, "image"

    def __init__(self, name: str, topic: str, calibration_topic: str = "") -> None:
        self.name, self.topic = name, topic
        self.calibration_topic = calibration_topic or messages.calibration_topic(topic)
        self.calibration: Calibration | None = None
        self.waiting: deque[T] = deque(maxlen=MOST_WAITING)
        self.coverage = np.ones(SECTORS, bool)  # the directions from the robot in which it last saw; all, until then
        self.sight = Sight(0, 0)
        self.fault: tuple[Problem, str] | None = None  # why its newest observation shows nothing
        self._camera: tuple[object, Camera] | None = None
        self._gaps: deque[float] = deque(maxlen=5)
        self._arrived = self._mapped = self._mapped_stamp = self._stamp = self._queued = self._due = -math.inf
        self._unanswered = self._waiting_since = math.inf
        self._tf_frame = ""  # if it is a camera, and placed by TF
        self._period = 0.0  # s between the messages that are worked on, if their rate is limited

    def admit(self, stamp: float, now: float, max_rate: float, paused: bool) -> bool:
        """Note that a message has arrived, and say whether to work on it."""
        if not self.is_arriving(now):
            self._unanswered = math.inf
        if 0 < now - self._arrived < 2 * LONGEST_SILENCE:
            self._gaps.append(now - self._arrived)
        self._arrived, self._period = now, 1 / max_rate if max_rate else 0
        time, period = stamp or now, self._period
        if paused or -2 * period < time - self._due < -1e-3:
            return False
        self._due = (self._due if abs(time - self._due) < period else time) + period
        self._unanswered = min(self._unanswered, now)
        return True

    def answered(self) -> None:
        """Note that the work on a message has ended, well or badly."""
        self._unanswered = math.inf

    def is_due(self, stamp: float) -> bool:
        """Whether the map needs an observation with this stamp."""
        return not 0 < stamp - self._queued < MAP_PERIOD

    def queue(self, observation: T, now: float) -> None:
        """Let an observation wait for its transforms, unless it is stamped no later than the one before."""
        stamp, previous, self._stamp = observation.stamp, self._stamp, observation.stamp
        self.answered()
        if stamp and stamp == previous:
            self.fault = self.UNREADABLE, f"the {self.NOUN}s' stamps do not advance"
        if (stamp and stamp <= previous) or not self.is_due(stamp):
            return
        self._queued = stamp
        if not self.waiting:
            self._waiting_since = now
        while self.waiting and not 0 < stamp - self.waiting[0].stamp <= WAIT:
            self.waiting.popleft()
        self.waiting.append(observation)

    def refuse_shared_frame(self, streams: Sequence["Stream[Any]"]) -> None:
        """Two cameras of one kind cannot be in one place, so one of them would be mapped wrongly."""
        for other in streams if self._tf_frame else ():
            if other is not self and type(other) is type(self) and other._tf_frame == self._tf_frame:
                raise GeometryError(
                    f"{self.topic} and {other.topic} share the frame '{self._tf_frame}'; give each its own"
                )

    def mapped(self, observation: T, now: float) -> float:
        """Note that an observation is going onto the map. Return the seconds of looking that it stands for."""
        seconds = observation.stamp - self._mapped_stamp if observation.stamp else now - self._mapped
        self._mapped, self._mapped_stamp, self._waiting_since = now, observation.stamp, now
        return min(seconds, LONGEST_LOOK) if seconds > 0 else LONGEST_LOOK

    def covers(self, view: Viewpoint, bearings: Array, nearest: float, reach: float) -> None:
        """Note along which bearings in the world it has just looked, and from how near to how far."""
        self.coverage = np.bincount(_sectors(bearings - heading(view.world_from_base)), minlength=SECTORS) > 0
        offset = math.dist(view.world_from_sensor[:2, 3], view.world_from_base[:2, 3])
        self.sight = Sight(nearest + offset, reach + offset)

    def forget(self) -> None:
        """Start over with the map."""
        self.waiting.clear()
        self._mapped = self._mapped_stamp = -math.inf

    def is_arriving(self, now: float) -> bool:
        return 0 <= now - self._arrived <= self._allowed_silence()

    def problems(self, rig: Rig, settings: Settings, now: float) -> Iterator[tuple[Problem, object]]:
        if not self.is_arriving(now):
            yield self.SILENT, f"no {self.NOUN} is arriving"
            return
        if now - self._unanswered > STALE:
            yield Problem.INFERENCE_STOPPED, f"{self.NOUN}s arrive, but none has been worked on lately"
        if self.fault:
            yield self.fault
        # The newest says how late the transforms really are.
        if self.waiting and now - self._waiting_since > WAIT:
            newest = self.waiting[-1]
            try:
                self.viewpoint(rig, newest.stamp, newest.frame_id, settings)
            except GeometryError as error:
                yield Problem.of(error), error
        if self.waiting and any(size := self.waiting[-1].size):
            try:
                self.model(size, settings.of_camera(self.name))
            except GeometryError as error:
                yield Problem.of(error), error

    def viewpoint(self, rig: Rig, stamp: float, frame_id: str, settings: Settings) -> Viewpoint:
        """Place the sensor at the time of a message."""
        settings = settings.of_camera(self.name)
        self._tf_frame = "" if settings.camera_height else settings.camera_frame or frame_id
        time = stamp + settings.stamp_offset if stamp and rig.has_odometry else None
        return rig.viewpoint(rig.base_from_camera(frame_id, time, settings), time, settings)

    def is_working(self, now: float) -> bool:
        """Whether the map has been kept up by this sensor until just now."""
        is_mapped = 0 <= now - self._mapped <= self._allowed_silence() + max(self._period - 0.2, 0)
        return is_mapped and self.is_arriving(now) and not self.fault and now - self._unanswered <= STALE

    def model(self, size: tuple[int, int], settings: Settings) -> Camera:
        """Return the camera model for images of this width and height."""
        key = self.calibration, size
        if self._camera is None or self._camera[0] != key:
            self._camera = key, self._fit_camera(size, settings.camera_fov)
        return self._camera[1]

    def _fit_camera(self, size: tuple[int, int], field_of_view: float) -> Camera:
        try:
            if self.calibration is None or self.calibration.is_blank:
                state = "has not arrived" if self.calibration is None else "is all zeros"
                raise NoCalibrationError(f"camera_info {state}; calibrate, or set camera_fov")
            return Camera(self.calibration, *size)
        except (NoCalibrationError, CalibrationError):
            if not field_of_view:
                raise
            return Camera(Calibration.from_field_of_view(field_of_view, *size), *size)

    def _allowed_silence(self) -> float:
        """A slow sensor is not a stopped one."""
        return min(max(STALE, 1.5 * statistics.median_low(self._gaps or [0])), LONGEST_SILENCE)


def unwatched(streams: Sequence[Stream[Any]], bearings: Array, now: float) -> Stream[Any] | None:
    """Return a failed sensor that covered one of these bearings from the robot, unless another covers it too."""
    working = [stream for stream in streams if stream.is_working(now)]
    lost = [sector for sector in _sectors(bearings) if not any(stream.coverage[sector] for stream in working)]
    return next((s for s in streams if s not in working and (not working or s.coverage[lost].any())), None)
