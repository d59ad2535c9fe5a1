"""What to evaluate, and what comes of it for one model."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from terrain_classifier.evaluation.drive import Drive
from terrain_classifier.evaluation.export import Export
from terrain_classifier.evaluation.maps import Maps
from terrain_classifier.evaluation.recorder import Recorder
from terrain_classifier.evaluation.verdict import verdict
from terrain_classifier.sources.bags.topics import Choice


@dataclass(frozen=True)
class Job:
    """The topics are found if they are not named."""

    path: Path
    out: Path
    truth: str | None = None
    labels: str | None = None
    topics: Choice = field(default_factory=Choice)
    export: int = 0


@dataclass
class Run:
    model: str
    recorder: Recorder
    export: Export | None = None
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # Only a bag has these.
    drive: Drive | None = None
    maps: Maps | None = None
    bag_figures: dict[str, Any] = field(default_factory=dict)

    def figures(self) -> dict[str, Any]:
        figures = self.recorder.figures() | self.bag_figures
        return {"model": self.model, "verdict": verdict(figures), **figures, "warnings": self.warnings}
