"""The whole battery on every known kernel: is each verdict right, and how long does a check take?

Run by hand: python -m tests.benchmarks.check
"""

import os
import statistics
import sys
import tempfile
import time

from clviz.checks.battery import check_kernel
from clviz.engine.client import Engine
from clviz.model.spec import Spec
from clviz.reader.library import built_ins
from tests.checks.kernels import LEGITIMATE, PAIRS, SAMPLES, accusations, path_of

TARGET_S = 10


def main() -> int:
    faulty = {str(path_of(name, "bad")): [fault] for name, fault in (SAMPLES | PAIRS).items()}
    sound = [
        *(path_of(name, "good") for name in (*SAMPLES, "native_precision", *PAIRS)),
        *LEGITIMATE,
    ]
    sound += [name for name in built_ins() if not name.endswith("-bad")]
    times_s = []
    wrong = 0
    with tempfile.TemporaryDirectory() as cache:
        os.environ["POCL_CACHE_DIR"] = cache  # as on a first check
        for kernel, expected in (faulty | {str(kernel): [] for kernel in sound}).items():
            start = time.perf_counter()
            with Engine() as engine:
                report = check_kernel(engine, Spec(kernel=kernel))
            times_s.append(time.perf_counter() - start)
            wrong += (miss := accusations(report) != expected)
            print(
                f"{times_s[-1]:5.1f} s  {'WRONG' if miss else 'right'}  {report.program.name}: "
                f"{report.headline}"
            )
    print(f"{len(faulty)} faulty and {len(sound)} sound kernels, {wrong} judged wrongly.")
    print(
        f"Median {statistics.median(times_s):.1f} s, longest {max(times_s):.1f} s; the target is "
        f"{TARGET_S} s."
    )
    return int(bool(wrong))


if __name__ == "__main__":
    sys.exit(main())
