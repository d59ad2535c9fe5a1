"""The whole data path. The node and bag replay both drive it, so a replay measures what the robot does.

each camera ─ label_image ─ observe ─┐                        ┌─ _map_image: project ─┐                ┌─ cost grids
                                     ├─ wait for transforms ──┤                       ├─ map ─ tick ───┤
each range sensor ─ observe_points ──┘                        └─ _map_scan: survey ───┘                └─ gait and speed
"""

import math
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.diagnostics import Diagnostics, Problem, Report
from terrain_classifier.common.settings import Settings
from terrain_classifier.errors import GeometryError, NotYetError, TerrainError
from terrain_classifier.features.frame import working_frame
from terrain_classifier.geometry.grid import Area, Grid
from terrain_classifier.geometry.projection import GroundProjector, patch_kinds
from terrain_classifier.geometry.rig import AT_REST, Attitude, Motion, Rig, Sight, Viewpoint
from terrain_classifier.geometry.transforms import Transform, inverse
from terrain_classifier.map.saved import SavedMap
from terrain_classifier.map.site import open_site
from terrain_classifier.methods.classifier import Classifier
from terrain_classifier.policy.cloud import POINT, binned_points, map_points
from terrain_classifier.policy.gait import Advice, Governor
from terrain_classifier.policy.grids import Grids, mapped_area, seen_costs
from terrain_classifier.policy.profile import Profile, read_profile
from terrain_classifier.policy.unseen import unseen_cost
from terrain_classifier.policy.way import start_zone, way_ahead
from terrain_classifier.sensors import messages
from terrain_classifier.sensors.camera import CameraStream, LabelledImage, as_sent, open_cameras, turned
from terrain_classifier.sensors.images import is_grey
from terrain_classifier.sensors.range import RangeStream, Scan, open_range_sensors
from terrain_classifier.sensors.stream import Observation, Stream, unwatched

TICK = 0.2  # s
TICKS_PER_MASK = 5


@dataclass(frozen=True)
class Outputs:
    position: Array  # of the robot, in the costmap's frame
    advice: Advice
    costmap: Grid
    global_mask: Grid | None  # on the ticks when one is due
    reports: list[Report]


class Pipeline:
    """Driven by messages, and by a `tick` every `TICK` seconds. Any thread may call it.

    A bad message becomes a report in the outputs, and never an exception. `clock` measures silences only, so it need
    not agree with the stamps.
    """

    def __init__(self, settings: Settings, clock: Callable[[], float], classifier: Classifier | None = None) -> None:
        self._clock, self._lock = clock, threading.RLock()
        self.classifier = classifier or Classifier.load(settings.model, settings.threads)
        self.classes = self.classifier.manifest.classes
        self._profile_file = read_profile(settings.profile, self.classes)
        self.configure(settings)
        self.cameras, self.range_sensors = open_cameras(settings), open_range_sensors(settings)
        self.streams: list[Stream[Any]] = [*self.range_sensors, *self.cameras]  # so that heights come before labels
        self._site = open_site(self.classes, settings, bool(self.range_sensors))
        self.terrain = self._site.terrain
        self.paused = False
        self._rig, self._diagnostics, self._governor = Rig(clock), Diagnostics(clock), Governor()
        self._kinds = patch_kinds([entry.role for entry in self.classes])
        self._motion = AT_REST  # in the odometry's frame
        self._map: Grid | None = None
        self._plan: messages.Plan | None = None
        self._ticks_to_mask = 0

    def configure(self, settings: Settings) -> None:
        """Take new values of the live settings. Nothing changes if they are refused."""
        with self._lock:
            self.profile, self.settings = Profile(self._profile_file, self.classes, settings), settings
            self.classifier.min_confidence = settings.min_confidence

    # Images

    def admit(self, stream: Stream[Any], stamp: float) -> bool:
        """Note that a sensor's message has arrived, and say whether to work on it."""
        with self._lock:
            return stream.admit(stamp, self._clock(), self.settings.max_rate, self.paused)

    def label_image(self, camera: CameraStream, message: Any) -> tuple[Array, LabelledImage] | None:
        """Decode and classify an image. This is the slow stage, so it runs outside the lock."""
        with self.reporting(Problem.BAD_IMAGE, camera):
            rgb = camera.decode(message, self.classifier.enough_width)
            with self._lock:
                turns = camera.turns(self._rig, message.header.frame_id, self.settings)
            frame = working_frame(turned(rgb, turns), self.classifier.manifest.columns)
            return rgb, self.screen(camera, *as_sent(message, rgb, self.classifier.classify(frame), frame, turns))
        return None

    def screen(self, camera: CameraStream, image: LabelledImage, frame: Array) -> LabelledImage:
        """Take the labels off what is on the lens, and off the robot itself. `frame` is the working frame."""
        with self._lock:
            if is_grey(frame):
                self.report(Problem.GREY_IMAGE, "the images have no colour, so labels are less accurate", camera)
            return camera.screen(image, frame, self._rig, self.profile, self.settings)

    def observe(self, stream: Stream[Any], observation: Observation) -> None:
        """Take a labelled image or a scan. It goes onto the map as soon as its transforms are there."""
        with self._lock:
            stream.queue(observation, self._clock())
            self._map_waiting()

    def _map_image(self, camera: CameraStream, image: LabelledImage, view: Viewpoint) -> None:
        settings, result = self.settings.of_camera(camera.name), image.result
        model = camera.model(image.size, settings)
        kinds, relief = self._kinds[result.labels], self.terrain.relief(view.ground) if self.range_sensors else None
        projector = GroundProjector(kinds, model, view, settings.resolution, settings.max_range, relief)
        camera.covers(view, projector.bearings, projector.nearest, projector.reach)
        self.terrain.add_labels(projector.sightings(), result.probabilities, camera.mapped(image, self._clock()))

    # Range

    def observe_points(self, sensor: RangeStream, message: Any) -> None:
        """Take a depth image or a point cloud."""
        with self.reporting(Problem.BAD_RANGE, sensor):
            if sensor.is_due(messages.stamp_of(message)):
                self.observe(sensor, sensor.read(message, self.settings))
            sensor.answered()

    def _map_scan(self, sensor: RangeStream, scan: Scan, view: Viewpoint) -> None:
        seconds = sensor.mapped(scan, self._clock())
        if survey := sensor.survey(scan, view, self.settings, self.profile.limits, seconds):
            self.terrain.add_shape(survey, seconds)

    # What places them

    def observe_calibration(self, stream: Stream[Any], message: Any) -> None:
        with self._lock:
            stream.calibration = messages.to_calibration(message, messages.is_rectified(stream.topic))
            self._map_waiting()

    def observe_transforms(self, transforms: Iterable[Transform], static: bool = False) -> None:
        self._observe_poses(transforms, lambda transform: self._rig.add_transform(transform, static, self.settings))

    def observe_odometry(self, poses: Iterable[Transform]) -> None:
        """Take the poses of an odometry topic, which `use_odom_topic` puts in the place of TF's."""
        self._observe_poses(poses, lambda pose: self._rig.add_odometry(pose, self.settings))

    def _observe_poses(self, transforms: Iterable[Transform], add: Callable[[Transform], bool]) -> None:
        with self._lock:
            had_odometry = self._rig.has_odometry
            for transform in transforms:
                try:
                    if add(transform):
                        self._after_jump()
                except GeometryError as error:
                    self.report(Problem.BAD_TRANSFORM, error)
            if self._rig.has_odometry and not had_odometry:
                self.terrain.clear()  # it was in the base frame
            self._map_waiting()

    def _after_jump(self) -> None:
        """Only a localiser can say where the robot now is on the map."""
        if (fix := self._rig.fix(self.settings)) and fix.stamp < math.inf:
            self._site.lose_odometry()
            self._forget_waiting()
        else:
            self._start_over()
            self.report(Problem.MAP_RESET, "the odometry jumped or time went back, so the map was cleared")

    def observe_attitudes(self, attitudes: Iterable[Attitude]) -> None:
        with self.reporting(Problem.BAD_TRANSFORM), self._lock:
            for attitude in attitudes:
                self._rig.add_attitude(attitude, self.settings)
            self._map_waiting()

    def observe_map(self, message: Any) -> None:
        with self.reporting(Problem.BAD_MAP), self._lock:
            self._map, self._ticks_to_mask = messages.to_grid(message), 0

    def observe_plan(self, plan: messages.Plan) -> None:
        with self._lock:
            self._plan = plan

    @property
    def frames_in_use(self) -> frozenset[str]:
        """The frames whose every transform matters."""
        with self._lock:
            return frozenset(self._rig.frames_in_use)

    def _map_waiting(self) -> None:
        """Map each sensor's waiting observations, in order, as far as their transforms have come."""
        for stream in self.streams if self._rig.has_odometry else ():
            with suppress(NotYetError):
                while stream.waiting:
                    self._map_one(stream, stream.waiting[0])
                    stream.waiting.popleft()

    def _map_one(self, stream: Stream[Any], observation: Any) -> None:
        try:
            view = stream.viewpoint(self._rig, observation.stamp, observation.frame_id, self.settings)
            view = view.moved(self._site.world_from_odom)
            stream.refuse_shared_frame(self.streams)
            self.terrain.centre_on(view.world_from_base[:2, 3])
            if isinstance(stream, RangeStream):
                self._map_scan(stream, observation, view)
            elif isinstance(stream, CameraStream):
                self._map_image(stream, observation, view)
        except NotYetError:
            raise
        except GeometryError as error:
            self.report(Problem.of(error), error, stream)

    # Outputs

    def tick(self) -> Outputs:
        with self._lock:
            if not self._rig.has_odometry:
                self._map_newest_alone()
            self._check_sensors()
            if self._site.is_waiting:
                frames = f"'{self.settings.map_frame}' to '{self.settings.odom_frame}'"
                self.report(Problem.NOT_LOCALISED, f"the saved map is not in use until something joins {frames}")
            advice = self._advise()
            grids = self._grids()
            mask = self._global_mask(grids) if self.settings.global_mask and not self._ticks_to_mask else None
            self._ticks_to_mask = (self._ticks_to_mask - 1) % TICKS_PER_MASK
            costmap = self.grid(self.settings.costmap_size, grids)
            return Outputs(self._motion.position, advice, costmap, mask, self._diagnostics.current())

    def grid(self, size: float, grids: Grids | None = None) -> Grid:
        """Return the costs in a square of this side around the robot."""
        with self._lock:
            frame_id, odom_from_world = self._rig.local_frame(self.settings), inverse(self._site.world_from_odom)
            return (grids or self._grids()).rolling(frame_id, odom_from_world, size)

    def mapped_area(self) -> Area | None:
        with self._lock:
            frame_id = self._rig.local_frame(self.settings)
            return mapped_area(self.terrain, self.profile, frame_id, self._far_odom_from_world())

    def costs_in(self, area: Area) -> Grid:
        with self._lock:
            return seen_costs(self.terrain, self.profile, area, self._far_odom_from_world())

    def ground_in(self, area: Area) -> tuple[Grid, Array, Array]:
        """Return the costs, labels and heights of the whole map, in the cells of an area that holds it."""
        with self._lock:
            return binned_points(self.terrain, self.profile, area, self._far_odom_from_world())

    def cloud(self, size: float) -> Array:
        """Return the seen cells in a square round the robot, as `policy.cloud` has them."""
        with self._lock:
            robot, back = self._motion_on_map().position, inverse(self._site.world_from_odom)
            blocks = map_points(self.terrain, self.profile, robot - size / 2, robot + size / 2, back)
            points = np.concatenate([np.zeros(0, POINT), *blocks])
            points["z"][np.isnan(points["z"])] = self._motion.ground_level
            return points

    def snapshot(self) -> SavedMap:
        """Return the map as it is now, to be written outside the lock."""
        with self._lock:
            return self._site.snapshot(self.classifier.classes, self.settings.map_frame)

    def cautious(self, reason: str) -> Advice:
        with self._lock:
            return self._governor.cautious(self.profile, reason, self._clock())

    def reset(self) -> None:
        with self._lock:
            self._site.forget_saved()
            self._start_over()

    def _start_over(self) -> None:
        self._site.start_over()
        self._forget_waiting()

    def _forget_waiting(self) -> None:
        for stream in self.streams:
            stream.forget()
        self._ticks_to_mask = 0

    def _map_newest_alone(self) -> None:
        """Without odometry nothing can be remembered, so the map is each sensor's newest observation."""
        if streams := [stream for stream in self.streams if stream.waiting]:
            self.terrain.clear()
        for stream in streams:
            with suppress(NotYetError):
                self._map_one(stream, stream.waiting[-1])
                frames = f"'{self.settings.odom_frame}' to '{self.settings.base_frame}'"
                self.report(Problem.NO_ODOMETRY, f"nothing joins {frames}, so the costmap shows one frame")

    def _check_sensors(self) -> None:
        if self.paused:
            self.report(Problem.PAUSED, "call terrain/pause with false to go on")
            return
        for stream in self.streams:
            for problem, detail in stream.problems(self._rig, self.settings, self._clock()):
                self.report(problem, detail, stream)

    def _advise(self) -> Advice:
        settings, now = self.settings, self._clock()
        try:
            self._motion = self._rig.motion(settings)
        except GeometryError as error:
            self.report(Problem.NO_TRANSFORM, error)
            return self.cautious(Problem.NO_TRANSFORM.value)
        if self._rig.has_odometry:
            self._site.follow(self._motion, self._rig.fix(settings))
        if self.paused:
            return self.cautious(Problem.PAUSED.value)
        motion = self._motion_on_map()
        sight = Sight(*(max(ends) for ends in zip(*(camera.sight for camera in self.cameras), strict=True)))
        unseeable = start_zone(sight, settings.footprint_radius, self._site.driven) if self._rig.has_odometry else 0
        way = way_ahead(motion, self._planned_points(), settings.look_ahead, unseeable)
        east, north = (way.points - motion.position).T
        bearings = np.arctan2(north, east) - motion.yaw
        if stream := unwatched(self.cameras, bearings, now) or unwatched(self.range_sensors, bearings, now):
            causes = [report.problem.value for report in self._diagnostics.current() if report.sensor == stream.name]
            return self.cautious(f"{causes[0] if causes else 'nothing mapped yet'}: {stream.topic}")
        if settings.look_ahead > sight.far:
            self.report(Problem.SHORT_SIGHT, f"ground is seen {sight.far:.1f} m ahead, which is less than look_ahead")
        return self._governor.advise(self.terrain, self.profile, settings, motion, way, sight.far, now)

    def _planned_points(self) -> Array | None:
        if self._plan and len(self._plan.points):
            with self.reporting(Problem.BAD_PLAN):
                odom_from_plan = self._rig.lookup(self._rig.local_frame(self.settings), self._plan.frame_id)
                return self._plan.seen_from(self._site.world_from_odom @ odom_from_plan)
        return None

    def _motion_on_map(self) -> Motion:
        return self._motion.moved(self._site.world_from_odom)

    def _grids(self) -> Grids:
        motion = self._motion_on_map()
        far_cost = unseen_cost(self.terrain, self.profile, motion)
        return Grids(self.terrain, self.profile, motion.position, self.settings.footprint_radius, far_cost)

    def _far_odom_from_world(self) -> Array:
        return self._site.odom_from_world(self._rig.fix(self.settings))

    def _global_mask(self, grids: Grids) -> Grid | None:
        """Where none can be made, the last one stays, and with it the hazards."""
        settings, frame_id = self.settings, self._rig.local_frame(self.settings)
        if not settings.use_map:
            return grids.rolling(frame_id, self._far_odom_from_world(), settings.global_size, is_mask=True)
        if self._map is None:
            self.report(Problem.NO_MAP, "the global mask waits for a map; without one, set use_map to false")
            return None
        with self.reporting(Problem.NO_TRANSFORM):
            map_from_odom = self._rig.lookup(self._map.frame_id, frame_id)
            return grids.mask_for(self._map, map_from_odom @ self._far_odom_from_world())
        return None

    # Diagnostics

    def report(self, problem: Problem, detail: object, stream: Stream[Any] | None = None) -> None:
        with self._lock:
            self._diagnostics.report(problem, detail, stream.name if stream else "")

    @contextmanager
    def reporting(self, problem: Problem, stream: Stream[Any] | None = None) -> Iterator[None]:
        """Turn an expected error into a report."""
        try:
            yield
        except TerrainError as error:
            self.report(problem, error, stream)
            if stream:
                stream.answered()
