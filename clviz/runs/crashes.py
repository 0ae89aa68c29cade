"""Names the likely cause of a failure, where that is not a stray index in the kernel."""

import math

from clviz.model.errors import CrashError, DeviceError, DriverError, InputError, PrivateMemoryError
from clviz.model.plan import Plan
from clviz.model.program import Program
from clviz.model.remedy import Remedy
from clviz.model.units import size

# A thread's stack has 8 MiB on Linux and 1 MiB on Windows, and a CPU may put a whole group's on it.
LARGE_PRIVATE_BYTES = 256 << 10
LARGE_FOR_A_GROUP_BYTES = 4 << 20
DRIVERS_OWN_GROUP = 4096
WIDE_VECTORS = ("float16", "int16", "double8", "double16", "long8", "long16")


def explained_failure(error: DeviceError, program: Program, plan: Plan) -> DeviceError:
    device = plan.device
    if plan.may_race and plan.host_memory == "mapped" and device.platform == "rusticl":
        return DriverError(
            "rusticl cannot unmap memory before its map has finished, as locking none does. That "
            "is no fault of the kernel. Try ",
            Remedy(option="host_memory", value="pageable"),
            ".",
        )
    if type(error) is not CrashError or not error.may_be_the_kernel:
        return error
    # A built-in kernel may make its type's name with a macro.
    is_wide = any(name in plan.build.text for name in WIDE_VECTORS) or program.built_in
    if device.fault == "vectors" and is_wide:
        return DriverError(device.fault_text)
    return _private_array(program, plan) or error


def _private_array(program: Program, plan: Plan) -> PrivateMemoryError | None:
    from clviz.reader.clang import TranslationUnit  # slow to load, and crashes are rare
    from clviz.reader.macros import expand

    try:
        unit = TranslationUnit(expand(plan.build.text, {}, "explaining a crash", "").ascii)
    except InputError:
        return None
    launched = {launch.kernel for launch in plan.launches}
    arrays = [
        node
        for each in unit.definitions
        if each.is_function and (each.name in launched or not each.is_kernel)
        for node in unit.tree(each).walk()
        if node.kind == "VAR_DECL" and node.type.space == "private"
    ]
    largest = max(arrays, key=lambda node: node.type.size_bytes, default=None)
    if largest is None:
        return None
    size_bytes = largest.type.size_bytes
    group = math.prod(plan.main_launch.local_size or (DRIVERS_OWN_GROUP,))
    is_for_a_group = "barrier" in unit.text and size_bytes * group >= LARGE_FOR_A_GROUP_BYTES
    if size_bytes < LARGE_PRIVATE_BYTES and not is_for_a_group:
        return None
    file, line = program.source.locate(largest.line - plan.build.header_lines)
    cause = (
        f"The kernel crashed its process, most likely because the private array {largest.name} "
        f"({file}, line {line}) takes {size(size_bytes)} for each work-item."
    )
    advice = "Make it smaller, or give each work-item a part of a global buffer."
    return PrivateMemoryError(f"{cause} {advice}", cause=cause)
