"""The reports' figures, as PNG."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle
from matplotlib.patheffects import withStroke

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.classes import UNKNOWN_NAME, TerrainClass
from terrain_classifier.common.limits import UNKNOWN
from terrain_classifier.evaluation.drive import Tick
from terrain_classifier.geometry.grid import Grid
from terrain_classifier.overlay import palette
from terrain_classifier.policy.costs import UNSEEN

STYLE: Any = {"text.parse_math": False, "font.size": 9}  # a `$` in a class's name is text
UNSEEN_STYLE: Any = {"facecolor": "0.96", "edgecolor": "0.82", "hatch": "////", "linewidth": 0}


@contextmanager
def _drawing(file: io.BytesIO, width: float, height: float) -> Iterator[Figure]:
    with matplotlib.rc_context(STYLE):
        figure = Figure((width, height), layout="constrained")
        yield figure
        figure.savefig(file, format="png", dpi=110)


def _draw_cells(axes: Axes, grid: Grid, values: Array, *colours: Any, **scale: float) -> Any:
    """Cells that are masked or transparent show the hatched background, which is like no class's colour."""
    (left, bottom), (rows, columns) = grid.origin, grid.values.shape
    extent = left, left + columns * grid.resolution, bottom, bottom + rows * grid.resolution
    axes.set(xlabel=f"x in {grid.frame_id}, m", ylabel="y, m")
    axes.add_patch(Rectangle((0, 0), 1, 1, transform=axes.transAxes, zorder=-1, **UNSEEN_STYLE))
    options: Any = {"origin": "lower", "extent": extent, "interpolation": "nearest", **scale}
    return axes.imshow(values, *colours, **options)


def _draw_path(axes: Axes, path: Array) -> None:
    axes.plot(*path.T, color="navy", linewidth=0.8, path_effects=[withStroke(linewidth=1.4, foreground="white")])
    axes.plot(*path[-1], "o", color="navy", markeredgecolor="white")


def _draw_map(axes: Axes, grid: Grid, path: Array) -> None:
    costs = np.ma.masked_equal(grid.values, UNSEEN)
    image = _draw_cells(axes, grid, costs, "RdYlGn_r", vmin=0, vmax=100)
    _draw_path(axes, path)
    axes.figure.colorbar(image, label="cost (hatched is unseen)" if costs.mask.any() else "cost", shrink=0.8)


def _draw_classes(axes: Axes, grid: Grid, labels: Array, classes: Sequence[TerrainClass], path: Array) -> None:
    colours = palette(classes)
    _draw_cells(axes, grid, np.dstack([colours[labels], np.uint8(255) * (labels != UNKNOWN)]))
    _draw_path(axes, path)
    present = [label for label in np.unique(labels) if label != UNKNOWN]
    keys = [*(Patch(facecolor=colours[label] / 255, edgecolor="0.5") for label in present), Patch(**UNSEEN_STYLE)]
    names = [*(classes[label].name for label in present), "no label"]
    axes.legend(keys, names, loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)


def _panel(grid: Grid, width: float) -> tuple[float, float]:
    """Return the inches that a map takes with its key, at this width."""
    rows, columns = grid.values.shape
    return width, float(np.clip((width - 1.8) * rows / columns + 0.9, 2.6, 7))


def map_plot(grid: Grid, labels: Array, classes: Sequence[TerrainClass], path: Array) -> bytes:
    """Draw the map by class and by cost: side by side or, if it is long and flat, one above the other."""
    is_flat = grid.values.shape[1] > 2.5 * grid.values.shape[0]
    _, height = _panel(grid, 12 if is_flat else 6)
    with _drawing(file := io.BytesIO(), 12, height * (1 + is_flat)) as figure:
        by_class, by_cost = figure.subplots(1 + is_flat, 2 - is_flat)
        _draw_classes(by_class, grid, labels, classes, path)
        _draw_map(by_cost, grid, path)
        by_class.set_title("By class")
        by_cost.set_title("By cost")
    return file.getvalue()


def height_plot(grid: Grid, heights: Array) -> bytes:
    with _drawing(file := io.BytesIO(), *_panel(grid, 8)) as figure:
        low, high = np.nanpercentile(heights, [1, 98])
        image = _draw_cells(figure.add_subplot(), grid, heights, "viridis", vmin=low, vmax=max(high, low + 0.3))
        figure.colorbar(image, label="height, m (hatched is unseen)", shrink=0.8, extend="both")
    return file.getvalue()


def track_plot(ticks: Sequence[Tick], slowdowns: Sequence[Tick], hazard_cost: int) -> bytes:
    """Draw the cost under the robot and the allowed speed against the distance driven, and number the slowdowns."""
    with _drawing(file := io.BytesIO(), 12, 4) as figure:
        cost, speed = figure.subplots(2, 1, sharex=True)
        metres, costs, speeds = np.array([(tick.distance, tick.cost, tick.speed) for tick in ticks]).T
        cost.fill_between(metres, 0, 100, where=np.isnan(costs), step="mid", label="unseen", **UNSEEN_STYLE)
        cost.axhspan(hazard_cost, 100, color="tab:red", alpha=0.12, linewidth=0, label="hazard")
        cost.plot(metres, costs, ".-", color="navy", markersize=3)
        cost.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
        cost.set(ylabel="cost under the robot", ylim=(-3, 100))
        speed.step(metres, speeds, where="post", color="navy")
        for number, start in enumerate(slowdowns, 1):
            place = start.distance, start.speed
            speed.annotate(str(number), place, (0, -9 - 8 * (number % 2)), textcoords="offset points", fontsize=7)
        speed.set(xlabel="metres driven", ylabel="allowed speed, %", ylim=(-10, 105), xlim=(0, max(metres[-1], 1)))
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


def timeline_plot(classes: Sequence[TerrainClass], shares: Array, ticks: Sequence[Tick], gaits: Sequence[str]) -> bytes:
    """Draw the classes in view, and below them the gait and the speed."""
    with _drawing(file := io.BytesIO(), 12, 5) as figure:
        view, gait, speed = figure.subplots(3, 1, sharex=True, height_ratios=[3, 1, 1])
        shown = np.flatnonzero(shares[:, 1:].max(axis=0) > 0.005)
        names = np.array([*(entry.name for entry in classes), UNKNOWN_NAME])[shown]
        colours = palette(classes)[[*range(len(classes)), UNKNOWN]][shown] / 255
        layers = view.stackplot(shares[:, 0], 100 * shares[:, 1 + shown].T, colors=colours)
        view.legend(layers[::-1], names[::-1], loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
        view.set(ylabel="share of the view, %", ylim=(0, 100))
        times, *_, chosen, speeds = zip(*ticks, strict=True)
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
