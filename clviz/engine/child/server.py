"""The child's main loop: one request at a time, until the parent goes."""

import contextlib
import importlib
import os
import queue
import sys
import threading
from typing import IO

import pyopencl as cl

from clviz.engine import wire
from clviz.engine.child.link import Answer, Link
from clviz.model.errors import ClvizError, DeviceError, EngineBugError, OutOfMemoryError

# Request type: the module whose `answer(request, link)` serves it. Each is imported on first use.
HANDLERS = {
    "devices": "devices",
    "build": "programs",
    "measure": "repeat",
    "reference": "python_code",
    "limits": "limits.probes",
    "inspect": "inspecting",
    "resources": "resources",
    "seats": "seats",
}
_STATUS = cl.status_code
_NVIDIA_ILLEGAL_ADDRESS = -9999
_OUTSIDE = "That is usually a read or write outside a buffer"
_NO_ROOM: dict[int, str] = {
    _STATUS.MEM_OBJECT_ALLOCATION_FAILURE: "The device is out of memory. Try fewer items.",
    _STATUS.OUT_OF_HOST_MEMORY: "The host is out of memory. Try fewer items.",
}
_ADVICE: dict[int, str] = {
    _STATUS.OUT_OF_RESOURCES: f"{_OUTSIDE}, or too large a work-group.",
    _STATUS.INVALID_COMMAND_QUEUE: f"{_OUTSIDE}.",
    _NVIDIA_ILLEGAL_ADDRESS: f"{_OUTSIDE}.",
    _STATUS.INVALID_WORK_GROUP_SIZE: "Try a smaller work-group.",
    _STATUS.INVALID_ARG_SIZE: (
        "The type of an argument in the manifest does not match the kernel's."
    ),
    _STATUS.IMAGE_FORMAT_NOT_SUPPORTED: (
        "Try float4 or uchar4 pixels, which every device with images supports."
    ),
}


def _listen(stream: IO[bytes], requests: queue.SimpleQueue[wire.Frame], link: Link) -> None:
    with contextlib.suppress(EOFError, OSError):
        while True:
            frame = wire.receive(stream)
            link.stop_flag.value = frame.head["type"] == "stop"
            if not link.stopping:
                requests.put(frame)
    os._exit(0)  # the parent has gone, and the main thread may be inside an endless kernel


def _explained(error: Exception) -> ClvizError:
    if isinstance(error, ClvizError):
        return error
    if isinstance(error, MemoryError):
        return OutOfMemoryError(_NO_ROOM[_STATUS.OUT_OF_HOST_MEMORY])
    if not isinstance(error, cl.Error):
        what = f"{type(error).__name__}: {error}"
        return EngineBugError(f"The OpenCL process met an error that is a bug in clviz ({what}).")
    cause = f"The driver reported: {str(error).splitlines()[0]}."
    code = getattr(error, "code", 0)  # those that pyopencl raises itself have none
    if code in _NO_ROOM:
        return OutOfMemoryError(f"{cause} {_NO_ROOM[code]}", cause=cause)
    return DeviceError(f"{cause} {_ADVICE.get(code, 'Try another device.')}", cause=cause)


def main() -> None:
    # Kernels and users' Python may print or read, so the frames move off the standard streams.
    incoming = os.fdopen(os.dup(0), "rb")
    link = Link(os.fdopen(os.dup(1), "wb"))
    os.dup2(2, 1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    requests: queue.SimpleQueue[wire.Frame] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(incoming, requests, link), daemon=True).start()
    while True:
        request = requests.get()
        try:
            handler = importlib.import_module(f"{__package__}.{HANDLERS[request.head['type']]}")
            answer = handler.answer(request, link)
        except Exception as error:
            answer = Answer({"type": "error", **wire.error_head(_explained(error))})
        sys.stdout.flush()
        link.send({"type": "done", **answer.head}, answer.arrays)
        del request, answer
