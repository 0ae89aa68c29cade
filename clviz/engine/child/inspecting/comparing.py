"""Runs the original kernel from the same memory as the rewritten one, and compares the two."""

import functools
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pyopencl as cl

from clviz.engine.child.inspecting.standin import launch_once
from clviz.engine.child.launches import ReadyLaunch
from clviz.engine.child.memory import Memory
from clviz.model.base import Array
from clviz.model.inspection import Agreement
from clviz.model.plan import LaunchPlan, Plan
from clviz.model.types import components

ROUNDING = {2: 4e-3, 4: 2e-5, 8: 1e-12}  # of a buffer's largest value, by the size of its numbers
SENSITIVITY = 16  # times as far as the original moves when only its rounding is changed
TRIES = 4  # at catching the original differing from itself
QUICK_NS = 50_000_000  # a launch shorter than this is timed again, now that it is warm
_LOOSE_MATH = ("-cl-fast-relaxed-math", "-cl-unsafe-math-optimizations", "-cl-mad-enable")


class Snapshot:
    """What some buffers held at one moment, by the names that a round gives them."""

    def __init__(self, memory: Memory, bound: Mapping[str, Any]) -> None:
        self.memory = memory
        self.bound = bound
        self._buffers = {
            name: next(one for one in memory.buffers.values() if one.memory is given)
            for name, given in bound.items()
        }
        self.held: dict[str, Array] = {}
        for name, buffer in self._buffers.items():
            image = buffer.plan.image
            region: Any = {"origin": (0, 0), "region": image} if image else {}
            self.held[name] = np.empty(buffer.plan.size_bytes, np.uint8)
            cl.enqueue_copy(memory.queue, self.held[name], buffer.memory, **region)

    def restore(self) -> None:
        for name, buffer in self._buffers.items():
            buffer.upload(self.held[name])


class Compared(NamedTuple):
    """Fields of `LaunchFacts`."""

    agreement: Agreement
    differing: tuple[str, ...]
    kernel_ns: int


def compare(
    plan: Plan,
    launch: LaunchPlan,
    bound: list[dict[str, Any]],
    number: int,
    before: Snapshot,
    rewritten: Snapshot,
) -> Compared:
    """It leaves the buffers as the last launch that it made did."""
    run = functools.partial(_from_before, launch=launch, bound=bound, number=number, before=before)
    original, kernel_ns = run(plan)
    if kernel_ns < QUICK_NS:
        kernel_ns = min(kernel_ns, run(plan)[1])
    errors = _errors(plan, rewritten, original)
    differing = tuple(name for name, error in errors.items() if error > 1)
    if not differing:
        return Compared("rounding" if any(errors.values()) else "identical", (), kernel_ns)
    for _ in range(TRIES if kernel_ns < QUICK_NS else 1):
        if max(_errors(plan, run(plan)[0], original).values()) > 1:
            return Compared("unsteady", differing, kernel_ns)
    # Many steps can make much of a last bit. See how much, with nothing but the rounding changed.
    moved = _errors(plan, run(_rounded_otherwise(plan))[0], original)
    if all(errors[name] <= SENSITIVITY * moved[name] and moved[name] for name in differing):
        return Compared("rounding", (), kernel_ns)
    return Compared("different", differing, kernel_ns)


def is_reordered(plan: Plan, one: Snapshot, other: Snapshot) -> bool:
    """Whether each buffer holds the same elements, in whatever order."""
    for name, held in one.held.items():
        element = f"V{plan.dtype(plan.buffers[name].type).itemsize}"
        if not np.array_equal(np.sort(held.view(element)), np.sort(other.held[name].view(element))):
            return False
    return True


def _from_before(
    plan: Plan, launch: LaunchPlan, bound: list[dict[str, Any]], number: int, before: Snapshot
) -> tuple[Snapshot, int]:
    queue = before.memory.queue
    ready = ReadyLaunch(plan, launch, bound, queue.context)
    before.restore()
    event = launch_once(queue, ready, number)
    event.wait()
    return Snapshot(before.memory, before.bound), max(0, event.profile.end - event.profile.start)


def _rounded_otherwise(plan: Plan) -> Plan:
    build = plan.build
    strict = {
        "text": "#pragma OPENCL FP_CONTRACT OFF\n"
        + build.text.replace("CONTRACT ON", "CONTRACT OFF"),
        "options": tuple(option for option in build.options if option not in _LOOSE_MATH),
    }
    return plan.model_copy(update={"build": build.model_copy(update=strict)})


def _errors(plan: Plan, one: Snapshot, other: Snapshot) -> dict[str, float]:
    """For each buffer, its largest difference as a multiple of what rounding may do."""
    errors = dict.fromkeys(one.held, 0.0)
    for name, held in one.held.items():
        if not np.array_equal(held, other.held[name]):
            dtype = plan.dtype(plan.buffers[name].type)
            errors[name] = min(_readings(held, other.held[name], dtype))
    return errors


def _readings(one: Array, other: Array, dtype: Any) -> Iterator[float]:
    parts = zip(components(one.view(dtype)), components(other.view(dtype)), strict=True)
    yield max(_error(mine, theirs) for (_, mine), (_, theirs) in parts)
    if dtype.itemsize == 1 and len(one) % 4 == 0:  # libraries pass floats as plain bytes
        yield _error(one.view(np.float32), other.view(np.float32))


def _error(one: Array, other: Array) -> float:
    if one.dtype.kind != "f":
        return 0.0 if np.array_equal(one, other) else np.inf
    finite = np.isfinite(other)
    if not np.array_equal(one[~finite], other[~finite], equal_nan=True):
        return np.inf
    if not np.isfinite(one[finite]).all():
        return np.inf
    wanted = other[finite].astype(np.float64)
    largest = np.abs(one[finite] - wanted).max(initial=0)
    if not largest:
        return 0.0
    return float(largest / (ROUNDING[one.dtype.itemsize] * max(np.abs(wanted).max(), 1e-300)))
