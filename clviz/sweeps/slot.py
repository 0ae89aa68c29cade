"""One point while its sweep runs: it takes a repeat at each visit, until it has had enough."""

import dataclasses
import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass

from clviz.engine.client import Engine
from clviz.engine.method import Method
from clviz.model.errors import (
    BuildError,
    ClvizError,
    CrashError,
    EngineBugError,
    InputError,
    LinkError,
    StoppedError,
    TimeLimitError,
)
from clviz.model.remedy import if_remedied
from clviz.model.timing import Metric
from clviz.runs.checking import Checker
from clviz.runs.limits import with_cached_limits
from clviz.runs.preparing import prepare
from clviz.runs.repeats import Repeats
from clviz.sweeps.keeper import Keeper
from clviz.sweeps.loading import Loaded
from clviz.sweeps.result import Ending, Point, Samples, Status
from clviz.sweeps.sampling import Sampling

logger = logging.getLogger(__name__)
MOST_FINDINGS = 4
REASON_CHARACTERS = 600
_STATUSES: tuple[tuple[type[ClvizError], Status], ...] = (
    (BuildError, "build-failed"),
    (InputError, "illegal"),
    (CrashError, "crashed"),
    (TimeLimitError, "timed-out"),
    (ClvizError, "failed"),
)
# The planner may change these: it lowers a default work-group, and streaming sets its own locking.
_PLANNED = ("work_group", "locking", "finish")


@dataclass(frozen=True)
class Bench:
    """What all the points of one sweep share."""

    engine: Engine
    checker: Checker
    keeper: Keeper | None
    method: Method
    metric: Metric
    sampling: Sampling


class Slot:
    """Once it is `over`, it holds only its `Point`."""

    def __init__(self, number: int, loaded: Loaded | InputError, start: Point) -> None:
        self.number = number
        self.start = start
        self.reached = False
        self.over = False
        self._loaded = loaded
        self._repeats: Repeats | None = None
        self._wanted = start.spec.repeats
        self._spent_s = 0.0
        self._in_a_row = False
        self._reserved = False  # the keeper has room for its worst repeat
        self._point: Point | None = start  # None: it has changed since it was last asked for

    @property
    def point(self) -> Point:
        if self._point is None:
            self._point = self._measured_point()
        return self._point

    def share_done(self, sampling: Sampling) -> float:
        if self.over:
            return 1.0
        taken = len(self._repeats.kernel_ms) if self._repeats else 0
        return sampling.share_done(taken, self._spent_s, self._wanted)

    def visit(self, bench: Bench) -> None:
        began = time.monotonic()
        try:
            try:
                repeats = self._take_repeat(bench)
            except (CrashError, EngineBugError):
                bench.engine.close()  # an earlier point may have damaged the process
                repeats = self._take_repeat(bench)
        except (StoppedError, LinkError):  # neither is the point's doing
            raise
        except ClvizError as error:
            self._fail(error, bench.keeper)
            return
        if self.reached:  # the build and the reference are not sampling
            self._spent_s += time.monotonic() - began
        self.reached = True
        self._point = None
        if ending := bench.sampling.ending(repeats.times_ms, self._spent_s, self._wanted):
            self.end(ending, bench.keeper)

    def end(self, ending: Ending, keeper: Keeper | None) -> None:
        run_key = ""
        if keeper and self._repeats and self._reserved:
            run_key = keeper.keep(self.number, with_cached_limits(self._repeats.result()))
        self._close(self.point.model_copy(update={"ending": ending, "run_key": run_key}))

    def _take_repeat(self, bench: Bench) -> Repeats:
        if bench.engine.stop.is_set():
            raise StoppedError("Stopped.")
        repeats = self._repeats or self._begin(bench)
        plan = repeats.prepared.plan
        keeper = bench.keeper
        keeping = keeper is not None and not self.reached and keeper.has_room(plan, plan.may_race)
        repeat = repeats.next_repeat(keeping)
        repeat.take(bench.engine)
        if repeats.add(repeat) and repeats.worst:
            self._reserved = keeper is not None and keeper.reserve(self.number, repeats.worst)
            if not self._reserved:
                repeats.forget_samples()
        if repeats.owes_second_pass:
            repeats.take_second_pass(bench.engine)
        return repeats

    def _begin(self, bench: Bench) -> Repeats:
        if isinstance(self._loaded, InputError):
            raise self._loaded
        prepared = prepare(bench.engine, self._loaded.program, self._loaded.spec)
        if bench.sampling.as_runs:
            self._wanted = prepared.plan.spec.repeats or 1
        self._in_a_row = bench.sampling.in_a_row
        method = dataclasses.replace(bench.method, point=self.number)
        self._repeats = Repeats(prepared, bench.checker, method, bench.metric)
        return self._repeats

    def _measured_point(self) -> Point:
        assert self._repeats is not None
        run = self._repeats.result()
        plan = run.plan
        planned = {name: getattr(plan.spec, name) for name in _PLANNED}
        findings = run.findings[:MOST_FINDINGS]

        def samples(values_ms: Sequence[float]) -> Samples:
            taken = Samples.of(values_ms)
            return taken.taken_apart(run.timing.load_share) if self._in_a_row else taken

        measured = {
            "spec": self.start.spec.model_copy(update=planned | {"repeats": self._wanted}),
            "verdict": run.verdict,
            "findings": tuple(each.model_copy(update={"item_ranges": ()}) for each in findings),
            "checked": run.checked,
            "timing": run.timing,
            "wall": samples([timing.wall_ms for timing in run.timings]),
            "unprofiled": samples(run.program_times_ms) if run.timing.second_pass else None,
            "kernel": samples(self._repeats.kernel_ms) if plan.device.timer_works else None,
            "local_size": plan.main_launch.local_size,
            "groups": plan.main_launch.groups,
            "work_bytes": plan.work_bytes,
            "work_flops": plan.work_flops,
        }
        return self.start.model_copy(update=measured)

    def _fail(self, error: ClvizError, keeper: Keeper | None) -> None:
        """Failing in any repeat leaves no time: a kernel that sometimes crashes is not fast."""
        status = next(status for kind, status in _STATUSES if isinstance(error, kind))
        logger.info("Point %d is %s: %s", self.number + 1, status, error)
        if keeper:
            keeper.release(self.number)
        failure = {
            "status": status,
            "reason": str(error)[:REASON_CHARACTERS] or status,
            "reason_parts": if_remedied(error.sentence),
            "timing": None,
            "wall": None,
            "unprofiled": None,
            "kernel": None,
        }
        so_far = self.point if self.point.faulty else self.start
        self._close(so_far.model_copy(update=failure))

    def _close(self, point: Point) -> None:
        self._point = point
        self._repeats = None
        self.reached = True
        self.over = True
