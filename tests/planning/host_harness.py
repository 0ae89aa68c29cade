"""Runs pyopencl host code, with all that it leaves to its reader. It has a process of its own."""

import pickle
import sys
from pathlib import Path

import numpy as np
import pyopencl as cl

from clviz.engine.child.initial import initial_data, scalar_value
from clviz.planning.host_code.names import HostNames


def buffer_for(context, plan, name):
    data = initial_data(None, plan, name)
    if data is None:
        data = np.zeros(plan.buffers[name].size_bytes, np.uint8)
    return cl.Buffer(context, cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR, hostbuf=data)


def value_in(plan, arg, number):
    first = number * plan.chunk
    names = plan.names | {"step": first, "chunk": plan.steps_after(number + 1) - first}
    return scalar_value(plan, arg, names).tobytes()


def what_the_host_sees(context, plan, code):
    names = HostNames(plan)
    seen = {"look": [], "keep": []}
    scope = {
        "cl": cl,
        "np": np,
        "queue": cl.CommandQueue(context),
        "look": lambda _, *arrays: seen["look"].append([array.copy() for array in arrays]),
        "keep": lambda *arrays: seen["keep"].append([array.copy() for array in arrays]),
    }
    for name in plan.buffers:
        scope[names.buffers[name]] = buffer_for(context, plan, name)
    for name, output in plan.outputs.items():
        rotates = plan.ring > 1 and output.timed
        shape = (plan.ring,) if rotates else ()
        length = plan.buffers[output.arg].length
        scope[names.arrays[name]] = np.zeros((*shape, length), plan.dtype(output.type))
    program = cl.Program(context, plan.build.text).build(list(plan.build.options))
    for launch in plan.launches:
        kernel = cl.Kernel(program, launch.kernel)
        scope[names.kernels[launch.kernel]] = kernel
        for index, arg in enumerate(launch.args):
            if arg.name in plan.buffers:
                kernel.set_arg(index, scope[names.buffers[arg.name]])
                continue
            kernel.set_arg(index, value_in(plan, arg, 0))
            if arg.varies:
                scope[names.tables[arg.name]] = [value_in(plan, arg, n) for n in range(plan.rounds)]
    exec(code, scope)
    scope["queue"].finish()
    return seen


if __name__ == "__main__":
    path = Path(sys.argv[1])
    platform = next(each for each in cl.get_platforms() if "Portable" in each.name)
    shared = cl.Context(platform.get_devices()[:1])
    jobs = pickle.loads(path.read_bytes())
    path.write_bytes(pickle.dumps([what_the_host_sees(shared, *job) for job in jobs]))
