"""One check from start to report: behind the Check button, `clviz check` and `clviz.check`."""

import concurrent.futures
import dataclasses
import functools
import time
from collections.abc import Callable, Collection, Iterator

from clviz.analysis.findings import hazards
from clviz.checks import sizes
from clviz.checks.faults import Observation, consolidate
from clviz.checks.hearing import Hearing
from clviz.checks.probes import devices, probe_module
from clviz.checks.probes.oclgrind import Simulator
from clviz.checks.report import PROBES, SIMULATOR, Cell, Report, State
from clviz.checks.rig import ProbeNotes, Rig, TrialError, UntestedError, size_of
from clviz.checks.simulator.driver import HOW_TO_GET, find_oclgrind
from clviz.checks.traits import Traits
from clviz.engine.client import Engine
from clviz.model.device import Device, choose_device, others_at_hand
from clviz.model.errors import DeviceError, InputError, StoppedError, nearest
from clviz.model.machine import HERE
from clviz.model.program import Program
from clviz.model.spec import Spec
from clviz.model.units import count
from clviz.reader.load import load_program
from clviz.runs.preparing import require_consent
from clviz.runs.progress import Progress, Watcher

_POLL_S = 0.05
_BY_IMPORTANCE = ("fault", "untested", "note", "clean", "needless")
_APART = ("devices", "oclgrind")  # every other probe runs on one device at a time
Probe = Callable[[ProbeNotes], None]


def check_kernel(
    engine: Engine,
    spec: Spec,
    *,
    program: Program | None = None,
    allow_python: bool = False,
    skip: Collection[str] = (),
    everywhere: bool = False,
    whole: Spec | None = None,
    watcher: Watcher | None = None,
) -> Report:
    """Run every probe that is not in `skip`.

    If the spec names a device, the others are only compared with it. With `everywhere`, all of
    them get every probe. `whole` has the run's own size, where `spec` has been made smaller.
    """
    if unknown := [name for name in skip if name not in PROBES]:
        raise InputError(f"There is no probe '{unknown[0]}'. {nearest(unknown[0], PROBES)}")
    if program is None:
        program, spec = load_program(spec)
    require_consent(program, spec.but(reference="off"), allow_python)
    began_s = time.monotonic()
    tell = watcher or _tell_nobody
    report = _Battery(engine, program, spec, skip, tell, whole).run(everywhere or not spec.device)

    def retry(rival: Program, its_spec: Spec, probes: Collection[str]) -> Report:
        tell(Progress("Trying other launches", 0.95))
        others = [name for name in PROBES if name not in probes or name in skip]
        return _Battery(engine, rival, its_spec, others, _tell_nobody).run(not spec.device)

    report = Hearing(report, spec, retry).fair_report()
    return dataclasses.replace(report, elapsed_s=time.monotonic() - began_s)


def _tell_nobody(progress: Progress) -> None:
    pass


@dataclasses.dataclass
class _Battery:
    """Runs the probes once, and collects their cells and observations."""

    engine: Engine
    program: Program
    asked: Spec
    skip: Collection[str]
    tell: Watcher
    whole: Spec | None = None
    cells: list[Cell] = dataclasses.field(default_factory=list)
    seen: list[Observation] = dataclasses.field(default_factory=list)

    def run(self, everywhere: bool) -> Report:
        began = time.monotonic()
        self.tell(Progress("Building the kernel"))
        rigs = self._rigs(everywhere or "devices" not in self.skip)
        home = rigs[0]
        items_given = self.asked.items is not None
        home.adopt(sizes.starting_plan(home.plan, home.spec, items_given))
        simulator = None
        if (environment := find_oclgrind(_devices_here(self.engine))) is not None:
            simulator = Simulator(home, items_given, environment)
        # The simulator has a process of its own, so it works while the other probes do.
        with concurrent.futures.ThreadPoolExecutor(1, "clviz-oclgrind") as pool:
            try:
                simulate = simulator.probe if simulator else _no_oclgrind
                simulated = pool.submit(self._attempt, "oclgrind", simulate)
                self._on_devices(home, list(self._work(rigs, everywhere)))
                self.tell(Progress("Oclgrind", 0.9))
                sheet = self._awaited(simulated)
                if simulator and simulator.reach_late_steps(home):
                    late = self._awaited(
                        pool.submit(self._attempt, "oclgrind", simulator.probe_late)
                    )
                    sheet.add(*late.observations)
                    sheet.detail = f"{sheet.detail} {late.detail}".strip()
                self._enter("oclgrind", SIMULATOR, sheet)
            finally:
                if simulator:
                    simulator.stop.set()
                if any(one.severity != "note" for one in self.seen):
                    self.engine.close()  # a stray write may have damaged the child
                self.engine.take_log()
        steps = f", {count(home.start.steps, 'step')}" if self.program.manifest.uses_steps else ""
        return Report(
            program=self.program,
            devices=tuple(rig.device for rig in rigs),
            columns=(*(rig.label for rig in rigs), SIMULATOR),
            cells=tuple(self.cells),
            faults=consolidate([*self.seen, *self._host_race(home), *_layouts(self.program)]),
            settings=size_of(home.start) + steps,
            elapsed_s=time.monotonic() - began,
            start=home.start,
        )

    def _awaited(self, work: concurrent.futures.Future[ProbeNotes]) -> ProbeNotes:
        while not concurrent.futures.wait([work], _POLL_S).done:
            if self.engine.stop.is_set():
                raise StoppedError("Stopped.")
        return work.result()

    def _rigs(self, with_others: bool) -> list[Rig]:
        present = self.engine.devices()
        home = choose_device(present, self.asked.device)
        if home.kind == "simulator":
            home = choose_device(present, None)
        chosen = [home]
        if with_others:
            chosen += others_at_hand(present, home)
        traits = Traits(self.program)
        spec = sizes.safe_spec(self.program, self.asked)
        rigs = [
            Rig(self.engine, traits, spec, device, label, self.asked)
            for device, label in zip(chosen, _distinct_labels(chosen), strict=True)
        ]
        if whole := self.whole:
            for rig in rigs:
                rig.whole = rig.whole.but(
                    items=whole.items or spec.items, steps=whole.steps or rig.own_steps
                )
        return rigs

    def _on_devices(self, home: Rig, work: list[tuple[str, Rig, Probe]]) -> None:
        refusals: dict[Rig, ProbeNotes | None] = {}
        for done, (name, rig, probe) in enumerate(work):
            self.tell(Progress(f"{PROBES[name]} on {rig.label}", 0.9 * done / len(work)))
            if rig is not home and rig not in refusals:
                refusals[rig] = _follow(rig, home)
            essential = rig is home and name == "repeat"
            sheet = refusals.get(rig) or self._attempt(name, probe, essential)
            self._enter(name, rig.label, sheet)
        # A disagreement does not say which side is wrong, so it stands in the first device's column
        # too.
        compared = [
            cell for cell in self.cells if cell.probe == "devices" and cell.device != home.label
        ]
        if compared:
            worst = min(compared, key=lambda cell: _BY_IMPORTANCE.index(cell.state))
            self.cells.append(dataclasses.replace(worst, device=home.label))

    def _work(self, rigs: list[Rig], everywhere: bool) -> Iterator[tuple[str, Rig, Probe]]:
        for rig in rigs if everywhere else rigs[:1]:
            for name in PROBES:
                if name not in _APART:
                    yield name, rig, functools.partial(probe_module(name).probe, rig)
        for rig in rigs[1:]:
            yield "devices", rig, functools.partial(devices.probe, rig, other=rigs[0])
        if len(rigs) == 1:
            yield "devices", rigs[0], _no_second_device

    def _attempt(self, name: str, probe: Probe, essential: bool = False) -> ProbeNotes:
        """With `essential`, a failure that is not the kernel's ends the check: nothing can run."""
        if name in self.skip:
            return ProbeNotes(state="needless", detail="Skipped, as asked.")
        sheet = ProbeNotes()
        try:
            probe(sheet)
        except TrialError as error:
            sheet.add(error.observation)
            sheet.detail = str(error)
        except (UntestedError, InputError, DeviceError) as error:
            if essential and not isinstance(error, UntestedError):
                raise
            sheet.untested(error)
        return sheet

    def _enter(self, name: str, column: str, sheet: ProbeNotes) -> None:
        self.cells.append(
            Cell(name, column, _state(sheet), sheet.detail, sheet.detail_parts, sheet.died)
        )
        self.seen += [
            dataclasses.replace(one, probe=name, device=column) for one in sheet.observations
        ]

    def _host_race(self, home: Rig) -> list[Observation]:
        """The probes always wait for their reads, so a host loop's race is judged by its calls."""
        if self.asked.locking != "none" or self.asked.finish == "step" or not home.start.outputs:
            return []
        message = "With locking none, the host looks at its data without waiting for the read."
        return [Observation("read-before-complete", "unsafe", message, fix=(hazards.SAFE_LOCKING,))]


def _layouts(program: Program) -> Iterator[Observation]:
    """Every probe would pass on data that is read with the wrong stride."""
    for name, reading in program.readings.items():
        if reading.misread_if:
            message = " ".join((f"{name} is misread {reading.misread_if}.", *reading.notes))
            subjects = frozenset([name])
            yield Observation(
                "layout", "note", message, subjects=subjects, condition=reading.misread_if
            )


def _devices_here(engine: Engine) -> list[Device]:
    """The simulator has no need of the device, so it works on this machine."""
    if HERE in engine.machines:
        return [device for device in engine.devices() if not device.machine]
    with Engine(stop=engine.stop) as local:
        return local.devices()


def _distinct_labels(chosen: list[Device]) -> list[str]:
    labels = [device.label for device in chosen]
    return [
        f"{label} #{number}" if labels.count(label) > 1 else label
        for number, label in enumerate(labels, 1)
    ]


def _state(sheet: ProbeNotes) -> State:
    if any(one.severity != "note" for one in sheet.observations):
        return "fault"
    if sheet.state:
        return sheet.state
    return "note" if sheet.observations else "clean"


def _no_oclgrind(sheet: ProbeNotes) -> None:
    raise UntestedError(HOW_TO_GET)


def _no_second_device(sheet: ProbeNotes) -> None:
    sheet.needless("There is no second device to compare with.")


def _follow(rig: Rig, home: Rig) -> ProbeNotes | None:
    """Give a rig the first one's sizes, as far as its device allows. If it cannot run, say why."""
    rig.spec = home.spec.but(device=rig.device.key)
    try:
        try:
            rig.adopt(rig.plan())
        except InputError:
            rig.spec = rig.spec.but(work_group="auto")
            rig.adopt(sizes.starting_plan(rig.plan, rig.spec, items_given=True))
    except (InputError, DeviceError) as error:
        refusal = ProbeNotes()
        refusal.untested(error)
        return refusal
    return None
