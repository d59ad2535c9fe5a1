"""How the robot would have driven, from a replay's ticks. It takes the same memory however long the bag is."""

import heapq
import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from terrain_classifier.common.diagnostics import Problem, Report
from terrain_classifier.common.limits import UNKNOWN
from terrain_classifier.evaluation.recorder import Picture, Thinned
from terrain_classifier.evaluation.replay import Labelled
from terrain_classifier.evaluation.timeline import Timeline
from terrain_classifier.overlay import Painter
from terrain_classifier.pipeline import TICK, Outputs, Pipeline

MOST_SLOWDOWNS = 60
UNSEEN_NAME, SHAPE_NAME = "unseen ground", "steps, drops or slopes"
PLACE = re.compile(r"( ahead| underfoot)?(, a moment ago)?$")
LOST = {Problem.NO_ODOMETRY, Problem.MAP_RESET}  # the robot's position does not follow from the one before


class Tick(NamedTuple):
    time: float  # s from the first image
    x: float
    y: float
    distance: float  # m driven
    cost: float  # the highest under the middle of the robot, as the map had it then; NaN on unseen ground
    gait: str
    speed: float


@dataclass(order=True)
class Slowdown:
    """Ticks in a row on which one cause held the speed below 100%."""

    loss: float  # s, against driving at full speed
    start: Tick = field(compare=False)
    reason: str = field(compare=False)
    frames: list[tuple[str, Labelled]] = field(compare=False)  # each camera's newest at the start, until drawn
    pictures: list[Picture] = field(compare=False, default_factory=list)
    seconds: float = field(compare=False, default=0)
    speed: float = field(compare=False, default=100)  # the lowest

    @property
    def cause(self) -> str:
        return PLACE.sub("", self.reason)

    def figures(self) -> dict[str, Any]:
        place = {"time": self.start.time, "distance": self.start.distance, "x": self.start.x, "y": self.start.y}
        return place | {"seconds": self.seconds, "speed": self.speed, "reason": self.reason}


def _ranked(amounts: Mapping[str, float], unit: float = 1) -> dict[str, float]:
    return {name: amount / unit for name, amount in sorted(amounts.items(), key=lambda item: -item[1]) if amount}


class Drive:
    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self.ticks, self.timeline = Thinned(), Timeline()
        self.problems: dict[tuple[Problem, str], tuple[int, Report]] = {}  # on how many ticks, and the last report
        self._paint, self._gaits = Painter(pipeline.classes), Counter(dict.fromkeys(pipeline.profile.gaits, 0))
        self._newest: dict[str, tuple[str, Labelled]] = {}  # by camera
        self._last: Tick | None = None
        self._count, self._speeds, self._is_placed = 0, 0.0, False
        self._metres, self._hazard_metres = defaultdict[str, float](float), defaultdict[str, float](float)  # by class
        self._seconds_by_cause, self._cost_metres = defaultdict[str, float](float), 0.0
        self._slowdown: Slowdown | None = None
        self._slowdowns: list[Slowdown] = []  # a heap of those that lost the most time
        self._slowdown_count = 0

    def see(self, name: str, frame: Labelled) -> None:
        self._newest[frame.camera.name] = name, frame

    def add(self, time: float, outputs: Outputs) -> None:
        advice, (x, y), last = outputs.advice, outputs.position.tolist(), self._last
        is_placed = LOST.isdisjoint(report.problem for report in outputs.reports) and bool(x or y)  # 0, 0 until known
        step = float(np.hypot(x - last.x, y - last.y)) if last and is_placed and self._is_placed else 0.0
        ground, cost, cause = self._ground(x, y)
        tick = Tick(time, x, y, step + (last.distance if last else 0), cost, advice.gait, advice.speed)
        self._last, self._is_placed = tick, is_placed
        self.ticks.offer(tick)
        self.timeline.add(time, outputs.position, advice)

        self._count, self._speeds = self._count + 1, self._speeds + advice.speed
        self._gaits[advice.gait] += 1
        self._metres[ground] += step
        self._cost_metres += step * float(np.nan_to_num(cost))
        self._hazard_metres[cause] += step * (cost >= self._pipeline.profile.hazard_cost)
        for report in outputs.reports:
            key = report.problem, report.sensor
            self.problems[key] = self.problems.get(key, (0,))[0] + 1, report
        self._follow_slowdown(tick, advice.reason)

    def slowdowns(self) -> list[Slowdown]:
        """Return the slowdowns in the order of time: all, or the `MOST_SLOWDOWNS` that lost the most."""
        self._end_slowdown()
        return sorted(self._slowdowns, key=lambda slowdown: slowdown.start.time)

    def share(self, ticks: int) -> float:
        return ticks / self._count

    def figures(self) -> dict[str, Any]:
        """Shares are in percent: those of gaits by time, and those of the track by distance."""
        slowdowns, metres = self.slowdowns(), sum(self._metres.values())
        seen = metres - self._metres[UNSEEN_NAME]
        return {
            "distance": metres,
            "mean_speed": self._speeds / self._count,
            "gait_shares": {gait: 100 * self.share(count) for gait, count in self._gaits.items()},
            "track": {
                "mean_cost": self._cost_metres / seen if seen > 1e-6 else None,
                "hazard_cost": self._pipeline.profile.hazard_cost,
                "class_shares": _ranked(self._metres, metres / 100),
                "hazard_shares": _ranked(self._hazard_metres, metres / 100),
            },
            "slow_seconds": _ranked(self._seconds_by_cause),
            "slowdown_count": self._slowdown_count,
            "slowdowns": [slowdown.figures() for slowdown in slowdowns],
        }

    def _ground(self, x: float, y: float) -> tuple[str, float, str]:
        """Return the main class under the middle of the robot, the highest cost there, and what costs that much.

        It comes from the map, since the advice says "unknown" whenever a sensor is late.
        """
        settings, profile = self._pipeline.settings, self._pipeline.profile
        radius = max(settings.footprint_radius / 2, settings.resolution)
        cells = self._pipeline.cloud(2 * radius)
        cells = cells[(np.hypot(cells["x"] - x, cells["y"] - y) <= radius) & (cells["label"] != UNKNOWN)]
        if not len(cells):
            return UNSEEN_NAME, np.nan, UNSEEN_NAME
        worst = cells[cells["cost"].argmax()]
        is_shape = bool(self._pipeline.range_sensors) and profile.costs[worst["label"]] < profile.hazard_cost
        cause = SHAPE_NAME if is_shape else profile.names[worst["label"]]
        return profile.names[np.bincount(cells["label"]).argmax()], float(worst["cost"]), cause

    def _follow_slowdown(self, tick: Tick, reason: str) -> None:
        if self._slowdown and (tick.speed >= 100 or PLACE.sub("", reason) != self._slowdown.cause):
            self._end_slowdown()
        if tick.speed < 100:
            self._slowdown = slowdown = self._slowdown or Slowdown(0, tick, reason, list(self._newest.values()))
            slowdown.loss += TICK * (1 - tick.speed / 100)
            slowdown.seconds, slowdown.speed = slowdown.seconds + TICK, min(slowdown.speed, tick.speed)
            self._seconds_by_cause[slowdown.cause] += TICK

    def _end_slowdown(self) -> None:
        if not (slowdown := self._slowdown):
            return
        self._slowdown, self._slowdown_count = None, self._slowdown_count + 1
        has_room = len(self._slowdowns) < MOST_SLOWDOWNS
        if has_room or slowdown > self._slowdowns[0]:
            for name, frame in slowdown.frames:
                slowdown.pictures.append(Picture.of(name, self._paint(frame.rgb, frame.result.labels)))
            slowdown.frames = []
            (heapq.heappush if has_room else heapq.heapreplace)(self._slowdowns, slowdown)
