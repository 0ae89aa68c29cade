"""`clviz.run` and `clviz.load`."""

import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from clviz.analysis.explain import headline
from clviz.api.options import PathLike, load_call, taking
from clviz.api.shared import public_call, shared_engine
from clviz.api.wording import as_keyword
from clviz.captures.summary import summary_of
from clviz.model.base import Array
from clviz.model.errors import InputError
from clviz.model.finding import Finding, Verdict
from clviz.model.guarding import current_guard
from clviz.model.machine import Machine
from clviz.model.run import BaseRun
from clviz.model.spec import OPTIONS
from clviz.model.units import duration
from clviz.runs.running import execute
from clviz.runs.summary import itemised_summary
from clviz.store.bundle import Bundle
from clviz.store.run_file import load_bundle, save_bundle


class Result:
    """What `clviz.run`, `clviz.capture` and `clviz.load` return."""

    def __init__(self, run: BaseRun) -> None:
        self._files = current_guard()
        self._run = run

    def __repr__(self) -> str:
        run = self._run
        took = duration(run.timing.program_ms)
        return f"<Result {run.title}: {self.verdict}, {took}. {headline(run)}>"

    @functools.cached_property
    def outputs(self) -> dict[str, Array]:
        """[step, recorded item] with a time axis, [recorded item] without; [y, x] for an image."""
        run = self._run
        return {name: run.outputs[name].shaped(rows) for name, rows in run.records.items()}

    @property
    def recorded_steps(self) -> dict[str, Array]:
        """For each output that has a time axis, the step that each row holds."""
        outputs = self._run.outputs
        records = self._run.records.items()
        return {
            name: outputs[name].steps_of(len(rows)) for name, rows in records if outputs[name].timed
        }

    @property
    def recorded_items(self) -> dict[str, Array]:
        """For each output, the item that each column holds."""
        return {name: output.items for name, output in self._run.outputs.items()}

    @property
    def verdict(self) -> Verdict:
        return self._run.verdict

    @property
    def findings(self) -> list[Finding]:
        return [finding.worded(as_keyword) for finding in self._run.findings]

    @property
    def checked(self) -> str:
        """What the verdict was checked against, and how much."""
        return self._run.checked

    @property
    def partial(self) -> bool:
        """Whether the run was stopped, or failed, before its end."""
        return bool(self._run.partial)

    @property
    def forced(self) -> bool:
        """Whether the race was forced."""
        return self._run.forced

    @property
    def unprofiled_ms(self) -> float | None:
        """The median time with no profiling. It is `wall_ms` where that makes no difference."""
        return self._run.timing.unprofiled_ms

    @property
    def wall_ms(self) -> float:
        """The median over the repeats of the profiled pass."""
        return self._run.timing.wall_ms

    @property
    def phases_ms(self) -> dict[str, float]:
        """write, kernel, read and idle. They sum to `wall_ms`."""
        return dict(self._run.timing.known_phases_ms)

    @property
    def kernels(self) -> list[dict[str, Any]]:
        """For each kernel, its `name`, `launches`, `total_ms` and `median_ms`."""
        return itemised_summary(self._run.timing)["kernels"]

    @property
    def transfers(self) -> list[dict[str, Any]]:
        """For each `buffer` and `direction`, the `count`, `bytes` and `total_ms`."""
        return itemised_summary(self._run.timing)["transfers"]

    @functools.cached_property
    def _summary(self) -> dict[str, Any]:
        return summary_of(self._run)

    @property
    def program(self) -> dict[str, Any] | None:
        """A captured program's `command` and `exit_status`. None for a run."""
        return self._summary.get("program")

    @property
    def data(self) -> dict[str, dict[str, Any]]:
        """What was read for each buffer: its `shape`, `type`, `column`, range and `notes`."""
        return dict(self._summary.get("data", {}))

    @property
    def builds(self) -> list[dict[str, Any]]:
        """For each source that a captured program built, its `kernels`, `count` and `total_ms`."""
        return list(self._summary.get("builds", ()))

    @property
    def calls(self) -> dict[str, int]:
        """How often a captured program called each OpenCL function."""
        return dict(self._summary.get("calls", {}))

    @public_call()
    def save(self, path: PathLike) -> None:
        self._files.check(Path(path))
        save_bundle(Path(path), Bundle(runs=(self._run,)))


@taking(OPTIONS.values())
@public_call()
def run(
    kernel: PathLike,
    *,
    args: Mapping[str, Any] | None = None,
    expected: Mapping[str, ArrayLike] | None = None,
    allow_python: bool = False,
    host: str | None = None,
    via: str | None = None,
    **options: Any,
) -> Result:
    """Run, time and check a built-in kernel, a manifest or a `.cl` file. See docs/python.md."""
    program, spec = load_call(kernel, options, args, expected)
    with shared_engine(Machine.of(host, via)) as engine:
        return Result(execute(engine, spec, program=program, allow_python=allow_python))


@public_call()
def load(path: PathLike, index: int = 0) -> Result:
    """Open a run from a run file. It needs no OpenCL, and runs nothing."""
    runs = load_bundle(Path(path)).runs
    if not -len(runs) <= index < len(runs):
        raise InputError(f"{path} holds {len(runs)} runs, so there is none at index {index}.")
    return Result(runs[index])
