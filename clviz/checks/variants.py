"""Plans that differ from another in one respect. Each probe is a comparison between two of them."""

import dataclasses
import math
from collections.abc import Callable, Collection

import numpy as np

from clviz.checks.traits import ROUGH_FUNCTIONS
from clviz.model.manifest import Init
from clviz.model.plan import ArgPlan, LaunchPlan, Plan
from clviz.model.program import Program
from clviz.model.types import components

FAST_MATH = "-cl-fast-relaxed-math"
LOOSE_OPTIONS = (
    FAST_MATH,
    "-cl-unsafe-math-optimizations",
    "-cl-finite-math-only",
    "-cl-no-signed-zeros",
)
NUDGE = 1 + 2**-19  # 16 ULPs of a float at least: about what a few library functions may be off by
TWIN = "'"  # no argument's name can end with this

# Neither PoCL nor GPUs clear local memory between launches, so one kernel can leave a pattern there
# for the next.
SOIL_KERNEL = "clviz_soil"
SOIL_SOURCE = """
__kernel void clviz_soil(volatile __local uint *clviz_words, uint clviz_count, uint clviz_word)
{
    for (uint clviz_at = get_local_id(0); clviz_at < clviz_count; clviz_at += get_local_size(0))
        clviz_words[clviz_at] = clviz_word;
}
"""
SOIL_BYTES = 48 << 10
SOIL_GROUPS_PER_UNIT = 64


def with_source(program: Program, more: str) -> Program:
    """At the end, so that no line moves."""
    source = program.source.model_copy(update={"text": program.source.text + more})
    return dataclasses.replace(program, source=source)


def soil_launch(plan: Plan, word: int) -> LaunchPlan:
    size_bytes = min(SOIL_BYTES, plan.device.local_bytes - 1024) // 4 * 4
    width = min(32, plan.device.max_work_group) if plan.device.kind == "gpu" else 1
    size = (width * SOIL_GROUPS_PER_UNIT * plan.device.compute_units,)
    args = (
        ArgPlan(name="clviz_words", role="local", type="uint", local_bytes=size_bytes),
        ArgPlan(name="clviz_count", role="scalar", type="uint", values=(size_bytes // 4,)),
        ArgPlan(name="clviz_word", role="scalar", type="uint", values=(word,)),
    )
    return LaunchPlan(
        kernel=SOIL_KERNEL,
        when="each",
        args=args,
        wanted_size=size,
        global_size=size,
        local_size=(width,),
    )


def soiled(plan: Plan, word: int) -> Plan:
    """Local memory is filled with `word` before each launch."""
    soil = soil_launch(plan, word)
    launches = []
    for launch in plan.launches:
        launches += [soil.model_copy(update={"when": launch.when}), launch]
    return plan.model_copy(update={"launches": tuple(launches)})


def filled(plan: Plan, fill: str) -> Plan:
    return plan.model_copy(update={"fill": fill})


def guarded_in_front(plan: Plan) -> Plan:
    align = max(plan.device.align_bytes, 1)
    buffers = {}
    for name, buffer in plan.buffers.items():
        before = -(-buffer.guard_after_bytes // align) * align
        fits = before + buffer.size_bytes + buffer.guard_after_bytes <= plan.device.max_alloc_bytes
        buffers[name] = buffer.model_copy(update={"guard_before_bytes": before if fits else 0})
    return plan.model_copy(update={"buffers": buffers})


def _with_args(plan: Plan, change: Callable[[ArgPlan], ArgPlan]) -> tuple[LaunchPlan, ...]:
    return tuple(
        launch.model_copy(update={"args": tuple(map(change, launch.args))})
        for launch in plan.launches
    )


def with_twins(program: Program, plan: Plan, names: Collection[str]) -> tuple[Program, Plan]:
    """The kernel gets copies of these buffers: the same contents, between other guard patterns."""

    def twin(name: str) -> str:
        return name + TWIN if name in names else name

    launches = _with_args(plan, lambda arg: arg.model_copy(update={"name": twin(arg.name)}))
    changes = {
        "buffers": plan.buffers | {twin(name): plan.buffers[name] for name in names},
        "launches": launches,
        "outputs": {
            name: out.model_copy(update={"arg": twin(out.arg)})
            for name, out in plan.outputs.items()
        },
        "swap": tuple((twin(a), twin(b)) for a, b in plan.swap),
    }
    data = program.data | {twin(name): values for name, values in program.data.items()}
    return dataclasses.replace(program, data=data), plan.model_copy(update=changes)


def _rebuilt(plan: Plan, **changes: object) -> Plan:
    return plan.model_copy(update={"build": plan.build.model_copy(update=changes)})


def _option_words(plan: Plan) -> list[str]:
    return [word for option in plan.build.options for word in option.split()]


def with_options(plan: Plan, add: Collection[str] = (), drop: Collection[str] = ()) -> Plan:
    kept = [word for word in _option_words(plan) if word not in drop]
    return _rebuilt(plan, options=(*kept, *add))


def loose_options(plan: Plan) -> list[str]:
    return [word for word in _option_words(plan) if word in LOOSE_OPTIONS]


def _with_header(plan: Plan, header: str) -> Plan:
    header_lines = plan.build.header_lines + header.count("\n")
    return _rebuilt(plan, text=header + plan.build.text, header_lines=header_lines)


def precise(plan: Plan) -> Plan:
    """Each native_ and half_ function becomes its full-precision twin."""
    twins = {name: f" {name}" for name in ROUGH_FUNCTIONS}
    twins["divide"] = "(a, b) ((a) / (b))"
    twins["recip"] = "(a) (1.0f / (a))"
    header = ""
    for prefix in ("native", "half"):
        for name, twin in twins.items():
            header += f"#undef {prefix}_{name}\n#define {prefix}_{name}{twin}\n"
    return _with_header(plan, header)


def unfused(plan: Plan) -> Plan:
    """Products and sums round separately, and division and roots correctly where they can."""
    rounded = ["-cl-fp32-correctly-rounded-divide-sqrt"] if plan.device.rounds_correctly else []
    plan = with_options(plan, add=rounded, drop=["-cl-mad-enable"])
    return _with_header(plan, "#pragma OPENCL FP_CONTRACT OFF\n")


def nudged(program: Program, plan: Plan) -> tuple[Program, Plan]:
    """Every float that goes in is larger by a few ULPs."""

    def all_floats(type_name: str) -> bool:
        element = np.empty(0, plan.dtype(type_name))
        return all(part.dtype.kind == "f" for _, part in components(element))

    def scaled(init: Init) -> Init:
        values = {key: getattr(init, key) for key in ("value", "start", "stop", "step", "low")}
        values["high"] = 1 if init.high is None else init.high
        given = {key: float(value) * NUDGE for key, value in values.items() if value is not None}
        return init.model_copy(update=given)

    data = dict(program.data)
    buffers = dict(plan.buffers)
    for name, buffer in plan.buffers.items():
        if all_floats(buffer.type) and buffer.data_key:
            data[name] = data[name].copy()
            with np.errstate(over="ignore"):
                for _, part in components(data[name]):
                    part *= NUDGE
            buffers[name] = buffer.model_copy(update={"data_key": f"{buffer.data_key}+"})
        elif all_floats(buffer.type) and buffer.init:
            buffers[name] = buffer.model_copy(update={"init": scaled(buffer.init)})

    def argument(arg: ArgPlan) -> ArgPlan:
        if arg.role != "scalar" or not all_floats(arg.type):
            return arg
        values = tuple(
            v if isinstance(v, str) or math.isinf(v * NUDGE) else v * NUDGE for v in arg.values
        )
        return arg.model_copy(update={"values": values})

    changes = {"buffers": buffers, "launches": _with_args(plan, argument)}
    return dataclasses.replace(program, data=data), plan.model_copy(update=changes)
