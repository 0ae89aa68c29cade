"""Gives the device's idle time to the commands that it was waiting for."""

from dataclasses import dataclass

import numpy as np

from clviz.analysis.diagnosis.advice import Advice, Change
from clviz.analysis.diagnosis.geometry import Geometry, geometry_of
from clviz.analysis.time.roofline import Roof, roof_for, work_done
from clviz.model.base import Array
from clviz.model.events import READS, Op, is_command
from clviz.model.expression import names_in
from clviz.model.run import Run
from clviz.model.units import duration


def idle_around_ns(events: Array) -> Array:
    """For each row, how long the device stood idle with that command on its way, or on its way back."""
    rows = np.flatnonzero(is_command(events))
    start = events["start"][rows]
    end = events["end"][rows]
    call_end = events["call_end"][rows]
    gaps = np.maximum(start - np.maximum.accumulate(np.append(0, end[:-1])), 0)
    # From the end of the host's previous call, so that its work to prepare this one counts too.
    previous_call = np.append(0, events["call_end"])[rows]
    blocking = events["blocking"][rows]
    # Where it can be helped, no host time is subtracted from a device time: the clocks agree only roughly.
    preparing = np.where(blocking, events["queued"][rows], call_end) - previous_call
    under_way = np.maximum(start - events["queued"][rows], 0) + np.maximum(preparing, 0)
    idle = np.zeros(len(events), np.int64)
    idle[rows] = np.minimum(gaps, under_way) + blocking * np.maximum(call_end - end, 0)
    return idle


LEAST_MS = 1e-3  # nothing is predicted to take no time at all
MOST_BYTES = 1 << 30  # a suggested run stays within this
SMALL_BYTES = 64 << 10  # below this a transfer's time is mostly latency, on any link
USUAL_LATENCY_US = 20.0  # of a device whose own figure has not been measured
WRITES = (Op.WRITE, Op.MAP_WRITE)


@dataclass(frozen=True)
class Traffic:
    """The transfers in one direction."""

    count: int
    size_bytes: int
    ms: float


def _cost_text(costs_ms: dict[str, float], phases_ms: dict[str, float]) -> str:
    """In the breakdown's own words and figures."""
    total_ms = sum(costs_ms.values())
    parts = [(phase, duration(ms)) for phase, ms in costs_ms.items() if ms >= 0.01 * total_ms]
    if len(parts) > 1:
        return (
            f"Costs {duration(total_ms)}: {', '.join(f'{cost} {phase}' for phase, cost in parts)}."
        )
    phase, cost = parts[0]
    whole = duration(phases_ms[phase])
    return f"Costs {'the whole' if cost == whole else f'{cost} of the'} {whole} {phase} time."


class Evidence:
    """Counts come from the repeat whose events were kept, and times are scaled to the median repeat."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.plan = run.plan
        self.limits = run.limits
        self.device = run.plan.device
        timing = run.timing
        events = run.events.rows
        self.wall_ms = timing.wall_ms
        self.idle_ms = timing.phases_ms["idle"]
        self.busy_ms = self.wall_ms - self.idle_ms
        self.kernel_ms = timing.phases_ms["kernel"]
        self.host_ms = timing.host_ms
        self.host_own_ms = max(0.0, self.wall_ms - self.host_ms["blocked"])
        self.commands = int(is_command(events).sum())
        self.waits = int((events["blocking"] & (events["op"] != Op.DRAIN)).sum())
        self.launches = int((events["op"] == Op.KERNEL).sum())
        empty_ms = self.limits.launch.empty_kernel_us / 1e3 if self.limits else 0.0
        self.empty_kernels_ms = min(self.kernel_ms, self.launches * empty_ms)
        self.computing_ms = self.kernel_ms - self.empty_kernels_ms
        # What little lies above an empty kernel's time is noise, and says nothing about the kernel's insides.
        self.next_to_empty = self.computing_ms < self.empty_kernels_ms
        self.geometries = [] if self.next_to_empty else self._geometries()
        idle_ns = idle_around_ns(events)
        moved = events["size_bytes"]
        self.launch_gaps_ms = self._scaled_ms(idle_ns[events["op"] == Op.KERNEL].sum(), "idle")
        # Two parts of a transfer fall outside its event: the driver copies pageable memory through a buffer of its
        # own, and with mapped memory the host does the copying in.
        self.stages = self.plan.host_memory == "pageable" and not self.device.shares_host_memory
        latency_ns = 1e3 * (self.limits.launch.round_trip_us if self.limits else USUAL_LATENCY_US)
        staging_ns = np.maximum(idle_ns[moved >= SMALL_BYTES] - latency_ns, 0).sum()
        self.staging_ms = self._scaled_ms(staging_ns, "idle") if self.stages else 0.0
        copies = run.events.of(Op.STORE)
        copying_ms = self._scaled_ms((copies["call_end"] - copies["call_start"]).sum(), "look")
        self.copying_in_ms = min(self.idle_ms, copying_ms)
        self.written = self._traffic(moved, WRITES, timing.phases_ms["write"] + self.copying_in_ms)
        self.read = self._traffic(moved, READS, timing.phases_ms["read"])
        self.work_bytes, self.work_flops = work_done(run)
        self.roof: Roof | None = roof_for(self.plan, self.limits) if self.limits else None
        self.costs_ms: dict[str, dict[str, float]] = {}  # by kind of advice, and then by phase

    @property
    def inner_ms(self) -> float:
        """The kernel time that is left to memory and arithmetic, once the launches' shapes have had their share."""
        if self.next_to_empty:
            return 0.0
        return max(
            0.0, self.computing_ms - sum(each.unused_ms + each.group_ms for each in self.geometries)
        )

    def _geometries(self) -> list[Geometry]:
        kernels = self.run.events.of(Op.KERNEL)
        spans_ns = np.maximum(kernels["end"] - kernels["start"], 0)
        found = []
        for index, launch in enumerate(self.plan.launches):
            if (own := kernels["target"] == index).any():
                ms = self.computing_ms * float(spans_ns[own].sum() / max(1, spans_ns.sum()))
                found.append(geometry_of(launch, int(own.sum()), ms, self.device, self.limits))
        return found

    def _traffic(self, moved: Array, ops: tuple[Op, ...], ms: float) -> Traffic:
        rows = np.isin(self.run.events.rows["op"], ops)
        return Traffic(int(rows.sum()), int(moved[rows].sum()), ms)

    def _scaled_ms(self, shown_ns: float, part: str) -> float:
        """So much of the idle or look time of the repeat whose events were kept, as a time in the median repeat."""
        timings = self.run.timings
        median = self.run.timing
        shown = timings[min(self.run.shown_repeat, len(timings) - 1)]
        whole_ms = (shown.phases_ms | shown.host_ms)[part]
        share = min(1.0, max(0.0, float(shown_ns)) / 1e6 / whole_ms) if whole_ms > 0 else 0.0
        return share * (median.phases_ms | median.host_ms)[part]

    def after_saving(self, saving_ms: float) -> float:
        return min(self.wall_ms, max(LEAST_MS, self.wall_ms - saving_ms))

    def advice(
        self,
        kind: str,
        title: str,
        *,
        message: str,
        remedy: str,
        costs_ms: dict[str, float],
        bound_when: str,
        saving_ms: float | None = None,
        change: Change | None = None,
    ) -> Advice:
        """`costs_ms` is by phase of the breakdown, and the message opens with it.

        `saving_ms` is the most that lifting the limit could save, where that is not the whole cost.
        """
        phases_ms = self.run.timing.phases_ms
        costs_ms = self.costs_ms[kind] = {
            phase: min(max(0.0, ms), phases_ms[phase]) for phase, ms in costs_ms.items()
        }
        cost_ms = sum(costs_ms.values())
        return Advice(
            kind=kind,
            title=title,
            message=f"{_cost_text(costs_ms, phases_ms)} {message}".strip(),
            remedy=remedy,
            wall_ms=self.wall_ms,
            cost_ms=min(self.wall_ms, cost_ms),
            best_ms=self.after_saving(cost_ms if saving_ms is None else saving_ms),
            bound_when=bound_when,
            change=change,
        )

    def more_items(self, wanted: float, kernel_grows: bool = True) -> Change | None:
        """A larger run, in which the fixed costs are shared by more items. None where the size is not ours to set."""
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
        growing_ms = self.computing_ms * (factor if kernel_grows else 1)
        if self.limits and (both := self.limits.transfers.get(plan.host_memory)):
            moving_s = (
                self.written.size_bytes / both.write.bytes_per_s
                + self.read.size_bytes / both.read.bytes_per_s
            )
            growing_ms += factor * moving_s * 1e3
        return Change(
            label=f"{factor} times the items",
            choices={"items": plan.items * factor},
            predicted_ms=max(self.wall_ms, growing_ms),
            work_factor=factor,
        )
