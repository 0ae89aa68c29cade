"""`clviz.inspect`."""

import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from clviz.api.options import PathLike, load_call, taking
from clviz.api.shared import public_call, shared_engine
from clviz.api.wording import as_keyword
from clviz.inspection.inspecting import Inspected, Wishes, inspect_kernel, with_its_run
from clviz.inspection.summary import inspection_summary
from clviz.inspection.wording import headline
from clviz.model.finding import Finding, Verdict
from clviz.model.guarding import current_guard
from clviz.model.machine import HERE, Machine
from clviz.model.run import Run
from clviz.model.spec import OPTIONS
from clviz.store.bundle import Bundle
from clviz.store.run_file import save_bundle


class InspectionResult:
    """What `clviz.inspect` returns. Its attributes are named as in `clviz inspect --json`."""

    def __init__(
        self, inspected: Inspected, run: Run | None = None, machine: Machine = HERE
    ) -> None:
        self._files = current_guard()
        self._machine = machine
        self._inspected = inspected
        self._inspection = inspected.inspection
        self._run = run

    def __repr__(self) -> str:
        return f"<InspectionResult {self._inspected.program.name}: {self.verdict}. {self.summary}>"

    @functools.cached_property
    def _json(self) -> dict[str, Any]:
        return inspection_summary(self._inspection)

    @property
    def verdict(self) -> Verdict:
        return self._inspection.verdict

    @property
    def summary(self) -> str:
        return headline(self._inspection)

    @property
    def findings(self) -> list[Finding]:
        """Wrong lines, and then slow lines with the costliest first."""
        return [finding.worded(as_keyword) for finding in self._inspection.findings]

    @property
    def model(self) -> str:
        return self._inspection.hardware.name

    @property
    def groups(self) -> int:
        return self._inspection.groups

    @property
    def sampled_groups(self) -> int:
        return self._inspection.sampled_groups

    @property
    def totals(self) -> dict[str, int]:
        return dict(self._inspection.totals)

    @property
    def cost(self) -> float:
        """It only ranks, and only under one model."""
        return self._inspection.cost

    @property
    def lines(self) -> list[dict[str, Any]]:
        return list(self._json["lines"])

    @property
    def launches(self) -> list[dict[str, Any]]:
        return list(self._json["launches"])

    @property
    def gaps(self) -> list[dict[str, Any]]:
        """What the figures do not cover, each with its `file`, `line` and `message`."""
        return list(self._json["gaps"])

    @property
    def followed(self) -> dict[str, Any] | None:
        """With `item`, that work-item's `trails`, and its `parting` on a second device."""
        return self._json["followed"] and dict(self._json["followed"])

    @public_call()
    def save(self, path: PathLike) -> None:
        """An inspection is stored with a run of its kernel, so the first save makes one."""
        self._files.check(Path(path))
        if self._run is None:
            with shared_engine(self._machine) as engine:
                self._run = with_its_run(engine, self._inspected)
        save_bundle(Path(path), Bundle(runs=(self._run,)))


@taking(OPTIONS.values())
@public_call()
def inspect(
    kernel: PathLike,
    *,
    args: Mapping[str, Any] | None = None,
    model: str | None = None,
    item: int | None = None,
    step: int | None = None,
    against: str | int | None = None,
    allow_python: bool = False,
    host: str | None = None,
    via: str | None = None,
    **options: Any,
) -> InspectionResult:
    """Count what each line does, and find where a wrong value was born. See docs/inspect.md."""
    program, spec = load_call(kernel, options, args)
    device = None if against is None else str(against)
    wishes = Wishes.of(model=model, item=item, step=step, against=device, allow_python=allow_python)
    machine = Machine.of(host, via)
    with shared_engine(machine) as engine:
        return InspectionResult(
            inspect_kernel(engine, spec, wishes, program=program), machine=machine
        )
