"""How often a comparison cries wolf, and how often it finds a true change.

python -m tests.benchmarks.comparisons [DEVICE] [RUNS] [BURNERS]

Each run has a process of its own, as two saved runs have. Burners are other programs, which
compute in bursts.
"""

import collections
import contextlib
import itertools
import subprocess
import sys

from clviz.engine.client import Engine
from clviz.model.spec import Spec
from clviz.runs.running import execute
from clviz.sweeps.comparison import compare_runs

# Each kernel, and the setting that its work is in proportion to.
CASES = {"hh-step": ("steps", 1000), "hh-loop": ("steps", 5000), "square-heavy": ("items", 500_000)}
BURNER = """
import random, time
while True:
    until = time.monotonic() + random.uniform(0.1, 2)
    while time.monotonic() < until:
        pass
    time.sleep(random.uniform(0, 1))
"""


@contextlib.contextmanager
def burning(count):
    burners = [subprocess.Popen([sys.executable, "-c", BURNER]) for _ in range(count)]
    try:
        yield
    finally:
        for burner in burners:
            burner.kill()
            burner.wait()


def measured(device, runs):
    """By kernel and by how much work it does."""
    found = collections.defaultdict(list)
    for _, work in itertools.product(range(runs), (1.0, 1.2)):
        with Engine() as engine:
            for kernel, (setting, size) in CASES.items():
                spec = Spec(kernel=kernel, device=device, reference="off", repeats=7)
                run = execute(engine, spec.but(**{setting: round(size * work)}))
                found[kernel, work].append(run.without_traces())
    return found


def changes(pairs):
    return collections.Counter(compare_runs(a, b, with_outputs=False).change for a, b in pairs)


def main(device=None, runs=8, burners=0):
    with burning(int(burners)):
        found = measured(device, int(runs))
    for kernel in CASES:
        usual = found[kernel, 1.0]
        more = found[kernel, 1.2]
        same = changes(itertools.combinations(usual, 2)) + changes(itertools.combinations(more, 2))
        changed = changes(itertools.product(usual, more))
        wolves = same["faster"] + same["slower"]
        print(
            f"  {kernel}: {wolves} of {same.total()} identical pairs called faster or slower "
            f"(target 2%); 20% more work found in {changed['slower']} of {changed.total()} "
            "(target 90%, with no burner)"
        )
    return found


if __name__ == "__main__":
    main(*sys.argv[1:])
