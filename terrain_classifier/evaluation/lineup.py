"""Models side by side, whose classes may differ."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import yaml

from terrain_classifier.common.classes import TerrainClass
from terrain_classifier.common.files import locate, read_yaml
from terrain_classifier.common.settings import Settings
from terrain_classifier.methods.model import load_model
from terrain_classifier.sources.datasets.label_map import canonical


class Lineup:
    """`classes` has the first model's classes, then those that the others add.

    Every model is scored on all of them, so on the same pixels. A class that a model lacks counts against it.
    """

    def __init__(self, models: Sequence[str]) -> None:
        self._by_model = {model: load_model(model).manifest.classes for model in models}
        by_name: dict[str, TerrainClass] = {}
        for entry in (entry for classes in self._by_model.values() for entry in classes):
            by_name.setdefault(canonical(entry.name), entry)
        self.classes = tuple(by_name.values())

    def lacking(self, model: str) -> list[str]:
        own = {canonical(entry.name) for entry in self._by_model[model]}
        return [entry.name for entry in self.classes if canonical(entry.name) not in own]

    @contextmanager
    def fitted(self, settings: Settings) -> Iterator[Settings]:
        """Yield the settings without the costs, speeds and profile entries that are for other models' classes."""
        if not (lacking := self.lacking(settings.model)):
            yield settings
            return

        def without(table: dict[str, object]) -> dict[str, object]:
            return {name: value for name, value in table.items() if name not in lacking}

        changes = {"costs": without(dict(settings.costs)), "speeds": without(dict(settings.speeds))}
        source = locate(settings.profile, "config/profiles", ".yaml")
        content = read_yaml(source)
        with tempfile.TemporaryDirectory() as folder:
            if settings.profile != source.stem and isinstance(content.get("classes"), dict):  # a shipped one fits any
                profile = Path(folder, source.name)
                profile.write_text(yaml.safe_dump(content | {"classes": without(content["classes"])}))
                settings = settings.model_copy(update={"profile": str(profile)})
            yield settings.model_copy(update=changes)
