"""The limits that kernels measure: launches, memory, arithmetic and work-groups."""

import statistics
from time import perf_counter
from typing import Any

import numpy as np
import pyopencl as cl

from clviz.engine.child.devices import open_device
from clviz.engine.child.limits.timing import host_s, kernel_s, samples
from clviz.engine.child.programs import built_program
from clviz.model.device import Device
from clviz.model.limits import GroupRate, LaunchLimits, MemoryLevel
from clviz.model.paths import bundled
from clviz.model.plan import Build

CACHE_SIZES = (256 << 10, 1 << 20, 4 << 20, 16 << 20, 64 << 20, 256 << 20)
OPERATIONS_PER_TURN = 128  # 64 multiply-adds
# Long enough to hide the launch, and short enough to fit between other programs' turns.
ARITHMETIC_S = 0.004
MOST_TURNS = 1 << 22
BATCH = 100


def power_of_two_within(limit: int) -> int:
    return 1 << (max(1, limit).bit_length() - 1)


def _vector(base: str, lanes: int) -> str:
    return f"{base}{lanes}" if lanes > 1 else base


def _data_bytes(device: Device) -> int:
    """GPUs report only their first-level cache, so they get a size beyond any last level."""
    least = (256 << 20) if device.shares_host_memory else (1 << 30)
    wanted = max(least, 8 * device.cache_bytes)
    most = min(1 << 30, device.max_alloc_bytes, device.global_bytes // 8)
    return power_of_two_within(min(wanted, most))


class Probes:
    """The probe kernels, built for one device, with two buffers that are held until `release`."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self._cpu = device.kind == "cpu"
        self._driver_device, context, self._queue = open_device(device.key)
        self._float_lanes = min(16, power_of_two_within(device.float_lanes)) if self._cpu else 1
        self._double_lanes = 0
        if "cl_khr_fp64" in device.extensions:
            self._double_lanes = max(1, self._float_lanes // 2)
        self._wide_bytes = 4 * max(4, self._float_lanes)
        self._program = built_program(self._build())
        self._size_bytes = _data_bytes(device)
        self._out_bytes = min(self._size_bytes, (4 << 20) if self._cpu else (16 << 20))
        self._data = cl.Buffer(context, cl.mem_flags.READ_WRITE, self._size_bytes)
        self._out = cl.Buffer(context, cl.mem_flags.READ_WRITE, self._out_bytes)

    def _build(self) -> Build:
        options = [
            f"-DWIDE=float{self._wide_bytes // 4}",
            f"-DFLOATS={_vector('float', self._float_lanes)}",
        ]
        if self._double_lanes:
            options.append(f"-DDOUBLES={_vector('double', self._double_lanes)}")
        text = (bundled("resources") / "probes" / "limits.cl").read_text(encoding="utf-8")
        return Build(device_key=self._device.key, text=text, options=tuple(options), header_lines=0)

    def release(self) -> None:
        self._data.release()
        self._out.release()

    def _kernel(self, name: str, *args: cl.Buffer | np.uint32) -> cl.Kernel:
        kernel = cl.Kernel(self._program, name)
        kernel.set_args(*args)
        return kernel

    def _largest_group(self, kernel: cl.Kernel) -> int:
        most = kernel.get_work_group_info(
            cl.kernel_work_group_info.WORK_GROUP_SIZE, self._driver_device
        )
        return power_of_two_within(min(most, self._device.max_work_items[0]))

    def _group(self, kernel: cl.Kernel) -> int:
        """A CPU runs a group's items in turn, so there each item does a whole stretch alone."""
        return 1 if self._cpu else min(256, self._largest_group(kernel))

    def _best_s(self, kernel: cl.Kernel, items: int, work_group: int, budget_s: float) -> float:
        return min(samples(lambda: self._took_s(kernel, items, work_group), budget_s))

    def _took_s(self, kernel: cl.Kernel, items: int, work_group: int) -> float:
        return kernel_s(self._queue, kernel, items, work_group, self._device.timer_works)

    def lanes(self) -> int:
        multiple: Any = cl.kernel_work_group_info.PREFERRED_WORK_GROUP_SIZE_MULTIPLE
        kernel = self._kernel("touch", self._out)
        return max(1, int(kernel.get_work_group_info(multiple, self._driver_device)))

    def launch(self) -> LaunchLimits:
        queue = self._queue
        kernel = self._kernel("nothing", self._out)

        def alone() -> tuple[float, float, float]:
            start = perf_counter()
            event = cl.enqueue_nd_range_kernel(queue, kernel, (1,), (1,))
            event.wait()
            waited_s = perf_counter() - start
            if not self._device.timer_works:  # neither can be told from the round trip
                return waited_s, waited_s, waited_s
            stamps = event.profile
            latency_s = max(0, stamps.start - stamps.queued) / 1e9
            running_s = max(0, stamps.end - stamps.start) / 1e9
            return latency_s, running_s, waited_s

        def in_a_batch() -> tuple[float, float]:
            start = perf_counter()
            events = [cl.enqueue_nd_range_kernel(queue, kernel, (1,), (1,)) for _ in range(BATCH)]
            called_s = perf_counter() - start
            queue.finish()
            return called_s / len(events), (perf_counter() - start) / len(events)

        latency, empty, round_trip = np.median(samples(alone, 0.08, most=1000), axis=0) * 1e6
        call, back_to_back = np.median(samples(in_a_batch, 0.05), axis=0) * 1e6
        # A query crosses the same binding and returns a wrapped handle, as an enqueue does, but
        # queues nothing.
        python_s = statistics.median(samples(lambda: host_s(lambda: queue.context), 0.005))
        return LaunchLimits(
            latency_us=latency,
            empty_kernel_us=empty,
            round_trip_us=round_trip,
            back_to_back_us=back_to_back,
            call_us=call,
            python_us=min(call, python_s * 1e6),
        )

    def memory(self) -> tuple[MemoryLevel, ...]:
        # Written by the device's own threads, so that on a CPU the pages are spread as a kernel's
        # would be.
        fill = self._kernel("touch", self._data)
        self._took_s(fill, self._size_bytes // 4, min(256, self._largest_group(fill)))
        vectors = self._size_bytes // self._wide_bytes
        per_item = 4096 if self._cpu else 16
        levels = []
        smaller = [size for size in CACHE_SIZES if size < self._size_bytes]
        for size_bytes in (*smaller, self._size_bytes):
            mask = np.uint32(size_bytes // self._wide_bytes - 1)
            kernel = self._kernel("stream", self._data, self._out, np.uint32(per_item), mask)
            budget_s = 0.25 if size_bytes == self._size_bytes else 0.03
            best_s = self._best_s(kernel, vectors // per_item, self._group(kernel), budget_s)
            levels.append(MemoryLevel(size_bytes=size_bytes, bytes_per_s=self._size_bytes / best_s))
        return tuple(levels)

    def _flops(self, name: str, lanes: int, element: np.generic, budget_s: float) -> float:
        cl.enqueue_fill_buffer(self._queue, self._data, np.array([element]), 0, 1 << 16).wait()
        turns = 16
        kernel = self._kernel(name, self._data, self._out, np.uint32(turns))
        group = self._group(kernel)
        groups_that_fit = self._out_bytes // (group * lanes * element.itemsize)
        groups = min(self._device.compute_units * 32, groups_that_fit)
        took_s = self._best_s(kernel, groups * group, group, 0)
        while took_s < ARITHMETIC_S / 2 and turns < MOST_TURNS:
            turns = int(turns * min(16.0, ARITHMETIC_S / took_s))
            kernel.set_arg(2, np.uint32(turns))
            took_s = self._best_s(kernel, groups * group, group, 0)
        best_s = self._best_s(kernel, groups * group, group, budget_s)
        return groups * group * lanes * turns * OPERATIONS_PER_TURN / best_s

    def arithmetic(self) -> tuple[float, float, float | None]:
        """Floats at the best width, one chain of floats, and doubles where the device has them."""
        # Every chain then settles at 1, clear of slow denormals and of infinity.
        half = np.float32(0.5)
        peak = self._flops("peak_float", self._float_lanes, half, 0.2)
        chain = self._flops("chain", 1, half, 0.06)
        double = None
        if self._double_lanes:
            double = self._flops("peak_double", self._double_lanes, np.float64(0.5), 0.1)
        return max(peak, chain), chain, double

    def groups(self) -> tuple[GroupRate, ...]:
        kernel = self._kernel("touch", self._out)
        largest = self._largest_group(kernel)
        items = self._out_bytes // 4
        # A CPU's driver compiles again for each size, so it gets few of them.
        sizes = (1, 16, 256) if self._cpu else tuple(1 << power for power in range(11))
        return tuple(
            GroupRate(work_group=size, items_per_s=items / self._best_s(kernel, items, size, 0.02))
            for size in sizes
            if size <= largest
        )
