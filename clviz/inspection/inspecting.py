"""One inspection from start to findings: behind `clviz inspect`, `clviz.inspect` and the window."""

import time
from dataclasses import dataclass
from typing import Any, Self

from pydantic import ValidationError

from clviz.engine.client import Engine
from clviz.engine.inspecting import Mode
from clviz.engine.method import Method
from clviz.inspection.counting import LaunchCounts, lines_of, site_table
from clviz.inspection.following import Quarry, follow, second_device
from clviz.inspection.hardware import model_named, model_of, resources_of
from clviz.inspection.hearing import Weighed, weighed
from clviz.inspection.planning import (
    plan_to_inspect,
    refuse_unknown_item,
    round_of,
    round_teller,
    stepwise,
)
from clviz.inspection.rewriting.sites import AccessSite
from clviz.inspection.slow import slow_findings
from clviz.inspection.subject import Returned, RewrittenPlan
from clviz.inspection.wrong import wrong_findings
from clviz.model.base import Frozen
from clviz.model.device import choose_device
from clviz.model.errors import DeviceError, InputError, reason_of
from clviz.model.finding import Finding
from clviz.model.inspection import FLOAT_PRECISIONS, Agreement, Gap, InspectedLaunch, Inspection
from clviz.model.plan import Plan
from clviz.model.program import Program
from clviz.model.run import Run
from clviz.model.spec import Spec
from clviz.model.units import listed, percent, size
from clviz.reader.load import load_program
from clviz.runs.measuring import Repeat
from clviz.runs.preparing import Prepared
from clviz.runs.progress import Progress, Watcher
from clviz.runs.running import execute


class Wishes(Frozen):
    """What a user may ask of an inspection, beside the options of a run."""

    model: str | None = None
    item: int | None = None
    step: int | None = None
    against: str | None = None
    allow_python: bool = False

    @classmethod
    def of(cls, **choices: Any) -> Self:
        try:
            return cls(**choices)
        except ValidationError as error:
            first = error.errors()[0]
        reason = reason_of(first)
        raise InputError(f"The {first['loc'][0]} cannot be {first['input']!r}: {reason}.")


@dataclass(frozen=True)
class Inspected:
    """An inspection, with what it was made from."""

    program: Program
    spec: Spec
    plan: Plan
    inspection: Inspection
    allow_python: bool


def inspect_kernel(
    engine: Engine,
    spec: Spec,
    wishes: Wishes,
    *,
    program: Program | None = None,
    watcher: Watcher | None = None,
) -> Inspected:
    if wishes.model:
        model_named(wishes.model)  # refused before any work
    if program is None:
        program, spec = load_program(spec)
    plan = plan_to_inspect(engine, program, spec, wishes.allow_python)
    other = second_device(engine, plan.device)
    if wishes.against:
        other = choose_device(engine.devices(), wishes.against)
    if wishes.item is not None:
        refuse_unknown_item(plan, wishes.item)
    found = inspect_plan(
        engine, program, plan, model=wishes.model, step=wishes.step, watcher=watcher
    )
    if wishes.item is not None:
        step = found.step_of(wishes.item) if wishes.step is None else wishes.step
        quarry = Quarry(wishes.item, step)
        followed = follow(engine, program, plan, quarry, other=other, watcher=watcher)
        found = found.model_copy(update={"followed": followed})
    return Inspected(program, spec, plan, found, wishes.allow_python)


def inspect_run(
    engine: Engine, run: Run, wishes: Wishes, quarry: Quarry | None, watcher: Watcher | None = None
) -> Run:
    """The run with an inspection. To follow a work-item, one that it has already will do.

    A run whose device the engine lacks is inspected on another, as its own would run it.
    """
    own = run.plan.device
    has_own = any(device.key == own.key for device in engine.devices())
    spec = run.plan.spec if has_own else run.plan.spec.but(device=None)
    plan = plan_to_inspect(engine, run.program, spec, wishes.allow_python)
    found = run.inspection
    if found is None or quarry is None:
        model = wishes.model or model_of(own)
        followed = found.followed if found else None
        found = inspect_plan(engine, run.program, plan, model=model, watcher=watcher)
        found = found.model_copy(
            update={"followed": followed, "models_the_run": model == model_of(own)}
        )
    if quarry:
        other = second_device(engine, plan.device)
        followed = follow(engine, run.program, plan, quarry, other=other, watcher=watcher)
        found = found.model_copy(update={"followed": followed})
    return run.but(inspection=found)


def with_its_run(engine: Engine, inspected: Inspected, watcher: Watcher | None = None) -> Run:
    """A run of the original, which gives the times and outputs. If it crashes, one with neither."""
    program = inspected.program
    try:
        run = execute(
            engine,
            inspected.spec,
            program=program,
            allow_python=inspected.allow_python,
            watcher=watcher,
        )
    except DeviceError as error:
        nothing = Repeat(Prepared(program, inspected.plan, {}), Method()).outputs()
        run = nothing.but(partial=f"The kernel was inspected, but its run failed. {error.cause}")
    return run.but(inspection=inspected.inspection)


def inspect_plan(
    engine: Engine,
    program: Program,
    plan: Plan,
    *,
    model: str | None = None,
    step: int | None = None,
    watcher: Watcher | None = None,
) -> Inspection:
    """Counts the launches of one step, and watches every step for wrong values."""
    began = time.monotonic()
    tell = watcher or (lambda progress: None)
    hardware = model_named(model or model_of(plan.device))
    chosen = round_of(plan, step)
    tell(Progress("Rewriting the kernel"))
    subject = RewrittenPlan(engine, program, plan)
    if hardware.lockstep and plan.device.kind != "gpu":
        subject.group_as_a_gpu(hardware.lanes)
    tables = {
        f"sites:{index}": site_table(subject.kernels[launch.kernel], hardware)
        for index, launch in enumerate(plan.launches)
        if launch.kernel in subject.kernels
    }
    tell(Progress("Inspecting"))
    on_round = round_teller(plan, watcher, "Inspecting")
    returned = subject.send(on_round, tables, task="count", round=chosen, hardware=hardware)
    judged = Judged.of(subject, returned)
    counted = {
        one.index: LaunchCounts(plan, one, hardware)
        for one in judged.trusted
        if _is_whole(subject, one)
    }
    first_step = chosen * plan.chunk
    lines = lines_of(counted.values(), subject.place)
    files = list(program.source.files)
    launches = _launches(engine, plan, returned, judged, counted)
    wrong = [one.finding for one in _weighed(engine, subject, judged, watcher)]
    return Inspection(
        hardware=hardware,
        device=plan.device.label,
        models_the_run=hardware.name == model_of(plan.device),
        step=first_step if program.manifest.uses_steps else None,
        counted_steps=plan.steps_after(chosen + 1) - first_step,
        budget_bytes=subject.budget_bytes,
        launches=launches,
        lines=tuple(sorted(lines, key=lambda line: files.index(line.file))),
        findings=(*wrong, *slow_findings(list(counted.values()), subject.place)),
        gaps=tuple(subject.gaps),
        elapsed_s=time.monotonic() - began,
    )


@dataclass(frozen=True)
class WrongLines:
    """What a pass that counts nothing brings back."""

    findings: list[Weighed]
    gaps: list[Gap]
    is_rewritten: bool  # every kernel, whatever came of it


def wrong_lines(engine: Engine, program: Program, plan: Plan) -> WrongLines:
    """Watches every work-item of every step."""
    subject = RewrittenPlan(engine, program, plan)
    findings = _weighed(engine, subject, _watch(subject, None), None)
    is_rewritten = all(launch.kernel in subject.kernels for launch in plan.launches)
    return WrongLines(findings, subject.gaps, is_rewritten)


def _weighed(
    engine: Engine, subject: RewrittenPlan, judged: "Judged", watcher: Watcher | None
) -> list[Weighed]:
    def watch(plan: Plan) -> list[Finding]:
        try:
            return _watch(RewrittenPlan(engine, subject.program, plan), watcher).findings
        except (DeviceError, InputError):  # so that guess is not plausible, and excuses nothing
            return judged.findings

    findings = _to_the_step(engine, subject, judged, watcher)
    return weighed(engine, subject.program, subject.plan, findings, watch)


def _watch(subject: RewrittenPlan, watcher: Watcher | None) -> "Judged":
    on_round = round_teller(subject.plan, watcher, "Watching")
    returned = subject.send(on_round, task="count", round=round_of(subject.plan, None))
    return Judged.of(subject, returned)


def _to_the_step(
    engine: Engine, subject: RewrittenPlan, judged: "Judged", watcher: Watcher | None
) -> list[Finding]:
    """Where a kernel loops inside, a fault is first known only to within a launch."""
    if subject.plan.chunk == 1 or all(one.step is None for one in judged.findings):
        return judged.findings
    try:
        program, plan = stepwise(engine, subject.program, subject.plan)
    except InputError:  # too many launches
        return judged.findings
    return _watch(RewrittenPlan(engine, program, plan), watcher).findings or judged.findings


@dataclass(frozen=True)
class Judged:
    """The launches whose rewritten kernels did what the originals do, and their wrong lines."""

    agreements: dict[int, Agreement]
    trusted: list[Returned]
    findings: list[Finding]

    @classmethod
    def of(cls, subject: RewrittenPlan, returned: list[Returned]) -> "Judged":
        agreements = {one.index: _agreement(subject, one) for one in returned}
        trusted = [one for one in returned if agreements[one.index] != "different"]
        return cls(agreements, trusted, wrong_findings(subject, trusted))


def _agreement(subject: RewrittenPlan, returned: Returned) -> Agreement:
    facts = returned.facts
    if facts.agreement not in ("different", "unsteady"):
        return facts.agreement
    if any(one.severity != "note" for one in wrong_findings(subject, [returned])):
        return "undefined"  # and so each compiler may do as it likes
    kernel = returned.launch.kernel
    differing = listed(facts.differing)
    message = (
        f"{kernel} gives another {differing} once it is rewritten, so it has no figures. "
        "A race or an unset value would do that: try Check"
    )
    if facts.agreement == "unsteady":
        message = (
            f"{differing} can change from run to run, so the figures of {kernel} are those of one "
            "run, which could not be compared with the original's. If that is not meant, try Check"
        )
    subject.add_gap(_line_of_difference(returned), message)
    return facts.agreement


def _line_of_difference(returned: Returned) -> int:
    sites = returned.kernel.sites
    if returned.facts.contested is not None:
        return sites[returned.facts.contested].line
    buffers = [one.buffer for one in returned.watched.objects]
    stores = (
        site.line
        for site in sites
        if isinstance(site, AccessSite) and site.how != Mode.LOADS
        if site.object is not None and buffers[site.object] in returned.facts.differing
    )
    return next(stores, returned.kernel.line)


def _is_whole(subject: RewrittenPlan, returned: Returned) -> bool:
    share = returned.facts.logged_share
    if share < 1:
        subject.add_gap(
            returned.kernel.line,
            f"{returned.launch.kernel} has no figures, because only {percent(share, 1)} of what "
            f"one work-group does fits in a log of {size(subject.budget_bytes)}. Shorten its "
            "loops, or make the group smaller",
        )
    return share == 1


def _launches(
    engine: Engine,
    plan: Plan,
    returned: list[Returned],
    judged: Judged,
    counted: dict[int, LaunchCounts],
) -> tuple[InspectedLaunch, ...]:
    launches = [
        InspectedLaunch(
            kernel=one.kernel, when=one.when, global_size=one.global_size, groups=one.groups or 0
        )
        for one in plan.launches
    ]
    local_sizes = [one.local_size or () for one in plan.launches]
    for one in returned:
        facts = one.facts
        local_sizes[one.index] = facts.local_size
        timer_ns = facts.kernel_ns if plan.device.timer_works else None
        known: dict[str, object] = {
            "groups": facts.groups,
            "agreement": judged.agreements[one.index],
            "kernel_ms": timer_ns / 1e6 if timer_ns else None,
        }
        if counts := counted.get(one.index):
            known |= _figures(counts)
        launches[one.index] = launches[one.index].model_copy(update=known)
    resources = resources_of(engine, plan, local_sizes)
    return tuple(
        launch.model_copy(update={"local_size": local_size, "resources": taken})
        for launch, local_size, taken in zip(launches, local_sizes, resources, strict=True)
    )


def _figures(counts: LaunchCounts) -> dict[str, object]:
    moved_bytes, traffic_bytes = counts.bytes_moved()
    return {
        "sampled_groups": len(counts.returned.arrays["weights"]) // 8,
        "flops": counts.operations(*FLOAT_PRECISIONS),
        "double_flops": counts.operations("double"),
        "bytes": moved_bytes,
        "traffic_bytes": traffic_bytes,
        "cost": counts.cost,
    }
