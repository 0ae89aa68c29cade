"""A rewritten kernel, with the buffers in which it logs and reports."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyopencl as cl

from clviz.engine.child.launches import ReadyLaunch
from clviz.engine.inspecting import (
    MOST_GROUPS,
    OPERANDS,
    RECORDS,
    SITE_SHIFT,
    WRITER,
    BookField,
    MemorySpace,
    ObjectField,
    SetupHead,
    WatchedLaunch,
    WatchedObject,
)
from clviz.model.base import Array
from clviz.model.plan import LaunchPlan, Plan, spread

EVENT_BYTES = 8
# Of a second try's room over the first's length. A loop around an atomic may take more turns.
SLACK = 1.125
MOST_FOLLOWED = 1 << 20  # events. No trail shows more
_PARAMETERS = "setup book records slots starts lengths log shadow spare".split()


def launch_once(queue: cl.CommandQueue, ready: ReadyLaunch, number: int) -> cl.Event:
    kernel = ready.kernels[number % len(ready.kernels)]
    for index, values in ready.varying.items():
        kernel.set_arg(index, values[number].tobytes())
    sizes = (ready.global_size, ready.local_size, ready.global_offset)
    return cl.enqueue_nd_range_kernel(queue, kernel, *sizes)


def device_copy(queue: cl.CommandQueue, array: Array) -> cl.Buffer:
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
    return cl.Buffer(queue.context, flags, hostbuf=array)


def device_zeros(queue: cl.CommandQueue, size_bytes: int) -> cl.Buffer:
    return device_copy(queue, np.zeros(max(size_bytes, EVENT_BYTES), np.uint8))


def host_copy(queue: cl.CommandQueue, buffer: cl.Buffer, dtype: Any) -> Array:
    array = np.empty(buffer.size // np.dtype(dtype).itemsize, dtype)
    cl.enqueue_copy(queue, array, buffer)
    return array


def sampled_groups(group_count: int, most: int) -> tuple[Array, Array]:
    """The first group, the last, and one from each equal stretch between; and what each stands for.

    Within a stretch the choice is random but seeded, so that no stride can fall in step with it.
    """
    if group_count <= most:
        return np.arange(group_count), np.ones(group_count, np.int64)
    if most <= 2:
        halves = [group_count - 1, 1] if most == 2 else [group_count]
        return spread(group_count, most), np.array(halves)
    edges = np.linspace(1, group_count - 1, most - 1).round().astype(np.int64)
    inner = np.random.default_rng(0).integers(edges[:-1], edges[1:])
    return np.r_[0, inner, group_count - 1], np.r_[1, np.diff(edges), 1]


@dataclass(frozen=True, eq=False)
class SampleLog:
    """The events of the sampled groups, which stay on the device."""

    queue: cl.CommandQueue
    buffers: dict[str, cl.Buffer]
    local_size: tuple[int, ...]
    group_count: int
    groups: Array
    weights: Array
    lengths: Array  # [group, member]: how many events each had, whether or not they fitted
    rooms: Array

    @property
    def logged_share(self) -> float:
        return float(np.minimum(self.lengths, self.rooms).sum() / max(1, self.lengths.sum()))

    def contested(self, writes: tuple[int, ...]) -> int | None:
        """One of these sites, at which a work-item writes where another does too."""
        log = host_copy(self.queue, self.buffers["log"], np.uint64)
        starts = np.cumsum(self.rooms) - self.rooms.ravel()
        ends = starts + np.minimum(self.lengths, self.rooms).ravel()
        by_item = (log[start:end] for start, end in zip(starts, ends, strict=True))
        written = [np.unique(own[np.isin(own >> SITE_SHIFT, writes)]) for own in by_item]
        events, writers = np.unique(np.concatenate(written), return_counts=True)
        shared = events[writers > 1]
        return int(shared[0]) >> SITE_SHIFT if len(shared) else None

    def unread(self) -> Array:
        """Rows of a site, the bytes that it stored locally and nobody read, and the first one."""
        shadow = host_copy(self.queue, self.buffers["shadow"], np.uint32)
        where = np.flatnonzero(shadow)
        sites, firsts, counts = np.unique(shadow[where], return_index=True, return_counts=True)
        offsets = where[firsts] % max(1, len(shadow) // len(self.groups))
        return np.column_stack([sites - 1, counts, offsets]).astype(np.int64)


class StandIn:
    """It takes the place of one launch in every round, and logs only when asked."""

    def __init__(
        self,
        plan: Plan,
        launch: LaunchPlan,
        watched: WatchedLaunch,
        bound: list[dict[str, Any]],
        queue: cl.CommandQueue,
        budget_bytes: int,
    ) -> None:
        self._budget_bytes = budget_bytes
        self._queue = queue
        self._watched = watched
        self._first_parameter = len(launch.args)
        self._ready = ReadyLaunch(
            plan.model_copy(update={"build": watched.build}), launch, bound, queue.context
        )
        objects = np.zeros((max(1, len(watched.objects)), len(ObjectField)), np.uint64)
        self._local_bytes = 0
        for row, one in zip(objects, watched.objects, strict=False):
            row[ObjectField.SIZE] = one.size_bytes
            row[ObjectField.SPACE] = one.space
            row[ObjectField.READ_ONLY] = one.read_only
            if one.space == MemorySpace.LOCAL:
                row[ObjectField.SHADOW] = self._local_bytes
                self._local_bytes += one.size_bytes
        self._objects = objects
        self._log: cl.Buffer | None = None
        self._buffers: dict[str, cl.Buffer] = {}
        self._set(
            records=device_zeros(queue, watched.site_count * RECORDS * (OPERANDS + 2) * 8),
            book=device_zeros(queue, (watched.site_count + 1) * len(BookField) * 4),
            spare=device_zeros(queue, watched.spare_bytes),
        )
        self._stop_logging()

    @property
    def writes(self) -> tuple[int, ...]:
        return self._watched.writes

    @property
    def written(self) -> list[WatchedObject]:
        return [one for one in self._watched.objects if one.written]

    def launch(self, number: int) -> None:
        kernel = self._ready.kernels[number % len(self._ready.kernels)]
        kernel.set_arg(self._first_parameter + len(_PARAMETERS), number.to_bytes(4, "little"))
        launch_once(self._queue, self._ready, number)

    def faults(self) -> dict[str, Array]:
        book = self._book()[1:]
        records = host_copy(self._queue, self._buffers["records"], np.uint64)
        faulty = np.flatnonzero(book[:, BookField.COUNT])
        return {"book": book, "records": records.reshape(len(book), -1)[faulty]}

    def has_strayed(self) -> bool:
        return bool(self._book()[1:][list(self._watched.guards), BookField.COUNT].any())

    def writer(self) -> int | None:
        found = int(self._book()[0, WRITER])
        return found - 1 if found else None

    def sample(self, number: int, restore: Callable[[], None]) -> SampleLog:
        """Launches until the log fits. `restore` puts back the memory that a launch changes."""
        book = self._book()

        def undo() -> None:
            restore()
            self._set(book=device_copy(self._queue, book))

        if self._ready.local_size is None:
            self.launch(number)
            sides = self._book()[0, : len(self._ready.global_size)]
            self._ready.local_size = tuple(map(int, sides))
            undo()
        members = math.prod(self._ready.local_size)
        most_events = self._budget_bytes // EVENT_BYTES
        groups, weights = sampled_groups(self._group_count(), MOST_GROUPS)
        rooms = np.full((len(groups), members), most_events // (len(groups) * members))
        log = self._logged(number, groups, weights, rooms)
        for slack in (SLACK, 4 * SLACK):
            if log.logged_share == 1 or (slack > SLACK and log.lengths.sum() > most_events):
                break
            kept, weights, rooms = _within_budget(log, most_events, slack)
            groups = log.groups[kept]
            del log
            undo()
            log = self._logged(number, groups, weights, rooms)
        self._log = None
        return log

    def follow(self, number: int, item: int, sought: tuple[str, int] | None) -> tuple[Array, int]:
        """One work-item's events, and how many it had."""
        queue = self._queue
        room = 0 if sought else min(MOST_FOLLOWED, self._budget_bytes // EVENT_BYTES)
        for row, one in zip(self._objects, self._watched.objects, strict=False):
            if sought and one.buffer == sought[0]:
                row[ObjectField.SOUGHT] = sought[1] + 1
        self._start_logging(np.array([[room]]), item)
        self.launch(number)
        length = int(host_copy(queue, self._buffers["lengths"], np.uint32)[0])
        events = np.empty(min(length, room), np.uint64)
        if len(events):
            cl.enqueue_copy(queue, events, self._buffers["log"])
        self._stop_logging()
        self._log = None
        return events, length

    def _group_count(self) -> int:
        sides = zip(self._ready.global_size, self._ready.local_size or (), strict=True)
        return math.prod(whole // side for whole, side in sides)

    def _logged(self, number: int, groups: Array, weights: Array, rooms: Array) -> SampleLog:
        slots = np.full(self._group_count(), -1, np.int32)
        slots[groups] = np.arange(len(groups))
        self._set(slots=device_copy(self._queue, slots))
        self._start_logging(rooms, 0)
        self.launch(number)
        lengths = host_copy(self._queue, self._buffers["lengths"], np.uint32)[: rooms.size]
        log = SampleLog(
            queue=self._queue,
            buffers=dict(self._buffers),
            local_size=self._ready.local_size or (),
            group_count=len(slots),
            groups=groups,
            weights=weights,
            lengths=lengths.reshape(rooms.shape).astype(np.int64),
            rooms=rooms,
        )
        self._stop_logging()
        return log

    def _start_logging(self, rooms: Array, followed: int) -> None:
        queue = self._queue
        starts = np.r_[0, np.cumsum(rooms)].astype(np.uint32)
        if self._log is None:  # each try uses the same, as fresh pages cost more than logging
            self._log = cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, self._budget_bytes)
        self._set(
            setup=self._setup(True, followed),
            starts=device_copy(queue, starts),
            lengths=device_zeros(queue, rooms.size * 4),
            log=self._log,
            shadow=device_zeros(queue, len(rooms) * self._local_bytes * 4),
        )

    def _stop_logging(self) -> None:
        unused = device_zeros(self._queue, 0)
        idle = dict.fromkeys(("slots", "starts", "lengths", "log", "shadow"), unused)
        self._set(setup=self._setup(False, 0), **idle)

    def _setup(self, is_logging: bool, followed: int) -> cl.Buffer:
        head = np.zeros(len(SetupHead), np.uint64)
        head[SetupHead.LOGGING] = is_logging
        head[SetupHead.FOLLOWED] = followed
        head[SetupHead.LOCAL_BYTES] = self._local_bytes
        return device_copy(self._queue, np.r_[head, self._objects.ravel()])

    def _set(self, **buffers: cl.Buffer) -> None:
        self._buffers |= buffers
        for kernel in self._ready.kernels:
            for name, buffer in buffers.items():
                kernel.set_arg(self._first_parameter + _PARAMETERS.index(name), buffer)

    def _book(self) -> Array:
        return host_copy(self._queue, self._buffers["book"], np.uint32).reshape(-1, len(BookField))


def _within_budget(log: SampleLog, most_events: int, slack: float) -> tuple[Array, Array, Array]:
    """As many of a log's groups as fit, evenly spread: their places in it, weights and rooms.

    If not even one does, each of its work-items keeps the same share of its events.
    """
    needs = (log.lengths * slack).astype(np.int64) + 64
    count = len(needs)
    while count > 1 and needs[spread(len(needs), count)].sum() > most_events:
        count -= 1
    kept = spread(len(needs), count)
    rooms = needs[kept]
    if rooms.sum() > most_events:
        rooms = rooms * most_events // rooms.sum()
    # Each group that is dropped passes its weight to the nearest that is kept, but for the last,
    # which is often only partly filled.
    heirs = kept[:-1] if count > 1 else kept
    nearest = np.abs(np.arange(len(needs))[:, None] - heirs).argmin(axis=1)
    nearest[-1] = count - 1
    return kept, np.bincount(nearest, log.weights, count).astype(np.int64), rooms
