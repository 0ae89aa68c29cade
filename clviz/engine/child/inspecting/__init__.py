"""Runs an errand: a plan's launches in order, with rewritten kernels in place of the user's."""

import time

from clviz.engine.child.inspecting.comparing import Snapshot, compare, is_reordered
from clviz.engine.child.inspecting.replaying import replay
from clviz.engine.child.inspecting.standin import StandIn, launch_once
from clviz.engine.child.launches import ReadyLaunch, bindings
from clviz.engine.child.link import Answer, Link
from clviz.engine.child.memory import Memory
from clviz.engine.inspecting import Errand, LaunchFacts
from clviz.engine.wire import Frame
from clviz.model.base import Array
from clviz.model.plan import Plan

MOST_BATCH_ROUNDS = 128  # enqueued between two looks at Stop
REPORT_PERIOD_S = 0.2


def answer(request: Frame, link: Link) -> Answer:
    return _ErrandUnderWay(request, link).run()


def next_batch(rounds: int, took_s: float) -> int:
    """How many rounds to enqueue next. A long silence would be taken for an endless loop."""
    fitting = int(rounds * REPORT_PERIOD_S / max(took_s, 1e-6))
    return max(1, min(fitting, 2 * rounds, MOST_BATCH_ROUNDS))


class _ErrandUnderWay:
    """It has memory of its own, so that nothing it does is seen by a later run."""

    def __init__(self, request: Frame, link: Link) -> None:
        self._request = request
        self._link = link
        self._plan = plan = Plan(**request.head["plan"])
        self._errand = Errand(**request.head["errand"])
        self._memory = memory = Memory(request, plan)
        self._bound = bindings(plan, memory)
        self._originals: dict[int, ReadyLaunch] = {}
        self._stand_ins = {
            index: StandIn(
                plan,
                plan.launches[index],
                watched,
                self._bound,
                memory.queue,
                self._errand.budget_bytes,
            )
            for index, watched in enumerate(self._errand.launches)
            if watched
        }
        self._facts = [LaunchFacts() for _ in plan.launches]
        self._arrays: dict[str, Array] = {}

    def run(self) -> Answer:
        plan = self._plan
        errand = self._errand
        self._memory.reset(plan)
        for name, data in self._memory.initial.items():
            self._memory.buffers[name].upload(data)
        rounds = plan.rounds if errand.task == "count" else errand.round + 1
        self._launch_all("before", 0, is_chosen=errand.task == "count" or errand.round == 0)
        if not self._go_round(rounds):
            return Answer({"facts": None})
        if rounds == plan.rounds:
            self._launch_all("after", rounds - 1, is_chosen=True)
        for index, stand_in in self._stand_ins.items():
            self._keep(index, stand_in.faults())
        return Answer({"facts": [facts.model_dump() for facts in self._facts]}, self._arrays)

    def _go_round(self, rounds: int) -> bool:
        """False if it was stopped."""
        told_s = time.monotonic()
        done = 0
        batch = 1
        while done < rounds:
            began_s = time.monotonic()
            for number in range(done, min(done + batch, rounds)):
                self._launch_all("each", number, is_chosen=number == self._errand.round)
                done += 1
            self._memory.queue.finish()
            if self._link.stopping:
                return False
            now_s = time.monotonic()
            batch = next_batch(batch, now_s - began_s)
            if now_s - told_s > REPORT_PERIOD_S:
                self._link.send({"type": "progress", "round": done - 1})
                told_s = now_s
        return True

    def _launch_all(self, when: str, number: int, is_chosen: bool) -> None:
        for index, launch in enumerate(self._plan.launches):
            if launch.when != when:
                continue
            if index not in self._stand_ins:
                launch_once(self._memory.queue, self._original(index), number)
            elif not is_chosen:
                self._stand_ins[index].launch(number)
            elif self._errand.task == "count":
                self._count(index, number)
            else:
                self._follow(index, number)

    def _original(self, index: int) -> ReadyLaunch:
        if index not in self._originals:
            launch = self._plan.launches[index]
            context = self._memory.queue.context
            self._originals[index] = ReadyLaunch(self._plan, launch, self._bound, context)
        return self._originals[index]

    def _keep(self, index: int, arrays: dict[str, Array]) -> None:
        self._arrays |= {f"{name}:{index}": array for name, array in arrays.items()}

    def _count(self, index: int, number: int) -> None:
        errand = self._errand
        stand_in = self._stand_ins[index]
        binding = self._bound[number % len(self._bound)]
        written = {one.buffer: binding[one.buffer] for one in stand_in.written if one.buffer}
        before = Snapshot(self._memory, written)
        log = stand_in.sample(number, before.restore)
        after = Snapshot(self._memory, written)
        self._keep(index, {"weights": log.weights, "groups": log.groups, "unread": log.unread()})
        if errand.hardware:
            sites = self._request.arrays[f"sites:{index}"]
            self._keep(index, replay(self._plan, log, sites, errand.hardware))
        facts = LaunchFacts(
            local_size=log.local_size, groups=log.group_count, logged_share=log.logged_share
        )
        if stand_in.has_strayed():
            facts = facts.model_copy(update={"agreement": "undefined"})
        else:
            launch = self._plan.launches[index]
            found = compare(self._plan, launch, self._bound, number, before, after)
            if found.differing and launch.local_size is None:  # the driver may have chosen another
                launch = launch.model_copy(update={"local_size": log.local_size})
                found = compare(self._plan, launch, self._bound, number, before, after)
            contested = log.contested(stand_in.writes) if found.differing else None
            if contested is not None:
                reordered = is_reordered(self._plan, after, Snapshot(self._memory, written))
                found = found._replace(agreement="reordered" if reordered else "unsteady")
            facts = facts.model_copy(update=found._asdict() | {"contested": contested})
            after.restore()
        self._facts[index] = facts

    def _follow(self, index: int, number: int) -> None:
        errand = self._errand
        stand_in = self._stand_ins[index]
        events, length = stand_in.follow(number, errand.item, errand.sought)
        self._keep(index, {"events": events})
        self._facts[index] = LaunchFacts(
            logged_share=len(events) / length if length else 1.0, writer=stand_in.writer()
        )
