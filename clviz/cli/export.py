"""`clviz export`. Only pictures and the report load Qt."""

import dataclasses
import re
from pathlib import Path
from typing import Annotated

import typer

from clviz.cli.options import check_writable
from clviz.cli.terminal import say
from clviz.cli.window import pixel_size
from clviz.model.bundle import Bundle
from clviz.model.errors import InputError, nearest
from clviz.store.exports import EXPORTS, Export, Figure, Request
from clviz.store.run_file import load_bundle
from clviz.ui.preflight import require_qt

PICTURE_SUFFIXES = (".png", ".svg", ".pdf")
SUFFIXES = (*PICTURE_SUFFIXES, *dict.fromkeys(each.suffix for each in EXPORTS))
TABLES = [each.name for each in EXPORTS if each.suffix == ".csv"]
VIEW_HELP = (
    "The plot: traces, heat-map, difference, side-by-side, breakdown, timeline, latency, roofline, "
    "sweep, sweep-heat-map, sweep-shares or study."
)


def export(
    files: Annotated[list[Path], typer.Argument(metavar="FILE.clviz OUT", show_default=False)],
    view: Annotated[str | None, typer.Option(metavar="NAME", help=VIEW_HELP)] = None,
    table: Annotated[str | None, typer.Option(metavar="NAME", help=f"For .csv: {', '.join(TABLES)}.")] = None,
    run: Annotated[str | None, typer.Option(metavar="N,N", help="Only these runs, counted from 1.")] = None,
    sweep: Annotated[str | None, typer.Option(metavar="N,N", help="Only these sweeps.")] = None,
    output: Annotated[str | None, typer.Option(metavar="NAME", help="The output to plot, or to put in a .csv.")] = None,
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
        raise InputError(f"Give a run file, then a file to write that ends in one of: {', '.join(SUFFIXES)}.")
    if view and suffix not in PICTURE_SUFFIXES:
        raise InputError(f"--view chooses a plot, so it needs one of {', '.join(PICTURE_SUFFIXES)}, not {suffix}.")
    if table and (suffix != ".csv" or table not in TABLES):
        raise InputError(
            f"--table is for .csv only, not {suffix}."
            if suffix != ".csv"
            else f"There is no table '{table}'. {nearest(table, TABLES)}"
        )
    pixels = pixel_size(size)
    check_writable(out)
    bundle = _chosen([load_bundle(source) for source in sources], run, sweep)
    if output and bundle.runs:
        known = [name for channel in bundle.runs[0].channels.values() for name in (channel.output, channel.name)]
        if output not in known:
            raise InputError(f"There is no output called '{output}'. {nearest(output, dict.fromkeys(known))}")
    request = Request(bundle, output=output, title=caption or sources[0].stem)
    if suffix in PICTURE_SUFFIXES:
        what, of_one = _write_picture(out, request, view, pixels, theme, caption)
    else:
        name = table or ("points" if suffix == ".csv" and _is_about_sweeps(bundle) and not output else None)
        chosen = next(each for each in EXPORTS if each.suffix == suffix and name in (None, each.name))
        what, of_one = _write_data(out, request, chosen), chosen.takes == "run"
    say(f"Wrote {out}: {what}.")
    if of_one and len(bundle.runs) > 1:
        say("That is the first of several runs. Choose another with --run:")
        for number, each in zip(_numbers(run, len(bundle.runs)), bundle.runs, strict=True):
            say(f"  {number}  {each.title}: {each.verdict}")


def _numbers(text: str | None, held: int) -> list[int]:
    return [int(part) for part in text.split(",")] if text else list(range(1, held + 1))


def _indices(text: str | None, held: int, noun: str) -> list[int]:
    if text and not (
        re.fullmatch(r"\s*[0-9]{1,9}\s*(,\s*[0-9]{1,9}\s*)*", text) and all(0 < n <= held for n in _numbers(text, held))
    ):
        remedy = f"Give numbers from 1 to {held}, with commas between them." if held else f"There is no {noun} here."
        raise InputError(f"--{noun} cannot be '{text}'. {remedy}")
    return [number - 1 for number in _numbers(text, held)]


def _chosen(bundles: list[Bundle], run: str | None, sweep: str | None) -> Bundle:
    """Naming only runs leaves the sweeps out, and the other way round."""
    runs = list({each.key: each for bundle in bundles for each in bundle.runs}.values())
    sweeps = list({each.key: each for bundle in bundles for each in bundle.sweeps}.values())
    runs = [runs[index] for index in _indices(run, len(runs), "run") if run or not sweep]
    sweeps = [sweeps[index] for index in _indices(sweep, len(sweeps), "sweep") if sweep or not run]
    studies = list({each.key: each for bundle in bundles for each in bundle.studies}.values())
    if run or sweep:  # only the parts of a study that rest on the chosen sweeps
        keys = {each.key for each in sweeps}
        parts = [tuple(part for part in study.parts if keys.intersection(part.sweep_keys)) for study in studies]
        studies = [study.model_copy(update={"parts": kept}) for study, kept in zip(studies, parts, strict=True) if kept]
    return Bundle(tuple(runs), tuple(sweeps), tuple(studies))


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
    return {"channel": next((c.name for c in channels if request.output in (c.name, c.output)), None)}


def _write_data(out: Path, request: Request, chosen: Export) -> str:
    figures: dict[str, list[Figure]] = {}
    if chosen.needs_figures:
        _start_qt()
        from clviz.ui.export.figures import report_figures

        for key, figure in report_figures(request.bundle, _state(request)):
            figures.setdefault(key, []).append(figure)
    return chosen.write(out, dataclasses.replace(request, figures=figures))


def _write_picture(
    out: Path, request: Request, view: str | None, size: tuple[int, int], theme: str, caption: str | None
) -> tuple[str, bool]:
    _start_qt()
    from clviz.ui.export.figures import Subject, drawn, natural_view, part_with
    from clviz.ui.export.page import Page
    from clviz.ui.export.pictures import paint_for
    from clviz.ui.theme import load_theme

    load_theme(theme)
    bundle = request.bundle
    sweep = bundle.sweeps[0] if bundle.sweeps else None
    subject = Subject(bundle.runs, sweep, part_with(bundle, sweep) if sweep else None, _state(request))
    if view is None:
        view = ("study" if subject.part else "sweep") if _is_about_sweeps(bundle) else natural_view(subject.run)
    with drawn(view, subject) as made:
        paint_for(out, Page(made.plots, made.caption if caption is None else caption, size, theme))()
    several = f", of the first of {len(bundle.sweeps)} sweeps; choose with --sweep" * (len(bundle.sweeps) > 1)
    what = f"the {view} view, {size[0]}x{size[1]}{several if view.startswith(('sweep', 'study')) else ''}"
    return what, not view.startswith(("breakdown", "side-by-side", "sweep", "study"))
