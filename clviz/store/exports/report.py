"""One HTML file that needs nothing else: no script, no font and no picture is fetched."""

import base64
import html
import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import BinaryIO

import jinja2
from markupsafe import Markup
from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, Keyword, Number, String

from clviz.analysis.explain import headline, why
from clviz.analysis.time.largest import measuring_text, time_headline, time_name
from clviz.analysis.titles import distinct_titles
from clviz.captures.diagnosis import diagnosis_of
from clviz.captures.result import Capture
from clviz.inspection import wording
from clviz.model.errors import InputError
from clviz.model.events import HOST_PHASES, PHASES
from clviz.model.finding import VERDICT_SYMBOLS, Finding, sample_place, source_place
from clviz.model.machine import Machine
from clviz.model.paths import bundled
from clviz.model.run import BaseRun, Run
from clviz.model.units import count, duration, percent, size
from clviz.runs.reproduce import (
    as_command,
    as_python,
    caveats,
    machine_caveats,
    needs_consent,
    portable_spec,
)
from clviz.store.bundle import Bundle, contents, own_sweeps
from clviz.store.exports import Request
from clviz.studies.answers.thread import thread_lines
from clviz.sweeps.crossover import races
from clviz.sweeps.result import Point, Sweep
from clviz.sweeps.series import best_points, best_text, tally
from clviz.version import __version__

MOST_HIGHLIGHTED_CHARACTERS = 100_000
MOST_CAPTURED_CHARACTERS = 200_000
LONGEST_HIGHLIGHTED_LINE = 400  # the C lexer backtracks
_CLASSES = ((Comment.Preproc, "p"), (Comment, "c"), (Keyword, "k"), (Number, "n"), (String, "s"))
_QUALIFIER = re.compile(r"(__)?(kernel|global|local|constant|private)")


@dataclass(frozen=True)
class Listing:
    """One version of one source file, as the report prints it."""

    name: str
    lines: list[Markup]
    marked: set[int]  # the lines that a finding names


def _spans(name: str, text: str) -> Iterator[tuple[str, str]]:
    """Stretches of the text, each with its CSS class or with none."""
    longest_line = max(map(len, text.split("\n")))
    too_long = len(text) > MOST_HIGHLIGHTED_CHARACTERS or longest_line > LONGEST_HIGHLIGHTED_LINE
    if too_long or name.endswith(".py"):
        yield "", text
        return
    for token, word in get_lexer_by_name("c", stripnl=False).get_tokens(text):
        if _QUALIFIER.fullmatch(word):
            yield "k", word
        else:
            styles = (style for parent, style in _CLASSES if parent in token.split())
            yield next(styles, ""), word


def _styled(style: str, text: str) -> str:
    escaped = html.escape(text)
    return f'<span class="{style}">{escaped}</span>' if style and text else escaped


def highlighted(name: str, text: str) -> list[Markup]:
    lines = [""]
    for style, word in _spans(name, text):
        first, *later = word.split("\n")
        lines[-1] += _styled(style, first)
        lines += [_styled(style, part) for part in later]
    if not lines[-1]:
        lines.pop()
    return [Markup(line) for line in lines]


def _files_of(run: BaseRun) -> dict[str, str]:
    """A captured program may have built megabytes, of which the report has what fits."""
    files = {name: text for source in run.sources for name, text in source.files.items()}
    if isinstance(run, Run):
        return files
    lengths = itertools.accumulate(map(len, files.values()))
    fitting = sum(length <= MOST_CAPTURED_CHARACTERS for length in lengths)
    return dict(itertools.islice(files.items(), fitting))


def listings(bundle: Bundle) -> dict[tuple[str, str], Listing]:
    """By name and text: a file that several runs share appears once, and each edit of it apart."""
    files: list[tuple[str, str]] = []
    for run in bundle.runs:
        files += _files_of(run).items()
        if isinstance(run, Run):
            files += run.program.python.items()
    for sweep in bundle.sweeps:
        for source in sweep.sources.values():
            files += source.items()
    found = {
        (name, text): Listing(name, highlighted(name, text), set())
        for name, text in dict.fromkeys(files)
    }
    for run in bundle.runs:
        texts = _files_of(run)
        for finding in run.findings:
            if finding.file is not None and finding.file in texts:
                found[finding.file, texts[finding.file]].marked.update(finding.lines)
    return found


def place_of(finding: Finding) -> str:
    return ", ".join(source_place(finding) + sample_place(finding))


def _edited_since(run: Run, runs: Sequence[BaseRun]) -> list[str]:
    """The command names a file, and a later run shows that the file has changed."""
    later = (each for each in runs if isinstance(each, Run) and each.created > run.created)
    alike = (each for each in later if each.plan.spec.kernel == run.plan.spec.kernel)
    if any(each.program.source.text != run.program.source.text for each in alike):
        return ["The source was edited after this run. The link below has it as it ran."]
    return []


def _recipe(run: BaseRun, runs: Sequence[BaseRun]) -> dict[str, object]:
    if isinstance(run, Capture):
        facts = run.facts
        return {
            "command": run.spec.as_command(*Machine(facts.host).flags),
            "python": "",
            "caveats": machine_caveats(facts.machine, facts.host),
            "notes": (),
        }
    assert isinstance(run, Run)
    spec = portable_spec(run)
    consent = needs_consent(run.program)
    machine = Machine(run.plan.device.host)
    return {
        "command": as_command(spec, consent, machine),
        "python": as_python(spec, consent, machine),
        "caveats": caveats(run) + _edited_since(run, runs),
        "notes": run.plan.notes,
    }


def _point_command(sweep: Sweep, point: Point) -> str:
    device = sweep.devices.get(point.spec.device or "")
    if device is None:
        return as_command(point.spec)
    return as_command(
        point.spec.model_copy(update={"device": device.name}), machine=Machine(device.host)
    )


def conclusions(sweep: Sweep) -> list[str]:
    sentences = [race.text for race in races(sweep, sweep.metric)]
    # Each size has its own best. This is the last, and the table holds the rest.
    if bests := best_points(sweep, sweep.metric):
        sentences.append(best_text(sweep, bests[-1], sweep.metric))
    return sentences


def _run_titles(runs: Sequence[BaseRun]) -> dict[str, str]:
    """By key. Runs that would share a title are named by what differs, as in the window."""
    titles = {run.key: run.title for run in runs}
    if len(set(titles.values())) == len(titles):
        return titles
    distinct = distinct_titles(runs)
    for run in runs:
        title = distinct[run.key]
        if not run.name and not title.startswith(run.subject):
            title = f"{run.subject}, {title}"
        titles[run.key] = title + run.marks
    return titles


def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(bundled("resources") / "report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "duration": duration,
        "size": size,
        "percent": percent,
        "counted": count,
        "base64": lambda data: base64.b64encode(data).decode("ascii"),
    }
    environment.globals |= {
        "headline": headline,
        "time_headline": time_headline,
        "time_name": time_name,
        "measuring_text": measuring_text,
        "why": why,
        "inspected": wording,
        "place_of": place_of,
        "recipe": _recipe,
        "diagnose": diagnosis_of,
        "files_of": _files_of,
        "conclusions": conclusions,
        "tally": tally,
        "point_command": _point_command,
        "thread_lines": thread_lines,
        "SYMBOLS": VERDICT_SYMBOLS,
        "PHASES": PHASES,
        "HOST_PHASES": HOST_PHASES,
    }
    return environment


def write_report(file: BinaryIO, request: Request) -> str:
    bundle = request.bundle
    if not (bundle.runs or bundle.sweeps or bundle.studies):
        raise InputError("There is no run or sweep to report on. Run a kernel first.")
    sources = listings(bundle)
    devices = [device for run in bundle.runs for device in run.devices]
    devices += [device for sweep in bundle.sweeps for device in sweep.devices.values()]
    page = _environment().get_template("report.html")
    text = page.render(
        title=request.title or "clviz report",
        version=__version__,
        made=datetime.now(UTC).strftime("%Y-%m-%d %H:%M UTC"),
        bundle=bundle,
        figures=request.figures,
        run_titles=_run_titles(bundle.runs),
        sweeps=own_sweeps(bundle),
        sweeps_by_key={sweep.key: sweep for sweep in bundle.sweeps},
        devices=list(dict.fromkeys(devices)),
        sources=list(sources.values()),
        source_numbers={key: number for number, key in enumerate(sources, 1)},
    )
    file.write(text.encode(errors="replace"))
    return f"a report on {contents(bundle)}"
