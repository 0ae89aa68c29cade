import functools
import subprocess
from pathlib import Path

import pytest

from clviz.captures.running import Attendance, capture
from clviz.captures.spec import CaptureSpec

HOST_SOURCE = Path(__file__).with_name("hosts") / "host.c"


def compile_host(path, *flags):
    command = ["cc", "-g", "-O0", *flags, HOST_SOURCE, "-o", path, "-lOpenCL", "-pthread"]
    subprocess.run(command, check=True)
    return str(path)


def line_of(mark):
    """The line of the host that carries this comment."""
    lines = HOST_SOURCE.read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if f"/* {mark} */" in line)


def faults_of(result):
    return [finding for finding in result.findings if finding.severity != "note"]


def kinds_of(result):
    return [finding.kind for finding in result.findings]


def launches_of(result):
    return {kernel.name: kernel.launches for kernel in result.timing.kernels}


@pytest.fixture(scope="session")
def host(tmp_path_factory):
    return compile_host(tmp_path_factory.mktemp("host") / "host")


@pytest.fixture(scope="session")
def captured(engine):
    """captured("prog", "arg", check=True) gives a Capture, with what was printed in its log."""

    def run(*command, **choices):
        spec = CaptureSpec.of(command=[str(word) for word in command], **choices)
        return capture(engine, spec, Attendance(streams="collected"))

    return run


@pytest.fixture(scope="session")
def scene(host, captured):
    """A scene of the host, captured once for all the tests that ask for it with these options."""
    return functools.cache(functools.partial(captured, host))
