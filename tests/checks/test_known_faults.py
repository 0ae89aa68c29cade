"""`python -m tests.benchmarks.check` puts all of these, and the built-ins, through every probe."""

import pytest

from tests.checks.kernels import DATA, LEGITIMATE, PAIRS, SAMPLES, accusations, path_of

NO_REBUILD = ["repeat", "poison", "guards", "oclgrind"]


@pytest.mark.parametrize("name", SAMPLES)
def test_each_sample_is_one_finding_and_its_fix_is_none(check, name):
    bad = check(path_of(name, "bad"), only=NO_REBUILD)
    assert accusations(bad) == [SAMPLES[name]]
    assert bad.findings[0].fix and bad.findings[0].evidence and bad.findings[0].item_ranges
    good = check(path_of(name, "good"), only=NO_REBUILD)
    assert (good.verdict, good.headline) == ("ok", "No fault found by these probes.")


@pytest.mark.parametrize("name", PAIRS)
def test_the_simulator_names_the_kind_and_lines(check, name):
    assert accusations(
        check(path_of(name, "bad"), only=["oclgrind"], items=169 if "async" not in name else 128)
    ) == [PAIRS[name]]


@pytest.mark.parametrize(
    "path",
    [
        p
        for p in LEGITIMATE
        if p.stem in ("float_atomics", "compaction", "padded_struct", "checked_maximum")
    ],
    ids=lambda p: p.stem,
)
def test_legitimate_kernels_are_not_accused(check, path):
    report = check(path, only=NO_REBUILD)
    assert not accusations(report) and not report.untested


@pytest.mark.parametrize("name", ["leading_dimensions", "image_transpose"])
def test_guessed_pitches_and_images_are_not_tried_in_an_oblong(check, name):
    assert not accusations(check(DATA / f"fault_pairs/legitimate/{name}.cl", only=["oclgrind"]))


def test_a_length_that_the_user_set_is_not_tried_in_an_oblong(check, tmp_path):
    (tmp_path / "gain.cl").write_text(
        "kernel void gain(global const float *g, global float *out, int w, int h) {int x = "
        "get_global_id(0), y = get_global_id(1); if (x < w && y < h) out[y * w + x] = g[x]; }"
    )
    assert not accusations(
        check(tmp_path / "gain.cl", items=256, params={"g.length": 16}, only=["launch", "oclgrind"])
    )


@pytest.mark.parametrize(
    "kernel", [path_of("barrier_in_branch", "good"), "hh-loop", "gather-image"], ids=str
)
def test_partial_sums_and_built_ins_pass_the_whole_battery(check, kernel):
    assert not accusations(check(kernel))


@pytest.mark.parametrize("name", ["race", "barrier", "overrun", "native"])
def test_the_fixed_teaching_kernels_match_their_references(execute, name):
    assert execute(f"{name}-fixed", items=1000).verdict == "ok"


def test_the_teaching_race_needs_a_group_and_check_always_finds_it(execute, check):
    # In larger groups it is up to the CPU: one that scatters from vector lanes loses counts too.
    assert execute("race-bad", items=64, work_group=1).verdict == "ok"
    assert accusations(check("race-bad", only=["oclgrind"])) == [("data-race", (14,))]


@pytest.mark.gpu
@pytest.mark.parametrize("name", ["native_precision", "nonatomic_count"])
def test_comparing_devices_catches_what_only_a_gpu_shows(check, name):
    assert check(path_of(name, "bad"), only=["devices"], device="gpu").verdict == "corrupt"
    assert check(path_of(name, "good"), device="gpu").verdict == "ok"


@pytest.mark.gpu
@pytest.mark.parametrize("name", ["race", "native"])
def test_a_gpu_corrupts_the_teaching_kernels(execute, name):
    assert [execute(f"{name}-{side}", device="gpu").verdict for side in ("bad", "fixed")] == [
        "corrupt",
        "ok",
    ]
