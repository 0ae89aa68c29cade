"""A study from start to answer: the call behind the Studies menu and `clviz study`."""

import dataclasses
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from clviz.engine.client import Engine
from clviz.model.device import Device, choose_device, others_at_hand
from clviz.model.errors import ClvizError, ConsentError, InputError, LinkError, StoppedError
from clviz.model.run import Run
from clviz.runs.progress import Progress, Watcher
from clviz.studies.answers import answered
from clviz.studies.answers.evidence import device_tags
from clviz.studies.answers.soundness import ulps_of
from clviz.studies.baseline import time_baselines
from clviz.studies.definition import Part
from clviz.studies.reading import StudyFile
from clviz.studies.result import PartResult, Studied, StudyResult, series_name
from clviz.studies.settings import Configuration, Setting, cases_of, configurations, device_names
from clviz.sweeps.keeper import Keeper
from clviz.sweeps.loading import Loader, load_all
from clviz.sweeps.result import Sweep
from clviz.sweeps.sampling import Sampling
from clviz.sweeps.sweeper import SweepProgress, run_sweep

QUICK_BUDGET_S = 0.1


@dataclass(frozen=True)
class StudyProgress(Progress):
    """With a snapshot of the study, and of the sweeps and runs that it refers to."""

    results: Studied | None = None


@dataclass
class PlannedPart:
    """What one part will measure, and why any of its cases were left out."""

    part: Part
    by_device: dict[str, list[Configuration]] = field(default_factory=dict)
    first_case: list[Configuration] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)


class _Taker(Keeper):
    """Shows each point's whole run to a function, which says whether it has kept it."""

    def __init__(self, take: Callable[[int, Run], bool]) -> None:
        super().__init__(budget_bytes=math.inf)
        self._take = take

    def keep(self, number: int, run: Run) -> str:
        return run.key if self._take(number, run) else ""


def _counts_ulps(part: Part) -> bool:
    return part.chart == "ulps" or "precision" in part.answers


def _devices_for(wanted: str, devices: Sequence[Device]) -> list[Device]:
    if wanted == "each":
        return list(devices)
    if wanted == "default":
        return [min(devices, key=lambda device: device.kind != "gpu")]
    return [choose_device(devices, wanted)]


def plan_study(
    file: StudyFile, devices: Sequence[Device], quick: bool, repeats: str | None = None
) -> list[PlannedPart]:
    """Runs nothing. A case whose device is missing is skipped, and said to be."""
    planned = []
    for number, part in enumerate(file.study.parts):
        plan = PlannedPart(part, {device.key: [] for device in devices})
        for case in cases_of(file.study, number, quick):
            if repeats:
                case.settings["repeats"] = Setting(repeats, ())
            try:
                chosen = _devices_for(case.device, devices)
            except InputError:
                plan.remarks.append(
                    f"“{case.label}” was skipped: no device in use matches '{case.device}'."
                )
                continue
            for device in chosen:
                try:
                    found = configurations(part, case, device_names(device), file.path.parent)
                except InputError as error:
                    plan.remarks.append(f"“{case.label}” was skipped on {device.label}. {error}")
                    continue
                found = [
                    dataclasses.replace(each, spec=each.spec.but(device=device.key))
                    for each in found
                ]
                plan.by_device[device.key] += found
                plan.first_case = plan.first_case or found
        plan.by_device = {key: found for key, found in plan.by_device.items() if found}
        planned.append(plan)
    return planned


def study_devices(
    engine: Engine, wanted: Sequence[str] = (), beside: str | None = None
) -> list[Device]:
    """Those asked for, or else `beside` and the others at hand. GPUs come first."""
    present = engine.devices()
    chosen = [choose_device(present, each) for each in wanted]
    if not chosen:
        first = choose_device(present, beside)
        if first.kind == "simulator":
            first = choose_device(present, None)
        chosen = [first, *others_at_hand(present, first)]
    distinct = {device.key: device for device in chosen}
    return sorted(distinct.values(), key=lambda device: device.kind != "gpu")


def run_study(
    engine: Engine,
    file: StudyFile,
    *,
    quick: bool = False,
    devices: Sequence[str] = (),
    beside: str | None = None,
    repeats: str | None = None,
    allow_python: bool = False,
    watcher: Watcher | None = None,
    loader: Loader | None = None,
) -> Studied:
    """With the sweeps and runs that it refers to. A stopped study keeps what it has."""
    started = time.monotonic()
    chosen = study_devices(engine, devices, beside)
    planned = plan_study(file, chosen, quick, repeats)
    specs = [each.spec for plan in planned for found in plan.by_device.values() for each in found]
    if not specs:
        raise InputError(f"Nothing in this study can run here. {planned[0].remarks[0]}")
    # A mistake in the last part must not cost the others.
    load_all(specs, loader, allow_python, engine.stop.is_set)
    start = StudyResult(
        name=file.study.title,
        study=file.path.stem,
        question=file.study.question,
        quick=quick,
        devices=tuple(device.label for device in chosen),
    )
    return _Studier(engine, start, planned, allow_python, watcher, loader, started).run()


@dataclass
class _Studier:
    """Measures and answers the parts in turn."""

    engine: Engine
    start: StudyResult
    planned: list[PlannedPart]
    allow_python: bool
    watcher: Watcher | None
    loader: Loader | None
    started: float
    parts: list[PartResult] = field(default_factory=list)
    sweeps: dict[str, Sweep] = field(default_factory=dict)
    runs: list[Run] = field(default_factory=list)

    def run(self) -> Studied:
        partial = ""
        for plan in self.planned:
            self.parts.append(PartResult(part=plan.part, remarks=tuple(plan.remarks)))
            try:
                self._measure(plan)
            except StoppedError:
                partial = (
                    f"Stopped in part {len(self.parts)} of {len(self.planned)}, {plan.part.title}."
                )
            except LinkError as error:
                if not self.sweeps:
                    raise
                partial = str(error)
            except ConsentError:
                raise
            except ClvizError as error:
                self._note(remarks=(*self.parts[-1].remarks, str(error)))
            self.parts[-1] = answered(self.parts[-1], self._results())
            if partial:
                break
        if partial and not self.parts[-1].sweep_keys:
            self.parts.pop()
        if not self.parts:
            raise StoppedError("Stopped before anything had been measured.")
        return self._results(partial=partial)

    def _measure(self, plan: PlannedPart) -> None:
        groups = list(plan.by_device.values())
        if groups and not plan.part.apart:
            groups = [[each for group in groups for each in group]]
        for number, group in enumerate(groups):
            sweep = self._sweep(plan.part, group, number, len(groups))
            self._put(sweep)
            if sweep.partial:
                raise StoppedError(sweep.partial)
        if plan.part.numpy and plan.first_case:
            self._tell("Timing the NumPy reference", 1.0)
            timed = time_baselines(self.engine, plan.first_case, self.loader, self.allow_python)
            self._note(baselines=timed)

    def _sweep(self, part: Part, group: list[Configuration], number: int, total: int) -> Sweep:
        if part.chart == "lines":
            # Small sizes first, so that every line has begun if the study is stopped.
            group = sorted(group, key=lambda each: (each.spec.items or 1) * (each.spec.steps or 1))
        specs = [each.spec for each in group]
        keys = {spec.device for spec in specs}
        devices = [device for device in self.engine.devices() if device.key in keys]
        tags = device_tags(devices) if len(devices) > 1 else {}
        series = [series_name(tags.get(str(each.spec.device), ""), each.case) for each in group]
        name = f"{self.start.study}: {part.title}"
        if total > 1:
            name += f", {devices[0].label}"

        def watch(progress: Progress) -> None:
            if isinstance(progress, SweepProgress) and progress.sweep and progress.sweep.points:
                self._put(progress.sweep)
            self._tell(progress.text, (number + (progress.fraction or 0)) / total)

        def take(index: int, run: Run) -> bool:
            if _counts_ulps(part):
                self._note(ulps=(*self.parts[-1].ulps, *ulps_of(run, group[index].case)))
            kept = part.keep or run.plan.stream is not None  # a projection is made from the events
            if kept:
                self.runs.append(run.but(name=series[index]))
            return kept

        streams = any(spec.stream != "off" for spec in specs)
        as_runs = part.keep or _counts_ulps(part) or streams or not part.interleave
        budget_s = min(part.budget_s, QUICK_BUDGET_S) if self.start.quick else part.budget_s
        sampling = Sampling(part.time, budget_s)
        if as_runs:
            sampling = Sampling("wall", as_runs=True, in_a_row=not part.interleave)
        return run_sweep(
            self.engine,
            specs,
            name=name,
            series=series,
            sampling=sampling,
            allow_python=self.allow_python,
            watcher=watch,
            keeper=_Taker(take) if as_runs else None,
            loader=self.loader,
        )

    def _note(self, **fields: object) -> None:
        self.parts[-1] = self.parts[-1].model_copy(update=fields)

    def _put(self, sweep: Sweep) -> None:
        if sweep.key not in self.sweeps:
            self._note(sweep_keys=(*self.parts[-1].sweep_keys, sweep.key))
        self.sweeps[sweep.key] = sweep

    def _results(self, **more: object) -> Studied:
        update = {"parts": tuple(self.parts), "elapsed_s": time.monotonic() - self.started, **more}
        return Studied(
            tuple(self.runs), tuple(self.sweeps.values()), (self.start.model_copy(update=update),)
        )

    def _tell(self, text: str, share: float) -> None:
        if self.watcher:
            done = len(self.parts) - 1
            total = len(self.planned)
            text = f"{self.parts[-1].part.title} ({done + 1} of {total}). {text}"
            self.watcher(
                StudyProgress(text, (done + share) / total, results=self._results(running=True))
            )
