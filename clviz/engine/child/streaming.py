"""One repeat of a streamed plan: set-up, warm-up, the timed loop, and the harvest."""

import contextlib
import threading
from collections.abc import Iterator
from time import perf_counter_ns as now
from typing import Any

from clviz.engine.child.link import Answer, Link
from clviz.engine.child.live import QUIET_PERIOD_S
from clviz.engine.child.programs import timed
from clviz.engine.child.streaming_loop import StreamLoop
from clviz.engine.child.streaming_memory import StreamMemory
from clviz.engine.wire import Frame
from clviz.model.plan import Plan, StreamPlan

KEPT_BYTES = 1 << 30  # larger data is let go after its run's last repeat


class _LastMemory:
    """Keeps one run's data from repeat to repeat: making it takes far longer than streaming it."""

    def __init__(self) -> None:
        self._key: object = None
        self._memory: StreamMemory | None = None
        self._repeats = 0

    def get(self, request: Frame, plan: Plan, stream: StreamPlan) -> StreamMemory:
        key = (request.head["plan"], request.head["python"])
        if self._memory is None or key != self._key:
            self._memory = None  # first, so that two runs' data are never held together
            self._memory, self._key, self._repeats = StreamMemory(request, plan, stream), key, 0
        memory = self._memory
        self._repeats += 1
        if self._repeats >= (plan.spec.repeats or 1) and plan.items * stream.item_bytes > KEPT_BYTES:
            self._memory = None
        return memory


_last = _LastMemory()


@contextlib.contextmanager
def _reporting(loop: StreamLoop, link: Link) -> Iterator[None]:
    """From a side thread, so that a slow reader never holds up the timed loop."""
    over = threading.Event()

    def report() -> None:
        while not over.wait(QUIET_PERIOD_S):
            link.send({"type": "progress", "pieces_done": loop.pieces_done, "wall_ns": now() - loop.start_ns})

    thread = threading.Thread(target=report, daemon=True)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()


def answer(request: Frame, link: Link) -> Answer:
    plan = Plan(**request.head["plan"])
    stream = plan.stream
    assert stream is not None
    setup_ms: dict[str, float] = {}
    with timed(setup_ms, "allocation"):
        memory = _last.get(request, plan, stream)
        loop = StreamLoop(plan, stream, memory, link)
    link.send({"type": "progress", "setup_ms": setup_ms})
    with timed(setup_ms, "warm-up"):  # every slot, and the last piece, whose size may need its own compilation
        for _ in range(request.head["warmup"]):
            loop.run(sorted({*range(stream.slots), stream.pieces - 1}))
    memory.reset()
    link.send({"type": "progress", "setup_ms": setup_ms})

    with _reporting(loop, link):
        loop.run(range(stream.pieces))

    head: dict[str, Any] = {"pieces_done": loop.pieces_done, "wall_ns": loop.wall_ns, "apparent_ns": loop.wall_ns}
    if loop.pieces_done < stream.pieces:  # stopped: part of an output is no output
        return Answer(head)
    arrays = {f"output:{name}": record for name, record in loop.look().items()}
    overruns = {overrun["buffer"]: overrun for buffer in memory.buffers for overrun in buffer.overruns()}
    head |= {"rounds_seen": 1, "rounds_done": 1, "overruns": list(overruns.values())}
    return Answer(head, arrays | {"events": loop.events()})
