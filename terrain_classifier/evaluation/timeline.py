"""A row for every tick of a replay."""

import csv
import tempfile

from terrain_classifier.common.arrays import Array
from terrain_classifier.policy.gait import Advice

COLUMNS = "time", "x", "y", "underfoot", "ahead", "gait", "speed", "reason"


def _text(cell: str) -> str:
    """Keep a spreadsheet from taking a user's name for a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


class Timeline:
    """The rows wait on disk, so a long replay takes no more memory."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile("w+", newline="", encoding="utf-8")  # noqa: SIM115 (closed by `as_csv`)
        self._rows = csv.writer(self._file)
        self._rows.writerow(COLUMNS)

    def add(self, time: float, position: Array, advice: Advice) -> None:
        numbers = (f"{value:.3f}" for value in (time, *position))
        names = map(_text, (advice.underfoot, advice.ahead, advice.gait))
        self._rows.writerow([*numbers, *names, f"{advice.speed:g}", _text(advice.reason)])

    def as_csv(self) -> bytes:
        with self._file as rows:
            rows.seek(0)
            return rows.read().encode()
