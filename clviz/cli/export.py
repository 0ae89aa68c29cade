"""`clviz export`. Only pictures and the report load Qt."""

import dataclasses
import re
from pathlib import Path
from typing import Annotated

import typer

from clviz.cli.options import check_writable
from clviz.cli.terminal import say
from clviz.cli.window import pixel_size
from clviz.model.errors import InputError, nearest
from clviz.store.bundle import Bundle, own_sweeps
from clviz.store.exports import EXPORTS, Export, Figure, Request
from clviz.store.run_file import load_bundle
from clviz.studies.answers.evidence import PartEvidence
from clviz.ui.export import PICTURES, VIEWS
from clviz.ui.preflight import require_qt

SUFFIXES = (*PICTURES, *dict.fromkeys(each.suffix for each in EXPORTS))
TABLES = {suffix: [each.name for each in EXPORTS if each.suffix == suffix] for suffix in SUFFIXES}
TABLE_HELP = " ".join(
    f"For {suffix}: {', '.join(names)}." for suffix, names in TABLES.items() if len(names) > 1
)


def export(
    files: Annotated[list[Path], typer.Argument(metavar="FILE.clviz OUT", show_default=False)],
    view: Annotated[
        str | None, typer.Option(metavar="NAME", help=f"The plot: {', '.join(VIEWS)}.")
    ] = None,
    table: Annotated[str | None, typer.Option(metavar="NAME", help=TABLE_HELP)] = None,
    run: Annotated[
        str | None, typer.Option(metavar="N,N", help="Only these runs, counted from 1.")
    ] = None,
    sweep: Annotated[str | None, typer.Option(metavar="N,N", help="Only these sweeps.")] = None,
    part: Annotated[
        str | None, typer.Option(metavar="N,N", help="Only these parts of a study.")
    ] = None,
    output: Annotated[
        str | None, typer.Option(metavar="NAME", help="The output to plot, or to put in a .csv.")
    ] = None,
    size: Annotated[str, typer.Option(metavar="WxH", help="Of a picture, in pixels.")] = "1600x900",
    theme: Annotated[str, typer.Option(metavar="NAME", help="light, dark or projector.")] = "light",
    caption: Annotated[
        str | None, typer.Option(metavar="TEXT", help="A picture's caption, or a report's title.")
    ] = None,
) -> None:
    """Export a run file: a plot (.png .svg .pdf), a report (.html), data (.csv .npz) or a Chrome trace (.json)."""
    *sources, out = files
    suffix = out.suffix.lower()
    if not sources or suffix not in SUFFIXES:
        raise InputError(
            f"Give a run file, then a file to write that ends in one of: {', '.join(SUFFIXES)}."
        )
    if view and suffix not in PICTURES:
        raise InputError(
            f"--view chooses a plot, so it needs one of {', '.join(PICTURES)}, not {suffix}."
        )
    if view and view not in VIEWS:
        raise InputError(f"There is no view called '{view}'. {nearest(view, VIEWS)}")
    if table and table not in TABLES[suffix]:
        if other := next((each.suffix for each in EXPORTS if each.name == table), None):
            raise InputError(f"--table {table} needs a file that ends in {other}, not {suffix}.")
        raise InputError(
            f"There is no table '{table}'. {nearest(table, [each.name for each in EXPORTS])}"
        )
    pixels = pixel_size(size)
    check_writable(out)
    bundle = _chosen([load_bundle(source) for source in sources], run, sweep, part)
    if output and bundle.runs:
        known = [
            name
            for channel in bundle.runs[0].channels.values()
            for name in (channel.output, channel.name)
        ]
        if output not in known:
            raise InputError(
                f"There is no output called '{output}'. {nearest(output, dict.fromkeys(known))}"
            )
    request = Request(bundle, output=output, title=caption or sources[0].stem)
    if suffix in PICTURES:
        view, takes = _write_picture(out, request, view, pixels, theme, caption)
        what = f"the {view} view, {pixels[0]}x{pixels[1]}"
    else:
        name = table or (
            "points" if suffix == ".csv" and _is_about_sweeps(bundle) and not output else None
        )
        chosen = next(
            each for each in EXPORTS if each.suffix == suffix and name in (None, each.name)
        )
        what = _write_data(out, request, chosen)
        takes = chosen.takes
    say(f"Wrote {out}: {what}.")
    given, titles = {
        "run": (run, [f"{each.title}: {each.verdict}" for each in bundle.runs]),
        "sweep": (sweep, [each.title for each in bundle.sweeps]),
        "part": (part, [each.part.title for study in bundle.studies for each in study.parts]),
    }.get(takes, (None, []))
    if len(titles) > 1 and (
        given or not (sweep or part)
    ):  # or the numbers would not be those of the file
        say(f"That is the first of several {takes}s. Choose another with --{takes}:")
        for number, title in zip(_numbers(given, len(titles)), titles, strict=True):
            say(f"  {number}  {title}")


def _numbers(text: str | None, held: int) -> list[int]:
    return [int(part) for part in text.split(",")] if text else list(range(1, held + 1))


def _indices(text: str | None, held: int, noun: str) -> list[int]:
    if text and not (
        re.fullmatch(r"\s*[0-9]{1,9}\s*(,\s*[0-9]{1,9}\s*)*", text)
        and all(0 < n <= held for n in _numbers(text, held))
    ):
        remedy = (
            f"Give numbers from 1 to {held}, with commas between them."
            if held
            else f"There is no {noun} here."
        )
        raise InputError(f"--{noun} cannot be '{text}'. {remedy}")
    return [number - 1 for number in _numbers(text, held) if text]


def _chosen(bundles: list[Bundle], run: str | None, sweep: str | None, part: str | None) -> Bundle:
    """Naming one kind leaves the others out, except that a study's part and its sweeps go together."""
    runs = list({each.key: each for bundle in bundles for each in bundle.runs}.values())
    sweeps = {each.key: each for bundle in bundles for each in bundle.sweeps}
    studies = list({each.key: each for bundle in bundles for each in bundle.studies}.values())
    if not (run or sweep or part):
        return Bundle(tuple(runs), tuple(sweeps.values()), tuple(studies))
    parts = [(study, result) for study in studies for result in study.parts]
    keys = [list(sweeps)[index] for index in _indices(sweep, len(sweeps), "sweep")]
    parts = [parts[index] for index in _indices(part, len(parts), "part")] or [
        (study, result) for study, result in parts if set(keys).intersection(result.sweep_keys)
    ]
    keys += [key for _, result in parts for key in result.sweep_keys if part and key in sweeps]
    return Bundle(
        tuple(runs[index] for index in _indices(run, len(runs), "run")),
        tuple(sweeps[key] for key in dict.fromkeys(keys)),
        tuple(
            study.model_copy(
                update={"parts": tuple(result for whose, result in parts if whose is study)}
            )
            for study in {whose.key: whose for whose, _ in parts}.values()
        ),
    )


def _is_about_sweeps(bundle: Bundle) -> bool:
    """A sweep's file may hold the runs behind some of its points, but it is the sweep that was asked for."""
    behind = {point.run_key for sweep in bundle.sweeps for point in sweep.points}
    return bool(bundle.sweeps) and all(run.key in behind for run in bundle.runs)


def _start_qt() -> None:
    require_qt(offscreen=True)
    from clviz.ui.export.figures import start_offscreen

    start_offscreen()


def _state(request: Request) -> dict[str, object]:
    channels = [channel for run in request.bundle.runs[:1] for channel in run.channels.values()]
    return {
        "channel": next((c.name for c in channels if request.output in (c.name, c.output)), None)
    }


def _write_data(out: Path, request: Request, chosen: Export) -> str:
    figures: dict[str, list[Figure]] = {}
    if chosen.needs_figures:
        _start_qt()
        from clviz.ui.export.figures import report_figures

        for key, figure in report_figures(request.bundle, _state(request)):
            figures.setdefault(key, []).append(figure)
    return chosen.write(out, dataclasses.replace(request, figures=figures))


def _write_picture(
    out: Path,
    request: Request,
    view: str | None,
    size: tuple[int, int],
    theme: str,
    caption: str | None,
) -> tuple[str, str]:
    """Returns the view, and what it takes."""
    _start_qt()
    from clviz.ui.export.figures import Subject, drawn, natural_view
    from clviz.ui.export.page import Page
    from clviz.ui.export.pictures import paint_for
    from clviz.ui.theme import load_theme

    load_theme(theme)
    bundle = request.bundle
    part = next(
        (PartEvidence.of(result, bundle) for study in bundle.studies for result in study.parts),
        None,
    )
    subject = Subject(bundle.runs, next(iter(bundle.sweeps), None), part, _state(request))
    if (
        view is None
        and part
        and _is_about_sweeps(bundle)
        and bundle.sweeps[0] not in own_sweeps(bundle)
    ):
        view = "study"
    view = view or ("sweep" if _is_about_sweeps(bundle) else natural_view(subject.run))
    with drawn(view, subject) as made:
        paint_for(
            out, Page(made.plots, made.caption if caption is None else caption, size, theme)
        )()
    return view, VIEWS[view].takes
