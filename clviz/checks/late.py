"""Reaches late steps on a device, so that the simulator can start from there."""

import dataclasses
import hashlib
import re
import time
from dataclasses import dataclass

from clviz.checks.faults import Observation
from clviz.checks.rig import Rig, TrialError
from clviz.model.base import Array
from clviz.model.errors import DeviceError, InputError
from clviz.model.manifest import Output
from clviz.model.plan import ArgPlan, OutputPlan, Plan
from clviz.model.program import Program
from clviz.model.spec import Spec

SHARES = (0.1, 0.5, 1.0)  # of the whole run
BUDGET_S = 3.0


@dataclass(frozen=True)
class LateState:
    """A program whose data is what the buffers held before `step`."""

    step: int
    program: Program

    def resumed(self, plan: Plan) -> Plan:
        """The same few steps, from here."""
        buffers = dict(plan.buffers)
        for name, values in self.program.data.items():
            key = hashlib.sha256(values.tobytes()).hexdigest()[:24]
            role = "input" if buffers[name].role == "input" else "inout"
            changes = {"init": None, "data_key": key, "role": role}
            buffers[name] = buffers[name].model_copy(update=changes)
        launches = tuple(
            launch.model_copy(update={"args": tuple(map(self._shifted, launch.args))})
            for launch in plan.launches
            if launch.when != "before"
        )
        return plan.model_copy(update={"buffers": buffers, "launches": launches})

    def _shifted(self, arg: ArgPlan) -> ArgPlan:
        values = tuple(
            re.sub(r"\bstep\b", f"(step + {self.step})", value) if isinstance(value, str) else value
            for value in arg.values
        )
        return arg.model_copy(update={"values": values})

    def dated(self, seen: Observation) -> Observation:
        evidence = f"From step {self.step:,}. {seen.evidence}"
        return dataclasses.replace(seen, evidence=evidence, step=self.step, trial=None)


def late_states(rig: Rig, sizes: Spec, steps_left: int) -> list[LateState]:
    """At the item count and work-group of `sizes`, as far into the run as the time allows."""
    manifest = rig.program.manifest
    last = rig.own_steps - steps_left
    if manifest.loop.kind == "once" or last < 1:
        return []
    states = []
    step_s = 0.0
    for step in sorted({max(1, round(share * last)) for share in SHARES}):
        if step * step_s > BUDGET_S:
            break
        began_s = time.monotonic()
        try:
            plan = rig.plan(items=sizes.items, work_group=sizes.work_group, steps=step)
            data = _buffers_after(rig, plan)
        except (InputError, DeviceError, TrialError):  # a long run is no hang
            break
        step_s = (time.monotonic() - began_s) / step
        program = dataclasses.replace(rig.program, data=rig.program.data | data)
        states.append(LateState(step, program))
    return states


def _buffers_after(rig: Rig, plan: Plan) -> dict[str, Array]:
    """Each whole, under the name that it has in the next round. A history is only ever written."""
    histories = {output.arg for output in plan.outputs.values() if output.declared.history}
    outputs = {
        name: OutputPlan(
            arg=name,
            type=buffer.type,
            count=buffer.length,
            stride=buffer.length,
            rows=1,
            timed=False,
            recorded=buffer.length,
            image=buffer.image,
            declared=Output(read="end"),
        )
        for name, buffer in plan.buffers.items()
        if name not in histories
    }
    launches = tuple(launch for launch in plan.launches if launch.when != "after")
    run = rig.run(plan.model_copy(update={"outputs": outputs, "launches": launches}))
    data = {name: rows[0] for name, rows in run.records.items()}
    for a, b in plan.swap:
        data[a], data[b] = data[b], data[a]
    return data
