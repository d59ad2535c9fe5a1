"""Diagnostics and logs."""

import math
import time
from collections import deque

from diagnostic_msgs.msg import DiagnosticStatus, KeyValue
from rclpy.node import Node

from terrain_classifier.common.diagnostics import Problem

PERIOD = 1.0  # s between diagnostics while nothing changes
LOG_PERIOD = 30.0  # s between log lines about one problem
SETTLING = 2.0  # s after activation in which missing inputs are normal, and not logged
WINDOW = 2.0  # s over which rate and latency are averaged
GRAVE = {
    Problem.BAD_IMAGE,
    Problem.INFERENCE_STOPPED,
    Problem.NO_CAMERA,
    Problem.BAD_CALIBRATION,
    Problem.BAD_TRANSFORM,
}


class Health:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._frames: deque[tuple[float, float]] = deque(maxlen=1000)  # when each was labelled, and how long that took
        self._logged: dict[Problem, float] = {}
        self._started, self._reported, self._last = time.monotonic(), -math.inf, set[Problem]()

    def count_frame(self, received: float) -> None:
        now = time.monotonic()
        self._frames.append((now, now - received))

    def status(self, problems: dict[Problem, str], dropped: int) -> DiagnosticStatus | None:
        """Log new problems, and return a status if one is due."""
        now = time.monotonic()
        for problem, detail in problems.items():
            if now - self._started > SETTLING and now - self._logged.get(problem, -math.inf) > LOG_PERIOD:
                self._logged[problem] = now
                self._node.get_logger().warning(f"{problem.value}: {detail}")
        if problems.keys() == self._last and now - self._reported < 0.95 * PERIOD:
            return None
        self._reported, self._last = now, set(problems)

        latencies = [latency for done, latency in self._frames.copy() if now - done < WINDOW]
        values = {
            "rate (Hz)": f"{len(latencies) / WINDOW:.1f}",
            "latency (ms)": f"{1e3 * sum(latencies) / len(latencies):.1f}" if latencies else "",
            "dropped frames": str(dropped),
            **{problem.value: detail for problem, detail in problems.items()},
        }
        level = DiagnosticStatus.WARN if problems else DiagnosticStatus.OK
        return DiagnosticStatus(
            level=DiagnosticStatus.ERROR if GRAVE & problems.keys() else level,
            name=self._node.get_fully_qualified_name().lstrip("/"),
            hardware_id=self._node.resolve_topic_name("image"),
            message="; ".join(f"{problem.value}: {detail}" for problem, detail in problems.items()) or "ok",
            values=[KeyValue(key=key, value=value) for key, value in values.items()],
        )
