"""A robot installs only the node's libraries, so whatever needs more must say what to install."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def naming_missing_libraries() -> Iterator[None]:
    """For a program's outermost shell: end it with advice, and not a traceback."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise SystemExit(
            f"Error: this needs the Python module {error.name}, which is not installed. "
            "In the package's source folder, run: pip install -r requirements.txt"
        ) from None
