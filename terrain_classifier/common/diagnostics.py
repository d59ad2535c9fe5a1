"""What can be wrong while the pipeline runs. docs/troubleshooting.md has the fix for each."""

from collections.abc import Callable
from enum import Enum
from typing import NamedTuple

from terrain_classifier.errors import CalibrationError, GeometryError, NoCalibrationError, NotYetError

SHOWN_FOR = 1.1  # s after the last report


class Problem(Enum):
    """From the gravest down. The value is the text that diagnostics show."""

    BAD_IMAGE = "bad image"
    INFERENCE_STOPPED = "inference stopped"
    NO_CAMERA = "no camera"
    BAD_RANGE = "bad range"
    NO_RANGE = "no range"
    BAD_CALIBRATION = "bad calibration"
    BAD_TRANSFORM = "bad transform"
    NO_CALIBRATION = "no calibration"
    NO_TRANSFORM = "no transform"
    FROZEN_VIEW = "frozen view"
    BLIND_VIEW = "blind view"
    COVERED_LENS = "covered lens"
    SHORT_SIGHT = "short sight"
    NO_ODOMETRY = "no odometry"
    BAD_MAP = "bad map"
    NO_MAP = "no map"
    NOT_LOCALISED = "not localised"
    BAD_PLAN = "bad plan"
    MAP_RESET = "map reset"
    GREY_IMAGE = "grey image"
    PAUSED = "paused"

    @staticmethod
    def of(error: GeometryError) -> "Problem":
        if isinstance(error, NotYetError):
            return Problem.NO_CALIBRATION if isinstance(error, NoCalibrationError) else Problem.NO_TRANSFORM
        return Problem.BAD_CALIBRATION if isinstance(error, CalibrationError) else Problem.BAD_TRANSFORM


class Report(NamedTuple):
    problem: Problem
    detail: str
    sensor: str  # its name; empty for what concerns the whole node

    def __str__(self) -> str:
        return f"{self.problem.value}: {self.detail}"


class Diagnostics:
    """A problem shows for as long as it keeps being reported, so nothing has to clear it."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock
        self._reports: dict[tuple[Problem, str], tuple[float, Report]] = {}

    def report(self, problem: Problem, detail: object, sensor: str = "") -> None:
        self._reports[problem, sensor] = self._clock(), Report(problem, str(detail), sensor)

    def current(self) -> list[Report]:
        """Return what is wrong now, the gravest first."""
        now = self._clock()
        shown = [report for time, report in self._reports.values() if 0 <= now - time <= SHOWN_FOR]
        return sorted(shown, key=lambda report: list(Problem).index(report.problem))
