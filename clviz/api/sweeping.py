"""`clviz.sweep` and `clviz.load_sweep`."""

import functools
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from clviz.api.options import as_choice, by_name, split_values
from clviz.api.shared import shared_engine
from clviz.api.wording import for_python, python_errors
from clviz.model.errors import InputError, StoppedError, nearest
from clviz.model.spec import Spec
from clviz.reader.load import load_program
from clviz.runs.progress import Progress
from clviz.store.bundle import Bundle
from clviz.store.exports.sweeps import write_sweep_csv, write_t4
from clviz.store.run_file import load_bundle, save_bundle
from clviz.sweeps.axes import TABLES, grid
from clviz.sweeps.result import Sweep
from clviz.sweeps.sampling import Sampling
from clviz.sweeps.series import tally
from clviz.sweeps.summary import sweep_summary
from clviz.sweeps.sweeper import SweepProgress, run_sweep

PathLike = str | os.PathLike[str]
_OPTIONS = tuple("timeout" if name == "timeout_s" else name for name in Spec.model_fields)


class SweepResult:
    """What `clviz.sweep` and `clviz.load_sweep` return. Points have the keys that `clviz sweep --json` gives."""

    def __init__(self, sweep: Sweep) -> None:
        self._sweep = sweep

    def __repr__(self) -> str:
        return f"<SweepResult {self._sweep.title}: {tally(self._sweep)}>"

    @functools.cached_property
    def _summary(self) -> dict[str, Any]:
        summary = sweep_summary(self._sweep)
        for point in summary["points"]:
            point["reason"] = for_python(point["reason"])
            for finding in point["findings"]:
                finding["fix"] = for_python(finding["fix"])
        return summary

    @property
    def points(self) -> list[dict[str, Any]]:
        return list(self._summary["points"])

    @property
    def best(self) -> list[dict[str, Any]]:
        """The fastest point of each size that has several. Never a corrupt or unsafe one."""
        return [point for point in self.points if point["best"]]

    @property
    def crossovers(self) -> list[dict[str, Any]]:
        return list(self._summary["crossovers"])

    @property
    def partial(self) -> bool:
        return bool(self._sweep.partial)

    def save(self, path: PathLike) -> None:
        save_bundle(Path(path), Bundle(sweeps=(self._sweep,)))

    def to_csv(self, path: PathLike) -> None:
        write_sweep_csv(self._sweep, Path(path))

    def to_t4(self, path: PathLike) -> None:
        write_t4(self._sweep, Path(path))


def _values(axis: str, given: Any) -> list[Any]:
    """A list is an axis, unless the setting is a sequence itself: a work-group's shape, or compiler options."""
    given = given.tolist() if isinstance(given, np.ndarray) else given
    several = isinstance(given, list | tuple | range)
    if axis == "work_group":
        several = several and not isinstance(given, tuple)
    elif axis in ("include_dirs", "build_options"):
        several = several and any(isinstance(part, list | tuple) for part in given)
    return [as_choice(axis, value) for value in (given if several else [given])]


def _axes(options: Mapping[str, Any]) -> dict[str, list[Any]]:
    if unknown := next((name for name in options if name not in _OPTIONS), None):
        raise InputError(f"Unknown option '{unknown}'. {nearest(unknown, _OPTIONS)}")
    flat = {
        "timeout_s" if name == "timeout" else name: v
        for name, v in options.items()
        if name not in TABLES
    }
    flat |= {
        f"{table}.{name}": v for table in TABLES for name, v in by_name(options, table).items()
    }
    return {axis: _values(axis, given) for axis, given in flat.items()}


@python_errors()
def sweep(
    kernel: PathLike | Sequence[PathLike],
    *,
    points: Sequence[Mapping[str, Any]] = ({},),
    args: Mapping[str, Any] | None = None,
    expected: Mapping[str, ArrayLike] | None = None,
    time: str | None = None,
    budget: float = Sampling.budget_s,
    allow_python: bool = False,
    progress: Callable[[SweepResult], bool | None] | None = None,
    **options: Any,
) -> SweepResult:
    """Time and check every combination. It takes `clviz.run`'s options, and a list for any of them is swept.

    `points` lists configurations one by one, each laid over the options. Arrays go in `args`.
    `progress` sees the sweep so far, and stops it by returning False. docs/sweeps.md has examples.
    """
    sampling = Sampling.of(time, budget)
    settings, arrays = split_values(by_name(locals(), "args"))
    shared = _axes({"params": settings}) | _axes({"kernel": kernel, **options})
    specs = [spec for point in points for spec in grid(Spec(kernel=""), shared | _axes(point))]

    def watch(update: Progress) -> None:
        so_far = update.sweep if isinstance(update, SweepProgress) else None
        if progress and so_far and so_far.points and progress(SweepResult(so_far)) is False:
            raise StoppedError("Stopped.")

    loader = functools.partial(load_program, arrays=arrays, expected=by_name(locals(), "expected"))
    with shared_engine() as engine:
        watcher = watch if progress else None
        return SweepResult(
            run_sweep(
                engine,
                specs,
                sampling=sampling,
                allow_python=allow_python,
                watcher=watcher,
                loader=loader,
            )
        )


@python_errors()
def load_sweep(path: PathLike, index: int = 0) -> SweepResult:
    """Open a sweep from a run file. It needs no OpenCL, and runs nothing."""
    sweeps = load_bundle(Path(path)).sweeps
    if not -len(sweeps) <= index < len(sweeps):
        raise InputError(f"{path} holds {len(sweeps)} sweeps, so there is none at index {index}.")
    return SweepResult(sweeps[index])
