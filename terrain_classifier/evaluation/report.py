"""Self-contained HTML reports, with the same figures beside them as JSON."""

import base64
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from terrain_classifier.common.files import replacing
from terrain_classifier.evaluation import plots
from terrain_classifier.evaluation.run import Run
from terrain_classifier.evaluation.verdict import LEAST_DISTANCE


def _data_url(picture: bytes) -> str:
    return f"data:image/{'png' if picture[1:4] == b'PNG' else 'jpeg'};base64,{base64.b64encode(picture).decode()}"


def write_page(folder: Path, name: str, figures: dict[str, Any], **pictures: Any) -> Path:
    """Write NAME.html from its template, and NAME.json. If either fails, neither changes."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__), autoescape=True, undefined=jinja2.ChainableUndefined
    )
    environment.filters |= {
        "data_url": _data_url,
        "figure": lambda x: f"{x:.1f}" if isinstance(x, int | float) else "–",
    }
    html = environment.get_template(f"{name}.html").render(figures | pictures)
    with replacing(folder / f"{name}.html") as page, replacing(folder / f"{name}.json") as data:
        page.write_text(html, "utf-8", "replace")
        data.write_text(json.dumps(figures, indent=1) + "\n")
    return folder / f"{name}.html"


def _pictures(run: Run, figures: dict[str, Any]) -> dict[str, Any]:
    recorder, drive, maps = run.recorder, run.drive, run.maps
    pictures: dict[str, Any] = {"samples": recorder.samples, "worst": recorder.worst}
    if drive and maps:
        gaits, slowdowns = list(figures["gait_shares"]), drive.slowdowns()
        pictures["slowdowns"] = [slowdown.pictures for slowdown in slowdowns]
        pictures["timeline"] = plots.timeline_plot(recorder.classes, np.array(recorder.shares), drive.ticks, gaits)
        if figures["distance"] >= LEAST_DISTANCE:
            starts = [slowdown.start for slowdown in slowdowns]
            pictures["track"] = plots.track_plot(drive.ticks, starts, figures["track"]["hazard_cost"])
        if overview := maps.overview:
            path = np.array([(tick.x, tick.y) for tick in drive.ticks])
            pictures["map"] = plots.map_plot(overview.costs, overview.labels, recorder.classes, path)
            if np.isfinite(overview.heights).any():
                pictures["heights"] = plots.height_plot(overview.costs, overview.heights)
    if figures["scores"]:
        pictures["calibration"] = plots.calibration_plot(figures["scores"]["calibration"])
    return pictures


def write_report(folder: Path, source: Path, runs: Sequence[Run]) -> Path:
    models = [run.figures() for run in runs]
    pictures = [_pictures(run, figures) for run, figures in zip(runs, models, strict=True)]
    categories = list(dict.fromkeys(name for model in models if model["scores"] for name in model["scores"]["iou"]))
    return write_page(
        folder, "report", {"input": str(source), "models": models}, pictures=pictures, categories=categories
    )
