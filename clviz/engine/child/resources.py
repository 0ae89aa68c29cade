"""What a kernel takes of a compute unit, as far as its driver tells."""

import re
import secrets
from typing import Any

import pyopencl as cl

from clviz.engine.child.devices import open_device
from clviz.engine.child.link import Answer, Link
from clviz.engine.child.programs import built_program
from clviz.engine.wire import Frame
from clviz.model.errors import BuildError
from clviz.model.plan import Build


def answer(request: Frame, link: Link) -> Answer:
    build = Build(**request.head["build"])
    device, _, _ = open_device(build.device_key)
    info = cl.kernel_work_group_info
    kernels: dict[str, dict[str, int]] = {}
    for name in request.head["kernels"]:
        kernel = cl.Kernel(built_program(build), name)
        local_bytes = kernel.get_work_group_info(info.LOCAL_MEM_SIZE, device)
        kernels[name] = {
            "local_bytes": local_bytes if local_bytes > 1 else 0,  # NVIDIA's word for none
            "private_bytes": kernel.get_work_group_info(info.PRIVATE_MEM_SIZE, device),
        }
    head: dict[str, Any] = {"kernels": kernels, "capability": None}
    if "cl_nv_compiler_options" in device.extensions:
        head["capability"] = (
            f"{device.compute_capability_major_nv}.{device.compute_capability_minor_nv}"
        )
        for name, found in _assembler_report(build, device).items():
            kernels.get(name, {}).update(found)
    return Answer(head)


def _assembler_report(build: Build, device: cl.Device) -> dict[str, dict[str, int]]:
    """NVIDIA's assembler says nothing of a program from its cache, so this one is made new."""
    verbose = {
        "text": f"{build.text}\nkernel void clviz_{secrets.token_hex(8)}(int unused) {{}}\n",
        "options": (*build.options, "-cl-nv-verbose"),
    }
    try:
        program: Any = built_program(build.model_copy(update=verbose))
    except BuildError:
        return {}
    log = str(program.get_build_info(device, cl.program_build_info.LOG))
    report = {}
    for part in log.split("Compiling entry function '")[1:]:
        registers = re.search(r"Used (\d+) registers", part)
        spills = re.search(r"(\d+) bytes spill stores", part)
        if registers and spills:
            name = part.partition("'")[0]
            report[name] = {"registers": int(registers[1]), "spill_bytes": int(spills[1])}
    return report
