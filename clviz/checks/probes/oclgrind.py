"""Oclgrind: simulates a few work-groups, in a process of its own."""

import contextlib
import dataclasses
import tempfile
import threading
from collections.abc import Sequence
from pathlib import Path

from clviz.checks import sizes, variants
from clviz.checks.late import LateState, late_states
from clviz.checks.rig import (
    TRIAL,
    ProbeDiedError,
    ProbeNotes,
    Rig,
    UntestedError,
    size_of,
    trial_run,
)
from clviz.checks.simulator.driver import MOST_REPORTS, checking_environment
from clviz.checks.simulator.faults import Simulation
from clviz.checks.simulator.log import LogEntry, parse_log
from clviz.engine.client import Engine
from clviz.model.errors import DeviceError, InputError, StoppedError, TimeLimitError
from clviz.model.plan import ArgPlan, BufferPlan, LaunchPlan, Plan
from clviz.model.remedy import Remedy
from clviz.model.units import count, size
from clviz.runs.measuring import Repeat
from clviz.runs.preparing import Prepared, prepare

PURPOSE = "A simulator watches every access, and so sees faults that changed no value."
MOST_STEPS = 3
MOST_WORK_ITEMS = 8192  # above this, only the first and last work-groups are simulated
MOST_BYTES = 8 << 20  # the race detector keeps about 100 bytes for each
SMALL_ITEMS = 1024
LIMIT_S = 3.5  # for each simulation
# For a kernel that is too slow to simulate at the usual size.
FEW = (4, 16, 64)
FEW_ODD = (9, 25, 81)
TINY_GROUP = 4

# Reports name a buffer by a number of Oclgrind's own. A stray write far beyond each buffer, which
# the simulator refuses, shows which is which, and that the checks are on.
MARK_KERNEL = "clviz_mark"
MARK_OFFSET = 1 << 30
MARK_SOURCE = """
__kernel void clviz_mark(__global char *clviz_bytes, int clviz_at) { clviz_bytes[clviz_at] = 0; }
"""


def _is_simulated_whole(plan: Plan) -> bool:
    return sizes.work_items(plan) <= MOST_WORK_ITEMS


def _suits(plan: Plan) -> bool:
    return sizes.has_groups(plan) and _is_simulated_whole(plan)


def _mark_launch(index: int, name: str, buffer: BufferPlan) -> LaunchPlan:
    target = ArgPlan(name=name, role=buffer.role, type=buffer.type)
    offset = ArgPlan(name="clviz_at", role="scalar", type="int", values=(MARK_OFFSET + index,))
    return LaunchPlan(
        kernel=MARK_KERNEL,
        when="before",
        args=(target, offset),
        wanted_size=(1,),
        global_size=(1,),
        local_size=(1,),
    )


@dataclasses.dataclass
class _Attempt:
    """One child process, from start to end."""

    uninitialised: bool = True
    quick: bool = False
    tiny: bool = False
    plans: list[Plan] = dataclasses.field(default_factory=list)
    failure: DeviceError | None = None
    fatal: str = ""


class Simulator:
    """The Oclgrind probe. It tries again more modestly if a simulation is too slow, or fails."""

    def __init__(self, rig: Rig, items_given: bool, environment: dict[str, str]) -> None:
        traits = rig.traits
        self.stop = threading.Event()
        self._traits = traits
        self._start = rig.start
        self._simulated: Plan | None = None  # a plan that was simulated whole
        self._own_items = rig.own_items
        self._late: Sequence[LateState] = ()  # simulated in place of the start, if there are any
        self._items_given = items_given
        self._environment = environment
        self._program = traits.program
        self._marked = variants.with_source(traits.program, MARK_SOURCE)

    def probe(self, sheet: ProbeNotes) -> None:
        attempt = self._attempt(sheet, _Attempt())
        accused = any(one.severity != "note" for one in sheet.observations)
        if isinstance(attempt.failure, TimeLimitError) and not accused:
            attempt = self._attempt(sheet, _Attempt(tiny=True))
        elif (attempt.failure or attempt.fatal) and not accused:
            # Tracking unset values is the check that fails on some valid code.
            attempt = self._attempt(sheet, _Attempt(uninitialised=False, quick=attempt.quick))
        if attempt.plans:
            steps = attempt.plans[0].steps
            sheet.detail = f"Simulated {'; '.join(map(size_of, attempt.plans))}"
            sheet.detail += f", for {steps} steps." if steps > 1 else "."
        if accused:
            return
        if not (attempt.failure or attempt.fatal or attempt.quick):
            self._simulated = attempt.plans[0]
        if isinstance(attempt.failure, TimeLimitError):
            raise UntestedError(
                "The simulation ran out of time. Shorten the kernel's loops with ",
                Remedy(option="params"),
                ", or raise ",
                Remedy(option="timeout_s"),
                ".",
            )
        if attempt.failure or attempt.fatal:
            unable = UntestedError if attempt.failure is None else ProbeDiedError
            raise unable(f"Oclgrind itself failed on this kernel. {attempt.fatal}".strip())
        if not attempt.uninitialised:
            part = "ran only the first and last work-groups, and " if attempt.quick else ""
            raise UntestedError(
                f"{sheet.detail} That found nothing, but it {part}did not track unset values."
            )

    def reach_late_steps(self, rig: Rig) -> bool:
        """Runs on the rig's device, so that `probe_late` has states to start from."""
        if self._simulated:
            self._late = late_states(rig, self._simulated.spec, MOST_STEPS)
        return bool(self._late)

    def probe_late(self, sheet: ProbeNotes) -> None:
        attempt = self._attempt(sheet, _Attempt(uninitialised=False))
        steps = [f"{state.step:,}" for state in self._late[: len(attempt.plans)]]
        if steps and not (attempt.failure or attempt.fatal):
            sheet.detail = f"Then from step {' and from '.join(steps)}, reached on the device."

    def _attempt(self, sheet: ProbeNotes, attempt: _Attempt) -> _Attempt:
        with tempfile.TemporaryDirectory(prefix="clviz-oclgrind-") as folder:
            log = Path(folder) / "log"
            checks = checking_environment(log, attempt.uninitialised, attempt.quick)
            with Engine(self._environment | checks, self.stop) as engine:
                try:
                    plans = self._plans(engine, attempt.tiny)
                except DeviceError as error:
                    attempt.failure = error
                    return attempt
                if attempt.quick or _is_simulated_whole(plans[0]):
                    self._simulate(engine, plans, log, sheet, attempt)
                    return attempt
        # What the skipped groups would have written would count as unset.
        return self._attempt(sheet, _Attempt(uninitialised=False, quick=True, tiny=attempt.tiny))

    def _simulate(
        self, engine: Engine, plans: list[Plan], log: Path, sheet: ProbeNotes, attempt: _Attempt
    ) -> None:
        read = 0
        for at, plan in enumerate(plans):
            attempt.plans.append(plan)
            program = self._late[at].program if self._late else self._program
            repeat = Repeat(Prepared(program, self._with_marks(plan), {}), TRIAL)
            try:
                repeat.take(engine)
            except DeviceError as error:
                attempt.failure = error
            if self.stop.is_set():
                raise StoppedError("Stopped.")
            text = log.read_text(errors="replace") if log.exists() else ""
            entries = parse_log(text[read:])
            read = len(text)
            self._record(sheet, attempt, plan, repeat, entries)
            if attempt.failure or attempt.fatal or len(entries) >= MOST_REPORTS:
                return

    def _record(
        self,
        sheet: ProbeNotes,
        attempt: _Attempt,
        plan: Plan,
        repeat: Repeat,
        entries: list[LogEntry],
    ) -> None:
        names = list(plan.buffers)
        marks = [
            entry
            for entry in entries
            if entry.kernel == MARK_KERNEL and entry.kind == "out-of-bounds"
        ]
        buffers = {entry.buffer or 0: names[entry.offset - MARK_OFFSET] for entry in marks}
        has_marks = len(repeat.prepared.plan.launches) > len(plan.launches)
        if has_marks and not marks and len(attempt.plans) == 1:
            attempt.fatal = "It did not report a deliberate fault."
        if fatal := next((entry for entry in entries if entry.kind == "fatal"), None):
            attempt.fatal = "It met something that it cannot simulate."
            entries = entries[: entries.index(fatal)]
        trial = None
        if repeat.measurement.complete and not attempt.quick:
            trial = trial_run(repeat, self._program, plan)
        theirs = [entry for entry in entries if entry.kernel != MARK_KERNEL]
        found = Simulation(self._program, plan, buffers, trial).observations(theirs)
        if self._late:
            found = list(map(self._late[len(attempt.plans) - 1].dated, found))
        sheet.add(*found)

    def _plans(self, engine: Engine, tiny: bool) -> list[Plan]:
        """One that fills its last work-group, one that does not, and any that are not square."""
        device = next((device for device in engine.devices() if device.kind == "simulator"), None)
        if device is None:
            raise UntestedError(
                "Oclgrind's library was found, but it did not load as an OpenCL driver."
            )
        if self._simulated and self._late:
            return [state.resumed(self._simulated) for state in self._late]
        start = self._start
        spec = start.spec.but(
            device=device.key,
            steps=min(start.steps, MOST_STEPS),
            timeout_s=start.spec.timeout_s or LIMIT_S,
            # The optimiser removes the very accesses that are at fault, and Oclgrind crashes on its
            # float3 code.
            build_options=(*start.spec.build_options, "-cl-opt-disable"),
        )

        def planner(**changes: object) -> Plan:
            sizes.require_fit(self._program, self._own_items, changes.get("items"))
            return prepare(engine, self._marked, spec.but(**changes)).plan

        if tiny and not self._traits.knows_groups:
            with contextlib.suppress(InputError):
                spec = planner(work_group=TINY_GROUP).spec
        plans = self._sized_plans(planner, tiny)
        if not tiny:
            plans += filter(_suits, sizes.oblongs(planner, self._traits, spec))
        return plans

    def _sized_plans(self, planner: sizes.Planner, tiny: bool) -> list[Plan]:
        main = self._main_plan(planner, tiny)
        size_bytes = sum(buffer.size_bytes for buffer in main.buffers.values())
        if size_bytes > MOST_BYTES:
            raise UntestedError(
                f"Even at {count(main.items, 'item')} the buffers take {size(size_bytes)}, and "
                f"Oclgrind can watch {size(MOST_BYTES)}. Make them smaller with ",
                Remedy(option="params"),
                ".",
            )
        if sizes.is_ragged(main):
            return [main]
        odd = (*FEW_ODD, *sizes.RAGGED) if tiny else sizes.RAGGED
        ragged = sizes.first_plan(planner, odd, lambda plan: sizes.is_ragged(plan) and _suits(plan))
        if ragged is None:
            return [main]
        if tiny and ragged.items < 2 * main.items:
            return [ragged]
        return [main, ragged]

    def _main_plan(self, planner: sizes.Planner, tiny: bool) -> Plan:
        asked = self._start.items
        is_small = self._items_given and asked <= SMALL_ITEMS and not tiny
        if is_small and (plan := sizes.first_plan(planner, [asked], _is_simulated_whole)):
            return plan
        # Where an item is a whole row or tile, even 256 of them are many work-items.
        counts = (*FEW, *sizes.ROUND) if tiny else (*sizes.ROUND, *reversed(FEW))
        smaller = [items for items in counts if items < asked]
        return sizes.first_plan(planner, smaller, _suits) or planner()

    @staticmethod
    def _with_marks(plan: Plan) -> Plan:
        """Buffers are exact and unfilled: a guard zone hides overruns, and a fill unset values."""
        marks = tuple(
            _mark_launch(index, name, buffer)
            for index, (name, buffer) in enumerate(plan.buffers.items())
            if not buffer.image
        )
        buffers = {
            name: buffer.model_copy(update={"guard_after_bytes": 0})
            for name, buffer in plan.buffers.items()
        }
        return plan.model_copy(
            update={"launches": (*marks, *plan.launches), "buffers": buffers, "fill": "nothing"}
        )
