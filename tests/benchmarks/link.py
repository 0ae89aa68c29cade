"""Times over a slow link, beside local ones: python -m tests.benchmarks.link [DEVICE] [ROUNDS]

The link is this file, run as a `--via`: it holds each block back by 50 ms in each direction, and
may limit the rate.
"""

import os
import queue
import subprocess
import sys
import threading
import time

DELAY_S = 0.05


def carry(source, target, bytes_per_s):
    """With room for about a megabyte on the way, as ssh has."""
    on_the_way = queue.Queue(16)

    def deliver():
        while (parcel := on_the_way.get())[1]:
            due_s, block = parcel
            time.sleep(max(0, due_s - time.monotonic()) + len(block) / bytes_per_s)
            target.write(block)
            target.flush()
        target.close()

    delivery = threading.Thread(target=deliver, daemon=True)
    delivery.start()
    while block := os.read(source.fileno(), 1 << 16):
        on_the_way.put((time.monotonic() + DELAY_S, block))
    on_the_way.put((0, b""))
    delivery.join()


def be_the_link(bytes_per_s, command):
    far = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    upwards = (sys.stdin.buffer, far.stdin, bytes_per_s)
    threading.Thread(target=carry, args=upwards, daemon=True).start()
    carry(far.stdout, sys.stdout.buffer, bytes_per_s)


def main(wanted=None, rounds=9):
    import numpy as np

    from clviz.engine.client import Engine
    from clviz.model.machine import HERE, Machine
    from clviz.model.spec import Spec
    from clviz.runs.running import execute

    def link(bytes_per_s):
        return Machine(via=(sys.executable, __file__, "link", str(bytes_per_s)))

    machines = {"local": HERE, "50 ms": link(1e9), "50 ms, 2 MB/s": link(2e6)}
    specs = [
        Spec(kernel="hh-step", steps=2000, device=wanted, reference="off"),
        Spec(kernel="hh-loop", steps=2000, items=1024, device=wanted, reference="off"),
    ]
    for spec in specs:
        times_ms = {name: [] for name in machines}
        frames = {}
        for _ in range(int(rounds)):
            for name, machine in machines.items():  # afresh: speed differs between processes
                shown = []
                with Engine(machines=[machine]) as engine:
                    run = execute(engine, spec, watcher=shown.append, live=True)
                times_ms[name].append((run.timing.program_ms, run.timing.wall_ms))
                frames[name] = sum(each.run is not None for each in shown)
                assert run.steps_done == spec.steps
        print(f"{spec.kernel} on {run.plan.device.short_name}, live: medians of {rounds}")
        local_ms = np.median(times_ms["local"], axis=0)
        for name, each in times_ms.items():
            median_ms = np.median(each, axis=0)
            unprofiled, profiled = median_ms / local_ms
            print(
                f"  {name:14} {median_ms[0]:.1f} ms: {unprofiled:.2f} times the local one (target "
                f"1.05), {profiled:.2f} profiled; {frames[name]} live frames"
            )


if __name__ == "__main__":
    if sys.argv[1:2] == ["link"]:
        be_the_link(float(sys.argv[2]), sys.argv[3:])
    else:
        main(*sys.argv[1:])
