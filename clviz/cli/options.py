"""The options that commands share. Those of a spec are made from the table of options."""

import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, TypeAlias

import typer

from clviz.model.errors import InputError
from clviz.model.guarding import current_guard
from clviz.model.options import Option, build_choices, number_or_text, typed_count
from clviz.model.spec import OPTIONS, Spec

Command: TypeAlias = Callable[..., None]
# What was typed for each option of a spec. It stays text, so that `sweep` can take comma lists.
Typed: TypeAlias = Mapping[str, Any]


def flag(name: str, metavar: str, help_text: str) -> Any:
    return typer.Option(name, metavar=metavar, help=help_text, show_default=False)


_DEVICE = OPTIONS["device"]
Device = Annotated[str | None, flag(_DEVICE.flag, _DEVICE.metavar, _DEVICE.help)]
AllowPython = Annotated[
    bool, typer.Option("--allow-python", help="Agree to run the Python that the manifest names.")
]
Out = Annotated[Path | None, flag("--out", "FILE.clviz", "Save to a run file.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]


def taking_a_spec(for_check: bool = False) -> Callable[[Command], Command]:
    """Gives a command a flag for each option. Its first parameter gets them all, as `Typed`."""
    options = [option for option in OPTIONS.values() if option.in_check or not for_check]

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def with_flags(**values: Any) -> None:
            typed = {option.name: values.pop(option.name) for option in options}
            command(typed, **values)

        _, *own = inspect.signature(command).parameters.values()
        declare(with_flags, [*(_parameter(option, for_check) for option in options), *own])
        return with_flags

    return decorate


def declare(command: Command, parameters: Sequence[inspect.Parameter]) -> None:
    """Typer reads a command's flags from its signature."""
    vars(command)["__signature__"] = inspect.Signature(parameters)
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}


def _parameter(option: Option, for_check: bool) -> inspect.Parameter:
    help_text = option.check_help if for_check and option.check_help else option.help
    annotation: Any = Annotated[str | None, flag(option.flag, option.metavar, help_text)]
    default: Any = None
    if option.name == "kernel":
        annotation = Annotated[str, typer.Argument(metavar=option.metavar, help=help_text)]
        default = inspect.Parameter.empty
    elif option.kind == "switch":
        annotation = Annotated[bool, typer.Option(option.flag, help=help_text)]
        default = False
    elif option.kind in ("table", "paths"):
        annotation = Annotated[list[str] | None, flag(option.flag, option.metavar, help_text)]
    by_name = inspect.Parameter.POSITIONAL_OR_KEYWORD
    return inspect.Parameter(option.name, by_name, default=default, annotation=annotation)


def assignments(typed: Typed, table: str) -> dict[str, str]:
    """A define with no value is 1, as it is for a compiler."""
    found = {}
    for text in typed[table] or ():
        name, equals, value = text.partition("=")
        if not name.strip() or (not equals and table != "defines"):
            raise InputError(f"{OPTIONS[table].flag} {text} is not of the form NAME=VALUE.")
        found[name.strip()] = value.strip() if equals else "1"
    return found


def spec_from(typed: Typed) -> Spec:
    choices = {name: value for name, value in typed.items() if value is not None}
    for name, text in choices.items():
        if OPTIONS[name].kind == "count" and name != "work_group":  # there, 16,256 is no count
            choices[name] = typed_count(text)
    params = assignments(typed, "params")
    choices["params"] = {name: number_or_text(text) for name, text in params.items()}
    build = build_choices(typed["build_options"] or "")
    build["defines"] |= assignments(typed, "defines")
    build["include_dirs"] += tuple(typed["include_dirs"] or ())
    return Spec.of(**choices | build)


def check_run_file(path: Path | None) -> None:
    from clviz.store.run_file import refuse_other_file

    check_writable(path)
    if path:
        refuse_other_file(path)


def check_writable(path: Path | None) -> None:
    """Before the work, so that a mistyped path does not cost a long run."""
    if path:
        current_guard().claim(path)
