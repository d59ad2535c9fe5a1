"""Poses as 4 × 4 matrices named `target_from_source`, and the buffer that serves `/tf` live and in bags."""

import math
from bisect import bisect_left
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.errors import GeometryError, NotYetError

HISTORY = 10.0  # s, as in tf2
MOST_SAMPLES = 5000  # a link
MOST_FRAMES = 2000
FARTHEST = 1e8  # m; UTM coordinates fit
REWIND = 2.0  # s; a sample older than its link's newest by this much means that time went back
TOP_SPEED, TOP_TURN_RATE = 20.0, 8.0  # m/s and rad/s; a faster change is a reset, not motion

Vector = tuple[float, ...]


class Transform(NamedTuple):
    """The pose of `child` in `parent` at `stamp`. The rotation is a quaternion x, y, z, w."""

    parent: str
    child: str
    stamp: float
    translation: Vector
    rotation: Vector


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


def inverse(pose: Array) -> Array:
    result = np.eye(4)
    result[:3, :3] = pose[:3, :3].T
    result[:3, 3] = -pose[:3, 3] @ pose[:3, :3]
    return result


def heading(pose: Array) -> float:
    return math.atan2(pose[1, 0], pose[0, 0])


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


def _breaks(last: Transform, new: Transform) -> bool:
    """Whether `new` cannot follow from `last` by the passing of time and by motion."""
    if new.stamp < last.stamp - REWIND:
        return True
    elapsed = abs(new.stamp - last.stamp)
    distance = math.dist(last.translation, new.translation)
    turn = 2 * math.acos(min(abs(_cosine(last.rotation, new.rotation)), 1))
    restarted = distance > 0.5 and math.hypot(*new.translation[:2]) < 1e-3 and new.stamp > last.stamp
    return restarted or distance > 0.5 + TOP_SPEED * elapsed or turn > 0.5 + TOP_TURN_RATE * elapsed


@dataclass
class _Link:
    parent: str
    static: bool
    samples: list[Transform] = field(default_factory=list)
    heard: float = 0  # when the last sample came, by the caller's clock

    def pose(self, stamp: float | None) -> Array:
        first, last = self.samples[0], self.samples[-1]
        if self.static or stamp is None or abs(stamp - last.stamp) < 1e-6:
            return pose_matrix(last.translation, last.rotation)
        link = f"'{self.parent}' to '{last.child}'"
        if stamp > last.stamp:
            raise NotYetError(f"the newest transform from {link} is {stamp - last.stamp:.2f} s older than the image")
        if stamp < first.stamp:
            raise GeometryError(f"the oldest transform from {link} is {first.stamp - stamp:.2f} s newer than the image")
        after = max(bisect_left(self.samples, stamp, key=lambda sample: sample.stamp), 1)
        return _between(self.samples[after - 1], self.samples[after], stamp)


class TransformBuffer:
    """A tree of frames with their recent history. It interpolates, and never extrapolates."""

    def __init__(self) -> None:
        self._links: dict[str, _Link] = {}  # by child

    def add(self, transform: Transform, static: bool = False, now: float = 0) -> bool:
        """Store a transform. Return whether it broke with its link's history, which is then dropped."""
        parent, child = transform.parent.lstrip("/"), transform.child.lstrip("/")
        if not (math.hypot(*transform.translation) < FARTHEST and abs(math.hypot(*transform.rotation) - 1) < 0.1):
            raise GeometryError(f"the transform from '{parent}' to '{child}' is not finite, or not a rotation")
        if child not in self._links and len(self._links) >= MOST_FRAMES:
            raise GeometryError(f"there are more than {MOST_FRAMES} frames")
        link = self._links.get(child)
        if link is None or static or link.static or link.parent != parent:
            link = self._links[child] = _Link(parent, static)

        samples = link.samples
        broken = bool(samples) and _breaks(samples[-1], transform)
        if broken:
            samples.clear()
        place = bisect_left(samples, transform.stamp, key=lambda sample: sample.stamp)
        repeated = place < len(samples) and samples[place].stamp == transform.stamp
        samples[place : place + repeated] = [transform]
        while len(samples) > MOST_SAMPLES or samples[0].stamp < samples[-1].stamp - HISTORY:
            del samples[0]
        link.heard = now
        return broken

    def forget_after(self, stamp: float) -> None:
        """Drop what was heard before time went back to `stamp`."""
        self._links = {c: k for c, k in self._links.items() if k.static or k.samples[-1].stamp <= stamp}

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

    def _route(self, target: str, source: str) -> tuple[list[_Link], list[_Link]]:
        """Return the links from each frame up to their nearest common ancestor."""
        targets, sources = self.ancestry(target), self.ancestry(source)
        if targets[-1] != sources[-1]:
            if not self._links:
                raise NotYetError("nothing has arrived on /tf or /tf_static; are they remapped into a namespace?")
            known = sorted({*self._links, *(link.parent for link in self._links.values())})
            raise NotYetError(f"nothing joins '{target}' to '{source}'; the frames are {', '.join(known[:12])}")
        shared = set(targets) & set(sources)
        return [self._links[f] for f in targets if f not in shared], [
            self._links[f] for f in sources if f not in shared
        ]
