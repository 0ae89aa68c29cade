"""How a run is laid out in a run file's index.

Fields are part of the format: add them with a default, or raise the format and migrate.
"""

from typing import Self

from pydantic import Field

from clviz.captures.result import Capture, CaptureFacts
from clviz.model.base import Array, Frozen
from clviz.model.events import EventLog, LogTables
from clviz.model.finding import Finding, Verdict
from clviz.model.guesswork import Guesswork
from clviz.model.inspection import Inspection
from clviz.model.limits import DeviceLimits
from clviz.model.manifest import Manifest
from clviz.model.plan import Plan
from clviz.model.program import Program, Source
from clviz.model.reading import Reading
from clviz.model.run import BaseRun, Run
from clviz.model.timing import Timing
from clviz.reader.archive import ArchiveReader
from clviz.store.archive import ArchiveWriter
from clviz.store.consistency import check_capture, check_inspection, check_log, check_run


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
    captured: bool = False
    kernel_names: tuple[str, ...] = ()
    reasons: dict[str, str] = Field(default_factory=dict)
    readings: dict[str, Reading] = Field(default_factory=dict)
    guesswork: Guesswork = Field(default_factory=lambda: Guesswork())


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

    @classmethod
    def of(cls, log: EventLog, writer: ArchiveWriter) -> Self:
        rows = writer.add(log.rows)
        return cls(tables=log.tables, rows=rows, dependencies=writer.add(log.dependencies))

    def unpack(self, reader: ArchiveReader) -> EventLog:
        log = EventLog(reader.array(self.rows), reader.array(self.dependencies), self.tables)
        check_log(log)
        return log


def _read(members: dict[str, str], reader: ArchiveReader) -> dict[str, Array]:
    return {name: reader.array(member) for name, member in members.items()}


def _add(arrays: dict[str, Array], writer: ArchiveWriter, shrinks: bool = False) -> dict[str, str]:
    return {name: writer.add(array, shrinks) for name, array in arrays.items()}


def _samples(run: BaseRun, writer: ArchiveWriter) -> StoredArrays:
    """Deflating samples would take seconds and save a tenth. Marks are long runs of one byte."""
    return StoredArrays(
        records=_add(run.records, writer),
        expected=_add(run.expected, writer),
        damage=_add(run.damage, writer, shrinks=True),
    )


class BaseFacts(Frozen):
    """The fields of a `BaseRun` that every format stores just as they are."""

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


class RunFacts(BaseFacts):
    """The same for a `Run`."""

    plan: Plan

    def to_run(self, program: StoredProgram, arrays: StoredArrays, reader: ArchiveReader) -> Run:
        """Checked, and with no events yet."""
        data = _read(arrays.data, reader)
        run = Run(
            program=Program(**dict(program), data=data, expected=_read(arrays.given, reader)),
            records=_read(arrays.records, reader),
            expected=_read(arrays.expected, reader),
            damage=_read(arrays.damage, reader),
            **{name: getattr(self, name) for name in RunFacts.model_fields},
        )
        check_run(run)
        return run


class StoredRun(RunFacts):
    """A run in today's format."""

    program: StoredProgram
    arrays: StoredArrays
    events: StoredLog
    inspection: Inspection | None = None

    def unpack(self, reader: ArchiveReader) -> Run:
        run = self.to_run(self.program, self.arrays, reader)
        if self.inspection:
            check_inspection(self.inspection, run.program.source)
        return run.but(events=self.events.unpack(reader), inspection=self.inspection)


def pack_run(run: Run, writer: ArchiveWriter) -> StoredRun:
    program = {name: getattr(run.program, name) for name in StoredProgram.model_fields}
    samples = _samples(run, writer)
    inputs = {"data": _add(run.program.data, writer), "given": _add(run.program.expected, writer)}
    return StoredRun(
        program=StoredProgram(**program),
        arrays=samples.model_copy(update=inputs),
        events=StoredLog.of(run.events, writer),
        inspection=run.inspection,
        **{name: getattr(run, name) for name in RunFacts.model_fields},
    )


class StoredCapture(BaseFacts):
    """A capture. `reader/kept.py` also reads its `facts` and `blobs`."""

    place: int = Field(ge=0, lt=2**31)  # among all the file's runs and captures
    facts: CaptureFacts
    arrays: StoredArrays
    blobs: dict[str, str]
    arrivals_ns: dict[str, str]
    events: StoredLog

    def unpack(self, reader: ArchiveReader) -> Capture:
        capture = Capture(
            facts=self.facts,
            records=_read(self.arrays.records, reader),
            expected=_read(self.arrays.expected, reader),
            damage=_read(self.arrays.damage, reader),
            blobs=_read(self.blobs, reader),
            arrivals_ns=_read(self.arrivals_ns, reader),
            events=self.events.unpack(reader),
            **{name: getattr(self, name) for name in BaseFacts.model_fields},
        )
        check_capture(capture)
        return capture


def pack_capture(capture: Capture, place: int, writer: ArchiveWriter) -> StoredCapture:
    return StoredCapture(
        place=place,
        facts=capture.facts,
        arrays=_samples(capture, writer),
        blobs=_add(capture.blobs, writer),
        arrivals_ns=_add(capture.arrivals_ns, writer),
        events=StoredLog.of(capture.events, writer),
        **{name: getattr(capture, name) for name in BaseFacts.model_fields},
    )
