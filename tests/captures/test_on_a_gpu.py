"""The neurons' plain C host on a GPU, where pinned memory hides its race from the eye."""

import subprocess
from pathlib import Path

import pytest

from clviz.model.paths import bundled
from tests.captures.conftest import faults_of

pytestmark = pytest.mark.gpu
SOURCE = Path(__file__).parents[1] / "benchmarks" / "plain_host.c"


@pytest.fixture(scope="module")
def plain_host(tmp_path_factory):
    path = tmp_path_factory.mktemp("plain") / "plain_host"
    subprocess.run(["cc", "-O2", "-g", SOURCE, "-o", path, "-lOpenCL"], check=True)
    return path


@pytest.mark.parametrize("memory", ["pageable", "pinned"])
@pytest.mark.parametrize("locking", ["none", "all", "vout"])
def test_only_no_locking_is_accused(plain_host, captured, locking, memory):
    words = [plain_host, bundled("kernels") / "hh", "gpu", locking, memory, "plain", 302, 2000]
    result = captured(*words, check=True)
    assert result.facts.exit_status == 0
    if locking != "none":
        assert result.verdict == "ok"
        return
    lines = SOURCE.read_text().splitlines()
    fault = faults_of(result)[0]
    assert (fault.kind, fault.file) == ("read-before-complete", str(SOURCE))
    assert any("clEnqueueReadBuffer" in lines[line - 1] for line in fault.lines)
