import os
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

from tests.leaks import LeakCheck

os.environ["QT_QPA_PLATFORM"] = "offscreen"
# PoCL's compiled kernels may outlive the tests. Nothing of clviz's may touch the user's folders.
_USER = os.getuid() if hasattr(os, "getuid") else ""
os.environ.setdefault(
    "POCL_CACHE_DIR", str(Path(tempfile.gettempdir()) / f"clviz-tests-pocl-{_USER}")
)
_HOME = tempfile.TemporaryDirectory(prefix="clviz-tests-", ignore_cleanup_errors=True)
os.environ["XDG_CACHE_HOME"] = _HOME.name

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


def _library_engines():
    """`clviz.run` keeps one engine for the life of the process."""
    shared = sys.modules.get("clviz.api.shared")
    return list(shared._engines.values()) if shared else []


@pytest.fixture(autouse=True)
def _no_leaks(request, _gpu_only):
    """Fails a test that leaves a thread, a child process, a running timer or a top-level widget."""
    from clviz.engine.client import Engine

    # Fixtures of wider scope have been made by now, and this test's own have not.
    made = (*request.node.funcargs.values(), _gpu_only)
    wider = [value for value in made if isinstance(value, Engine)]
    check = LeakCheck(lambda: {engine.pid for engine in (*wider, *_library_engines())})
    yield
    if leaks := check.leaks():
        pytest.fail(f"The test left behind: {'; '.join(leaks)}.", pytrace=False)


@pytest.fixture(autouse=True)
def _own_folders(tmp_path_factory, monkeypatch):
    home = tmp_path_factory.mktemp("home")
    for name in ("XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_DATA_HOME"):
        monkeypatch.setenv(name, str(home / name.lower()))
    monkeypatch.setenv("WIN_PD_OVERRIDE_LOCAL_APPDATA", str(home))


@pytest.fixture(scope="session")
def engine():
    from clviz.engine.client import Engine

    with Engine() as shared:
        assert any(device.kind == "cpu" for device in shared.devices()), (
            "The tests need an OpenCL CPU device."
        )
        yield shared


@pytest.fixture(scope="session")
def execute(engine):
    """execute("hh-step", steps=100) gives a real Run, on the CPU unless a device is named."""
    from clviz.model.spec import Spec
    from clviz.runs.running import execute as execute_spec

    def run(kernel, allow_python=False, **choices):
        spec = Spec.of(**{"kernel": str(kernel), "device": "cpu", **choices})
        return execute_spec(engine, spec, allow_python=allow_python)

    return run


@pytest.fixture(autouse=True)
def _gpu_only(request):
    """Gives the engine that it had to ask, if any."""
    if not request.node.get_closest_marker("gpu"):
        return None
    engine = request.getfixturevalue("engine")
    if not any(device.kind == "gpu" for device in engine.devices()):
        pytest.skip("this machine has no OpenCL GPU")
    return engine


pytest_plugins = ["tests.pictures"]
