"""Hands points to workers, each of which measures one to the end before it takes the next.

Such times drift with the machine, so the fastest points are measured again in turns at the end.
"""

import collections
import concurrent.futures
import contextvars
import dataclasses
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from clviz.engine.client import Engine
from clviz.engine.method import Method
from clviz.model.device import Device, choose_device
from clviz.model.errors import ClvizError, ConsentError, InputError, LinkError, StoppedError
from clviz.model.spec import Spec
from clviz.model.units import count, duration
from clviz.reader.locate import settle_spec
from clviz.runs.checking import Checker
from clviz.runs.preparing import require_consent
from clviz.runs.progress import Watcher
from clviz.sweeps.loading import Loaded
from clviz.sweeps.result import Point, Sweep
from clviz.sweeps.slot import Bench, Slot
from clviz.sweeps.sweeper import SweepProgress, empty_sweep, run_sweep, slot_for
from clviz.sweeps.tuning.crew import Hand, Seating, devices_for
from clviz.sweeps.tuning.order import PreparedOrder
from clviz.sweeps.tuning.resuming import refuse_other_device
from clviz.sweeps.tuning.space import Position

if TYPE_CHECKING:
    from clviz.sweeps.tuning.searching import Search

FINALISTS = 5
FINAL_BUDGET = 3  # times a point's
LEAST_FINAL_REPEATS = 5
HOPELESS = 3  # times the best so far. Such a point is not repeated, unless repeats were asked for
POLL_S = 0.1


class EditedError(ClvizError):
    """The kernel's files changed under a sweep."""

    code = "edited"


@dataclass(frozen=True)
class Assignment:
    """What a worker is busy with: a point or, with none, finding its device."""

    hand: Hand
    position: Position | None = None


class OneByOne:
    """All but the measuring itself happens on the caller's thread, so nothing here needs a lock."""

    def __init__(
        self,
        engines: Sequence[Engine],
        job: PreparedOrder,
        positions: list[Position] | None,
        watcher: Watcher | None,
        needs_final: bool,
    ) -> None:
        """With no `positions`, it searches."""
        order = job.order
        self._job = job
        self._order = order
        self._watcher = watcher
        self._began_s = time.monotonic()
        self._hands = [
            Hand(number, engine, Checker(engine, order.allow_python))
            for number, engine in enumerate(engines, 1)
        ]
        self._stop = engines[0].stop
        self._seating = Seating()
        self._idle: list[Hand] = []
        self._busy: dict[concurrent.futures.Future[Any], Assignment] = {}
        self._remarks: list[str] = []
        self._last_error: ClvizError | None = None
        self._points = self._points_so_far()
        self._devices = dict(order.earlier.devices) if order.earlier else {}
        done = {point.position for point in self._points}
        listed = job.space.different_specs(positions or ())
        self._waiting = collections.deque(one for one in listed if one not in done)
        planned = max(order.trials or len(listed), len(self._points))
        self._start = self._empty(planned, needs_final)
        self._search = None if positions else self._resumed_search()

    def _points_so_far(self) -> list[Point]:
        earlier = self._order.earlier
        lengths = self._job.space.lengths
        for point in earlier.points if earlier else ():
            fits = all(0 <= at < n for at, n in zip(point.position, lengths, strict=False))
            if not fits or len(point.position) != len(lengths):
                raise InputError("The sweep cannot go on, as its points do not fit its lists.")
        return list(earlier.points) if earlier else []

    def _empty(self, planned: int, needs_final: bool) -> Sweep:
        space = self._job.space
        order = self._order
        # One that differs from the first along each axis, which is all that naming a sweep needs.
        corners = [space.first, space.spec_at((1,) * len(space.lengths))]
        specs = list(map(settle_spec, corners))
        start = empty_sweep("", specs, self._job.programs, [], order.sampling.metric)
        known = {"planned": planned, "origin": self._job.origin, "needs_final": needs_final}
        if earlier := order.earlier:
            kept = ("key", "name", "notes", "created", "metric", "elapsed_s")
            known |= {name: getattr(earlier, name) for name in kept}
        return start.model_copy(update=known)

    def _resumed_search(self) -> "Search":
        from clviz.sweeps.tuning.searching import Search  # Optuna takes a while to load

        search = Search(self._job.space, self._order.seed)
        for point in self._points:
            search.tell(point.position, self._time_ms(point))
        return search

    def _time_ms(self, point: Point) -> float:
        return point.ms(self._start.metric) if point.sound else math.inf

    @property
    def _best_ms(self) -> float:
        return min(map(self._time_ms, self._points), default=math.inf)

    def run(self) -> Sweep:
        partial = ""
        finalists: dict[int, Point] = {}
        try:
            self._measure_all()
            finalists = self._final()
        except (StoppedError, EditedError, LinkError) as error:
            if not self._points:
                raise
            partial = f"{error} {len(self._points):,} of {self._start.planned:,} were measured."
        ended = {"running": False, "partial": partial, "finalists": finalists}
        if not partial:  # a search may have run out of points
            ended["planned"] = len(self._points)
        return self._snapshot().model_copy(update=ended)

    def _measure_all(self) -> None:
        with concurrent.futures.ThreadPoolExecutor(len(self._hands), "clviz-sweep") as pool:
            self._pool = pool
            try:
                for hand in self._hands:
                    wanted = self._job.space.first.device
                    self._send(Assignment(hand), devices_for, hand, wanted, len(self._hands) == 1)
                while self._hand_out():
                    self._report()
                    self._collect()
            finally:
                self._call_back()

    def _send(self, assignment: Assignment, work: Callable[..., Any], *arguments: Any) -> None:
        self._busy[self._pool.submit(contextvars.copy_context().run, work, *arguments)] = assignment

    def _call_back(self) -> None:
        """Workers that are still at a point, or still wait in a queue, are no longer wanted."""
        if self._busy:
            were_stopped = self._stop.is_set()
            self._stop.set()
            concurrent.futures.wait(self._busy)
            if not were_stopped:
                self._stop.clear()
        for hand in self._hands:
            hand.engine.take_log()  # or the next run would show what these kernels printed

    def _hand_out(self) -> bool:
        """Says whether there is more to wait for."""
        if self._stop.is_set():
            raise StoppedError("Stopped.")
        while self._idle and (position := self._next_position()) is not None:
            hand = self._idle.pop()
            self._send(Assignment(hand, position), self._measure, hand, self._slot(hand, position))
        if any(assignment.position is not None for assignment in self._busy.values()):
            return True
        if not self._idle and not self._busy:
            raise self._last_error or StoppedError("Stopped.")
        return not self._idle

    def _next_position(self) -> Position | None:
        if self._waiting:
            return self._waiting.popleft()
        under_way = sum(assignment.position is not None for assignment in self._busy.values())
        if self._search is None or len(self._points) + under_way >= self._start.planned:
            return None
        position = self._search.propose()
        if position is None and not (self._points or under_way):
            raise self._job.space.emptiness()
        return position

    def _slot(self, hand: Hand, position: Position) -> Slot:
        spec = settle_spec(self._job.space.spec_at(position))
        device = hand.device
        assert device
        if "device" in self._job.space.axes:
            device = choose_device(hand.engine.devices(), spec.device)
            self._note(device)
        loaded = self._loaded(spec)
        if isinstance(loaded, Loaded):
            loaded = Loaded(loaded.program, loaded.spec.but(device=device.key))
        number = len(self._points) + len(self._busy)
        slot = slot_for(number, spec.but(device=device.key), loaded)
        slot.start = slot.start.model_copy(update={"position": position})
        return slot

    def _loaded(self, spec: Spec) -> Loaded | InputError:
        try:
            program, resolved = self._job.load(spec)
            require_consent(program, resolved, self._order.allow_python)
        except ConsentError:
            raise
        except InputError as error:
            if not self._job.programs:
                raise
            return error
        first = self._job.programs.get(spec.kernel, program)
        shared = first.source.files.keys() & program.source.files.keys()
        if any(first.source.files[name] != program.source.files[name] for name in shared):
            raise EditedError(f"{program.name} was edited while the sweep ran.")
        return Loaded(program, resolved)

    def _measure(self, hand: Hand, slot: Slot) -> Point:
        """On the worker's own thread."""
        sampling = dataclasses.replace(self._order.sampling, in_a_row=True)
        method = Method(batch=self._start.key, rewarm=True, outputs="new")
        bench = Bench(hand.engine, hand.checker, None, method, self._start.metric, sampling)
        hopeless_ms = HOPELESS * self._best_ms if self._start.needs_final else math.inf
        while not slot.over:
            slot.visit(bench)
            is_free_to_end = not slot.over and slot.start.spec.repeats is None
            if is_free_to_end and (slot.point.faulty or self._time_ms(slot.point) > hopeless_ms):
                slot.end("budget", None)
        return slot.point.model_copy(update={"position": slot.start.position})

    def _awaited(self) -> list[concurrent.futures.Future[Any]]:
        """The first machine that was named decides the kind of device, however slow it answers."""
        machines = self._hands[0].engine.machines
        on_it = [one for one, job in self._busy.items() if job.hand.engine.machines == machines]
        return on_it if on_it and self._seating.is_empty else list(self._busy)

    def _collect(self) -> None:
        first_done = concurrent.futures.FIRST_COMPLETED
        while not (done := concurrent.futures.wait(self._awaited(), POLL_S, first_done).done):
            pass  # a wait with no end could not be interrupted on every system
        for future in sorted(done, key=lambda future: self._busy[future].hand.number):
            assignment = self._busy.pop(future)
            try:
                self._take(assignment, future.result())
            except StoppedError:
                self._stop.set()
            except ClvizError as error:
                self._dismiss(assignment, error)
            else:
                self._idle.append(assignment.hand)

    def _take(self, assignment: Assignment, result: Any) -> None:
        if assignment.position is None:
            if self._order.earlier:
                refuse_other_device(self._order.earlier, result[0][0])
            self._note(self._seating.seat(assignment.hand, result))
            return
        self._points.append(result)
        if self._search:
            self._search.tell(assignment.position, self._time_ms(result))

    def _note(self, device: Device) -> None:
        if self._order.earlier and device.key not in self._devices:
            refuse_other_device(self._order.earlier, device)
        self._devices[device.key] = device

    def _dismiss(self, assignment: Assignment, error: ClvizError) -> None:
        """Its point goes to the others."""
        if assignment.position is not None:
            self._waiting.appendleft(assignment.position)
        if self._last_error is None or assignment.position is not None:
            self._last_error = error
        if len(self._hands) > 1:
            fate = "was not used" if assignment.position is None else "was lost"
            self._remarks.append(f"{assignment.hand.name} {fate}. {error}")
            assignment.hand.engine.disconnect()

    def _final(self) -> dict[int, Point]:
        earlier = self._order.earlier
        if earlier and earlier.finalists and len(earlier.points) == len(self._points):
            return earlier.finalists
        times_ms = dict(enumerate(map(self._time_ms, self._points)))
        sound = [index for index, time_ms in times_ms.items() if time_ms < math.inf]
        fastest = sorted(sound, key=times_ms.__getitem__)
        if not (self._start.needs_final and fastest):
            return {}
        for hand in self._idle[1:]:  # their allocations can go back to the queue
            hand.engine.disconnect()
        self._report(f"Measuring the {min(FINALISTS, len(fastest))} fastest again")
        finalists: dict[int, Point] = {}
        for first in range(0, len(fastest), FINALISTS):  # until one stands up to it
            finalists |= self._measured_again(self._idle[0], fastest[first : first + FINALISTS])
            if any(point.sound for point in finalists.values()):
                break
        return finalists

    def _measured_again(self, hand: Hand, indices: list[int]) -> dict[int, Point]:
        assert hand.device
        order = self._order
        specs = [self._job.space.spec_at(self._points[index].position) for index in indices]
        asked = specs[0].repeats
        repeats = asked and max(asked, LEAST_FINAL_REPEATS)
        budget_s = FINAL_BUDGET * order.sampling.budget_s
        final = run_sweep(
            hand.engine,
            [spec.but(device=hand.device.key, repeats=repeats) for spec in specs],
            sampling=dataclasses.replace(
                order.sampling, metric=self._start.metric, budget_s=budget_s
            ),
            allow_python=order.allow_python,
            keeper=order.keeper,
            loader=self._job.load,
        )
        if final.partial:
            raise StoppedError("Stopped before the fastest had been measured again.")
        for index, point in zip(indices, final.points, strict=True):
            self._points[index] = self._points[index].model_copy(update={"run_key": point.run_key})
        return dict(zip(indices, final.points, strict=True))

    def _snapshot(self) -> Sweep:
        so_far = {
            "points": tuple(self._points),
            "devices": dict(self._devices),
            "remarks": tuple(self._remarks),
            "elapsed_s": self._start.elapsed_s + time.monotonic() - self._began_s,
            "running": True,
        }
        return self._start.model_copy(update=so_far)

    def _report(self, text: str = "") -> None:
        if self._watcher is None:
            return
        done = len(self._points)
        planned = self._start.planned
        if not text:
            text = f"Point {min(done + 1, planned):,} of {planned:,}"
            if self._start.needs_final and self._best_ms < math.inf:
                text += f", best so far {duration(self._best_ms)}"
            if len(self._hands) > 1:
                at_work = sum(assignment.position is not None for assignment in self._busy.values())
                text += f", {count(at_work, 'worker')}"
        new = done - len(self._order.earlier.points if self._order.earlier else ())
        left_s = (time.monotonic() - self._began_s) / new * (planned - done) if new else None
        self._watcher(SweepProgress(text, done / planned, left_s, sweep=self._snapshot()))
