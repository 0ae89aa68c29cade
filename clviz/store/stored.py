"""How a run is laid out in a run file's index.

Fields are part of the format: add them with a default, or raise the format and migrate.
"""

from pydantic import Field

from clviz.model.base import Array, Frozen
from clviz.model.events import EventLog, LogTables
from clviz.model.finding import Finding, Verdict
from clviz.model.limits import DeviceLimits
from clviz.model.manifest import Manifest
from clviz.model.plan import Plan
from clviz.model.program import Program, Source
from clviz.model.run import Run
from clviz.model.timing import Timing
from clviz.store.archive import ArchiveReader, ArchiveWriter
from clviz.store.consistency import check_log, check_run


class StoredProgram(Frozen):
    """A program, less two things that must never be read from a file.

    One is whether it is built in, since built-ins run their Python unasked. The other is its
    paths, or a file from elsewhere could aim the editor's Save at any file here.
    """

    name: str
    manifest: Manifest
    source: Source
    python: dict[str, str]
    guessed: bool
    kernel_names: tuple[str, ...] = ()
    reasons: dict[str, str] = Field(default_factory=dict)


class StoredArrays(Frozen):
    """Each value names a member of the zip."""

    records: dict[str, str]
    expected: dict[str, str] = Field(default_factory=dict)
    damage: dict[str, str] = Field(default_factory=dict)
    data: dict[str, str] = Field(default_factory=dict)  # initial data from a file or a caller
    given: dict[str, str] = Field(default_factory=dict)  # expected values from the same


class StoredLog(Frozen):
    """An event log's tables, and the members of the zip that hold its two arrays."""

    tables: LogTables
    rows: str
    dependencies: str


class RunFacts(Frozen):
    """The fields of a `Run` that every format stores just as they are."""

    key: str = Field(min_length=1)
    name: str
    notes: str
    created: str
    verdict: Verdict
    findings: tuple[Finding, ...]
    checked: str
    partial: str
    steps_done: int
    timings: tuple[Timing, ...]
    shown_repeat: int
    setup_ms: dict[str, float]
    log: str
    traces_left_out: bool = False
    limits: DeviceLimits | None = None
    plan: Plan

    def to_run(self, program: StoredProgram, arrays: StoredArrays, reader: ArchiveReader) -> Run:
        """Checked, and with no events yet."""

        def read(members: dict[str, str]) -> dict[str, Array]:
            return {name: reader.array(member) for name, member in members.items()}

        run = Run(
            program=Program(**dict(program), data=read(arrays.data), expected=read(arrays.given)),
            records=read(arrays.records),
            expected=read(arrays.expected),
            damage=read(arrays.damage),
            **{name: getattr(self, name) for name in RunFacts.model_fields},
        )
        check_run(run)
        return run


class StoredRun(RunFacts):
    """A run in today's format."""

    program: StoredProgram
    arrays: StoredArrays
    events: StoredLog

    def unpack(self, reader: ArchiveReader) -> Run:
        run = self.to_run(self.program, self.arrays, reader)
        rows = reader.array(self.events.rows)
        log = EventLog(rows, reader.array(self.events.dependencies), self.events.tables)
        check_log(log)
        return run.but(events=log)


def pack_run(run: Run, writer: ArchiveWriter) -> StoredRun:
    def add(arrays: dict[str, Array], shrinks: bool = False) -> dict[str, str]:
        return {name: writer.add(array, shrinks) for name, array in arrays.items()}

    program = {name: getattr(run.program, name) for name in StoredProgram.model_fields}
    return StoredRun(
        program=StoredProgram(**program),
        # Deflating samples would take seconds and save a tenth. Marks are long runs of one byte.
        arrays=StoredArrays(
            records=add(run.records),
            expected=add(run.expected),
            damage=add(run.damage, shrinks=True),
            data=add(run.program.data),
            given=add(run.program.expected),
        ),
        events=StoredLog(
            tables=run.events.tables,
            rows=writer.add(run.events.rows),
            dependencies=writer.add(run.events.dependencies),
        ),
        **{name: getattr(run, name) for name in RunFacts.model_fields},
    )
