"""The commands that run a model: classify, evaluate, benchmark and demo."""

import re
from pathlib import Path
from typing import Any

import click

from terrain_classifier.cli import options
from terrain_classifier.cli.options import EXISTING, FOLDER, MODEL_HELP, read_settings, warn


@click.command()
@click.argument("source", metavar="INPUT", type=EXISTING)
@click.option("--out", type=FOLDER, required=True, help="Where to write labels/, overlays/ and classes.json.")
@click.option("--model", help=MODEL_HELP)
@options.confidence_option
@options.image_option
@click.option("--threads", type=int, help="Threads that classify a frame.")
@click.option("--no-overlays", is_flag=True, help="Write the labels only.")
def classify(source: Path, out: Path, image: str | None, no_overlays: bool, **given: Any) -> None:
    """Label a photo, a folder, a video or a bag."""
    from terrain_classifier.evaluation.labelling import label_frames
    from terrain_classifier.methods.classifier import Classifier

    settings = read_settings(**given)
    classifier = Classifier.load(settings.model, settings.threads, settings.min_confidence)
    done, failed = label_frames(classifier, source, image, out, not no_overlays, warn)
    click.echo(f"Labelled {done} frames into {out}")
    if failed:
        raise click.ClickException(f"{failed} could not be read")


def _floors(_context: Any, _option: Any, texts: tuple[str, ...]) -> dict[str, float]:
    matches = [re.fullmatch(r"(?:(.+)=)?(\d+\.?\d*)", text.strip()) for text in texts]
    if not all(matches):
        raise click.BadParameter("write a percentage, or NAME=PERCENTAGE")
    return {match[1] or "miou": float(match[2]) for match in matches if match}


@click.command()
@click.argument("source", metavar="BAG_OR_DATA", type=EXISTING)
@click.option(
    "--out", type=FOLDER, default="report", show_default=True, help="Where to write the report, map and timeline."
)
@click.option("--model", "models", multiple=True, help=f"{MODEL_HELP} Repeat it to compare.")
@options.truth_option
@options.labels_option
@click.option(
    "--at-least",
    multiple=True,
    callback=_floors,
    metavar="[NAME=]PERCENT",
    help="Fail below this mIoU, accuracy or IoU of a class.",
)
@click.option(
    "--export",
    type=click.IntRange(0, 100),
    default=0,
    metavar="N",
    help="Write the N frames most worth labelling to to_label/, with the model's guess to correct in LabelMe.",
)
@options.confidence_option
@options.topic_options
@options.settings_options
def evaluate(
    source: Path,
    out: Path,
    models: tuple[str, ...],
    at_least: dict[str, float],
    min_confidence: float | None,
    params: Path | None,
    changes: tuple[str, ...],
    truth: str | None,
    labels: str | None,
    export: int,
    **topics: Any,
) -> None:
    """Replay a bag, score a data set, or pick photos to label, and write a report."""
    from terrain_classifier.evaluation import evaluate as evaluation
    from terrain_classifier.evaluation.drive_files import check_destination, write_drives
    from terrain_classifier.evaluation.report import write_report
    from terrain_classifier.evaluation.run import Job
    from terrain_classifier.sources.bags.bag import bag_files
    from terrain_classifier.sources.bags.topics import Choice

    everyone = [
        read_settings(params, changes, model=model, min_confidence=min_confidence) for model in models or [None]
    ]
    if bag_files(source):
        check_destination(out, len(everyone))
    runs = evaluation.evaluate(Job(source, out, truth, labels, Choice(**topics), export), everyone)
    for note in runs[0].notes:
        click.echo(note)
    for run in runs:
        _show_run(run.figures())
    click.echo(f"Wrote {write_report(out, source, runs)}")
    write_drives(out, runs)
    if chosen := runs[0].export:
        written, kept = chosen.write()
        click.echo(f"Wrote {written} frames to {chosen.folder}" + f", and kept {kept} that were there" * bool(kept))
    if failures := [failure for run in runs for failure in evaluation.shortfalls(run.figures(), at_least)]:
        raise click.ClickException("; ".join(failures))


def _show_run(figures: dict[str, Any]) -> None:
    for warning in figures["warnings"]:
        warn(warning)
    scores, unknown = figures["scores"], figures["class_shares"]["unknown"]
    scored = f", accuracy {scores['accuracy']:.1f}%, mIoU {scores['miou']:.1f}" if scores else ""
    click.echo(f"{figures['model']}: {figures['frames']} frames, {unknown:.1f}% unknown{scored}")
    for line in figures["verdict"][:-1]:  # the last repeats the scores
        click.echo(f"  {line}")


@click.command()
@click.option("--model", "models", multiple=True, help="A model to time; both shipped ones by default.")
@click.option("--size", default="640x480", show_default=True, help="The frames' width and height.")
@click.option("--encoding", default="rgb8", show_default=True, help="A ROS image encoding, jpeg or png.")
@click.option("--frames", type=click.IntRange(6), default=120, show_default=True, help="How many frames to time.")
@options.settings_options
def benchmark(
    models: tuple[str, ...], size: str, encoding: str, frames: int, params: Path | None, changes: tuple[str, ...]
) -> None:
    """Time each stage on this machine."""
    from terrain_classifier.common.limits import check_image_size
    from terrain_classifier.evaluation.benchmark import time_range_stages, time_stages

    if not (sides := re.fullmatch(r"(\d*[02468])[x×](\d*[02468])", size.lower())):
        raise click.BadParameter("write even numbers, such as 1280x720", param_hint="--size")
    shape = int(sides[1]), int(sides[2])
    check_image_size(*shape)
    everyone = [read_settings(params, changes, model=model) for model in models or ("cnn_forest", "dca_svm")]
    for settings in everyone:
        stages = time_stages(settings, shape, encoding.lower(), frames)
        _show_stages(f"{settings.model}, {size} {encoding}, milliseconds a frame", stages)
    for sensor, title in (("depth", "A 640x480 depth image"), ("points", "A lidar scan of 128x1024 points")):
        _show_stages(f"{title}, milliseconds", time_range_stages(everyone[0], sensor, frames // 3))


def _show_stages(title: str, stages: dict[str, float]) -> None:
    click.echo(title)
    for stage, milliseconds in (stages | {"total": sum(stages.values())}).items():
        click.echo(f"  {stage:24}{milliseconds:7.2f}")


@click.command()
@click.option("--out", type=FOLDER, default="demo", show_default=True, help="Where to write the picture and the bag.")
@click.option("--model", help=MODEL_HELP)
@click.option("--scene", default="flat", help="flat (the default), kerb, ditch, stairs, ramp, hills or side_slope.")
@options.settings_options
def demo(out: Path, scene: str, **given: Any) -> None:
    """Play a simulated drive through the pipeline, and draw the result."""
    from terrain_classifier.evaluation.demo import DISCLAIMER, run_demo

    bag = run_demo(out, read_settings(**given), scene)
    click.echo(f"Wrote {out / 'demo.png'} and the bag {bag}")
    click.echo(DISCLAIMER)
