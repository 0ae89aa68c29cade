"""Builds programs, and reports each kernel's limits and arguments."""

import contextlib
import functools
import time
import warnings
from collections.abc import Iterator
from typing import Any

import pyopencl as cl

from clviz.engine.child.devices import open_device
from clviz.engine.child.link import Answer, Link
from clviz.engine.child.playing.compiled import library
from clviz.engine.wire import Frame
from clviz.model.device import BuiltArg, BuiltKernel
from clviz.model.errors import BuildError
from clviz.model.plan import Build

NVIDIA_STOCK_LIMIT = 256  # what its driver reports even for kernels that run in larger groups
# PoCL renames its built-in functions with macros, which also catch a kernel that is called `mix`.
POCL_PREFIX = "_cl_"


@contextlib.contextmanager
def timed(setup_ms: dict[str, float], name: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    setup_ms[name] = (time.perf_counter() - start) * 1e3


@functools.lru_cache(maxsize=64)
def built_program(build: Build) -> cl.Program:
    _, context, _ = open_device(build.device_key)
    try:
        # NVIDIA's compiler has something to say about clean code.
        with warnings.catch_warnings(action="ignore"):
            options = [*build.options, "-cl-kernel-arg-info"]
            program: cl.Program = cl.Program(context, build.text).build(options)
            return program
    except cl.Error as error:
        if getattr(error, "code", 0) == cl.status_code.INVALID_BUILD_OPTIONS:
            raise BuildError(
                f"The driver does not accept the build options '{' '.join(build.options)}'."
            ) from None
        raise BuildError(str(error)) from None


def new_kernel(build: Build, name: str) -> cl.Kernel:
    program = built_program(build)
    if name not in program.kernel_names.split(";"):
        name = POCL_PREFIX + name
    return cl.Kernel(program, name)


def _args(kernel: cl.Kernel) -> tuple[BuiltArg, ...] | None:
    info: Any = cl.kernel_arg_info
    spaces: Any = cl.kernel_arg_address_qualifier
    try:
        return tuple(
            BuiltArg(
                name=kernel.get_arg_info(index, info.NAME),
                type=str(kernel.get_arg_info(index, info.TYPE_NAME)).strip("\0 "),
                space=spaces.to_string(kernel.get_arg_info(index, info.ADDRESS_QUALIFIER)).lower(),
            )
            for index in range(kernel.num_args)
        )
    except cl.Error:
        return None


def _describe(kernel: cl.Kernel, device: cl.Device) -> BuiltKernel:
    info = cl.kernel_work_group_info
    required = tuple(kernel.get_work_group_info(info.COMPILE_WORK_GROUP_SIZE, device))
    most = kernel.get_work_group_info(info.WORK_GROUP_SIZE, device)
    if most == NVIDIA_STOCK_LIMIT and "nvidia" in device.platform.name.lower():
        # A kernel with too many registers for that fails at launch, with a message.
        most = device.max_work_group_size
    return BuiltKernel(
        max_work_group=most,
        required_work_group=required if any(required) else None,
        local_bytes=kernel.get_work_group_info(info.LOCAL_MEM_SIZE, device),
        arg_count=kernel.num_args,
        args=_args(kernel),
    )


def answer(request: Frame, link: Link) -> Answer:
    build = Build(**request.head["build"])
    setup_ms: dict[str, float] = {}
    with timed(setup_ms, "context"):
        device, _, _ = open_device(build.device_key)
        library()  # compiled on first use, which must not count as the kernel's warm-up
    with timed(setup_ms, "build"):
        program = built_program(build)
        kernels = {
            kernel.function_name.removeprefix(POCL_PREFIX): _describe(kernel, device).model_dump()
            for kernel in program.all_kernels()
        }
    return Answer({"kernels": kernels, "setup_ms": setup_ms})
