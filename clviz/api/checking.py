"""`clviz.check`."""

from collections.abc import Collection, Mapping
from typing import Any

from clviz.api.options import PathLike, load_call, taking
from clviz.api.shared import public_call, shared_engine
from clviz.api.wording import as_keyword
from clviz.checks.battery import check_kernel
from clviz.checks.report import Report
from clviz.model.finding import Finding, Verdict
from clviz.model.machine import Machine
from clviz.model.spec import OPTIONS


class CheckResult:
    """What `clviz.check` returns. Its attributes are named as in `clviz check --json`."""

    def __init__(self, report: Report) -> None:
        self._report = report.worded(as_keyword)

    def __repr__(self) -> str:
        return f"<CheckResult {self._report.program.name}: {self.verdict}. {self.summary}>"

    @property
    def verdict(self) -> Verdict:
        return self._report.verdict

    @property
    def summary(self) -> str:
        return self._report.headline

    @property
    def findings(self) -> list[Finding]:
        return list(self._report.findings)

    @property
    def probes(self) -> list[dict[str, str]]:
        """For each probe on each device, its `probe`, `device`, `state` and `detail`."""
        return [cell.summary() for cell in self._report.cells]


@taking(option for option in OPTIONS.values() if option.in_check)
@public_call()
def check(
    kernel: PathLike,
    *,
    args: Mapping[str, Any] | None = None,
    skip: Collection[str] = (),
    allow_python: bool = False,
    host: str | None = None,
    via: str | None = None,
    **options: Any,
) -> CheckResult:
    """Look for the faults that only some devices show."""
    program, spec = load_call(kernel, options, args)
    probes = [skip] if isinstance(skip, str) else skip
    with shared_engine(Machine.of(host, via)) as engine:
        report = check_kernel(engine, spec, program=program, allow_python=allow_python, skip=probes)
    return CheckResult(report)
