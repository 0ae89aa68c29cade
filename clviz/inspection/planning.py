"""The plan that an inspection goes through, and the step at which it looks closely."""

import dataclasses
import math
from collections.abc import Callable

from clviz.engine.client import Engine
from clviz.model.errors import InputError
from clviz.model.plan import Plan
from clviz.model.program import Program
from clviz.model.spec import Spec
from clviz.runs.preparing import prepare, require_consent
from clviz.runs.progress import Progress, Watcher


def plan_to_inspect(engine: Engine, program: Program, spec: Spec, allow_python: bool) -> Plan:
    """An inspection looks at the kernels alone, so how the host moves data is set aside."""
    require_consent(program, spec.but(reference="off"), allow_python)
    plain = spec.but(stream="off", stream_mib=None, host_memory="pageable", force_race=False)
    return prepare(engine, program, plain).plan


def stepwise(engine: Engine, program: Program, plan: Plan) -> tuple[Program, Plan]:
    """A kernel that loops inside, made to take one step in each launch."""
    if plan.chunk == 1:
        return program, plan
    manifest = program.manifest
    loop = manifest.loop.model_copy(update={"chunk": 1})
    program = dataclasses.replace(program, manifest=manifest.model_copy(update={"loop": loop}))
    return program, prepare(engine, program, plan.spec).plan


def round_of(plan: Plan, step: int | None) -> int:
    """By default the middle one, by when a simulation has left its first state."""
    if step is None:
        return (plan.rounds - 1) // 2
    if not 0 <= step < plan.steps:
        raise InputError(f"There is no step {step:,}. This run's are 0 to {plan.steps - 1:,}.")
    return step // plan.chunk


def refuse_unknown_item(plan: Plan, item: int) -> None:
    most = max(math.prod(launch.global_size) for launch in plan.launches)
    if not 0 <= item < most:
        raise InputError(f"There is no work-item {item:,}. This run's are 0 to {most - 1:,}.")


def round_teller(plan: Plan, watcher: Watcher | None, doing: str) -> Callable[[int], None]:
    def tell(number: int) -> None:
        if watcher:
            text = f"{doing} step {plan.steps_after(number + 1):,} of {plan.steps:,}"
            watcher(Progress(text, (number + 1) / plan.rounds))

    return tell
