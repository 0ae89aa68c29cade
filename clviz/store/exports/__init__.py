"""The exports of data.

To add one, write a module with a `Writer` function and add a line to `EXPORTS`.
"""

import pkgutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, Literal, TypeAlias

from clviz.model.errors import InputError
from clviz.model.paths import atomic_write
from clviz.model.remedy import Remedy, Voice, as_flag
from clviz.model.run import BaseRun
from clviz.store.bundle import Bundle


@dataclass(frozen=True)
class Figure:
    """A picture for the report, drawn beforehand by the layer that has Qt."""

    title: str
    png: bytes


@dataclass(frozen=True)
class Request:
    """What to export. Each format takes from it what it has room for."""

    bundle: Bundle
    run: BaseRun | None = None  # for an export that holds only one; None is the first
    output: str | None = None  # None is every output that the format has room for
    title: str = ""
    # For a picture: the sides that the user stated, by output, and the frame and slice in view.
    sides: Mapping[str, Sequence[int]] = field(default_factory=dict)
    step: int | None = None
    z: int | None = None
    # By the key of what they show; "" is for all.
    figures: Mapping[str, Sequence[Figure]] = field(default_factory=dict)
    voice: Voice = as_flag  # for an option that a writer's answer names

    @property
    def runs(self) -> tuple[BaseRun, ...]:
        if not self.bundle.runs:
            raise InputError(
                "There is no run to export. For a sweep, export its points (",
                Remedy(option="table", value="points"),
                ") or a report.",
            )
        return self.bundle.runs

    @property
    def chosen(self) -> BaseRun:
        return self.run or self.runs[0]


# Returns what it wrote, in words.
Writer: TypeAlias = Callable[[BinaryIO, Request], str]


@dataclass(frozen=True)
class Export:
    """One format. The command line and the window's menu both list those in `EXPORTS`."""

    name: str
    suffix: str
    label: str
    takes: Literal["run", "runs", "sweep", "sweeps", "inspections", "all"]
    writer: str  # module and function, imported on first use
    needs_figures: bool = False
    needs_picture: bool = False  # an output that is one

    @property
    def menu_text(self) -> str:
        return f"{self.label} ({self.suffix})..."

    def write(self, path: Path, request: Request) -> str:
        writer: Writer = pkgutil.resolve_name(f"{__name__}.{self.writer}")
        with atomic_write(path) as file:
            return writer(file, request)


# The first for each suffix is its default.
EXPORTS = (
    Export("report", ".html", "Report", "all", "report:write_report", needs_figures=True),
    Export("traces", ".csv", "Traces", "run", "spreadsheet:write_traces"),
    Export("timings", ".csv", "Timings", "runs", "spreadsheet:write_timings"),
    Export("events", ".csv", "Events", "run", "spreadsheet:write_events"),
    Export("lines", ".csv", "Inspected lines", "inspections", "lines:write_lines"),
    Export("points", ".csv", "Sweep points", "sweeps", "sweeps:write_points"),
    Export("arrays", ".npz", "Traces and timings", "runs", "npz:write_npz"),
    Export(
        "tiff", ".tif", "Output at its own size", "run", "pixels:write_tiff", needs_picture=True
    ),
    Export(
        "pixels", ".png", "Output at its own size", "run", "pixels:write_png", needs_picture=True
    ),
    Export("trace", ".json", "Timeline for Perfetto", "runs", "chrome_trace:write_trace"),
    Export("t4", ".json", "Sweep as T4", "sweep", "sweeps:write_results"),
)
