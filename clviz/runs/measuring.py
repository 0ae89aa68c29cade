"""The one path that measures. A run, a sweep, a study and Check differ only in their `Method`."""

import time
from collections.abc import Callable

from clviz.analysis.findings import findings_of
from clviz.analysis.time import breakdown, clock
from clviz.engine.client import Engine
from clviz.engine.measure import Measurement, measure
from clviz.engine.method import Method
from clviz.model.errors import DeviceError, StoppedError
from clviz.model.events import EventLog
from clviz.model.run import Run
from clviz.model.timing import Timing
from clviz.runs.crashes import explained_failure
from clviz.runs.load import read_load
from clviz.runs.preparing import Prepared


class Repeat:
    """One pass through a plan. If it is stopped or fails, it still holds what had arrived."""

    def __init__(self, prepared: Prepared, method: Method) -> None:
        self.prepared = prepared
        self.method = method
        self.measurement = Measurement(prepared.plan)
        self.load_share: float | None = None

    def take(
        self,
        engine: Engine,
        on_progress: Callable[[], None] | None = None,
        timeout_s: float | None = None,
    ) -> None:
        program = self.prepared.program
        read_load(engine)
        began_s = time.monotonic()
        try:
            measure(engine, program, self.measurement, self.method, on_progress, timeout_s)
        except DeviceError as error:
            raise explained_failure(error, program, self.prepared.plan) from None
        self.load_share = read_load(engine).share_since(began_s)
        if not self.measurement.complete:
            raise StoppedError("Stopped.")

    def outputs(self) -> Run:
        """The records so far, with an estimate of the time and no findings."""
        measured = self.measurement
        timing = breakdown.estimate(measured.busy_ns, measured.wall_ns)
        return self._as_run(EventLog(), timing)

    def run(self) -> Run:
        """With its timing and its hazards, but no verdict yet."""
        measured = self.measurement
        if len(measured.events):
            on_one_clock = (
                clock.align if measured.plan.device.timer_works else clock.without_device_times
            )
            events = on_one_clock(measured.events)
            timing = breakdown.timing_of(events, measured.wall_ns, measured.apparent_ns)
            run = self._as_run(events, timing)
        else:
            run = self.outputs()
        return run.but(findings=findings_of(run, measured.events, measured.overruns))

    def _as_run(self, events: EventLog, timing: Timing) -> Run:
        measured = self.measurement
        circumstances = {
            "player": measured.player,
            "load_share": self.load_share,
            "device_timed": measured.plan.device.timer_works,
        }
        return Run(
            program=self.prepared.program,
            plan=measured.plan,
            records=measured.seen(),
            steps_done=measured.plan.steps_after(measured.rounds_seen),
            timings=(timing.model_copy(update=circumstances),),
            events=events,
            setup_ms=self.prepared.setup_ms | measured.setup_ms,
        )
