"""Makes each read-back of a watched buffer a row of an output."""

import collections
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from clviz.captures.images import pixel_of
from clviz.captures.log import ProcessLog
from clviz.captures.sources import BYTES, Element, Parameters, Sources
from clviz.captures.spec import CaptureSpec, larger_budget
from clviz.captures.tapes import Ending, NoteKind, TapeNote
from clviz.model.base import Array
from clviz.model.errors import nearest
from clviz.model.events import READS, has_op
from clviz.model.finding import Finding
from clviz.model.manifest import Output
from clviz.model.plan import OutputPlan
from clviz.model.remedy import Remedy
from clviz.model.types import dtype_of
from clviz.model.units import count, size


def output_of(
    name: str, type_name: str, values: Array, image: tuple[int, int] | None
) -> OutputPlan:
    """For [row, item]. A program's buffers are never poisoned, so no value means "unwritten"."""
    rows, items = values.shape
    return OutputPlan(
        arg=name,
        type=type_name,
        count=items,
        stride=items,
        rows=rows,
        timed=rows > 1,
        recorded=items,
        image=image,
        declared=Output(partial=True),
    )


def _note(message: str) -> Finding:
    return Finding(kind="not-watched", severity="note", message=message)


@dataclass
class Traces:
    """The watched outputs, by the names that the user typed, and what could not be watched."""

    plans: dict[str, OutputPlan] = field(default_factory=dict)
    records: dict[str, Array] = field(default_factory=dict)
    arrivals_ns: dict[str, Array] = field(default_factory=dict)
    structs: dict[str, dict[str, str]] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)


def traces_of(processes: Sequence[ProcessLog], sources: Sources, spec: CaptureSpec) -> Traces:
    """Where several processes read the same argument back, the first to start is shown."""
    traces = Traces()
    for place, name in enumerate(spec.watch, 1):
        for process in processes:
            notes = process.tapes.notes[NoteKind.READ_BACK]
            own = [note for note in notes if note.numbers[0] == place]
            if own := [note for note in own if process.row_of(note.numbers[1]) >= 0]:
                _add(traces, name, own, process, sources)
                break
        else:
            traces.findings.append(_note(_why_nothing(name, processes)))
    if any(process.tapes.traces_ended_by == Ending.BY_LIMIT for process in processes):
        budget = size(spec.record_mib << 20)
        full = _note(f"The recording budget of {budget} was used up, so later reads are left out.")
        more = Remedy(option="record_mib", value=larger_budget(spec.record_mib))
        traces.findings.append(full.with_fix("Try ", more, "."))
    return traces


def _add(
    traces: Traces, name: str, reads: list[TapeNote], process: ProcessLog, sources: Sources
) -> None:
    sizes = collections.Counter(len(read.content) for read in reads)
    row_bytes, rows = sizes.most_common(1)[0]
    if rows < len(reads):
        others = count(len(reads) - rows, "read")
        message = f"{name} shows its reads of {size(row_bytes)}, and not {others} of other sizes."
        traces.findings.append(_note(message))
    reads = [read for read in reads if len(read.content) == row_bytes]
    if unwaited := sum(not read.numbers[3] for read in reads):
        message = (
            f"The host used one array again before it had waited for {count(unwaited, 'read')} of "
            f"{name}. Those rows show what the array held then, which may be stale."
        )
        traces.findings.append(Finding(kind="unwaited-rows", severity="note", message=message))
    reads.sort(key=lambda read: read.numbers[1])
    calls = process.rows_of(np.array([read.numbers[1] for read in reads]))
    buffer = int(process.records["target"][calls[0]])
    traces.arrivals_ns[name] = np.maximum.accumulate(process.log.rows["end"][calls])
    element = _element(name, buffer, process, sources)
    if row_bytes % dtype_of(element.type, element.structs).itemsize:
        element = BYTES
    content = b"".join(read.content for read in reads)
    values = np.frombuffer(content, dtype_of(element.type, element.structs)).reshape(rows, -1)
    sides = None
    if image := process.objects.images.get(buffer):
        sides = image.sides[0], image.sides[1]
    is_whole_image = sides and sides[0] * sides[1] == values.shape[1]
    traces.records[name] = values
    traces.structs |= element.structs
    traces.plans[name] = output_of(name, element.type, values, sides if is_whole_image else None)


def _element(name: str, buffer: int, process: ProcessLog, sources: Sources) -> Element:
    objects = process.objects
    if buffer in objects.images:
        pixel = pixel_of(objects.images[buffer])
        return Element(pixel.type, {}) if pixel else BYTES
    for binding in objects.bindings.get(buffer, ()):
        kernel = objects.kernels[binding.kernel]
        arg = kernel.parameters[binding.arg].name
        if name in (f"{kernel.name}.{arg}", f"{kernel.name}.{binding.arg}"):
            return Parameters(sources, process, kernel).element(binding.arg) or BYTES
    return BYTES


def _arguments(processes: Sequence[ProcessLog]) -> Iterator[tuple[str, str]]:
    """Each that has been given a buffer, by name and by number."""
    for process in processes:
        objects = process.objects
        for binding in {each for own in objects.bindings.values() for each in own}:
            kernel = objects.kernels[binding.kernel]
            arg = kernel.parameters[binding.arg].name or binding.arg
            yield f"{kernel.name}.{arg}", f"{kernel.name}.{binding.arg}"


def watchable(processes: Sequence[ProcessLog]) -> tuple[str, ...]:
    """Each argument whose buffer the program read back, the most often read first."""
    reads: collections.Counter[str] = collections.Counter()
    for process in processes:
        objects = process.objects
        targets = process.records["target"][has_op(process.log.rows, *READS)]
        for buffer, times in zip(*np.unique(targets, return_counts=True), strict=True):
            for binding in set(objects.bindings.get(int(buffer), ())):
                kernel = objects.kernels[binding.kernel]
                arg = kernel.parameters[binding.arg].name or binding.arg
                reads[f"{kernel.name}.{arg}"] += int(times)
    return tuple(sorted(reads, key=lambda name: (-reads[name], name)))


def accused_arguments(findings: Sequence[Finding], arguments: Sequence[str]) -> tuple[str, ...]:
    """Each KERNEL.ARG whose buffer a fault is about, in the order of the faults."""
    accused = (
        argument
        for finding in findings
        for argument in arguments
        if finding.severity != "note" and finding.output in (argument, argument.partition(".")[2])
    )
    return tuple(dict.fromkeys(accused))


def _why_nothing(name: str, processes: Sequence[ProcessLog]) -> str:
    arguments = dict(sorted(_arguments(processes)))
    if name in arguments or name in arguments.values():
        return f"{name} was not watched: no read of all or part of it was recorded."
    choices = nearest(name, list(arguments)[:40])
    return f"{name} was not watched: the program gave no buffer to such an argument. {choices}"
