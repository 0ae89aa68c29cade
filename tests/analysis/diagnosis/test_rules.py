"""Each rule, on a real kernel that is built to have its bottleneck."""

import dataclasses

import pytest

from clviz.analysis import diagnosis
from clviz.analysis.diagnosis import NO_LIMITS, diagnose
from clviz.analysis.diagnosis.advice import Change
from clviz.analysis.diagnosis.evidence import Evidence
from clviz.analysis.diagnosis.waiting import CALL_MS, round_trips
from clviz.analysis.time.roofline import place, why_unplaced
from clviz.engine.client import Engine
from clviz.model.events import EventLog
from clviz.model.remedy import worded
from clviz.model.spec import Spec
from clviz.runs import running
from clviz.runs.preparing import prepare
from clviz.runs.trying import changed_spec, trial_of, try_change
from clviz.store.bundle import Bundle
from clviz.store.run_file import load_bundle, save_bundle
from clviz.ui.shell.help import EXAMPLE

DEVICES = ["cpu", pytest.param("gpu", marks=pytest.mark.gpu)]
# How long the host takes to wake depends on what else the machine is doing, so a kernel's own
# limits are ranked against one another, and not against that.
INSIDE = ("few-work-groups", "work-group-size", "memory-bandwidth", "arithmetic", "kernel")


def ranked(run, among=None):
    return [advice for advice in diagnose(run).advice if among is None or advice.kind in among]


def of_kind(run, kind):
    (advice,) = ranked(run, [kind])
    return advice


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    ("name", "kind", "among"),
    [
        ("launches", "launch-overhead", (*INSIDE, "launch-overhead", "round-trips", "transfers")),
        ("round_trips", "round-trips", None),
        ("host_loop", "host-loop", (*INSIDE, "host-loop", "transfers", "launch-overhead")),
        ("transfers", "transfers", (*INSIDE, "host-loop", "transfers")),
        ("few_groups", "few-work-groups", INSIDE),
        ("bandwidth", "memory-bandwidth", INSIDE),
        ("arithmetic", "arithmetic", INSIDE),
    ],
)
def test_the_built_in_bottleneck_ranks_first(bottleneck, engine, device, name, kind, among):
    if (name, device) == ("host_loop", "gpu"):  # where to map a buffer is to copy it
        run = bottleneck("round_trips", device, locking="events", host_memory="pinned")
    else:
        run = bottleneck(name, device)
    if name == "few_groups" and run.plan.device.compute_units == 1:
        assert not ranked(run, [kind])
        return
    assert ranked(run, among)[0].kind == kind
    for advice in ranked(run):
        assert 0 < advice.cost_ms <= advice.wall_ms
        assert 0 < advice.best_ms <= advice.wall_ms
        if advice.change:  # whatever is offered can be planned, and is safe
            assert (
                prepare(engine, run.program, changed_spec(run, advice.change)).plan.locking
                != "none"
            )


@pytest.mark.parametrize("device", DEVICES)
def test_groups_of_one_are_named_and_a_larger_size_is_offered(bottleneck, device):
    run = bottleneck("group_size", device)
    advice = of_kind(run, "work-group-size")
    assert advice.change.choices["work_group"] > 1
    assert 0 < advice.cost_ms <= advice.wall_ms
    # A CPU's cost for each group comes from its limits, measured under another moment's load.
    if device == "gpu":
        assert ranked(run, INSIDE)[0].kind == advice.kind


def test_round_trips_are_counted_and_the_change_removes_them(bottleneck, engine):
    run = bottleneck("hh-step", steps=100)
    advice = of_kind(run, "round-trips")
    assert "405 times, 4 a step" in advice.message  # five writes, and four reads a step
    after, trial = try_change(engine, run, advice.change)
    assert (after.plan.locking, after.verdict) == ("events", "ok")
    assert not ranked(after, ["round-trips"])
    assert trial.before_ms != run.timing.program_ms  # it was timed again, in turns with the change
    assert trial.predicted_gain == pytest.approx(advice.wall_ms / advice.change.predicted_ms)
    assert "Predicted about" in trial.text
    assert "measured" in trial.text


@pytest.mark.parametrize(
    ("choices", "expected"),
    [
        ({"locking": "events", "finish": "step"}, {"finish": "end"}),
        ({"locking": "events", "host_memory": "mapped"}, {"host_memory": "pinned"}),
        ({"locking": "none", "force_race": True}, {"locking": "events", "force_race": False}),
    ],
)
def test_other_ways_of_waiting_are_round_trips_too(bottleneck, choices, expected):
    assert (
        round_trips(Evidence(bottleneck("round_trips", steps=100, **choices))).change.choices
        == expected
    )


@pytest.mark.parametrize("name", ["round_trips", "transfers", "few_groups", "launches"])
def test_costs_are_parts_of_the_breakdown_and_an_overlap_is_owned_up_to(bottleneck, name):
    run = bottleneck(name, repeats=1)
    found = diagnose(run)
    assert all(advice.message.startswith("Costs ") for advice in found.advice)
    for phase, whole_ms in run.program_timing.phases_ms.items():
        claimed_ms = sum(advice.phases_ms.get(phase, 0) for advice in found.advice)
        assert claimed_ms <= whole_ms * (1 + 1e-9) or (
            phase == "idle" and diagnosis.OVERLAP in found.notes
        )


def test_a_new_rule_is_one_function_and_one_line(bottleneck, monkeypatch):
    def mine(evidence):
        costs_ms = {"kernel": evidence.kernel_ms}
        return evidence.advice(
            "mine", "Mine", message="", remedy="", costs_ms=costs_ms, bound_when=""
        )

    monkeypatch.setattr(diagnosis, "RULES", (*diagnosis.RULES, mine))
    assert of_kind(bottleneck("arithmetic", repeats=1), "mine").message.startswith(
        "Costs the whole"
    )


def test_pythons_share_is_named_only_where_python_made_the_calls(bottleneck):
    run = bottleneck("host_loop", steps=10)
    assert "Python" not in of_kind(run, "host-loop").message
    timings = tuple(timing.model_copy(update={"player": "python"}) for timing in run.timings)
    assert "Python's share is at least" in of_kind(run.but(timings=timings), "host-loop").message


def test_large_mapped_data_is_not_copied_to_save_a_few_waits(bottleneck):
    evidence = Evidence(bottleneck("host_loop", steps=10))
    evidence.compiled_ms = evidence.busy_ms + 1  # whatever the load, a millisecond is to be had
    assert evidence.moving_ms("pinned") > 1
    assert round_trips(evidence).change is None


def test_a_read_that_no_longer_blocks_still_costs_a_call(bottleneck):
    evidence = Evidence(bottleneck("round_trips"))
    evidence.compiled_ms = evidence.wall_ms = 1000  # whatever the load, there is time to be had
    calls_ms = CALL_MS * (evidence.activity.waits - 1)
    assert round_trips(evidence).change.predicted_ms >= evidence.host_own_ms + calls_ms


def test_pinned_memory_promises_a_gpu_the_same_time_from_any_locking():
    runs = [run for run in load_bundle(EXAMPLE).runs if run.plan.device.kind == "gpu"]
    changes = [advice.change for run in runs for advice in ranked(run) if advice.change]
    promised_ms = [each.predicted_ms for each in changes if "host_memory" in each.choices]
    assert len(promised_ms) == len(runs) == 3
    assert min(promised_ms) > min(Evidence(run).busy_ms for run in runs)
    assert max(promised_ms) < 1.5 * min(promised_ms)


def test_more_items_add_to_a_run_whose_host_waits(bottleneck):
    evidence = Evidence(bottleneck("round_trips"))
    assert evidence.takes_turns
    assert evidence.more_items(4).predicted_ms > evidence.wall_ms + 3 * evidence.computing_ms


def test_a_work_group_change_is_an_estimate_and_no_bound(bottleneck):
    advice = of_kind(bottleneck("group_size"), "work-group-size")
    assert "at most" not in advice.bound and "anything up to" in advice.bound
    assert not advice.change.is_bound


def test_compiling_inside_the_run_is_not_blamed_on_locking(tmp_path):
    (tmp_path / "k.cl").write_text("kernel void k(global float *y) { y[get_global_id(0)] = 1; }")
    with Engine({"POCL_KERNEL_CACHE": "0"}) as cold:
        spec = Spec(kernel=str(tmp_path / "k.cl"), device="cpu", items=64, repeats=1, warmup=0)
        run = running.execute(cold, spec)
    first, *others = diagnose(run).advice
    assert (first.kind, first.change.choices) == ("first-launch", {"warmup": 1})
    assert sum(advice.cost_ms for advice in others) < first.cost_ms
    assert "Compiling took" in diagnose(run.but(setup_ms={"build": 1e5})).preface
    assert not diagnose(run.but(setup_ms={"build": 1.0})).preface


def test_a_larger_group_is_offered_and_is_then_no_limit(bottleneck):
    assert of_kind(bottleneck("group_size"), "work-group-size").change.choices == {
        "work_group": 256
    }
    assert not ranked(
        bottleneck("group_size", work_group=256), ["work-group-size", "few-work-groups"]
    )


def test_an_offered_size_divides_a_range_that_cannot_be_padded(bottleneck):
    items = 3**13
    size = of_kind(bottleneck("group_size", items=items), "work-group-size").change.choices[
        "work_group"
    ]
    assert size == 243


def test_rules_do_not_read_names(bottleneck):
    run = bottleneck("square", items=1 << 18)
    renamed = dataclasses.replace(
        run, program=dataclasses.replace(run.program, name="hh-step"), name="other"
    )
    assert diagnose(renamed) == diagnose(run)


def test_without_limits_it_says_what_it_can(bottleneck):
    run = dataclasses.replace(bottleneck("arithmetic"), limits=None)
    assert NO_LIMITS in diagnose(run).notes
    assert "FLOP/s" in of_kind(run, "kernel").message
    assert not ranked(run, ["arithmetic", "memory-bandwidth"])
    assert place(run) is None


def test_a_wrong_output_is_never_counted_as_a_gain(bottleneck, engine):
    before = bottleneck("hh-step", steps=50)
    after = bottleneck("hh-step", steps=50, locking="none", force_race=True)
    trial = trial_of(
        engine,
        before,
        Change(label="locking none", choices={"locking": "none"}, predicted_ms=1),
        after,
    )
    assert not trial.counts
    assert "does not count" in trial.text
    assert "corrupt" in diagnose(after).notes[0]


def test_unfinished_runs(bottleneck):
    run = bottleneck("round_trips", steps=20)
    assert not diagnose(dataclasses.replace(run, running=True)).advice
    assert not diagnose(dataclasses.replace(run, events=EventLog())).advice
    assert [
        advice.change
        for advice in ranked(dataclasses.replace(run, partial="Stopped."), ["round-trips"])
    ] == [None]


def test_the_roofline_uses_the_manifests_counts_and_the_kernel_time(bottleneck):
    run = bottleneck("square", items=1 << 18)
    placement = place(run)
    assert placement.flops_per_byte == 1 / 8
    assert placement.flops_per_s == pytest.approx((1 << 18) / run.timing.phases_ms["kernel"] * 1e3)
    assert placement.roof.at(1e9) == run.limits.flops_per_s
    assert "[work]" in why_unplaced(bottleneck("transfers", repeats=1))


def test_a_saved_run_keeps_its_diagnosis_and_roofline(bottleneck, tmp_path):
    run = bottleneck("square", items=1 << 16)
    save_bundle(tmp_path / "a.clviz", Bundle(runs=(run,)))
    (loaded,) = load_bundle(tmp_path / "a.clviz").runs
    assert diagnose(loaded) == diagnose(run)
    assert place(loaded) == place(run)


def test_a_change_names_its_options_as_remedies():
    choices = {"locking": "events", "build_options": ("-w", "-cl-mad-enable"), "force_race": False}
    change = Change(label="", choices=choices, predicted_ms=1)
    typed = "--locking events --build-options='-w -cl-mad-enable', without --force-race"
    assert change.options == typed
    names = worded(change.sentence, lambda remedy: remedy.option)
    assert names == "locking build_options, without force_race"
