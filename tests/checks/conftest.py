import pytest

from clviz.checks.battery import check_kernel
from clviz.model.spec import Spec


@pytest.fixture
def check(engine):
    """check(kernel, only=[probes], ...) gives a real Report, by default on the CPU alone."""
    from clviz.checks.report import PROBES

    def run(kernel, only=None, **choices):
        skip = [] if "device" in choices else ["devices"]
        if only:
            skip = [name for name in PROBES if name not in only]
        return check_kernel(
            engine, Spec.of(**{"kernel": str(kernel), "device": "cpu", **choices}), skip=skip
        )

    return run


@pytest.fixture
def source(tmp_path):
    """source(body) writes a kernel over x, y and n whose body starts on line 4."""

    def write(body, name="mine.cl", before=""):
        head = "kernel void run(global const float *x, global float *y, int n)"
        (tmp_path / name).write_text(
            f"{before}{head}\n{{\n    int i = get_global_id(0);\n    {body}\n}}\n"
        )
        return tmp_path / name

    return write
