"""Puts labelled frames on the map, each once its calibration and transforms are there."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.classes import TerrainClass
from terrain_classifier.common.diagnostics import Problem, Problems
from terrain_classifier.common.limits import UNKNOWN
from terrain_classifier.common.settings import Settings
from terrain_classifier.errors import GeometryError, NotYetError
from terrain_classifier.geometry.camera import Calibration, Camera
from terrain_classifier.geometry.projection import GROUND, NOTHING, UPRIGHT, project
from terrain_classifier.geometry.rig import Rig
from terrain_classifier.geometry.transforms import Transform
from terrain_classifier.map.terrain_map import TerrainMap
from terrain_classifier.policy.profile import Profile

STALE = 0.7  # s; with a tick every 0.2 s, outputs turn cautious within a second
WAIT = 0.5  # s, by the images' stamps, that a frame waits for its transforms
MOST_WAITING = 30
REWIND = 0.5  # s; images that go back by more mean that time did
LONGEST_LOOK = 0.25  # s that one frame counts for at most


@dataclass(frozen=True)
class LabelledFrame:
    stamp: float  # 0 means "now", as in tf2
    frame: str
    size: tuple[int, int]  # the image's width and height
    labels: Array
    probabilities: Array


class Mapper:
    """Maps in the odometry frame. Until that frame has been heard of, it maps one frame at a time in the base frame."""

    def __init__(
        self,
        classes: Sequence[TerrainClass],
        profile: Profile,
        settings: Settings,
        clock: Callable[[], float],
        problems: Problems,
    ) -> None:
        self.rig, self.terrain = Rig(settings), TerrainMap(classes, profile, settings)
        self.calibration: Calibration | None = None
        self.has_odometry = False
        self._clock, self._problems = clock, problems
        self._kinds = np.full(UNKNOWN + 1, NOTHING, np.uint8)
        self._kinds[: len(classes)] = [{"ground": GROUND, "upright": UPRIGHT, "sky": NOTHING}[c.role] for c in classes]
        self._camera: tuple[object, Camera] | None = None
        self._waiting: deque[LabelledFrame] = deque(maxlen=MOST_WAITING)
        self._newest = self._fused = self._fused_at = -math.inf  # two stamps, and a time by the clock
        self._delay = ""  # why the oldest frame waits

    @property
    def frame(self) -> str:
        """The frame that the map is in."""
        return self.rig.settings.odom_frame if self.has_odometry else self.rig.settings.base_frame

    @property
    def is_fresh(self) -> bool:
        """Whether the map has been kept up until just now."""
        return 0 <= self._clock() - self._fused_at <= STALE

    def reset(self) -> None:
        self.terrain.clear()
        self.rig.forget_track()
        self._waiting.clear()
        self._fused = self._fused_at = -math.inf

    def add_transforms(self, transforms: Iterable[Transform], static: bool) -> None:
        odom = self.rig.settings.odom_frame.lstrip("/")
        for transform in transforms:
            try:
                broken = self.rig.transforms.add(transform, static, self._clock())
            except GeometryError as error:
                self._problems.report(Problem.BAD_TRANSFORM, error)
                continue
            if broken and transform.parent.lstrip("/") == odom and self._carries_base(transform.child):
                self._start_over("the odometry jumped")
        if not self.has_odometry and self._carries_base(odom):
            self.terrain.clear()
            self.has_odometry, self._fused_at = True, -math.inf
        self.catch_up()

    def add_frame(self, frame: LabelledFrame) -> None:
        if frame.stamp and frame.stamp < self._newest - REWIND:
            self._start_over("time went back")
            self.rig.transforms.forget_after(frame.stamp + 2 * REWIND)
        elif frame.stamp and frame.stamp <= self._newest:
            self._problems.report(Problem.BAD_IMAGE, "the images' stamps do not advance")
            return
        self._newest = frame.stamp
        while self._waiting and not 0 < frame.stamp - self._waiting[0].stamp <= WAIT:
            self._waiting.popleft()
            if self.has_odometry and self._delay:
                self._problems.report(Problem.NO_TRANSFORM, self._delay)
        self._waiting.append(frame)
        if self.has_odometry:
            self.catch_up()
        else:
            self._map_alone(frame)

    def catch_up(self) -> None:
        """Fuse the waiting frames, in order, as far as their transforms have come."""
        while self.has_odometry and self._waiting and (camera := self._camera_for(self._waiting[0])):
            try:
                self._fuse(self._waiting[0], camera)
            except NotYetError as error:
                self._delay = str(error)
                return
            except GeometryError as error:
                self._problems.report(Problem.BAD_TRANSFORM, error)
            self._waiting.popleft()
        self._delay = ""

    def _map_alone(self, frame: LabelledFrame) -> None:
        settings, camera = self.rig.settings, self._camera_for(frame)
        try:
            view = self.rig.viewpoint(frame.frame, None, with_odometry=False)
        except GeometryError as error:
            self._problems.report(
                Problem.NO_TRANSFORM if isinstance(error, NotYetError) else Problem.BAD_TRANSFORM, error
            )
            return
        if camera:
            seen = project(self._kinds[frame.labels], camera, view, settings.resolution, settings.max_range)
            self.terrain.clear()
            self.terrain.fuse(seen, frame.probabilities, LONGEST_LOOK)
            self._fused_at = self._clock()
            self._problems.report(
                Problem.NO_ODOMETRY,
                f"nothing joins '{settings.odom_frame}' to '{settings.base_frame}', so the costmap shows one frame",
            )

    def _fuse(self, frame: LabelledFrame, camera: Camera) -> None:
        settings, now = self.rig.settings, self._clock()
        if not frame.stamp and now - self.rig.transforms.freshness(settings.odom_frame, settings.base_frame)[1] > STALE:
            raise NotYetError("the odometry has stopped")
        view = self.rig.viewpoint(frame.frame, frame.stamp + settings.stamp_offset if frame.stamp else None, True)
        seconds = frame.stamp - self._fused if frame.stamp else now - self._fused_at
        self.terrain.centre_on(view.footing[:2])
        seen = project(self._kinds[frame.labels], camera, view, settings.resolution, settings.max_range)
        self.terrain.fuse(seen, frame.probabilities, min(max(seconds, 1e-3), LONGEST_LOOK))
        self._fused, self._fused_at = frame.stamp, now

    def _camera_for(self, frame: LabelledFrame) -> Camera | None:
        calibration, fov = self.calibration, self.rig.settings.camera_fov
        if calibration is None or calibration.is_blank:
            if not fov:
                state = "has not arrived" if calibration is None else "is all zeros"
                self._problems.report(Problem.NO_CALIBRATION, f"camera_info {state}; calibrate, or set camera_fov")
                return None
            calibration = Calibration.from_field_of_view(fov, *frame.size)
        try:
            if self._camera is None or self._camera[0] != (calibration, frame.size):
                self._camera = (calibration, frame.size), Camera(calibration, *frame.size)
        except GeometryError as error:
            self._problems.report(Problem.BAD_CALIBRATION, error)
            return None
        return self._camera[1]

    def _carries_base(self, frame: str) -> bool:
        """Whether the robot hangs from `frame`. Other things may be tracked in the odometry frame too."""
        try:
            return frame.lstrip("/") in self.rig.transforms.ancestry(self.rig.settings.base_frame)
        except GeometryError:
            return False

    def _start_over(self, reason: str) -> None:
        self.reset()
        self._problems.report(Problem.MAP_RESET, f"{reason}, so the terrain map was cleared")
