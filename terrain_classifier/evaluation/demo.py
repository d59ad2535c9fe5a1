"""The simulated drive through the pipeline, as a picture."""

import tempfile
from pathlib import Path

import numpy as np

from terrain_classifier.common.files import replacing
from terrain_classifier.common.overlay import Painter
from terrain_classifier.common.progress import progress
from terrain_classifier.common.settings import Settings
from terrain_classifier.evaluation.plots import demo_plot
from terrain_classifier.evaluation.replay import Labelled, Replay
from terrain_classifier.methods.model import load_model
from terrain_classifier.policy.grids import whole_grid
from terrain_classifier.sources.bags.bag import Bag
from terrain_classifier.sources.bags.topics import side_topics
from terrain_classifier.sources.simulation.drive import IMAGE_TOPIC, drive, write_bag
from terrain_classifier.sources.simulation.world import World

SHOWN_FRAME = 58  # the turn has begun, and the box is in view


def run_demo(out: Path, settings: Settings) -> None:
    """Write `demo.png`, and the bag `simulated_drive` unless there is one."""
    classes, path = load_model(settings.model).manifest.classes, []
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out, prefix=".partial-") as scratch:
        recording = Path(scratch, "simulated_drive")
        write_bag(recording, progress(drive(World(), [entry.name for entry in classes]), "simulating", "message"))
        with Bag(recording) as bag:
            replay = Replay(bag, IMAGE_TOPIC, side_topics(bag, IMAGE_TOPIC, settings), settings)
            for item in replay:
                path.append(replay.pipeline.motion.position)
                if isinstance(item, Labelled) and item.moment.number <= SHOWN_FRAME:
                    shown = item
        if not (out / recording.name).exists():
            recording.rename(out / recording.name)
    mapper = replay.pipeline.mapper
    grid = whole_grid(mapper.terrain, mapper.frame) or replay.pipeline.grid(settings.costmap_size)
    with replacing(out / "demo.png") as picture:
        picture.write_bytes(
            demo_plot(shown.rgb, Painter(classes)(shown.rgb, shown.result.labels), grid, np.array(path[5:]))
        )
