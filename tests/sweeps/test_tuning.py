"""Conditions, searches, going on from a file, and workers."""

import itertools
import json
import math
import os
import random
import signal
import subprocess
import sys
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

import clviz
from clviz.engine.client import Engine
from clviz.model.errors import InputError, StoppedError
from clviz.model.spec import Spec
from clviz.store.bundle import Bundle
from clviz.store.run_file import load_bundle, save_bundle
from clviz.sweeps.tuning import carry_out
from clviz.sweeps.tuning.crew import Hand, Seating, devices_for, machines_for, with_more_engines
from clviz.sweeps.tuning.order import SweepOrder
from clviz.sweeps.tuning.searching import Search
from clviz.sweeps.tuning.space import Space

# `turns` sets its time, and the quickest gives the wrong answer.
KERNEL = """kernel void k(global const float *x, global float *y, int turns, int spare)
{
    int i = get_global_id(0);
    volatile float v = x[i];
    for (int k = 0; k < turns * 100; k++)
        v += 0.0f;
    y[i] = turns ? v : -1.0f;
}
"""
MANIFEST = """source = "k.cl"
[defaults]
items = 256
[params]
turns = 1
spare = 0
[args]
x = { role = "input" }
y = { role = "output" }
turns = { role = "scalar", type = "int" }
spare = { role = "scalar", type = "int" }
[[launches]]
kernel = "k"
[outputs]
y = {}
[reference]
python = "same.py:same"
"""
LISTS = {"params": {"turns": [0, 1, 20, 40, 80], "spare": [0, 1, 2]}, "time": "kernel"}
QUICK = {"device": "cpu", "allow_python": True, "repeats": 2}
# Gives each engine that it starts a core of its own, and notes the second one's id.
ONE_CORE = """#!/bin/sh
if mkdir "$0.first" 2>/dev/null; then exec taskset -c {0} "$@"; fi
echo $$ > "$0.second"
exec taskset -c {1} "$@"
"""


@pytest.fixture
def kernel(tmp_path):
    (tmp_path / "k.cl").write_text(KERNEL)
    (tmp_path / "same.py").write_text("def same(x):\n    return x\n")
    (tmp_path / "k.toml").write_text(MANIFEST)
    return tmp_path / "k.toml"


def space_of(where, **lists):
    axes = {f"defines.{name}": values for name, values in lists.items()}
    return Space(Spec(kernel=""), axes, where, {"N": 12})


def settings(points):
    return [tuple(point["spec"]["params"].values()) for point in points]


@given(st.lists(st.sampled_from(["A <= B", "N % C == 0 && A != 2", "A + B + C < 9", "!(B == 3)"])))
def test_conditions_keep_just_the_points_that_satisfy_them(where):
    space = space_of(where, A=range(1, 5), B=range(1, 6), C=range(1, 7))
    tests = [text.replace("&&", "and").replace("!(", "not (") for text in where]
    wanted = [
        (a - 1, b - 1, c - 1)
        for a, b, c in itertools.product(range(1, 5), range(1, 6), range(1, 7))
        if all(eval(test, {"A": a, "B": b, "C": c, "N": 12}) for test in tests)
    ]
    assert space.listed() == wanted


def test_a_billion_points_are_never_listed():
    lists = {name: range(100) for name in "ABCD"} | {"E": range(10)}
    space = space_of(["A == B and B == C", "C == D", "E < 2"], **lists)
    assert (space.size, len(space.listed())) == (10**9, 200)
    assert space.allows(space.random_position(random.Random(0), ()))
    with pytest.raises(InputError, match="limit of 20,000"):
        space_of([], **lists).listed()
    with pytest.raises(InputError, match="limit of 1,000,000,000"):
        space_of([], F=[1, 2], **lists)


@pytest.mark.parametrize(
    ("where", "words"),
    [
        ("A <= BB", "uses BB"),
        ("A = 1", "not a number or an expression"),
        ("A > 9", "No point satisfies A > 9"),
        ("__import__('os')", "may hold only"),
        ("T > 1", "T can be 'float'"),
    ],
)
def test_a_bad_condition_is_refused(where, words):
    with pytest.raises(InputError, match=words):
        space_of([where], A=[1, 2], B=[1, 2], T=["float", "half"]).listed()


def test_a_search_is_seeded_legal_never_repeats_and_beats_chance():
    space = space_of(["A + B < 40"], A=range(30), B=range(30), C=range(30))

    def searched(seed):
        search = Search(space, seed)
        for _ in range(120):
            a, b, c = position = search.propose()
            time_ms = math.inf if c < 5 else 1 + (a - 21) ** 2 + (b - 4) ** 2 + (c - 17) ** 2
            search.tell(position, time_ms)
            yield position, time_ms

    trials = dict(searched(3))
    assert len(trials) == 120 and all(map(space.allows, trials))
    assert list(trials.items()) == list(searched(3))
    assert min(trials.values()) <= 3  # 19 points of 21,300 are that good


def test_a_wrong_point_never_wins_and_the_fastest_are_measured_again(kernel):
    found = clviz.sweep(kernel, trials=99, where="spare < 2", **LISTS, **QUICK)
    assert len(set(settings(found.points))) == len(found.points) == 10
    assert {point["verdict"] for point in found.points} == {"ok", "corrupt"}
    assert [point["spec"]["params"]["turns"] for point in found.best] == [1]
    assert [len(point["kernel_repeats_ms"]) for point in found.finalists] == [5] * 5
    assert next(iter(found.effects)) == "params.turns"


@pytest.mark.parametrize("trials", [None, 8])
def test_it_goes_on_without_measuring_a_point_twice(kernel, tmp_path, trials):
    out = tmp_path / "a.clviz"
    asked = {"trials": trials, **LISTS, **QUICK}
    first = clviz.sweep(kernel, out=out, progress=lambda so_far: len(so_far.points) < 3, **asked)
    assert first.partial and (not trials or not first.best)
    whole = clviz.sweep(kernel, resume=out, **asked)
    assert not whole.partial and len(set(settings(whole.points))) == (trials or 15)
    times = [[point["kernel_repeats_ms"] for point in each.points] for each in (first, whole)]
    assert times[1][: len(times[0])] == times[0]
    assert clviz.load_sweep(out).points == whole.points


def test_it_does_not_go_on_with_another_kernel_device_or_list(kernel, tmp_path):
    out = tmp_path / "a.clviz"
    asked = {"trials": 2, **LISTS, **QUICK}
    clviz.sweep(kernel, out=out, **asked)
    saved = out.read_bytes()

    def refusal(**changes):
        with pytest.raises(InputError) as caught:
            clviz.sweep(kernel, **{"resume": out, **asked, "trials": 3, **changes})
        return str(caught.value)

    assert "was not set, and is now 512" in refusal(items=512)
    assert "conditions" in refusal(where="spare < 1")
    (sweep,) = load_bundle(out).sweeps
    older = {key: one.model_copy(update={"driver": "0.1"}) for key, one in sweep.devices.items()}
    save_bundle(
        tmp_path / "old.clviz", Bundle(sweeps=(sweep.model_copy(update={"devices": older}),))
    )
    assert "driver 0.1" in refusal(resume=tmp_path / "old.clviz")
    assert "There is no" in refusal(resume=tmp_path / "b.clviz")
    (tmp_path / "k.cl").write_text(KERNEL.replace("100", "99"))
    assert "has changed" in refusal()
    assert out.read_bytes() == saved


def test_a_killed_command_has_saved_its_points(kernel, tmp_path):
    out = tmp_path / "a.clviz"
    words = "--set turns=1..40+1 --trials 40 --repeats 20 --device cpu --allow-python --json"
    command = [sys.executable, "-m", "clviz", "sweep", kernel, *words.split()]
    command += ["--out", out, "--resume", out]
    with subprocess.Popen(command) as process:
        while not out.exists() and process.poll() is None:
            time.sleep(0.02)
        process.kill()
    (saved,) = load_bundle(out).sweeps
    assert saved.partial and 0 < len(saved.points) < 40
    command[command.index("--trials") + 1] = str(len(saved.points) + 1)
    points = json.loads(subprocess.check_output(command))["points"]
    assert points[0]["kernel_repeats_ms"] == list(saved.points[0].kernel.values_ms)
    assert len(points) == len(saved.points) + 1


@pytest.fixture
def a_core_each(tmp_path):
    cores = sorted(os.sched_getaffinity(0))
    if len(cores) < 2:
        pytest.skip("two workers need two cores")
    script = tmp_path / "one-core"
    script.write_text(ONE_CORE.format(*cores))
    script.chmod(0o755)
    return script


def test_a_lost_worker_s_points_go_to_the_other(kernel, a_core_each):
    lists = {"turns": list(range(1, 41)), "spare": list(range(50))}
    texts = []

    def watch(update):
        texts.append(update.text)
        if update.text.endswith("2 workers") and sum("2 workers" in text for text in texts) == 3:
            os.kill(int(a_core_each.with_suffix(".second").read_text()), signal.SIGKILL)
        if update.sweep.remarks and "1 worker" in update.text and len(texts) > 30:
            raise StoppedError("Stopped.")

    axes = {f"params.{name}": values for name, values in lists.items()}
    order = SweepOrder(Spec(kernel=str(kernel), device="cpu", repeats=1), axes, allow_python=True)
    machines = machines_for((), str(a_core_each), 2)
    with Engine(machines=machines[:1]) as first, with_more_engines(first, machines) as engines:
        sweep = carry_out(engines, order, watch)
    positions = sorted(point.position for point in sweep.points)
    assert len(sweep.remarks) == 1 and "was lost" in sweep.remarks[0]
    assert all(point.sound for point in sweep.points)
    assert positions == order.prepared().space.listed()[: len(positions)]


def test_workers_never_share_a_device_or_mix_unlike_ones(engine):
    cpu = next(device for device in engine.devices() if device.kind == "cpu")
    hands = [Hand(number, engine, None) for number in (1, 2)]
    seating = Seating()
    seating.seat(hands[0], devices_for(hands[0], "cpu", is_alone=False))
    with pytest.raises(InputError, match="never share"):
        seating.seat(hands[1], devices_for(hands[1], "cpu", is_alone=False))
    other = cpu.model_copy(update={"name": "Another"})
    with pytest.raises(InputError, match="cannot be ranked as one"):
        seating.seat(hands[1], [(other, frozenset(["elsewhere"]))])
