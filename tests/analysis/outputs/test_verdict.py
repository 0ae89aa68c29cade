"""Damage is planted in a real, clean run, and must come back with its kind and place."""

import dataclasses

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from clviz.analysis.explain import why
from clviz.analysis.outputs.tolerance import ulps
from clviz.analysis.outputs.verdict import Expected, judge
from clviz.model.finding import Damage
from clviz.model.types import poison
from clviz.runs.preparing import Prepared
from clviz.runs.references import expected_for

STEPS = 1500
ITEMS = 64
steps = st.integers(10, STEPS - 1)
items = st.integers(0, ITEMS - 1)


@pytest.fixture(scope="module")
def clean(execute):
    return execute("hh-loop", items=ITEMS, steps=STEPS)


def planted(run, change, expected=None):
    trace = run.records["Vout"].copy()
    change(trace)
    damaged = dataclasses.replace(run, records=run.records | {"Vout": trace}, findings=())
    judged = judge(damaged, expected or Expected(run.expected, "float64 NumPy"))
    return judged, [finding for finding in judged.findings if finding.severity == "corrupt"]


def test_a_clean_run_only_drifts(clean):
    drift = next(finding for finding in clean.findings if finding.kind == "drift")
    assert (clean.verdict, clean.damage) == ("ok", {})
    assert drift.figures["max_abs"] == np.abs(clean.records["Vout"] - clean.expected["Vout"]).max()
    assert "ULP" in drift.message


@given(
    step=steps,
    item=items,
    case=st.sampled_from(
        [
            (np.nan, "non-finite"),
            (-np.inf, "non-finite"),
            (1e30, "mismatch"),
            (-55.5, "mismatch"),
            (None, "unwritten"),
        ]
    ),
)
def test_one_bad_sample_is_named_and_placed(clean, step, item, case):
    value, kind = case

    def change(trace):
        trace[step, item] = poison(trace.dtype)[0] if value is None else value

    run, (finding,) = planted(clean, change)
    assert (run.verdict, finding.kind, finding.step, finding.item, finding.count) == (
        "corrupt",
        kind,
        step,
        item,
        1,
    )
    assert np.argwhere(run.damage["Vout"]).tolist() == [[step, item]]


@given(step=st.integers(20, 400), lag=st.integers(1, 20))
def test_a_stale_step_is_found_with_its_age(clean, step, lag):
    def change(trace):
        trace[step] = trace[step - lag]

    _, (finding,) = planted(clean, change)
    assert (finding.kind, finding.step, finding.figures["lag"], finding.figures["steps"]) == (
        "stale",
        step,
        lag,
        1,
    )


@given(step=st.integers(20, 400), cut=st.integers(8, ITEMS - 8), lag=st.integers(1, 15))
def test_a_torn_read_is_found_from_its_cut(clean, step, cut, lag):
    moved = np.abs(clean.expected["Vout"][step] - clean.expected["Vout"][step - lag])
    assume(moved[:cut].max() > 0.05 * lag and moved[cut:].min() > 0.05 * lag)

    def change(trace):
        trace[step, cut:] = trace[step - lag, cut:]

    _, (finding,) = planted(clean, change)
    assert (finding.kind, finding.step, finding.item, finding.figures["lag"]) == (
        "torn",
        step,
        cut,
        lag,
    )


def test_a_trace_one_step_late_is_caught_even_with_the_one_step_reference(clean, engine):
    def change(trace):
        trace[1:] = trace[:-1].copy()

    run, (finding,) = planted(
        clean, change, expected_for(engine, Prepared(clean.program, clean.plan, {}))
    )
    spikes = next(finding for finding in run.findings if finding.kind == "spikes")
    assert (finding.kind, finding.figures["lag_max"]) == ("stale", 1)
    assert finding.figures["steps"] > 0.95 * STEPS
    assert spikes.figures["largest_shift"] == pytest.approx(0.01, abs=1e-3)


def test_damage_is_still_found_in_an_item_that_drifted_honestly(execute, engine):
    run = execute("hh-loop", params={"current_min": 6, "current_max": 7})
    item = next(finding.item for finding in run.findings if "Rounding alone" in finding.message)

    def change(trace):
        trace[12_900, item] += 1

    judged, _ = planted(run, change, expected_for(engine, Prepared(run.program, run.plan, {})))
    assert np.argwhere(judged.damage["Vout"]).tolist() == [[12_900, item]]
    assert judged.damage["Vout"][12_900, item] == Damage.MISMATCH


def test_another_device_only_disagrees(clean):
    def change(trace):
        trace[7, 3] = 500

    _, (finding,) = planted(
        clean, change, Expected(clean.expected, "the same kernel", other_device="GPU X")
    )
    assert "disagrees with GPU X" in finding.message
    assert "either device" in finding.fix


def test_why_uses_the_runs_own_numbers(execute):
    text = why(execute("hh-step", steps=300, locking="none", force_race=True), "Vout", 120)
    assert "At step 120" in text
    assert "299 of 300 steps" in text
    assert "force" in text


def test_a_racy_run_with_no_reference_is_checked_against_a_safe_one(execute, request):
    kernel = request.config.rootpath / "tests/data/faults/no_bounds_guard.good.cl"
    assert execute(kernel).verdict == "unchecked"
    assert execute(kernel, reference="cpu").verdict == "ok"
    racy = execute(kernel, locking="none", force_race=True)
    assert (racy.verdict, racy.findings[0].kind) == ("corrupt", "unwritten")
    assert execute(kernel, locking="none", reference="off").verdict == "unsafe"


@given(
    value=st.floats(width=32, allow_nan=False, min_value=-(2.0**100), max_value=2.0**100),
    apart=st.integers(0, 9),
)
def test_ulps_count_representable_floats(value, apart):
    start = moved = np.array([value], np.float32)
    for _ in range(apart):
        moved = np.nextafter(moved, np.float32(np.inf))
    assert ulps(start, moved)[0] == apart


@pytest.mark.parametrize(("error_mv", "kinds"), [(0, {"torn"}), (500, {"mismatch"})])
def test_a_look_that_saw_many_steps_is_torn_unless_a_value_is_of_none(clean, error_mv, kinds):
    def change(trace):
        true = trace.copy()
        trace[990:1000] = true[150]
        trace[1000] = true[150 + np.arange(ITEMS), np.arange(ITEMS)]
        trace[1000, 7] += error_mv
        trace[1001:1010] = true[150 + ITEMS]

    _, found = planted(clean, change)
    assert {finding.kind for finding in found} & {"mismatch", *kinds} == kinds
