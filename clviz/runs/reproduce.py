"""A spec as the command, or the Python, that runs it again."""

import shlex
from typing import Any

from clviz.model.program import Program
from clviz.model.run import Run
from clviz.model.spec import Spec, work_group_text
from clviz.runs.trust import is_installed_python

_FLAGS = {"timeout_s": "--timeout"}
_KEYWORDS = {"timeout_s": "timeout"}


def portable_spec(run: Run) -> Spec:
    """With the device by name: its key means nothing to a reader, and its index changes."""
    return run.plan.spec.model_copy(update={"device": run.plan.device.name})


def needs_consent(program: Program) -> bool:
    return bool(program.manifest.python_functions) and not (
        program.built_in or is_installed_python(program)
    )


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
    if not given:
        return []
    return [
        f"A script passed arrays for {', '.join(given)}. They are in the run file, and Run again here uses them."
    ]


def _choices(spec: Spec) -> dict[str, Any]:
    """Whatever differs from leaving the option out."""
    chosen = {
        name: value
        for name, value in spec
        if value != Spec.model_fields[name].default and name != "kernel"
    }
    return {
        name: work_group_text(value) if isinstance(value, tuple) and name == "work_group" else value
        for name, value in chosen.items()
    }


def as_command(spec: Spec, allow_python: bool = False) -> str:
    words = ["clviz", "run", f"./{spec.kernel}" if spec.kernel.startswith("-") else spec.kernel]
    for name, value in _choices(spec).items():
        flag = _FLAGS.get(name, "--" + name.replace("_", "-"))
        if name in ("params", "defines"):
            for key, given in value.items():
                words += ["--set" if name == "params" else "-D", f"{key}={given}"]
        elif name == "include_dirs":
            for folder in value:
                words += ["-I", folder]
        elif name == "build_options":
            words += [f"{flag}={shlex.join(value)}"]
        else:
            words += [flag] if value is True else [flag, str(value)]
    return shlex.join(words + ["--allow-python"] * allow_python)


def as_python(spec: Spec, allow_python: bool = False) -> str:
    choices = _choices(spec) | ({"allow_python": True} if allow_python else {})
    lines = [f"    {spec.kernel!r},"]
    for name, value in choices.items():
        lines += [
            f"    {_KEYWORDS.get(name, name)}={list(value) if isinstance(value, tuple) else value!r},"
        ]
    return "\n".join(["import clviz", "", "result = clviz.run(", *lines, ")", "print(result)", ""])
