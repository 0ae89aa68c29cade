"""The host code that the window shows is real: it runs, it compiles, and it sees what clviz saw."""

import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from clviz.analysis.explain import safe_spec
from clviz.planning.host_code.languages import LANGUAGES
from clviz.planning.host_code.loop import changed_lines, host_code, relocked
from clviz.planning.host_code.names import HostNames

C, PYOPENCL = LANGUAGES
PIPELINE = Path(__file__).parent.parent / "data" / "kernels" / "pipeline.toml"
HEADER = "#define CL_TARGET_OPENCL_VERSION 120\n#include <CL/cl.h>\n"
WAYS = [
    {"locking": "all"},
    {"locking": "vout"},
    {"locking": "events"},
    {"locking": "events", "host_memory": "mapped"},
    {"locking": "none", "finish": "step"},
    {"locking": "none", "finish": "end"},
    {"locking": "none", "host_memory": "mapped"},
]
# Its names are ones that the loop or a language has a use for.
SWAPPING = """
source = "k.cl"
[args]
old = { role = "inout", init = { kind = "ramp" } }
new = { role = "output" }
total = { role = "inout", init = { kind = "constant", value = 0 } }
now = { role = "scalar", type = "int", value = "2 * step" }
[[launches]]
kernel = "look"
[loop]
kind = "step"
swap = [["old", "new"]]
[outputs]
lambda = { arg = "new" }
"the total" = { arg = "total" }
"""
LOOK = """kernel void look(global const float *old, global float *new, global float *total, int now)
{
    int i = get_global_id(0);
    new[i] = old[i] + now;
    total[i] += new[i];
}
"""


@pytest.fixture(params=["hh-step", "hh-loop", "swapping", "pipeline"])
def runs(request, execute, tmp_path):
    """One kernel, in every way of waiting."""
    (tmp_path / "k.cl").write_text(LOOK)
    (tmp_path / "k.toml").write_text(SWAPPING)
    kernel, sizes = {
        "hh-step": ("hh-step", {"steps": 21}),
        "hh-loop": ("hh-loop", {"steps": 21}),
        "swapping": (tmp_path / "k.toml", {"steps": 12, "items": 64}),
        "pipeline": (PIPELINE, {}),
    }[request.param]
    return [execute(kernel, reference="off", **sizes, **way) for way in WAYS]


def test_the_pyopencl_runs_and_sees_what_the_run_recorded(runs, tmp_path):
    jobs = tmp_path / "jobs"
    jobs.write_bytes(pickle.dumps([(run.plan, host_code(run.plan, PYOPENCL)) for run in runs]))
    harness = Path(__file__).with_name("host_harness.py")
    subprocess.run([sys.executable, harness, jobs], check=True)
    for run, seen in zip(runs, pickle.loads(jobs.read_bytes()), strict=True):
        rounds = seen["look"] or seen["keep"]
        assert len(rounds) == run.plan.rounds
        if run.plan.may_race:
            continue
        for index, record in enumerate(run.records.values()):
            values = np.concatenate([arrays[index] for arrays in rounds])
            assert np.array_equal(values, record.ravel()), run.settings


def c_function(name, plan):
    names = HostNames(plan)
    declarations = [f"extern cl_kernel {each};" for each in names.kernels.values()]
    declarations += [f"extern cl_mem {each};" for each in names.buffers.values()]
    declarations += [f"extern int {each}[];" for each in names.tables.values()]
    for output, array in names.arrays.items():
        rotates = plan.ring > 1 and plan.outputs[output].timed
        declarations.append(f"void *{array}[8] = {{0}};" if rotates else f"void *{array} = 0;")
    body = "\n".join(declarations)
    return f"void {name}(cl_command_queue queue) {{\n{body}\n{host_code(plan, C)}}}\n"


def compile_c(text):
    flags = ["-std=c99", "-Wall", "-Werror", "-Wno-unused-variable", "-fsyntax-only", "-xc", "-"]
    return subprocess.run(["cc", *flags], input=text, text=True, capture_output=True, check=False)


def assert_compiles(plans):
    if not shutil.which("cc") or compile_c(HEADER).returncode:
        pytest.skip("this machine has no C compiler with the OpenCL headers")
    functions = [c_function(f"way_{index}", plan) for index, plan in enumerate(plans)]
    readers = "void look(int step, ...);\nvoid keep(void *first, ...);\n"
    compiled = compile_c(HEADER + readers + "".join(functions))
    assert compiled.returncode == 0, compiled.stderr


def test_the_c_compiles(runs):
    assert_compiles([run.plan for run in runs])


def test_the_c_that_reads_an_image_compiles(execute, tmp_path):
    (tmp_path / "k.cl").write_text(
        "kernel void paint(write_only image2d_t picture) {"
        "write_imagef(picture, (int2)(get_global_id(0), get_global_id(1)), 1.0f); }"
    )
    plan = execute(tmp_path / "k.cl", items=256, locking="events").plan
    assert "clEnqueueReadImage" in host_code(plan, C)
    assert_compiles([plan])


@pytest.mark.parametrize("language", LANGUAGES, ids=lambda language: language.title)
def test_the_fix_is_the_code_of_the_run_that_it_makes_and_fits_a_projector(execute, language):
    racy = execute("hh-step", steps=40, locking="none", force_race=True)
    before = host_code(racy.plan, language)
    after = host_code(relocked(racy.plan, safe_spec(racy)), language)
    assert after == host_code(execute("hh-step", steps=40, locking="events").plan, language)
    assert all(name in before for name in ("hh_step", "V_buf", "Vout", "320", "40"))

    removed, added = changed_lines(before, after)
    lines = after.splitlines()
    assert any("look(step" in before.splitlines()[number - 1] for number in removed)
    assert any("wait" in lines[number - 1].lower() for number in added)
    assert not any("hh_step" in lines[number - 1] for number in added)
    assert len(lines) <= 25
    assert max(map(len, lines)) <= 60
