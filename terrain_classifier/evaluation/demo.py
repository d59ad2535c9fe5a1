"""The simulated drive through the pipeline, as a picture."""

import tempfile
from pathlib import Path

import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.files import replacing
from terrain_classifier.common.progress import progress
from terrain_classifier.common.settings import Settings
from terrain_classifier.evaluation.maps import overview
from terrain_classifier.evaluation.plots import demo_plot
from terrain_classifier.evaluation.replay import Labelled, Replay
from terrain_classifier.geometry.grid import Grid
from terrain_classifier.methods.model import load_model
from terrain_classifier.overlay import Painter
from terrain_classifier.sources.bags.bag import Bag
from terrain_classifier.sources.bags.topics import Choice, wire
from terrain_classifier.sources.simulation.drive import IMAGE_TOPIC, drive, write_bag
from terrain_classifier.sources.simulation.scene import read_scene
from terrain_classifier.sources.simulation.world import World

SHOWN_TIME = 5.8  # s; the turn has begun, and the box is in view
DISCLAIMER = "The drive is simulated: it shows the pipeline, and says nothing of accuracy on real ground."


def record_drive(folder: Path, world: World, settings: Settings) -> Path:
    names = [entry.name for entry in load_model(settings.model).manifest.classes]
    write_bag(folder / "simulated_drive", progress(drive(world, names), "simulating", "message"))
    return folder / "simulated_drive"


def write_picture(target: Path, rgb: Array, overlay: Array, grid: Grid, path: Array) -> None:
    with replacing(target) as picture:
        picture.write_bytes(demo_plot(rgb, overlay, grid, path))


def run_demo(out: Path, settings: Settings, scene: str) -> Path:
    """Write `demo.png`, and the drive as a bag unless there is one. Return the bag's path."""
    out.mkdir(parents=True, exist_ok=True)
    path = []
    with tempfile.TemporaryDirectory(dir=out, prefix=".partial-") as scratch:
        recording = record_drive(Path(scratch), World(read_scene(scene)), settings)
        with Bag(recording) as bag:
            replay = Replay(bag, wire(bag, Choice((IMAGE_TOPIC,)), settings), settings)
            for item in replay:
                if not isinstance(item, Labelled):
                    path.append(item.position)
                elif item.moment.time - item.moment.start <= SHOWN_TIME + 1e-3:
                    shown = item
        kept = out / (recording.name if scene == "flat" else f"{recording.name}_{Path(scene).stem}")
        if not kept.exists():
            recording.rename(kept)
    pipeline = replay.pipeline
    area = pipeline.mapped_area()
    grid = overview(pipeline, area).costs if area else pipeline.grid(settings.costmap_size)
    overlay = Painter(pipeline.classes)(shown.rgb, shown.result.labels)
    write_picture(out / "demo.png", shown.rgb, overlay, grid, np.array(path))
    return kept
