"""Asks the child for one repeat of one point of a sweep."""

from collections.abc import Collection
from typing import Any

from clviz.engine.client import Engine
from clviz.engine.measure import Measurement, plan_request
from clviz.engine.wire import Frame
from clviz.model.errors import StoppedError
from clviz.model.plan import Plan
from clviz.model.program import Program

BRIEF_MS = (
    1.0  # a run this short is mostly cold caches and sleeping threads unless it has just been run
)


class Sampler:
    """The child warms up each point of each sweep once, and again if its buffers or its build were dropped."""

    def __init__(self, engine: Engine, sweep_key: str, timing_kernels: bool) -> None:
        self._engine = engine
        self._head = {"sweep": sweep_key, "timing_kernels": timing_kernels}

    def end_to_end(
        self,
        point: int,
        program: Program,
        plan: Plan,
        last_ms: float,
        known: Collection[str] | None,
    ) -> tuple[Measurement, str]:
        """Also a token that equal outputs share. Outputs whose token is `known` are not sent; with None, none are."""
        known = None if known is None else list(known)
        answer = self._ask(point, program, plan, last_ms, kernel_only=False, known=known)
        measurement = Measurement(plan)
        measurement.absorb(answer)
        if not measurement.finished:
            raise StoppedError("Stopped.")
        return measurement, answer.head["token"]

    def kernel_ms(self, point: int, program: Program, plan: Plan, last_ms: float) -> float:
        """The launches alone, from the initial data, with nothing read back."""
        kernel_ns = self._ask(point, program, plan, last_ms, kernel_only=True).head["kernel_ns"]
        if kernel_ns is None:
            raise StoppedError("Stopped.")
        return float(kernel_ns) / 1e6

    def _ask(self, point: int, program: Program, plan: Plan, last_ms: float, **more: Any) -> Frame:
        head, arrays = plan_request("sample", program, plan)
        head |= self._head | more | {"point": point, "brief": last_ms < BRIEF_MS}
        rounds_done = 0

        def moved(frame: Frame) -> bool:
            nonlocal rounds_done
            before = rounds_done
            rounds_done = frame.head["rounds_done"]
            return bool(before != rounds_done)

        return self._engine.request(
            head, arrays, on_progress=moved, timeout_s=plan.spec.timeout_s, what="The kernel"
        )
