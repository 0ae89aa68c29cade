"""Times Python references in a fresh process, with no driver's threads, which Stop can end."""

import json
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from pathlib import Path

from clviz.engine import wire
from clviz.engine.client import plan_request
from clviz.engine.process import OWN_GROUP, kill_family
from clviz.model.errors import StoppedError
from clviz.model.plan import Plan
from clviz.model.program import Program

TIMEOUT_S = 600.0
_START = (
    "import sys; sys.path.append(sys.argv[1]); from clviz.engine.child.baseline import main; main()"
)


def time_references(
    wanted: Sequence[tuple[Program, Plan, str]], stop: threading.Event
) -> list[list[float] | str]:
    """For each program, plan and function: the repeats in ms, or why there are none."""
    with tempfile.TemporaryFile() as requests, tempfile.TemporaryFile() as answers:
        for program, plan, function in wanted:
            head, arrays = plan_request("baseline", program, plan)
            wire.send(requests, head | {"function": function}, arrays)
        requests.seek(0)
        command = [
            sys.executable,
            "-P",
            "-c",
            _START,
            str(Path(__file__).resolve().parents[2]),
            str(len(wanted)),
        ]
        deadline = time.monotonic() + TIMEOUT_S
        with subprocess.Popen(
            command,
            stdin=requests,
            stdout=answers,
            stderr=subprocess.DEVNULL,
            **OWN_GROUP,
        ) as process:
            try:
                while process.poll() is None and time.monotonic() < deadline:
                    if stop.wait(0.02):
                        raise StoppedError("Stopped.")
            finally:
                if process.poll() is None:
                    kill_family(process)
        answers.seek(0)
        found = [json.loads(line) for line in answers if line.endswith(b"\n")]
    lost = f"The reference crashed, ran out of memory, or took more than {TIMEOUT_S:g} s."
    return [*found, *[lost] * (len(wanted) - len(found))]
