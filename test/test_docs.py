"""The reference pages are held to the code."""

import ast
import json
import re
import shlex
from pathlib import Path

import click
import pytest

from terrain_classifier.cli.main import main
from terrain_classifier.common import limits
from terrain_classifier.common.diagnostics import Problem
from terrain_classifier.common.files import validate
from terrain_classifier.common.settings import Settings, is_live
from terrain_classifier.evaluation.comparison.study import read_study
from terrain_classifier.evaluation.comparison.zero_shot import ZeroShot
from terrain_classifier.training import recipe

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("models/*/README.md"))]


def rows(page, heading):
    """Return the cells of each table row under a heading that starts with code."""
    section = (ROOT / "docs" / page).read_text("utf-8").split(f"# {heading}\n")[1].split("\n## ")[0]
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in section.splitlines() if line.startswith("| `")]


def code(cell):
    return re.findall("`([^`]+)`", cell)


def test_parameters():
    expected = []
    for name, field in Settings.model_fields.items():
        bounds = " to ".join(f"{getattr(b, end):g}" for b in field.metadata for end in ("ge", "le") if hasattr(b, end))
        expected.append(
            [f"`{name}`", f"`{json.dumps(field.default)}`", bounds, "yes" * is_live(name), field.description]
        )
    assert rows("reference.md", "Parameters") == expected


def test_commands():
    documented = {code(row[0])[0].split()[0]: code(row[2]) for row in rows("reference.md", "Commands")}
    assert documented == {
        name: [p.opts[0] for p in c.params if isinstance(p, click.Option)] for name, c in main.commands.items()
    }


@pytest.mark.parametrize(
    ("name", "section"),
    [("classify", ("reference.md", "Launch arguments")), ("demo", ("nav2.md", "Try it in the simulator"))],
)
def test_launch_arguments(name, section):
    tree = ast.parse((ROOT / f"launch/{name}.launch.py").read_text())
    tables = [
        node.value
        for node in tree.body
        if isinstance(node, ast.Assign) and isinstance(node.value, ast.Dict) and node.targets[0].id != "SERVERS"
    ]
    documented = {name for row in rows(*section) for name in code(row[0])}
    assert documented == {key.value for table in tables for key in table.keys}


def test_every_diagnostic_has_its_fix():
    assert {code(row[0])[0] for row in rows("troubleshooting.md", "Troubleshooting")} >= {p.value for p in Problem}


def test_limits():
    text = (ROOT / "docs/reference.md").read_text("utf-8")
    for figure in (
        f"{limits.MAX_IMAGE_PIXELS // 10**6} megapixels; at least {limits.MIN_IMAGE_SIDE} pixels",
        f"{limits.MAX_MAP_CELLS // 10**6} million cells",
        f"{limits.MAX_POINTS // 10**6} million points",
        f"| {limits.MAX_CLASSES} |",
        f"| {limits.MAX_MODEL_BYTES // 2**20} MB |",
    ):
        assert figure in text


def test_every_key_of_a_recipe_is_explained():
    keys = {
        key
        for part in (recipe.Recipe, recipe.Augment, recipe.Network, recipe.Head, recipe.Fusion, recipe.Words)
        for key in part.model_fields
    }
    assert keys <= set(code((ROOT / "docs/training.md").read_text("utf-8").replace("```", "")))


@pytest.mark.parametrize("path", sorted(ROOT.glob("config/studies/*.yaml")), ids=lambda path: path.stem)
def test_the_shipped_studies_are_valid(path):
    candidates = list(read_study(path.stem).candidates())
    assert len(dict(candidates)) == len(candidates) > 5
    for name, content in ((name, recipe.resolved(content)) for name, content in candidates):
        validate(ZeroShot if content["method"] == "joint_embedding" else recipe.Recipe, content, name)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere_and_commands_exist(page):
    text = page.read_text("utf-8")
    assert text.startswith("# ")
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        path = page.parent / (target or page.name)
        assert path.exists() and (not anchor or f"# {anchor.replace('-', ' ')}\n" in path.read_text("utf-8").lower())
    for line in re.findall(r"^terrain-classifier (.*)", text, re.MULTILINE):
        name, *words = shlex.split(line, comments=True)
        assert {word for word in words if word.startswith("--")} <= {
            o for p in main.commands[name].params for o in p.opts
        }
