import shlex

import pytest

from clviz.inspection.inspecting import Wishes, inspect_kernel
from clviz.model.spec import Spec

HEAD = "kernel void run(global const float *x, global float *y, int n)"


@pytest.fixture(scope="session")
def inspect(engine):
    """inspect(kernel, ...) gives a real Inspection: by default on the CPU, as for NVIDIA."""

    def run(kernel, model="nvidia", item=None, step=None, against=None, **choices):
        spec = Spec.of(**{"kernel": str(kernel), "device": "cpu", **choices})
        wishes = Wishes(model=model, item=item, step=step, against=against)
        return inspect_kernel(engine, spec, wishes).inspection

    return run


@pytest.fixture(scope="session")
def inspect_case(inspect):
    """With the options on the file's first line."""

    def run(path, **choices):
        text = path.read_text().split("\n")[0].partition("options:")[2]
        words = shlex.split(text.replace("--build-options=", "--build-options "))
        given = {
            flag[2:].replace("-", "_"): value
            for flag, value in zip(words[::2], words[1::2], strict=False)
        }
        if "set" in given:
            given["params"] = dict([given.pop("set").split("=")])
        if "build_options" in given:
            given["build_options"] = (given["build_options"],)
        return inspect(path, **given | choices)

    return run


@pytest.fixture
def source(tmp_path):
    """source(body) writes a kernel over x, y and n whose body starts on line 5, after `before`."""

    def write(body, before="", head=HEAD):
        start = "    int i = get_global_id(0);\n    if (i >= n) return;"
        (tmp_path / "mine.cl").write_text(f"{before}{head}\n{{\n{start}\n    {body}\n}}\n")
        return tmp_path / "mine.cl"

    return write
