"""Makes a capture's kept launches again on another device, and finds the first that differs."""

import re
from typing import NamedTuple

import numpy as np

from clviz.analysis.outputs.tolerance import DEFAULT_RTOL, Tolerance
from clviz.captures.result import Capture
from clviz.captures.traces import output_of
from clviz.engine.client import Engine
from clviz.engine.method import Method
from clviz.model.base import Array
from clviz.model.device import Device
from clviz.model.errors import ClvizError, StoppedError
from clviz.model.finding import Damage, Finding, verdict_of, worst_first
from clviz.model.kept import KeptLaunch
from clviz.model.program import Program
from clviz.model.remedy import Remedy
from clviz.model.spec import Spec
from clviz.model.types import components
from clviz.model.units import count
from clviz.reader.kept import computes_in_floats, program_of
from clviz.reader.source import without_comments
from clviz.runs.measuring import Repeat
from clviz.runs.preparing import prepare
from clviz.runs.progress import Progress, Watcher

LOOSE_FACTOR = 30  # for a kernel that has asked for less exact arithmetic
_LOOSE = re.compile(r"\b(native|half)_\w+\s*\(|-cl-(fast-relaxed|unsafe)-math")
_ATOMIC = re.compile(r"\batom(ic)?_\w+\s*\(")


class ReplayDifference(NamedTuple):
    """A buffer that a launch left otherwise on the reference device."""

    launch: KeptLaunch
    arg: str
    captured: Array  # these two are [1, item]
    replayed: Array
    wrong: dict[str, Array]  # a mask for each component, by its suffix
    excuse: str = ""  # why a sound kernel might do this


def _typical(values: Array) -> float:
    sizes = np.abs(values[np.isfinite(values)].astype(np.float64))
    sizes = sizes[sizes > 0]
    return float(np.percentile(sizes, 90)) if len(sizes) else 0.0


def beyond_rounding(captured: Array, replayed: Array, in_floats: bool, looseness: float) -> Array:
    """A mask, for [1, item] of one scalar type.

    Sums that cancel are only as exact as their terms, and integers that were worked out in floats
    may round the other way.
    """
    is_float = captured.dtype.kind == "f"
    if not is_float and not in_floats:
        return np.asarray(captured != replayed)
    rtol = looseness * DEFAULT_RTOL[captured.dtype.itemsize if is_float else 4]
    atol = max(rtol * _typical(replayed), 0.0 if is_float else 1.0)
    if is_float:  # a device may flush denormals to zero
        atol = max(atol, float(np.finfo(captured.dtype).tiny))
    wrong = ~Tolerance(atol, rtol).agrees(captured, replayed, slice(0, 1))
    if wrong.any() and captured.dtype.itemsize == 1 and captured.size % 4 == 0:
        # Some libraries pass every buffer as bytes.
        ours, theirs = (np.ascontiguousarray(each).view("f4") for each in (captured, replayed))
        wrong &= beyond_rounding(ours, theirs, in_floats, looseness).repeat(4, axis=1)
    return wrong


class _Replayer:
    """The launches of one capture."""

    def __init__(self, engine: Engine, capture: Capture) -> None:
        self._engine = engine
        self._capture = capture

    def _outputs(self, program: Program, device_key: str) -> dict[str, Array]:
        size_mib = sum(data.nbytes for data in program.data.values()) * len(program.data) >> 20
        spec = Spec(kernel=program.name, device=device_key, record_mib=size_mib + 64)
        repeat = Repeat(prepare(self._engine, program, spec), Method(timed="nothing"))
        repeat.take(self._engine)
        return repeat.outputs().records

    def _first_difference(
        self,
        launch: KeptLaunch,
        program: Program,
        values: dict[str, Array],
        other: dict[str, Array],
    ) -> ReplayDifference | None:
        text = " ".join((without_comments(program.source.text), *launch.options))
        looseness = LOOSE_FACTOR if _LOOSE.search(text) else 1
        in_floats = computes_in_floats(launch, program.source)
        for arg, replayed in other.items():
            captured = values[arg].reshape(replayed.shape)
            if captured.tobytes() == replayed.tobytes():
                continue
            pairs = zip(components(captured), components(replayed), strict=True)
            wrong = {
                suffix: beyond_rounding(ours, theirs, in_floats, looseness)
                for (suffix, ours), (_, theirs) in pairs
            }
            if any(mask.any() for mask in wrong.values()):
                return ReplayDifference(launch, arg, captured, replayed, wrong)
        return None

    def difference(self, launch: KeptLaunch, reference: Device) -> ReplayDifference | None:
        capture = self._capture
        program = program_of(launch, capture.sources, capture.blobs)
        if not program.expected:
            return None
        replayed = self._outputs(program, reference.key)
        found = self._first_difference(launch, program, program.expected, replayed)
        if found is None:
            return None
        if _ATOMIC.search(without_comments(program.source.text)):
            return found._replace(excuse="its source has atomics, whose order may differ")
        if any(device.key == launch.device_key for device in self._engine.devices()):
            again = self._outputs(program, launch.device_key)
            if self._first_difference(launch, program, again, replayed) is None:
                return found._replace(excuse="made again on its own, it agreed on both devices")
        return found


def compared_with_reference(
    engine: Engine, capture: Capture, reference: Device, tell: Watcher
) -> Capture:
    """Each launch starts from its own captured inputs, so rounding cannot build up."""
    launches = capture.facts.kept
    replayer = _Replayer(engine, capture)
    excused: dict[str, ReplayDifference] = {}  # the first of each kernel
    obstacles: dict[str, str] = {}
    firm: list[ReplayDifference] = []
    replayed = 0
    for number, launch in enumerate(launches):
        tell(Progress(f"Replaying {launch.label}", number / len(launches)))
        if launch.kernel in obstacles:
            continue
        try:
            difference = replayer.difference(launch, reference)
        except StoppedError:
            break
        except ClvizError as error:
            obstacles[launch.kernel] = launch.obstacle or error.cause.partition("\n")[0].rstrip(".")
            continue
        replayed += 1
        if difference and difference.excuse:
            excused.setdefault(launch.kernel, difference)
        elif difference:
            firm.append(difference)
            break
    differences = [*firm, *excused.values()]
    findings = [*(_finding(each, capture, reference) for each in differences), *capture.findings]
    findings += [_untested(kernel, why, reference) for kernel, why in obstacles.items()]
    if differences:
        capture = _with_picture(capture, differences[0])
    total = sum(kernel.launches for kernel in capture.timing.kernels)
    coverage = (
        f"Replayed {replayed:,} of {count(total, 'launch', 'launches')} on {reference.label}."
    )
    is_checked = capture.verdict == "ok" or bool(replayed and not excused and not capture.partial)
    return capture.but(
        findings=worst_first(findings),
        verdict=verdict_of(findings, is_checked),
        checked=f"{coverage} {capture.checked}",
    )


def output_name(difference: ReplayDifference) -> str:
    return f"{difference.launch.label}.{difference.arg}"


def _finding(difference: ReplayDifference, capture: Capture, reference: Device) -> Finding:
    launch = difference.launch
    wrong = np.logical_or.reduce(list(difference.wrong.values()))[0]
    item = int(wrong.argmax())
    own = next(
        (each.label for each in capture.devices if each.key == launch.device_key), "the device"
    )
    message = (
        f"Launch {launch.number} of {launch.kernel} left {difference.arg} otherwise on {own} than "
        f"on {reference.label}, in {int(wrong.sum()):,} of {count(wrong.size, 'element')}."
    )
    if difference.excuse:
        message += f" That may be sound: {difference.excuse}."
    finding = Finding(
        kind=Damage.MISMATCH.kind,
        severity="note" if difference.excuse else "corrupt",
        message=message,
        output=output_name(difference),
        item=item,
        count=int(wrong.sum()),
        figures={"launch": launch.number, "at_ns": launch.at_ns or 0},
        evidence=f"The first holds {difference.captured[0, item]}, where {reference.label} has "
        f"{difference.replayed[0, item]}.",
    )
    return finding.with_fix(
        "Either device may be the wrong one. To look for races and overruns, run Check with ",
        Remedy(option="launch", value=launch.label),
        ".",
    )


def _untested(kernel: str, why: str, reference: Device) -> Finding:
    message = f"Not tested: {kernel} could not be replayed on {reference.label}: {why}."
    return Finding(kind="not-tested", severity="note", message=message)


def _with_picture(capture: Capture, difference: ReplayDifference) -> Capture:
    """The buffer becomes the primary output, with the reference device's values as expected."""
    name = output_name(difference)
    arg = next(arg for arg in difference.launch.args if arg.name == difference.arg)
    image = arg.image
    sides = difference.launch.global_size
    if len(sides) == 2 and sides[0] * sides[1] == difference.captured.size:
        image = image or (sides[0], sides[1])
    facts = capture.facts
    changes = {
        "watched": {name: output_of(name, arg.type, difference.captured, image), **facts.watched},
        "structs": facts.structs | difference.launch.structs,
    }
    marks = {
        f"{name}{suffix}": mask.astype(np.uint8) * np.uint8(Damage.MISMATCH)
        for suffix, mask in difference.wrong.items()
    }
    return capture.but(
        facts=facts.model_copy(update=changes),
        records={name: difference.captured, **capture.records},
        expected={name: difference.replayed},
        damage=marks,
    )
