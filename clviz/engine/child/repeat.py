"""One repeat of a plan: set-up, warm-up, the timed loop, and the harvest."""

from clviz.engine.child.harvest import event_table
from clviz.engine.child.link import Answer, Link
from clviz.engine.child.live import Reporter
from clviz.engine.child.loop import HostLoop
from clviz.engine.child.memory import MemoryCache
from clviz.engine.child.programs import timed
from clviz.engine.wire import Frame
from clviz.model.plan import Plan

WARM_UP_ROUNDS = 2
memories = MemoryCache()


def answer(request: Frame, link: Link) -> Answer:
    plan = Plan(**request.head["plan"])
    setup_ms: dict[str, float] = {}
    with timed(setup_ms, "allocation"):
        memory = memories.get(request, plan)
        loop = HostLoop(plan, memory, link)
    link.send({"type": "progress", "setup_ms": setup_ms})
    with timed(
        setup_ms, "warm-up"
    ):  # drivers compile, and touch memory, at the first launch of each size
        for _ in range(request.head["warmup"]):
            loop.reset()
            loop.run(min(plan.rounds, WARM_UP_ROUNDS))
            memory.queue.finish()
    loop.reset()
    link.send({"type": "progress", "setup_ms": setup_ms})

    reporter = Reporter(loop, link, request.head["stream"])
    reporter.start()
    try:
        loop.run(plan.rounds)
        memory.queue.finish()
    finally:
        reporter.end()

    # The traces go first, so that they are safe if Stop runs out of patience during the harvest.
    head, arrays = reporter.new_rows()
    link.send(
        head | {"type": "progress", "rounds_done": loop.rounds_seen, "wall_ns": loop.wall_ns},
        arrays,
    )
    overruns = [overrun for buffer in memory.buffers.values() for overrun in buffer.overruns()]
    events = event_table(loop.entries, loop.start_ns)
    return Answer({"apparent_ns": loop.apparent_ns, "overruns": overruns}, {"events": events})
