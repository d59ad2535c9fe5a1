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
