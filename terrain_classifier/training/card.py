"""A model's card, from its manifest."""

from terrain_classifier.methods.model import Manifest


def _cell(text: object) -> str:
    """Keep a user's text from being read as Markdown or HTML."""
    return "".join(
        f"\\{character}" if character in "\\`*<>[]|" else character for character in " ".join(str(text).split())
    )


def model_card(name: str, manifest: Manifest) -> str:
    lines = [
        f"# {_cell(name)}",
        "",
        f"Method `{manifest.method}`. Classes: {', '.join(_cell(entry.name) for entry in manifest.classes)}.",
        "",
        "## Data",
        "",
        "Scores are on groups of frames held out of each source. Those frames also set the confidence's temperature.",
        "",
        "| Source | Frames | Held out | Accuracy | mIoU | Credit and licence |",
        "|---|---|---|---|---|---|",
    ]
    for source, entry in manifest.training.get("sources", {}).items():
        scores = manifest.scores.get(source, {})
        figures = [f"{scores[key]:.1f}" if key in scores else "" for key in ("accuracy", "miou")]
        lines.append(
            f"| {' | '.join(map(_cell, [source, entry['frames'], entry['held_out'], *figures, entry['credit']]))} |"
        )
    if changes := manifest.training.get("adaptations"):
        lines += [
            "",
            "## Adaptations",
            "",
            "The scores above are from before these.",
            "",
            *(f"- {_cell(c)}" for c in changes),
        ]
    return "\n".join([*lines, ""])
