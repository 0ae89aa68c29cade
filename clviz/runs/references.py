"""The values that a run should give: from Python, a file, another kernel, or another device."""

import dataclasses
import logging
import time

import numpy as np

from clviz.analysis.outputs.divergence import Advance
from clviz.analysis.outputs.verdict import Expected
from clviz.engine.client import Engine, plan_request
from clviz.engine.method import Method
from clviz.model.base import Array
from clviz.model.errors import InputError
from clviz.model.plan import Plan, fit_expected
from clviz.model.program import Program
from clviz.model.spec import Spec
from clviz.reader.load import load_program
from clviz.runs import reference_cache
from clviz.runs.measuring import Repeat
from clviz.runs.preparing import Prepared, prepare, require_consent

logger = logging.getLogger(__name__)
WORTH_STORING_S = 0.3
PYTHON_TIMEOUT_S = 600.0


def why_unchecked(plan: Plan) -> str:
    if plan.spec.reference == "off":
        return "Checking was off."
    return "There is no reference to check against."


def expected_for(engine: Engine, prepared: Prepared, allow_python: bool = False) -> Expected | None:
    program = prepared.program
    plan = prepared.plan
    reference = program.manifest.reference
    choice = plan.spec.reference
    if choice == "off" or not plan.outputs:
        return None
    if choice != "auto":
        return _from_device(engine, prepared, choice, allow_python)
    if program.expected:
        given = {
            name: fit_expected(plan, name, rows, plan.steps, "your data")
            for name, rows in program.expected.items()
        }
        origin = "the captured results" if program.captured else "the expected values given"
        return Expected(given, _label(program, origin))
    if reference and reference.python:
        values = _from_python(engine, program, plan, reference.python, reference.max_steps)
        advance = _advance(engine, program, plan)
        return Expected(values, _label(program, reference.python), advance=advance)
    if reference and reference.kernel:
        return _from_kernel(engine, prepared, reference.kernel, allow_python)
    if plan.may_race:
        return _from_device(engine, prepared, plan.device.key, allow_python)
    return None


def _label(program: Program, otherwise: str) -> str:
    reference = program.manifest.reference
    return reference.label if reference and reference.label else otherwise


def _from_python(
    engine: Engine, program: Program, plan: Plan, function: str, most: int | None
) -> dict[str, Array]:
    rows = plan.steps
    if most and all(output.timed for output in plan.outputs.values()):
        rows = min(rows, most)
    key = reference_cache.key_of(program, plan, function, rows)
    # A user's function may read files that the key knows nothing of.
    if program.built_in and (values := reference_cache.fetch(key)) is not None:
        logger.info("The reference %s was in the cache", function)
        return values
    logger.info("Computing the reference %s for %d rows", function, rows)
    head, arrays = plan_request("reference", program, plan)
    start = time.perf_counter()
    answer = engine.request(
        plan.device.key,
        head | {"function": function, "rows": rows},
        arrays,
        timeout_s=PYTHON_TIMEOUT_S,
        what="The reference",
    )
    values = {
        name: answer.arrays[name].view(plan.dtype(output.type)).reshape(-1, output.recorded)
        for name, output in plan.outputs.items()
        if name in answer.arrays
    }
    if program.built_in:
        reference_cache.keep(key, values, on_disk=time.perf_counter() - start > WORTH_STORING_S)
    return values


def _advance(engine: Engine, program: Program, plan: Plan) -> Advance | None:
    reference = program.manifest.reference
    if reference is None or reference.step is None:
        return None

    def advance(previous: dict[str, Array], columns: Array) -> dict[str, Array]:
        head, arrays = plan_request("reference", program, plan)
        shape = next(iter(previous.values())).shape
        head |= {"function": reference.step, "rows": shape[0], "columns": columns.tolist()}
        arrays |= {f"previous:{name}": rows for name, rows in previous.items()}
        following = engine.request(plan.device.key, head, arrays, what="The reference").arrays
        if any(
            name not in following or len(following[name]) != 8 * rows.size
            for name, rows in previous.items()
        ):
            raise InputError(
                f"{reference.step} must return every output, in the shape that it was given."
            )
        return {name: following[name].view(np.float64).reshape(shape) for name in previous}

    return advance


def _safe_records(engine: Engine, program: Program, spec: Spec) -> tuple[Plan, dict[str, Array]]:
    safe = spec.but(
        locking="vout", finish="never", host_memory="pageable", force_race=False, repeats=1
    )
    try:
        prepared = prepare(engine, program, safe)
    except InputError:  # the run's work-group may be illegal on the other device
        prepared = prepare(engine, program, safe.but(work_group="auto"))
    repeat = Repeat(prepared, Method(timed="nothing"))
    repeat.take(engine)
    return prepared.plan, repeat.outputs().records


def _from_device(engine: Engine, prepared: Prepared, device: str, allow_python: bool) -> Expected:
    program = prepared.program
    plan = prepared.plan
    other, records = _safe_records(engine, program, plan.spec.but(device=device))
    same_groups = other.main_launch.local_size == plan.main_launch.local_size
    comparable = {}
    for name, rows in records.items():
        output = plan.outputs[name]
        may_differ = output.declared.varies_with_work_group and not same_groups
        if other.outputs[name].count == output.count and not may_differ:
            comparable[name] = rows
    return Expected(
        comparable,
        f"the same kernel with safe locking on {other.device.label}",
        other_device="" if other.device.key == plan.device.key else other.device.label,
        advance=_advance(engine, program, plan) if program.built_in or allow_python else None,
    )


def _from_kernel(engine: Engine, prepared: Prepared, kernel: str, allow_python: bool) -> Expected:
    """The other kernel gets this one's sizes, and its data and parameters where the names match."""
    program = prepared.program
    plan = prepared.plan
    spec = Spec(
        kernel=kernel, device=plan.device.key, items=plan.items, steps=plan.steps, reference="off"
    )
    spec = spec.but(
        record_mib=plan.spec.record_mib, timeout_s=plan.spec.timeout_s, defines=plan.spec.defines
    )
    other, spec = load_program(spec)
    require_consent(other, spec, allow_python)
    params = {name: plan.names[name] for name in other.manifest.params if name in plan.names}
    args = dict(other.manifest.args)
    for name, arg in args.items():
        if name in plan.buffers and (init := plan.buffers[name].init) and init.kind != "python":
            args[name] = arg.model_copy(update={"init": init})
    for launch in plan.launches:
        for given in launch.args:
            if given.values and given.name in args and other.guessed:
                args[given.name] = args[given.name].model_copy(update={"value": given.values})
    other = dataclasses.replace(
        other,
        manifest=other.manifest.model_copy(update={"args": args}),
        data=other.data | {name: data for name, data in program.data.items() if name in args},
    )
    _, records = _safe_records(engine, other, spec.but(params=params))
    if records and not set(records) & set(plan.outputs):
        records = {next(iter(plan.outputs)): next(iter(records.values()))}
    values = {
        name: fit_expected(plan, name, records[name], plan.steps, other.name)
        for name in plan.outputs
        if name in records
    }
    return Expected(values, _label(program, f"the kernel {other.name}"))
