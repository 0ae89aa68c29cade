"""Reads a manifest. A mistake is reported with its line and the nearest valid key."""

import re
import typing
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from clviz.model.errors import InputError, nearest, reason_of
from clviz.model.expression import RESERVED_NAMES
from clviz.model.manifest import FORMAT, Manifest
from clviz.model.types import dtype_of
from clviz.reader.text import read_text
from clviz.reader.toml_file import KIND_REASONS, file_and_line, main_error, parse_toml

MAX_MANIFEST_BYTES = 256 << 10
Place = Sequence[str | int]


def read_manifest(path: Path) -> Manifest:
    return parse_manifest(read_text(path, MAX_MANIFEST_BYTES).text, str(path))


def parse_manifest(text: str, file: str) -> Manifest:
    table = parse_toml(text, file, FORMAT)
    try:
        manifest = Manifest.model_validate(table)
    except ValidationError as error:
        place, message = explain(error)
    else:
        problem = next(_problems(manifest), None)
        if problem is None:
            return manifest
        place, message = problem
    raise InputError(f"{file_and_line(file, _line_of(text, place))}: {message}")


def _problems(manifest: Manifest) -> Iterator[tuple[Place, str]]:
    for name in manifest.params:
        if name in RESERVED_NAMES:
            yield (
                ("params", name),
                f"'{name}' has a meaning of its own in expressions. Rename the parameter.",
            )
        if name in manifest.defines:
            yield (
                ("params", name),
                f"'{name}' is both a parameter and a define. Rename one of them.",
            )
    for name, arg in manifest.args.items():
        try:
            dtype_of(arg.type, manifest.structs)
        except InputError as error:
            if arg.role != "sampler":
                yield ("args", name, "type"), str(error)
    for function in manifest.python_functions:
        if not re.fullmatch(r".+:\w+", function):
            yield (), f"'{function}' must name a file and a function, as \"file.py:name\"."


def explain(error: ValidationError) -> tuple[Place, str]:
    first = main_error(error)
    place, keys = _walk(first["loc"])
    dotted = ".".join(str(part) for part in place if isinstance(part, str))
    return place, _message(first, dotted, keys)


def _message(details: ErrorDetails, dotted: str, keys: list[str]) -> str:
    kind = details["type"]
    value = details["input"]
    if kind == "extra_forbidden":
        return f"Unknown key '{dotted}'. {nearest(str(details['loc'][-1]), keys)}"
    if kind == "missing":
        return f"'{dotted}' is missing or incomplete. Add it."
    if kind == "literal_error":
        choices = re.findall(r"'([^']*)'", details["ctx"]["expected"])
        if choices:
            return f"'{dotted}' cannot be {value!r:.80}. {nearest(str(value), choices)}"
    reason = reason_of(details)
    if kind == "value_error" and isinstance(value, dict):
        sentence = reason if reason.endswith("?") else f"{reason}."
        return f"In '{dotted}', {sentence}" if dotted else sentence
    if kind in KIND_REASONS:
        reason = KIND_REASONS[kind]
    elif details["loc"] and details["loc"][-1] == "int" and kind != "value_error":
        reason = "it must be a number, or an expression in quotes"
    return f"'{dotted}' cannot be {value!r:.80}: {reason}."


def _union_members(kind: Any) -> list[Any]:
    """Other than None. Empty for a type that is no union."""
    if typing.get_origin(kind) in (dict, tuple):
        return []
    return [member for member in typing.get_args(kind) if member is not type(None)]


def _walk(location: Place) -> tuple[Place, list[str]]:
    """The place without pydantic's labels for union members, and the keys of its last table."""
    kind: Any = Manifest
    place: list[str | int] = []
    keys: list[str] = []
    for part in location:
        members = _union_members(kind)
        if len(members) == 1:
            kind = members[0]
        elif members:
            by_label = {getattr(member, "__name__", ""): member for member in reversed(members)}
            kind = by_label.get(str(part))
            continue
        if isinstance(kind, type) and issubclass(kind, BaseModel):
            fields = {
                field.alias or name: field.annotation for name, field in kind.model_fields.items()
            }
            keys = list(fields)
            kind = fields.get(str(part))
        elif typing.get_origin(kind) is dict:
            kind = typing.get_args(kind)[1]
        elif typing.get_origin(kind) is tuple:
            kind = typing.get_args(kind)[0]
        else:
            break
        place.append(part)
    return place, keys


def _line_of(text: str, place: Place) -> int | None:
    """tomllib keeps no positions, so find the line whose key path best matches the place."""
    table: list[str | int] = []
    counts: dict[str, int] = {}
    best = 0
    best_line = None
    for number, line in enumerate(text.split("\n"), 1):
        if header := re.match(r"\s*\[(\[?)([\w.\"' -]+)\]", line):
            table = [*re.findall(r"[\w-]+", header[2])]
            if header[1]:
                counts[header[2]] = counts.get(header[2], -1) + 1
                table.append(counts[header[2]])
            here = table
        elif key := re.match(r"([\w.\"' \t-]+)=", line):
            here = [*table, *re.findall(r"[\w-]+", key[1])]
        else:
            continue
        if here == list(place[: len(here)]) and len(here) > best:
            best = len(here)
            best_line = number
    return best_line
