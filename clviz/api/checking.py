"""`clviz.check`."""

import os
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from clviz.api.running import build_words, by_name, folders, split_values
from clviz.api.shared import shared_engine
from clviz.jobs.check.battery import check_kernel
from clviz.model.check import Report
from clviz.model.spec import Spec
from clviz.reader.load import load_program


def check(
    kernel: str | os.PathLike[str],
    *,
    device: str | int | None = None,
    items: int | None = None,
    work_group: int | str | Sequence[int] | None = None,
    steps: int | None = None,
    repeats: int | None = None,
    params: Mapping[str, Any] | None = None,
    args: Mapping[str, Any] | None = None,
    defines: Mapping[str, int | float | str] | None = None,
    include_dirs: Sequence[str | os.PathLike[str]] = (),
    build_options: Sequence[str] = (),
    kernel_name: str | None = None,
    skip: Collection[str] = (),
    timeout: float | None = None,
    allow_python: bool = False,
) -> Report:
    """Look for the faults that only some devices show. The report has `verdict`, `headline` and `findings`."""
    settings, arrays = split_values(by_name(params, "params") | by_name(args, "args"))
    spec = Spec.of(
        kernel=os.fspath(kernel),
        kernel_name=kernel_name,
        device=None if device is None else str(device),
        items=items,
        steps=steps,
        work_group=work_group,
        repeats=repeats,
        params=settings,
        defines=by_name(defines, "defines"),
        include_dirs=folders(include_dirs),
        build_options=build_words(build_options),
        timeout_s=timeout,
    )
    program, spec = load_program(spec, arrays=arrays)
    with shared_engine() as engine:
        probes = [skip] if isinstance(skip, str) else skip
        return check_kernel(engine, spec, program=program, allow_python=allow_python, skip=probes)
