"""Progress bars, on a terminal only."""

from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")


def progress(items: Iterable[T], description: str, unit: str, total: int | None = None, done: int = 0) -> Iterable[T]:
    return tqdm(items, description, total, leave=False, unit=unit, disable=None, initial=done, delay=0.3)
