"""Diagnostics and logs."""

import math
import time
from collections import deque
from collections.abc import Mapping

from diagnostic_msgs.msg import DiagnosticStatus, KeyValue
from rclpy.node import Node

from terrain_classifier.common.diagnostics import Problem, Report
from terrain_classifier.policy.gait import Advice

PERIOD = 1.0  # s between diagnostics while nothing changes
LOG_PERIOD = 30.0  # s between log lines about one problem
SETTLING = 2.0  # s after activation in which missing inputs are normal, and not logged
WINDOW = 2.0  # s over which rate and latency are averaged
GRAVE = {
    Problem.BAD_IMAGE,
    Problem.INFERENCE_STOPPED,
    Problem.NO_CAMERA,
    Problem.BAD_RANGE,
    Problem.NO_RANGE,
    Problem.BAD_CALIBRATION,
    Problem.BAD_TRANSFORM,
    Problem.FROZEN_VIEW,
}


class Health:
    def __init__(self, node: Node, cameras: dict[str, str]) -> None:
        """`cameras` gives each one's topic by its name."""
        self._node, self._cameras = node, cameras
        self._images: deque[tuple[str, float, float]] = deque(maxlen=1000)  # camera, when it was labelled, and latency
        self._logged: dict[tuple[Problem, str], float] = {}
        self._started, self._reported, self._last = time.monotonic(), -math.inf, set[tuple[Problem, str]]()

    def count(self, camera: str, received: float) -> None:
        now = time.monotonic()
        self._images.append((camera, now, now - received))

    def statuses(self, reports: list[Report], advice: Advice, dropped: Mapping[str, int]) -> list[DiagnosticStatus]:
        """Log new problems. If statuses are due, return the node's and, with several cameras, one for each."""
        now, several = time.monotonic(), len(self._cameras) > 1
        named = [self._named(report) for report in reports]
        current = {(report.problem, report.sensor): report for report in named}
        for key, report in current.items():
            if now - self._started > SETTLING and now - self._logged.get(key, -math.inf) > LOG_PERIOD:
                self._logged[key] = now
                self._node.get_logger().warning(str(report))
        if current.keys() == self._last and now - self._reported < 0.95 * PERIOD:
            return []
        self._reported, self._last = now, set(current)

        name = self._node.get_fully_qualified_name().lstrip("/")
        statuses = [self._status(name, list(self._cameras), named, dropped)]
        statuses[0].values.append(KeyValue(key="slowed by", value=advice.reason))
        for camera in self._cameras if several else ():
            own = [report for report in reports if report.sensor == camera]
            statuses.append(self._status(f"{name}: {camera}", [camera], own, dropped))
        return statuses

    def _named(self, report: Report) -> Report:
        """Say which sensor a report is about, unless it is the only camera or the report says so itself."""
        is_plain = not report.sensor or [report.sensor] == list(self._cameras) or report.problem == Problem.NO_RANGE
        return report if is_plain else report._replace(detail=f"{report.sensor}: {report.detail}")

    def _status(
        self, name: str, cameras: list[str], reports: list[Report], dropped: Mapping[str, int]
    ) -> DiagnosticStatus:
        since = time.monotonic() - WINDOW
        latencies = [latency for camera, done, latency in self._images.copy() if done > since and camera in cameras]
        values = [
            ("rate (Hz)", f"{len(latencies) / WINDOW:.1f}"),
            ("latency (ms)", f"{1e3 * sum(latencies) / len(latencies):.1f}" if latencies else ""),
            ("dropped frames", str(sum(dropped[camera] for camera in cameras))),
            *((report.problem.value, report.detail) for report in reports),
        ]
        level = DiagnosticStatus.WARN if reports else DiagnosticStatus.OK
        return DiagnosticStatus(
            level=DiagnosticStatus.ERROR if any(report.problem in GRAVE for report in reports) else level,
            name=name,
            hardware_id=", ".join(self._cameras[camera] for camera in cameras),
            message="; ".join(map(str, reports)) or "ok",
            values=[KeyValue(key=key, value=value) for key, value in values],
        )
