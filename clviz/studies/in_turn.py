"""A sweep made of whole runs, one after another: for parts that stream, keep their runs or need their outputs."""

import dataclasses
import time
from collections.abc import Callable, Sequence

from clviz.engine.client import Engine
from clviz.model.errors import ClvizError, StoppedError
from clviz.model.run import Run
from clviz.model.spec import Spec
from clviz.planning.names import with_defaults
from clviz.runs.progress import Progress, Watcher
from clviz.runs.running import execute
from clviz.sweeps.axes import varying_axes
from clviz.sweeps.loading import Loaded, Loader, load_all, short_names
from clviz.sweeps.result import Point, Samples, Sweep
from clviz.sweeps.sweeper import Slot, SweepProgress


def point_of(slot: Slot, run: Run) -> Point:
    slot.add_run(run)
    fields = {
        "spec": run.plan.spec,
        "findings": tuple({finding.message: finding for finding in slot.point.findings}.values()),
        "wall": Samples.of([timing.wall_ms for timing in run.timings]),
        "kernel": Samples.of([timing.phases_ms["kernel"] for timing in run.timings]),
        "ending": "stopped" if run.partial else "repeats",
    }
    return slot.point.model_copy(update=fields)


def run_in_turn(
    engine: Engine,
    specs: Sequence[Spec],
    *,
    name: str,
    series: Sequence[str],
    allow_python: bool,
    watcher: Watcher,
    loader: Loader | None,
    take: Callable[[int, Run], str],
) -> Sweep:
    """Each spec names its device by key. `take` gets each finished run, and returns its key if it keeps it."""
    started = time.monotonic()
    points = list[Point]()
    loaded = load_all(specs, loader, allow_python, engine.stop.is_set)
    programs = {
        s.kernel: each.program
        for s, each in zip(specs, loaded, strict=True)
        if isinstance(each, Loaded)
    }
    params = {
        name: param
        for program in programs.values()
        for name, param in program.manifest.params.items()
    }
    start = Sweep(
        name=name,
        axes=varying_axes(specs),
        planned=len(specs),
        devices={
            device.key: device
            for device in engine.devices()
            if any(s.device == device.key for s in specs)
        },
        kernel_names=short_names(list(programs)),
        units={f"params.{name}": param.unit for name, param in params.items()},
        sources={kernel: program.source.files for kernel, program in programs.items()},
    )

    def so_far(**more: object) -> Sweep:
        return start.model_copy(
            update={"points": tuple(points), "elapsed_s": time.monotonic() - started, **more}
        )

    def tell(progress: Progress) -> None:
        done = len(points)
        text = f"Point {done + 1} of {len(specs)}, {series[done]}: {progress.text.lower()}"
        watcher(
            SweepProgress(
                text, (done + (progress.fraction or 0)) / len(specs), sweep=so_far(running=True)
            )
        )

    for number, (spec, each) in enumerate(zip(specs, loaded, strict=True)):
        filled = with_defaults(each.program.manifest, spec) if isinstance(each, Loaded) else spec
        slot = Slot(number, each, Point(spec=filled, series=series[number]))
        try:
            if not isinstance(each, Loaded):
                raise each
            run = execute(
                engine, each.spec, program=each.program, allow_python=allow_python, watcher=tell
            )
            if run.partial:  # its time is that of less work
                raise StoppedError("Stopped.")
        except StoppedError:
            if not points:
                raise
            return so_far(partial=f"Stopped after {len(points):,} of {len(specs):,} points.")
        except ClvizError as error:
            slot.fail(error)
            points.append(slot.point)
        else:
            kept = take(number, dataclasses.replace(run, name=series[number]))
            points.append(point_of(slot, run).model_copy(update={"run_key": kept}))
    return so_far()
