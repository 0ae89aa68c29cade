"""A sweep as a user orders it: with conditions, a search, workers, and a file to go on from.

`space` has the points, `searching` chooses among them, `crew` has the engines, and `one_by_one`
hands the points out. A small sweep on one engine needs none of that, and is left to `sweeper`.
"""

import dataclasses
import math
import time
from collections.abc import Callable, Sequence

from clviz.engine.client import Engine
from clviz.model.errors import InputError
from clviz.model.remedy import Remedy
from clviz.runs.progress import Progress, Watcher
from clviz.sweeps.axes import MAX_POINTS, axis_label
from clviz.sweeps.result import Sweep
from clviz.sweeps.sweeper import SweepProgress, run_sweep
from clviz.sweeps.tuning.order import PreparedOrder, SweepOrder
from clviz.sweeps.tuning.resuming import refuse_if_changed
from clviz.sweeps.tuning.space import Position

MOST_BUILDS_IN_TURNS = 64  # that the child keeps. With more, each lap would build them all again
QUICK_SAVE_S = 0.1
SAVING_SHARE = 0.1  # of the time, for slower saves
SAVING_PERIOD_S = 5.0  # while only repeats are added
_OF_THE_BUILD = ("defines.", "build_options", "kernel")
_OF_THE_WORK = ("items", "steps", "device")


def carry_out(
    engines: Sequence[Engine],
    order: SweepOrder,
    watcher: Watcher | None = None,
    save: Callable[[Sweep], None] | None = None,
) -> Sweep:
    """There is an engine for each worker. `save` gets the sweep so far as its points arrive."""
    engines[0].start()
    job = order.prepared()
    mixed = [axis for axis in job.space.axes if axis in _OF_THE_WORK]
    _refuse_the_impossible(order, len(engines), mixed)
    _refuse_sizes_in_vain(job)
    if order.earlier:
        refuse_if_changed(order.earlier, job.origin)
    if save:
        watcher = _SavingWatcher(save, watcher, len(order.earlier.points) if order.earlier else 0)
    positions = None if order.trials else job.space.listed()
    is_small = positions is not None and (mixed or _builds(job, positions) <= MOST_BUILDS_IN_TURNS)
    if positions and is_small and len(engines) == 1 and not order.earlier:
        return _in_turns(engines[0], job, positions, watcher)
    from clviz.sweeps.tuning.one_by_one import OneByOne

    return OneByOne(engines, job, positions, watcher, needs_final=not mixed).run()


def _refuse_the_impossible(order: SweepOrder, workers: int, mixed: list[str]) -> None:
    trials = order.trials
    if trials is not None and (type(trials) is not int or not 0 < trials <= MAX_POINTS):
        raise InputError(f"A search takes from 1 to {MAX_POINTS:,} trials, not {trials!r}.")
    if type(order.seed) is not int or not 0 <= order.seed < 2**32:
        raise InputError(f"The seed must be a whole number from 0 to {2**32 - 1:,}.")
    if trials and mixed:
        raise InputError(
            f"A search ranks its points against each other, so {axis_label(mixed[0])} must have "
            "one value. Search once for each."
        )
    if workers > 1 and "device" in mixed:
        raise InputError("Each worker has one device, so the device cannot be a list.")


def _refuse_sizes_in_vain(job: PreparedOrder) -> None:
    """Its chart would show one and the same launch at every size."""
    programs = list(job.programs.values())
    if "items" not in job.space.axes or not programs or job.order.base.params:
        return
    if any(axis.startswith("params.") for axis in job.order.axes):  # a setting may name `items`
        return
    if not any(program.manifest.uses_items for program in programs):
        raise InputError(
            f"{programs[0].name} has a fixed size, so the item count changes nothing. Vary ",
            Remedy(option="work_group"),
            " or a define instead.",
        )


def _builds(job: PreparedOrder, positions: list[Position]) -> int:
    axes = [at for at, axis in enumerate(job.space.axes) if axis.startswith(_OF_THE_BUILD)]
    return len({tuple(position[axis] for axis in axes) for position in positions})


def _in_turns(
    engine: Engine, job: PreparedOrder, positions: list[Position], watcher: Watcher | None
) -> Sweep:
    order = job.order
    specs = job.space.different_specs(positions)
    places = list(specs)

    def placed(sweep: Sweep) -> Sweep:
        """Points are reached in the order asked."""
        pairs = zip(sweep.points, places, strict=False)
        points = tuple(point.model_copy(update={"position": place}) for point, place in pairs)
        return sweep.model_copy(update={"points": points, "origin": job.origin})

    def watch(update: Progress) -> None:
        if watcher and isinstance(update, SweepProgress) and update.sweep:
            watcher(dataclasses.replace(update, sweep=placed(update.sweep)))

    sweep = run_sweep(
        engine,
        list(specs.values()),
        sampling=order.sampling,
        allow_python=order.allow_python,
        watcher=watch if watcher else None,
        keeper=order.keeper,
        loader=job.load,
    )
    return placed(sweep)


class _SavingWatcher:
    """Saves each new point, unless the file has grown so large that saving would take over."""

    def __init__(self, save: Callable[[Sweep], None], watcher: Watcher | None, had: int) -> None:
        self._save = save
        self._watcher = watcher
        self._had = had  # a file that is resumed is left alone until there is more
        self._points = had
        self._saved_s = -math.inf
        self._took_s = 0.0

    def __call__(self, update: Progress) -> None:
        sweep = update.sweep if isinstance(update, SweepProgress) else None
        if sweep and len(sweep.points) > self._had:
            is_new = len(sweep.points) > self._points
            rest_s = max(self._took_s / SAVING_SHARE, 0.0 if is_new else SAVING_PERIOD_S)
            began_s = time.monotonic()
            if began_s - self._saved_s >= rest_s or (is_new and self._took_s < QUICK_SAVE_S):
                self._save(sweep)
                self._points = len(sweep.points)
                self._saved_s = time.monotonic()
                self._took_s = self._saved_s - began_s
        if self._watcher:
            self._watcher(update)
