"""`clviz studies` and `clviz study`."""

import dataclasses
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from clviz.cli import options as o
from clviz.cli.machines import Host, Via, engine_on
from clviz.cli.saving import saving
from clviz.cli.terminal import VERDICT_STYLES, plain, print_json, print_table, say
from clviz.model.errors import ClvizError, InputError
from clviz.model.events import PHASES
from clviz.model.timing import Timing
from clviz.model.units import duration, percent
from clviz.store.bundle import Bundle
from clviz.store.run_file import load_bundle
from clviz.studies.answers import projected_to
from clviz.studies.answers.evidence import PartEvidence, Row
from clviz.studies.answers.thread import LABEL, figure_for, thread_lines
from clviz.studies.definition import Part
from clviz.studies.projection import read_size
from clviz.studies.reading import known_studies, load_study
from clviz.studies.result import StudyResult
from clviz.studies.running import run_study
from clviz.studies.summary import study_summary
from clviz.sweeps.axes import axis_label, split_list, value_text

MOST_ROWS = 60
_NO_PROJECTION = (
    "This study projects nothing, so --data-size and --device-memory do not apply. "
    "Try random-access."
)


def _text(flag: str, metavar: str, help_text: str) -> object:
    return typer.Option(flag, metavar=metavar, help=help_text, show_default=False)


Name = Annotated[
    str,
    typer.Argument(
        metavar="NAME", help="A study's name or .toml file, or a run file to read back."
    ),
]
Quick = Annotated[bool, typer.Option("--quick", help="Use the study's small sizes.")]
Devices = Annotated[
    str | None, _text("--device", "DEVICES", "A comma list. By default, every device.")
]
Repeats = Annotated[
    str | None, _text("--repeats", "N", "Repeats for every point, in place of the study's own.")
]
DataSize = Annotated[
    str | None, _text("--data-size", "SIZE", "The data size to project to, such as 30GB.")
]
DeviceMemory = Annotated[
    str | None, _text("--device-memory", "SIZE", "The device memory to project to, such as 1GB.")
]


def _listed(name: str, path: Path) -> dict[str, str]:
    entry = {"name": name, "title": "", "question": "", "path": str(path)}
    try:
        found = load_study(name).study
    except InputError as error:  # one bad file of the user's must not hide the rest
        return entry | {"error": str(error)}
    return entry | {"title": found.title, "question": found.question}


def studies(as_json: o.Json = False) -> None:
    """List the built-in studies, and your own."""
    listed = [_listed(name, path) for name, path in known_studies().items()]
    if as_json:
        print_json({"studies": listed})
    else:
        rows = [(each["name"], each["title"] or each["error"]) for each in listed]
        print_table(("Name", "Question"), rows)


def study(
    name: Name,
    quick: Quick = False,
    device: Devices = None,
    repeats: Repeats = None,
    data_size: DataSize = None,
    device_memory: DeviceMemory = None,
    allow_python: o.AllowPython = False,
    out: o.Out = None,
    host: Host = None,
    via: Via = None,
    as_json: o.Json = False,
) -> None:
    """Answer a question by measurement on this machine's devices.

    Given a run file, prints the study in it, with no device needed. Ctrl-C stops a study and
    keeps what it has.
    """
    o.check_run_file(out)
    if data_size is not None:
        read_size(data_size, "--data-size")
    if device_memory is not None:
        read_size(device_memory, "--device-memory")
    projecting = data_size is not None or device_memory is not None
    saved = name.lower().endswith(".clviz")
    if saved:
        bundle = load_bundle(Path(name))
        if not bundle.studies:
            raise InputError(
                f"{name} holds no study. Make one with clviz study NAME --out FILE.clviz."
            )
        if projecting:
            _require_projection(result.part for result in bundle.studies[-1].parts)
    else:
        file = load_study(name)
        if projecting:
            _require_projection(file.study.parts)
        devices = split_list(device) if device else ()
        with engine_on(host, via) as (engine, watcher):
            studied = run_study(
                engine,
                file,
                quick=quick,
                devices=devices,
                repeats=repeats,
                allow_python=allow_python,
                watcher=watcher,
            )
        bundle = Bundle.of(studied)
    try:
        if projecting:
            result = projected_to(bundle.studies[-1], bundle, data_size, device_memory)
            bundle = dataclasses.replace(bundle, studies=(*bundle.studies[:-1], result))
    except ClvizError:  # a size that cannot be projected to must not cost the measurements
        with saving(bundle, out):
            raise
    result = bundle.studies[-1]
    with saving(bundle, out):
        if as_json:
            print_json(study_summary(result, bundle))
        else:
            print_study(result, bundle)
    raise typer.Exit(130 if result.partial and not saved else 0)


def _require_projection(parts: Iterable[Part]) -> None:
    if not any("projection" in part.answers for part in parts):
        raise InputError(_NO_PROJECTION)


def _cells(evidence: PartEvidence, row: Row) -> dict[str, object]:
    """One line of a part's table, by heading."""
    point = row.point
    part = evidence.part
    cells: dict[str, object] = {"Device": row.tag, "Case": row.case}
    if part.chart == "lines":
        cells[axis_label(part.along).capitalize()] = value_text(row.at(part.along))
    for heading, samples in (("End to end", point.end_to_end), ("Kernel", point.kernel)):
        cells[heading] = duration(samples.median_ms) if samples else "-"
    if part.chart == "bars":
        cells |= {f"{phase} %": _share(point.program_timing, phase) for phase in PHASES}
    if any(figure_for(part, each) for each in evidence.rows):
        figure = figure_for(part, row)
        cells["Thread's"] = duration(figure.ms) if figure else ""
    cells["Verdict"] = plain(point.outcome, VERDICT_STYLES[point.verdict] if point.wall else "dim")
    return cells


def _share(timing: Timing | None, phase: str) -> str:
    if timing is None:
        return "-"
    return percent(timing.phases_ms[phase], timing.wall_ms).removesuffix("%")


def _print_ulps(evidence: PartEvidence) -> None:
    ulps = evidence.result.ulps
    outputs = list(dict.fromkeys(each.output for each in ulps))
    largest = {(each.device, each.case, each.output): f"{each.largest:,}" for each in ulps}
    table = []
    for row in evidence.rows:
        errors = [largest.get((row.device.key, row.case, name), "-") for name in outputs]
        table.append((row.tag, row.case, *errors, row.point.outcome))
    headings = ("Device", "Largest error (ULPs)", *outputs, "Verdict")
    print_table(headings, table, right=range(2, len(headings) - 1))


def _print_points(evidence: PartEvidence) -> None:
    if evidence.part.chart == "ulps" and evidence.result.ulps:
        _print_ulps(evidence)
    elif len(evidence.rows) > MOST_ROWS:
        where = "--json lists them, and the window plots a file saved with --out."
        say(plain(f"{len(evidence.rows):,} points. {where}", "dim"))
    elif evidence.rows:
        rows = [_cells(evidence, row) for row in evidence.rows]
        headings = list(rows[0])
        table = [list(row.values()) for row in rows]
        print_table(headings, table, right=range(2, len(headings) - 1))


def print_study(result: StudyResult, bundle: Bundle) -> None:
    say(plain(result.title, "bold"))
    devices = "; ".join(result.devices)
    say(plain(f"Measured in {duration(result.elapsed_s * 1e3)} on {devices}.", "dim"))
    if result.partial:
        say(result.partial)
    for part in result.parts:
        say()
        say(plain(part.part.title, "bold underline"))
        evidence = PartEvidence.of(part, bundle)
        _print_points(evidence)
        if evidence.busy_note:
            say(plain(evidence.busy_note, "yellow"))
        say()
        for sentence in part.sentences:
            say(sentence)
        for remark in part.remarks:
            say(plain(remark, "yellow"))
        if lines := thread_lines(part.part):
            say(plain(f"{LABEL}:", "dim"))
            for line in lines:
                say(plain(f"  {line}", "dim"))
