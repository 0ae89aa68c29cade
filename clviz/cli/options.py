"""The options that commands share. Values arrive as text, so that `sweep` can take comma lists."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from clviz.model.errors import InputError
from clviz.model.options import build_choices, number_or_text, typed_count
from clviz.model.spec import Spec


def _text(flag: str, metavar: str, help_text: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=help_text, show_default=False)


Kernel = Annotated[
    str, typer.Argument(metavar="KERNEL", help="A built-in name, a .toml manifest or a .cl file.")
]
Device = Annotated[
    str | None, _text("--device", "DEVICE", "cpu, gpu, an index, or part of a name.")
]
Items = Annotated[str | None, _text("--items", "N", "How many items.")]
WorkGroup = Annotated[
    str | None, _text("--work-group", "SIZE", "A size, a shape such as 16x8, or auto.")
]
Steps = Annotated[str | None, _text("--steps", "N", "How many time steps.")]
Locking = Annotated[
    str | None, _text("--locking", "MODE", "Which reads block: all, vout, none or events.")
]
Finish = Annotated[
    str | None, _text("--finish", "WHEN", "When to call finish(): never, end or step.")
]
HostMemory = Annotated[str | None, _text("--host-memory", "KIND", "pageable, pinned or mapped.")]
Repeats = Annotated[str | None, _text("--repeats", "N", "How many timed runs.")]
Warmup = Annotated[
    str | None, _text("--warmup", "N", "How many untimed runs come first (default 1).")
]
Sets = Annotated[
    list[str] | None, _text("--set", "NAME=VALUE", "Set a parameter, an argument, or a guess.")
]
Defines = Annotated[list[str] | None, _text("-D", "NAME[=VALUE]", "Define a macro.")]
Includes = Annotated[list[str] | None, _text("-I", "DIR", "Look for includes here too.")]
BuildOptions = Annotated[
    str | None, _text("--build-options", "TEXT", "More options for the compiler.")
]
KernelName = Annotated[
    str | None, _text("--kernel-name", "NAME", "Which kernel, in a file that has several.")
]
Reference = Annotated[
    str | None, _text("--reference", "WHAT", "Check against: auto, off, or a device.")
]
Stream = Annotated[
    str | None, _text("--stream", "MODE", "Send the data in chunks: off, serial or double.")
]
StreamMib = Annotated[
    str | None, _text("--stream-mib", "MIB", "The device memory that streaming may use.")
]
RecordMib = Annotated[
    str | None, _text("--record-mib", "MIB", "The recording budget (default 128).")
]
Timeout = Annotated[str | None, _text("--timeout", "SECONDS", "End a repeat that takes longer.")]
ForceRace = Annotated[
    bool,
    typer.Option("--force-race", help="With locking none, hold each read until the host looks."),
]
AllowPython = Annotated[
    bool, typer.Option("--allow-python", help="Agree to run the Python that the manifest names.")
]
Out = Annotated[Path | None, _text("--out", "FILE.clviz", "Save to a run file.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]


def assignments(
    texts: Sequence[str] | None, flag: str, default: str | None = None
) -> dict[str, int | float | str]:
    found: dict[str, int | float | str] = {}
    for text in texts or ():
        name, equals, value = text.partition("=")
        if not name.strip() or (not equals and default is None):
            raise InputError(f"{flag} {text} is not of the form NAME=VALUE.")
        found[name.strip()] = value.strip() if equals else str(default)
    return found


def spec_from(given: Mapping[str, Any]) -> Spec:
    """From a command's own parameters, by name."""
    choices = {name: given[name] for name in Spec.model_fields if given.get(name) is not None}
    choices |= {
        name: typed_count(str(choices[name])) for name in ("items", "steps") if name in choices
    }
    choices["params"] = {
        name: number_or_text(text)
        for name, text in assignments(given.get("params"), "--set").items()
    }
    build = build_choices(given.get("build_options") or "")
    build["defines"] |= assignments(given.get("defines"), "-D", default="1")
    build["include_dirs"] += tuple(given.get("include_dirs") or ())
    return Spec.of(**choices | build)


def check_run_file(path: Path | None) -> None:
    from clviz.store.run_file import refuse_other_file

    check_writable(path)
    if path:
        refuse_other_file(path)


def check_writable(path: Path | None) -> None:
    """Before the work, so that a mistyped path does not cost a long run."""
    if path is None:
        return
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file.")
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {path}: the folder {path.parent} does not exist.")
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"Cannot write {path}: the folder {path.parent} is read-only.")
