"""How near a search comes to the best, replaying a matrix product's times over 20 seeds.

    python -m tests.benchmarks.matmul.measure times.csv
    python -m tests.benchmarks.tuning times.csv [PYTHON]

matmul/h200.csv is such a file. PYTHON is one that has Kernel Tuner, whose strategies then get the
same times and the same budget.
"""

import csv
import json
import math
import statistics
import subprocess
import sys
from pathlib import Path

from clviz.model.spec import Spec
from clviz.sweeps.tuning.searching import Search
from clviz.sweeps.tuning.space import Space
from tests.benchmarks.matmul.measure import SETTINGS, WHERE

SEEDS = 20
BUDGET_SHARE = 0.1
TARGET = 1.05


def measured_ms(path):
    with path.open() as file:
        return {
            tuple(int(row[name]) for name in SETTINGS): (
                float(row["kernel_ms"]) if row["verdict"] == "ok" else math.inf
            )
            for row in csv.DictReader(file)
        }


def replayed(times_ms, seed, trials):
    """The times that one search meets, in order."""
    space = Space(Spec(kernel=""), {f"defines.{name}": v for name, v in SETTINGS.items()}, WHERE)
    search = Search(space, seed)
    for _ in range(trials):
        position = search.propose()
        point = tuple(values[at] for values, at in zip(SETTINGS.values(), position, strict=True))
        search.tell(position, times_ms[point])
        yield times_ms[point]


def report(name, searches, best_ms):
    ratios = [min(met) / best_ms for met in searches]
    halfway = statistics.median(min(met[: len(met) // 2]) / best_ms for met in searches)
    print(
        f"{name:28} median {statistics.median(ratios):.3f}, mean {statistics.mean(ratios):.3f}, "
        f"worst {max(ratios):.3f}; median after half the budget {halfway:.3f}",
        flush=True,
    )


def main():
    times_ms = measured_ms(Path(sys.argv[1]))
    trials = round(BUDGET_SHARE * len(times_ms))
    best_ms = min(times_ms.values())
    print(f"{trials} of {len(times_ms):,} points. Times over the best; the target is {TARGET}.")
    report("clviz", [list(replayed(times_ms, seed, trials)) for seed in range(SEEDS)], best_ms)
    if sys.argv[2:]:
        request = {"settings": SETTINGS, "where": WHERE, "trials": trials, "seeds": SEEDS}
        request["times_ms"] = list(times_ms.items())
        command = [sys.argv[2], Path(__file__).with_name("tuning_rival.py")]
        answer = subprocess.check_output(command, input=json.dumps(request), text=True)
        for strategy, searches in json.loads(answer).items():
            report(f"Kernel Tuner, {strategy}", searches, best_ms)


if __name__ == "__main__":
    main()
