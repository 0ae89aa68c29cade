"""Times and checks each legal point of the matrix product once, and writes a row for each:

    python -m tests.benchmarks.matmul.measure times.csv

Building is most of the work, so many processes build. Only one at a time uses the device.
"""

import csv
import itertools
import multiprocessing
import os
import statistics
import sys
from pathlib import Path

from clviz.engine.client import Engine
from clviz.engine.method import Method
from clviz.model.errors import ClvizError
from clviz.model.expression import evaluate
from clviz.model.spec import Spec
from clviz.reader.load import load_program
from clviz.runs.checking import Checker
from clviz.runs.measuring import Repeat
from clviz.runs.preparing import prepare
from clviz.runs.repeats import Repeats

FOLDER = Path(__file__).parent
SETTINGS = {
    "GX": [4, 8, 16, 32],
    "GY": [4, 8, 16, 32],
    "WX": [1, 2, 4, 8],
    "WY": [1, 2, 4, 8],
    "DEPTH": [8, 16, 32],
    "PAD": [0, 1],
    "APART": [0, 1],
}
WHERE = ["64 <= GX * GY <= 512", "GX * GY * WX * WY <= 8192"]
REPEATS = 3


def legal_points():
    every = (dict(zip(SETTINGS, one, strict=True)) for one in itertools.product(*SETTINGS.values()))
    return [point for point in every if all(evaluate(test, point, "where") for test in WHERE)]


def measured(engine, checker, program, spec, device):
    prepared = prepare(engine, program, spec)
    repeats = Repeats(prepared, checker, Method(outputs="new"), "kernel")
    whole = repeats.next_repeat(keeping=False)
    alone = [Repeat(prepared, Method(timed="kernels")) for _ in range(REPEATS)]
    with device:
        for repeat in (whole, *alone):
            repeat.take(engine)
    repeats.add(whole)
    times_ms = [repeat.measurement.kernel_ns / 1e6 for repeat in alone]
    return repeats.result().verdict, statistics.median(times_ms)


def work(points, device, rows):
    program, spec = load_program(Spec(kernel=str(FOLDER / "matmul.toml"), unprofiled="off"))
    with Engine() as engine:
        checker = Checker(engine, allow_python=True)
        for point in iter(points.get, None):
            try:
                outcome = measured(engine, checker, program, spec.but(defines=point), device)
            except ClvizError as error:
                outcome = error.code, ""
            rows.put([*point.values(), *outcome])


def main():
    context = multiprocessing.get_context("spawn")
    legal = legal_points()
    points = context.Queue()
    rows = context.Queue()
    device = context.Lock()
    count = len(os.sched_getaffinity(0))
    for point in [*legal, *[None] * count]:
        points.put(point)
    for _ in range(count):
        context.Process(target=work, args=(points, device, rows)).start()
    with Path(sys.argv[1]).open("w", newline="", buffering=1) as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow([*SETTINGS, "verdict", "kernel_ms"])
        for _ in legal:
            writer.writerow(rows.get())


if __name__ == "__main__":
    main()
