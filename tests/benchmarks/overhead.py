"""What measuring and checking cost.

python -m tests.benchmarks.overhead [DEVICE] [ROUNDS] [STEPS]
"""

import multiprocessing
import os
import sys
import tempfile
import time

import numpy as np

from clviz.analysis.outputs.verdict import judge
from clviz.engine.client import Engine
from clviz.model.device import choose_device
from clviz.model.spec import LOCKING_MODES, Spec
from clviz.reader.load import load_program
from clviz.runs.preparing import prepare
from clviz.runs.references import expected_for
from clviz.runs.running import execute
from tests.benchmarks.plain import PlainLoop


def timed(function):
    start = time.perf_counter()
    return function(), time.perf_counter() - start


def plain_walls(device_name, steps):
    loop = PlainLoop(device_name)
    return [loop.wall_ms(steps, locking) for locking in LOCKING_MODES]


def overhead(spec, device, rounds):
    """Each side gets a new process in every round.

    A driver's speed can differ by half from one process to the next.
    """
    ours = []
    theirs = []
    for _ in range(rounds):
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            theirs.append(pool.apply(plain_walls, (device.name, spec.steps)))
        with Engine() as engine:
            ours.append(
                [
                    execute(engine, spec.but(locking=locking)).timing.wall_ms
                    for locking in LOCKING_MODES
                ]
            )
    print(
        f"{device.label}: hh-step, 302 items, {spec.steps:,} steps; median (range) of {rounds} "
        "alternating runs"
    )
    for locking, a, b in zip(LOCKING_MODES, np.transpose(ours), np.transpose(theirs), strict=True):
        ratio = np.median(a) / np.median(b)
        shown = [f"{np.median(ms):.0f} ms ({ms.min():.0f} to {ms.max():.0f})" for ms in (a, b)]
        print(
            f"  {locking:6} {shown[0]}, plain pyopencl {shown[1]}: {ratio:.2f} times (target 1.05)"
        )


def main(wanted=None, rounds=9, steps=6500):
    with Engine() as engine:
        device = choose_device(engine.devices(), wanted)
    spec = Spec(kernel="hh-step", device=device.key, reference="off")
    overhead(spec.but(steps=int(steps)), device, int(rounds))
    with Engine() as engine, tempfile.TemporaryDirectory() as cache:
        os.environ["XDG_CACHE_HOME"] = cache
        prepared = prepare(engine, *load_program(spec.but(reference="auto")))
        expected, reference_s = timed(lambda: expected_for(engine, prepared))
        for locking in ("all", "none"):
            run = execute(engine, spec.but(locking=locking))
            run, check_s = timed(lambda run=run: judge(run, expected))
            print(
                f"  checking 302 x 13,000, {run.verdict}: {reference_s + check_s:.2f} s at first "
                f"(target 2), {check_s:.2f} s with the reference cached (target 0.3)"
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
