"""What both players work with: the driver's functions, and the state of one pass."""

import ctypes
import functools
import sys
from ctypes import c_int32, c_int64, c_size_t, c_uint32, c_uint64, c_void_p
from pathlib import Path
from typing import Any, Protocol

import pyopencl as cl

from clviz.model.base import Array
from clviz.model.timing import PlayerName

_WAITS = (c_uint32, c_void_p, c_void_p)
_COPY = (c_void_p, c_void_p, c_uint32, c_size_t, c_size_t, c_void_p, *_WAITS)
_IMAGE_COPY = (c_void_p, c_void_p, c_uint32, c_void_p, c_void_p, *_COPY[3:])
_MAP = (c_void_p, c_void_p, c_uint32, c_uint64, c_size_t, c_size_t, *_WAITS, c_void_p)
_LAUNCH = (c_void_p, c_void_p, c_uint32, c_void_p, c_void_p, c_void_p, *_WAITS)
_QUERY = (c_void_p, c_uint32, c_size_t, c_void_p, c_void_p)
# In the order of `Driver` in player.c: OpenCL's name, the result and the arguments.
_FUNCTIONS: dict[str, tuple[str, Any, tuple[Any, ...]]] = {
    "write_buffer": ("clEnqueueWriteBuffer", c_int32, _COPY),
    "read_buffer": ("clEnqueueReadBuffer", c_int32, _COPY),
    "write_image": ("clEnqueueWriteImage", c_int32, _IMAGE_COPY),
    "read_image": ("clEnqueueReadImage", c_int32, _IMAGE_COPY),
    "map": ("clEnqueueMapBuffer", c_void_p, _MAP),
    "unmap": ("clEnqueueUnmapMemObject", c_int32, (c_void_p, c_void_p, c_void_p, *_WAITS)),
    "set_arg": ("clSetKernelArg", c_int32, (c_void_p, c_uint32, c_size_t, c_void_p)),
    "launch": ("clEnqueueNDRangeKernel", c_int32, _LAUNCH),
    "wait": ("clWaitForEvents", c_int32, (c_uint32, c_void_p)),
    "flush": ("clFlush", c_int32, (c_void_p,)),
    "finish": ("clFinish", c_int32, (c_void_p,)),
    "create_user_event": ("clCreateUserEvent", c_void_p, (c_void_p, c_void_p)),
    "set_user_event": ("clSetUserEventStatus", c_int32, (c_void_p, c_int32)),
    "release_event": ("clReleaseEvent", c_int32, (c_void_p,)),
    "profiling_info": ("clGetEventProfilingInfo", c_int32, _QUERY),
}


class Driver(ctypes.Structure):
    """OpenCL's functions, from the loader that pyopencl uses."""

    _fields_ = tuple(
        (field, ctypes.CFUNCTYPE(result, *args)) for field, (_, result, args) in _FUNCTIONS.items()
    )


def _loader() -> str:
    """The one that pyopencl uses. Its Windows wheel has its own, and the system may have none."""
    if sys.platform != "win32":
        return str(cl._cl.__file__)  # a name is also looked for in the libraries that it needs
    bundled = Path(cl.__file__).parents[1].glob("pyopencl.libs/opencl*.dll")
    return str(next(bundled, "OpenCL.dll"))


@functools.cache
def driver() -> Driver:
    loader = ctypes.CDLL(_loader())
    functions = (
        ctypes.CFUNCTYPE(result, *args)((name, loader))
        for name, result, args in _FUNCTIONS.values()
    )
    return Driver(*functions)


def failure(field: str, status: int) -> cl.Error:
    """The error that pyopencl would have raised from this function of the `Driver`."""
    module: Any = cl._cl
    error: cl.Error = cl.RuntimeError(
        module._ErrorRecord(routine=_FUNCTIONS[field][0], code=status, msg="")
    )
    return error


class PassState(ctypes.Structure):
    """One pass through a script, as in player.c. Times count from `start_ns`."""

    _fields_ = (
        ("commands", c_void_p),
        ("records", c_void_p),
        ("queues", c_void_p),
        ("context", c_void_p),
        ("stopping", c_void_p),
        ("events", c_void_p),  # by row
        ("calls_ns", c_void_p),  # by row, when the call began and when it returned
        ("mapped", c_void_p),  # by target, what its last map gave
        ("gate", c_void_p),
        ("profiled", c_int64),  # it keeps events, logs calls and records outputs
        ("played", c_int64),  # how many commands
        ("start_ns", c_int64),
        ("apparent_ns", c_int64),
        ("wall_ns", c_int64),
        ("blocked_ns", c_int64),
    )


class Player(Protocol):
    """Makes the calls of one script. A status is OpenCL's, of the first call that failed."""

    name: PlayerName

    def play(self, first: int, end: int) -> int: ...

    def read_stamps(self, events: Array, stamps_ns: Array) -> int:
        """Fills [event, stamp]."""

    def release_events(self, first: int, end: int) -> None: ...
