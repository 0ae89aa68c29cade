"""Every benchmark, each figure beside its baseline: python -m tests.benchmarks [NAME ...]

Each runs in a process of its own, on the default device. Keep the machine quiet meanwhile.
`bare_kernels`, `counters` and `tuning` need other programs, so each is run by itself, as its own
docstring says.
"""

import os
import subprocess
import sys

from clviz.engine.client import Engine

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
with Engine() as engine:
    HAS_GPU = any(device.kind == "gpu" for device in engine.devices())

BENCHMARKS = {
    "start_up": [],
    "true_times": [],
    "comparisons": [],
    "gains": [],
    "overhead": [],
    "capture": [],
    "link": [],
    "window": [],
    "scaling": [],
    "memory": ["gpu"] if HAS_GPU else ["cpu", "10002"],
    "drawing": [],
    "pictures": [],
    "reading": [],
    "timeline": [],
    "present": [],
    "store": [],
    "sweep": ["large"],
    "limits": [],
    "kernels": [],
    "check": [],
    "guessing": [],
    "inspection": [],
}

if unknown := set(sys.argv[1:]) - set(BENCHMARKS):
    sys.exit(
        f"There is no benchmark called {', '.join(unknown)}. Choose from: {', '.join(BENCHMARKS)}."
    )
failed = []
for name in sys.argv[1:] or BENCHMARKS:
    print(f"\n== {name}", flush=True)
    if subprocess.run(
        [sys.executable, "-m", f"tests.benchmarks.{name}", *BENCHMARKS[name]]
    ).returncode:
        failed.append(name)
sys.exit(f"These did not finish: {', '.join(failed)}" if failed else 0)
