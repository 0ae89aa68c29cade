"""One work-item's path and values."""

import pytest

from clviz.engine.child.inspecting import next_batch
from clviz.engine.client import Engine
from clviz.inspection.following import Quarry, follow
from clviz.inspection.inspecting import Wishes, inspect_kernel
from clviz.inspection.planning import plan_to_inspect
from clviz.model.device import choose_device, key_on
from clviz.model.errors import InputError
from clviz.model.inspection import TrailLoop
from clviz.model.machine import Machine
from clviz.model.spec import Spec
from clviz.reader.load import load_program

DRAINING = """source = "mine.cl"
[defaults]
items = 500
steps = 900
[args]
x = {{ role = "inout", init = 1 }}
y = {{ role = "output" }}
n = {{ role = "scalar", type = "int", value = "items" }}
turns = {{ role = "scalar", type = "int", value = "chunk" }}
[[launches]]
kernel = "run"
args = ["x", "y", "n", "turns"]
pad = true
[loop]
{loop}
[outputs]
y = {{}}
"""


def values(footprints):
    return [(one.line, one.label, one.value) for one in footprints if one.label]


@pytest.mark.parametrize("loop", ['kind = "step"', 'kind = "chunk"\nchunk = 256'])
def test_the_first_nan_has_its_line_item_and_step(inspect, source, tmp_path, loop):
    body = """for (int t = 0; t < turns; t++) {
        x[i] -= i == 417 ? 1.0f / 512 : 0;
        y[i] = sqrt(x[i]);
    }"""
    source(body, head="kernel void run(global float *x, global float *y, int n, int turns)")
    text = DRAINING.format(loop=loop)
    if "chunk = " in loop:
        text = text.replace("[outputs]\ny = {}", "[outputs]\ny = { read = 'end' }")
    (tmp_path / "drain.toml").write_text(text)
    found = inspect(tmp_path / "drain.toml", item=417)
    (nan,) = [one for one in found.findings if one.kind == "non-finite"]
    assert (nan.lines, nan.item, nan.step, nan.figures) == ((7,), 417, 512, {"x[i]": -1 / 512})
    (trail,) = found.followed.trails
    assert trail.step == 512
    assert (7, "y[i]", "NaN") in values(trail.footprints)
    assert [one.line for one in trail.footprints if one.is_fault] == [7]


def test_loops_helpers_vectors_and_structs(inspect, source):
    before = """typedef struct { int a; float2 b; } Pair;
int triangle(int m) { int s = 0; for (int j = 1; j <= m; j++)
    s += j;
    return s; }
"""
    body = """Pair p = {i, (float2)(1, 2.5f)};
    for (int k = 1; k < 4; k++)
        if (k != 2)
            p.a += triangle(k);
    y[i] = p.a + x[0] * 0;"""
    (trail,) = inspect(source(body, before), item=5, items=64).followed.trails
    outer = TrailLoop(file="mine.cl", line=10)
    inner = TrailLoop(file="mine.cl", line=2)
    assert (9, "p", "{a: 5, b: (1, 2.5)}") in values(trail.footprints)
    assert 12 not in {one.line for one in trail.in_turns({outer: 1})}
    last = values(trail.in_turns({outer: 2, inner: 99}))
    assert {(3, "s", "6"), (4, "returns", "6"), (12, "p.a", "12"), (13, "y[i]", "12")} <= set(last)
    assert (3, "s", "1") in values(trail.in_turns({outer: 2}))


def test_a_sample_leads_to_the_work_item_that_wrote_it(engine):
    program, spec = load_program(Spec.of(kernel="hh-step4", device="cpu", items=40, steps=5))
    plan = plan_to_inspect(engine, program, spec, False)
    (trail,) = follow(engine, program, plan, Quarry(22, 3, "Vout")).trails
    assert (trail.item, trail.step) == (5, 3)


def test_a_sample_of_a_kernel_that_loops_inside_is_followed_at_its_own_step(engine):
    program, spec = load_program(Spec.of(kernel="hh-loop", device="cpu", items=40, steps=600))
    plan = plan_to_inspect(engine, program, spec, False)
    (trail,) = follow(engine, program, plan, Quarry(22, 550, "Vout")).trails
    assert (trail.item, trail.step, set(trail.last_turns.values())) == (22, 550, {0})


def test_two_devices_part_at_the_first_line_that_differs(source):
    """The two devices run kernels on different threads, and so on different stacks."""
    body = """float v = x[i];
    ulong address = (size_t)&v;
    y[i] = v + (address == 1);"""
    spec = Spec.of(kernel=str(source(body)), device="0", items=64)
    with Engine({"POCL_DEVICES": "pthread basic"}) as engine:
        cpus = [device for device in engine.devices() if device.kind == "cpu"]
        wishes = Wishes(item=3, against=cpus[1].key)
        followed = inspect_kernel(engine, spec.but(device=cpus[0].key), wishes).inspection.followed
    assert followed.other_device == cpus[1].label
    assert (followed.parting.here.line, followed.parting.there.label) == (6, "address")


@pytest.mark.parametrize(
    ("wish", "words"),
    [({"item": 64}, "0 to 63"), ({"item": -1}, "no work-item"), ({"step": 1}, "no step 1")],
)
def test_an_item_or_a_step_that_is_not_there(inspect, wish, words):
    with pytest.raises(InputError, match=words):
        inspect("square", items=64, work_group=64, **wish)


def test_following_leaves_a_remembered_machine_alone(engine):
    cpu = choose_device(engine.devices(), "cpu")
    far = cpu.model_copy(update={"machine": "false", "key": key_on("false", cpu.key)})
    with Engine() as own:
        own.add_machine(Machine.of(via="false"), [far])  # which fails if it is reached for
        spec = Spec(kernel="square", device=cpu.key, items=64)
        followed = inspect_kernel(own, spec, Wishes(item=3)).inspection.followed
    assert followed.trails[0].item == 3


@pytest.mark.parametrize(
    ("rounds", "took_s", "following"), [(1, 0.6, 1), (128, 12.0, 2), (4, 0.0, 8), (128, 0.001, 128)]
)
def test_slow_steps_are_reported_often_enough_not_to_seem_endless(rounds, took_s, following):
    assert next_batch(rounds, took_s) == following
