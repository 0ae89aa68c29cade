"""A spec as the command, or the Python, that runs it again."""

import shlex
from collections.abc import Iterator
from typing import Any

from clviz.model.machine import HERE, Machine
from clviz.model.options import Option
from clviz.model.program import Program
from clviz.model.remedy import OTHER_OPTIONS
from clviz.model.run import Run
from clviz.model.shell_words import joined_words
from clviz.model.spec import OPTIONS, Spec, work_group_text
from clviz.runs.trust import is_installed_python


def portable_spec(run: Run) -> Spec:
    """With the device by name: its key means nothing to a reader, and its index changes."""
    return run.plan.spec.model_copy(update={"device": run.plan.device.name})


def needs_consent(program: Program) -> bool:
    if not program.manifest.python_functions or program.built_in:
        return False
    return not is_installed_python(program)


def caveats(run: Run) -> list[str]:
    """What a command cannot carry."""
    args = run.program.manifest.args
    reference = run.program.manifest.reference
    given = [name for name in run.program.data if name in args and args[name].init is None]
    given += [
        f"the expected {name}"
        for name in run.program.expected
        if not reference or name not in reference.files
    ]
    found = []
    if given:
        found.append(
            f"A script passed arrays for {', '.join(given)}. They are in the run file, and Run "
            "again here uses them."
        )
    return found + machine_caveats(run.plan.device.machine, run.plan.device.host)


def machine_caveats(label: str, host: str) -> list[str]:
    """A file never holds the command that a machine is reached through."""
    if label and not host:
        return [f"It ran on {label}, which this leaves out: a file does not say how to reach it."]
    return []


def _choices(spec: Spec) -> Iterator[tuple[Option, Any]]:
    """Whatever differs from leaving the option out."""
    for name, value in spec:
        if name == "work_group" and isinstance(value, tuple):
            yield OPTIONS[name], work_group_text(value)
        elif name != "kernel" and value != Spec.model_fields[name].default:
            yield OPTIONS[name], value


def _words(option: Option, value: Any) -> list[str]:
    if option.kind == "table":
        return [word for name, given in value.items() for word in (option.flag, f"{name}={given}")]
    if option.kind == "paths":
        return [word for path in value for word in (option.flag, path)]
    if option.kind == "words":
        return [f"{option.flag}={joined_words(value)}"]
    if option.kind == "switch":
        return [option.flag]
    return [option.flag, str(value)]


def as_command(spec: Spec, allow_python: bool = False, machine: Machine = HERE) -> str:
    return joined_words([*command_words("run", spec, allow_python), *machine.flags])


def command_words(verb: str, spec: Spec, allow_python: bool) -> list[str]:
    words = ["clviz", verb, f"./{spec.kernel}" if spec.kernel.startswith("-") else spec.kernel]
    for option, value in _choices(spec):
        words += _words(option, value)
    if allow_python:
        words.append(OTHER_OPTIONS["allow_python"].flag)
    return words


def as_python(spec: Spec, allow_python: bool = False, machine: Machine = HERE) -> str:
    arguments = [repr(spec.kernel)]
    for option, value in _choices(spec):
        literal = list(value) if isinstance(value, tuple) else value
        arguments.append(f"{option.keyword}={literal!r}")
    if allow_python:
        arguments.append(OTHER_OPTIONS["allow_python"].keyword)
    if machine.host:
        arguments.append(f"host={machine.host!r}")
    if machine.via:
        arguments.append(f"via={shlex.join(machine.via)!r}")
    lines = [f"    {argument}," for argument in arguments]
    return "\n".join(["import clviz", "", "result = clviz.run(", *lines, ")", "print(result)", ""])
