"""One repeat of a plan, by any method: set-up, warm-up, the timed loop, and the harvest."""

import contextlib
import weakref
from dataclasses import dataclass, field
from typing import Any, Protocol

import pyopencl as cl

from clviz.engine.child.link import Answer, Link
from clviz.engine.child.programs import built_program, timed
from clviz.engine.child.resident import ResidentWork
from clviz.engine.child.streaming import StreamedWork
from clviz.engine.child.tokens import OutputTokens
from clviz.engine.method import Method
from clviz.engine.wire import Frame, as_bytes
from clviz.model.base import Array
from clviz.model.plan import Plan
from clviz.model.run import Overrun


class Workload(Protocol):
    """A plan with its memory allocated, which is either all on the device or streamed."""

    @property
    def memory(self) -> object:
        """The same object for as long as the same buffers are in use."""

    def warm_up(self, memory_is_fresh: bool) -> None:
        """Drivers compile, and touch memory, at the first launch of each size."""

    def run(self, memory_is_fresh: bool) -> dict[str, Any]:
        """The timed repeat. Returns fields of a `Measurement`."""

    def records(self) -> dict[str, Array]:
        """The outputs that have not yet been sent."""

    def overruns(self) -> list[Overrun]: ...

    def calls(self) -> Array:
        """A table of `CALL`. Reading the timestamps is slow."""

    def close(self) -> None:
        """Release the events."""


@dataclass
class _Warmth:
    """What one batch has already run on one set of buffers."""

    batch: str
    # By point, and by whether its queue profiles.
    builds: dict[tuple[int, bool], weakref.ref[cl.Program]] = field(default_factory=dict)


_warmth: weakref.WeakKeyDictionary[object, _Warmth] = weakref.WeakKeyDictionary()
_tokens = OutputTokens()


def answer(request: Frame, link: Link) -> Answer:
    plan = Plan(**request.head["plan"])
    method = Method(**request.head["method"])
    setup_ms: dict[str, float] = {}
    with timed(setup_ms, "allocation"):
        kind = StreamedWork if plan.stream else ResidentWork
        work: Workload = kind(request, plan, method, link)
    with contextlib.closing(work):
        return _repeat(work, plan, method, link, setup_ms)


def _repeat(
    work: Workload, plan: Plan, method: Method, link: Link, setup_ms: dict[str, float]
) -> Answer:
    if work.memory not in _warmth or _warmth[work.memory].batch != method.batch:
        _warmth[work.memory] = _Warmth(method.batch)
    builds = _warmth[work.memory].builds
    memory_is_fresh = not builds
    warmups = _warmups(method, builds, built_program(plan.build))
    if memory_is_fresh:
        link.send({"type": "progress", "setup_ms": setup_ms})
    with timed(setup_ms, "warm-up"):
        for _ in range(warmups):
            work.warm_up(memory_is_fresh)
    if memory_is_fresh:
        link.send({"type": "progress", "setup_ms": setup_ms})

    head = work.run(memory_is_fresh and not warmups) | {"setup_ms": setup_ms}
    if method.timed == "kernels":
        return Answer(head)
    if method.timed == "unprofiled":
        work.overruns()  # mends the guard zones, or the next plan to use them would get the blame
        return Answer(head)
    return _harvest(work, method, link, head)


def _warmups(
    method: Method, builds: dict[tuple[int, bool], weakref.ref[cl.Program]], program: cl.Program
) -> int:
    key = (method.point, method.timed != "unprofiled")
    is_warm = key in builds and builds[key]() is program
    builds[key] = weakref.ref(program)
    if not is_warm:
        return method.warmups
    return min(method.warmups, 1) if method.rewarm else 0


def _harvest(work: Workload, method: Method, link: Link, head: dict[str, Any]) -> Answer:
    arrays = {}
    if method.outputs != "none":
        arrays = {f"output:{name}": as_bytes(rows) for name, rows in work.records().items()}
    if method.outputs == "all":
        # The traces go first, so that they are safe if Stop runs out of patience from here on.
        link.send(head | {"type": "progress", "complete": False}, arrays)
        arrays = {}
    elif not head["complete"]:
        return Answer({})
    elif method.outputs == "new":
        head["token"] = _tokens.token(method.batch, arrays)
        if head["token"] in method.known:
            arrays = {}
    if method.timed == "whole":
        arrays = arrays | {"events": work.calls()}
    return Answer(head | {"overruns": work.overruns()}, arrays)
