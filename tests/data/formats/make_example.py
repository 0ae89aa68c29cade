"""Records the example under Help. It needs a GPU and a CPU device:

python -m tests.data.formats.make_example resources/examples/cpu-and-gpu.clviz
"""

import dataclasses
import sys
from pathlib import Path

from clviz.engine.client import Engine
from clviz.model.device import choose_device
from clviz.model.spec import Spec
from clviz.runs.limits import limits_of
from clviz.runs.running import execute
from clviz.store.bundle import Bundle
from clviz.store.run_file import save_bundle
from clviz.sweeps.axes import grid
from clviz.sweeps.sampling import Sampling
from clviz.sweeps.sweeper import run_sweep

LIMIT_BYTES = 2_000_000
# Few neurons and one spike each, so that the file stays small.
SIZES = {"items": 16, "steps": 1300, "work_group": 16, "repeats": 5}
RUNS = (
    ("hh-step", "cpu", "all", "One launch and four blocking reads for each step."),
    ("hh-step", "gpu", "all", "One launch and four blocking reads for each step."),
    (
        "hh-step",
        "gpu",
        "events",
        "No read blocks, and the host waits for each one before it looks.",
    ),
    (
        "hh-step",
        "gpu",
        "none",
        "No read blocks, and the host looks at once. The race was not forced.",
    ),
)


def main(out: Path, gpu: str = "gpu") -> None:
    runs = []
    with Engine() as engine:
        for kind in ("cpu", gpu):
            limits_of(engine, choose_device(engine.devices(), kind))
        for kernel, kind, locking, what in RUNS:
            run = execute(
                engine,
                Spec.of(
                    kernel=kernel, device=gpu if kind == "gpu" else kind, locking=locking, **SIZES
                ),
            )
            device = run.plan.device
            where = (
                f"Recorded on {device.name} ({device.platform} {device.driver}, "
                f"{device.compute_units} compute units)."
            )
            runs.append(dataclasses.replace(run, notes=f"{where} {what}"))
            print(run.title, run.verdict, f"{run.timing.wall_ms:.1f} ms", run.findings[0].message)
        axes = {
            "items": [4**power for power in range(2, 9)],
            "device": list(dict.fromkeys(["cpu", gpu])),
        }
        specs = grid(Spec(kernel="hh-step", steps=100, record_mib=1), axes)
        sweep = run_sweep(
            engine,
            specs,
            name="How many neurons make the GPU win?",
            sampling=Sampling(budget_s=0.2),
        )
    save_bundle(out, Bundle(runs=tuple(runs), sweeps=(sweep,)), compress=True)
    print(f"{out.stat().st_size:,} bytes")
    if out.stat().st_size > LIMIT_BYTES or not any(run.verdict == "corrupt" for run in runs):
        sys.exit(
            "The example must be under 2 MB and hold a corrupt run. Change the sizes and record "
            "it again."
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
