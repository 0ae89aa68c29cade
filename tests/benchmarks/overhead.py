"""What measuring and checking cost: python -m tests.benchmarks.overhead [DEVICE] [ROUNDS] [STEPS]"""

import os
import statistics
import sys
import tempfile
import time

from clviz.analysis.verdict import judge
from clviz.engine.client import Engine
from clviz.jobs.preparing import prepare
from clviz.jobs.references import expected_for
from clviz.jobs.running import execute
from clviz.model.device import choose_device
from clviz.model.spec import LOCKING_MODES, Spec
from clviz.reader.load import load_program
from tests.benchmarks.plain import PlainLoop


def timed(function):
    start = time.perf_counter()
    return function(), time.perf_counter() - start


def main(wanted=None, rounds=9, steps=13000):
    with Engine() as engine, tempfile.TemporaryDirectory() as cache:
        device = choose_device(engine.devices(), wanted)
        plain, spec = PlainLoop(device.name), Spec(kernel="hh-step", device=device.key, reference="off")
        print(f"{device.label}: hh-step, 302 items, {int(steps):,} steps; medians of {rounds} alternating runs")
        for locking in LOCKING_MODES:
            ours, theirs = [], []
            for _ in range(int(rounds)):
                theirs.append(plain.wall_ms(int(steps), locking))
                ours.append(execute(engine, spec.but(locking=locking, steps=steps)).timing.wall_ms)
            a, b = statistics.median(ours), statistics.median(theirs)
            print(f"  {locking:6} clviz {a:6.0f} ms, plain pyopencl {b:6.0f} ms: {a / b:.2f} times (target 1.05)")

        os.environ["XDG_CACHE_HOME"] = cache
        prepared = prepare(engine, *load_program(spec.but(reference="auto")))
        expected, reference_s = timed(lambda: expected_for(engine, prepared))
        for locking in ("all", "none"):
            run = execute(engine, spec.but(locking=locking))
            run, check_s = timed(lambda run=run: judge(run, expected))
            print(
                f"  checking a 13,000-step run that is {run.verdict}: {reference_s + check_s:.2f} s the first time (target 2), "
                f"{check_s:.2f} s with the reference cached (target 0.3)"
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
