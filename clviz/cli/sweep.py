"""`clviz sweep`."""

import functools
import itertools
import math
from collections.abc import Container, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from clviz.cli import options as o
from clviz.cli.machines import Via, engine_on
from clviz.cli.next_steps import Invocation, after_sweep, print_next_steps
from clviz.cli.saving import saving
from clviz.cli.terminal import (
    VERDICT_STYLES,
    plain,
    print_json,
    print_readings,
    print_table,
    say,
)
from clviz.model.errors import InputError
from clviz.model.manifest import Defaults
from clviz.model.program import Program
from clviz.model.reading import Reading
from clviz.model.spec import OPTIONS, Spec
from clviz.model.units import count, duration, times
from clviz.reader.load import load_program
from clviz.reader.text import is_file
from clviz.runs.summary import readings_summary
from clviz.store.exports.sweeps import write_sweep_csv, write_t4
from clviz.store.sweep_file import SweepFile
from clviz.sweeps.axes import axis_label, read_values, split_list
from clviz.sweeps.crossover import races
from clviz.sweeps.importance import effects
from clviz.sweeps.keeper import Keeper
from clviz.sweeps.result import METRIC_NAMES, Point, Samples, Sweep
from clviz.sweeps.sampling import Sampling
from clviz.sweeps.series import as_options, best_points, best_text, tally
from clviz.sweeps.summary import sweep_summary
from clviz.sweeps.tuning import carry_out
from clviz.sweeps.tuning.crew import machines_for, with_more_engines
from clviz.sweeps.tuning.order import SweepOrder

MOST_REMARKS = 12
MOST_OF_A_SEARCH = 15  # rows
_TIME_HELP = (
    "What the repeats time: wall (end to end) or kernel. "
    "By default kernel, if only the launch varies."
)
_BUDGET_HELP = (
    "Without --repeats, sample each point until its median settles or for this long (default 0.5)."
)
Time = Annotated[
    str | None, typer.Option("--time", metavar="WHAT", help=_TIME_HELP, show_default=False)
]
Budget = Annotated[
    float, typer.Option("--budget", metavar="SECONDS", help=_BUDGET_HELP, show_default=False)
]
Csv = Annotated[
    Path | None, typer.Option("--csv", metavar="FILE.csv", help="Write a row for each point.")
]
T4 = Annotated[
    Path | None, typer.Option("--t4", metavar="FILE.json", help="Write T4 autotuning results.")
]
KeepRuns = Annotated[
    bool, typer.Option("--keep-runs", help="With --out, also save the runs behind some points.")
]


Where = Annotated[
    list[str] | None,
    o.flag("--where", "EXPRESSION", "Only the points that satisfy this, such as 'WPT <= TS'."),
]
Trials = Annotated[
    int | None, o.flag("--trials", "N", "Search for the best, and measure only N points.")
]
Seed = Annotated[int, o.flag("--seed", "N", "Of the search (default 0).")]
Resume = Annotated[
    Path | None,
    o.flag("--resume", "FILE.clviz", "Go on with the sweep in this file, and save to it."),
]
Workers = Annotated[
    int | None, o.flag("--workers", "N", "Spread the points over N engines, each with a device.")
]
Hosts = Annotated[
    list[str] | None,
    o.flag("--host", "NAME", "Run on this machine, through ssh. Each further one is a worker."),
]


def axes_from(typed: o.Typed) -> dict[str, list[Any]]:
    axes: dict[str, list[Any]] = {}
    for name, text in typed.items():
        kind = OPTIONS[name].kind
        if kind == "table":
            for entry, values in o.assignments(typed, name).items():
                axes[f"{name}.{entry}"] = read_values(f"{name}.{entry}", values)
        elif kind == "paths":
            axes[name] = list(itertools.product(*map(split_list, text or ())))
        elif kind == "switch" or (name == "kernel" and is_file(Path(text))):
            axes[name] = [text]
        elif text is not None:
            axes[name] = read_values(name, text)
    return axes


@o.taking_a_spec()
def sweep(
    typed: o.Typed,
    time: Time = None,
    budget_s: Budget = Sampling.budget_s,
    allow_python: o.AllowPython = False,
    out: o.Out = None,
    keep_runs: KeepRuns = False,
    csv: Csv = None,
    t4: T4 = None,
    where: Where = None,
    trials: Trials = None,
    seed: Seed = 0,
    resume: Resume = None,
    workers: Workers = None,
    hosts: Hosts = None,
    via: Via = None,
    as_json: o.Json = False,
) -> None:
    """Time and check every combination of some settings.

    KERNEL and each option take a comma list, such as --work-group 32,64,auto or --set dt=0.01,0.02.
    A range doubles (--items 1024..1e6), multiplies (1024..1e6x4) or adds (1024..8192+512).
    Ctrl-C stops the sweep and keeps what it has.
    """
    axes = axes_from(typed)
    machines = machines_for(hosts or (), via, workers)
    file = SweepFile.of(out, resume)
    sampling = Sampling.of(time, budget_s)
    if keep_runs and not file.path:
        raise InputError("--keep-runs needs a file to keep them in. Add --out FILE.clviz.")
    o.check_run_file(file.path)
    o.check_writable(csv)
    o.check_writable(t4)
    keeper = Keeper() if keep_runs else None
    readings: dict[str, Reading] = {}

    def load(spec: Spec) -> tuple[Program, Spec]:
        program, resolved = load_program(spec)
        readings.update(program.readings)
        reference = program.manifest.reference
        if (csv or t4) and reference and reference.kernel and spec.reference == "auto":
            # Its files are inputs too, and would otherwise be opened only after a measurement.
            load_program(Spec(kernel=reference.kernel, defines=resolved.defines))
        return program, resolved

    order = SweepOrder(
        Spec.of(kernel=typed["kernel"]),
        axes,
        where or (),
        trials,
        seed,
        sampling=sampling,
        allow_python=allow_python,
        loader=load,
        keeper=keeper,
        earlier=file.earlier,
    )
    with (
        engine_on(machines[0].host, via) as (engine, watcher),
        with_more_engines(engine, machines) as engines,
    ):
        result = carry_out(engines, order, watcher, file.save_so_far if file.path else None)
    bundle = file.bundle(result, tuple(keeper.runs.values()) if keeper else ())
    tables = (
        (csv, functools.partial(write_sweep_csv, result)),
        (t4, functools.partial(write_t4, result)),
    )
    with saving(bundle, file.path, *tables):
        if as_json:
            print_json(sweep_summary(result) | {"data": readings_summary(readings)})
        else:
            print_readings(readings)
            print_sweep(result)
            if best := _best_spec(result, axes):
                invocation = Invocation(best, allow_python, machines[0].flags)
                print_next_steps(after_sweep(invocation, file.path))
    raise typer.Exit(130 if result.partial else 0)


def _best_spec(result: Sweep, axes: dict[str, list[Any]]) -> Spec | None:
    """Without what the user left to the kernel's defaults. None unless there is just one best."""
    bests = best_points(result, result.metric)
    if len(bests) != 1:
        return None
    untyped = {name: None for name in (*Defaults.model_fields, "device") if name not in axes}
    if len(axes.get("device", ())) == 1:
        untyped["device"] = axes["device"][0]
    return result.points[bests[0].index].spec.but(**untyped)


def _median(samples: Samples | None) -> str:
    return duration(samples.median_ms) if samples else "-"


def print_sweep(result: Sweep) -> None:
    metric = result.metric
    axes = result.axes or ("kernel",)
    bests = best_points(result, metric)
    say(plain(result.title, "bold"))
    unswept = [axis for axis in ("device", "items") if axis not in axes]
    fixed = [axis for axis in unswept if len(result.values(axis)) == 1]
    say("; ".join(filter(None, [result.describe(result.points[0], fixed), tally(result)])))
    if result.partial:
        say(result.partial)
    for remark in filter(None, (*result.remarks, result.busy_note)):
        say(plain(remark, "yellow"))
    say()
    shown = _fastest(result) if result.needs_final else range(len(result.points))
    _print_points(result, axes, shown, marked={best.index for best in bests})
    if rest := len(result.points) - len(shown):
        say(plain(f"and {count(rest, 'slower point')}; --json or --csv has all", "dim"))
    say()
    _print_remarks(result)
    if len(bests) == 1:
        say(plain(best_text(result, bests[0], metric), "bold"))
        if any(axis.startswith("defines.") for axis in axes):
            say(f"  {as_options(result, bests[0].index)}")
    if result.needs_final and len(found := effects(result, metric)) > 1:
        factors = ", ".join(f"{axis_label(axis)} {times(by)}" for axis, by in found.items())
        say(f"From each setting's best value to its worst: {factors}.")
    for each in METRIC_NAMES:
        if metric in ("wall", each) and not result.needs_final:
            for race in races(result, each):
                say(plain(f"{result.time_name(each).capitalize()}.", "bold"), race.text)
    if metric == "kernel":
        method = "Each point ran end to end once, then the kernel alone."
        say(plain(f"{method} --time wall repeats all of it.", "dim"))


def _fastest(result: Sweep) -> list[int]:
    """The finalists first."""

    def rank(index: int) -> tuple[bool, bool, float]:
        point = result.judged(index)
        time_ms = point.ms(result.metric) if point.sound else math.inf
        return not point.sound, index not in result.finalists, time_ms

    return sorted(range(len(result.points)), key=rank)[:MOST_OF_A_SEARCH]


def _print_points(
    result: Sweep, axes: Sequence[str], shown: Sequence[int], marked: Container[int]
) -> None:
    """Where a point launches several kernels, each gets a column of its own."""
    points = [result.judged(index) for index in shown]
    times_ms = [_by_kernel_ms(point) for point in points]
    kernels = list(dict.fromkeys(name for each in times_ms if len(each) > 1 for name in each))
    rows = []
    for index, point, own_ms in zip(shown, points, times_ms, strict=True):
        row: list[object] = [result.text(point, axis) for axis in axes]
        row += [_median(point.end_to_end), _median(point.kernel)]
        row += [duration(own_ms[name]) if name in own_ms else "-" for name in kernels]
        if samples := point.samples(result.metric):
            row.append(f"{duration(samples.low_ms)} to {duration(samples.high_ms)}")
            row += [len(samples.values_ms), plain(point.outcome, VERDICT_STYLES[point.verdict])]
        else:
            row += ["-", "-", plain(point.outcome, "dim")]
        rows.append([*row, "best" if index in marked else ""])
    headings = [axis_label(axis) if "." in axis else axis_label(axis).capitalize() for axis in axes]
    whole = "Unprofiled" if any(point.unprofiled for point in result.points) else "Wall"
    judged = whole if result.metric == "wall" else "Kernel"
    columns = [whole, "Kernel", *kernels, f"{judged} quartiles", "Repeats"]
    right = list(range(len(axes), len(axes) + len(columns)))
    for column, axis in enumerate(axes):
        if not all(isinstance(value, str) for value in result.values(axis)):
            right.append(column)
    print_table([*headings, *columns, "Verdict", ""], rows, right=right)


def _by_kernel_ms(point: Point) -> dict[str, float]:
    return {each.name: each.total_ms for each in point.timing.kernels} if point.timing else {}


def _print_remarks(result: Sweep) -> None:
    """Each reason once, however many points share it."""
    places: dict[str, list[str]] = {}
    for point in result.points:
        if not point.sound:
            places.setdefault(point.remark, []).append(result.describe(point))
    for remark, (first, *others) in itertools.islice(places.items(), MOST_REMARKS):
        more = f" and {count(len(others), 'more point')}" if others else ""
        say(plain(f"{first}{more}:", "dim"), remark)
    if len(places) > MOST_REMARKS:
        rest = count(len(places) - MOST_REMARKS, "reason")
        say(plain(f"--json or --csv gives the other {rest}.", "dim"))
