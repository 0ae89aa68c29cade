"""The wording, on made-up times: an answer must follow its measurements either way."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from clviz.model.spec import Spec
from clviz.model.timing import Timing
from clviz.store.bundle import Bundle
from clviz.store.run_file import load_bundle
from clviz.studies.answers import answered
from clviz.studies.answers.evidence import PartEvidence
from clviz.studies.answers.staircase import find_stairs, stairs_of
from clviz.studies.answers.streaming import Outlook, worth
from clviz.studies.definition import Part
from clviz.studies.projection import project
from clviz.studies.result import PartResult
from clviz.sweeps.result import Point, Samples, Sweep


@pytest.fixture
def words(engine):
    real = engine.devices()[0]
    devices = {kind: real.model_copy(update={"key": kind, "kind": kind}) for kind in ("gpu", "cpu")}

    def point(device, case, ms, verdict="ok", early_ms=0, **choices):
        samples = Samples.of([ms * 0.99, ms, ms * 1.01])
        phases = {"write": 0, "kernel": ms / 4, "read": 0, "idle": ms * 0.75}
        timing = Timing(wall_ms=ms, apparent_ms=ms - early_ms, phases_ms=phases, host_ms={})
        spec = Spec(kernel="k", device=device, **choices)
        return Point(
            spec=spec,
            series=f"{device}: {case}",
            verdict=verdict,
            wall=samples,
            kernel=samples,
            timing=timing,
        )

    def say(kind, *rows, **part):
        points = tuple(point(*row[:3], **(row[3] if row[3:] else {})) for row in rows)
        sweep = Sweep(points=points, devices=devices)
        result = PartResult(part=Part(title="P", answers=(kind,), **part), sweep_keys=(sweep.key,))
        result = answered(result, Bundle(sweeps=(sweep,)))
        return " ".join([*result.sentences, *result.remarks])

    return say


def test_either_device_may_win_or_neither(words):
    assert "The GPU is 4.0× faster than the CPU" in words(
        "devices", ("gpu", "a", 1), ("cpu", "a", 4)
    )
    assert "The CPU is 4.0× faster than the GPU" in words(
        "devices", ("gpu", "a", 4), ("cpu", "a", 1)
    )
    assert "as fast as" in words("devices", ("gpu", "a", 1), ("cpu", "a", 1.01))
    assert "not clearly different" in words("devices", ("gpu", "a", 1), ("cpu", "a", 1.05))


def test_a_wrong_result_never_wins(words):
    text = words(
        "ladder",
        ("gpu", "a", 100),
        ("gpu", "racy", 1, {"verdict": "corrupt"}),
        ("gpu", "b", 50),
        ("gpu", "c", 5),
    )
    assert "75% of it with the device idle" in text
    assert "The fastest sound case, “c”, takes 5.00 ms, which is 20× faster" in text
    assert "“c” is 10× faster than “b”" in text
    assert "“racy” is corrupt, so its time does not count" in text


def test_a_crossover_or_none(words):
    def race(gpu_ms):
        rows = [
            (d, "a", ms, {"items": n})
            for n in (10, 1000, 100000)
            for d, ms in (("gpu", gpu_ms), ("cpu", n / 100))
        ]
        return words("crossover", *rows, chart="lines")

    assert "the GPU overtakes the CPU near 10,000 items (between 1,000 and 100,000)" in race(100)
    assert "no crossover in this range, 10 to 100,000 items; the CPU is faster throughout" in race(
        5000
    )


def test_the_largest_work_group_may_or_may_not_be_best(words):
    def best(*times):
        rows = [
            ("cpu", "a", ms, {"work_group": size})
            for size, ms in zip((1, 64, 4096), times, strict=True)
        ]
        return words("best-setting", *rows, chart="lines", along="work_group")

    assert "at work-group 1. Of the values measured, the largest (4,096) is 3.0× slower" in best(
        1, 2, 3
    )
    assert "at work-group 4,096. Of the values measured, the smallest (1) is 3.0× slower" in best(
        3, 2, 1
    )


def test_finish_is_blamed_only_for_what_it_costs(words):
    def finish(early_ms, with_ms):
        bare = ("gpu", "a", 100, {"finish": "never", "early_ms": early_ms})
        return words("finish", bare, ("gpu", "b", with_ms, {"finish": "end"}))

    assert "60.0 ms before the work ends" in finish(60, 100)
    assert "is as fast as the one without" in finish(60, 100)
    assert "little is left" in finish(0, 200)
    assert "2.0× slower" in finish(0, 200)


def test_worth_it_either_way(small):
    found = project(small.runs[0], 10**10)
    said = [
        worth(Outlook("GPU", "gpu", "serial", "pinned", found, {"NumPy": found.wall_ms * k}))
        for k in (4, 1.1, 0.25)
    ]
    assert [text.split(":")[0] for text in said] == [
        "Worth it",
        "Too close to call",
        "Not worth it for one pass over the data",
    ]


@given(st.integers(2, 24), st.integers(1, 2), st.integers(0, 99))
def test_stairs_are_found_through_noise(width, floors, seed):
    groups = np.arange(1, 6 * width + 1)
    noise = 1 + 0.01 * np.random.default_rng(seed).standard_normal(len(groups))
    stairs = find_stairs(
        groups.tolist(), ((0.1 + np.maximum(np.ceil(groups / width), floors)) * noise).tolist()
    )
    assert (stairs.width, stairs.first) == (width, width * floors)


@pytest.mark.parametrize(("number", "width"), [(0, 132), (1, 16)])
def test_the_stairs_of_a_recorded_gpu_and_cpu_match_their_compute_units(number, width):
    bundle = load_bundle(Path(__file__).parents[2] / "docs/figures/studies/squares.clviz")
    rows = list(PartEvidence.of(bundle.studies[0].parts[1], bundle).lines().values())[number]
    assert stairs_of(rows).width == width == rows[0].device.compute_units


@given(st.integers(12, 80), st.integers(1, 30), st.sampled_from([0, 0.02, 0.1]), st.integers(0, 99))
def test_a_ramp_is_no_staircase(total, level_until, spread, seed):
    assume(total >= 16 or not spread)
    groups = np.arange(1, total + 1)
    noise = 1 + spread * np.random.default_rng(seed).random(total)
    assert find_stairs(groups.tolist(), (np.maximum(groups, level_until) * noise).tolist()) is None
