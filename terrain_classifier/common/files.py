"""Finding the shipped files, reading users' documents, and writing without losing anything."""

import os
import re
import shutil
import site
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError

from terrain_classifier.common.limits import MAX_DOCUMENT_BYTES
from terrain_classifier.errors import SettingsError, TerrainError

T = TypeVar("T", bound=BaseModel)


class Document(BaseModel):
    """Something that users write. A misspelt key is an error, never ignored."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, protected_namespaces=())


def share_directory() -> Path:
    """Return the folder that holds `config/` and `models/`, under a checkout, pip or colcon."""
    here = Path(__file__).resolve()
    prefixes = [*here.parents, Path(sys.prefix), Path(site.getuserbase())]
    for folder in [here.parents[2], *(prefix / "share/terrain_classifier" for prefix in prefixes)]:
        if (folder / "config/profiles").is_dir():
            return folder
    raise TerrainError("the package's config/ and models/ folders are missing; install it again")


def locate(name: str | os.PathLike[str], folder: str, suffix: str = "") -> Path:
    """Return the shipped file of that name in `folder`, or else the path that `name` spells."""
    shipped = {path.stem: path for path in sorted((share_directory() / folder).glob(f"*{suffix}"))}
    if isinstance(name, str) and name in shipped:
        return shipped[name]
    path = Path(name).expanduser()
    if not name or not path.exists():
        raise SettingsError(f"'{name}' is neither a path nor one of the shipped {folder}: {', '.join(shipped)}")
    return path


class _TextLoader(yaml.SafeLoader):
    """Reads every scalar as text, so that a class called `no` or a label `010` stays as typed."""

    yaml_implicit_resolvers = {  # noqa: RUF012 (PyYAML's own class attribute)
        "<": yaml.SafeLoader.yaml_implicit_resolvers["<"]
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(problem=f"'{key.value}' is given twice", problem_mark=key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)


def _check_expansion(content: Any) -> None:
    """A few lines of aliases can stand for billions of values, or for themselves."""
    waiting, count = [content], 0
    while waiting:
        item = waiting.pop()
        children = list(item.values()) if isinstance(item, dict) else item if isinstance(item, list) else []
        waiting += children
        if (count := count + len(children)) > MAX_DOCUMENT_BYTES // 4:
            raise ValueError("its aliases expand to too many values")


def read_yaml(path: Path, typed: bool = False) -> dict[Any, Any]:
    """Read a YAML mapping. Scalars stay text for a schema to convert, unless `typed`."""
    try:
        if path.stat().st_size > MAX_DOCUMENT_BYTES:
            raise SettingsError(f"{path} is over the limit of {MAX_DOCUMENT_BYTES // 2**20} MB")
        # Text pasted from a web page brings no-break spaces, and from a README its code fence.
        data = re.sub(rb"(?m)^```.*", b"", path.read_bytes().replace("\N{NO-BREAK SPACE}".encode(), b" "))
        content = yaml.load(data, yaml.SafeLoader if typed else _TextLoader)
        _check_expansion(content)
    except (OSError, ValueError, RecursionError, yaml.YAMLError) as error:
        raise SettingsError(f"cannot read {path}: {error}") from error
    if not isinstance(content, dict):
        raise SettingsError(f"{path} must hold 'key: value' lines")
    return content


def validate(schema: type[T], content: Any, where: object, error: type[TerrainError] = SettingsError) -> T:
    """Return `content` as a `schema`, or raise an error that names each wrong key."""
    try:
        return schema.model_validate(content)
    except ValidationError as failure:
        problems = [
            ": ".join(filter(None, [".".join(map(str, item["loc"])), item["msg"].removeprefix("Value error, ")]))
            for item in failure.errors(include_input=False)[:10]
        ]
        raise error(f"{where}: {'; '.join(problems)}") from None


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yield a path to write a file or folder at. It takes the place of `target` only when complete."""
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(dir=target.parent, prefix=".partial-"))
    new, old = scratch / f"new{target.suffix}", scratch / "old"
    try:
        yield new
        if new.is_dir() and target.is_dir():
            target.rename(old)
        new.replace(target)
    finally:
        if old.exists() and not target.exists():
            old.rename(target)
        shutil.rmtree(scratch)


def write_file(target: Path, data: bytes) -> None:
    """Write the whole file or, on a full disk, leave what was there."""
    if not target.parent.is_dir():
        target.parent.mkdir(parents=True, exist_ok=True)
    scratch = target.with_name(f".partial-{os.getpid()}")  # several times faster than a folder for each file
    try:
        scratch.write_bytes(data)
        scratch.replace(target)
    except BaseException:
        scratch.unlink(missing_ok=True)
        raise
