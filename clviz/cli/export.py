"""`clviz export`. Only pictures and the report load Qt."""

import dataclasses
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, TypeAlias, TypeVar

import typer

from clviz.captures.result import Capture
from clviz.cli.next_steps import after_unpacking, print_next_steps
from clviz.cli.options import check_writable
from clviz.cli.terminal import say, showing_shares
from clviz.cli.window import pixel_size
from clviz.model.errors import InputError, nearest
from clviz.model.machine import Machine
from clviz.model.run import BaseRun
from clviz.reader.kept import chosen_launch, program_of
from clviz.reader.manifest_writer import save_as_files
from clviz.store.bundle import Bundle, is_about_sweeps, own_sweeps
from clviz.store.exports import EXPORTS, Export, Figure, Request
from clviz.store.run_file import load_bundle
from clviz.studies.answers.evidence import PartEvidence
from clviz.ui.export import MOVIES, PICTURES, VIEWS
from clviz.ui.preflight import require_qt

OWN_SIZE = "own"
MANIFEST = ".toml"
SUFFIXES = tuple(dict.fromkeys((*PICTURES, *MOVIES, *(each.suffix for each in EXPORTS), MANIFEST)))
TABLES = {suffix: [each.name for each in EXPORTS if each.suffix == suffix] for suffix in SUFFIXES}
TABLE_HELP = " ".join(
    f"For {suffix}: {', '.join(names)}." for suffix, names in TABLES.items() if len(names) > 1
)
_NUMBERS = re.compile(r"\s*[0-9]{1,9}\s*(,\s*[0-9]{1,9}\s*)*")
Held = TypeVar("Held")
Picks: TypeAlias = Mapping[str, str | None]  # what --run, --sweep and --part were given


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
    size: Annotated[
        str,
        typer.Option(
            metavar="WxH", help="Of a picture, in pixels. With own, a .png is the output itself."
        ),
    ] = "1600x900",
    theme: Annotated[str, typer.Option(metavar="NAME", help="light, dark or projector.")] = "light",
    caption: Annotated[
        str | None, typer.Option(metavar="TEXT", help="A picture's caption, or a report's title.")
    ] = None,
    launch: Annotated[
        str | None, typer.Option(metavar="KERNEL[:N]", help="The kept launch for a .toml.")
    ] = None,
) -> None:
    """Export a plot (.png .svg .pdf), a movie (.gif .mp4), a report (.html) or data.

    Data is .csv, .npz, an output as a picture (.tif), or a trace (.json).
    A .toml is a kept launch's manifest, with its source and data beside it, to edit.
    """
    *sources, out = files
    suffix = out.suffix.lower().replace(".tiff", ".tif")
    if not sources or suffix not in SUFFIXES:
        raise InputError(
            f"Give a run file, then a file to write that ends in one of: {', '.join(SUFFIXES)}."
        )
    _check_choices(suffix, view, table)
    if suffix == MANIFEST:
        _write_launch(sources, out, launch, run)
        return
    if launch:
        raise InputError(f"--launch needs a file that ends in {MANIFEST}, not {suffix}.")
    is_drawn = suffix in (*PICTURES, *MOVIES) and not table
    if size == OWN_SIZE and (view or suffix not in (".png", ".tif")):
        raise InputError("--size own writes the output itself, as .png or .tif, with no --view.")
    pixels = None if size == OWN_SIZE else pixel_size(size)
    check_writable(out)
    picks = {"run": run, "sweep": sweep, "part": part}
    bundle = _chosen(_merged([load_bundle(source) for source in sources]), picks)
    if output and bundle.runs:
        _check_output(bundle.runs[0], output)
    request = Request(bundle, output=output, title=caption or sources[0].stem)
    if pixels and suffix in MOVIES:
        say(f"Wrote {out}: {_write_movie(out, request, view, pixels, theme, caption)}.")
        _list_others(bundle, VIEWS[view or "traces"].takes, picks)
    elif pixels and is_drawn:
        view = _write_picture(out, request, view, pixels, theme, caption)
        say(f"Wrote {out}: the {view} view, {pixels[0]}x{pixels[1]}.")
        _list_others(bundle, VIEWS[view].takes, picks)
    else:
        chosen = _export_for(suffix, table, request)
        say(f"Wrote {out}: {_write_data(out, request, chosen)}.")
        _list_others(bundle, chosen.takes, picks)


def _write_launch(sources: Sequence[Path], out: Path, wanted: str | None, run: str | None) -> None:
    """It makes the manifest's folder, if need be."""
    if out.exists():
        raise InputError(f"{out} exists, and may hold your edits. Name another folder or file.")
    bundle = _merged([load_bundle(source) for source in sources])
    runs = _picked(bundle.runs, {"run": run}, "run") or bundle.runs
    captures = [each for each in runs if isinstance(each, Capture)]
    launches = [launch for each in captures for launch in each.facts.kept]
    launch = chosen_launch(launches, wanted, sources[0])
    capture = next(each for each in captures if launch in each.facts.kept)
    save_as_files(program_of(launch, capture.sources, capture.blobs), out)
    say(f"Wrote {out}: {launch.label}, with its source, data and results beside it.")
    print_next_steps(after_unpacking(out, Machine(capture.facts.host).flags))


def _check_choices(suffix: str, view: str | None, table: str | None) -> None:
    if view and suffix not in (*PICTURES, *MOVIES):
        suffixes = ", ".join((*PICTURES, *MOVIES))
        raise InputError(f"--view chooses a plot, so it needs one of {suffixes}, not {suffix}.")
    if view and view not in VIEWS:
        raise InputError(f"There is no view called '{view}'. {nearest(view, VIEWS)}")
    if table and table not in TABLES[suffix]:
        if other := next((each.suffix for each in EXPORTS if each.name == table), None):
            raise InputError(f"--table {table} needs a file that ends in {other}, not {suffix}.")
        raise InputError(
            f"There is no table '{table}'. {nearest(table, [each.name for each in EXPORTS])}"
        )


def _check_output(run: BaseRun, output: str) -> None:
    names = [name for channel in run.channels.values() for name in (channel.output, channel.name)]
    if output not in names:
        hint = nearest(output, dict.fromkeys(names))
        raise InputError(f"There is no output called '{output}'. {hint}")


def _export_for(suffix: str, table: str | None, request: Request) -> Export:
    if not table and suffix == ".csv" and is_about_sweeps(request.bundle) and not request.output:
        table = "points"
    name = table or TABLES[suffix][0]
    return next(each for each in EXPORTS if each.name == name)


def _list_others(bundle: Bundle, noun: str, picks: Picks) -> None:
    """Where only the first of several was written, says how to choose another."""
    titles_by_noun = {
        "run": [f"{run.title}: {run.verdict}" for run in bundle.runs],
        "sweep": [sweep.title for sweep in bundle.sweeps],
        "part": [result.part.title for study in bundle.studies for result in study.parts],
    }
    titles = titles_by_noun.get(noun, [])
    if len(titles) < 2:
        return
    if not picks[noun] and (picks["sweep"] or picks["part"]):
        return  # another choice brought these in, so their numbers are not those of the file
    say(f"That is the first of several {noun}s. Choose another with --{noun}:")
    numbers = _numbers(picks[noun]) or range(1, len(titles) + 1)
    for number, title in zip(numbers, titles, strict=True):
        say(f"  {number}  {title}")


def _numbers(text: str | None) -> list[int]:
    return [int(part) for part in text.split(",")] if text else []


def _picked(held: Sequence[Held], picks: Picks, noun: str) -> list[Held]:
    text = picks[noun]
    if not text:
        return []
    if _NUMBERS.fullmatch(text) and all(0 < number <= len(held) for number in _numbers(text)):
        return [held[number - 1] for number in _numbers(text)]
    advice = f"There is no {noun} here."
    if held:
        advice = f"Give numbers from 1 to {len(held)}, with commas between them."
    raise InputError(f"--{noun} cannot be '{text}'. {advice}")


def _merged(bundles: list[Bundle]) -> Bundle:
    """What several of the files hold counts once."""
    runs = {each.key: each for bundle in bundles for each in bundle.runs}
    sweeps = {each.key: each for bundle in bundles for each in bundle.sweeps}
    studies = {each.key: each for bundle in bundles for each in bundle.studies}
    return Bundle(tuple(runs.values()), tuple(sweeps.values()), tuple(studies.values()))


def _chosen(bundle: Bundle, picks: Picks) -> Bundle:
    """Naming one kind leaves the others out, but a study's part and its sweeps go together."""
    if not any(picks.values()):
        return bundle
    sweeps = {sweep.key: sweep for sweep in _picked(bundle.sweeps, picks, "sweep")}
    parts = [(study, result) for study in bundle.studies for result in study.parts]
    if picks["part"]:
        parts = _picked(parts, picks, "part")
        held = {sweep.key: sweep for sweep in bundle.sweeps}
        for _, result in parts:
            sweeps |= {key: held[key] for key in result.sweep_keys if key in held}
    else:
        parts = [(study, result) for study, result in parts if sweeps.keys() & result.sweep_keys]
    studies = []
    for study in {whose.key: whose for whose, _ in parts}.values():
        own_parts = tuple(result for whose, result in parts if whose is study)
        studies.append(study.model_copy(update={"parts": own_parts}))
    runs = _picked(bundle.runs, picks, "run")
    return Bundle(tuple(runs), tuple(sweeps.values()), tuple(studies))


def _start_qt() -> None:
    require_qt(offscreen=True)
    from clviz.ui.export.figures import start_offscreen

    start_offscreen()


def _state(request: Request) -> dict[str, object]:
    channels = [channel for run in request.bundle.runs[:1] for channel in run.channels.values()]
    names = (each.name for each in channels if request.output in (each.name, each.output))
    return {"channel": next(names, None)}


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
) -> str:
    """Returns the name of the view that it drew."""
    _start_qt()
    from clviz.ui.export.figures import Subject, drawn, natural_view
    from clviz.ui.export.page import Page
    from clviz.ui.export.pictures import paint_for
    from clviz.ui.theme import load_theme

    load_theme(theme)
    bundle = request.bundle
    results = [result for study in bundle.studies for result in study.parts]
    part = PartEvidence.of(results[0], bundle) if results else None
    subject = Subject(bundle.runs, next(iter(bundle.sweeps), None), part, _state(request))
    if not view and is_about_sweeps(bundle):
        of_a_study = part is not None and bundle.sweeps[0] not in own_sweeps(bundle)
        view = "study" if of_a_study else "sweep"
    view = view or natural_view(subject.run, subject.state)
    with drawn(view, subject) as made:
        page = Page(made.plots, made.caption if caption is None else caption, size, theme)
        write = paint_for(out, page)
        write()
    return view


def _write_movie(
    out: Path,
    request: Request,
    view: str | None,
    size: tuple[int, int],
    theme: str,
    caption: str | None,
) -> str:
    _start_qt()
    from clviz.ui.export.figures import Subject, natural_view
    from clviz.ui.export.movies import Movie
    from clviz.ui.theme import load_theme

    load_theme(theme)
    movie = Movie(out, size)
    subject = Subject(request.runs, state=_state(request))
    view = view or natural_view(subject.run, subject.state).replace("breakdown", "timeline")
    with showing_shares() as show:
        for share in movie.paint(view, subject, theme, caption):
            show(f"Drawing {out.name}", share)
        return f"the {view} view, {movie.write()}"
