"""The map and the timeline of each model's run over a bag. They replace only what an earlier run wrote."""

from collections.abc import Sequence
from itertools import count
from pathlib import Path

from terrain_classifier.common.ledger import Ledger
from terrain_classifier.errors import InputError
from terrain_classifier.evaluation.maps import map_yaml
from terrain_classifier.evaluation.run import Run


def _names(number: int) -> tuple[str, str, str]:
    suffix = f"_{number + 1}" if number else ""
    return f"map{suffix}.png", f"map{suffix}.yaml", f"timeline{suffix}.csv"


def _present(folder: Path, number: int) -> list[str]:
    return [name for name in _names(number) if (folder / name).exists()]


def check_destination(folder: Path, models: int) -> None:
    """A map of the same name may be the user's own for Nav2, or one of ours that they have painted on."""
    ledger = Ledger(folder)
    for name in (name for number in range(models) for name in _present(folder, number)):
        if not ledger.is_unchanged(name):
            raise InputError(
                f"{folder} has a {name} that evaluate did not write, or that was changed since; "
                "move it away, or choose another --out"
            )


def write_drives(folder: Path, runs: Sequence[Run]) -> None:
    """Also delete those of an earlier run with more models, which the new report does not describe."""
    ledger = Ledger(folder)
    for number, run in enumerate(runs):
        if not (run.drive and run.maps):
            return
        names = _names(number)
        contents = run.maps.picture, map_yaml(run.maps, names[0]), run.drive.timeline.as_csv()
        for name, content in zip(names, contents, strict=True):
            if not ledger.write(name, content):
                raise InputError(f"{folder / name} was changed during the run, and was kept")
    for number in count(len(runs)):
        if not (stale := _present(folder, number)) or not all(map(ledger.is_unchanged, stale)):
            break
        for name in stale:
            (folder / name).unlink()
