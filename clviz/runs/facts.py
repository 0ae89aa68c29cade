"""Each fact about a planned launch, with its value and its source."""

from collections.abc import Iterator
from pathlib import PurePath
from typing import NamedTuple

from clviz.model.guesswork import Origin
from clviz.model.plan import ArgPlan, Plan
from clviz.model.program import Program
from clviz.model.spec import work_group_text
from clviz.reader.short_text import init_text, list_text


class LaunchFact(NamedTuple):
    """`setting` is the key that would change it."""

    setting: str
    value: str
    source: Origin


def launch_facts(program: Program, plan: Plan) -> list[LaunchFact]:
    launch = plan.main_launch
    values: dict[str, str] = {}
    for arg in (arg for each in plan.launches for arg in each.args):
        values |= dict(_of_argument(program, plan, arg))
    values["global"] = work_group_text(launch.wanted_size)
    values["pad"] = "true" if any(each.pad for each in program.manifest.launches) else "false"
    values["work_group"] = work_group_text(launch.local_size)
    return [LaunchFact(key, value, program.origin(key)) for key, value in values.items()]


def _of_argument(program: Program, plan: Plan, arg: ArgPlan) -> Iterator[tuple[str, str]]:
    name = arg.name
    if arg.role == "scalar":
        shown = [f"{value:g}" if isinstance(value, float) else value for value in arg.values]
        yield name, list_text(shown)
        return
    if arg.role in ("sampler", "null"):
        yield name, arg.role
        return
    yield f"{name}.role", arg.role
    if arg.role == "local":
        yield f"{name}.length", str(arg.local_bytes // plan.dtype(arg.type).itemsize)
        return
    buffer = plan.buffers[name]
    if buffer.image:
        yield f"{name}.image", work_group_text(buffer.image)
    else:
        yield f"{name}.length", str(buffer.length)
    if buffer.init or buffer.data_key:
        made_up = "random" if buffer.init else "an array"
        init = program.manifest.args[name].init
        if init and init.path:
            yield f"{name}.init", PurePath(init.path).name
        else:
            yield f"{name}.init", init_text(init) or made_up
