"""What a study file may say, and the recipes that it spans."""

from collections.abc import Iterator
from itertools import product
from typing import Any, Literal

from pydantic import Field

from terrain_classifier.common.files import Document, locate, read_yaml, validate
from terrain_classifier.training.recipe import merged


def _word(key: str, value: Any) -> str:
    if isinstance(value, dict):
        return f"{key}={'+'.join(value)}"
    return f"{key.rpartition('.')[2]}={'+'.join(map(str, value)) if isinstance(value, list) else value}"


class Study(Document):
    """Each block of `grid` changes `base`. A list in a block holds alternatives, and all their combinations run."""

    base: dict[str, Any] = Field(default_factory=dict)
    grid: list[dict[str, Any]] = Field(min_length=1)
    splits: tuple[Literal["grouped", "random"], ...] = Field(("grouped",), min_length=1)
    repeats: int = Field(3, ge=1, le=100)
    test_share: float = Field(0.3, gt=0, le=0.5)
    sample: int | None = Field(None, ge=10)

    def candidates(self) -> Iterator[tuple[str, dict[str, Any]]]:
        """Yield the name and the content of each recipe."""
        for block in self.grid:
            for values in product(*(value if isinstance(value, list) else [value] for value in block.values())):
                changes = dict(zip(block, values, strict=True))
                words = [_word(key, value) for key, value in changes.items()]
                yield " ".join(words) or "base", merged(self.base, changes)


def read_study(name: str) -> Study:
    path = locate(name, "config/studies", ".yaml")
    return validate(Study, read_yaml(path), path)
