"""A CSV of time spans and the ground ahead during each: the quickest way to label a bag."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from terrain_classifier.errors import InputError
from terrain_classifier.sources.datasets.sample import Annotation
from terrain_classifier.sources.tables import read_table

COLUMNS = {"start": "start|begin|from", "end": "end|stop|to|until", "class": "class|label|ground|terrain|surface"}
TIME = re.compile(r"(?:(?:(\d+):)?(\d+):)?(\d+\.?\d*(?:e[-+]?\d+)?|\.\d+)\s*s?")
EPOCH = 1e8  # s; a time beyond this is a clock's, and not counted from the bag's start

# The ground ahead: the middle two fifths of the image, from 65% to 90% of its height, which is above most bumpers.
AHEAD = np.zeros((20, 20), np.uint8)
AHEAD[13:18, 6:14] = 1


@dataclass(frozen=True)
class Span:
    start: float
    end: float
    label: str
    line: int


def _seconds(text: str) -> float:
    match = TIME.fullmatch(text.lower().replace(",", "."))
    if not match or not (seconds := 3600 * float(match[1] or 0) + 60 * float(match[2] or 0) + float(match[3])) < 1e11:
        raise ValueError(f"'{text}' is not a time; write seconds, such as 12.5, or 1:02.5")
    return seconds


def _parse(rows: dict[int, list[str]]) -> list[Span]:
    spans: list[Span] = []
    for line, (start, end, label) in rows.items():
        is_units = not spans and all(re.fullmatch(r"\W*(s|sec|seconds)?\W*", time) and time for time in (start, end))
        if is_units:
            continue
        try:
            spans.append(Span(_seconds(start), _seconds(end), label, line))
            if not label or spans[-1].start >= spans[-1].end:
                raise ValueError("a span needs a class, and an end after its start")
        except ValueError as error:
            raise ValueError(f"line {line}: {error}") from None
    if not spans:
        raise ValueError("there are no spans below the header")
    return spans


class Spans:
    def __init__(self, path: Path) -> None:
        try:
            self.spans = sorted(_parse(read_table(path, COLUMNS)), key=lambda span: span.start)
        except ValueError as error:
            raise InputError(f"{path}: {error}") from error
        for index, span in enumerate(self.spans):
            for earlier in self.spans[:index]:
                if span.start < earlier.end and span.label != earlier.label:
                    raise InputError(f"{path}: lines {earlier.line} and {span.line} give two classes to one time")

    def at(self, time: float, start_of_bag: float) -> Span | None:
        moments = round(time - start_of_bag, 6), time
        return next((span for span in self.spans if span.start <= moments[span.start > EPOCH] < span.end), None)


def ground_ahead(span: Span) -> Annotation:
    return Annotation(AHEAD, [None, span.label])
