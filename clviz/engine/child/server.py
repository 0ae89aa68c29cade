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
from clviz.model.errors import BuildError, ClvizError, InputError

# Request type: the module whose `answer(request, link)` serves it.
HANDLERS = {
    "devices": "devices",
    "build": "programs",
    "measure": "repeat",
    "reference": "python_code",
    "sample": "sampling",
    "limits": "limits.probes",
    "stream": "streaming",
}
_REMEDIES = {
    "MEM_OBJECT_ALLOCATION_FAILURE": "The device is out of memory. Try fewer items.",
    "OUT_OF_HOST_MEMORY": "The host is out of memory. Try fewer items.",
    "OUT_OF_RESOURCES": "That is usually a read or write outside a buffer, or too large a work-group.",
    "INVALID_COMMAND_QUEUE": "That is usually a read or write outside a buffer.",
    "-9999": "That is usually a read or write outside a buffer.",
    "INVALID_WORK_GROUP_SIZE": "Try a smaller work-group.",
    "INVALID_ARG_SIZE": "The type of an argument in the manifest does not match the kernel's.",
    "IMAGE_FORMAT_NOT_SUPPORTED": "Try float4 or uchar4 pixels, which every device with images supports.",
}


def _listen(stream: IO[bytes], requests: queue.SimpleQueue[wire.Frame], link: Link) -> None:
    with contextlib.suppress(EOFError, OSError):
        while True:
            frame = wire.receive(stream)
            link.stopping = frame.head["type"] == "stop"
            if not link.stopping:
                requests.put(frame)
    os._exit(0)  # the parent has gone, and the main thread may be inside an endless kernel


def _failure(error: BaseException) -> Answer:
    kind = "device"
    message = str(error)
    if isinstance(error, InputError):
        kind = "build" if isinstance(error, BuildError) else "input"
    elif isinstance(error, cl.Error):
        remedy = next(
            (text for code, text in _REMEDIES.items() if code in message), "Try another device."
        )
        message = f"The driver reported: {message.splitlines()[0]}. {remedy}"
    elif isinstance(error, MemoryError):
        message = _REMEDIES["OUT_OF_HOST_MEMORY"]
    elif not isinstance(error, ClvizError):
        message = f"The OpenCL process met an error that is a bug in clviz ({type(error).__name__}: {error})."
    return Answer({"type": "error", "kind": kind, "message": message})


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
            answer = _failure(error)
        sys.stdout.flush()
        link.send({"type": "done", **answer.head}, answer.arrays)
        del request, answer
