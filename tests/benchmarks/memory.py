"""Peak host memory of a large run, both processes together.

python -m tests.benchmarks.memory [DEVICE] [ITEMS]
"""

import contextlib
import json
import subprocess
import sys
import time

import psutil


def main(device="gpu", items="300002"):
    command = [
        sys.executable,
        "-m",
        "clviz",
        "run",
        "hh-loop",
        "--device",
        device,
        "--items",
        items,
        "--json",
    ]
    process = psutil.Popen(command, stdout=subprocess.PIPE)
    peak = 0
    while process.poll() is None:
        with contextlib.suppress(psutil.Error):
            peak = max(
                peak,
                sum(
                    each.memory_info().rss for each in (process, *process.children(recursive=True))
                ),
            )
        time.sleep(0.01)
    run = json.load(process.stdout)
    print(f"{run['device']['name']}: hh-loop, {int(items):,} items, 13,000 steps: {run['verdict']}")
    print(
        f"  wall {run['wall_ms']:.0f} ms, kernel {run['phases_ms']['kernel']:.0f} ms. "
        f"{run['checked']}"
    )
    print(
        f"  peak {peak / 1e9:.2f} GB (target 1); the whole history would be "
        f"{int(items) * 13000 * 16 / 1e9:.1f} GB"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
