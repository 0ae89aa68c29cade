"""Kernels with their arguments set, ready to enqueue."""

from typing import Any

import numpy as np
import pyopencl as cl

from clviz.engine.child.initial import scalar_value
from clviz.engine.child.memory import Memory
from clviz.engine.child.playing.script import Chore, ScriptWriter, in_rotation
from clviz.engine.child.programs import new_kernel
from clviz.engine.wire import as_bytes
from clviz.model.base import Array
from clviz.model.events import Op
from clviz.model.plan import ArgPlan, LaunchPlan, Plan

_ADDRESSING = {
    "none": cl.addressing_mode.NONE,
    "edge": cl.addressing_mode.CLAMP_TO_EDGE,
    "border": cl.addressing_mode.CLAMP,
    "repeat": cl.addressing_mode.REPEAT,
    "mirror": cl.addressing_mode.MIRRORED_REPEAT,
}
_FILTERING = {"nearest": cl.filter_mode.NEAREST, "linear": cl.filter_mode.LINEAR}


def bindings(plan: Plan, memory: Memory) -> list[dict[str, Any]]:
    """The buffer behind each name, round by round, until the swaps come full circle."""
    cycle = [{name: name for name in plan.buffers}]
    while len(cycle) < plan.rounds:
        following = dict(cycle[-1])
        for a, b in plan.swap:
            following[a], following[b] = following[b], following[a]
        if following == cycle[0]:
            break
        cycle.append(following)
    return [
        {name: memory.buffers[actual].memory for name, actual in binding.items()}
        for binding in cycle
    ]


class ReadyLaunch:
    """All the work of setting arguments is done here, before the clock starts, where it can be."""

    def __init__(
        self, plan: Plan, launch: LaunchPlan, bound: list[dict[str, Any]], context: cl.Context
    ) -> None:
        self.global_size = launch.global_size
        self.local_size = launch.local_size
        self.global_offset = launch.global_offset
        self.kernels = [new_kernel(plan.build, launch.kernel) for _ in bound]
        self._alive: list[Any] = []  # a kernel does not hold on to its samplers
        for kernel, binding in zip(self.kernels, bound, strict=True):
            for index, arg in enumerate(launch.args):
                if arg.name in binding:
                    kernel.set_arg(index, binding[arg.name])
                else:
                    kernel.set_arg(index, self._value(plan, arg, context))
        self.varying: dict[int, Array] = {}  # by argument: [round, byte]
        for index, arg in enumerate(launch.args):
            if arg.varies:
                values = b"".join(self._in_round(plan, arg, each) for each in range(plan.rounds))
                self.varying[index] = np.frombuffer(values, np.uint8).reshape(plan.rounds, -1)

    def add_to(self, writer: ScriptWriter, turns: Array, rounds: Array, **fields: Any) -> None:
        kernels = in_rotation([kernel.int_ptr for kernel in self.kernels], rounds)
        for index, values in self.varying.items():
            size_bytes = values.shape[1]
            data = writer.address(values) + rounds * size_bytes
            writer.add(
                Chore.SET_ARG, turns, handle=kernels, number=index, data=data, size_bytes=size_bytes
            )
        writer.add(
            Op.KERNEL,
            turns,
            round=rounds,
            handle=kernels,
            number=len(self.global_size),
            data=writer.sizes(self.global_size),
            shape=writer.sizes(self.local_size),
            offset=writer.sizes(self.global_offset),
            **fields,
        )

    def _value(self, plan: Plan, arg: ArgPlan, context: cl.Context) -> Any:
        if arg.role == "local":
            return cl.LocalMemory(arg.local_bytes)
        if arg.role == "sampler":
            normalized, addressing, filtering = arg.sampler
            modes = _ADDRESSING[addressing], _FILTERING[filtering]
            self._alive.append(cl.Sampler(context, normalized, *modes))
            return self._alive[-1]
        if arg.role == "null":
            return None
        return self._in_round(plan, arg, 0)

    @staticmethod
    def _in_round(plan: Plan, arg: ArgPlan, number: int) -> bytes:
        first = number * plan.chunk
        names = plan.names | {"step": first, "chunk": plan.steps_after(number + 1) - first}
        return as_bytes(scalar_value(plan, arg, names)).tobytes()
