"""`clviz.run`."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from numpy.typing import ArrayLike

from clviz.api.options import load_call
from clviz.api.result import Result
from clviz.api.shared import shared_engine
from clviz.api.wording import python_errors
from clviz.runs.running import execute


@python_errors()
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
    program, spec = load_call(locals())
    with shared_engine() as engine:
        return Result(execute(engine, spec, program=program, allow_python=allow_python))
