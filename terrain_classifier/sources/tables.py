"""CSV files, as people and spreadsheets save them."""

import csv
import io
import re
import unicodedata
from collections.abc import Mapping
from pathlib import Path

from terrain_classifier.errors import InputError

UNIT = re.compile(r"[\s_]*(time|seconds|sec|[\s_]s|[(\[].*)*\s*$")  # after a column's name


def _places(row: list[str], columns: Mapping[str, str]) -> list[int] | None:
    names = [UNIT.sub("", cell.strip().lower()) for cell in row]
    found = [[n for n, name in enumerate(names) if re.fullmatch(words, name)] for words in columns.values()]
    return [places[0] for places in found] if all(found) else None


def _rows(text: str, columns: Mapping[str, str]) -> dict[int, list[str]]:
    for delimiter in ",;\t":
        reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
        if places := next(filter(None, (_places(row, columns) for row in reader)), None):
            rows = ((reader.line_num, [row[n].strip() if n < len(row) else "" for n in places]) for row in reader)
            return {line: cells for line, cells in rows if "".join(cells).strip("`")}
    raise ValueError(f"no row names the columns {', '.join(columns)}")


def read_table(path: Path, columns: Mapping[str, str]) -> dict[int, list[str]]:
    """Return the cells of these columns, by line. `columns` has a pattern for the words that may head each."""
    try:
        return _rows(unicodedata.normalize("NFKC", path.read_text("utf-8-sig")), columns)
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8; save it as CSV UTF-8") from None
    except (OSError, ValueError, csv.Error) as error:
        raise InputError(f"{path}: {error}") from error
