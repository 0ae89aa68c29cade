"""The speed targets of the built-in kernels and of streaming, each beside its baseline.

python -m tests.benchmarks.kernels [cpu] [gpu] [projection]
"""

import ctypes
import itertools
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from clviz.engine.client import Engine
from clviz.model.device import choose_device
from clviz.model.spec import Spec
from clviz.model.units import duration, rate, size
from clviz.runs.limits import limits_of
from clviz.runs.running import execute
from clviz.studies.projection import overlap_ms, project, streamed_bytes

BLOCK = 152  # neurons that hh.c takes at a time
ROUNDS = 5


def run(engine, kernel, **choices):
    return execute(engine, Spec.of(kernel=kernel, **choices))


def show(what, figure, baseline, met):
    print(f"{what}: {figure}; {baseline}: {'met' if met else 'MISSED'}", flush=True)


def build_c(folder):
    flags = f"-O3 -march=native -ffast-math -fopenmp -fPIC -DMATH=3 -DSTRICT -DB={BLOCK}".split()
    subprocess.run(
        ["gcc", *flags, "-c", Path(__file__).with_name("hh.c"), "-o", "hh.o"],
        cwd=folder,
        check=True,
    )
    subprocess.run(
        ["gcc", "-shared", "-fopenmp", "hh.o", "-o", "hh.so", "-lm"], cwd=folder, check=True
    )
    return ctypes.CDLL(str(Path(folder) / "hh.so"))


def c_ms(library, items, steps, recorded):
    currents = np.resize(np.linspace(7, 20, items, dtype=np.float32), -(-items // BLOCK) * BLOCK)
    history = np.ones((steps, recorded), np.float32)
    times = []
    for _ in range(5):
        start = time.perf_counter()
        library.run(currents.ctypes, items, steps, recorded, history.ctypes)
        times.append((time.perf_counter() - start) * 1e3)
    return statistics.median(times)


def cpu(engine):
    """In turns, so that both see the same load.

    hh.c records V alone, and hh-tuned all four outputs.
    """
    items = 30_002
    steps = 1300
    with tempfile.TemporaryDirectory() as folder:
        library = build_c(folder)
        for record_mib, host_memory in ((6, "pinned"), (128, "pinned"), (128, "mapped")):
            choices = {
                "items": items,
                "steps": steps,
                "record_mib": record_mib,
                "host_memory": host_memory,
            }
            walls = []
            kernels = []
            theirs = []
            for _ in range(ROUNDS):
                tuned = run(engine, "hh-tuned", device="cpu", repeats=3, **choices)
                walls.append(tuned.timing.wall_ms)
                kernels.append(tuned.timing.phases_ms["kernel"])
                theirs.append(
                    c_ms(library, items, steps, recorded := tuned.plan.outputs["Vout"].recorded)
                )
            wall, kernel, baseline = map(statistics.median, (walls, kernels, theirs))
            show(
                f"hh-tuned, {items:,} x {steps:,}, {recorded:,} recorded, {host_memory} "
                f"({tuned.verdict})",
                f"wall {duration(wall)}, kernel {duration(kernel)}",
                f"hh.c {duration(baseline)}",
                wall <= baseline,
            )


def gpu(engine):
    large = run(engine, "hh-tuned", device="gpu", items=300_002, repeats=3)
    per_s = 300_002 * 13_000 / large.timing.phases_ms["kernel"] * 1e3
    figure = f"{rate(per_s, ' neuron-steps')} in the kernel, wall {duration(large.timing.wall_ms)}"
    show(f"hh-tuned, 300,002 x 13,000 ({large.verdict})", figure, "target 500 G", per_s >= 500e9)
    small = run(engine, "hh-tuned", device="gpu", repeats=5)
    figure = (
        f"wall {duration(small.timing.wall_ms)}, kernel "
        f"{duration(small.timing.phases_ms['kernel'])}"
    )
    show(
        f"hh-tuned, 302 x 13,000 ({small.verdict})", figure, "target 3 ms", small.timing.wall_ms < 3
    )
    bandwidth = limits_of(engine, large.plan.device, again=True).memory_bytes_per_s
    sizes = [
        items for items in (1 << 26, 1 << 28) if 4 * items <= large.plan.device.max_alloc_bytes
    ]
    for (kernel, params), items in itertools.product(
        (("square", {}), ("gather", {"coalesced": 1})), sizes
    ):
        result = run(
            engine, kernel, device="gpu", items=items, params=params, repeats=5, record_mib=8
        )
        per_s = result.plan.work_bytes / result.timing.phases_ms["kernel"] * 1e3
        figure = (
            f"{rate(per_s, 'B')}, {per_s / bandwidth:.0%} of the measured {rate(bandwidth, 'B')}"
        )
        show(
            f"{kernel}, {size(result.plan.work_bytes)} ({result.verdict})",
            figure,
            "target 85%",
            per_s >= 0.85 * bandwidth,
        )


def projection(engine):
    """On the default device. The measured run is already larger than the host's caches."""
    choices = {"params": {"region": 1 << 20}, "stream_mib": 24, "repeats": 5, "record_mib": 8}
    for host_memory in ("pageable", "pinned")[
        : 1 + (choose_device(engine.devices(), None).kind == "gpu")
    ]:
        for mode in ("serial", "double"):
            small, large = (
                run(
                    engine,
                    "gather",
                    items=items << 20,
                    stream=mode,
                    host_memory=host_memory,
                    **choices,
                )
                for items in (12, 120)
            )
            projected = project(small, streamed_bytes(large)).wall_ms
            real = large.timing.wall_ms
            show(
                f"gather, {mode}, {host_memory}, {size(streamed_bytes(small))} to "
                f"{size(streamed_bytes(large))} ({large.verdict}, overlap "
                f"{duration(overlap_ms(large.events))})",
                f"projected {duration(projected)}, measured {duration(real)}, "
                f"{projected / real - 1:+.0%}",
                "target 25%",
                abs(projected / real - 1) <= 0.25,
            )


def main():
    parts = {"cpu": cpu, "gpu": gpu, "projection": projection}
    with Engine() as engine:
        kinds = {device.kind for device in engine.devices()}
        print(", ".join(device.label for device in engine.devices() if device.kind != "simulator"))
        for name in sys.argv[1:] or [name for name in parts if name in kinds | {"projection"}]:
            parts[name](engine)


if __name__ == "__main__":
    main()
