"""Gives each repeat its verdict. Outputs that are equal byte for byte share one check."""

from typing import NamedTuple

from clviz.analysis.outputs.verdict import Expected, judge
from clviz.engine.client import Engine
from clviz.model.errors import DeviceError, LinkError, StoppedError
from clviz.model.finding import Finding, verdict_of, worst_first
from clviz.model.run import Run
from clviz.runs import reference_cache
from clviz.runs.preparing import Prepared
from clviz.runs.references import expected_for, why_unchecked

TOKENS_KEPT = 8  # for each reference


def reference_key(prepared: Prepared) -> str:
    """Equal for two plans only if their outputs are checked against the same values."""
    program = prepared.program
    plan = prepared.plan
    spec = plan.spec
    from_python = program.manifest.reference and program.manifest.reference.python
    if spec.reference == "off" or (spec.reference == "auto" and from_python):
        inputs = reference_cache.key_of(program, plan, "", 0)
    else:
        unseen = {"locking": plan.may_race, "finish": None, "host_memory": None}
        inputs = repr(spec.model_copy(update=unseen))
    return f"{id(program)} {spec.reference} {inputs}"


class _Clean(NamedTuple):
    """What a check said of an output in which it found no fault."""

    notes: tuple[Finding, ...]
    compared: bool
    checked: str


class Checker:
    """It holds only the latest reference, since each is as large as the outputs."""

    def __init__(self, engine: Engine, allow_python: bool) -> None:
        self._engine = engine
        self._allow_python = allow_python
        self._clean: dict[str, dict[str, _Clean]] = {}  # by reference key, then by token
        self._latest_key = ""
        self._latest: Expected | None = None

    def known(self, key: str) -> list[str]:
        """The tokens of outputs that need not be sent again."""
        return list(self._clean.get(key, ()))

    def expected(self, prepared: Prepared, key: str) -> Expected | None:
        if key != self._latest_key:
            self._latest = expected_for(self._engine, prepared, self._allow_python)
            self._latest_key = key
        return self._latest

    def check(self, run: Run, prepared: Prepared, key: str, token: str) -> tuple[Run, bool]:
        """Also whether it was compared with a reference. A known token comes with no records."""
        clean = self._clean.setdefault(key, {})
        if token in clean and not run.records:
            notes, compared, checked = clean[token]
            findings = worst_first([*notes, *run.findings])
            verdict = verdict_of(findings, compared)
            return run.but(findings=findings, verdict=verdict, checked=checked), compared
        expected = self.expected(prepared, key)
        try:
            judged = judge(run, expected, why_unchecked(run.plan))
        except (StoppedError, DeviceError, LinkError):
            # A one-step reference needs the child, which has gone.
            return judge(run, None, "The run was stopped before it could be checked."), False
        of_values = tuple(finding for finding in judged.findings if finding not in run.findings)
        if token and all(finding.severity == "note" for finding in of_values):
            clean[token] = _Clean(of_values, bool(judged.expected), judged.checked)
            if len(clean) > TOKENS_KEPT:
                del clean[next(iter(clean))]
        return judged, bool(judged.expected)
