"""Each faulty or slow kernel gets its finding on its line, and its sound twin gets none."""

from pathlib import Path

import pytest

from clviz.analysis.diagnosis import diagnose
from clviz.analysis.time.roofline import work_done
from clviz.inspection.inspecting import Wishes, inspect_run

DATA = Path(__file__).parents[1] / "data"
SLOW = {
    "array_of_structs": ("uncoalesced", 7, {"used_share": 0.125}),
    "bank_conflict": ("bank-conflict", 8, {"ways": 32}),
    "atomic_contention": ("atomic-contention", 5, {}),
    "double_literals": ("double-precision", 7, {}),
    "prime_global": ("awkward-size", 2, {"work_group": 1}),
}
WRONG = {
    "nan_from_pow": ("non-finite", 7, "pow of a negative number, with sharp = -"),
    "int_overflow": ("overflow", 7, "overflows int"),
    "float_to_uint": ("conversion", 5, "converted to uint"),
    "mul24_range": ("overflow", 6, "only below 2^23"),
    "isnan_fast_math": ("non-finite", 9, "-cl-fast-relaxed-math promises"),
    "linear_int_image": ("undefined", 7, "linearly"),
    "writes_an_input": ("undefined", 7, "read-only"),
    "power_of_two_sum": ("unread-store", 8, "In groups of 48"),
}
# From the slowest to the fastest, as an H100 runs them.
SEARCHES = ("search-rows", "search-offsets", "search-tiles", "search-packed")


@pytest.mark.parametrize("name", SLOW)
def test_a_slow_line(inspect_case, name):
    kind, line, figures = SLOW[name]
    bad = inspect_case(DATA / "slow" / f"{name}.bad.cl")
    (finding,) = bad.findings
    assert (finding.kind, finding.lines, bad.verdict) == (kind, (line,), "ok")
    assert finding.fix and figures.items() <= finding.figures.items()
    good = inspect_case(DATA / "slow" / f"{name}.good.cl")
    assert not good.findings and good.cost < bad.cost


@pytest.mark.parametrize("name", WRONG)
def test_a_wrong_line(inspect_case, name):
    kind, line, words = WRONG[name]
    (finding,) = inspect_case(DATA / "wrong_values" / f"{name}.bad.cl", model="cpu").findings
    assert (finding.kind, finding.lines) == (kind, (line,)) and words in finding.message
    assert not inspect_case(DATA / "wrong_values" / f"{name}.good.cl", model="cpu").findings


def test_mul24_is_a_fault_only_at_a_size_that_it_cannot_take(inspect_case):
    path = DATA / "wrong_values" / "mul24_range.bad.cl"
    assert inspect_case(path).verdict == "ok"
    found = inspect_case(path, items=9_000_000)
    assert (found.verdict, found.findings[0].item) == ("unsafe", 1 << 23)


def test_faults_of_integers_and_indices_name_their_operands(inspect, source):
    body = """int own[4] = {0};
    y[i] = 100 / (i - 7);
    y[i] += own[i == 9 ? 4 : 0];
    y[i] += x[i == 11 ? -100000000 : 0];"""
    found = inspect(source(body), items=64, params={"x.length": 64, "x.init": 1}).findings
    assert [(one.kind, one.lines, one.item, one.figures.get("index")) for one in found] == [
        ("undefined", (6,), 7, None),
        ("out-of-bounds", (7,), 9, 4),
        ("out-of-bounds", (8,), 11, -100_000_000),
    ]


def test_a_nan_that_is_thrown_away_or_only_passed_on_is_no_birth(inspect, source):
    body = """float sinc = sin((float)i) / i;
    y[i] = i == 0 ? 1.0f : sinc;
    y[i] += fmin(x[i] + INFINITY, 2.0f);"""
    assert not inspect(source(body), items=64).findings


def test_divergence_is_put_down_to_its_loop(inspect, source):
    body = """float v = x[i];
    for (int k = 0; k < (i % 32 ? 1 : 200); k++)
        v = sin(v);
    y[i] = v;"""
    (finding,) = inspect(source(body), items=1024, work_group=64).findings
    assert (finding.kind, finding.lines) == ("divergence", (6,))


def test_the_word_searches_rank_as_a_gpu_runs_them(inspect):
    found = [inspect(name, items=512) for name in SEARCHES]
    costs = [one.cost for one in found]
    assert costs == sorted(costs, reverse=True)
    named = [[(one.kind, one.file, one.lines) for one in each.findings] for each in found]
    assert named == [[("uncoalesced", "search.h", (15,))], [], [], []]


def test_the_diagnosis_names_the_line_and_needs_no_work_table(engine, execute):
    run = execute(DATA / "slow" / "double_literals.bad.cl", repeats=1).but(limits=None)
    assert diagnose(run).advice[0].title == "The kernel itself"
    assert work_done(run) == (0, 0)
    inspected = inspect_run(engine, run, Wishes(), None)
    titles = [advice.title for advice in diagnose(inspected).advice]
    assert "Double precision, line 7" in titles and "The kernel itself" not in titles
    assert work_done(inspected) == (8 * 65_536, 4 * 64 * 65_536)


def test_another_device_s_finding_is_given_no_share_of_this_one_s_time(engine, execute):
    run = execute("search-rows", items=512, repeats=1).but(limits=None)
    ranked = diagnose(inspect_run(engine, run, Wishes(model="nvidia"), None)).advice
    messages = {advice.title: advice.message for advice in ranked}  # a busy machine reorders them
    assert "not coalesced" in messages["Mostly line 15"]


@pytest.mark.gpu
@pytest.mark.parametrize("name", SLOW)
def test_a_slow_line_on_a_gpu(inspect_case, name):
    found = inspect_case(DATA / "slow" / f"{name}.bad.cl", device="gpu", model=None)
    assert [(one.kind, *one.lines) for one in found.findings] == [SLOW[name][:2]]


@pytest.mark.gpu
@pytest.mark.parametrize("name", WRONG)
def test_a_wrong_line_on_a_gpu(inspect_case, name):
    found = inspect_case(DATA / "wrong_values" / f"{name}.bad.cl", device="gpu", model="cpu")
    assert [(one.kind, *one.lines) for one in found.findings] == [WRONG[name][:2]]


@pytest.mark.gpu
def test_the_searches_costs_have_the_order_of_their_times(inspect, execute):
    """The times are at the study's size: one small launch cannot tell the middle two apart."""
    costs = [inspect(name, device="gpu", model=None, items=512).cost for name in SEARCHES]
    choices = {"device": "gpu", "items": 100_000, "repeats": 5, "reference": "off"}
    times_ms = [execute(name, **choices).timing.phases_ms["kernel"] for name in SEARCHES]
    assert costs == sorted(costs, reverse=True)
    assert times_ms == sorted(times_ms, reverse=True)
