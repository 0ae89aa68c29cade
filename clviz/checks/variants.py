"""Plans that differ from another in one respect. Each probe is a comparison between two of them."""

import dataclasses
import math
from collections.abc import Collection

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

# Neither PoCL nor GPUs clear local memory between launches, so one kernel can leave a pattern there for the next.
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
    return dataclasses.replace(
        program, source=program.source.model_copy(update={"text": program.source.text + more})
    )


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
    launches = [
        one
        for launch in plan.launches
        for one in (soil.model_copy(update={"when": launch.when}), launch)
    ]
    return plan.model_copy(update={"launches": tuple(launches)})


def filled(plan: Plan, fill: str) -> Plan:
    return plan.model_copy(update={"fill": fill})


def guarded_in_front(plan: Plan) -> Plan:
    align = max(plan.device.align_bytes, 1)
    buffers = {}
    for name, buffer in plan.buffers.items():
        before = -(-buffer.guard_after_bytes // align) * align
        fits = before + buffer.size_bytes + buffer.guard_after_bytes <= plan.device.max_alloc_bytes
        buffers[name] = buffer.model_copy(update={"guard_before_bytes": before * fits})
    return plan.model_copy(update={"buffers": buffers})


def with_twins(program: Program, plan: Plan, names: Collection[str]) -> tuple[Program, Plan]:
    """The kernel gets copies of these buffers: the same contents, between other guard patterns."""

    def twin(name: str) -> str:
        return name + TWIN if name in names else name

    launches = tuple(
        launch.model_copy(
            update={"args": tuple(a.model_copy(update={"name": twin(a.name)}) for a in launch.args)}
        )
        for launch in plan.launches
    )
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


def with_options(plan: Plan, add: Collection[str] = (), drop: Collection[str] = ()) -> Plan:
    words = [word for option in plan.build.options for word in option.split()]
    return _rebuilt(plan, options=(*(word for word in words if word not in drop), *add))


def loose_options(plan: Plan) -> list[str]:
    return [
        word for option in plan.build.options for word in option.split() if word in LOOSE_OPTIONS
    ]


def precise(plan: Plan) -> Plan:
    """Each native_ and half_ function becomes its full-precision twin."""
    twins = {name: f" {name}" for name in ROUGH_FUNCTIONS} | {
        "divide": "(a, b) ((a) / (b))",
        "recip": "(a) (1.0f / (a))",
    }
    rough = [
        (f"{prefix}_{name}", twin) for prefix in ("native", "half") for name, twin in twins.items()
    ]
    header = "".join(f"#undef {name}\n#define {name}{twin}\n" for name, twin in rough)
    return _rebuilt(
        plan,
        text=header + plan.build.text,
        header_lines=plan.build.header_lines + header.count("\n"),
    )


def unfused(plan: Plan) -> Plan:
    """Products and sums round separately, and division and square roots round correctly, on every device."""
    text = "#pragma OPENCL FP_CONTRACT OFF\n" + plan.build.text
    plan = with_options(
        plan, add=["-cl-fp32-correctly-rounded-divide-sqrt"], drop=["-cl-mad-enable"]
    )
    return _rebuilt(plan, text=text, header_lines=plan.build.header_lines + 1)


def nudged(program: Program, plan: Plan) -> tuple[Program, Plan]:
    """Every float that goes in is larger by a few ULPs."""

    def all_floats(type_name: str) -> bool:
        return all(
            part.dtype.kind == "f" for _, part in components(np.empty(0, plan.dtype(type_name)))
        )

    def scaled(init: Init) -> Init:
        values = {
            "value": init.value,
            "start": init.start,
            "stop": init.stop,
            "step": init.step,
            "low": init.low,
        }
        values["high"] = 1 if init.high is None else init.high
        return init.model_copy(
            update={key: float(v) * NUDGE for key, v in values.items() if v is not None}
        )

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

    launches = tuple(
        one.model_copy(update={"args": tuple(map(argument, one.args))}) for one in plan.launches
    )
    return dataclasses.replace(program, data=data), plan.model_copy(
        update={"buffers": buffers, "launches": launches}
    )
