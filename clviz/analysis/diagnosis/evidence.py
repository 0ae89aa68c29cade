"""The measurements that rules read. Nothing here names a kernel."""

from dataclasses import dataclass

import numpy as np

from clviz.analysis.diagnosis.geometry import Geometry, geometry_of
from clviz.analysis.roofline import Roof, roof_for, work_done
from clviz.model.advice import Advice, Change
from clviz.model.events import Op, is_command
from clviz.model.expression import names_in
from clviz.model.run import Run

LEAST_MS = 1e-3  # nothing is predicted to take no time at all
MOST_BYTES = 1 << 30  # a suggested run stays within this


@dataclass(frozen=True)
class Traffic:
    """The transfers in one direction."""

    count: int
    size_bytes: int
    ms: float


class Evidence:
    """Counts come from the repeat whose events were kept, and times are scaled to the median repeat."""

    def __init__(self, run: Run) -> None:
        self.run, self.plan, self.limits, self.device = run, run.plan, run.limits, run.plan.device
        timing, events = run.timing, run.events
        self.wall_ms, self.idle_ms = timing.wall_ms, timing.phases_ms["idle"]
        self.busy_ms, self.kernel_ms = self.wall_ms - self.idle_ms, timing.phases_ms["kernel"]
        self.host_ms = timing.host_ms
        self.host_own_ms = max(0.0, self.wall_ms - self.host_ms["blocked"])
        self.commands = int(is_command(events).sum())
        self.waits = int((events["blocking"] & (events["op"] != Op.DRAIN)).sum())
        self.launches = int((events["op"] == Op.KERNEL).sum())
        empty_ms = self.limits.launch.empty_kernel_us / 1e3 if self.limits else 0.0
        self.empty_kernels_ms = min(self.kernel_ms, self.launches * empty_ms)
        self.computing_ms = self.kernel_ms - self.empty_kernels_ms
        # What little lies above an empty kernel's time is noise, and says nothing about the kernel's insides.
        self._next_to_empty = self.computing_ms < self.empty_kernels_ms
        self.geometries = [] if self._next_to_empty else self._geometries()
        self.written, self.read = self._traffic()
        self.work_bytes, self.work_flops = work_done(run)
        self.roof: Roof | None = roof_for(self.plan, self.limits) if self.limits else None

    @property
    def inner_ms(self) -> float:
        """The kernel time that is left to memory and arithmetic, once the launches' shapes have had their share."""
        if self._next_to_empty:
            return 0.0
        return max(0.0, self.computing_ms - sum(each.unused_ms + each.group_ms for each in self.geometries))

    def _geometries(self) -> list[Geometry]:
        kernels = self.run.events[self.run.events["op"] == Op.KERNEL]
        spans_ns = np.maximum(kernels["end"] - kernels["start"], 0)
        found = []
        for index, launch in enumerate(self.plan.launches):
            if (own := kernels["target"] == index).any():
                ms = self.computing_ms * float(spans_ns[own].sum() / max(1, spans_ns.sum()))
                found.append(geometry_of(launch, int(own.sum()), ms, self.device, self.limits))
        return found

    def _traffic(self) -> tuple[Traffic, Traffic]:
        events, buffers, phases_ms = self.run.events, self.plan.buffers, self.run.timing.phases_ms
        sizes = np.array([buffer.size_bytes for buffer in buffers.values()], np.int64)
        read_sizes = np.array([buffers[output.arg].size_bytes for output in self.plan.outputs.values()], np.int64)
        writes = events["target"][np.isin(events["op"], (Op.WRITE, Op.MAP_WRITE))]
        reads = events["target"][np.isin(events["op"], (Op.READ, Op.MAP_READ))]
        # With mapped memory the host does the copying in, so the device's events miss it.
        looks = events[events["op"] == Op.LOOK]
        look_ns = looks["call_end"] - looks["call_start"]
        shown_ms = self.run.timings[min(self.run.shown_repeat, len(self.run.timings) - 1)].host_ms["look"]
        share = min(1.0, float(look_ns[looks["needs"] < 0].sum()) / 1e6 / shown_ms) if shown_ms > 0 else 0.0
        self.copying_in_ms = min(self.idle_ms, self.host_ms["look"] * share)
        return (
            Traffic(len(writes), int(sizes[writes].sum()), phases_ms["write"] + self.copying_in_ms),
            Traffic(len(reads), int(read_sizes[reads].sum()), phases_ms["read"]),
        )

    def after_saving(self, saving_ms: float) -> float:
        return min(self.wall_ms, max(LEAST_MS, self.wall_ms - saving_ms))

    def advice(
        self,
        kind: str,
        title: str,
        *,
        message: str,
        remedy: str,
        cost_ms: float,
        bound_when: str,
        saving_ms: float | None = None,
        change: Change | None = None,
    ) -> Advice:
        """`saving_ms` is the most that lifting the limit could save, where that is not the whole cost."""
        return Advice(
            kind=kind,
            title=title,
            message=message,
            remedy=remedy,
            wall_ms=self.wall_ms,
            cost_ms=min(self.wall_ms, max(0.0, cost_ms)),
            best_ms=self.after_saving(cost_ms if saving_ms is None else saving_ms),
            bound_when=bound_when,
            change=change,
        )

    def more_items(self, wanted: float, kernel_grows: bool = True) -> Change | None:
        """A larger run, in which the fixed costs are shared by more items. None where the size is not ours to set."""
        program, plan = self.run.program, self.plan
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
            moving_s = self.written.size_bytes / both.write.bytes_per_s + self.read.size_bytes / both.read.bytes_per_s
            growing_ms += factor * moving_s * 1e3
        return Change(
            label=f"{factor} times the items",
            choices={"items": plan.items * factor},
            predicted_ms=max(self.wall_ms, growing_ms),
            work_factor=factor,
        )
