"""The command group."""

from pathlib import Path
from typing import Any

from terrain_classifier.common.libraries import naming_missing_libraries
from terrain_classifier.errors import TerrainError

with naming_missing_libraries():
    import click

    from terrain_classifier.cli import fitting, running
    from terrain_classifier.cli.options import EXISTING


class Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            with naming_missing_libraries():
                return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly on it
        except (TerrainError, OSError) as error:
            raise click.ClickException(str(error)) from error
        except MemoryError:
            raise click.ClickException("there is not enough memory for this input") from None


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
def main() -> None:
    """Classify the terrain in camera frames."""


@main.command("check-nav2")
@click.argument("params", type=EXISTING)
def check_nav2(params: Path) -> None:
    """Find the Nav2 settings that would ignore the terrain, erase obstacles or wipe the map."""
    from terrain_classifier.nav2.check import check_file

    findings = check_file(params)
    for finding in findings:
        click.echo(f"{finding}\n")
    if faults := sum(finding.is_fault for finding in findings):
        raise click.ClickException(f"{faults} to fix in {params}")
    click.echo(f"{params} is ready for the terrain")


for command in (
    running.classify,
    running.evaluate,
    running.benchmark,
    running.demo,
    fitting.train,
    fitting.adapt,
    fitting.compare,
):
    main.add_command(command)
