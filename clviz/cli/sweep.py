"""`clviz sweep`."""

import itertools
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from clviz.cli import options as o
from clviz.cli.terminal import VERDICT_STYLES, plain, print_json, print_table, say, watching
from clviz.engine.client import Engine
from clviz.model.errors import InputError
from clviz.model.spec import Spec
from clviz.model.units import count, duration
from clviz.reader.text import is_file
from clviz.store.bundle import Bundle
from clviz.store.exports.sweeps import write_sweep_csv, write_t4
from clviz.store.run_file import save_bundle
from clviz.sweeps.axes import FIELDS, axis_label, grid, read_values, split_list
from clviz.sweeps.crossover import races
from clviz.sweeps.keeper import Keeper
from clviz.sweeps.result import METRIC_NAMES, Samples, Sweep
from clviz.sweeps.sampling import Sampling
from clviz.sweeps.series import best_points, best_text, tally
from clviz.sweeps.summary import sweep_summary
from clviz.sweeps.sweeper import run_sweep

MOST_REMARKS = 12
_TIME_HELP = "What the repeats time: wall (end to end) or kernel. By default kernel, if only the launch varies."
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


def specs_from(given: Mapping[str, Any]) -> list[Spec]:
    """From the command's own parameters, by name."""
    listed = (name for name in FIELDS if isinstance(given.get(name), str))
    axes = {name: read_values(name, given[name]) for name in listed if name != "kernel"}
    axes["kernel"] = (
        [given["kernel"]]
        if is_file(Path(given["kernel"]))
        else read_values("kernel", given["kernel"])
    )
    for table, flag, default in (("params", "--set", None), ("defines", "-D", "1")):
        for name, text in o.assignments(given.get(table), flag, default).items():
            axes[f"{table}.{name}"] = read_values(f"{table}.{name}", str(text))
    axes["include_dirs"] = list(
        itertools.product(*map(split_list, given.get("include_dirs") or ()))
    )
    return grid(Spec.of(kernel=given["kernel"], force_race=given["force_race"]), axes)


def sweep(
    kernel: o.Kernel,
    device: o.Device = None,
    items: o.Items = None,
    work_group: o.WorkGroup = None,
    steps: o.Steps = None,
    locking: o.Locking = None,
    finish: o.Finish = None,
    host_memory: o.HostMemory = None,
    repeats: o.Repeats = None,
    warmup: o.Warmup = None,
    params: o.Sets = None,
    defines: o.Defines = None,
    include_dirs: o.Includes = None,
    build_options: o.BuildOptions = None,
    kernel_name: o.KernelName = None,
    reference: o.Reference = None,
    force_race: o.ForceRace = False,
    record_mib: o.RecordMib = None,
    timeout_s: o.Timeout = None,
    time: Time = None,
    budget_s: Budget = Sampling.budget_s,
    allow_python: o.AllowPython = False,
    out: o.Out = None,
    keep_runs: KeepRuns = False,
    csv: Csv = None,
    t4: T4 = None,
    as_json: o.Json = False,
) -> None:
    """Time and check every combination of some settings.

    KERNEL and each option take a comma list, such as --work-group 32,64,auto or --set dt=0.01,0.02.
    A range doubles (--items 1024..1e6), multiplies (1024..1e6x4) or adds (1024..8192+512).
    Ctrl-C stops the sweep and keeps what it has.
    """
    specs = specs_from(locals())
    sampling = Sampling.of(time, budget_s)
    if keep_runs and not out:
        raise InputError("--keep-runs needs a file to keep them in. Add --out FILE.clviz.")
    for path in (out, csv, t4):
        o.check_writable(path)
    o.check_run_file(out)
    keeper = Keeper() if keep_runs else None
    with Engine() as engine, watching(engine.stop) as watcher:
        result = run_sweep(
            engine,
            specs,
            sampling=sampling,
            allow_python=allow_python,
            watcher=watcher,
            keeper=keeper,
        )
    if out:
        save_bundle(
            out, Bundle(runs=tuple(keeper.runs.values()) if keeper else (), sweeps=(result,))
        )
    if csv:
        write_sweep_csv(result, csv)
    if t4:
        write_t4(result, t4)
    if as_json:
        print_json(sweep_summary(result))
    else:
        print_sweep(result)
    raise typer.Exit(130 if result.partial else 0)


def _median(samples: Samples | None) -> str:
    return duration(samples.median_ms) if samples else "-"


def print_sweep(result: Sweep) -> None:
    metric = result.metric
    axes = result.axes or ("kernel",)
    bests = best_points(result, metric)
    marked = {best.index for best in bests}
    say(plain(result.title, "bold"))
    fixed = [
        axis for axis in ("device", "items") if axis not in axes and len(result.values(axis)) == 1
    ]
    say("; ".join(filter(None, [result.describe(result.points[0], fixed), tally(result)])))
    if result.partial:
        say(result.partial)
    say()
    rows = []
    for index, point in enumerate(result.points):
        samples = point.samples(metric)
        spread = f"{duration(samples.low_ms)} to {duration(samples.high_ms)}" if samples else "-"
        times = (
            _median(point.wall),
            _median(point.kernel),
            spread,
            len(samples.values_ms) if samples else "-",
        )
        outcome = plain(point.outcome, VERDICT_STYLES[point.verdict] if point.wall else "dim")
        rows.append(
            (
                *(result.text(point, axis) for axis in axes),
                *times,
                outcome,
                "best" * (index in marked),
            )
        )
    headings = [axis_label(axis) if "." in axis else axis_label(axis).capitalize() for axis in axes]
    headings += ["Wall", "Kernel", f"{metric.capitalize()} quartiles", "Repeats", "Verdict", ""]
    numeric = [
        at
        for at, axis in enumerate(axes)
        if any(not isinstance(v, str) for v in result.values(axis))
    ]
    print_table(headings, rows, right=(*numeric, *range(len(axes), len(axes) + 4)))
    say()
    _print_remarks(result)
    if len(bests) == 1:
        say(plain(best_text(result, bests[0], metric), "bold"))
    for each, name in METRIC_NAMES.items():
        for race in races(result, each) if metric in ("wall", each) else ():
            say(plain(f"{name.capitalize()}.", "bold"), race.text)
    if metric == "kernel":
        say(
            plain(
                "Each point ran end to end once, then the kernel alone. --time wall repeats all of it.",
                "dim",
            )
        )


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
        say(
            plain(
                f"--json or --csv gives the other {count(len(places) - MOST_REMARKS, 'reason')}.",
                "dim",
            )
        )
