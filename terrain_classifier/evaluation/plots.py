"""The reports' figures, as PNG."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.classes import UNKNOWN_NAME, TerrainClass
from terrain_classifier.common.limits import UNKNOWN
from terrain_classifier.geometry.grid import Grid
from terrain_classifier.overlay import palette
from terrain_classifier.policy.costs import UNSEEN

STYLE: Any = {"text.parse_math": False, "font.size": 9}  # a `$` in a class's name is text


@contextmanager
def _drawing(file: io.BytesIO, width: float, height: float) -> Iterator[Figure]:
    with matplotlib.rc_context(STYLE):
        figure = Figure((width, height), layout="constrained")
        yield figure
        figure.savefig(file, format="png", dpi=110)


def _draw_cells(axes: Axes, grid: Grid, values: Array, colours: str, low: float, high: float) -> Any:
    (left, bottom), (rows, columns) = grid.origin, grid.values.shape
    extent = left, left + columns * grid.resolution, bottom, bottom + rows * grid.resolution
    axes.set(facecolor="0.85", xlabel=f"x in {grid.frame_id}, m", ylabel="y, m")
    return axes.imshow(values, colours, vmin=low, vmax=high, origin="lower", extent=extent, interpolation="nearest")


def _draw_map(axes: Axes, grid: Grid, path: Array) -> None:
    costs = np.ma.masked_equal(grid.values, UNSEEN)
    image = _draw_cells(axes, grid, costs, "RdYlGn_r", 0, 100)
    axes.plot(*path.T, color="navy", linewidth=1.5)
    axes.plot(*path[-1], "o", color="navy")
    axes.figure.colorbar(image, label="cost (grey is unseen)" if costs.mask.any() else "cost", shrink=0.8)


def map_plot(grid: Grid, path: Array) -> bytes:
    with _drawing(file := io.BytesIO(), 8, 5.5) as figure:
        _draw_map(figure.add_subplot(), grid, path)
    return file.getvalue()


def height_plot(grid: Grid, heights: Array) -> bytes:
    with _drawing(file := io.BytesIO(), 8, 5.5) as figure:
        low, high = np.nanpercentile(heights, [1, 98])
        image = _draw_cells(figure.add_subplot(), grid, heights, "viridis", low, max(high, low + 0.3))
        figure.colorbar(image, label="height, m (grey is unseen)", shrink=0.8, extend="both")
    return file.getvalue()


def demo_plot(rgb: Array, overlay: Array, grid: Grid, path: Array) -> bytes:
    with _drawing(file := io.BytesIO(), 14, 4.3) as figure:
        figure.suptitle("A simulated drive: it shows the pipeline, and says nothing of accuracy on real ground")
        *pictures, costs = figure.subplots(1, 3)
        for axes, picture, title in zip(pictures, (rgb, overlay), ("Camera", "Labels"), strict=True):
            axes.imshow(picture)
            axes.set_title(title)
            axes.axis("off")
        _draw_map(costs, grid, path)
        costs.set_title("Costmap and driven path")
    return file.getvalue()


def timeline_plot(classes: Sequence[TerrainClass], shares: Array, ticks: Sequence[Any], gaits: Sequence[str]) -> bytes:
    """Draw the classes in view, and below them the gait and the speed."""
    with _drawing(file := io.BytesIO(), 10, 5) as figure:
        view, gait, speed = figure.subplots(3, 1, sharex=True, height_ratios=[3, 1, 1])
        shown = np.flatnonzero(shares[:, 1:].max(axis=0) > 0.005)
        names = np.array([*(entry.name for entry in classes), UNKNOWN_NAME])[shown]
        colours = palette(classes)[[*range(len(classes)), UNKNOWN]][shown] / 255
        layers = view.stackplot(shares[:, 0], 100 * shares[:, 1 + shown].T, colors=colours)
        view.legend(layers[::-1], names[::-1], loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
        view.set(ylabel="share of the view, %", ylim=(0, 100))
        times, _, _, chosen, speeds = zip(*ticks, strict=True)
        gait.step(times, [gaits.index(name) for name in chosen], where="post")
        gait.set_yticks(range(len(gaits)), gaits)
        speed.step(times, speeds, where="post")
        speed.set(xlabel="seconds from the first image", ylabel="speed, %", ylim=(0, 105))
    return file.getvalue()


def calibration_plot(calibration: dict[str, list[float]]) -> bytes:
    with _drawing(file := io.BytesIO(), 4, 3.6) as figure:
        axes = figure.add_subplot(xlabel="confidence, %", ylabel="accuracy, %", xlim=(0, 103), ylim=(0, 103))
        axes.plot([0, 100], [0, 100], "--", color="0.6")
        sizes = 10 + 300 * np.array(calibration["pixels"]) / max(sum(calibration["pixels"]), 1)
        axes.scatter(calibration["confidence"], calibration["accuracy"], sizes)
    return file.getvalue()


def trade_off_plot(
    milliseconds: Sequence[float], accuracy: Sequence[float], spread: Sequence[float], budget: float
) -> bytes:
    """Draw each recipe, by its number in the table."""
    with _drawing(file := io.BytesIO(), 8, 5) as figure:
        axes = figure.add_subplot(
            xlabel="milliseconds a 640x480 frame, on one core", ylabel="accuracy, %", xscale="log"
        )
        axes.xaxis.set(major_formatter="{x:g}", minor_formatter="")
        axes.errorbar(milliseconds, accuracy, spread, fmt="o", capsize=2)
        axes.axvline(budget, linestyle="--", color="0.5")
        for number, point in enumerate(zip(milliseconds, accuracy, strict=True), 1):
            axes.annotate(str(number), point, (4, 4), textcoords="offset points")
    return file.getvalue()
