"""The files in which a data set names its classes."""

import json
import os
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from terrain_classifier.common.files import read_yaml
from terrain_classifier.errors import InputError, SettingsError
from terrain_classifier.sources.datasets.label_map import IGNORE, canonical, mask_codes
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
    "data.yaml",  # Ultralytics
    "data.yml",
    "dataset.yaml",
    "dataset.yml",
)
YAML = ".yaml", ".yml"
COLOUR = r"(?P<colour>\d+[ ,]+\d+[ ,]+\d+)"
CVAT_LINE = rf"(?P<name>[^:]+?)\s*:\s*{COLOUR}?\s*:[^:]*:.*"
LINES = rf"{COLOUR}\s+(?P<name>.+)", r"(?P<index>\d+)\s*[,;:\s]\s*(?P<name>.+)", r"(?P<name>.+)"
COLUMNS = {"Pixel Value": "pixel value|index|id", "Class": "class|name|label"}
BLACK = "0,0,0"
UNLABELLED = {"255", "65535", BLACK, "224,224,192"}  # the last is PASCAL VOC's border


@dataclass(frozen=True)
class Legend:
    path: Path
    names: dict[str, str]  # by index, and by colour where the file has colours

    def name(self, code: str) -> str | None:
        """Name a mask's value or a shape's number."""
        spellings, has_colours = mask_codes(code), any("," in known for known in self.names)
        if has_colours and spellings[0] == BLACK:  # CVAT's background, even where its list starts with another class
            spellings = [BLACK]
        if name := next((self.names[spelling] for spelling in spellings if spelling in self.names), None):
            return Named.of(name, code)
        if UNLABELLED.intersection(spellings):
            return None
        if "," in spellings[-1] and not has_colours:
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
        for code in map(canonical, filter(None, codes)):
            if names.setdefault(code, match["name"]) != match["name"]:  # two classes of one colour
                names[code] += f" or {match['name']}"
    return names


def _tabled_names(path: Path) -> dict[str, str]:
    rows = read_table(path, COLUMNS)
    with reading(path, "as a table of classes"):
        return {f"{float(index.replace(',', '.')):g}": name for index, name in rows.values()}


def _numbered_names(names: object) -> dict[str, str]:
    """Read a list of names, names by number or numbers by name. Anything else gives none."""
    entries = dict(enumerate(names)) if isinstance(names, list) else names if isinstance(names, dict) else {}
    for pairs in (entries.items(), [(index, name) for name, index in entries.items()]):
        if all(isinstance(name, str) and str(index).isdigit() for index, name in pairs):
            return {canonical(str(index)): str(name) for index, name in pairs}
    return {}


def _ultralytics_names(path: Path) -> dict[str, str]:
    """Its `label_mapping` leads from a mask's values to the numbers in `names`."""
    content = read_yaml(path)
    names = _numbered_names(content.get("names"))
    with reading(path, "as a list of classes"):
        mapping = dict(content.get("label_mapping") or {})
        return names and names | {value: names.get(number, IGNORE) for value, number in mapping.items()}


def read_legend(path: Path) -> Legend | None:
    """Return None for a YAML or JSON file that lists no names."""
    if (suffix := path.suffix.lower()) == ".csv":
        return Legend(path, _tabled_names(path))
    if suffix in YAML:
        names = _ultralytics_names(path)
    elif suffix == ".json":
        with reading(path, "as a list of classes"):
            names = _numbered_names(json.loads(path.read_bytes()))
    else:
        with reading(path, "UTF-8 text with a class on each line"):
            return Legend(path, _listed_names(path.read_text("utf-8-sig")))
    return Legend(path, names) if names else None


def _legend_in(folder: Path) -> Legend | None:
    paths = {path.name.lower(): path for path in sorted(folder.glob("[!.]*"))}
    others = [name for name in paths if name.endswith(YAML) or name == "classes.csv"]
    for name in filter(paths.__contains__, [*NAME_FILES, *others]):
        try:
            if paths[name].is_file() and (legend := read_legend(paths[name])):
                return legend
        except (InputError, SettingsError):
            if name in NAME_FILES:  # the others may be about something else
                raise
    return None


class Legends:
    """Finds the class-name file nearest to a label file, inside the data set that `location` is, or is a part of.

    `location` may also be Ultralytics' data.yaml. `folder` is where the images are to be looked for.
    """

    def __init__(self, location: Path) -> None:
        self.folder = location
        self._given = read_legend(location) if location.suffix.lower() in YAML and location.is_file() else None
        if self._given:
            stated = location.parent / str(read_yaml(location).get("path", ""))
            self.folder = stated if stated.is_dir() else location.parent
        self._root = Path(os.path.abspath(self.folder))
        while SPLIT.fullmatch(self._root.name) or PART.fullmatch(self._root.name):
            self._root = self._root.parent
        self._legend_in = cache(_legend_in)

    def of(self, path: Path) -> Legend | None:
        folders = (folder for folder in Path(os.path.abspath(path)).parents if folder.is_relative_to(self._root))
        return self._given or next(filter(None, map(self._legend_in, folders)), None)
