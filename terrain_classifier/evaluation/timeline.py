"""A row for every tick of a replay."""

import csv
import shutil
import tempfile
from pathlib import Path

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.files import replacing
from terrain_classifier.policy.gait import Advice

COLUMNS = "time", "x", "y", "underfoot", "ahead", "gait", "speed", "reason"


def _text(cell: str) -> str:
    """Keep a spreadsheet from taking a user's name for a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


class Timeline:
    """The rows wait on disk, so a long bag takes no more memory."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile("w+", newline="", encoding="utf-8")  # noqa: SIM115 (closed by `save`)
        self._rows = csv.writer(self._file)
        self._rows.writerow(COLUMNS)

    def add(self, time: float, position: Array, advice: Advice) -> None:
        numbers = (f"{value:.3f}" for value in (time, *position))
        names = map(_text, (advice.underfoot, advice.ahead, advice.gait))
        self._rows.writerow([*numbers, *names, f"{advice.speed:g}", _text(advice.reason)])

    def save(self, path: Path) -> None:
        with self._file as rows, replacing(path) as scratch, scratch.open("w", newline="", encoding="utf-8") as file:
            rows.seek(0)
            shutil.copyfileobj(rows, file)
