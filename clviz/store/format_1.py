"""Opens the runs of format 1, whose events meant something only beside their plan."""

import dataclasses

from clviz.analysis.time.breakdown import kernel_times, transfer_times
from clviz.model.base import Array
from clviz.model.calls import CALL, log_of
from clviz.model.events import PHASE_OPS, Op, has_op
from clviz.model.finding import Finding
from clviz.model.plan import Plan
from clviz.model.remedy import Remedy, as_flag
from clviz.model.run import Run
from clviz.reader.archive import ArchiveReader
from clviz.store.consistency import check_log, require
from clviz.store.stored import RunFacts, StoredArrays, StoredProgram


class ArraysOfFormat1(StoredArrays):
    """`events` names a table of `CALL`."""

    events: str


class RunOfFormat1(RunFacts):
    """A run as release 0.1.0 stored it."""

    program: StoredProgram
    arrays: ArraysOfFormat1
    clock_error_ns: int

    def unpack(self, reader: ArchiveReader) -> Run:
        run = self.to_run(self.program, self.arrays, reader)
        calls = reader.array(self.arrays.events)
        _check_calls(calls, run.plan)
        log = log_of(run.plan, calls)
        tables = log.tables.model_copy(update={"clock_error_ns": self.clock_error_ns})
        log = dataclasses.replace(log, tables=tables)
        check_log(log)
        # Only one repeat's events were kept, so only that one can be itemised.
        timings = list(run.timings)
        itemised = {"kernels": kernel_times(log), "transfers": transfer_times(log)}
        timings[run.shown_repeat] = timings[run.shown_repeat].model_copy(update=itemised)
        findings = tuple(map(_with_remedy, run.findings))
        return run.but(events=log, timings=tuple(timings), findings=findings)


def _check_calls(calls: Array, plan: Plan) -> None:
    require(calls.dtype == CALL and calls.ndim == 1, "its events are not an event table")
    require(calls["op"].max(initial=0) <= Op.DRAIN, "an event is of an unknown kind")
    targets = {"write": plan.buffers, "kernel": plan.launches, "read": plan.outputs}
    for phase, ops in PHASE_OPS.items():
        used = calls["target"][has_op(calls, *ops)]
        in_plan = (used < len(targets[phase])).all()
        require(in_plan, f"a {phase} event is about something not in the plan")
    require((calls["needs"] < len(calls)).all(), "an event waits for one that is not there")


def _with_remedy(finding: Finding) -> Finding:
    """Of all the stored findings, only an overrun of a guessed length named an option."""
    longer = Remedy(option="params", name=f"{finding.output}.length", value="EXPRESSION")
    before, flag, after = finding.fix.partition(as_flag(longer))
    return finding.with_fix(before, longer, after) if flag else finding
