"""The library beside threads, forks and multiprocessing."""

import os
import subprocess
import sys

import pytest

import clviz

SCRIPT = """
import multiprocessing, os, sys, threading, time
import clviz

def verdict(items):
    return clviz.run("square", device="cpu", items=items).verdict

def busy():
    while not done.is_set():
        verdicts.append(clviz.run("hh-step", device="cpu", steps=300).verdict)

done = threading.Event()
verdicts = []
threads = [threading.Thread(target=busy) for _ in range(2)]
for thread in threads:
    thread.start()
time.sleep(0.05)  # they are importing
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(*pool.map(verdict, [64]), flush=True)
if not (pid := os.fork()):
    print(verdict(128), flush=True)
    sys.exit(0)  # as a script ends, with every finalizer
print(os.waitpid(pid, 0)[1])
done.set()
for thread in threads:
    thread.join()
print(*set(verdicts))
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system has no fork")
def test_a_fork_works_while_other_threads_are_running_kernels():
    command = [sys.executable, "-W", "ignore::DeprecationWarning", "-c", SCRIPT]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (done.stdout.split(), done.stderr) == (["ok", "ok", "0", "ok"], "")


def test_measuring_from_a_callback_is_refused_and_does_not_hang():
    with pytest.raises(clviz.InputError, match="inside its own callback"):
        clviz.sweep("square", device="cpu", items=[64, 128], progress=lambda _: clviz.run("square"))
