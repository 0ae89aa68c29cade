"""How a run is laid out in a run file's index. Fields are part of the format: add them with a default."""

from pydantic import Field

from clviz.model.base import Array, Frozen
from clviz.model.finding import Finding, Verdict
from clviz.model.limits import DeviceLimits
from clviz.model.manifest import Manifest
from clviz.model.plan import Plan
from clviz.model.program import Program, Source
from clviz.model.run import Run
from clviz.model.timing import Timing
from clviz.store.archive import ArchiveReader, ArchiveWriter


class StoredProgram(Frozen):
    """Whether a program is built in is never read from a file, since built-ins run their Python unasked.

    Nor are its paths, or a file from elsewhere could aim the editor's Save at any file here.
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

    events: str
    records: dict[str, str]
    expected: dict[str, str] = Field(default_factory=dict)
    damage: dict[str, str] = Field(default_factory=dict)
    data: dict[str, str] = Field(
        default_factory=dict
    )  # initial data that came from a file or a caller
    given: dict[str, str] = Field(default_factory=dict)  # expected values that did


class StoredRun(Frozen):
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
    clock_error_ns: int
    log: str
    limits: DeviceLimits | None = None
    program: StoredProgram
    plan: Plan
    arrays: StoredArrays


_PLAIN = [name for name in StoredRun.model_fields if name not in ("program", "arrays")]


def pack_run(run: Run, writer: ArchiveWriter) -> StoredRun:
    def group(arrays: dict[str, Array], shrinks: bool = False) -> dict[str, str]:
        return {name: writer.add(array, shrinks) for name, array in arrays.items()}

    return StoredRun(
        program=StoredProgram(
            **{name: getattr(run.program, name) for name in StoredProgram.model_fields}
        ),
        # Deflating samples would take seconds and save a tenth. Marks are long runs of one byte.
        arrays=StoredArrays(
            events=writer.add(run.events),
            records=group(run.records),
            expected=group(run.expected),
            damage=group(run.damage, shrinks=True),
            data=group(run.program.data),
            given=group(run.program.expected),
        ),
        **{name: getattr(run, name) for name in _PLAIN},
    )


def unpack_run(stored: StoredRun, reader: ArchiveReader) -> Run:
    def group(members: dict[str, str]) -> dict[str, Array]:
        return {name: reader.array(member) for name, member in members.items()}

    arrays = stored.arrays
    return Run(
        program=Program(
            **dict(stored.program), data=group(arrays.data), expected=group(arrays.given)
        ),
        records=group(arrays.records),
        expected=group(arrays.expected),
        damage=group(arrays.damage),
        events=reader.array(arrays.events),
        **{name: getattr(stored, name) for name in _PLAIN},
    )
