"""Saves a launch as a manifest that a person can read and edit."""

import dataclasses
import os
import re
from collections.abc import MutableMapping
from pathlib import Path
from typing import Any

import numpy as np
import tomlkit

from clviz.model.base import Array
from clviz.model.errors import InputError
from clviz.model.manifest import FORMAT, Arg, Manifest
from clviz.model.paths import atomic_write
from clviz.model.program import Program
from clviz.model.spec import Spec, work_group_text
from clviz.model.types import to_plain
from clviz.reader.library import unused_path
from clviz.reader.locate import manifest_beside, settle_manifest, settle_spec
from clviz.reader.manifest_file import parse_manifest
from clviz.reader.short_text import parse_expression
from clviz.reader.text import TextFile, read_text, write_text

Table = dict[str, Any]
_NOTES = {
    "defaults": "The command line and the window can override these.",
    "defines": "Override with -D NAME=VALUE.",
    "params": "Override with --set NAME=VALUE.",
}
# It would send the compiler's messages to a file that is not here.
_LINE_DIRECTIVE = re.compile(r"^[ \t]*#[ \t]*line\b", re.MULTILINE)
_TABLES_OF_TABLES = ("args", "outputs", "structs")


def save_manifest(program: Program, spec: Spec) -> Path:
    """Only what changed is rewritten in an existing manifest, so its comments and layout stay."""
    if program.built_in:
        raise InputError(
            f"{program.name} is built in, so it cannot be changed. Copy it to a folder of your "
            "own first."
        )
    if not program.paths:
        raise InputError(
            "This kernel came from a run file, so there is no source to save a manifest beside."
        )
    source = program.paths[program.source.main]
    one_of_several = program.manifest.launches[0].kernel if len(program.kernel_names) > 1 else None
    path = program.manifest_path or manifest_beside(source, one_of_several)
    table = _table(program.manifest, path.parent)
    _fold_in(table, program, settle_spec(spec), path)
    if path.exists():
        file = read_text(path)
        saved = settle_manifest(parse_manifest(file.text, str(path)), path.parent)
        document = tomlkit.parse(file.text)
        _update(document, _table(saved, path.parent), table)
        file = dataclasses.replace(file, text=tomlkit.dumps(document))
    else:
        file = TextFile(_fresh(table, program))
    parse_manifest(file.text, str(path))  # never leave a file that cannot be opened again
    write_text(path, file)
    return path


def save_as_files(program: Program, path: Path) -> Path:
    """A program that has no files, such as a kept launch, gets them: source, data and manifest."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Could not make {path.parent}: {error.strerror}.") from None
    source = unused_path(path.parent, path.stem, ".cl")
    write_text(source, TextFile(_LINE_DIRECTIVE.sub(r"// \g<0>", program.source.text)))
    table = _table(program.manifest.model_copy(update={"source": source.name}), path.parent)
    _fold_in(table, program, Spec(kernel=str(path)), path)
    if program.captured and "reference" in table:
        table["reference"]["label"] = "the captured results"
    write_text(path, TextFile(_fresh(table, program)))
    return path


def _relative(path: str, folder: Path) -> str:
    if not Path(path).is_absolute():
        return path
    try:
        return Path(os.path.relpath(path, folder)).as_posix()
    except ValueError:  # it is on another of Windows' drives
        return Path(path).as_posix()


def _table(manifest: Manifest, folder: Path) -> Table:
    table = manifest.model_dump(mode="json", exclude_defaults=True)
    for name, arg in table.get("args", {}).items():
        arg.setdefault("type", manifest.args[name].type)  # worth seeing even when it is the default
        table["args"][name] = {key: arg[key] for key in Arg.model_fields if key in arg}
    for launch, whole in zip(table["launches"], manifest.launches, strict=True):
        # The global size is always written, straight after the kernel's name.
        rest = {key: launch.pop(key) for key in list(launch)[1:]}
        launch["global"] = list(whole.global_size)
        launch.update(rest)
    if "items" in manifest.defaults.model_fields_set:
        table.setdefault("defaults", {})["items"] = manifest.defaults.items
    reference = table.get("reference", {})
    inits = [arg.get("init", {}) for arg in table.get("args", {}).values()]
    for init in [*inits, *reference.get("files", {}).values()]:
        if "path" in init:
            init["path"] = _relative(init["path"], folder)
    if "kernel" in reference:
        reference["kernel"] = _relative(reference["kernel"], folder)
    return table


def _fold_in(table: Table, program: Program, spec: Spec, path: Path) -> None:
    """Make the user's choices for this run the manifest's own."""
    defaults = table.setdefault("defaults", {})
    if spec.items:
        defaults["items"] = spec.items
    if spec.steps and program.manifest.uses_steps:
        defaults["steps"] = spec.steps
    if isinstance(spec.work_group, tuple):
        defaults["work_group"] = work_group_text(spec.work_group)
    elif spec.work_group:
        defaults["work_group"] = spec.work_group
    for name, value in spec.params.items():
        if name in program.manifest.params:
            table["params"][name]["default"] = parse_expression(str(value))
    table["defines"] = table.get("defines", {}) | spec.defines
    folders = [_relative(str(Path(folder).absolute()), path.parent) for folder in spec.include_dirs]
    table["include_dirs"] = list(dict.fromkeys([*folders, *table.get("include_dirs", [])]))
    if spec.prepend:
        first = [_relative(str(Path(file).absolute()), path.parent) for file in spec.prepend]
        table["source"] = list(dict.fromkeys([*first, *program.manifest.sources]))
    table["options"] = list(dict.fromkeys([*table.get("options", []), *spec.build_options]))
    for name, values in program.data.items():
        if "init" not in table["args"][name]:
            table["args"][name]["init"] = _save_array(values, path, name)
    files = table.get("reference", {}).get("files", {})
    new = {
        name: _save_array(values, path, f"{name}.expected")
        for name, values in program.expected.items()
        if name not in files
    }
    if new:
        table["reference"] = {"files": files | new}
    for key in [key for key, value in table.items() if value in ({}, [])]:
        del table[key]


def _save_array(values: Array, manifest: Path, name: str) -> Table:
    """An array from Python has no file to name, so it gets one."""
    path = unused_path(manifest.parent, f"{manifest.stem}.{name}", ".npy")
    with atomic_write(path) as file:
        np.save(file, to_plain(values))
    return {"kind": "file", "path": path.name}


def _bare(value: Any) -> Any:
    """A parameter with nothing but a default is written as just that."""
    return value["default"] if isinstance(value, dict) and [*value] == ["default"] else value


def _inline(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    table = tomlkit.inline_table()
    table.update({key: _inline(part) for key, part in value.items()})
    return table


def _section(values: Table, note: str = "") -> Any:
    section = tomlkit.table(is_super_table=False)
    if note:
        section.add(tomlkit.comment(note))
    section.update({key: _inline(value) for key, value in values.items()})
    return section


def _item(key: str, value: Any, reasons: dict[str, str]) -> Any:
    if key == "launches":
        launches = tomlkit.aot()
        for launch in value:
            launches.append(_section(launch, reasons.get("global", "")))
        return launches
    if key in _TABLES_OF_TABLES:
        tables = tomlkit.table(is_super_table=True)
        for name, values in value.items():
            tables[name] = _section(values, reasons.get(name, "") if key == "args" else "")
        return tables
    return _section(value, _NOTES.get(key, "")) if isinstance(value, dict) else value


def _fresh(table: Table, program: Program) -> str:
    document = tomlkit.document()
    heading = f"How clviz launches {table['source']}. It is picked up with the source."
    document.add(tomlkit.comment(heading))
    document["format"] = FORMAT
    if "params" in table:
        table["params"] = {name: _bare(param) for name, param in table["params"].items()}
    for key in sorted(table, key=list(Manifest.model_fields).index):
        document[key] = _item(key, table[key], program.reasons)
    return tomlkit.dumps(document)


def _update(written: MutableMapping[str, Any], old: Table, new: Table) -> None:
    is_top = isinstance(written, tomlkit.TOMLDocument)
    for key in [key for key in old if key not in new and key in written]:
        del written[key]
    for key, value in new.items():
        before = old.get(key, {})
        there = written.get(key)
        if key in old and value == before:
            continue
        if (
            isinstance(value, dict)
            and isinstance(there, MutableMapping)
            and isinstance(before, dict)
        ):
            _update(there, before, value)
        elif is_top and key == "launches" and there and len(value) == len(before):
            for parts in zip(there, before, value, strict=True):
                _update(*parts)
        elif is_top:
            written[key] = _item(key, value, {})
        else:
            written[key] = _inline(_bare(value))
