"""`clviz.run`."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from clviz.api.result import Result
from clviz.api.shared import shared_engine
from clviz.jobs.running import execute
from clviz.model.errors import InputError
from clviz.model.spec import Spec
from clviz.reader.load import load_program


def by_name(given: Mapping[str, Any] | None, option: str) -> dict[str, Any]:
    if given is not None and not isinstance(given, Mapping):
        raise InputError(f"{option} must be a dict by name, such as {option}={{'x': ...}}, not {type(given).__name__}.")
    return dict(given or {})


def build_words(options: str | Sequence[str]) -> tuple[str, ...]:
    return tuple(options.split() if isinstance(options, str) else options)


def folders(given: Sequence[str | os.PathLike[str]]) -> tuple[str, ...]:
    return (os.fspath(given),) if isinstance(given, str | os.PathLike) else tuple(os.fspath(each) for each in given)


def split_values(values: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, ArrayLike]]:
    """Numbers and text, which are settings, apart from arrays, which are data."""
    plain = {name: value.item() if isinstance(value, np.generic) else value for name, value in values.items()}
    settings = {name: value for name, value in plain.items() if isinstance(value, int | float | str)}
    return settings, {name: value for name, value in plain.items() if name not in settings}


def run(
    kernel: str | os.PathLike[str],
    *,
    device: str | int | None = None,
    items: int | None = None,
    work_group: int | str | Sequence[int] | None = None,
    steps: int | None = None,
    locking: str | None = None,
    finish: str | None = None,
    host_memory: str | None = None,
    repeats: int | None = None,
    warmup: int = 1,
    params: Mapping[str, Any] | None = None,
    args: Mapping[str, Any] | None = None,
    expected: Mapping[str, ArrayLike] | None = None,
    defines: Mapping[str, int | float | str] | None = None,
    include_dirs: Sequence[str | os.PathLike[str]] = (),
    build_options: Sequence[str] = (),
    kernel_name: str | None = None,
    reference: str | int = "auto",
    force_race: bool = False,
    stream: str = "off",
    stream_mib: int | None = None,
    record_mib: int = 128,
    timeout: float | None = None,
    allow_python: bool = False,
) -> Result:
    """Run, time and check a built-in kernel, a manifest or a `.cl` file. docs/python.md has every argument."""
    settings, arrays = split_values(by_name(params, "params") | by_name(args, "args"))
    spec = Spec.of(
        kernel=os.fspath(kernel),
        kernel_name=kernel_name,
        device=None if device is None else str(device),
        items=items,
        steps=steps,
        work_group=work_group,
        locking=locking,
        finish=finish,
        host_memory=host_memory,
        repeats=repeats,
        warmup=warmup,
        params=settings,
        defines=by_name(defines, "defines"),
        include_dirs=folders(include_dirs),
        build_options=build_words(build_options),
        reference=str(reference),
        force_race=force_race,
        stream=stream,
        stream_mib=stream_mib,
        record_mib=record_mib,
        timeout_s=timeout,
    )
    program, spec = load_program(spec, arrays=arrays, expected=by_name(expected, "expected"))
    with shared_engine() as engine:
        return Result(execute(engine, spec, program=program, allow_python=allow_python))
