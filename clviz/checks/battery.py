"""One check from start to report: the call behind the Check button, `clviz check` and `clviz.check`."""

import concurrent.futures
import dataclasses
import functools
import time
from collections.abc import Callable, Collection, Iterator

from clviz.analysis import hazards
from clviz.checks import sizes
from clviz.checks.faults import Observation, consolidate
from clviz.checks.probes import devices, probe_module
from clviz.checks.probes.oclgrind import Simulator
from clviz.checks.report import PROBES, SIMULATOR, Cell, Report, State
from clviz.checks.rig import ProbeNotes, Rig, TrialError, UntestedError, size_of
from clviz.checks.simulator.driver import HOW_TO_GET, find_oclgrind
from clviz.checks.traits import Traits
from clviz.engine.client import Engine
from clviz.model.device import Device, choose_device
from clviz.model.errors import DeviceError, InputError, StoppedError, nearest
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
    watcher: Watcher | None = None,
) -> Report:
    """If the spec names a device, the others are only compared with it. With `everywhere`, all get every probe."""
    if unknown := [name for name in skip if name not in PROBES]:
        raise InputError(f"There is no probe '{unknown[0]}'. {nearest(unknown[0], PROBES)}")
    if program is None:
        program, spec = load_program(spec)
    require_consent(program, spec.but(reference="off"), allow_python)
    return _Battery(engine, program, spec, skip, watcher or (lambda progress: None)).run(
        everywhere or not spec.device
    )


class _Battery:
    def __init__(
        self, engine: Engine, program: Program, spec: Spec, skip: Collection[str], tell: Watcher
    ) -> None:
        self._engine = engine
        self._program = program
        self._asked = spec
        self._skip = skip
        self._tell = tell
        self._began = time.monotonic()
        self._cells: list[Cell] = []
        self._seen: list[Observation] = []

    def run(self, everywhere: bool) -> Report:
        self._tell(Progress("Building the kernel"))
        rigs = self._rigs(everywhere or "devices" not in self._skip)
        home = rigs[0]
        simulator = None
        home.adopt(sizes.starting_plan(home.plan, home.spec, self._asked.items is not None))
        if (environment := find_oclgrind(self._engine.devices())) is not None:
            simulator = Simulator(
                home.traits, home.start, self._asked.items is not None, environment
            )
        # The simulator has a process of its own, so it works while the other probes do.
        with concurrent.futures.ThreadPoolExecutor(1, "clviz-oclgrind") as pool:
            try:
                simulated = pool.submit(
                    self._attempt, "oclgrind", simulator.probe if simulator else _no_oclgrind
                )
                self._on_devices(rigs[0], list(self._work(rigs, everywhere)))
                self._tell(Progress("Oclgrind", 0.9))
                while not concurrent.futures.wait([simulated], _POLL_S).done:
                    if self._engine.stop.is_set():
                        raise StoppedError("Stopped.")
                self._enter("oclgrind", SIMULATOR, simulated.result())
            finally:
                if simulator:
                    simulator.stop.set()
                if any(one.severity != "note" for one in self._seen):
                    self._engine.close()  # a stray write may have damaged the child
                self._engine.take_log()
        steps = f", {count(home.start.steps, 'step')}" if self._program.manifest.uses_steps else ""
        return Report(
            program=self._program,
            devices=tuple(rig.device for rig in rigs),
            columns=(*(rig.label for rig in rigs), SIMULATOR),
            cells=tuple(self._cells),
            faults=consolidate([*self._seen, *self._host_race(home)]),
            settings=size_of(home.start) + steps,
            elapsed_s=time.monotonic() - self._began,
        )

    def _rigs(self, with_others: bool) -> list[Rig]:
        present = self._engine.devices()
        home = choose_device(present, self._asked.device)
        home = choose_device(present, None) if home.kind == "simulator" else home
        others = [device for device in present if device.kind != "simulator" and device != home]
        chosen: list[Device] = [home, *(others if with_others else [])]
        labels = [device.label for device in chosen]
        traits = Traits(self._program)
        spec = sizes.safe_spec(self._program, self._asked)
        labels = [
            label + f" #{index}" * (labels.count(label) > 1)
            for index, label in enumerate(labels, 1)
        ]
        return [
            Rig(self._engine, traits, spec, device, label, self._asked.repeats)
            for device, label in zip(chosen, labels, strict=True)
        ]

    def _on_devices(self, home: Rig, work: list[tuple[str, Rig, Probe]]) -> None:
        refusals: dict[Rig, str] = {}
        for done, (name, rig, probe) in enumerate(work):
            self._tell(Progress(f"{PROBES[name]} on {rig.label}", 0.9 * done / len(work)))
            if rig is not home and rig not in refusals:
                refusals[rig] = _follow(rig, home)
            if refusals.get(rig):
                self._enter(name, rig.label, ProbeNotes(state="untested", detail=refusals[rig]))
            else:
                self._enter(
                    name,
                    rig.label,
                    self._attempt(name, probe, essential=rig is home and name == "repeat"),
                )
        # A disagreement does not say which side is wrong, so it stands in the first device's column too.
        compared = [
            cell for cell in self._cells if cell.probe == "devices" and cell.device != home.label
        ]
        if compared:
            worst = min(compared, key=lambda cell: _BY_IMPORTANCE.index(cell.state))
            self._cells.append(dataclasses.replace(worst, device=home.label))

    def _work(self, rigs: list[Rig], everywhere: bool) -> Iterator[tuple[str, Rig, Probe]]:
        for rig in rigs if everywhere else rigs[:1]:
            for name in PROBES:
                if name not in _APART:
                    yield name, rig, functools.partial(probe_module(name).probe, rig)
        for rig in rigs[1:]:
            yield "devices", rig, functools.partial(devices.probe, rig, other=rigs[0])
        if len(rigs) == 1:
            yield (
                "devices",
                rigs[0],
                lambda sheet: sheet.needless("There is no second device to compare with."),
            )

    def _attempt(self, name: str, probe: Probe, essential: bool = False) -> ProbeNotes:
        """With `essential`, a failure that is not the kernel's ends the check: no other probe could run either."""
        if name in self._skip:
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
            sheet.state = "untested"
            sheet.detail = _brief(error)
        return sheet

    def _enter(self, name: str, column: str, sheet: ProbeNotes) -> None:
        severities = {one.severity for one in sheet.observations}
        state: State = (
            "fault" if severities - {"note"} else sheet.state or ("note" if severities else "clean")
        )
        self._cells.append(Cell(name, column, state, sheet.detail))
        self._seen += [
            dataclasses.replace(one, probe=name, device=column) for one in sheet.observations
        ]

    def _host_race(self, home: Rig) -> list[Observation]:
        """The probes always wait for their reads. A host loop that does not is at fault by the order of its calls."""
        if self._asked.locking != "none" or self._asked.finish == "step" or not home.start.outputs:
            return []
        message = "With locking none, the host looks at its data without waiting for the read."
        return [Observation("read-before-complete", "unsafe", message, fix=hazards.SAFE_LOCKING)]


def _no_oclgrind(sheet: ProbeNotes) -> None:
    raise UntestedError(HOW_TO_GET)


def _follow(rig: Rig, home: Rig) -> str:
    """Give a rig the first one's sizes, as far as its device allows. Returns why it cannot run, if it cannot."""
    rig.spec = home.spec.but(device=rig.device.key)
    try:
        try:
            rig.adopt(rig.plan())
        except InputError:
            rig.spec = rig.spec.but(work_group="auto")
            rig.adopt(sizes.starting_plan(rig.plan, rig.spec, items_given=True))
    except (InputError, DeviceError) as error:
        return _brief(error)
    return ""


def _brief(error: Exception) -> str:
    return " ".join(str(error).split("\n")[:2])
