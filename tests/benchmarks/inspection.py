"""How long an inspection takes: python -m tests.benchmarks.inspection

Each is a whole `clviz inspect` command on the CPU, first with nothing compiled and then again.
"""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from clviz.checks.simulator.driver import find_oclgrind
from clviz.engine.client import Engine
from clviz.reader.library import built_ins

SLOW = Path(__file__).parents[1] / "data" / "slow"
TARGET_S = 3
MILLION = {
    "square": ["square", "--items", "1000000"],
    "bank_conflict": [SLOW / "bank_conflict.bad.cl", "--items", "1048576", "--work-group", "32x32"],
    "double_literals": [SLOW / "double_literals.bad.cl", "--items", "1000000"],
}
MILLION_TARGET = "5 s and 1,024 MiB"
OCLGRIND_LIMIT_S = 120


def timed(words, environment=None):
    """Seconds, and the most memory that the command and its children held together, in MiB."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "clviz", *map(str, words)]
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, env=os.environ | (environment or {}))
    most_bytes = 0
    while process.poll() is None:
        with contextlib.suppress(psutil.Error):
            family = [process, *process.children()]
            most_bytes = max(most_bytes, sum(one.memory_info().rss for one in family))
        time.sleep(0.05)
    if process.returncode > 1:
        return float("inf"), 0
    return time.perf_counter() - start, most_bytes >> 20


def first_and_again(words):
    with tempfile.TemporaryDirectory() as cache:
        command = ["inspect", *words, "--device", "cpu", "--model", "nvidia"]
        return [timed(command, {"POCL_CACHE_DIR": cache}) for _ in range(2)]


def built_in_kernels():
    times_s = []
    for name in built_ins():
        (first_s, _), (again_s, _) = first_and_again([name])
        times_s.append((first_s, again_s))
        print(f"{name:18} {first_s:4.1f} s at first, {again_s:4.1f} s again", flush=True)
    for label, column in zip(("At first", "Again"), zip(*times_s, strict=True), strict=True):
        within = sum(each <= TARGET_S for each in column)
        print(f"{label}, {within} of {len(column)} take at most {TARGET_S} s.")


def million_items():
    with Engine() as engine:
        simulator = find_oclgrind(engine.devices())
    for name, words in MILLION.items():
        (first_s, mib), (again_s, _) = first_and_again(words)
        print(f"{name}: {first_s:.1f} s at first, {again_s:.1f} s again, {mib} MiB", end="")
        print(f"; the target is {MILLION_TARGET}", flush=True)
        if simulator is not None:
            once = ["--repeats", 1, "--warmup", 0, "--reference", "off", "--unprofiled", "off"]
            command = ["run", *words, *once, "--device", "oclgrind", "--timeout", OCLGRIND_LIMIT_S]
            checks = {"OCLGRIND_DATA_RACES": "1", "OCLGRIND_UNINITIALIZED": "1"}
            plain_s, _ = timed(command, dict(simulator))
            checked_s, _ = timed(command, dict(simulator) | checks)
            print(f"  Oclgrind: {plain_s:.1f} s, and {checked_s:.1f} s with its checks", flush=True)


if __name__ == "__main__":
    built_in_kernels()
    million_items()
