"""The files in which a data set names its classes."""

import json
import os
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from terrain_classifier.common.files import read_yaml
from terrain_classifier.errors import InputError, SettingsError
from terrain_classifier.sources.datasets.label_map import canonical, mask_codes
from terrain_classifier.sources.datasets.sample import Named
from terrain_classifier.sources.datasets.shapes import reading
from terrain_classifier.sources.tables import read_table

SPLIT = re.compile(r"(?i)(train|training|val|valid|validation|test|testing|default)\d*")
PART = re.compile(r"(?i)(jpeg)?images|imgs?|labels|masks|annotations|segmentation(class|object)\w*|obj_\w+_data")
NAME_FILES = (
    "labelmap.txt",  # CVAT
    "label_colors.txt",
    "obj.names",
    "class_names.txt",  # LabelMe
    "label_names.txt",
    "_classes.csv",  # Roboflow
    "_darknet.labels",
    "classes.json",  # classify
    "classes.txt",
    "labels.txt",
)
COLOUR = r"(?P<colour>\d+[ ,]+\d+[ ,]+\d+)"
CVAT_LINE = rf"(?P<name>[^:]+?)\s*:\s*{COLOUR}?\s*:[^:]*:.*"
LINES = rf"{COLOUR}\s+(?P<name>.+)", r"(?P<index>\d+)\s*[,;:\s]\s*(?P<name>.+)", r"(?P<name>.+)"
COLUMNS = {"Pixel Value": "pixel value|index|id", "Class": "class|name|label"}
UNLABELLED = {"255", "65535", "0,0,0", "224,224,192"}  # the last is PASCAL VOC's border


@dataclass(frozen=True)
class Legend:
    path: Path
    names: dict[str, str]  # by index, and by colour where the file has colours

    def name(self, code: str) -> str | None:
        """Name a mask's value or a shape's number."""
        spellings = mask_codes(code)
        if name := next((self.names[spelling] for spelling in spellings if spelling in self.names), None):
            return Named.of(name, code)
        if UNLABELLED.intersection(spellings):
            return None
        if "," in spellings[-1] and not any("," in known for known in self.names):
            return code  # the file says nothing of colours, so a label map must
        raise InputError(f"it has the label {spellings[-1]}, which {self.path} does not name")


def _listed_names(text: str) -> dict[str, str]:
    lines = [line for line in map(str.strip, text.splitlines()) if line and not line.startswith(("#", "```"))]
    lines = lines[lines[:1] == ["__ignore__"] :]  # LabelMe's list starts with it, as −1
    if any(line.count(":") >= 3 for line in lines):
        pattern = CVAT_LINE
    else:
        pattern = next(pattern for pattern in LINES if all(re.fullmatch(pattern, line) for line in lines))
    names: dict[str, str] = {}
    for index, line in enumerate(lines):
        if not (match := re.fullmatch(pattern, line)):
            raise InputError(f"'{line}' is not of the form name:red,green,blue::")
        codes = match.groupdict().get("index", str(index)), match.groupdict().get("colour")
        names |= {canonical(code): match["name"] for code in codes if code}
    return names


def _tabled_names(path: Path) -> dict[str, str]:
    rows = read_table(path, COLUMNS)
    with reading(path, "as a table of classes"):
        return {f"{float(index.replace(',', '.')):g}": name for index, name in rows.values()}


def read_legend(path: Path) -> Legend | None:
    """Return None for a YAML or JSON file that lists no names."""
    if path.suffix == ".csv":
        return Legend(path, _tabled_names(path))
    if path.suffix not in (".yaml", ".yml", ".json"):
        with reading(path, "UTF-8 text with a class on each line"):
            return Legend(path, _listed_names(path.read_text("utf-8-sig")))
    with reading(path, "as a list of classes"):
        names = json.loads(path.read_bytes()) if path.suffix == ".json" else read_yaml(path).get("names")
    entries = dict(enumerate(names)) if isinstance(names, list) else names if isinstance(names, dict) else {}
    if not entries or not all(isinstance(name, str) and str(index).isdigit() for index, name in entries.items()):
        return None
    return Legend(path, {canonical(str(index)): name for index, name in entries.items()})


def _legend_in(folder: Path) -> Legend | None:
    for path in [*(folder / name for name in NAME_FILES), *sorted(folder.glob("[!.]*.y*ml"))]:
        try:
            if path.is_file() and (legend := read_legend(path)):
                return legend
        except SettingsError:
            if path.stem in ("data", "dataset"):  # any other YAML file may be about something else
                raise
    return None


class Legends:
    """Finds the class-name file nearest to a label file, inside the data set that `folder` is, or is a part of."""

    def __init__(self, folder: Path) -> None:
        self._root = Path(os.path.abspath(folder))
        while SPLIT.fullmatch(self._root.name) or PART.fullmatch(self._root.name):
            self._root = self._root.parent
        self._legend_in = cache(_legend_in)

    def of(self, path: Path) -> Legend | None:
        folders = (folder for folder in Path(os.path.abspath(path)).parents if folder.is_relative_to(self._root))
        return next(filter(None, map(self._legend_in, folders)), None)
