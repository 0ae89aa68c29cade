"""The same sweep in Kernel Tuner and in plain pyopencl.

`sweep.py` starts this in a Python that has both.

Each line of input is a JSON request, and each line of output its answer.
"""

import contextlib
import json
import sys
import time
import warnings
from importlib.metadata import version

import numpy as np
import pyopencl as cl
from kernel_tuner import tune_kernel


def find(name):
    for platform_index, platform in enumerate(cl.get_platforms()):
        for device_index, device in enumerate(platform.get_devices()):
            if device.name.strip() == name:
                return platform_index, device_index, device
    raise SystemExit(
        f"This Python has no OpenCL device called {name}. Install the same driver in it."
    )


def tuner(request, x, wanted):
    platform, device, _ = find(request["device"])
    results, _ = tune_kernel(
        "square",
        request["source"],
        len(x),
        [x, np.zeros_like(x), np.int32(len(x))],
        {"block_size_x": request["sizes"]},
        answer=[None, wanted, None] if request["check"] else None,
        iterations=request["repeats"],
        lang="OpenCL",
        platform=platform,
        device=device,
        quiet=True,
    )
    return {result["block_size_x"]: [float(ms) for ms in result["times"]] for result in results}


def plain(request, x, wanted):
    context = cl.Context([find(request["device"])[2]])
    queue = cl.CommandQueue(context, properties=cl.command_queue_properties.PROFILING_ENABLE)
    kernel = cl.Kernel(cl.Program(context, request["source"]).build(), "square")
    source = cl.Buffer(context, cl.mem_flags.READ_ONLY | cl.mem_flags.COPY_HOST_PTR, hostbuf=x)
    target = cl.Buffer(context, cl.mem_flags.WRITE_ONLY, x.nbytes)
    y = np.empty_like(x)
    times = {}
    kernel.set_args(source, target, np.int32(len(x)))
    for size in request["sizes"]:
        events = [
            cl.enqueue_nd_range_kernel(queue, kernel, x.shape, (size,))
            for _ in range(request["repeats"])
        ]
        queue.finish()
        times[size] = [(event.profile.end - event.profile.start) / 1e6 for event in events]
        if request["check"]:
            cl.enqueue_copy(queue, y, target)
            assert np.allclose(y, wanted)
    return times


def main():
    warnings.simplefilter("ignore")
    for line in sys.stdin:
        request = json.loads(line)
        x = np.linspace(-1, 1, request["items"], dtype=np.float32)
        wanted = x * x
        start = time.perf_counter()
        with contextlib.redirect_stdout(sys.stderr):
            times = {"tuner": tuner, "plain": plain}[request["tool"]](request, x, wanted)
        answer = {
            "seconds": time.perf_counter() - start,
            "times_ms": times,
            "version": version("kernel_tuner"),
        }
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    main()
