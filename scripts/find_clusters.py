#!/usr/bin/env python3
"""Cluster the teacher's features on photos, and draw contact sheets from which to name the clusters.

It writes OUT/clusters.npy and OUT/sheet_N.png. Name the clusters in OUT/clusters.yaml, as docs/training.md shows.
"""

from pathlib import Path

import click
import numpy as np
from PIL import Image

from terrain_classifier.training.corpus import read_unlabelled
from terrain_classifier.training.network.clusters import contact_sheets, fit_centres
from terrain_classifier.training.network.tokens import teacher_tokens
from terrain_classifier.training.recipe import Labelling


@click.command(help=__doc__)
@click.argument("folders", nargs=-1, required=True, type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--out", required=True, type=click.Path(file_okay=False, path_type=Path))
@click.option("--count", default=288, show_default=True, type=click.IntRange(2))
@click.option("--teacher", default=Labelling().teacher, show_default=True)
def main(folders: tuple[Path, ...], out: Path, count: int, teacher: str) -> None:
    if (out / "clusters.npy").exists():
        raise click.UsageError(f"{out} already holds clusters, whose names would no longer fit; choose another folder")
    frames = [frame for folder in folders for frame in read_unlabelled(folder, 1, folder.name)]
    grids = teacher_tokens(teacher, frames, out / "teacher")
    centres = fit_centres(grids, count, seed=0)
    np.save(out / "clusters.npy", centres)
    for number, sheet in enumerate(contact_sheets(frames, grids, centres, seed=0)):
        Image.fromarray(sheet).save(out / f"sheet_{number}.png")


if __name__ == "__main__":
    main()
