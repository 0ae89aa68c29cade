"""`clviz.check`."""

import os
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from clviz.api.options import load_call
from clviz.api.shared import shared_engine
from clviz.api.wording import findings_for_python, for_python, python_errors
from clviz.checks.battery import check_kernel
from clviz.checks.report import Report
from clviz.model.finding import Finding, Verdict


class CheckResult:
    """What `clviz.check` returns. Its attributes are named as in `clviz check --json`."""

    def __init__(self, report: Report) -> None:
        self._report = report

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
        return findings_for_python(self._report.findings)

    @property
    def probes(self) -> list[dict[str, str]]:
        """For each probe on each device, its `probe`, `device`, `state` and `detail`."""
        return [cell.summary() | {"detail": for_python(cell.detail)} for cell in self._report.cells]


@python_errors()
def check(
    kernel: str | os.PathLike[str],
    *,
    device: str | int | None = None,
    items: int | None = None,
    work_group: int | str | Sequence[int] | None = None,
    steps: int | None = None,
    repeats: int | None = None,
    params: Mapping[str, Any] | None = None,
    args: Mapping[str, Any] | None = None,
    defines: Mapping[str, int | float | str] | None = None,
    include_dirs: Sequence[str | os.PathLike[str]] = (),
    build_options: Sequence[str] = (),
    kernel_name: str | None = None,
    skip: Collection[str] = (),
    timeout: float | None = None,
    allow_python: bool = False,
) -> CheckResult:
    """Look for the faults that only some devices show."""
    program, spec = load_call(locals())
    with shared_engine() as engine:
        probes = [skip] if isinstance(skip, str) else skip
        return CheckResult(
            check_kernel(engine, spec, program=program, allow_python=allow_python, skip=probes)
        )
