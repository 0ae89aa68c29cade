"""Tries a device once: can it build, can it launch wide vectors, and does its timer run?

A driver that fails may take its process with it, so each trial has one of its own. Its answer is
kept on disk for as long as the driver and the machine stay the same.
"""

import contextlib
import hashlib
import json
import os
import platform
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyopencl as cl

from clviz.engine.diagnostics import lacks_a_linker
from clviz.engine.pocl_cache import explain_no_room
from clviz.model.device import Device
from clviz.model.errors import InputError
from clviz.model.paths import atomic_write, cache_dir

PATIENCE_S = 30
PAUSE_S = 0.02
# A compiler that misjudges the processor goes wrong only on its widest vectors.
SOURCE = "kernel void trial(global float16 *x) { x[get_global_id(0)] = exp(x[get_global_id(0)]); }"
_START = (
    "import sys; sys.path.append(sys.argv[1]); "
    "from clviz.engine.child.trial import main; main(sys.argv[2])"
)
_MARK = "clviz-trial:"  # a driver may print too
_NO_BUILD = (
    cl.status_code.BUILD_PROGRAM_FAILURE,
    cl.status_code.COMPILER_NOT_AVAILABLE,
    cl.status_code.INVALID_BUILD_OPTIONS,
)


def tried(devices: Sequence[Device]) -> list[Device]:
    """Twins share one trial, and a simulator needs none."""
    real = {
        _record_of(device): device for device in reversed(devices) if device.kind != "simulator"
    }
    facts = {path: _recalled(path) for path in real}
    trials = {path: _begin(real[path]) for path in real if facts[path] is None}
    deadline = time.monotonic() + PATIENCE_S
    for path, process in trials.items():
        facts[path], is_certain = _outcome(process, real[path], deadline)
        if is_certain:
            _remember(path, facts[path])
    return [device.model_copy(update=facts.get(_record_of(device))) for device in devices]


def _record_of(device: Device) -> Path:
    settings = sorted(item for item in os.environ.items() if item[0].startswith("POCL_EXTRA"))
    identity = [platform.node(), device.name, device.driver, device.version, SOURCE, settings]
    digest = hashlib.sha256(json.dumps(identity).encode()).hexdigest()
    return cache_dir() / "trials" / f"{digest[:24]}.json"


def _recalled(path: Path) -> dict[str, Any] | None:
    with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
        facts = json.loads(path.read_bytes())
        if facts["fault"] in (None, "build", "vectors"):
            return {"fault": facts["fault"], "timer_works": bool(facts["timer_works"])}
    return None


def _remember(path: Path, facts: object) -> None:
    with contextlib.suppress(OSError, InputError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(path, durable=False) as file:
            file.write(json.dumps(facts).encode())


def _begin(device: Device) -> subprocess.Popen[bytes]:
    root = str(Path(__file__).resolve().parents[3])
    command = [sys.executable, "-P", "-c", _START, root, device.key]
    return subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )


def _outcome(
    process: subprocess.Popen[bytes], device: Device, deadline: float
) -> tuple[dict[str, Any], bool]:
    """Also whether it is sure to be the same next time. A doubt counts for the device."""
    is_late = False
    try:
        printed, _ = process.communicate(timeout=max(1.0, deadline - time.monotonic()))
    except subprocess.TimeoutExpired:
        is_late = True
        process.kill()
        printed, _ = process.communicate()
    log = printed.decode(errors="replace")
    said = {line.strip().removeprefix(_MARK) for line in log.splitlines() if line.startswith(_MARK)}
    facts: dict[str, Any] = {"fault": None, "timer_works": "timer is stuck" not in said}
    if "launched" in said:
        return facts, True
    if is_late or lacks_a_linker(log) or explain_no_room(os.environ):  # each has its own message
        return facts, False
    if "no build" in said:
        return facts | {"fault": "build"}, True
    if (
        "built" in said
        and device.kind == "cpu"
        and "refused" not in said
        and process.returncode != -9
    ):
        return facts | {"fault": "vectors"}, True
    return facts, False


def _say(word: str) -> None:
    print(f"\n{_MARK}{word}", flush=True)


def _timer_works(queue: cl.CommandQueue, buffer: cl.Buffer, host: Any) -> bool:
    """Across a pause, the device's clock must move about as far as the host's."""
    began_ns = time.perf_counter_ns()
    first = cl.enqueue_copy(queue, buffer, host)
    first.wait()
    time.sleep(PAUSE_S)
    second = cl.enqueue_copy(queue, buffer, host)
    second.wait()
    host_ns = time.perf_counter_ns() - began_ns
    try:
        return bool(PAUSE_S * 1e9 / 4 <= second.profile.end - first.profile.end <= host_ns * 4)
    except cl.Error:
        return False


def main(key: str) -> None:
    from clviz.engine.child.devices import open_device

    try:
        _, context, queue = open_device(key)
        host = np.zeros(64, np.float32)
        buffer = cl.Buffer(context, cl.mem_flags.READ_WRITE, host.nbytes)
        if not any(_timer_works(queue, buffer, host) for _ in range(2)):
            _say("timer is stuck")
        program = cl.Program(context, SOURCE).build()
        _say("built")
        program.trial(queue, (4,), (1,), buffer)
        cl.enqueue_copy(queue, host, buffer)
        _say("launched" if np.allclose(host, 1) else "wrong")
    except cl.Error as error:
        print(error)
        _say("no build" if getattr(error, "code", 0) in _NO_BUILD else "refused")
