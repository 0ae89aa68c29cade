"""Sampling against the clock, so that measuring a slow device takes no longer than a fast one."""

from collections.abc import Callable
from time import perf_counter
from typing import TypeVar

import pyopencl as cl

Sample = TypeVar("Sample")


def samples(take: Callable[[], Sample], budget_s: float, most: int = 300) -> list[Sample]:
    """At least two, after one that is thrown away: first use compiles and touches memory."""
    take()
    deadline = perf_counter() + budget_s
    taken = [take(), take()]
    while len(taken) < most and perf_counter() < deadline:
        taken.append(take())
    return taken


def host_s(call: Callable[[], object]) -> float:
    start = perf_counter()
    call()
    return perf_counter() - start


def kernel_s(
    queue: cl.CommandQueue, kernel: cl.Kernel, items: int, work_group: int, timer_works: bool
) -> float:
    """START to END, unless that is impossible, in which case the host's clock is the safer one."""
    start = perf_counter()
    event = cl.enqueue_nd_range_kernel(queue, kernel, (items,), (work_group,))
    event.wait()
    waited_s = perf_counter() - start
    if not timer_works:
        return waited_s
    device_s = (event.profile.end - event.profile.start) / 1e9
    # The best of times that are only a few ticks long would be the luckiest, not the fastest.
    least_s = 20 * queue.device.profiling_timer_resolution / 1e9
    return device_s if least_s < device_s <= waited_s else waited_s
