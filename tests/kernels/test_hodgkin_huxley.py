import json
from pathlib import Path

import numpy as np
import pytest

from clviz.analysis.outputs.spikes import crossings

NEURON = json.loads((Path(__file__).parents[1] / "data" / "hh_spike_times.json").read_text())
KERNELS = ("hh-step", "hh-step4", "hh-loop")
DEVICES = ("cpu", pytest.param("gpu", marks=pytest.mark.gpu))
MEMORIES = ("pageable", "pinned", "mapped")


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("kernel", KERNELS)
def test_spike_times_match_neuron(execute, kernel, device):
    params = {"current_min": 2, "current_max": 20}
    run = execute(kernel, device=device, items=19, locking="events", params=params, reference="off")
    columns, steps = crossings(run.records["Vout"], 50)
    for case in NEURON["cases"]:
        times = steps[columns == case["current_uA_cm2"] - 2] * 0.01
        assert times == pytest.approx(case["spike_times_ms"], abs=case["tolerance_ms"])


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("memory", MEMORIES)
@pytest.mark.parametrize("kernel", KERNELS)
def test_every_safe_mode_is_ok(execute, kernel, memory, device):
    for locking, finish in (
        ("all", "never"),
        ("vout", "never"),
        ("events", "never"),
        ("events", "end"),
        ("none", "step"),
    ):
        choices = {"locking": locking, "finish": finish, "host_memory": memory, "steps": 450}
        run = execute(
            kernel, device=device, params={"current_min": 0, "current_max": 50}, **choices
        )
        assert run.verdict == "ok", (choices, run.findings)
        assert run.records["Vout"].shape == (450, 302)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    ("low", "high", "v0"), [(0, 50, 0), (6, 7, 0), (6.1, 6.3, 0), (0, 50, 10), (0, 50, 25)]
)
def test_no_false_alarm_near_thresholds_and_singularities(execute, low, high, v0, device):
    run = execute(
        "hh-loop", device=device, params={"current_min": low, "current_max": high, "v0": v0}
    )
    assert run.verdict == "ok", run.findings
    assert np.isfinite(run.records["Vout"]).all()


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("memory", MEMORIES)
@pytest.mark.parametrize("kernel", KERNELS)
def test_no_locking_is_never_ok(execute, kernel, memory, device):
    for finish in ("never", "end"):
        run = execute(
            kernel, device=device, steps=450, locking="none", finish=finish, host_memory=memory
        )
        assert run.verdict in ("corrupt", "unsafe")
        assert "read-before-complete" in [finding.kind for finding in run.findings]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("memory", MEMORIES)
def test_a_forced_race_is_one_step_stale_and_says_so(execute, memory, device):
    run = execute(
        "hh-step", device=device, steps=450, locking="none", force_race=True, host_memory=memory
    )
    stale = next(
        finding for finding in run.findings if finding.kind == "stale" and finding.output == "Vout"
    )
    assert run.verdict == "corrupt"
    assert (stale.figures["lag_min"], stale.figures["lag_max"], stale.figures["steps"]) == (
        1,
        1,
        449,
    )
    assert "forced" in run.title


@pytest.mark.parametrize(
    ("items", "work_group"), [(1, 64), (3, 1), (302, 7), (301, "auto"), (5, 256)]
)
@pytest.mark.parametrize("kernel", KERNELS)
def test_any_count_works_with_any_work_group(execute, kernel, items, work_group):
    run = execute(kernel, items=items, steps=231, work_group=work_group)
    assert run.verdict == "ok"
    assert run.records["h"].shape == (231, items)
    assert (run.plan.main_launch.local_size is None) == (work_group == "auto")


@pytest.mark.parametrize("kernel", KERNELS)
def test_recording_keeps_an_even_spread_within_the_budget(execute, kernel):
    run = execute(kernel, items=2001, steps=200, record_mib=1)
    items = run.plan.outputs["Vout"].items
    assert run.verdict == "ok"
    assert sum(record.nbytes for record in run.records.values()) <= 1 << 20
    assert (items[0], items[-1], np.ptp(np.diff(items))) == (0, 2000, 1)
    assert f"{len(items)} of 2,001 items" in run.checked
