"""Run again here: repeats a saved run from what its file holds, and compares the two."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

from clviz.analysis.noise import both_unprofiled, ratio_apart
from clviz.analysis.outputs import changes as output_changes
from clviz.engine.client import Engine
from clviz.model.device import Device, choose_device
from clviz.model.errors import BuildError, InputError
from clviz.model.program import Program
from clviz.model.run import Run
from clviz.model.spec import Spec, work_group_text
from clviz.model.units import duration, times
from clviz.runs.preparing import prepare
from clviz.runs.trust import is_installed_python


@dataclass(frozen=True)
class Again:
    """What to pass to `execute`."""

    program: Program
    spec: Spec
    changes: tuple[str, ...]  # settings that could not be kept


def nearest_device(devices: Sequence[Device], original: Device) -> Device:
    """The same model if there is one, else one of the same kind, else the default."""
    for alike in (
        lambda device: device.key == original.key,
        lambda device: device.name == original.name,
        lambda device: device.kind == original.kind,
    ):
        if found := next(filter(alike, devices), None):
            return found
    return choose_device(devices, None)


def program_for(run: Run) -> Program:
    """As it was saved. It counts as built in only if its Python is clviz's own, to the letter."""
    program = run.program
    if is_installed_python(program):
        return dataclasses.replace(program, built_in=True)
    return program


def prepare_again(engine: Engine, run: Run, device: str | None = None) -> Again:
    """Builds, and runs nothing. It reads none of the kernel's files, which may have changed."""
    devices = engine.devices()
    program = program_for(run)
    here = choose_device(devices, device) if device else nearest_device(devices, run.plan.device)
    return Again(program, *_fitted(engine, program, run.plan.spec.but(device=here.key)))


def _fitted(engine: Engine, program: Program, spec: Spec) -> tuple[Spec, tuple[str, ...]]:
    changes = []
    if spec.reference not in ("auto", "off"):
        try:
            choose_device(engine.devices(), spec.reference)
        except InputError:
            changes.append(
                f"The reference device '{spec.reference}' is not here, so the kernel's own check "
                "was used."
            )
            spec = spec.but(reference="auto")
    try:
        prepare(engine, program, spec)
    except BuildError:
        raise
    except InputError as refusal:  # a CPU allows larger work-groups than a GPU does
        try:
            prepare(engine, program, spec.but(work_group="auto"))
        except InputError:
            raise refusal from None
        changes.append(
            f"Work-group {work_group_text(spec.work_group)} is not allowed here, so it was left "
            "to auto."
        )
        spec = spec.but(work_group="auto")
    return spec, tuple(changes)


def compare_times(before: Run, after: Run) -> str:
    unprofiled = both_unprofiled(before.timings, after.timings)

    def side(run: Run) -> str:
        took = duration(run.timing.program_ms if unprofiled else run.timing.wall_ms)
        return f"{took} on {run.plan.device.label} ({run.verdict}){run.marks}"

    ratio = ratio_apart(before.timings, after.timings)
    change = {
        "faster": f"{times(1 / ratio.median)} as fast",
        "slower": f"{times(ratio.median)} as slow",
        "same": "the same",
        "ambiguous": "ambiguous, and more repeats would tell",
    }[ratio.change]
    if before.partial or after.partial:
        change = "not comparable, as one was cut short"
    if not unprofiled and after.timing.second_pass:
        change += " (both with profiling)"
    return f"Now {side(after)}, against {side(before)}: {change}."


def compare_outputs(before: Run, after: Run) -> str:
    if not before.channels:
        return ""
    if output_changes.same_outputs(before, after):
        return "The outputs are the same, bit for bit."
    changes = [
        change
        for change in output_changes.compare_outputs(before, after)
        if change.kind != "identical"
    ]
    if first := min(changes, key=lambda change: change.kind != "different", default=None):
        return f"{first.name}: {first.text}"
    return "The outputs agree as far as both runs went."
