"""One point while its sweep runs: its repeats so far, its worst verdict, and when it has had enough."""

import dataclasses
import math
import random
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from clviz.analysis.findings import hazards
from clviz.analysis.noise import LEAST_REPEATS, uncertainty
from clviz.engine.client import Engine
from clviz.engine.sample import Sampler
from clviz.model.device import Device, choose_device
from clviz.model.errors import (
    BuildError,
    ClvizError,
    CrashError,
    InputError,
    StoppedError,
    TimeLimitError,
)
from clviz.model.finding import BY_BADNESS, worst_first
from clviz.model.run import Run
from clviz.model.spec import Spec
from clviz.model.timing import Timing, median_timing
from clviz.model.units import count
from clviz.planning.names import with_defaults
from clviz.reader.locate import settle_spec
from clviz.runs.preparing import Prepared, prepare
from clviz.runs.progress import Progress, Watcher
from clviz.runs.running import run_of
from clviz.sweeps.axes import MAX_POINTS, axis_label, varying_axes
from clviz.sweeps.keeper import Checker, Keeper, reference_key
from clviz.sweeps.loading import Loaded, Loader, load_all, short_names
from clviz.sweeps.result import Ending, Metric, Point, Samples, Status, Sweep, metric_named

MOST_FINDINGS = 4
REASON_CHARACTERS = 600
SETTLE_REPEATS = 5  # fewer agree by chance too often
_STATUSES: tuple[tuple[type[ClvizError], Status], ...] = (
    (BuildError, "build-failed"),
    (InputError, "illegal"),
    (CrashError, "crashed"),
    (TimeLimitError, "timed-out"),
    (ClvizError, "failed"),
)


@dataclass(frozen=True)
class Sampling:
    """How long to go on, for a spec that gives no number of repeats."""

    metric: Metric | None = (
        None  # None: the kernel alone if nothing that is swept can change the transfers
    )
    budget_s: float = 0.5  # for each point
    precision: float = 0.02  # the median is settled once it is known to this share
    most_repeats: int = 50

    @classmethod
    def of(cls, time: str | None, budget_s: float) -> Self:
        """From a user's choices, with a readable error for a bad one."""
        if not isinstance(budget_s, int | float) or not 0 <= budget_s < math.inf:
            raise InputError(
                f"The time budget cannot be {budget_s!r}. Give the seconds for each point, such as 2."
            )
        return cls(metric_named(time), budget_s)


@dataclass
class Slot:
    number: int
    loaded: Loaded | InputError
    start: Point
    prepared: Prepared | None = None
    reference_key: str = ""
    timings: list[Timing] = field(default_factory=list)
    kernel_ms: list[float] = field(default_factory=list)
    spent_s: float = 0.0
    _known: dict[str, Any] = field(default_factory=dict)  # the point's fields, as they become known
    _point: Point | None = None

    @property
    def reached(self) -> bool:
        return bool(self._known)

    @property
    def over(self) -> bool:
        return bool(self._known.get("ending") or self._known.get("reason"))

    @property
    def corrupt(self) -> bool:
        return self._known.get("verdict") == "corrupt"

    @property
    def run_key(self) -> str:
        return str(self._known.get("run_key", ""))

    def times_ms(self, metric: Metric) -> list[float]:
        return self.kernel_ms if metric == "kernel" else [timing.wall_ms for timing in self.timings]

    def note(self, **fields: Any) -> None:
        self._known |= fields
        self._point = None

    def add_kernel_time(self, ms: float) -> None:
        self.kernel_ms.append(ms)
        self.note()

    def add_run(self, run: Run) -> Run | None:
        """Returns the run if it is the worst so far, and so the one that the point stands for."""
        self.timings.append(run.timing)
        self.add_kernel_time(run.timing.phases_ms["kernel"])
        if len(self.timings) > 1 and BY_BADNESS.index(run.verdict) <= BY_BADNESS.index(
            self._known["verdict"]
        ):
            return None
        findings = worst_first([*hazards.early_clock(run.events, run.timing), *run.findings])
        brief = tuple(
            finding.model_copy(update={"item_ranges": ()}) for finding in findings[:MOST_FINDINGS]
        )
        launch = run.plan.main_launch
        self.note(
            verdict=run.verdict, findings=brief, checked=run.checked, local_size=launch.local_size
        )
        # The kernel's default work-group may have been lowered to suit the device.
        self.note(spec=self.start.spec.model_copy(update={"work_group": run.plan.spec.work_group}))
        self.note(
            groups=launch.groups, work_bytes=run.plan.work_bytes, work_flops=run.plan.work_flops
        )
        return dataclasses.replace(run, findings=findings, shown_repeat=len(self.timings) - 1)

    def fail(self, error: ClvizError) -> None:
        """A point that fails in any repeat has no time: a kernel that sometimes crashes is not fast."""
        status = next(status for kind, status in _STATUSES if isinstance(error, kind))
        self.timings = []
        self.kernel_ms = []
        self.prepared = None
        if self._known.get("verdict") not in ("unsafe", "corrupt"):
            self.note(verdict="unchecked", findings=(), checked="")
        self.note(status=status, reason=str(error)[:REASON_CHARACTERS] or status, run_key="")

    def ending(self, sampling: Sampling, metric: Metric) -> Ending:
        times = self.times_ms(metric)
        wanted = self.start.spec.repeats
        if wanted:
            return "repeats" if len(times) >= wanted else ""
        if len(times) >= SETTLE_REPEATS and uncertainty(times) <= sampling.precision:
            return "settled"
        if len(times) >= LEAST_REPEATS and self.spent_s >= sampling.budget_s:
            return "budget"
        return "limit" if len(times) >= sampling.most_repeats else ""

    @property
    def point(self) -> Point:
        if self._point is None:
            fields = dict(self._known)
            if self.timings:
                fields["timing"] = median_timing(self.timings)
                fields["wall"] = Samples.of(self.times_ms("wall"))
                fields["kernel"] = Samples.of(self.kernel_ms)
                if (
                    len(self.kernel_ms) > 1
                    and fields["checked"].startswith("Checked")
                    and not self.corrupt
                ):
                    fields["checked"] += (
                        f" All {len(self.timings)} repeats were checked."
                        if len(self.timings) == len(self.kernel_ms)
                        else " That was the first repeat; the others timed the kernel alone."
                    )
            self._point = self.start.model_copy(update=fields)
        return self._point


__all__ = ["Keeper", "Sampling", "SweepProgress", "run_sweep"]

REPORT_PERIOD_S = 0.1
_LAUNCH_ONLY = ("work_group", "defines", "build_options")  # axes that leave the transfers alone


@dataclass(frozen=True)
class SweepProgress(Progress):
    sweep: Sweep | None = None  # a snapshot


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
    """Measure and check any specs, such as those from `sweep_axes.grid`. A stopped sweep keeps what it has.

    A spec's `repeats` is taken exactly; with None, `sampling` decides. `series` names each spec's line.
    The watcher gets `SweepProgress`. `keeper` collects the runs that points refer to by `run_key`.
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
    asked = [
        s.model_copy(update={"device": devices[s.device].key}) if s.device in devices else s
        for s in specs
    ]
    slots = []
    for number, (spec, each, line) in enumerate(
        zip(asked, loaded, series or [""] * len(specs), strict=True)
    ):
        if isinstance(each, Loaded):
            own = {"repeats": spec.repeats, "device": spec.device}
            spec = with_defaults(each.program.manifest, each.spec).model_copy(update=own)
        slots.append(Slot(number, each, Point(spec=spec, series=line)))
    programs = {
        s.kernel: each.program
        for s, each in zip(specs, loaded, strict=True)
        if isinstance(each, Loaded)
    }
    axes = varying_axes(asked)
    names = short_names(list(programs))
    sampling = sampling or Sampling()
    launch_only = bool(axes) and all(axis.partition(".")[0] in _LAUNCH_ONLY for axis in axes)
    one_launch = all(program.manifest.loop.kind == "once" for program in programs.values())
    start = Sweep(
        name=name or _default_name(list(names.values()), axes),
        axes=axes,
        planned=len(specs),
        metric=sampling.metric or ("kernel" if launch_only and one_launch else "wall"),
        devices={device.key: device for device in devices.values()},
        kernel_names=names,
        units={
            f"params.{name}": param.unit
            for program in programs.values()
            for name, param in program.manifest.params.items()
            if f"params.{name}" in axes
        },
        sources={kernel: program.source.files for kernel, program in programs.items()},
    )
    return _Sweeper(
        engine, start, slots, sampling, Checker(engine, allow_python), keeper, watcher, started
    ).run()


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


def _default_name(kernels: list[str], axes: Sequence[str]) -> str:
    over = ", ".join(axis_label(axis) for axis in axes if axis != "kernel")
    return (
        " and ".join(kernels) if len(kernels) < 3 else f"{len(kernels)} kernels"
    ) + f" by {over}" * bool(over)


class _Sweeper:
    """Goes round the points, one repeat each, so that a machine that warms up or gets busy favours none."""

    def __init__(
        self,
        engine: Engine,
        start: Sweep,
        slots: list[Slot],
        sampling: Sampling,
        checker: Checker,
        keeper: Keeper | None,
        watcher: Watcher | None,
        started: float,
    ) -> None:
        self._engine = engine
        self._start = start
        self._slots = slots
        self._sampling = sampling
        self._checker = checker
        self._keeper = keeper
        self._watcher = watcher
        self._started = started
        self._metric: Metric = start.metric
        self._sampler = Sampler(engine, start.key, timing_kernels=start.metric == "kernel")
        self._reported = -math.inf

    def run(self) -> Sweep:
        partial = ""
        try:
            for lap, slot in self._schedule():
                self._report(lap, slot)
                self._visit(slot)
        except StoppedError:
            reached = [slot for slot in self._slots if slot.reached]
            if not reached:
                raise StoppedError("Stopped before any point had been measured.") from None
            partial = f"Stopped with {count(len(self._slots) - len(reached), 'point')} not reached."
            if len(reached) == len(self._slots):
                partial = "Stopped before every point had all its repeats."
            for slot in reached:
                slot.note(**({} if slot.over else {"ending": "stopped"}))
        self._engine.take_log()  # or the next run would show what these kernels printed
        if self._keeper:
            for slot in self._slots:
                self._keeper.complete(slot.run_key, slot.timings, slot.point.checked)
        return self._snapshot().model_copy(update={"running": False, "partial": partial})

    def _schedule(self) -> Iterator[tuple[int, Slot]]:
        """The first lap in the order asked; later ones shuffled, with points that share buffers together."""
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
            lap = lap + 1
            order = [slot for group in groups.values() for slot in group]

    def _visit(self, slot: Slot) -> None:
        began = time.monotonic()
        first = not slot.reached
        try:
            try:
                self._sample(slot)
            except CrashError:  # an earlier point may have damaged the process, so ask a new one
                self._sample(slot)
        except StoppedError:
            raise
        except ClvizError as error:
            if self._keeper:
                self._keeper.drop(slot.run_key)
            slot.fail(error)
            return
        slot.spent_s += (
            0 if first else time.monotonic() - began
        )  # the build and the reference are not sampling
        if ending := slot.ending(self._sampling, self._metric):
            slot.note(ending=ending)
            slot.prepared = None

    def _sample(self, slot: Slot) -> None:
        if self._engine.stop.is_set():
            raise StoppedError("Stopped.")
        if isinstance(slot.loaded, InputError):
            raise slot.loaded
        if slot.prepared is None:
            slot.prepared = prepare(self._engine, slot.loaded.program, slot.loaded.spec)
            slot.reference_key = reference_key(slot.prepared)
        program = slot.prepared.program
        plan = slot.prepared.plan
        last_ms = min(slot.times_ms(self._metric), default=math.inf)
        if slot.timings and self._metric == "kernel":
            slot.add_kernel_time(self._sampler.kernel_ms(slot.number, program, plan, last_ms))
            return
        keeping = self._keeper and not slot.timings and self._keeper.has_room(plan, plan.may_race)
        unwanted = slot.corrupt or plan.spec.reference == "off"
        known = [] if keeping else None if unwanted else self._checker.known(slot.reference_key)
        measurement, token = self._sampler.end_to_end(slot.number, program, plan, last_ms, known)
        run = run_of(slot.prepared, measurement)
        if not slot.corrupt:  # nothing is worse, so further checks could add nothing
            run = self._checker.check(run, slot.prepared, slot.reference_key, token)
        if (worst := slot.add_run(run)) and self._keeper:
            slot.note(run_key=self._keeper.offer(worst, replaces=slot.run_key))

    def _snapshot(self) -> Sweep:
        points = tuple(slot.point for slot in self._slots if slot.reached)
        elapsed_s = time.monotonic() - self._started
        return self._start.model_copy(
            update={"points": points, "elapsed_s": elapsed_s, "running": True}
        )

    def _report(self, lap: int, slot: Slot) -> None:
        """Before each new point, which may be slow, and otherwise a few times a second."""
        total = len(self._slots)
        eager = lap == 1 and total <= 100
        if self._watcher is None or (
            not eager and time.monotonic() - self._reported < REPORT_PERIOD_S
        ):
            return
        done = sum(map(self._share_done, self._slots)) / total
        unsettled = sum(not each.over for each in self._slots)
        text = f"Point {slot.number + 1:,} of {total:,}: {self._start.describe(slot.start)}"
        if lap > 1:
            text = f"Repeat {lap}, {unsettled:,} of {total:,} points still sampling"
        left_s = (
            (time.monotonic() - self._started) * (1 - done) / done if lap > 2 and done else None
        )
        # The first lap builds, warms up and checks, so it counts for half of the bar.
        shown = (done + (slot.number / total if lap == 1 else 1)) / 2
        self._watcher(SweepProgress(text, shown, left_s, sweep=self._snapshot()))
        self._reported = time.monotonic()

    def _share_done(self, slot: Slot) -> float:
        if slot.over:
            return 1.0
        taken = len(slot.kernel_ms)
        sampling = self._sampling
        if wanted := slot.start.spec.repeats:
            return taken / wanted
        by_time = min(slot.spent_s / max(sampling.budget_s, 1e-9), taken / 3)
        return min(1.0, max(taken / sampling.most_repeats, by_time))
