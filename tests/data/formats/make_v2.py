"""Makes the format 2 fixtures: python -m tests.data.formats.make_v2

Once a format has been released its fixture must never be made again, since it stands for the files
that users hold. That is why v1.clviz has no such script.
"""

import contextlib
import subprocess
import tempfile
from pathlib import Path

from clviz.captures.result import Capture
from clviz.captures.running import Attendance, capture
from clviz.captures.spec import CaptureSpec
from clviz.engine.client import Engine
from clviz.inspection.inspecting import Wishes, inspect_kernel, with_its_run
from clviz.model.bookmark import Bookmark
from clviz.model.run import Run
from clviz.model.spec import Spec
from clviz.runs.limits import limits_of
from clviz.runs.running import execute
from clviz.store.bundle import Bundle
from clviz.store.run_file import save_bundle
from clviz.studies.reading import StudyFile, parse_study
from clviz.studies.running import run_study
from clviz.sweeps.axes import grid
from clviz.sweeps.sweeper import run_sweep
from clviz.sweeps.tuning import carry_out
from clviz.sweeps.tuning.order import SweepOrder
from tests.captures.conftest import HOST_SOURCE

STUDY = """
title = "Does pinned memory help?"

[[parts]]
title = "Squares"
settings = { kernel = "square", items = 256, repeats = 3 }
cases = [{ label = "pageable" }, { label = "pinned", host_memory = "pinned" }]
"""
TWO_KERNELS = """
kernel void twice(global const float *x, global float *y) {
    y[get_global_id(0)] = 2 * x[get_global_id(0)];
}

kernel void plus_one(global float *y) {
    y[get_global_id(0)] += 1;
}
"""
TWO_LAUNCHES = """
source = "chain.cl"
args.x = { role = "input", init = "ramp" }
args.y = { role = "output" }
launches = [{ kernel = "twice" }, { kernel = "plus_one", args = ["y"] }]
"""
# It has no manifest, so the length of y is a guess, and the finding says how to change that.
OVERRUN = """
kernel void spill(global float *y) {
    int i = get_global_id(0);
    y[i] = i;
    if (i == get_global_size(0) - 1) y[(int)y[i] + 1] = 0;
}
"""
# Its loads are strided, and item 3 divides by zero.
STRIDED = """
kernel void thin_out(global const float *x, global float *y) {
    int i = get_global_id(0);
    float picked = x[16 * i];
    y[i] = picked / (i - 3);
}
"""
STRIDED_LAUNCH = """
source = "thin.cl"
defaults = { items = 256, work_group = 64 }
args.x = { role = "input", length = "16 * items", init = "ramp" }
args.y = { role = "output" }
launches = [{ kernel = "thin_out" }]
"""
FILES = {"chain.cl": TWO_KERNELS, "chain.toml": TWO_LAUNCHES, "spill.cl": OVERRUN}


def own_kernels(engine: Engine) -> list[Run]:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for name, text in FILES.items():
            Path(name).write_text(text)
        return [
            execute(engine, Spec.of(kernel=name, device="cpu", items=64))
            for name in ("chain.toml", "spill.cl")
        ]


def racy_capture(engine: Engine) -> Capture:
    """Of a copy of the host, so that the file names no folder of whoever made it."""
    Path("host.c").write_bytes(HOST_SOURCE.read_bytes())
    with_lines = ["-g", f"-fdebug-prefix-map={Path.cwd()}=."]
    subprocess.run(["cc", *with_lines, "host.c", "-o", "host", "-lOpenCL", "-pthread"], check=True)
    spec = CaptureSpec.of(
        command=["./host", "no-wait"], check=True, keep="add:3", watch="add.total"
    )
    return capture(engine, spec, Attendance(streams="collected"))


def inspected_run(engine: Engine) -> Run:
    Path("thin.cl").write_text(STRIDED)
    Path("thin.toml").write_text(STRIDED_LAUNCH)
    spec = Spec.of(kernel="thin.toml", device="cpu")
    return with_its_run(engine, inspect_kernel(engine, spec, Wishes(model="nvidia", item=3)))


def make_tools(path: Path) -> None:
    """A capture, an inspection and a search."""
    squares = Spec.of(kernel="square", device="cpu", items=256, repeats=3)
    axes = {"work_group": [1, 2, 4, 8, 16, 32, 64]}
    order = SweepOrder(squares, axes, where=["work_group > 1"], trials=4)
    with Engine() as engine, tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        runs = (racy_capture(engine), inspected_run(engine))
        search = carry_out([engine], order)
    save_bundle(path, Bundle(runs=runs, sweeps=(search,)), compress=True)


def make_runs(path: Path) -> None:
    neurons = Spec.of(kernel="hh-step", device="cpu", items=4, steps=60, work_group=4)
    squares = Spec.of(kernel="square", device="cpu", items=256, repeats=3)
    with Engine() as engine:
        safe = execute(engine, neurons.but(repeats=3))
        racy = execute(engine, neurons.but(locking="none", force_race=True))
        square = execute(engine, squares)
        square = square.but(limits=limits_of(engine, square.plan.device))
        streamed = execute(engine, squares.but(items=2048, repeats=1, stream="double"))
        chained, spilled = own_kernels(engine)
        specs = grid(squares, {"items": [256, 512], "work_group": [16, 64, 1 << 20]})
        sweep = run_sweep(engine, specs, name="Groups")
        specs = grid(neurons.but(repeats=3, record_mib=1), {"steps": [60, 10**6]})
        too_long = run_sweep(engine, specs, name="Steps")
        study_file = StudyFile(Path("tiny.toml"), parse_study(STUDY, Path("tiny.toml")))
        study = run_study(engine, study_file, devices=["cpu"])
    safe = safe.but(name="Before lunch", notes="7 to 20 µA/cm²\nA second line")
    bookmark = Bookmark(
        caption="The race", view="traces", current=racy.key, ticked=(safe.key, racy.key)
    )
    bundle = Bundle(
        runs=(safe, racy, square, streamed, chained, spilled),
        sweeps=(sweep, too_long, *study.sweeps),
        studies=study.studies,
        bookmarks=(bookmark,),
    )
    save_bundle(path, bundle, compress=True)


if __name__ == "__main__":
    make_runs(Path(__file__).with_name("v2.clviz"))
    make_tools(Path(__file__).with_name("v2-tools.clviz"))
