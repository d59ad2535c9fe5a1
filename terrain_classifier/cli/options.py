"""What the commands share. Heavy libraries are imported inside the commands, so that `--help` is instant."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

if TYPE_CHECKING:
    from terrain_classifier.common.settings import Settings

F = TypeVar("F", bound=Callable[..., Any])

EXISTING = click.Path(exists=True, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)
MODEL_HELP = "cnn_forest (the default), dca_svm, or a model folder."

image_option = click.option("--image", metavar="TOPIC", help="The camera's topic, if a bag has several.")
labels_option = click.option("--labels", metavar="MAP", help="A label map: a YAML file, or a shipped one such as rugd.")
truth_option = click.option("--truth", help="A bag's true labels: a topic, a folder of masks, or a CSV of time spans.")
confidence_option = click.option("--min-confidence", type=float, help="Below this a patch is unknown; 0 labels all.")
overwrite_option = click.option("--overwrite", is_flag=True, help="Replace the model in the --out folder.")


TOPIC_OPTIONS = (
    click.option(
        "--image", "images", multiple=True, metavar="TOPIC", help="A camera's topic; by default every calibrated one."
    ),
    click.option(
        "--camera-info",
        "camera_infos",
        multiple=True,
        metavar="TOPIC",
        help="The calibration's topic, if it is not beside the camera's. Give one for each camera.",
    ),
    click.option("--imu", metavar="TOPIC", help="The IMU's topic, if a bag has several."),
    click.option("--odom", metavar="TOPIC", help="An odometry topic, in place of /tf's. A bag's only one is found."),
    click.option(
        "--depth", multiple=True, metavar="TOPIC", help="A depth camera's topic. A bag's only range topic is found."
    ),
    click.option("--points", multiple=True, metavar="TOPIC", help="A point cloud's topic."),
    click.option("--no-range", is_flag=True, help="Leave out the bag's depth or lidar."),
)


def topic_options(command: F) -> F:
    """Add an option for each field of a bag's `Choice`."""
    for option in reversed(TOPIC_OPTIONS):
        command = option(command)
    return command


def settings_options(command: F) -> F:
    command = click.option("--set", "changes", multiple=True, metavar="NAME=VALUE", help="Change one setting.")(command)
    return click.option("--params", type=EXISTING, help="The node's parameter file.")(command)


def assignments(changes: Iterable[str]) -> dict[str, str]:
    pairs = [change.partition("=") for change in changes]
    if wrong := [name for name, equals, _ in pairs if not equals]:
        raise click.BadParameter(f"write NAME=VALUE, not '{wrong[0]}'", param_hint="--set")
    return {name.strip().removesuffix(":"): value.strip() for name, _, value in pairs}


def read_settings(params: Path | None = None, changes: Iterable[str] = (), **options: Any) -> "Settings":
    """Lay `--set` over the parameter file, and the options that were given over both."""
    from terrain_classifier.common.settings import Settings, read_parameters

    given = {name: value for name, value in options.items() if value is not None}
    return Settings().changed((read_parameters(params) if params else {}) | assignments(changes) | given)


def warn(text: str) -> None:
    click.echo(f"Warning: {text}", err=True)
