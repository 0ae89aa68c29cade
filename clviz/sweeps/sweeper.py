"""A sweep from start to end: the call behind the Sweep button, `clviz sweep` and `clviz.sweep`."""

import dataclasses
import math
import random
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from clviz.engine.client import Engine
from clviz.engine.method import Method
from clviz.model.device import STUCK_TIMER, Device, choose_device
from clviz.model.errors import InputError, LinkError, StoppedError
from clviz.model.program import Program
from clviz.model.spec import Spec
from clviz.model.timing import Metric
from clviz.model.units import count
from clviz.planning.names import with_defaults
from clviz.reader.locate import settle_spec
from clviz.runs.checking import Checker
from clviz.runs.progress import Progress, Watcher
from clviz.sweeps.axes import MAX_POINTS, axis_label, varying_axes
from clviz.sweeps.keeper import Keeper
from clviz.sweeps.loading import Loaded, Loader, load_all, short_names
from clviz.sweeps.result import Point, Sweep
from clviz.sweeps.sampling import Sampling
from clviz.sweeps.slot import Bench, Slot

REPORT_PERIOD_S = 0.1
_LAUNCH_ONLY = ("work_group", "defines", "build_options")  # axes that leave the transfers alone


@dataclass(frozen=True)
class SweepProgress(Progress):
    """With a snapshot of the sweep."""

    sweep: Sweep | None = None


def run_sweep(
    engine: Engine,
    specs: Sequence[Spec],
    *,
    name: str = "",
    series: Sequence[str] | None = None,
    sampling: Sampling | None = None,
    allow_python: bool = False,
    watcher: Watcher | None = None,
    keeper: Keeper | None = None,
    loader: Loader | None = None,
) -> Sweep:
    """Measure and check any specs, such as a `grid` of them. A stopped sweep keeps what it has.

    A spec's `repeats` is taken exactly; with None, `sampling` decides. `series` names each spec's
    line. The watcher gets `SweepProgress`. `keeper` collects the runs that points refer to.
    """
    if not 0 < len(specs) <= MAX_POINTS:
        raise InputError(
            f"A sweep needs from 1 to {MAX_POINTS:,} points, and this one has {len(specs):,}."
        )
    started = time.monotonic()
    engine.start()
    specs = [settle_spec(spec) for spec in specs]
    loaded = load_all(specs, loader, allow_python, engine.stop.is_set)
    devices = _devices(engine, specs)
    specs = [_with_device_key(spec, devices) for spec in specs]
    programs = {}
    slots = []
    for number, (spec, each) in enumerate(zip(specs, loaded, strict=True)):
        if isinstance(each, Loaded):
            programs[spec.kernel] = each.program
        slots.append(slot_for(number, spec, each, series[number] if series else ""))
    sampling = sampling or Sampling()
    if _any_streams(specs):
        # A streamed point's data takes far longer to make than to stream, and only one's is held.
        sampling = dataclasses.replace(sampling, in_a_row=True)
    start = empty_sweep(name, specs, programs, list(devices.values()), sampling.metric)
    method = Method(
        batch=start.key, rewarm=not (sampling.as_runs and sampling.in_a_row), outputs="new"
    )
    bench = Bench(engine, Checker(engine, allow_python), keeper, method, start.metric, sampling)
    return _Sweeper(bench, start, slots, watcher, started).run()


def slot_for(number: int, spec: Spec, loaded: Loaded | InputError, series: str = "") -> Slot:
    if isinstance(loaded, Loaded):
        own = {"repeats": spec.repeats, "device": spec.device}
        spec = with_defaults(loaded.program.manifest, loaded.spec).model_copy(update=own)
    return Slot(number, loaded, Point(spec=spec, series=series))


def _devices(engine: Engine, specs: Sequence[Spec]) -> dict[str | None, Device]:
    """A device that is missing gives its points a reason, unless none is there at all."""
    found = {}
    refusals = []
    for wanted in dict.fromkeys(spec.device for spec in specs):
        try:
            found[wanted] = choose_device(engine.devices(), wanted)
        except InputError as error:
            refusals.append(error)
    if not found:
        raise refusals[0]
    return found


def _with_device_key(spec: Spec, devices: Mapping[str | None, Device]) -> Spec:
    if spec.device not in devices:
        return spec
    return spec.model_copy(update={"device": devices[spec.device].key})


def empty_sweep(
    name: str,
    specs: Sequence[Spec],
    programs: Mapping[str, Program],
    devices: Sequence[Device],
    metric: Metric | None,
) -> Sweep:
    axes = varying_axes(specs)
    names = short_names(list(programs))
    if stuck := next((device for device in devices if not device.timer_works), None):
        if metric == "kernel":
            raise InputError(
                f"{stuck.label} cannot time a kernel. {STUCK_TIMER} Sweep by wall time."
            )
        metric = metric or "wall"
    if metric is None:
        launch_only = axes and all(axis.partition(".")[0] in _LAUNCH_ONLY for axis in axes)
        one_launch = all(program.manifest.loop.kind == "once" for program in programs.values())
        metric = "kernel" if launch_only and one_launch and not _any_streams(specs) else "wall"
    units = {
        f"params.{param_name}": param.unit
        for program in programs.values()
        for param_name, param in program.manifest.params.items()
    }
    return Sweep(
        name=name or _default_name(list(names.values()), axes),
        axes=axes,
        planned=len(specs),
        metric=metric,
        devices={device.key: device for device in devices},
        kernel_names=names,
        units={axis: unit for axis, unit in units.items() if axis in axes},
        sources={kernel: program.source.files for kernel, program in programs.items()},
    )


def _any_streams(specs: Sequence[Spec]) -> bool:
    return any(spec.stream != "off" for spec in specs)


def _default_name(kernels: list[str], axes: Sequence[str]) -> str:
    name = " and ".join(kernels) if len(kernels) < 3 else f"{len(kernels)} kernels"
    if over := ", ".join(axis_label(axis) for axis in axes if axis != "kernel"):
        return f"{name} by {over}"
    return name


class _Sweeper:
    """Visits the points until all are over, and tells a watcher."""

    def __init__(
        self, bench: Bench, start: Sweep, slots: list[Slot], watcher: Watcher | None, started: float
    ) -> None:
        self._bench = bench
        self._start = start
        self._slots = slots
        self._watcher = watcher
        self._started = started
        self._reported = -math.inf
        self._in_a_row = bench.sampling.in_a_row

    def run(self) -> Sweep:
        partial = ""
        try:
            for lap, slot in self._one_by_one() if self._in_a_row else self._interleaved():
                self._report(lap, slot)
                slot.visit(self._bench)
        except StoppedError:
            partial = self._stop()
        except LinkError as error:
            if not any(slot.reached for slot in self._slots):
                raise
            partial = f"{error} {self._stop()}"
            self._bench.engine.stop.set()  # a study must not go on to its next part
        self._bench.engine.take_log()  # or the next run would show what these kernels printed
        return self._snapshot().model_copy(update={"running": False, "partial": partial})

    def _one_by_one(self) -> Iterator[tuple[int, Slot]]:
        for slot in self._slots:
            while not slot.over:
                yield 1, slot

    def _interleaved(self) -> Iterator[tuple[int, Slot]]:
        """One repeat each in every lap, so that a machine that warms up or gets busy favours none.

        The first lap is in the order asked. Later ones are shuffled, but points that share
        buffers stay together.
        """
        shuffle = random.Random(0).shuffle
        lap = 1
        order = list(self._slots)
        while order:
            yield from ((lap, slot) for slot in order)
            order = [slot for slot in order if not slot.over]
            shuffle(order)
            groups: dict[object, list[Slot]] = {}
            for slot in order:
                groups.setdefault((slot.start.spec.device, slot.start.spec.items), []).append(slot)
            order = [slot for group in groups.values() for slot in group]
            lap += 1

    def _stop(self) -> str:
        """Ends the points that were still sampling, and says what is missing."""
        reached = [slot for slot in self._slots if slot.reached]
        if not reached:
            raise StoppedError("Stopped before any point had been measured.") from None
        for slot in reached:
            if not slot.over:
                slot.end("stopped", self._bench.keeper)
        if missing := len(self._slots) - len(reached):
            return f"Stopped with {count(missing, 'point')} not reached."
        return "Stopped before every point had all its repeats."

    def _snapshot(self) -> Sweep:
        points = tuple(slot.point for slot in self._slots if slot.reached)
        elapsed_s = time.monotonic() - self._started
        so_far = {"points": points, "elapsed_s": elapsed_s, "running": True}
        return self._start.model_copy(update=so_far)

    def _report(self, lap: int, slot: Slot) -> None:
        """Before each new point, which may be slow, and otherwise a few times a second."""
        total = len(self._slots)
        eager = not slot.reached and total <= 100
        due = time.monotonic() - self._reported >= REPORT_PERIOD_S
        if self._watcher is None or not (eager or due):
            return
        done = sum(each.share_done(self._bench.sampling) for each in self._slots) / total
        text = f"Point {slot.number + 1:,} of {total:,}: {self._start.describe(slot.start)}"
        if lap > 1:
            unsettled = sum(not each.over for each in self._slots)
            text = f"Repeat {lap}, {unsettled:,} of {total:,} points still sampling"
        left_s = None
        if lap > 2 and done:
            left_s = (time.monotonic() - self._started) * (1 - done) / done
        shown = done
        if not self._in_a_row:
            # The first lap builds, warms up and checks, so it counts for half of the bar.
            first_lap_done = slot.number / total if lap == 1 else 1
            shown = (done + first_lap_done) / 2
        self._watcher(SweepProgress(text, shown, left_s, sweep=self._snapshot()))
        self._reported = time.monotonic()
