"""One point while its sweep runs: its repeats so far, its worst verdict, and when it has had enough."""

import dataclasses
import math
from dataclasses import dataclass, field
from typing import Any, Self

from clviz.analysis import hazards
from clviz.analysis.sweep_noise import LEAST_REPEATS, uncertainty
from clviz.jobs.preparing import Prepared
from clviz.jobs.sweep_programs import Loaded
from clviz.model.errors import BuildError, ClvizError, CrashError, InputError, TimeLimitError
from clviz.model.finding import BY_BADNESS, worst_first
from clviz.model.run import Run
from clviz.model.sweep import Ending, Metric, Point, Samples, Status, metric_named
from clviz.model.timing import Timing, median_timing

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

    metric: Metric | None = None  # None: the kernel alone if nothing that is swept can change the transfers
    budget_s: float = 0.5  # for each point
    precision: float = 0.02  # the median is settled once it is known to this share
    most_repeats: int = 50

    @classmethod
    def of(cls, time: str | None, budget_s: float) -> Self:
        """From a user's choices, with a readable error for a bad one."""
        if not isinstance(budget_s, int | float) or not 0 <= budget_s < math.inf:
            raise InputError(f"The time budget cannot be {budget_s!r}. Give the seconds for each point, such as 2.")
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
        if len(self.timings) > 1 and BY_BADNESS.index(run.verdict) <= BY_BADNESS.index(self._known["verdict"]):
            return None
        findings = worst_first([*hazards.early_clock(run.events, run.timing), *run.findings])
        brief = tuple(finding.model_copy(update={"item_ranges": ()}) for finding in findings[:MOST_FINDINGS])
        launch = run.plan.main_launch
        self.note(verdict=run.verdict, findings=brief, checked=run.checked, local_size=launch.local_size)
        # The kernel's default work-group may have been lowered to suit the device.
        self.note(spec=self.start.spec.model_copy(update={"work_group": run.plan.spec.work_group}))
        self.note(groups=launch.groups, work_bytes=run.plan.work_bytes, work_flops=run.plan.work_flops)
        return dataclasses.replace(run, findings=findings, shown_repeat=len(self.timings) - 1)

    def fail(self, error: ClvizError) -> None:
        """A point that fails in any repeat has no time: a kernel that sometimes crashes is not fast."""
        status = next(status for kind, status in _STATUSES if isinstance(error, kind))
        self.timings, self.kernel_ms, self.prepared = [], [], None
        if self._known.get("verdict") not in ("unsafe", "corrupt"):
            self.note(verdict="unchecked", findings=(), checked="")
        self.note(status=status, reason=str(error)[:REASON_CHARACTERS] or status, run_key="")

    def ending(self, sampling: Sampling, metric: Metric) -> Ending:
        times, wanted = self.times_ms(metric), self.start.spec.repeats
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
                fields["wall"], fields["kernel"] = Samples.of(self.times_ms("wall")), Samples.of(self.kernel_ms)
                if len(self.kernel_ms) > 1 and fields["checked"].startswith("Checked") and not self.corrupt:
                    fields["checked"] += (
                        f" All {len(self.timings)} repeats were checked."
                        if len(self.timings) == len(self.kernel_ms)
                        else " That was the first repeat; the others timed the kernel alone."
                    )
            self._point = self.start.model_copy(update=fields)
        return self._point
