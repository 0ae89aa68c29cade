"""Printing. Users' text is never read as markup, and never reaches the terminal as control codes."""

import contextlib
import json
import math
import re
import signal
import sys
import threading
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from clviz.model.errors import ClvizError
from clviz.model.finding import Finding, sample_place, source_place

if TYPE_CHECKING:
    from clviz.runs.progress import Progress, Watcher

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
    console().print(table)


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
        print_json({"error": str(error), "exit_status": error.exit_status})


def print_findings(findings: Iterable[Finding]) -> None:
    fixes = set()
    for finding in findings:
        place = source_place(finding) + (
            sample_place(finding) if finding.severity != "note" else []
        )
        style = "dim" if finding.severity == "note" else VERDICT_STYLES[finding.severity]
        say(
            plain(f"  {finding.kind}:", style),
            finding.message,
            *([f"First at {', '.join(place)}."] if place else []),
        )
        if finding.fix and finding.fix not in fixes:
            fixes.add(finding.fix)
            say(plain(f"    Fix: {finding.fix}", "dim"))


@contextlib.contextmanager
def watching(stop: threading.Event) -> Iterator["Watcher"]:
    """Shows progress on a terminal, and turns the first Ctrl-C into Stop."""

    def interrupt(*_: object) -> None:
        signal.signal(signal.SIGINT, previous)
        stop.set()

    def show(progress: "Progress") -> None:
        left = f", {progress.left_s:.0f} s left" if progress.left_s and progress.left_s >= 1 else ""
        if sys.stderr.isatty():
            print(
                f"\r\x1b[K{plain(progress.text).plain[:70]}{left}",
                end="",
                file=sys.stderr,
                flush=True,
            )

    previous = signal.signal(signal.SIGINT, interrupt)
    try:
        yield show
    finally:
        signal.signal(signal.SIGINT, previous)
        if sys.stderr.isatty():
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
