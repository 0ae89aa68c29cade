"""A study's outcome: what was measured for each part of one question, and the answer."""

import secrets
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Protocol

from pydantic import Field

from clviz.model.base import Frozen
from clviz.model.run import BaseRun, Run
from clviz.model.spec import Spec
from clviz.studies.definition import Part
from clviz.sweeps.result import Point, Samples, Sweep


class Baseline(Frozen):
    """The manifest's Python reference, timed on the host: what not porting it would cost."""

    spec: Spec
    series: str = ""  # the settings that tell it from the part's other baselines
    label: str = ""
    wall: Samples | None = None
    reason: str = ""  # why there is no time


class Ulps(Frozen):
    """How far one output lies from its reference, rounded to the output's own type."""

    device: str
    case: str
    output: str
    largest: int = Field(ge=0)
    mean: float = Field(ge=0)
    exact_share: float = Field(ge=0, le=1)
    non_finite: int = Field(0, ge=0)  # samples that are NaN or infinite where the reference is not


class PartResult(Frozen):
    """What one part came to. Its sweeps are kept beside the study, and named by key."""

    part: Part
    sweep_keys: tuple[str, ...] = ()
    baselines: tuple[Baseline, ...] = ()
    ulps: tuple[Ulps, ...] = ()
    # The sentences of each kind of answer that had any, in the part's order.
    answers: tuple[tuple[str, ...], ...] = ()
    remarks: tuple[str, ...] = ()  # what was skipped or failed, and why

    @property
    def sentences(self) -> list[str]:
        return [sentence for answer in self.answers for sentence in answer]


class StudyResult(Frozen):
    """One run of a study, as it is shown and stored."""

    key: str = Field(default_factory=lambda: secrets.token_hex(8))
    name: str = ""
    notes: str = ""
    study: str = ""  # the built-in's name, or the file's
    question: str = ""
    quick: bool = False
    created: str = Field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="seconds"))
    devices: tuple[str, ...] = ()  # labels
    parts: tuple[PartResult, ...] = ()
    elapsed_s: float = 0.0
    partial: str = ""  # why it ended early, if it did
    running: bool = False  # a snapshot: later ones have the same key

    @property
    def marks(self) -> str:
        marks = []
        if self.quick:
            marks.append("quick")
        if self.partial:
            marks.append("partial")
        return f" ({', '.join(marks)})" if marks else ""

    @property
    def title(self) -> str:
        return (self.name or "Study") + self.marks


class Results(Protocol):
    """Studies, with the sweeps and runs that they refer to by key. A run file's bundle is one."""

    @property
    def runs(self) -> tuple[BaseRun, ...]: ...

    @property
    def sweeps(self) -> tuple[Sweep, ...]: ...

    @property
    def studies(self) -> tuple[StudyResult, ...]: ...


@dataclass(frozen=True)
class Studied:
    """What running one study gives."""

    runs: tuple[Run, ...]
    sweeps: tuple[Sweep, ...]
    studies: tuple[StudyResult]


def series_name(device: str, case: str) -> str:
    """What a study calls a point's line. `device` is empty where the sweep has only one."""
    return f"{device}: {case}" if device else case


def case_of(sweep: Sweep, point: Point) -> str:
    """The inverse of `series_name`."""
    if len(sweep.devices) > 1:
        return point.series.partition(": ")[2] or point.series
    return point.series
