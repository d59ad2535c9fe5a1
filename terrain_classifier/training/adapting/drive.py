"""Reading a bag in one pass, with only the last few metres of it in memory."""

import math
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import cv2
import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.progress import progress
from terrain_classifier.errors import GeometryError, InputError
from terrain_classifier.features.frame import shrink, working_frame
from terrain_classifier.geometry.rig import Viewpoint
from terrain_classifier.sensors.camera import CameraStream, as_sent, open_cameras, turned, turned_result
from terrain_classifier.sensors.messages import is_rectified, stamp_of, to_calibration
from terrain_classifier.sensors.range import RangeStream, open_range_sensors
from terrain_classifier.sensors.stream import WAIT
from terrain_classifier.sources.bags.bag import Bag
from terrain_classifier.sources.bags.topics import Wiring, wired_settings
from terrain_classifier.sources.datasets.label_map import Truth
from terrain_classifier.sources.frames import frame_name
from terrain_classifier.sources.truth import Moment, TruthSource
from terrain_classifier.training.adapting import evidence
from terrain_classifier.training.adapting.samples import Sample, look, make_sample, unlabelled_frame
from terrain_classifier.training.adapting.site import Site
from terrain_classifier.training.adapting.track import Track
from terrain_classifier.training.corpus import WIDEST

# An image is looked at when the robot has moved or turned this far, or has stood this long.
KEY_DISTANCE, KEY_TURN, KEY_SECONDS = 0.4, math.radians(15), 1.0
SHORTEST_PERIOD = 0.18  # s
WINDOW = 25  # images of a camera that wait for the track ahead, and as many that are kept after that
RECENT_SCANS = 24  # of a sensor; at 30 Hz they still reach back over the wait for transforms
REACH, FARTHEST = 9, 25.0  # camera heights and metres, within which ground is placed well enough
SAME_MOMENT = 0.2  # s between a scan and an image
FOOTPRINT_SHARE = 0.7  # of the footprint's radius, which surely passed over the ground

Scans = list[tuple[RangeStream, Any, Viewpoint]]


@dataclass
class _Camera:
    """One camera's place in the bag."""

    stream: CameraStream
    last_key: tuple[float, float, float] = (-math.inf, 0, 0)  # the time, the distance travelled and the yaw
    waiting: deque[tuple[evidence.View, Callable[[], None], float]] = field(default_factory=deque)
    done: deque[evidence.View] = field(default_factory=lambda: deque(maxlen=WINDOW))

    @property
    def views(self) -> list[evidence.View]:
        return [*self.done, *(view for view, _, _ in self.waiting)]

    def release(self, keep: int, travelled: float = 0) -> None:
        """Offer the oldest images, and those that the robot has left too far behind to learn more of."""
        while len(self.waiting) > keep or (self.waiting and travelled - self.waiting[0][2] > FARTHEST):
            view, offer, _ = self.waiting.popleft()
            offer()
            self.done.append(view)


class DriveReader:
    """Offers a bag's images to a site, each with what the drive says of it. `truths` label the first camera's."""

    def __init__(self, bag: Bag, wiring: Wiring, truths: Sequence[TruthSource], site: Site) -> None:
        self._bag, self._wiring, self._truths, self._site = bag, wiring, truths, site
        self._settings = settings = wired_settings(bag, wiring, site.settings)
        self._cameras = {stream.topic: _Camera(stream) for stream in open_cameras(settings)}
        self._range_sensors = {sensor.topic: sensor for sensor in open_range_sensors(settings)}
        self._track = Track(settings)
        self._scans = {topic: deque[Any](maxlen=RECENT_SCANS) for topic in self._range_sensors}
        self._delayed: deque[tuple[float, Callable[[], None]]] = deque()  # work that waits for transforms
        self._unplaced, self._placed = Counter[str](), 0

    def read(self) -> None:
        wiring, numbers, start = self._wiring, defaultdict[str, int](int), None
        topics = wiring.topics - {topic for topic, role in wiring.roles.items() if role in ("plan", "map")}
        streams = {topic: camera.stream for topic, camera in self._cameras.items()} | self._range_sensors
        count = sum(self._bag.counts[topic] for topic in topics)
        for topic, now, message in progress(self._bag.messages(topics), "reading", "message", count):
            while self._delayed and not 0 <= now - self._delayed[0][0] < WAIT:
                self._delayed.popleft()[1]()
            if topic in self._cameras:
                start = now if start is None else start
                self._image(self._cameras[topic], message, Moment(numbers[topic], stamp_of(message), now, start))
                numbers[topic] += 1
            elif topic in self._range_sensors:
                self._scans[topic].append(message)
            elif topic not in wiring.roles:
                for sensor in (sensor for sensor, source in wiring.calibrations.items() if source == topic):
                    streams[sensor].calibration = to_calibration(message, is_rectified(sensor))
            elif self._track.observe(wiring.roles[topic], message, now):
                self._end_stretch()
        while self._delayed:
            self._delayed.popleft()[1]()
        self._end_stretch()
        if self._unplaced.total() > self._placed:
            self._site.warn(f"the drive teaches little or nothing: {self._unplaced.most_common(1)[0][0]}")

    def _end_stretch(self) -> None:
        for camera in self._cameras.values():
            camera.release(0)
            camera.done.clear()
        self._track.start_over()

    def _image(self, camera: _Camera, message: Any, moment: Moment) -> None:
        is_first = camera.stream.topic == self._wiring.images[0]
        name = frame_name(moment.number, camera.stream.name * (len(self._cameras) > 1))
        for source in self._truths if is_first else ():
            if truth := self._site.truth_of(source(moment)):
                self._later(moment.time, self._labelled, camera.stream, message, name, truth)
        then, travelled, yaw = camera.last_key
        has_moved = self._track.travelled - travelled >= KEY_DISTANCE
        has_moved |= abs(math.remainder(self._track.yaw - yaw, math.tau)) >= KEY_TURN
        if not 0 <= moment.time - then < (SHORTEST_PERIOD if has_moved else KEY_SECONDS):
            camera.last_key = moment.time, self._track.travelled, self._track.yaw
            self._later(moment.time, self._key_image, camera, message, name)

    def _later(self, now: float, work: Callable[..., None], *arguments: Any) -> None:
        def run() -> None:
            try:
                work(*arguments)
            except InputError as error:
                self._site.complain(f"{self._bag.path}: {error}")

        self._delayed.append((now, run))

    def _turns(self, stream: CameraStream, message: Any) -> int:
        return stream.turns(self._track.rig, message.header.frame_id, self._settings)

    def _labelled(self, stream: CameraStream, message: Any, name: str, truth: Truth) -> None:
        turns = self._turns(stream, message)
        upright = Truth(np.ascontiguousarray(np.rot90(truth.values, turns)), truth.sets)
        self._site.offer_labelled(name, upright, lambda: turned(stream.decode(message, WIDEST), turns).copy())

    def _key_image(self, camera: _Camera, message: Any, name: str) -> None:
        site, stream, rig, settings = self._site, camera.stream, self._track.rig, self._settings
        rgb, turns = stream.decode(message, WIDEST), self._turns(stream, message)
        frame = unlabelled_frame(turned(rgb, turns).copy(), len(site.labels.classes))
        working = working_frame(frame.rgb, site.classifier.manifest.columns)
        result, vector = look(site.classifier, working)
        image, working = as_sent(message, rgb, result, working, turns)
        result = stream.screen(image, working, rig, site.profile, settings).result
        sample = make_sample(name, frame, turned_result(result, turns))
        try:
            viewpoint = stream.viewpoint(rig, image.stamp, image.frame_id, settings)
            model = stream.model(image.size, settings.of_camera(stream.name))
        except GeometryError as error:
            self._unplaced[str(error) if self._wiring.roles else "the bag has no transforms and no odometry"] += 1
            site.varied.offer(result, vector, lambda: sample)
            return
        colours = np.log(cv2.blur(shrink(working, *result.labels.shape[::-1]), (3, 3)) + np.float32(8))
        view = evidence.View(model, viewpoint, colours, result.probabilities, result.confidence > 0)
        placed = self._placed_scans(image.stamp)

        def offer() -> None:
            site.varied.offer(result, vector, lambda: self._explained(sample, turns, view, camera.views, placed))

        if rig.has_odometry:
            self._placed += 1
        else:
            self._unplaced[f"nothing joins '{settings.odom_frame}' to '{settings.base_frame}'"] += 1
        camera.waiting.append((view, offer, self._track.travelled))
        camera.release(WINDOW if rig.has_odometry else 0, self._track.travelled)

    def _placed_scans(self, stamp: float) -> Scans:
        """Return each range sensor's scan of that moment."""
        placed, rig = [], self._track.rig
        for topic, sensor in self._range_sensors.items():
            scan = min(self._scans[topic], key=lambda message: abs(stamp_of(message) - stamp), default=None)
            if scan is not None and abs(stamp_of(scan) - stamp) < SAME_MOMENT:
                with suppress(GeometryError):
                    place = sensor.viewpoint(rig, stamp_of(scan), scan.header.frame_id, self._settings)
                    placed.append((sensor, scan, place))
        return placed

    def _explained(
        self,
        sample: Sample,
        turns: int,
        view: evidence.View,
        others: list[evidence.View],
        scans: Scans,
    ) -> Sample:
        settings, is_ground = self._settings, self._site.is_ground
        reach = min(max(settings.max_range, REACH * view.viewpoint.ground.clearance(view.position)), FARTHEST)
        points = evidence.track_points(view, self._track.points, FOOTPRINT_SHARE * settings.footprint_radius, reach)
        driven = evidence.driven_patches(view, points, others, is_ground, self._site.is_plant)
        belief, seen_nearer = evidence.seen_from_near(view, others, is_ground, reach)
        tall = np.zeros_like(driven)
        for sensor, message, place in scans:
            try:
                survey = sensor.survey(sensor.read(message, settings), place, settings, self._site.profile.limits, 0)
            except (InputError, GeometryError) as error:
                self._site.complain(f"{sensor.topic}: {error}")
                continue
            tall |= evidence.tall_patches(view, survey, settings.resolution) if survey else False
        # What is both is tall grass, or someone on the track. Neither signal can tell which.
        layers: dict[str, Array] = {
            "belief": belief,
            "seen_nearer": seen_nearer,
            "driven": driven & ~tall,
            "tall": tall & ~driven,
        }
        upright: dict[str, Any] = {name: np.rot90(layer, turns) for name, layer in layers.items()}
        return replace(sample, **upright)
