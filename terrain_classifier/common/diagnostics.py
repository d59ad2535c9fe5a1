"""What can be wrong while the pipeline runs. docs/troubleshooting.md has the fix for each."""

from collections.abc import Callable
from enum import Enum

SHOWN_FOR = 1.1  # s after the last report


class Problem(Enum):
    """From the gravest down. The value is the text that diagnostics show."""

    BAD_IMAGE = "bad image"
    INFERENCE_STOPPED = "inference stopped"
    NO_CAMERA = "no camera"
    BAD_CALIBRATION = "bad calibration"
    BAD_TRANSFORM = "bad transform"
    NO_CALIBRATION = "no calibration"
    NO_TRANSFORM = "no transform"
    BLIND_VIEW = "blind view"
    NO_ODOMETRY = "no odometry"
    BAD_MAP = "bad map"
    NO_MAP = "no map"
    BAD_PLAN = "bad plan"
    MAP_RESET = "map reset"
    GREY_IMAGE = "grey image"
    PAUSED = "paused"


class Problems:
    """A problem shows for as long as it keeps being reported, so nothing has to clear it."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock
        self._reports: dict[Problem, tuple[float, str]] = {}

    def report(self, problem: Problem, detail: object) -> None:
        self._reports[problem] = self._clock(), str(detail)

    def current(self) -> dict[Problem, str]:
        now, reports = self._clock(), self._reports
        return {
            kind: reports[kind][1] for kind in Problem if kind in reports and 0 <= now - reports[kind][0] <= SHOWN_FOR
        }
