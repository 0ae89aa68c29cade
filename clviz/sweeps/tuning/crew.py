"""The workers of a sweep. Each has an engine and a device of its own, and all devices are alike."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from clviz.engine.client import Engine
from clviz.model.device import Device, choose_device
from clviz.model.errors import InputError
from clviz.model.machine import Machine
from clviz.model.units import count
from clviz.runs.checking import Checker
from clviz.sweeps.tuning.resuming import described, likeness

MOST_WORKERS = 64
Seat = frozenset[str]  # the parts of the hardware that a device is


@dataclass(eq=False)
class Hand:
    """One worker. It has a device once it has been seated."""

    number: int  # from 1
    engine: Engine
    checker: Checker
    device: Device | None = None

    @property
    def name(self) -> str:
        label = self.engine.machines[0].label
        return f"Worker {self.number} ({label})" if label else f"Worker {self.number}"


def machines_for(hosts: Sequence[str], via: str | None, workers: int | None) -> list[Machine]:
    """One for each worker. By default each host has one, and more are dealt out in turn."""
    names = [name for text in hosts for name in text.split(",")] or [""]
    if workers is None:
        workers = len(names)
    if type(workers) is not int or not 0 < workers <= MOST_WORKERS:
        raise InputError(f"A sweep takes from 1 to {MOST_WORKERS} workers, not {workers!r}.")
    if workers < len(names):
        raise InputError(f"There are {len(names)} hosts, and only {count(workers, 'worker')}.")
    return [Machine.of(names[number % len(names)], via) for number in range(workers)]


@contextlib.contextmanager
def with_more_engines(first: Engine, machines: Sequence[Machine]) -> Iterator[list[Engine]]:
    """`first` is on the first machine. One Stop ends them all."""
    with contextlib.ExitStack() as stack:
        more = (Engine(stop=first.stop, machines=[machine]) for machine in machines[1:])
        yield [first, *map(stack.enter_context, more)]


def devices_for(hand: Hand, wanted: str | None, is_alone: bool) -> list[tuple[Device, Seat]]:
    """The one that was asked for, and then its twins. This waits for the machine to answer."""
    devices = hand.engine.devices()
    chosen = choose_device(devices, wanted)
    if is_alone:
        return [(chosen, frozenset())]
    twins = [one for one in devices if one != chosen and likeness(one) == likeness(chosen)]
    keys = [one.key for one in (chosen, *twins)]
    seats = hand.engine.request(chosen.key, {"type": "seats", "device_keys": keys}).head["seats"]
    return list(zip((chosen, *twins), map(frozenset, seats), strict=True))


class Seating:
    """The first worker to be seated decides what kind of device the sweep is about."""

    def __init__(self) -> None:
        self._first: Device | None = None
        self._taken: dict[Hand, Seat] = {}

    @property
    def is_empty(self) -> bool:
        return not self._taken

    def seat(self, hand: Hand, offers: list[tuple[Device, Seat]]) -> Device:
        """Raises InputError for a worker that must be sent away."""
        first = self._first or offers[0][0]
        if likeness(offers[0][0]) != likeness(first):
            raise InputError(
                f"Its {described(offers[0][0])} is unlike {described(first)}, so their times "
                "cannot be ranked as one. Tune on each by itself."
            )
        for device, seat in offers:
            if all(seat.isdisjoint(taken) for taken in self._taken.values()):
                self._first = first
                self._taken[hand] = seat
                hand.device = device
                return device
        raise InputError(f"Another worker has its {offers[0][0].label}, and two never share one.")
