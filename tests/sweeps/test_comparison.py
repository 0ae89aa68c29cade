import dataclasses
import json

import numpy as np
import pytest

from clviz.store.bundle import Bundle
from clviz.store.run_file import save_bundle
from clviz.sweeps.comparison import compare_runs, compare_sweeps


@pytest.fixture(scope="module")
def runs(execute, moody):
    def run(mood, **choices):
        return execute(moody, allow_python=True, defines={"MOOD": mood}, repeats=7, **choices)

    return {"plain": run(0), "wrong": run(1), "slow": run(6, items=4096)}


def test_a_run_is_the_same_as_itself(runs):
    found = compare_runs(runs["plain"], runs["plain"])
    assert (found.change, found.settings, found.source_diff) == ("same", (), ())
    assert all("machine was noisy" in caution for caution in found.cautions)
    assert [output.kind for output in found.outputs] == ["identical"]


def test_a_wrong_output_is_located(runs):
    found = compare_runs(runs["plain"], runs["wrong"])
    (output,) = found.outputs
    assert (output.kind, output.beyond_tolerance, output.item, output.largest) == (
        "different",
        1,
        5,
        1.0,
    )
    assert [each.cells for each in found.settings] == [("-D MOOD", "0", "1")]
    assert "This run is corrupt" in found.cautions[0]


def test_phases_account_for_the_change_and_unequal_work_is_pointed_out(runs):
    found = compare_runs(runs["plain"], runs["slow"])
    wall, *phases = (time.after_ms - time.before_ms for time in found.times)
    assert sum(phases) == pytest.approx(wall)
    assert any("different amounts of work" in caution for caution in found.cautions)
    assert found.outputs[0].kind == "incomparable"


def test_an_unfinished_run_is_never_faster(runs):
    assert (
        compare_runs(runs["slow"], dataclasses.replace(runs["plain"], partial="Stopped.")).change
        == "ambiguous"
    )


def test_variants_are_compared_over_what_both_recorded(execute):
    before = execute("hh-step", items=3000, steps=30)
    after = execute("hh-step4", items=3000, steps=40, record_mib=1)
    found = compare_runs(before, after)
    assert {output.kind for output in found.outputs} <= {"identical", "rounding"}
    assert found.outputs[0].compared == 30 * after.plan.outputs["Vout"].recorded
    assert "+typedef float4 real;" in found.source_diff


def test_nan_equals_nan_but_not_a_number(runs):
    values = runs["plain"].records["y"].copy()
    values[0, 3] = np.nan
    holed = dataclasses.replace(runs["plain"], records={"y": values})
    assert compare_runs(holed, holed).outputs[0].kind == "identical"
    assert compare_runs(runs["plain"], holed).outputs[0].beyond_tolerance == 1


def test_the_command_fails_on_a_slowdown_only_when_asked(runs, cli, tmp_path):
    for name, run in runs.items():
        save_bundle(tmp_path / f"{name}.clviz", Bundle(runs=(run,)))
    told = cli("compare", "plain.clviz", "slow.clviz", "--time", "kernel")
    assert told.returncode == 0 and "SLOWER" in told.stdout
    gated = cli(
        "compare", "plain.clviz", "slow.clviz", "--time", "kernel", "--fail-on-slowdown", "--json"
    )
    assert gated.returncode == 1 and json.loads(gated.stdout)["change"] == "slower"
    assert (
        cli(
            "compare", "slow.clviz", "plain.clviz", "--time", "kernel", "--fail-on-slowdown"
        ).returncode
        == 0
    )
    assert cli("compare", "slow.clviz", "wrong.clviz", "--fail-on-slowdown").returncode == 1
    assert cli("compare", "plain.clviz", "slow.clviz", "--index-b", "3").returncode == 2


def test_sweeps_are_compared_point_by_point(mixed, cli, tmp_path):
    changes = compare_sweeps(
        mixed, mixed.model_copy(update={"points": mixed.points[:0:-1]}), "wall"
    )
    assert len(changes) == len(mixed.points) - 1 and all(
        each.before is each.after for each in changes
    )
    save_bundle(tmp_path / "a.clviz", Bundle(sweeps=(mixed,)))
    done = cli("compare", "a.clviz", "a.clviz", "--fail-on-slowdown")
    assert done.returncode == 0 and "8 same, 4 not measured" in done.stdout


@pytest.mark.parametrize(("share", "words"), [(0.1, ""), (0.4, "took 40% of the processor.")])
def test_a_sweep_says_when_the_machine_was_busy(mixed, share, words):
    point = next(point for point in mixed.points if point.timing)
    timing = point.timing.model_copy(update={"load_share": share})
    sweep = mixed.model_copy(update={"points": (point.model_copy(update={"timing": timing}),)})
    assert sweep.busy_note.partition("other programs ")[2] == words
