"""Plain pyopencl on the same Hodgkin-Huxley kernel.

A profiled loop that keeps its events, with no clviz in between.
"""

import time
import warnings

import numpy as np
import pyopencl as cl

from clviz.model.spec import Spec
from clviz.reader.load import load_program

RING = 8


class PlainLoop:
    def __init__(self, device_name, items=302):
        device = next(
            d for p in cl.get_platforms() for d in p.get_devices() if d.name.strip() == device_name
        )
        self.context = cl.Context([device])
        self.items = items
        self.queue = cl.CommandQueue(
            self.context, properties=cl.command_queue_properties.PROFILING_ENABLE
        )
        with warnings.catch_warnings(action="ignore"):
            program = cl.Program(
                self.context, load_program(Spec(kernel="hh-step"))[0].source.text
            ).build()
        self.kernel = cl.Kernel(program, "hh_step")
        self.wall_ms(20, "all")

    def wall_ms(self, steps, locking):
        queue = self.queue
        kernel = self.kernel
        items = self.items
        start = [np.full(items, x, "f4") for x in (0, 0.3177, 0.0529, 0.5961)] + [
            np.linspace(7, 20, items, dtype="f4")
        ]
        flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
        buffers = [cl.Buffer(self.context, flags, hostbuf=array) for array in start]
        kernel.set_args(*buffers, np.float32(0.01), np.int32(items))
        depth = RING if locking == "events" else 1
        blocking = {"all": [True] * 4, "vout": [False, False, False, True]}.get(
            locking, [False] * 4
        )
        ring = [
            [
                (np.zeros(items, "f4"), buffers[k], b)
                for k, b in zip((1, 2, 3, 0), blocking, strict=True)
            ]
            for _ in range(depth)
        ]
        trace = np.empty(steps, "f4")
        events = []
        size = (-(-items // 64) * 64,)
        began = time.perf_counter()
        for step in range(steps):
            events.append(cl.enqueue_nd_range_kernel(queue, kernel, size, (64,)))
            for host, buffer, blocks in ring[step % depth]:
                events.append(cl.enqueue_copy(queue, host, buffer, is_blocking=blocks))
            if (seen := step - depth + 1) >= 0:
                if depth > 1:
                    cl.wait_for_events(events[5 * seen + 1 : 5 * seen + 5])
                trace[seen] = ring[seen % depth][3][0][0]
        queue.finish()
        return (time.perf_counter() - began) * 1e3
