"""Keeps the whole runs behind some points of a sweep."""

from clviz.model.events import DEPENDENCY, EVENT
from clviz.model.plan import Plan
from clviz.model.run import Run

KEEP_BYTES = 128 << 20
_RUN_OVERHEAD_BYTES = 256 << 10  # charged for every kept run, which also bounds their number


class Keeper:
    """It stays within a budget, of which half is saved for runs with a fault.

    A point reserves room when it has a new worst repeat, and hands its run over when it ends.
    """

    def __init__(self, budget_bytes: float = KEEP_BYTES) -> None:
        self.runs: dict[str, Run] = {}
        self._budget_bytes = budget_bytes
        self._reserved_bytes: dict[int, int] = {}  # by the point's number

    def has_room(self, plan: Plan, faulty: bool) -> bool:
        budget_bytes = self._budget_bytes if faulty else self._budget_bytes / 2
        return sum(self._reserved_bytes.values()) + _cost_bytes(plan) <= budget_bytes

    def reserve(self, number: int, run: Run) -> bool:
        self.release(number)
        if not run.records or not self.has_room(run.plan, run.verdict in ("unsafe", "corrupt")):
            return False
        self._reserved_bytes[number] = _cost_bytes(run.plan)
        return True

    def release(self, number: int) -> None:
        self._reserved_bytes.pop(number, None)

    def keep(self, number: int, run: Run) -> str:
        """Returns the key that the point refers to it by."""
        self.runs[run.key] = run
        return run.key


def _cost_bytes(plan: Plan) -> int:
    outputs = plan.outputs.values()
    records = sum(out.rows * out.recorded * plan.dtype(out.type).itemsize for out in outputs)
    calls = plan.rounds * (len(plan.launches) + 2 * len(outputs) + 2)
    events = calls * (EVENT.itemsize + DEPENDENCY.itemsize)
    return records * 9 // 4 + events + _RUN_OVERHEAD_BYTES  # with the reference and the damage map
