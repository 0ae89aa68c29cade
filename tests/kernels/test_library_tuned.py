"""hh-tuned gives hh-loop's answers in every variant, and over the whole range of its parameters."""

import numpy as np
import pytest

from clviz.model.device import choose_device

VARIANTS = {
    "this device's": {},
    "narrow CPU": {"LANES": 8},
    "GPU": {"LANES": 1, "PACKS": 1, "NATIVE": 1},
}
CORNERS = {
    "widest currents, longest step": {"current_min": 0, "current_max": 100, "dt": 0.025},
    "shortest step": {"dt": 0.001, "current_min": 100, "current_max": 0},
    "alpha n is 0/0": {"v0": 10},
    "alpha m is 0/0": {"v0": 25},
    "lowest start": {"v0": -20, "dt": 0.025, "n0": 0, "m0": 0, "h0": 0},
    "highest start": {"v0": 120, "current_max": 100, "n0": 0, "m0": 1, "h0": 1},
    "overshoots the quartic": {"v0": -20, "dt": 0.012, "n0": 0, "m0": 1, "h0": 1},
}
DEVICES = ["cpu", pytest.param("gpu", marks=pytest.mark.gpu)]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("corner", CORNERS)
def test_corners_of_the_parameter_range(execute, device, corner):
    run = execute("hh-tuned", device=device, items=37, steps=1500, params=CORNERS[corner])
    assert run.verdict == "ok", run.findings
    assert all(np.isfinite(record).all() for record in run.records.values())
    assert corner != "overshoots the quartic" or run.records["Vout"].max() > 160


@pytest.mark.parametrize("variant", VARIANTS)
def test_variants_record_the_right_neurons(execute, variant):
    run = execute("hh-tuned", items=1003, steps=700, record_mib=1, defines=VARIANTS[variant])
    assert 2 < run.plan.outputs["Vout"].recorded < 1003
    assert run.verdict == "ok", run.findings


def test_state_carries_over_between_chunks(engine, execute):
    units = choose_device(engine.devices(), "cpu").compute_units
    run = execute("hh-tuned", items=25_001 * units, steps=2501, record_mib=1)
    assert run.plan.rounds > 1
    assert run.verdict == "ok", run.findings


def test_it_is_a_drop_in_for_hh_loop(execute):
    plain, tuned = (execute(kernel, items=3, steps=300) for kernel in ("hh-loop", "hh-tuned"))
    assert tuned.program.manifest.params == plain.program.manifest.params
    assert list(tuned.records) == list(plain.records)
    np.testing.assert_allclose(tuned.records["Vout"], plain.records["Vout"], atol=0.02)
