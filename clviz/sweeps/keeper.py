"""Gives each repeat of a sweep a verdict, checking each distinct output once, and keeps some runs whole."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

from clviz.analysis.outputs.verdict import Expected, judge
from clviz.engine.client import Engine
from clviz.model.errors import StoppedError
from clviz.model.events import EVENT
from clviz.model.finding import Finding, verdict_of, worst_first
from clviz.model.plan import Plan
from clviz.model.run import Run
from clviz.model.timing import Timing
from clviz.runs import reference_cache
from clviz.runs.preparing import Prepared
from clviz.runs.references import expected_for, why_unchecked

TOKENS_KEPT = 8  # for each reference
KEEP_BYTES = 128 << 20
_RUN_OVERHEAD_BYTES = 256 << 10  # charged for every kept run, which also bounds their number


def reference_key(prepared: Prepared) -> str:
    """Equal for two points only if their outputs are checked against the same values."""
    program = prepared.program
    plan = prepared.plan
    reference = program.manifest.reference
    spec = plan.spec
    if spec.reference == "off" or (spec.reference == "auto" and reference and reference.python):
        inputs = reference_cache.key_of(program, plan, "", 0)
    else:
        inputs = repr(
            spec.model_copy(update={"locking": plan.may_race, "finish": None, "host_memory": None})
        )
    return f"{id(program)} {spec.reference} {inputs}"


@dataclass(frozen=True)
class _Clean:
    """An output in which a check found no fault."""

    notes: tuple[Finding, ...]
    compared: bool
    checked: str


class Checker:
    def __init__(self, engine: Engine, allow_python: bool) -> None:
        self._engine = engine
        self._allow_python = allow_python
        self._clean: dict[
            str, dict[str, _Clean]
        ] = {}  # by reference key, then by the output's token
        self._latest: tuple[str, Expected | None] = (
            "",
            None,
        )  # one only: references are as large as outputs

    def known(self, key: str) -> list[str]:
        return list(self._clean.get(key, ()))

    def check(self, run: Run, prepared: Prepared, key: str, token: str) -> Run:
        """`run` has no records if its token was known."""
        clean = self._clean.setdefault(key, {})
        if token in clean and not run.records:
            findings = worst_first([*clean[token].notes, *run.findings])
            verdict = verdict_of(findings, clean[token].compared)
            return dataclasses.replace(
                run, findings=findings, verdict=verdict, checked=clean[token].checked
            )
        if self._latest[0] != key:
            self._latest = key, expected_for(self._engine, prepared, self._allow_python)
            if (
                self._engine.stop.is_set()
            ):  # a reference that was cut short would leave the point unchecked
                raise StoppedError("Stopped.")
        judged = judge(run, self._latest[1], why_unchecked(run.plan))
        of_values = tuple(finding for finding in judged.findings if finding not in run.findings)
        if all(finding.severity == "note" for finding in of_values):
            clean[token] = _Clean(of_values, bool(judged.expected), judged.checked)
            if len(clean) > TOKENS_KEPT:
                del clean[next(iter(clean))]
        return judged


class Keeper:
    """Holds the runs behind some points, within a budget. Half of it is saved for runs with a fault."""

    def __init__(self, budget_bytes: int = KEEP_BYTES) -> None:
        self.runs: dict[str, Run] = {}
        self._budget_bytes = budget_bytes
        self._used_bytes = 0

    @staticmethod
    def _cost_bytes(plan: Plan) -> int:
        records = sum(
            out.rows * out.recorded * plan.dtype(out.type).itemsize for out in plan.outputs.values()
        )
        events = plan.rounds * (len(plan.launches) + 2 * len(plan.outputs) + 2) * EVENT.itemsize
        return (
            records * 9 // 4 + events + _RUN_OVERHEAD_BYTES
        )  # the reference and the damage map as well

    def has_room(self, plan: Plan, faulty: bool) -> bool:
        return self._used_bytes + self._cost_bytes(plan) <= self._budget_bytes // (
            1 if faulty else 2
        )

    def drop(self, key: str) -> None:
        if old := self.runs.pop(key, None):
            self._used_bytes -= self._cost_bytes(old.plan)

    def offer(self, run: Run, replaces: str) -> str:
        """The run's key if it was kept."""
        self.drop(replaces)
        if not run.records or not self.has_room(run.plan, run.verdict in ("unsafe", "corrupt")):
            return ""
        self._used_bytes += self._cost_bytes(run.plan)
        self.runs[run.key] = run
        return run.key

    def complete(self, key: str, timings: Sequence[Timing], checked: str) -> None:
        if key in self.runs:
            self.runs[key] = dataclasses.replace(
                self.runs[key], timings=tuple(timings), checked=checked
            )
