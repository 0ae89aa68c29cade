"""Makes a program of a launch that a capture kept. What the launch produced is its reference."""

import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, ValidationError

from clviz.model.base import Array
from clviz.model.errors import InputError, nearest, reason_of
from clviz.model.kept import KeptArg, KeptLaunch, launch_named
from clviz.model.manifest import Manifest
from clviz.model.program import Program, Source
from clviz.model.remedy import Remedy
from clviz.model.types import components, dtype_of, from_plain
from clviz.reader.archive import ArchiveReader, DamageError, opened_archive
from clviz.reader.source import without_comments

_FLOATS = re.compile(r"\b(float|double|half)\d*\b|_imagef\b")


class _Facts(BaseModel):
    """The parts of a stored capture's facts that a kept launch needs. The rest is passed over."""

    sources: tuple[Source, ...] = ()
    kept: tuple[KeptLaunch, ...] = ()


class _CaptureInFile(BaseModel):
    """Likewise."""

    facts: _Facts
    blobs: dict[str, str] = {}


class _CapturesInFile(BaseModel):
    """Likewise."""

    captures: tuple[_CaptureInFile, ...] = ()


def load_kept(path: Path, wanted: str | None) -> Program:
    """From a run file. Only that launch's buffers are read."""
    with opened_archive(path) as reader:
        try:
            captures = _CapturesInFile.model_validate(reader.index()).captures
        except ValidationError:
            raise DamageError("its captures cannot be read") from None
        reader.check_size()
        launch = chosen_launch(
            [kept for each in captures for kept in each.facts.kept], wanted, path
        )
        capture = next(each for each in captures if launch in each.facts.kept)
        blobs = _blobs(launch, capture.blobs, reader)
        check_kept(launch, capture.facts.sources, blobs)
        return program_of(launch, capture.facts.sources, blobs)


def _blobs(
    launch: KeptLaunch, members: Mapping[str, str], reader: ArchiveReader
) -> dict[str, Array]:
    names = {name for arg in launch.args for name in (arg.before, arg.after)}
    return {name: reader.array(members[name]) for name in names if name in members}


def chosen_launch(kept: Sequence[KeptLaunch], wanted: str | None, path: Path) -> KeptLaunch:
    """By KERNEL[:N]. What is left out means the first that was kept."""
    if not kept:
        raise InputError(
            f"{path.name} holds no kept launch. Capture the program with ",
            Remedy(option="keep", value="all"),
            ", or name a kernel's own file.",
        )
    matching = list(kept)
    if wanted:
        try:
            kernel, number = launch_named(wanted)
        except ValueError as error:
            raise InputError(f"The launch {error}.") from None
        matching = [each for each in kept if each.kernel == kernel]
        if not matching:
            kernels = dict.fromkeys(each.kernel for each in kept)
            raise InputError(f"{path.name} keeps no launch of {kernel}. {nearest(kernel, kernels)}")
        if number and all(each.number != number for each in matching):
            numbers = ", ".join(str(each.number) for each in matching[:20])
            raise InputError(f"Launch {number} of {kernel} was not kept. These were: {numbers}.")
        matching = [each for each in matching if number in (None, each.number)]
    return next((each for each in matching if not each.obstacle), matching[0])


def check_kept(launch: KeptLaunch, sources: Sequence[Source], blobs: Mapping[str, Array]) -> None:
    """Raises DamageError if a file's launch does not agree with what is stored beside it."""
    names = (launch.kernel, *(arg.name for arg in launch.args))
    if any(re.search(r"[/\\:\0]", name) for name in names):  # files are named after them
        raise DamageError(f"its kept launch {launch.label:.80} has a path for a name")
    if launch.obstacle:
        return
    source = launch.source
    is_whole = source is not None and source < len(sources) and bool(sources[source].files)
    is_whole &= 0 < len(launch.global_size) <= 3
    is_whole &= all(size > 0 for size in (*launch.global_size, *launch.local_size))
    for arg in launch.args:
        is_whole &= arg.size_bytes % dtype_of(arg.type, launch.structs).itemsize == 0
        if arg.kind == "value":
            is_whole &= len(arg.value) == 2 * arg.size_bytes > 0
        if arg.kind in ("buffer", "image"):
            for name in (arg.before, arg.after or arg.before):
                blob = blobs.get(name, np.empty(0))
                is_whole &= blob.dtype == np.uint8 and blob.shape == (arg.size_bytes,)
    if not is_whole:
        raise DamageError(f"its kept launch {launch.label:.80} is not whole")


def program_of(
    launch: KeptLaunch, sources: Sequence[Source], blobs: Mapping[str, Array]
) -> Program:
    if launch.obstacle or launch.source is None:
        raise InputError(f"{launch.label} cannot be opened: {launch.obstacle}.")
    source = _named_after(sources[launch.source], launch.kernel)
    own = [arg for arg in launch.args if not arg.same_as]
    memory = [arg for arg in own if arg.kind in ("buffer", "image")]
    written = {arg.same_as or arg.name for arg in launch.args if not arg.read_only}
    outputs = [arg for arg in memory if arg.name in written]
    outputs.sort(key=lambda arg: arg.before == arg.after)  # the primary one is one that changed

    def values(arg: KeptArg, blob: str) -> Array:
        return blobs[blob].view(dtype_of(arg.type, launch.structs))

    return Program(
        name=launch.label,
        manifest=_manifest(launch, source, outputs),
        source=source,
        data={arg.name: values(arg, arg.before) for arg in memory},
        expected={arg.name: values(arg, arg.after) for arg in outputs if arg.after},
        captured=True,
    )


def kernel_lines(kernel: str, text: str) -> list[int]:
    """Where a source plainly declares a kernel. One that a macro makes is not found."""
    found = re.finditer(rf"\bvoid\s+{re.escape(kernel)}\s*\(", text)
    return [text.count("\n", 0, each.start()) + 1 for each in found]


def _named_after(source: Source, kernel: str) -> Source:
    """A program's source is a string, and has no name of its own."""
    names = {source.main: f"{kernel}.cl"}
    return Source(
        files={names.get(name, name): text for name, text in source.files.items()},
        text=source.text,
        spans=tuple((first, names.get(name, name), line) for first, name, line in source.spans),
    )


def _manifest(launch: KeptLaunch, source: Source, outputs: list[KeptArg]) -> Manifest:
    structs = dict(launch.structs)
    written = {arg.name for arg in outputs}
    args = {
        arg.name: _arg(arg, arg.name in written, structs) for arg in launch.args if not arg.same_as
    }
    in_floats = computes_in_floats(launch, source)
    table = {
        "title": f"Launch {launch.number} of {launch.kernel}",
        "source": source.main,
        "options": launch.options,
        "defines": launch.defines,
        "defaults": {
            "items": math.prod(launch.global_size),
            "work_group": launch.local_size or "auto",
        },
        "structs": structs,
        "args": args,
        "launches": [
            {
                "kernel": launch.kernel,
                "args": [arg.same_as or arg.name for arg in launch.args],
                "global": ("items",) if len(launch.global_size) == 1 else launch.global_size,
                "offset": launch.global_offset or None,
            }
        ],
        "outputs": {arg.name: _output(arg, in_floats) for arg in outputs},
    }
    try:
        return Manifest.model_validate(table)
    except ValidationError as error:
        reason = reason_of(error.errors()[0])
        raise InputError(f"{launch.label} cannot be opened: {reason}.") from None


def computes_in_floats(launch: KeptLaunch, source: Source) -> bool:
    """Whether it may. The source may hold other kernels too."""
    return bool(_FLOATS.search(" ".join((without_comments(source.text), *launch.defines.values()))))


def _output(arg: KeptArg, in_floats: bool) -> dict[str, Any]:
    """Pixels that were worked out in floats may round the other way on another device."""
    is_pixel = re.fullmatch(r"u?(char|short)\d*", arg.type)
    if is_pixel and in_floats:
        return {"partial": True, "atol": 1}
    return {"partial": True}


def _arg(arg: KeptArg, is_written: bool, structs: dict[str, dict[str, str]]) -> dict[str, Any]:
    if arg.kind == "null":
        return {"role": "null"}
    if arg.kind == "sampler":
        modes = {"addressing": arg.addressing, "filtering": arg.filtering}
        return {"role": "sampler", "normalized": arg.normalized, **modes}
    if arg.kind == "value":
        return _value(arg, structs)
    length = arg.size_bytes // dtype_of(arg.type, structs).itemsize
    if arg.kind == "local":
        return {"role": "local", "type": arg.type, "length": length}
    entry: dict[str, Any] = {"role": "inout" if is_written else "input", "type": arg.type}
    if arg.image:
        return entry | {"image": arg.image, "normalized": arg.normalized, "channels": arg.channels}
    return entry | {"length": length}


def _value(arg: KeptArg, structs: dict[str, dict[str, str]]) -> dict[str, Any]:
    """As numbers where they give the same value again, and otherwise byte by byte."""
    raw = bytes.fromhex(arg.value)
    given = np.frombuffer(raw, dtype_of(arg.type, structs))
    numbers = [part.item() for _, part in components(given)]
    if all(map(math.isfinite, numbers)) and _round_trips(numbers, given):
        value = numbers[0] if len(numbers) == 1 else numbers
        return {"role": "scalar", "type": arg.type, "value": value}
    structs[f"bytes{len(raw)}"] = {"b": f"uchar[{len(raw)}]"}
    return {"role": "scalar", "type": f"bytes{len(raw)}", "value": list(raw)}


def _round_trips(numbers: list[int | float], given: Array) -> bool:
    """A long beside a float does not."""
    try:
        again = from_plain(numbers, given.dtype, "A value")
    except InputError:
        return False
    return [part.item() for _, part in components(again)] == numbers
