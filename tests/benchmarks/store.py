"""Saving and opening a run, beside plain NumPy on the same arrays.

python -m tests.benchmarks.store [FOLDER]
"""

import os
import statistics
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path

import numpy as np

from clviz.engine.client import Engine
from clviz.model.run import Run
from clviz.model.spec import Spec
from clviz.runs.running import execute
from clviz.store.bundle import Bundle
from clviz.store.run_file import load_bundle, save_bundle

REPEATS = 3
MB = 1e6


def measured(action: Callable[[], object]) -> str:
    """Memory is traced in a call of its own, since tracing costs time."""
    times_s = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        action()
        times_s.append(time.perf_counter() - start)
    tracemalloc.start()
    action()
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{statistics.median(times_s):6.2f} s, {peak_bytes / MB:6,.0f} MB more memory"


def compare(run: Run, folder: Path) -> None:
    arrays = [run.events.rows, *run.records.values(), *run.expected.values(), *run.damage.values()]
    ours = folder / "run.clviz"
    plain = folder / "run.npz"

    def save_plain() -> None:
        with plain.open("wb") as file:
            np.savez(file, *arrays)
            file.flush()
            os.fsync(file.fileno())

    def open_plain() -> object:
        with np.load(plain) as stored:
            return dict(stored)

    held = sum(array.nbytes for array in arrays) / MB
    print(f"{run.settings}: {run.verdict}, {len(run.events):,} events, {held:,.0f} MB of arrays")
    print("  save           ", measured(lambda: save_bundle(ours, Bundle(runs=(run,)))))
    print("  savez and fsync", measured(save_plain))
    print("  open           ", measured(lambda: load_bundle(ours)))
    print("  numpy.load     ", measured(open_plain))
    print(f"  the file is {ours.stat().st_size / MB:,.0f} MB")


def main() -> None:
    spec = Spec(kernel="hh-step", device="cpu", locking="none", warmup=0, record_mib=1024)
    with (
        Engine() as engine,
        tempfile.TemporaryDirectory(dir=sys.argv[1] if sys.argv[1:] else None) as folder,
    ):
        for steps in (13_000, 130_000):
            # The device is its own reference, because the Python one stops at 100,000 steps.
            compare(execute(engine, spec.but(steps=steps, reference="cpu")), Path(folder))


if __name__ == "__main__":
    main()
