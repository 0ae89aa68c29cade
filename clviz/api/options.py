"""The arguments of `clviz.run`, `clviz.check` and `clviz.sweep`, as the spec's own choices."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from clviz.model.errors import InputError
from clviz.model.program import Program
from clviz.model.spec import Spec
from clviz.reader.load import load_program


def by_name(given: Mapping[str, Any], option: str) -> dict[str, Any]:
    table = given.get(option)
    if table is not None and not isinstance(table, Mapping):
        raise InputError(
            f"{option} must be a dict by name, such as {option}={{'x': ...}}, not {type(table).__name__}."
        )
    return dict(table or {})


def split_values(values: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, ArrayLike]]:
    """Numbers and text, which are settings, apart from arrays, which are data."""
    plain = {
        name: value.item() if isinstance(value, np.generic) else value
        for name, value in values.items()
    }
    settings = {
        name: value for name, value in plain.items() if isinstance(value, int | float | str)
    }
    return settings, {name: value for name, value in plain.items() if name not in settings}


def as_choice(name: str, value: Any) -> Any:
    """One value, in whichever form Python made natural, as the spec takes it."""
    if name == "build_options" and isinstance(value, str):
        return tuple(value.split())
    if name == "include_dirs" and isinstance(value, str | os.PathLike):
        return (os.fspath(value),)
    if isinstance(value, list | tuple):
        return tuple(as_choice("", part) for part in value)
    value = value.item() if isinstance(value, np.generic) else value
    value = os.fspath(value) if isinstance(value, os.PathLike) else value
    return str(value) if name in ("device", "reference") and value is not None else value


def load_call(given: Mapping[str, Any]) -> tuple[Program, Spec]:
    """From a function's own arguments, by name."""
    settings, arrays = split_values(by_name(given, "params") | by_name(given, "args"))
    choices = {
        name: as_choice(name, given[name])
        for name in Spec.model_fields
        if given.get(name) is not None
    }
    choices |= {"kernel": as_choice("kernel", given["kernel"]), "timeout_s": given["timeout"]}
    spec = Spec.of(**choices | {"params": settings, "defines": by_name(given, "defines")})
    return load_program(spec, arrays=arrays, expected=by_name(given, "expected"))
