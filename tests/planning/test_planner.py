import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from clviz.model.device import choose_device
from clviz.model.errors import InputError
from clviz.model.remedy import Remedy
from clviz.model.spec import Spec
from clviz.planning.names import make_build
from clviz.planning.planner import make_plan, work_group_choices
from clviz.reader.load import load_program


@pytest.fixture(scope="module")
def parts(engine):
    """The real device's description.

    Tests lower its limits to stand for smaller ones; nothing runs on those.
    """
    device = choose_device(engine.devices(), "cpu")
    found = {}
    for kernel in ("square", "hh-step", "hh-step4", "hh-loop"):
        program, spec = load_program(Spec(kernel=kernel))
        found[kernel] = program, engine.build(make_build(program, spec, device), program.source)[0]
    return device, found


@pytest.fixture(scope="module")
def plan(parts):
    def make(kernel, limits=None, free_bytes=1 << 33, **choices):
        device = parts[0].model_copy(update=limits)
        program, built = parts[1][kernel]
        return make_plan(program, Spec.of(kernel=kernel, **choices), device, built, free_bytes)

    return make


@given(
    kernel=st.sampled_from(["hh-step", "hh-step4", "hh-loop"]),
    items=st.integers(1, 2_000_000),
    steps=st.integers(1, 100_000),
    work_group=st.integers(1, 256),
)
def test_plans_cover_every_item_and_step_within_the_budget(plan, kernel, items, steps, work_group):
    made = plan(kernel, items=items, steps=steps, work_group=work_group)
    (size,) = made.main_launch.global_size
    (wanted,) = made.main_launch.wanted_size
    assert size % work_group == 0
    assert 0 <= size - wanted < work_group
    assert (made.rounds - 1) * made.chunk < steps <= made.rounds * made.chunk
    assert sum(4 * output.rows * output.recorded for output in made.outputs.values()) <= 128 << 20
    assert made.outputs["Vout"].items[[0, -1]].tolist() == [0, items - 1]


@pytest.mark.parametrize(
    ("kernel", "choices", "message"),
    [
        ("square", {"items": 0}, "Items cannot be 0"),
        ("square", {"items": 10**12}, r"Buffer x would take 3.64 TiB.*Try [\d,]+ items"),
        ("hh-loop", {"items": 10**12}, r"Try [\d,]+ items"),
        (
            "square",
            {"work_group": 2048, "limits": {"max_work_group": 1024}},
            "above this device's limit of 1024. Try 256",
        ),
        ("square", {"work_group": 0}, "Work-group size cannot be 0"),
        ("square", {"work_group": "8x8"}, "range is 1-D"),
        ("square", {"items": 10**8, "free_bytes": 1 << 28}, "host memory, and 256 MiB is free"),
        ("square", {"locking": "some"}, "Choose from: all, vout, none, events"),
        ("square", {"force_race": True}, "only with locking none"),
        ("hh-step", {"steps": 10**6}, "above the limit of 2,000,000. Try 400,000 steps"),
        ("hh-loop", {"steps": 10**9}, "--record-mib"),
        ("hh-step", {"params": {"dt": 1}}, "dt is 1, above its maximum"),
        ("hh-step", {"params": {"dt": "0,01"}}, "decimal point"),
    ],
)
def test_refusals_name_the_cause(plan, kernel, choices, message):
    with pytest.raises(InputError, match=message):
        plan(kernel, **choices)


@given(limit=st.integers(1 << 12, 1 << 30))
def test_the_suggested_item_count_works(plan, limit):
    with pytest.raises(InputError) as caught:
        plan("square", {"max_alloc_bytes": limit}, items=10**10)
    suggested = int(re.search(r"Try ([\d,]+)", str(caught.value))[1].replace(",", ""))
    assert (
        limit / 4 * 0.9
        <= suggested
        == plan("square", {"max_alloc_bytes": limit}, items=suggested).items
    )


def test_chunks_shrink_to_a_small_allocation_limit(plan):
    made = plan("hh-loop", {"max_alloc_bytes": 1 << 16})
    assert made.chunk == (1 << 16) // (302 * 4)


def test_work_group_choices_follow_the_limits(parts):
    device = parts[0].model_copy(update={"max_work_group": 96})
    program, built = parts[1]["square"]
    assert work_group_choices(program, Spec(kernel="square"), device, built) == [
        1,
        2,
        4,
        8,
        16,
        32,
        64,
    ]


def test_a_simulator_is_never_the_default(parts):
    simulator = parts[0].model_copy(update={"kind": "simulator", "key": "other"})
    assert choose_device([simulator, parts[0]], None) is parts[0]
    with pytest.raises(InputError, match="The devices here are"):
        choose_device([parts[0]], "gpu")


@pytest.mark.parametrize(
    ("name", "short"),
    [
        ("cpu-skylake-avx512-Intel(R) Xeon(R) Processor", "Intel Xeon"),
        ("pthread-AMD Ryzen 9 16-Core", "AMD Ryzen 9 16-Core"),
    ],
)
def test_pocl_prefixes_are_left_out_of_labels(parts, name, short):
    assert parts[0].model_copy(update={"name": name}).short_name == short


def test_a_refusal_keeps_its_remedy_when_advice_is_added(plan):
    with pytest.raises(InputError) as refusal:
        plan("square", {"max_alloc_bytes": 1 << 20}, items=1 << 24)
    assert refusal.value.remedies == [Remedy(option="stream", value="double")]
    assert str(refusal.value).endswith("with --stream double.")
