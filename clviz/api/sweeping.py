"""`clviz.sweep` and `clviz.load_sweep`."""

import dataclasses
import functools
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from clviz.api.options import BY_KEYWORD, PathLike, as_choice, by_name, split_values
from clviz.api.shared import public_call, shared_engine
from clviz.api.wording import as_keyword
from clviz.model.errors import InputError, StoppedError, nearest
from clviz.model.guarding import current_guard
from clviz.model.options import Option
from clviz.model.spec import Spec
from clviz.reader.load import load_program
from clviz.runs.progress import Progress
from clviz.store.bundle import Bundle
from clviz.store.exports.sweeps import write_sweep_csv, write_t4
from clviz.store.run_file import load_bundle, refuse_other_file, save_bundle
from clviz.store.sweep_file import SweepFile
from clviz.sweeps.axes import grid
from clviz.sweeps.result import Sweep
from clviz.sweeps.sampling import Sampling
from clviz.sweeps.series import tally
from clviz.sweeps.summary import sweep_summary
from clviz.sweeps.sweeper import SweepProgress, run_sweep
from clviz.sweeps.tuning import carry_out
from clviz.sweeps.tuning.crew import machines_for, with_more_engines
from clviz.sweeps.tuning.order import SweepOrder


class SweepResult:
    """What `clviz.sweep` and `clviz.load_sweep` return. Points are as in `clviz sweep --json`."""

    def __init__(self, sweep: Sweep) -> None:
        self._files = current_guard()
        self._sweep = sweep

    def __repr__(self) -> str:
        return f"<SweepResult {self._sweep.title}: {tally(self._sweep)}>"

    @functools.cached_property
    def _summary(self) -> dict[str, Any]:
        return sweep_summary(self._sweep.worded(as_keyword))

    @property
    def points(self) -> list[dict[str, Any]]:
        return list(self._summary["points"])

    @property
    def best(self) -> list[dict[str, Any]]:
        """The fastest point of each size that has several. Never a corrupt or unsafe one."""
        return [point for point in self.points if point["best"]]

    @property
    def finalists(self) -> list[dict[str, Any]]:
        """The fastest points of a search, as they were measured again in turns."""
        return list(self._summary["finalists"])

    @property
    def effects(self) -> dict[str, float]:
        """For each setting, the time at its worst value over that at its best."""
        return dict(self._summary["effects"])

    @property
    def remarks(self) -> list[str]:
        """On workers that were lost or not used."""
        return list(self._sweep.remarks)

    @property
    def crossovers(self) -> list[dict[str, Any]]:
        return list(self._summary["crossovers"])

    @property
    def partial(self) -> bool:
        return bool(self._sweep.partial)

    @public_call()
    def save(self, path: PathLike) -> None:
        self._files.check(Path(path))
        save_bundle(Path(path), Bundle(sweeps=(self._sweep,)))

    @public_call()
    def to_csv(self, path: PathLike) -> None:
        self._files.check(Path(path))
        write_sweep_csv(self._sweep, Path(path))

    @public_call()
    def to_t4(self, path: PathLike) -> None:
        self._files.check(Path(path))
        write_t4(self._sweep, Path(path))


def _values(option: Option, given: Any) -> list[Any]:
    """A list is an axis, unless the setting is a sequence itself, as a work-group's shape is."""
    if isinstance(given, np.ndarray):
        given = given.tolist()
    several = isinstance(given, list | tuple | range)
    if option.name == "work_group":
        several = several and not isinstance(given, tuple)
    elif option.kind in ("paths", "words"):
        several = several and any(isinstance(part, list | tuple) for part in given)
    return [as_choice(option.kind, value) for value in (given if several else [given])]


def _axes(options: Mapping[str, Any]) -> dict[str, list[Any]]:
    axes = {}
    for keyword, given in options.items():
        if keyword not in BY_KEYWORD:
            raise InputError(f"Unknown option '{keyword}'. {nearest(keyword, BY_KEYWORD)}")
        option = BY_KEYWORD[keyword]
        if option.kind == "table":
            for name, values in by_name(given, keyword).items():
                axes[f"{option.name}.{name}"] = _values(option, values)
        else:
            axes[option.name] = _values(option, given)
    return axes


def _several(given: str | Sequence[str] | None) -> list[str]:
    return [given] if isinstance(given, str) else list(given or ())


def _specs_of(order: SweepOrder, point: Mapping[str, Any]) -> list[Spec]:
    axes = dict(order.axes) | _axes(point)
    if not order.where:
        return grid(order.base, axes)
    space = dataclasses.replace(order, axes=axes).prepared().space
    return [space.spec_at(position) for position in space.listed(may_be_none=True)]


@public_call()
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
    where: str | Sequence[str] = (),
    trials: int | None = None,
    seed: int = 0,
    out: PathLike | None = None,
    resume: PathLike | None = None,
    workers: int | None = None,
    host: str | Sequence[str] | None = None,
    via: str | None = None,
    **options: Any,
) -> SweepResult:
    """Time and check every combination. It takes `clviz.run`'s options, and sweeps any list.

    `points` lists configurations one by one, each laid over the options. Arrays go in `args`.
    `progress` sees the sweep so far, and stops it by returning False. See docs/sweeps.md.
    """
    sampling = Sampling.of(time, budget)
    settings, arrays = split_values(by_name(args, "args"))
    shared = _axes({"params": settings}) | _axes({"kernel": kernel, **options})
    machines = machines_for(_several(host), via, workers)
    file = SweepFile.of(Path(out) if out else None, Path(resume) if resume else None)
    if file.path:
        current_guard().claim(file.path)
        refuse_other_file(file.path)

    def watch(update: Progress) -> None:
        so_far = update.sweep if isinstance(update, SweepProgress) else None
        if progress and so_far and so_far.points and progress(SweepResult(so_far)) is False:
            raise StoppedError("Stopped.")

    loader = functools.partial(load_program, arrays=arrays, expected=by_name(expected, "expected"))
    order = SweepOrder(
        Spec(kernel=""),
        shared,
        _several(where),
        trials,
        seed,
        sampling=sampling,
        allow_python=allow_python,
        loader=loader,
        earlier=file.earlier,
    )
    watcher = watch if progress else None
    with shared_engine(machines[0]) as engine, with_more_engines(engine, machines) as engines:
        if list(points) == [{}]:
            swept = carry_out(engines, order, watcher, file.save_so_far if file.path else None)
        elif trials or resume or len(engines) > 1:
            raise InputError("trials, resume and workers need lists of values, and not points.")
        else:
            specs = [spec for point in points for spec in _specs_of(order, point)]
            swept = run_sweep(
                engine,
                specs,
                sampling=sampling,
                allow_python=allow_python,
                watcher=watcher,
                loader=loader,
            )
    if file.path:
        save_bundle(file.path, file.bundle(swept))
    return SweepResult(swept)


@public_call()
def load_sweep(path: PathLike, index: int = 0) -> SweepResult:
    """Open a sweep from a run file. It needs no OpenCL, and runs nothing."""
    sweeps = load_bundle(Path(path)).sweeps
    if not -len(sweeps) <= index < len(sweeps):
        raise InputError(f"{path} holds {len(sweeps)} sweeps, so there is none at index {index}.")
    return SweepResult(sweeps[index])
