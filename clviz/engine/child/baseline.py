"""Times manifests' Python references, in a process that never loads OpenCL."""

import json
import os
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from clviz.engine import wire
from clviz.engine.child.initial import Offered
from clviz.engine.child.user_code import call
from clviz.model.errors import explained
from clviz.model.plan import Plan

BUDGET_S = 0.5
LEAST_REPEATS = 3
MOST_REPEATS = 15
LONG_S = 2.0  # a call that takes longer is not repeated


class _Stopwatch(Mapping[str, Any]):
    """Makes each input once. The function's time starts when the last has been handed over."""

    def __init__(self, offered: Offered) -> None:
        self._offered = offered
        self._made: dict[str, Any] = {}
        self.start_s = time.perf_counter()

    def __getitem__(self, name: str) -> Any:
        if name not in self._made:
            self._made[name] = self._offered[name]
        self.start_s = time.perf_counter()
        return self._made[name]

    def __contains__(self, name: object) -> bool:
        return name in self._offered

    def __iter__(self) -> Iterator[str]:
        return iter(self._offered)

    def __len__(self) -> int:
        return len(self._offered)


def _times_ms(request: wire.Frame) -> list[float]:
    head = request.head
    times_s = list[float]()
    plan = Plan(**head["plan"])
    every_item = np.arange(next(iter(plan.outputs.values())).count)
    inputs = _Stopwatch(Offered(request, plan, {"recorded": every_item}))
    while len(times_s) < LEAST_REPEATS or (len(times_s) < MOST_REPEATS and sum(times_s) < BUDGET_S):
        inputs.start_s = time.perf_counter()
        with np.errstate(all="ignore"):
            call(head["python"], head["function"], inputs)
        times_s.append(time.perf_counter() - inputs.start_s)
        if times_s[0] > LONG_S:
            break
    return [seconds * 1e3 for seconds in times_s]


def _leave_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(0)


def main() -> None:
    """Reads requests from standard input, and writes a line of JSON for each."""
    requests = os.fdopen(os.dup(0), "rb")
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # users' Python may print or read
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    threading.Thread(target=_leave_with, args=(os.getppid(),), daemon=True).start()
    for _ in range(int(sys.argv[2])):
        try:
            answer: list[float] | str = _times_ms(wire.receive(requests))
        except Exception as error:
            answer = str(explained(error))
        print(json.dumps(answer), file=answers)
