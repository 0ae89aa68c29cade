"""The keywords of `clviz.run`, `clviz.check` and `clviz.sweep`, made from the table of options."""

import functools
import inspect
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, ParamSpec, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from clviz.model.errors import InputError
from clviz.model.options import Kind, Option
from clviz.model.program import Program
from clviz.model.spec import OPTIONS, Spec
from clviz.reader.load import load_program

PathLike: TypeAlias = str | os.PathLike[str]
Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")
BY_KEYWORD = {option.keyword: option for option in OPTIONS.values()}
_TYPES: dict[Kind, object] = {
    "text": str | int | None,
    "count": int | str | None,
    "number": float | None,
    "choice": str | None,
    "switch": bool,
    "table": Mapping[str, Any] | None,
    "paths": Sequence[PathLike],
    "words": Sequence[str],
}


def taking(
    options: Iterable[Option],
) -> Callable[[Callable[Arguments, Returned]], Callable[Arguments, Returned]]:
    """Names these options in place of a function's `**options`, and refuses any others."""

    def decorate(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
        declared = inspect.signature(function)
        kernel, *own, _ = declared.parameters.values()
        from_table = [_parameter(option) for option in options if option.keyword != kernel.name]
        signature = declared.replace(parameters=[kernel, *from_table, *own])

        @functools.wraps(function)
        def checked(*positional: Arguments.args, **keywords: Arguments.kwargs) -> Returned:
            signature.bind(*positional, **keywords)
            return function(*positional, **keywords)

        vars(checked)["__signature__"] = signature
        return checked

    return decorate


def _parameter(option: Option) -> inspect.Parameter:
    default = None if option.kind == "table" else Spec.model_fields[option.name].default
    only_by_name = inspect.Parameter.KEYWORD_ONLY
    annotation = _TYPES[option.kind]
    return inspect.Parameter(option.keyword, only_by_name, default=default, annotation=annotation)


def by_name(table: Any, keyword: str) -> dict[str, Any]:
    if table is not None and not isinstance(table, Mapping):
        raise InputError(
            f"{keyword} must be a dict by name, such as {keyword}={{'x': ...}}, "
            f"not {type(table).__name__}."
        )
    return dict(table or {})


def split_values(values: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, ArrayLike]]:
    """Numbers and text, which are settings, apart from arrays, which are data."""
    settings = {}
    arrays = {}
    for name, given in values.items():
        value = given.item() if isinstance(given, np.generic) else given
        if isinstance(value, int | float | str):
            settings[name] = value
        else:
            arrays[name] = value
    return settings, arrays


def as_choice(kind: Kind | None, value: Any) -> Any:
    """One value, in whichever form Python made natural, as the spec takes it."""
    if kind == "words" and isinstance(value, str):
        return tuple(value.split())
    if kind == "paths" and isinstance(value, str | os.PathLike):
        return (os.fspath(value),)
    if isinstance(value, list | tuple):
        return tuple(as_choice(None, part) for part in value)
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, np.generic):
        value = value.item()
    if kind == "text" and value is not None:
        return str(value)  # a device's index
    return value


def load_call(
    kernel: PathLike, options: Mapping[str, Any], args: Any, expected: Any = None
) -> tuple[Program, Spec]:
    choices = {}
    for keyword, value in {"kernel": kernel, **options}.items():
        option = BY_KEYWORD[keyword]
        if option.kind == "table":
            choices[option.name] = by_name(value, keyword)
        elif value is not None:
            choices[option.name] = as_choice(option.kind, value)
    choices["params"], arrays = split_values(choices.get("params", {}) | by_name(args, "args"))
    return load_program(Spec.of(**choices), arrays=arrays, expected=by_name(expected, "expected"))
