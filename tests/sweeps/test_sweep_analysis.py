import contextlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clviz.analysis.noise import drift_of, median_bounds, ratio_of
from clviz.model.errors import InputError
from clviz.model.spec import Spec
from clviz.sweeps.axes import grid, read_values
from clviz.sweeps.crossover import near, race, races
from clviz.sweeps.result import Samples

TIMES = st.lists(st.floats(0, 1e6), min_size=1, max_size=12)
SIZES = [4**power for power in range(4, 12)]


def curve(law, noise=0.01):
    return {n: Samples.of([law(n) * (1 + noise * k) for k in (-2, -1, 0, 1, 2)]) for n in SIZES}


@pytest.mark.parametrize(
    ("axis", "text", "values"),
    [
        ("work_group", "32, 16x8,auto", [32, "16x8", "auto"]),
        ("items", "1e3,100..1000x4", [1000, 100, 400]),
        ("items", "16..64", [16, 32, 64]),
        ("params.dt", "0.1..0.3+0.1", [0.1, 0.2, 0.3]),
        ("params.x.length", "max(a,b),2", ["max(a,b)", 2]),
        ("defines.V", r"1\,2,1.0f,1.0", ["1,2", "1.0f", "1.0"]),
        ("defines.EMPTY", "", [""]),
        ("build_options", ",-w -Werror", [(), ("-w", "-Werror")]),
        ("kernel", "../a.cl,1..2", ["../a.cl", "1..2"]),
    ],
)
def test_lists(axis, text, values):
    assert read_values(axis, text) == values


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("1,,2", "empty"),
        ("300,002", "commas"),
        ("9..1", "backwards"),
        ("0..9", "never grows"),
        ("1..1e9+1", "more than"),
    ],
)
def test_bad_lists_say_what_is_wrong(text, words):
    with pytest.raises(InputError, match=words):
        read_values("items", text)


@given(
    st.sampled_from(["items", "work_group", "params.a", "build_options"]),
    st.text("019.,xe+-(\\' ", max_size=12),
)
def test_any_list_gives_specs_or_a_readable_error(axis, text):
    with contextlib.suppress(InputError):
        assert grid(Spec(kernel="square"), {axis: read_values(axis, text)})


def test_a_grid_drops_duplicates_and_refuses_too_many():
    base = Spec(kernel="square", params={"a": 1})
    specs = grid(base, {"params.b": [1, 2], "items": [8, "8"]})
    assert [spec.params for spec in specs] == [{"a": 1, "b": 1}, {"a": 1, "b": 2}]
    with pytest.raises(InputError, match="1,000,000 points"):
        grid(base, {"items": range(1, 1001), "steps": range(1, 1001)})
    with pytest.raises(InputError, match="Did you mean 'items'"):
        grid(base, {"item": [1]})


@given(TIMES, TIMES)
def test_swapping_two_runs_swaps_the_answer(a, b):
    forward = ratio_of(a, b)
    back = ratio_of(b, a)
    assert back.change == {"faster": "slower", "slower": "faster"}.get(
        forward.change, forward.change
    )
    assert forward.low <= forward.median <= forward.high


def test_the_four_answers():
    steady = [100, 101, 99, 100.5, 99.5, 100.2, 400]  # one outlier changes nothing
    assert ratio_of(steady, [t * 1.2 for t in steady]).change == "slower"
    assert ratio_of(steady, [t * 0.8 for t in steady]).change == "faster"
    assert ratio_of(steady, [t * 1.01 for t in steady]).change == "same"
    assert ratio_of(steady, [70, 90, 110, 130, 150]).change == "ambiguous"
    assert [ratio_of([100], [t]).change for t in (100.1, 150, 300)] == [
        "ambiguous",
        "ambiguous",
        "slower",
    ]


@pytest.mark.parametrize("repeats", [5, 7, 30])
def test_noise_alone_is_seldom_called_a_change(repeats):
    pairs = np.random.default_rng(repeats).lognormal(0, 0.2, (500, 2, repeats)).tolist()
    assert sum(ratio_of(a, b).change in ("faster", "slower") for a, b in pairs) < 20
    assert sum(low <= 1 <= high for low, high in (median_bounds(a) for a, _ in pairs)) > 420


@given(st.floats(1000, 1e6))
def test_a_crossover_is_bracketed(true):
    (found,) = race(
        "the CPU", curve(lambda n: n / true), "the GPU", curve(lambda n: 1.0)
    ).crossovers
    assert found.low <= min(true, near(found)) and max(true, near(found)) <= found.high
    assert found.at == pytest.approx(true, rel=1e-6)
    assert (found.before, found.after) == ("the CPU", "the GPU")


def test_noise_widens_a_crossover():
    quiet, noisy = (
        race("a", curve(lambda n: n / 2e4, s), "b", curve(lambda n: 1, s)).crossovers[0]
        for s in (0.01, 0.2)
    )
    assert noisy.low < quiet.low and noisy.high >= quiet.high


def test_no_crossover_is_an_answer():
    assert (
        "a is faster throughout" in race("a", curve(lambda n: n), "b", curve(lambda n: 2 * n)).text
    )
    wobbling = race(
        "a", curve(lambda n: 1.01 if n % 3 else 0.99, 0.1), "b", curve(lambda n: 1, 0.1)
    )
    assert not wobbling.crossovers and "too close" in wobbling.text


def test_faulty_points_take_no_part_in_a_crossover(mixed):
    (found,) = races(mixed, "wall", "items", {"work_group": 8})
    assert not found.crossovers and "sound times at fewer than two" in found.text


def test_a_neighbour_that_no_meter_sees_is_not_taken_for_a_change():
    """Two identical runs on a virtual machine, with no load shown."""
    first_ms = [82, 100, 91, 86, 79, 74, 75]
    second_ms = [118, 141, 128, 94, 124, 130, 120]
    drift = drift_of(first_ms) * drift_of(second_ms)
    assert ratio_of(first_ms, second_ms, drift=drift).change == "ambiguous"


def test_one_slow_repeat_does_not_hide_a_change():
    first_ms = [100, 101, 99, 100, 180, 101, 100]
    second_ms = [1.2 * ms for ms in first_ms]
    drift = drift_of(first_ms) * drift_of(second_ms)
    assert ratio_of(first_ms, second_ms, drift=drift).change == "slower"


@pytest.mark.parametrize(
    ("loads", "factor", "change"),
    [((0, 0.75), 3.8, "ambiguous"), ((0.5, 0.5), 3, "slower"), ((0, 0), 1.2, "slower")],
)
def test_load_explains_as_much_as_it_can_take(loads, factor, change):
    first = Samples.of([99, 100, 101]).taken_apart(loads[0])
    second = Samples.of([factor * ms for ms in first.values_ms]).taken_apart(loads[1])
    assert second.against(first).change == change
