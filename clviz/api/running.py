"""`clviz.run`."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from clviz.api.result import Result
from clviz.api.shared import shared_engine
from clviz.jobs.running import execute
from clviz.model.spec import Spec
from clviz.reader.load import load_program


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
    settings, arrays = split_values({**(params or {}), **(args or {})})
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
        defines=dict(defines or {}),
        include_dirs=tuple(map(os.fspath, include_dirs)),
        build_options=build_options,
        reference=str(reference),
        force_race=force_race,
        stream=stream,
        stream_mib=stream_mib,
        record_mib=record_mib,
        timeout_s=timeout,
    )
    program, spec = load_program(spec, arrays=arrays, expected=expected or {})
    with shared_engine() as engine:
        return Result(execute(engine, spec, program=program, allow_python=allow_python))
