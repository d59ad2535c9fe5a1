"""Frames in, results out. The node and bag replay both drive this, so a replay measures what the robot does."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.diagnostics import Problem, Problems
from terrain_classifier.common.limits import UNKNOWN
from terrain_classifier.common.settings import Settings
from terrain_classifier.errors import GeometryError, SettingsError
from terrain_classifier.features.frame import PATCH
from terrain_classifier.geometry.rig import Motion
from terrain_classifier.map.mapper import STALE, LabelledFrame, Mapper
from terrain_classifier.methods.classifier import Classifier, Result
from terrain_classifier.policy.gait import Advice, Governor
from terrain_classifier.policy.grids import Grid, MapMask, rolling_grid
from terrain_classifier.policy.profile import Profile, read_profile
from terrain_classifier.policy.way import way_ahead

TICK = 0.2  # s
TICKS_PER_MASK = 5
BLIND_SHARE = 0.9  # of the patches unknown
AT_REST = Motion(np.zeros(2), 0, np.zeros(2), 0)


@dataclass(frozen=True)
class Outputs:
    advice: Advice
    costmap: Grid
    global_mask: Grid | None  # on the ticks when one is due
    problems: dict[Problem, str]


def _read_body_mask(name: str) -> Array:
    mask = cv2.imread(str(Path(name).expanduser()), cv2.IMREAD_GRAYSCALE)
    if mask is None:
        raise SettingsError(f"body_mask: {name} cannot be read as a picture")
    return (mask > mask.max() // 2).astype(np.float32)


class Pipeline:
    """Driven by events and by a `tick` every `TICK` seconds. Calibration and transforms go to its `mapper`.

    `clock` measures silences only, so it need not agree with the stamps. `classify` may run in a thread of its own;
    no other two calls may overlap.
    """

    def __init__(self, settings: Settings, clock: Callable[[], float], classifier: Classifier | None = None) -> None:
        self.settings, self._clock = settings, clock
        self.classifier = classifier or Classifier.load(settings.model, settings.threads, settings.min_confidence)
        classes = self.classifier.manifest.classes
        self.profile = Profile(read_profile(settings.profile, classes), classes, settings)
        self.problems = Problems(clock)
        self.mapper = Mapper(classes, self.profile, settings, clock, self.problems)
        self.enough_width = 2 * PATCH * self.classifier.manifest.columns  # pixels; more are only shrunk away
        self.paused = False
        self.motion = AT_REST
        self._governor = Governor()
        self._body = _read_body_mask(settings.body_mask) if settings.body_mask else None
        self._map: MapMask | None = None
        self._plan: tuple[str, Array] | None = None
        self._arrived = self._labelled = self._due = -math.inf
        self._blind = False
        self._ticks_to_mask = 0

    def configure(self, settings: Settings) -> None:
        """Take new values of the live settings. Nothing changes if they are refused."""
        self.profile = self.mapper.terrain.profile = Profile(
            self.profile.file, self.classifier.manifest.classes, settings
        )
        self.settings = self.mapper.rig.settings = settings
        self.classifier.min_confidence = settings.min_confidence

    def admit(self, stamp: float) -> bool:
        """Note that an image has arrived, and say whether to decode and classify it."""
        self._arrived = self._clock()
        if self.paused or not self.settings.max_rate:
            return not self.paused
        time, period = stamp or self._arrived, 1 / self.settings.max_rate
        if -2 * period < time - self._due < -1e-3:
            return False
        self._due = (self._due if abs(time - self._due) < period else time) + period
        return True

    def classify(self, rgb: Array) -> Result:
        result = self.classifier.classify(rgb)
        if self._body is None:
            return result
        body = cv2.resize(self._body, result.labels.shape[::-1], interpolation=cv2.INTER_AREA) > 0.1
        return replace(
            result, labels=np.where(body, np.uint8(UNKNOWN), result.labels), confidence=result.confidence * ~body
        )

    def add_labels(self, stamp: float, frame: str, size: tuple[int, int], result: Result) -> None:
        """Take a classified image, with its header and its width and height."""
        self._labelled = self._clock()
        self._blind = bool(np.mean(result.labels == UNKNOWN) > BLIND_SHARE)
        if self._blind:
            self.problems.report(Problem.BLIND_VIEW, "the view is dark, blown out, covered or not recognised")
        self.mapper.add_frame(LabelledFrame(stamp, frame, size, result.labels, result.probabilities))

    def set_map(self, grid: Grid) -> None:
        self._map, self._ticks_to_mask = MapMask(grid), 0

    def set_plan(self, frame: str, points: Array) -> None:
        self._plan = frame, points

    def reset(self) -> None:
        self.mapper.reset()
        self._ticks_to_mask = 0

    def cautious(self) -> Advice:
        return self._governor.cautious(self.profile, self._clock())

    def tick(self) -> Outputs:
        settings, terrain = self.settings, self.mapper.terrain
        self._check_camera()
        if self._locate_robot() and self.mapper.is_fresh and not (self.paused or self._blind):
            way = way_ahead(self.motion, self._plan_in_odom(), settings.look_ahead)
            robot, radius = self.motion.position, settings.footprint_radius
            advice = self._governor.advise(terrain, robot, way, radius, self._clock(), settings.relax_time)
        else:
            advice = self.cautious()

        mask = self._global_mask() if settings.global_mask and not self._ticks_to_mask else None
        self._ticks_to_mask = (self._ticks_to_mask - 1) % TICKS_PER_MASK
        return Outputs(advice, self.grid(settings.costmap_size), mask, self.problems.current())

    def grid(self, size: float) -> Grid:
        """Return the costs in a square of this side around the robot."""
        settings = self.settings
        return rolling_grid(
            self.mapper.terrain, self.mapper.frame, self.motion.position, settings.footprint_radius, size
        )

    def _check_camera(self) -> None:
        now = self._clock()
        if self.paused:
            self.problems.report(Problem.PAUSED, "call terrain/pause with false to go on")
        elif now - self._arrived > STALE:
            self.problems.report(Problem.NO_CAMERA, "no image is arriving")
        elif (
            self._labelled > -math.inf
            and now - self._labelled > STALE
            and Problem.BAD_IMAGE not in self.problems.current()
        ):
            self.problems.report(Problem.INFERENCE_STOPPED, "images arrive, but none has been labelled lately")

    def _locate_robot(self) -> bool:
        """Update `motion`, and say whether it is current."""
        if not self.mapper.has_odometry:
            return True
        rig, settings = self.mapper.rig, self.settings
        try:
            self.motion = rig.motion()
            if self._clock() - rig.transforms.freshness(settings.odom_frame, settings.base_frame)[1] > STALE:
                raise GeometryError(f"transforms from '{settings.odom_frame}' to '{settings.base_frame}' have stopped")
        except GeometryError as error:
            self.problems.report(Problem.NO_TRANSFORM, error)
            return False
        return True

    def _plan_in_odom(self) -> Array | None:
        if self._plan is None or len(self._plan[1]) < 2:
            return None
        frame, points = self._plan
        try:
            odom_from_plan = self.mapper.rig.transforms.lookup(self.mapper.frame, frame)
        except GeometryError as error:
            self.problems.report(Problem.BAD_PLAN, error)
            return None
        return points @ odom_from_plan[:2, :2].T + odom_from_plan[:2, 3]

    def _global_mask(self) -> Grid | None:
        settings = self.settings
        if not settings.use_map:
            return self.grid(settings.global_size)
        if self._map is None:
            self.problems.report(Problem.NO_MAP, "the global mask waits for a map; without one, set use_map to false")
            return None
        try:
            map_from_odom = self.mapper.rig.transforms.lookup(self._map.frame, self.mapper.frame)
        except GeometryError as error:
            self.problems.report(Problem.NO_TRANSFORM, error)
            return None  # the last mask stays, and with it the hazards
        return self._map.render(self.mapper.terrain, map_from_odom, self.motion.position, settings.footprint_radius)
