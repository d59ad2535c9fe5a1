"""The commands that fit models: train, adapt and compare."""

from pathlib import Path
from typing import Any

import click

from terrain_classifier.cli import options
from terrain_classifier.cli.options import EXISTING, FOLDER, MODEL_HELP, assignments


@click.command()
@click.argument("recipe_name", metavar="RECIPE")
@click.argument("data", type=EXISTING)
@click.option("--out", type=FOLDER, required=True, help="The new model's folder.")
@options.labels_option
@click.option("--unlabelled", type=EXISTING, metavar="FOLDER", help="More photos, for the teacher to label.")
@click.option("--seed", type=int, help="In place of the recipe's.")
@click.option(
    "--set", "changes", multiple=True, metavar="KEY=VALUE", help="Change the recipe, as in network.steps=500."
)
@click.option("--work", type=FOLDER, help="Where to keep checkpoints; by default OUT.work.")
@options.overwrite_option
def train(
    recipe_name: str,
    data: Path,
    out: Path,
    labels: str | None,
    unlabelled: Path | None,
    seed: int | None,
    changes: tuple[str, ...],
    work: Path | None,
    overwrite: bool,
) -> None:
    """Train a model from a recipe: a file, or a shipped one such as dca_svm. Run it again to resume."""
    from terrain_classifier.methods.model import check_destination, save_model
    from terrain_classifier.training import train as training
    from terrain_classifier.training.card import model_card
    from terrain_classifier.training.corpus import read_corpus
    from terrain_classifier.training.recipe import read_recipe
    from terrain_classifier.training.sites import fitted_to, with_unlabelled

    check_destination(out, overwrite)
    recipe = read_recipe(recipe_name, assignments(changes) | ({} if seed is None else {"seed": seed}))
    recipe = fitted_to(recipe, data, labels)
    if unlabelled:
        recipe = with_unlabelled(recipe, unlabelled)
    frames = read_corpus(data, recipe, options.warn)
    model = training.train(frames, recipe, work or Path(f"{out.resolve()}.work"))
    save_model(model, model_card(out.resolve().name, model.manifest), out, overwrite)
    for source, scores in model.manifest.scores.items():
        click.echo(f"{source}, held out: accuracy {scores['accuracy']:.1f}%, mIoU {scores['miou']:.1f}")
    click.echo(f"Wrote {out}")


@click.command()
@click.argument("data", metavar="[BAG_OR_FOLDER]...", type=EXISTING, nargs=-1)
@click.option("--out", type=FOLDER, required=True, help="The new model's folder. OUT.report gets the page of changes.")
@click.option("--model", help=MODEL_HELP)
@click.option(
    "--add",
    type=EXISTING,
    metavar="YAML",
    help="New classes, with their costs. One without labels is known by its description.",
)
@click.option(
    "--truth", "truths", multiple=True, help="A bag's labels: a topic, a folder of masks or polygons, or time spans."
)
@options.labels_option
@options.topic_options
@click.option("--no-teacher", is_flag=True, help="Learn from labels and the drive alone, without PyTorch.")
@options.settings_options
@options.overwrite_option
def adapt(
    data: tuple[Path, ...],
    out: Path,
    model: str | None,
    add: Path | None,
    truths: tuple[str, ...],
    labels: str | None,
    no_teacher: bool,
    params: Path | None,
    changes: tuple[str, ...],
    overwrite: bool,
    **topics: Any,
) -> None:
    """Learn a site from bags, video or photos, with or without labels. Or give a model a new class."""
    from terrain_classifier.evaluation.changes import write_changes
    from terrain_classifier.methods.model import MANIFEST, check_destination, load_model, save_model
    from terrain_classifier.sources.bags.topics import Choice
    from terrain_classifier.training.adapting.adapt import adapt_model
    from terrain_classifier.training.adapting.reading import Inputs
    from terrain_classifier.training.card import model_card
    from terrain_classifier.training.describing.descriptions import read_new_classes

    if not (data or add):
        raise click.UsageError("give a bag or a folder of photos, or --add, or both")
    check_destination(out, overwrite)
    settings, name = options.read_settings(params, changes, model=model), out.resolve().name
    inputs = Inputs(data, truths, labels, Choice(**topics))
    added = read_new_classes(add) if add else {}
    may_copy = not (out / MANIFEST).exists()  # an unchanged copy must not replace an adapted model
    result = adapt_model(load_model(settings.model), inputs, added, settings, options.warn, not no_teacher, may_copy)
    click.echo("\n".join(result.notes))
    if result.model:
        save_model(result.model, model_card(name, result.model.manifest), out, overwrite)
        click.echo(f"Wrote {out}")
    if result.lesson:
        report = Path(f"{out.resolve()}.report")
        click.echo(f"Wrote {write_changes(report, name, result.lesson, result.notes, settings.min_confidence)}")
    if not result.model:
        raise click.ClickException(
            "no model was written. Label more images, and check that any labels are right and agree with each other"
        )


@click.command()
@click.argument("data", type=EXISTING)
@click.option("--study", default="default", show_default=True, help="The grid of recipes: a file, or a shipped one.")
@click.option(
    "--out",
    type=FOLDER,
    default="comparison",
    show_default=True,
    help="Where to write the report, best.yaml and the cache.",
)
@click.option(
    "--budget",
    type=click.FloatRange(0, min_open=True),
    default=33,
    show_default=True,
    help="Milliseconds a frame for the best recipe.",
)
@options.labels_option
def compare(data: Path, study: str, out: Path, budget: float, labels: str | None) -> None:
    """Train and score a grid of recipes on a data set. Run it again to resume."""
    from terrain_classifier.evaluation.comparison import compare as comparison
    from terrain_classifier.evaluation.comparison.study import read_study

    figures = comparison.compare(data, labels, read_study(study), out, budget, options.warn)
    for row in figures["recipes"]:
        scores = [f"{name} {score['mean']:.1f} ± {score['spread']:.1f}" for name, score in row["scores"].items()]
        click.echo(
            f"{row['name']}: {', '.join(scores)}" + (f", {row['milliseconds']:.1f} ms" if row["milliseconds"] else "")
        )
    if figures["best"]:
        click.echo(f"Best within {budget:g} ms: {figures['best']}, in {out / 'best.yaml'}")
    click.echo(f"Wrote {out / 'comparison.html'}")
