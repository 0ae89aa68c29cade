"""clviz's two passes beside a plain C host: python -m tests.benchmarks.true_times [DEVICE] [ROUNDS]

It needs OpenCL's headers: the system's, or the CUDA toolkit's. On NVIDIA, start it with
`taskset -c 0-3`: docs/performance.md says why.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyopencl

from clviz.captures.environment import with_a_driver
from clviz.engine.client import Engine
from clviz.engine.native import compiler
from clviz.model.device import choose_device
from clviz.model.spec import Spec
from clviz.runs.running import execute

HERE = Path(__file__).parent
ROWS = [
    (memory, locking) for memory in ("pageable", "pinned") for locking in ("all", "vout", "none")
]


def built_host(folder):
    """With the loader that pyopencl has, so that both find the same drivers."""
    loader = next(Path(pyopencl.__file__).parent.glob(".libs/libOpenCL*"), None)
    linking = [str(loader), f"-Wl,-rpath,{loader.parent}"] if loader else ["-lOpenCL"]
    host = Path(folder, "plain_host")
    source = HERE / "plain_host.c"
    command = [*compiler(), "-O2", "-I/usr/local/cuda/include", source, "-o", host, *linking]
    subprocess.run(command, check=True)
    return host


def printed_by(command):
    """Of a host that runs without clviz, on the driver that a capture would give it."""
    environment = with_a_driver(dict(os.environ), Path(command[0]).parent)
    return subprocess.check_output(command, env=environment, text=True)


def plain_ms(host, device, memory, locking, mode, steps):
    kernels = HERE.parents[1] / "kernels/hh"
    command = [host, kernels, device.kind, locking, memory, mode, "302", str(steps)]
    return float(printed_by(command).split()[0])


def main(wanted=None, rounds=5, steps=13_000):
    """They take turns, in fresh processes: a driver's speed differs from one to the next."""
    with Engine() as engine:
        device = choose_device(engine.devices(), wanted)
    spec = Spec(kernel="hh-step", device=device.key, reference="off", steps=int(steps))
    times_ms = {row: [] for row in ROWS}
    with tempfile.TemporaryDirectory() as folder:
        host = built_host(folder)
        for _ in range(int(rounds)):
            with Engine() as engine:
                for memory, locking in ROWS:
                    timing = execute(engine, spec.but(host_memory=memory, locking=locking)).timing
                    plain, profiled = (
                        plain_ms(host, device, memory, locking, mode, steps)
                        for mode in ("plain", "profiled")
                    )
                    both = (timing.unprofiled_ms, plain, timing.wall_ms, profiled)
                    times_ms[memory, locking].append(both)
    print(f"{device.label}: hh-step, 302 items, {spec.steps:,} steps; median (range) of {rounds}")
    for (memory, locking), each in times_ms.items():
        columns = np.transpose(each)
        shown = [f"{np.median(ms):.0f} ms ({ms.min():.0f} to {ms.max():.0f})" for ms in columns]
        medians = np.median(each, axis=0)
        print(f"  {memory}, {locking}")
        for name, at in (("unprofiled", 0), ("profiled", 2)):
            ratio = medians[at] / medians[at + 1]
            print(f"    {name:10} {shown[at]}, C {shown[at + 1]}: {ratio:.2f} times (target 1.10)")


if __name__ == "__main__":
    main(*sys.argv[1:])
