"""A guess must neither convict a kernel nor hide its fault."""

import numpy as np
import pytest

from clviz.model.errors import CrashError
from clviz.model.spec import Spec
from clviz.runs.running import execute
from clviz.runs.summary import launch_summary
from tests.checks.kernels import DATA, accusations

CASES = DATA / "guesses"
SIMULATED = ["oclgrind"]
STEPPING = """
source = "mine.cl"
defaults = { items = 64, steps = 400 }
launches = [{ kernel = "run" }]
loop = { kind = "step", swap = [["now", "next"]] }
outputs = { next = {} }
[args]
now = { role = "inout", type = "int", init = 0 }
next = { role = "output", type = "int" }
t = { role = "scalar", type = "int", value = "step" }
"""


@pytest.mark.parametrize(
    ("name", "proviso"),
    [
        ("repeated_indices.bad", "line 8 races if to holds a value twice"),
        ("tile_tail.bad", "lines 8 and 9 run out of bounds unless rows is a multiple of 4"),
        ("host_zeroes", "line 6 uses an unset value unless the host sets totals first"),
    ],
)
def test_what_the_first_guess_hides_is_a_note_in_the_summary(check, name, proviso):
    report = check(CASES / f"{name}.cl", only=SIMULATED, items=128)
    assert (report.verdict, report.headline) == ("ok", f"It depends on the launch: {proviso}.")


@pytest.mark.parametrize("name", ["repeated_indices.good", "tile_tail.good"])
def test_the_twins_get_no_such_note(check, name):
    assert not check(CASES / f"{name}.cl", only=SIMULATED).findings


def test_the_same_fault_convicts_once_the_fact_is_stated(check):
    report = check(CASES / "tile_tail.bad.cl", only=SIMULATED, params={"rows": 101})
    assert sorted(accusations(report)) == [("out-of-bounds", (8,)), ("out-of-bounds", (9,))]


def test_the_summary_names_the_branch_that_leaves_a_gap(check):
    report = check(CASES / "branch_unwritten.bad.cl", only=["poison"])
    assert "out is left unwritten where neither here < right nor here > right" in report.headline


def test_a_length_is_not_fitted_to_the_overrun(check):
    assert accusations(check(CASES / "fitted_length.cl", SIMULATED)) == [("out-of-bounds", (5,))]


def test_a_missing_guard_is_named_as_the_cause(check):
    report = check(CASES / "missing_guard.bad.cl", SIMULATED, params={"filters": 100}, items=128)
    assert report.verdict == "unsafe"
    assert report.findings[0].message.startswith("Items 100 to 127 run with no guard.")


def test_a_fault_of_the_guessed_work_group_names_the_sound_one(check, source):
    path = source(
        "local float t[128]; t[get_local_id(0) ^ 1] = i < n ? x[i] : 0;\n"
        "    barrier(CLK_LOCAL_MEM_FENCE); if (i < n) y[i] = t[127];"
    )
    assert check(path, SIMULATED).provisos == [
        "line 5 uses an unset value unless the work-groups are of 128"
    ]
    assert accusations(check(path, SIMULATED, work_group=64)) == [("uninitialised", (5,))]


def test_a_crash_on_made_up_data_says_so(check, source, engine):
    path = source("if (i < n) y[i + ((long)(x[i] > -1.0f) << 38)] = 1.0f;")
    with pytest.raises(CrashError, match=r"made-up data of x.*--set x\.init=FILE.*capture"):
        execute(engine, Spec(kernel=str(path), device="cpu"))
    report = check(path, only=["repeat"])
    assert report.verdict == "unchecked"
    assert "the kernel crashes with the made-up data of x" in report.headline


def test_made_up_bytes_that_are_read_as_integers_convict_nobody(check, tmp_path):
    (tmp_path / "k.cl").write_text(
        "kernel void k(global const uchar *raw, global int *y)"
        "{ int i = get_global_id(0); y[i] = 1000 * ((global const int *)raw)[i]; }"
    )
    report = check(tmp_path / "k.cl", only=["values"], items=256)
    assert report.provisos == ["line 1 overflows with the made-up data of raw"]


@pytest.mark.parametrize(
    ("body", "proviso"),
    [
        ("y[i] = x[i - 2];", "line 1 runs out of bounds unless the ids start at 2"),
        ("if (get_local_id(0) == 0) y[0] = x[i];", "line 1 races unless one work-group runs it"),
    ],
)
def test_a_range_with_no_guard_is_the_hosts_to_choose(check, tmp_path, body, proviso):
    head = "kernel void k(global const float *x, global float *y)"
    (tmp_path / "k.cl").write_text(f"{head} {{ int i = get_global_id(0); {body} }}")
    assert check(tmp_path / "k.cl", SIMULATED).provisos == [proviso]


def test_items_stay_as_many_as_their_indices_need(check, tmp_path):
    (tmp_path / "k.cl").write_text(
        "kernel void k(global const int *order, global const float *v, global float *out, int n)"
        "{ int i = get_global_id(0); if (i < n) out[i] = v[order[i]]; }"
    )
    np.save(tmp_path / "order.npy", np.arange(1024, dtype="i4")[::-1])
    (tmp_path / "k.toml").write_text("""
        source = "k.cl"
        defaults = { items = 1024 }
        launches = [{ kernel = "k", pad = true }]
        [args]
        order = { role = "input", type = "int", init = { kind = "file", path = "order.npy" } }
        v = { role = "input" }
        out = { role = "output" }
        n = { role = "scalar", type = "int", value = "items" }
    """)
    report = check(tmp_path / "k.toml", only=["launch", "oclgrind"])
    assert not report.findings and not report.untested


def test_a_late_step_is_simulated_from_the_state_on_the_device(check, tmp_path):
    """It races only if both the swapped buffers and the step arrive as they were."""
    (tmp_path / "mine.cl").write_text(
        "kernel void run(global const int *now, global int *next, int t)\n{\n"
        "    int i = get_global_id(0);\n"
        "    next[i] = now[i] + 1;\n"
        "    if (t > 150 && now[i] == t) next[0] += i;\n}\n"
    )
    (tmp_path / "mine.toml").write_text(STEPPING)
    report = check(tmp_path / "mine.toml", only=SIMULATED)
    assert [kind for kind, _ in accusations(report)] == ["data-race"]
    assert report.findings[0].step > 150


def test_the_failure_of_the_simulator_is_not_tested(check):
    report = check(CASES / "simulator_fatal.cl", only=SIMULATED)
    assert not report.findings
    assert [cell.probe for cell in report.untested] == SIMULATED


def test_each_fact_of_a_run_has_its_source(engine):
    spec = Spec(kernel=str(CASES / "interior.cl"), device="cpu", params={"land.init": 0, "w": 16})
    run = execute(engine, spec.but(items=256))
    facts = {fact["setting"]: fact for fact in launch_summary(run.program, run.plan)}
    assert not [finding for finding in run.findings if finding.kind == "out-of-bounds"]
    assert facts["land.init"] == {"setting": "land.init", "value": "0", "source": "stated"}
    assert [facts[key]["source"] for key in ("land.length", "h")] == ["derived", "guessed"]
    assert "random" not in run.program.reasons["land"]
