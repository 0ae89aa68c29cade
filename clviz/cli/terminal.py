"""Printing. Users' text is never read as markup, and never reaches a terminal as control codes."""

import contextlib
import itertools
import json
import logging
import math
import platform
import re
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TextIO

from rich.console import Console
from rich.table import Table
from rich.text import Text

from clviz.analysis.time.largest import added_share, measuring_text, time_headline
from clviz.model.errors import ClvizError
from clviz.model.finding import Finding, sample_place, source_place
from clviz.model.units import duration, percent, size
from clviz.reader.progress import following_reads
from clviz.version import __version__

if TYPE_CHECKING:
    from clviz.analysis.diagnosis.advice import Change, Diagnosis
    from clviz.model.reading import Reading
    from clviz.model.timing import Named, Timing
    from clviz.runs.progress import Progress, Watcher

BAR_CHARACTERS = 24
VERDICT_STYLES = {
    "ok": "bold green",
    "unsafe": "bold yellow",
    "corrupt": "bold red",
    "unchecked": "bold",
}


def plain(value: object, style: str = "") -> Text:
    return Text(re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]", "?", str(value)), style)


def console(stderr: bool = False) -> Console:
    stream = sys.stderr if stderr else sys.stdout
    if hasattr(stream, "reconfigure"):
        stream.reconfigure(errors="replace")
    return Console(
        stderr=stderr,
        markup=False,
        highlight=False,
        emoji=False,
        width=None if stream.isatty() else 200,
    )


def say(*parts: object, stderr: bool = False) -> None:
    console(stderr).print(
        *(part if isinstance(part, Text) else plain(part) for part in parts), soft_wrap=True
    )


def print_table(
    headings: Sequence[str], rows: Iterable[Sequence[object]], right: Sequence[int] = ()
) -> None:
    table = Table(box=None, pad_edge=False, header_style="dim")
    for index, heading in enumerate(headings):
        table.add_column(plain(heading), justify="right" if index in right else "left")
    for row in rows:
        table.add_row(*(cell if isinstance(cell, Text) else plain(cell) for cell in row))
    screen = console()
    lines = []
    for segments in screen.render_lines(table, pad=False):
        line = Text.assemble(*((segment.text, segment.style or "") for segment in segments))
        line.rstrip()  # rich pads the last column too
        lines.append(line)
    screen.print(Text("\n").join(lines), soft_wrap=True)


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def print_json(document: Any) -> None:
    print(json.dumps(_finite(document), indent=2))


def print_error(error: ClvizError, as_json: bool) -> None:
    say(plain("Error:", "bold red"), error, stderr=True)
    if as_json:
        remedies = [remedy.model_dump() for remedy in error.remedies]
        what = {"error": str(error), "exit_status": error.exit_status}
        print_json(what | {"code": error.code, "remedies": remedies})


def print_findings(findings: Iterable[Finding]) -> None:
    fixes = set()
    for finding in findings:
        place = source_place(finding)
        style = "dim"
        if finding.severity != "note":
            place += sample_place(finding)
            style = VERDICT_STYLES[finding.severity]
        text = finding.message
        if "at_ns" in finding.figures and finding.lines:  # its sentence has the file's short name
            text += f" See {finding.file}:{finding.lines[0]}."
        elif place:
            text += f" First at {', '.join(place)}."
        say(plain(f"  {finding.kind}:", style), text)
        if finding.fix and finding.fix not in fixes:
            fixes.add(finding.fix)
            say(plain(f"    Fix: {finding.fix}", "dim"))


def print_readings(readings: Mapping[str, "Reading"]) -> None:
    for name, reading in readings.items():
        say(plain(f"  Read {name} from {reading.sentence}", "dim"))
        for note in reading.notes:
            say(plain(f"    Note: {note}", "yellow"))


def print_split(measured: "Timing", setup_ms: Mapping[str, float]) -> None:
    """The time as the device spent it, and as the host did."""
    timing = measured.without_measuring()

    def cells(split_ms: dict[str, float]) -> list[tuple[str, str, str]]:
        return [(name, duration(ms), percent(ms, timing.wall_ms)) for name, ms in split_ms.items()]

    say(time_headline(timing))
    device = cells(timing.known_phases_ms)
    if measured.second_pass:
        device.append(("measuring", duration(measured.measuring_ms), added_share(measured)))
    pairs = itertools.zip_longest(device, cells(timing.host_ms), fillvalue=("", "", ""))
    headings = ("Device", "Time", "Share", "  ", "Host", "Time", "Share")
    print_table(headings, [(*phase, "", *host) for phase, host in pairs], right=(1, 2, 5, 6))
    if how := measuring_text(measured):
        say(plain(how, "dim"))
    if setup_ms:
        setup = ", ".join(f"{name} {duration(ms)}" for name, ms in setup_ms.items())
        say(plain(f"Set-up, apart: {setup}", "dim"))


def print_itemised(timing: "Timing", most: int | None = None) -> None:
    """Time by kernel and by buffer. With `most`, only that many of each, the costliest first."""

    def timed(ms: float) -> str:
        return duration(ms) if timing.device_timed else "–"

    kernels = [
        (each.name, f"{each.launches:,}", timed(each.total_ms), timed(each.median_ms))
        for each in _costliest(timing.kernels, most)
    ]
    _print_part(("Kernel", "Launches", "Total", "Median"), kernels, len(timing.kernels))
    transfers = [
        (each.buffer, each.direction, f"{each.count:,}", size(each.bytes), timed(each.total_ms))
        for each in _costliest(timing.transfers, most)
    ]
    headings = ("Buffer", "Direction", "Count", "Bytes", "Total")
    _print_part(headings, transfers, len(timing.transfers))
    if timing.second_pass and timing.device_timed:
        say(plain("These two tables are from the profiled pass.", "dim"))


def _costliest(entries: Sequence["Named"], most: int | None) -> Sequence["Named"]:
    if most is None:
        return entries
    return sorted(entries, key=lambda entry: -entry.total_ms)[:most]


def _print_part(headings: Sequence[str], rows: Sequence[Sequence[str]], of_all: int) -> None:
    """A table that starts with a blank line, and whose last three columns are numbers."""
    if not rows:
        return
    say()
    print_table(headings, rows, right=range(len(headings) - 3, len(headings)))
    if len(rows) < of_all:
        say(plain(f"and {of_all - len(rows):,} more", "dim"))


def print_diagnosis(
    diagnosis: "Diagnosis",
    most: int,
    command_for: Callable[["Change"], str] = lambda change: change.options,
) -> None:
    """Starts with a blank line, and prints nothing where there is nothing to say."""
    if not diagnosis.advice:
        return
    say()
    say(plain("What limits this run", "bold"))
    if diagnosis.preface:
        say(f"  {diagnosis.preface}")
    for rank, advice in enumerate(diagnosis.advice[:most], 1):
        say(plain(f"  {rank}. {advice.title}.", "bold"), advice.message)
        say(f"     {advice.remedy} {advice.bound}")
        if advice.change:
            say(plain(f"     Try: {command_for(advice.change)}", "cyan"))
    for note in diagnosis.notes:
        say(plain(f"  {note}", "dim"))


class _LogHandler(logging.StreamHandler[TextIO]):
    """Keeps control codes in users' text off the terminal."""

    def format(self, record: logging.LogRecord) -> str:
        return plain(super().format(record)).plain


def show_log() -> None:
    """Everything that clviz logs goes to standard error, for a bug report."""
    handler = _LogHandler(sys.stderr)
    handler.setFormatter(
        logging.Formatter("{relativeCreated:7.0f} ms {name}: {message}", style="{")
    )
    logger = logging.getLogger("clviz")
    logger.handlers = [handler]
    logger.setLevel(logging.DEBUG)
    logger.info("clviz %s, Python %s, %s", __version__, sys.version.split()[0], platform.platform())


@contextlib.contextmanager
def watching(stop: threading.Event) -> Iterator["Watcher"]:
    """Shows progress on a terminal, and turns the first Ctrl-C into Stop."""

    def interrupt(*_: object) -> None:
        signal.signal(signal.SIGINT, previous)
        stop.set()

    def show(progress: "Progress") -> None:
        text = plain(progress.text).plain[:70]
        if progress.left_s and progress.left_s >= 1:
            text += f", {progress.left_s:.0f} s left"
        _rewrite_line(text)

    previous = signal.signal(signal.SIGINT, interrupt)
    try:
        with following_reads(_show_share, stop):
            yield show
    finally:
        signal.signal(signal.SIGINT, previous)
        _rewrite_line("")


@contextlib.contextmanager
def showing_shares() -> Iterator[Callable[[str, float], None]]:
    try:
        yield _show_share
    finally:
        _rewrite_line("")


def _show_share(text: str, share: float) -> None:
    bar = "".ljust(round(share * BAR_CHARACTERS), "#").ljust(BAR_CHARACTERS, ".")
    _rewrite_line(f"{plain(text).plain[:40]} [{bar}] {share:.0%}")


def _rewrite_line(text: str) -> None:
    is_logging = logging.getLogger("clviz").isEnabledFor(logging.DEBUG)
    if sys.stderr.isatty() and not is_logging:
        print(f"\r\x1b[K{text}", end="", file=sys.stderr, flush=True)
