"""What the rules share: a run's figures, and the making of advice from them.

What happened comes from the event log, through `Activity`. The plan gives only what no log holds:
the shapes of the launches, the counts of work, and the options that a change could set.
"""

from typing import Any

from clviz.analysis.diagnosis.activity import Activity
from clviz.analysis.diagnosis.advice import Advice, Change
from clviz.analysis.diagnosis.geometry import Geometry, geometry_of
from clviz.analysis.time.roofline import Roof, roof_of, work_done
from clviz.model.expression import names_in
from clviz.model.finding import Finding
from clviz.model.run import Run
from clviz.model.spec import HostMemory
from clviz.model.units import duration

LEAST_MS = 1e-3  # nothing is predicted to take no time at all
LEAST_COMPILING_MS = 5.0  # a shorter delay may be only a thread waking up
MOST_BYTES = 1 << 30  # a suggested run stays within this
USUAL_LATENCY_US = 20.0  # of a device whose own figure has not been measured
USUAL_BYTES_PER_S = 10e9  # the same


def _cost_text(costs_ms: dict[str, float], phases_ms: dict[str, float]) -> str:
    """In the breakdown's own words and figures."""
    total_ms = sum(costs_ms.values())
    parts = [(phase, duration(ms)) for phase, ms in costs_ms.items() if ms >= 0.01 * total_ms]
    if len(parts) > 1:
        shares = ", ".join(f"{cost} {phase}" for phase, cost in parts)
        return f"Costs {duration(total_ms)}: {shares}."
    phase, cost = parts[0]
    whole = duration(phases_ms[phase])
    if cost == whole:
        return f"Costs the whole {whole} {phase} time."
    return f"Costs {cost} of the {whole} {phase} time."


class Evidence:
    """All that a rule may read about a finished run.

    Counts come from the repeat whose events were kept, and times are scaled to the median repeat,
    less what measuring added.
    """

    def __init__(self, run: Run) -> None:
        self.run = run
        self.plan = run.plan
        self.limits = run.limits
        self.device = run.plan.device
        self.activity = Activity(run.events)
        self.written = self.activity.written
        self.read = self.activity.read

        self.timing = run.program_timing
        self.wall_ms = self.timing.wall_ms
        self.compiling_ms = self._compiling_ms()
        self.idle_ms = self.timing.phases_ms["idle"] - self.compiling_ms
        self.busy_ms = self.wall_ms - self.timing.phases_ms["idle"]
        self.kernel_ms = self.timing.phases_ms["kernel"]
        self.host_ms = {"look": 0.0, "recording": 0.0} | self.timing.host_ms
        self.host_own_ms = max(0.0, self.wall_ms - self.host_ms["blocked"])
        # It is what is left to gain by waiting less.
        self.compiled_ms = self.wall_ms - self.compiling_ms

        empty_ms = self.limits.launch.empty_kernel_us / 1e3 if self.limits else 0.0
        self.launch_gaps_ms = self._scaled_ms(self.activity.launch_gaps_ns, "idle")
        self.launch_gaps_ms = min(self.launch_gaps_ms, self.idle_ms)
        self.empty_kernels_ms = min(self.kernel_ms, self.activity.launches * empty_ms)
        self.computing_ms = self.kernel_ms - self.empty_kernels_ms
        # What little lies above an empty kernel's time is noise, and says nothing about the
        # kernel's insides.
        self.next_to_empty = self.computing_ms < self.empty_kernels_ms
        self.geometries = [] if self.next_to_empty else self._geometries()
        self.work_bytes, self.work_flops = work_done(run)
        self.roof: Roof | None = roof_of(run, self.limits) if self.limits else None

        # Two parts of a transfer fall outside its event: the driver copies pageable memory through
        # a buffer of its own, and with mapped memory the host does the copying in.
        self.stages = self.plan.host_memory == "pageable" and not self.device.shares_host_memory
        self.staging_ms = self._staging_ms() if self.stages else 0.0
        self.copying_in_ms = min(self.idle_ms, self._scaled_ms(self.activity.storing_ns, "look"))

    @property
    def takes_turns(self) -> bool:
        """Whether the host waits for each round before it asks for the next."""
        plan = self.plan
        if plan.finish == "step":
            return True
        return plan.locking != "none" and not (plan.locking == "events" and plan.ring > 1)

    @property
    def round_trip_ms(self) -> float:
        return (self.limits.launch.round_trip_us if self.limits else USUAL_LATENCY_US) / 1e3

    def moving_ms(self, memory: HostMemory) -> float:
        """How long the run's bytes would take to move, latency apart."""
        both = self.limits.transfers.get(memory) if self.limits else None
        if both is None:
            usual_ms = self.activity.moved.size_bytes / USUAL_BYTES_PER_S * 1e3
            return 0.0 if memory == "mapped" else usual_ms
        writing_s = self.written.size_bytes / both.write.bytes_per_s
        return (writing_s + self.read.size_bytes / both.read.bytes_per_s) * 1e3

    @property
    def slow_finding(self) -> Finding | None:
        """The costliest, if it holds for this device. The work-group has rules of its own."""
        inspection = self.run.inspection
        if not (inspection and inspection.models_the_run):
            return None
        return next((one for one in inspection.slow_findings if one.kind != "awkward-size"), None)

    @property
    def slow_line_ms(self) -> float:
        finding = self.slow_finding
        return self._lines_ms * finding.figures["cost_share"] if finding else 0.0

    @property
    def inner_ms(self) -> float:
        """The kernel time that is left to memory and arithmetic."""
        return self._lines_ms - self.slow_line_ms

    @property
    def _lines_ms(self) -> float:
        """The kernel time beyond what the shapes cost."""
        if self.next_to_empty:
            return 0.0
        shapes_ms = sum(each.unused_ms + each.group_ms for each in self.geometries)
        return max(0.0, self.computing_ms - shapes_ms)

    def _geometries(self) -> list[Geometry]:
        """A plan's log lists its kernels in the order of its launches."""
        shares = self.activity.kernel_shares()
        found = []
        for index, launch in enumerate(self.plan.launches):
            if index in shares:
                launches, share = shares[index]
                ms = self.computing_ms * share
                found.append(geometry_of(launch, launches, ms, self.device, self.limits))
        return found

    def _compiling_ms(self) -> float:
        """Only a first pass with no warm-up can hold any, and a median of several leaves it out."""
        if self.plan.spec.warmup or self.timing.second_pass or len(self.run.timings) > 2:
            return 0.0
        delays_ms = self._scaled_ms(self.activity.first_launch_delays_ns, "idle")
        return delays_ms if delays_ms >= LEAST_COMPILING_MS else 0.0

    def _staging_ms(self) -> float:
        return self._scaled_ms(self.activity.staging_ns(1e6 * self.round_trip_ms), "idle")

    def _scaled_ms(self, shown_ns: float, part: str) -> float:
        """Some of the logged repeat's idle or look time, as a time in the median repeat."""
        timings = self.run.timings
        median = self.timing
        shown = timings[min(self.run.shown_repeat, len(timings) - 1)]
        whole_ms = (shown.phases_ms | shown.host_ms)[part]
        share = min(1.0, max(0.0, shown_ns) / 1e6 / whole_ms) if whole_ms > 0 else 0.0
        if part == "look":  # a second pass stores as the first does, but does not time that apart
            median = self.run.timing
        return share * (median.phases_ms | median.host_ms)[part]

    def _after_saving(self, saving_ms: float) -> float:
        return min(self.wall_ms, max(LEAST_MS, self.wall_ms - saving_ms))

    def change(
        self, label: str, choices: dict[str, Any], saving_ms: float, is_bound: bool = False
    ) -> Change:
        predicted_ms = self._after_saving(saving_ms)
        return Change(label=label, choices=choices, predicted_ms=predicted_ms, is_bound=is_bound)

    def advice(
        self,
        kind: str,
        title: str,
        *,
        message: str,
        remedy: str,
        further: str = "",
        costs_ms: dict[str, float],
        bound_when: str,
        saving_ms: float | None = None,
        is_bound: bool = False,
        side_effects: str = "",
        change: Change | None = None,
    ) -> Advice:
        """`costs_ms` is by phase of the breakdown, and the message opens with it.

        `remedy` is one sentence, and `further` any more.
        `saving_ms` is what lifting the limit would save, where that is not the whole cost. It
        `is_bound` only if lifting it can make no other part of the run shorter.
        """
        phases_ms = self.timing.phases_ms
        costs_ms = {phase: min(max(0.0, ms), phases_ms[phase]) for phase, ms in costs_ms.items()}
        cost_ms = sum(costs_ms.values())
        return Advice(
            kind=kind,
            title=title,
            message=f"{_cost_text(costs_ms, phases_ms)} {message}".strip(),
            cost_text=_cost_text(costs_ms, phases_ms),
            remedy=f"{remedy} {further}".strip(),
            first_step=remedy,
            wall_ms=self.wall_ms,
            cost_ms=min(self.wall_ms, cost_ms),
            phases_ms=costs_ms,
            best_ms=self._after_saving(cost_ms if saving_ms is None else saving_ms),
            bound_when=bound_when,
            is_bound=is_bound,
            side_effects=side_effects,
            change=change,
        )

    def more_items(self, wanted: float, kernel_grows: bool = True) -> Change | None:
        """A larger run, in which the fixed costs are shared by more items.

        None where the size is not ours to set.
        """
        program = self.run.program
        plan = self.plan
        follows = all(
            len(launch.global_size) == 1 and "items" in names_in(launch.global_size[0])
            for launch in program.manifest.launches
        )
        data_bytes = sum(buffer.size_bytes for buffer in plan.buffers.values())
        room = min(MOST_BYTES, self.device.max_alloc_bytes) / max(1, data_bytes)
        factor = int(min(wanted, room, 16))
        if factor < 2 or not follows or program.data or program.expected:
            return None
        growing_ms = self.moving_ms(plan.host_memory)
        if kernel_grows:
            growing_ms += self.computing_ms
        # Where the host waits for the device, more work hides behind nothing.
        base_ms = self.wall_ms if self.takes_turns else self.busy_ms
        return Change(
            label=f"{factor} times the items",
            choices={"items": plan.items * factor},
            predicted_ms=max(self.wall_ms, base_ms + (factor - 1) * growing_ms),
            work_factor=factor,
        )
