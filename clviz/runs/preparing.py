"""From a spec to a plan: read the files, choose the device, build, and resolve."""

import contextlib
import logging
from collections.abc import Iterator
from dataclasses import dataclass

from clviz.engine.client import Engine
from clviz.model.device import choose_device
from clviz.model.errors import BuildError, ConsentError, UnansweredError
from clviz.model.plan import Plan
from clviz.model.program import Program
from clviz.model.remedy import Remedy
from clviz.model.spec import Spec
from clviz.planning.names import make_build
from clviz.planning.planner import lowered_work_group, make_plan, work_group_choices
from clviz.reader.load import asking

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Prepared:
    """A plan whose kernel has been built, and what that took."""

    program: Program
    plan: Plan
    setup_ms: dict[str, float]


def prepare(engine: Engine, program: Program, spec: Spec) -> Prepared:
    """Builds the kernel, and runs nothing."""
    with _asking_at_once(program, spec):
        return _prepare(engine, program, spec)


@contextlib.contextmanager
def _asking_at_once(program: Program, spec: Spec) -> Iterator[None]:
    try:
        yield
    except (BuildError, UnansweredError) as error:
        if program.guessed and program.paths:
            raise asking(error, spec) from None
        raise


def _prepare(engine: Engine, program: Program, spec: Spec) -> Prepared:
    device = choose_device(engine.devices(), spec.device)
    built, setup_ms = engine.build(make_build(program, spec, device), program.source)
    if lowered := lowered_work_group(program, spec, device, built):
        # From the start, because the build may depend on it.
        plan = _prepare(engine, program, spec.but(work_group=lowered)).plan
        note = (
            f"The work-group is {lowered}, "
            "because the kernel's default is too large for this device."
        )
        return Prepared(program, plan.model_copy(update={"notes": (*plan.notes, note)}), setup_ms)
    plan = make_plan(program, spec, device, built)
    logger.info("Planned %s on %s: %d rounds", program.name, device.name, plan.rounds)
    for launch in plan.launches:
        logger.info("Launch %s: %s in %s", launch.kernel, launch.global_size, launch.local_size)
    return Prepared(program, plan, setup_ms)


def work_groups_for(engine: Engine, program: Program, spec: Spec) -> list[int]:
    device = choose_device(engine.devices(), spec.device)
    with _asking_at_once(program, spec):
        built, _ = engine.build(make_build(program, spec, device), program.source)
    return work_group_choices(program, spec, device, built)


def require_consent(program: Program, spec: Spec, allow_python: bool) -> None:
    reference = program.manifest.reference
    unused = (reference.python, reference.step) if reference and spec.reference != "auto" else ()
    needed = [function for function in program.manifest.python_functions if function not in unused]
    if needed and not (allow_python or program.built_in):
        raise ConsentError(
            f"{program.name} wants to run Python ({', '.join(needed)}), "
            "which could do anything that you can. Read it, then agree with ",
            Remedy(option="allow_python"),
            ".",
        )
