"""Self-contained HTML reports, with the same figures beside them as JSON."""

import base64
import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import yaml

from terrain_classifier.common.files import replacing
from terrain_classifier.evaluation import plots
from terrain_classifier.evaluation.evaluate import Run
from terrain_classifier.geometry.grid import Grid
from terrain_classifier.policy.costs import UNSEEN
from terrain_classifier.sensors.pictures import encode_picture


def _data_url(picture: bytes) -> str:
    return f"data:image/{'png' if picture[1:4] == b'PNG' else 'jpeg'};base64,{base64.b64encode(picture).decode()}"


def write_page(folder: Path, name: str, figures: dict[str, Any], **pictures: Any) -> Path:
    """Write NAME.html from its template, and NAME.json. If either fails, neither changes."""
    environment = jinja2.Environment(loader=jinja2.PackageLoader(__package__), autoescape=True)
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
    recorder = run.recorder
    pictures: dict[str, Any] = {"samples": recorder.samples, "worst": recorder.worst}
    if run.ticks:
        gaits = list(figures["gait_shares"])
        pictures["timeline"] = plots.timeline_plot(recorder.classes, np.array(recorder.shares), run.ticks, gaits)
    if run.ground_overview:
        pictures["map"] = plots.map_plot(run.ground_overview, np.array([tick[1:3] for tick in run.ticks]))
        if run.heights is not None:
            pictures["heights"] = plots.height_plot(run.ground_overview, run.heights)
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


def write_map(path: Path, grid: Grid) -> None:
    """Write a grid for Nav2's `map_server`. In its `raw` mode a pixel is the cost, and 255 is unknown."""
    picture = path.with_suffix(".png")
    content = {
        "image": picture.name,
        "mode": "raw",
        "resolution": grid.resolution,
        "origin": [*(round(value, 6) for value in grid.origin), 0.0],
        "negate": 0,
        "occupied_thresh": 0.65,
        "free_thresh": 0.25,
    }
    with replacing(path) as text, replacing(picture) as pixels:
        pixels.write_bytes(encode_picture(grid.values[::-1].view(np.uint8), ".png"))
        text.write_text(yaml.safe_dump(content, default_flow_style=None, sort_keys=False))


def write_drives(folder: Path, runs: Sequence[Run]) -> None:
    """Write each bag run's map and timeline. Those of a second model are map_2 and timeline_2."""
    for number, run in enumerate(runs, 1):
        suffix = f"_{number}" * (number > 1)
        if run.timeline and run.costmap:
            nothing = replace(run.costmap, values=np.full((1, 1), UNSEEN, np.int8))
            write_map(folder / f"map{suffix}.yaml", run.ground or nothing)
            run.timeline.save(folder / f"timeline{suffix}.csv")


def export_frames(folder: Path, run: Run) -> list[Path]:
    """Write the frames most worth labelling. One that is there already may have been labelled, and is kept."""
    paths = []
    for _, name, rgb in run.recorder.worth_labelling.values():
        paths.append(folder / f"{name.replace('/', '_')}.jpg")
        if not paths[-1].exists():
            with replacing(paths[-1]) as scratch:
                scratch.write_bytes(encode_picture(rgb, ".jpg"))
    return paths
