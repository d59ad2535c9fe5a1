"""Poses as 4 × 4 matrices named `target_from_source`, and the buffer that serves `/tf` live and in bags."""

import math
from bisect import bisect_left
from dataclasses import dataclass, field
from operator import attrgetter
from typing import NamedTuple

import cv2
import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.errors import GeometryError, NotYetError

HISTORY = 10.0  # s, as in tf2
MOST_SAMPLES = 5000  # a link
MOST_FRAMES = 2000
FARTHEST = 1e8  # m; UTM coordinates fit
DISORDER = 0.5  # s by which a stamp may be out of step with its link
LASTING_TIME, LASTING_SAMPLES = 0.25, 3  # for which a break must hold before it is believed
SLACK = 0.5  # m or rad that a pose may change at once
TOP_RATES = 30.0, 8.0  # m/s and rad/s; a faster change is a jump, not motion
TOP_ACCELERATION = 10.0  # m/s² and rad/s²

Vector = tuple[float, ...]


class Transform(NamedTuple):
    """The pose of `child` in `parent` at `stamp`. The rotation is a quaternion x, y, z, w."""

    parent: str
    child: str
    stamp: float
    translation: Vector
    rotation: Vector


_stamp = attrgetter("stamp")


def pose_matrix(translation: Vector, rotation: Vector) -> Array:
    norm = math.hypot(*rotation)
    x, y, z, w = (part / norm for part in rotation)
    return np.array(
        [
            [1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w), translation[0]],
            [2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w), translation[1]],
            [2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y), translation[2]],
            [0, 0, 0, 1],
        ]
    )


def quaternion(roll: float = 0, pitch: float = 0, yaw: float = 0) -> Vector:
    """Return the rotation about the fixed x, y and z axes in that order (REP 103), in radians."""
    (cr, sr), (cp, sp), (cy, sy) = ((math.cos(angle / 2), math.sin(angle / 2)) for angle in (roll, pitch, yaw))
    return (
        sr * cp * cy - cr * sp * sy,
        cr * sp * cy + sr * cp * sy,
        cr * cp * sy - sr * sp * cy,
        cr * cp * cy + sr * sp * sy,
    )


def rotation_of(pose: Array) -> Vector:
    axis = cv2.Rodrigues(pose[:3, :3])[0].ravel()
    angle = math.hypot(*axis)
    return *(axis * np.sinc(angle / math.tau) / 2).tolist(), math.cos(angle / 2)


def inverse(pose: Array) -> Array:
    result = np.eye(4)
    result[:3, :3] = pose[:3, :3].T
    result[:3, 3] = -pose[:3, 3] @ pose[:3, :3]
    return result


def heading(pose: Array) -> float:
    return math.atan2(pose[1, 0], pose[0, 0])


def planar(pose: Array, about: Array) -> Array:
    """Return a pose without its roll and pitch, that still takes the point `about` to the same place."""
    result = pose_matrix((0, 0, 0), quaternion(yaw=heading(pose)))
    result[:3, 3] = (pose[:3, :3] - result[:3, :3]) @ about + pose[:3, 3]
    return result


def placed(target_from_source: Array, points: Array) -> Array:
    """Return ... × 2 points on the ground in the target frame."""
    return points @ target_from_source[:2, :2].T + target_from_source[:2, 3]


def _cosine(a: Vector, b: Vector) -> float:
    return sum(p * q for p, q in zip(a, b, strict=True)) / (math.hypot(*a) * math.hypot(*b))


def _between(early: Transform, late: Transform, stamp: float) -> Array:
    share = (stamp - early.stamp) / (late.stamp - early.stamp)
    cosine = _cosine(early.rotation, late.rotation)
    angle = max(math.acos(min(abs(cosine), 1)), 1e-6)
    first, second = math.sin((1 - share) * angle), math.copysign(math.sin(share * angle), cosine)
    return pose_matrix(
        tuple(a + share * (b - a) for a, b in zip(early.translation, late.translation, strict=True)),
        tuple(first * a + second * b for a, b in zip(early.rotation, late.rotation, strict=True)),
    )


def _change(a: Transform, b: Transform) -> tuple[float, float]:
    """Return the distance and the angle between two poses."""
    return math.dist(a.translation, b.translation), 2 * math.acos(min(abs(_cosine(a.rotation, b.rotation)), 1))


def _rates(samples: list[Transform]) -> Vector:
    """Return the speed and the turn rate at the end of a run of samples. If they cannot be told, the highest."""
    last = samples[-1]
    first = samples[max(bisect_left(samples, last.stamp - LASTING_TIME, key=_stamp) - 1, 0)]
    elapsed = last.stamp - first.stamp
    return tuple(change / elapsed for change in _change(first, last)) if elapsed > 0 else TOP_RATES


def _is_jump(a: Transform, b: Transform, *runs: list[Transform]) -> bool:
    """Whether `b` is farther from `a` than a robot gets that moves as in one of the runs of samples."""
    changes, elapsed = _change(a, b), abs(b.stamp - a.stamp)
    if max(changes) <= SLACK:
        return False
    if changes[0] > SLACK and math.hypot(*b.translation[:2]) < 1e-3 and b.stamp > a.stamp:
        return True  # odometry that was started again
    return any(
        change > SLACK + elapsed * min(1.5 * max(rates) + TOP_ACCELERATION * elapsed, top)
        for change, top, *rates in zip(changes, TOP_RATES, *map(_rates, runs), strict=True)
    )


@dataclass(eq=False)
class _Link:
    parent: str
    static: bool
    samples: list[Transform] = field(default_factory=list)
    heard: float = 0  # when the last sample was accepted, by the caller's clock
    suspects: list[Transform] = field(default_factory=list)  # they follow from each other, and not from `samples`
    suspected: float = 0  # when the first of them came

    def add(self, new: Transform, now: float, smooth: bool) -> bool:
        """Store a sample. One that breaks with the history is held back, until the break has lasted.

        Return whether the history was then dropped. Only a `smooth` link is expected not to jump.
        """
        samples, suspects, broken = self.samples, self.suspects, False
        if not samples or (self._is_in_step(new, now) and not (smooth and self._has_jumped(new))):
            accepted = [new]
        else:
            if suspects and (new.stamp < suspects[-1].stamp or (smooth and _is_jump(suspects[-1], new, suspects))):
                suspects.clear()
            if not suspects:
                self.suspected = now
            suspects.append(new)
            lasted = max(new.stamp - suspects[0].stamp, now - self.suspected)
            if len(suspects) < LASTING_SAMPLES or (lasted < LASTING_TIME and len(suspects) < MOST_SAMPLES):
                return False
            went_back = suspects[0].stamp < samples[-1].stamp - DISORDER
            if broken := went_back or (smooth and _is_jump(samples[-1], suspects[0], samples, suspects)):
                samples.clear()
            accepted = suspects

        for sample in accepted:
            in_order = not samples or sample.stamp > samples[-1].stamp
            place = len(samples) if in_order else bisect_left(samples, sample.stamp, key=_stamp)
            samples[place : place + (not in_order and samples[place].stamp == sample.stamp)] = [sample]
        while len(samples) > MOST_SAMPLES or samples[0].stamp < samples[-1].stamp - HISTORY:
            del samples[0]
        suspects.clear()
        self.heard = now
        return broken

    def _has_jumped(self, new: Transform) -> bool:
        """Given time, any jump could pass for motion. So a sample that goes on from the suspects stays with them."""
        last = self.samples[-1]
        suspect = self.suspects[-1] if self.suspects and last.stamp <= self.suspects[-1].stamp <= new.stamp else last
        return sum(_change(suspect, new)) < sum(_change(last, new)) or _is_jump(last, new, self.samples)

    def _is_in_step(self, new: Transform, now: float) -> bool:
        """Whether the stamp has advanced no more than the clock, or the link's own rate, explains."""
        last = self.samples[-1].stamp
        period = last - self.samples[-2].stamp if len(self.samples) > 1 else HISTORY
        return -DISORDER <= new.stamp - last <= DISORDER + max(now - self.heard, 2 * period)

    def pose(self, stamp: float | None) -> Array:
        first, last = self.samples[0], self.samples[-1]
        if self.static or stamp is None or abs(stamp - last.stamp) < 1e-6:
            return pose_matrix(last.translation, last.rotation)
        if not first.stamp <= stamp <= last.stamp:
            link, gap = f"'{self.parent}' to '{last.child}'", max(stamp - last.stamp, first.stamp - stamp)
            clocks = "; are they stamped by different clocks?" if gap > HISTORY else ""
            if stamp > last.stamp:
                raise NotYetError(f"the newest transform from {link} is {gap:.2f} s older than the message{clocks}")
            raise GeometryError(f"the oldest transform from {link} is {gap:.2f} s newer than the message{clocks}")
        after = max(bisect_left(self.samples, stamp, key=_stamp), 1)
        return _between(self.samples[after - 1], self.samples[after], stamp)


def check_transform(transform: Transform) -> None:
    if not (math.hypot(*transform.translation) < FARTHEST and abs(math.hypot(*transform.rotation) - 1) < 0.1):
        frames = f"'{transform.parent}' to '{transform.child}'"
        raise GeometryError(f"the transform from {frames} is not finite, or not a rotation")


class TransformBuffer:
    """A tree of frames with their recent history. It interpolates, and never extrapolates."""

    def __init__(self) -> None:
        self._links: dict[str, _Link] = {}  # by child
        self._routes: dict[tuple[str, str], tuple[list[_Link], list[_Link]]] = {}
        self.in_use: set[str] = set()  # the children of the links that have been looked up

    def add(
        self, transform: Transform, static: bool = False, now: float = 0, smooth: tuple[str, str] | None = None
    ) -> bool:
        """Store a transform. Return whether the way between the two `smooth` frames jumped, or went back in time."""
        parent, child = transform.parent.lstrip("/"), transform.child.lstrip("/")
        check_transform(transform)
        if child not in self._links and len(self._links) >= MOST_FRAMES:
            raise GeometryError(f"there are more than {MOST_FRAMES} frames")
        link = self._links.get(child)
        if link is None or static or link.static or link.parent != parent:
            link = self._links[child] = _Link(parent, static)
            self._routes.clear()
        is_smooth = smooth is not None and self.joins(*smooth) and any(link in side for side in self._route(*smooth))
        return link.add(transform, now, is_smooth) and is_smooth

    def joins(self, target: str, source: str) -> bool:
        try:
            return (target, source) in self._routes or self.ancestry(target)[-1] == self.ancestry(source)[-1]
        except GeometryError:
            return False

    def lookup(self, target: str, source: str, stamp: float | None = None) -> Array:
        """Return `target_from_source` at `stamp`, or from the newest transforms if that is None."""
        target_side, source_side = np.eye(4), np.eye(4)
        up_from_target, up_from_source = self._route(target, source)
        for link in up_from_target:
            target_side = link.pose(stamp) @ target_side
        for link in up_from_source:
            source_side = link.pose(stamp) @ source_side
        return inverse(target_side) @ source_side

    def freshness(self, target: str, source: str) -> tuple[float, float]:
        """Return the newest stamp at which two frames are joined, and when their quietest link was last heard."""
        moving = [link for side in self._route(target, source) for link in side if not link.static]
        return (
            min((link.samples[-1].stamp for link in moving), default=math.inf),
            min((link.heard for link in moving), default=math.inf),
        )

    def ancestry(self, frame: str) -> list[str]:
        """Return the frame, its parent, and so on up to the root."""
        frames = [frame.lstrip("/")]
        while frames[-1] in self._links:
            frames.append(self._links[frames[-1]].parent)
            if len(frames) > len(self._links) + 1:
                raise GeometryError(f"the transforms above '{frame}' form a loop")
        return frames

    def body_root(self, frame: str) -> str:
        """Return the highest frame to which this one is fixed."""
        return next(name for name in self.ancestry(frame) if name not in self._links or not self._links[name].static)

    def _route(self, target: str, source: str) -> tuple[list[_Link], list[_Link]]:
        """Return the links from each frame up to their nearest common ancestor."""
        if route := self._routes.get((target, source)):
            return route
        targets, sources = self.ancestry(target), self.ancestry(source)
        if targets[-1] != sources[-1]:
            if not self._links:
                raise NotYetError("nothing has arrived on /tf or /tf_static; are they remapped into a namespace?")
            known = sorted({*self._links, *(link.parent for link in self._links.values())})
            raise NotYetError(f"nothing joins '{target}' to '{source}'; the frames are {', '.join(known[:12])}")
        shared = set(targets) & set(sources)
        self.in_use |= {*targets, *sources} - shared
        if len(self._routes) >= MOST_FRAMES:
            self._routes.clear()
        route = self._routes[target, source] = (
            [self._links[frame] for frame in targets if frame not in shared],
            [self._links[frame] for frame in sources if frame not in shared],
        )
        return route
