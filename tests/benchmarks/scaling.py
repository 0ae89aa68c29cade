"""Ten times the work should cost at most ten times the time.

python -m tests.benchmarks.scaling [DEVICE]
"""

import sys
import time

from clviz.engine.client import Engine
from clviz.model.spec import Spec
from clviz.runs.running import execute

CASES = (
    ("hh-step", "steps", {"items": 302, "steps": 1300}),
    ("hh-loop", "steps", {"items": 302, "steps": 1300}),
    ("hh-loop", "items", {"items": 302, "steps": 1300}),
    ("square", "items", {"items": 500_000}),
)


def main(device=None):
    with Engine() as engine:

        def seconds(spec):
            """The whole call, verdict included, with the reference cached: the best of three."""
            times = []
            for _ in range(3):
                start = time.perf_counter()
                run = execute(engine, spec)
                times.append(time.perf_counter() - start)
            return min(times), sum(record.nbytes for record in run.records.values()) / 2**20

        for kernel, grown, sizes in CASES:
            spec = Spec(kernel=kernel, device=device, repeats=1, **sizes)
            small, _ = seconds(spec)
            large, mib = seconds(spec.but(**{grown: 10 * sizes[grown]}))
            print(
                f"{kernel}, 10 times the {grown}: {small:.3f} s to {large:.3f} s, "
                f"{large / small:.1f} times (target 10); recorded {mib:.0f} MiB (budget 128)"
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
