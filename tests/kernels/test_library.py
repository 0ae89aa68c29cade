"""The studies' kernels against their references, and the references against plain Python."""

import itertools
import runpy

import numpy as np
import pytest

from clviz.model.paths import bundled

SEARCHES = [f"search-{name}" for name in ("rows", "offsets", "tiles", "packed")]


def python_of(path):
    return runpy.run_path(str(bundled("kernels") / path))


@pytest.mark.parametrize(
    ("kernel", "choices"),
    [
        ("spring-scalar", {"items": 101, "params": {"ticks": 20000}}),
        ("spring-packed", {"items": 101, "params": {"ticks": 1}}),
        ("spring-packed", {"items": 1001}),
        ("pointer-chase", {"items": 5, "params": {"hops": 12345, "nodes": 1000}}),
        ("square-heavy", {"items": 1001}),
        ("square-heavy", {"items": 1001, "params": {"terms": 1}}),
        ("square", {"items": 1023, "defines": {"EACH": 4}}),
        ("square", {"items": 1024, "defines": {"EACH": 4}}),
        ("gather", {"items": 1}),
        ("gather", {"items": 10_003, "params": {"region": 1025, "cluster": 5000}}),
        ("gather-image", {"items": 20_003, "params": {"cluster": 7, "coalesced": 0.5}}),
    ],
)
def test_awkward_sizes_are_right(execute, kernel, choices):
    run = execute(kernel, repeats=1, **choices)
    assert run.verdict == "ok", run.findings
    assert run.plan.work_bytes > 0
    assert run.plan.work_flops is not None


@pytest.mark.parametrize("build", ["strict", "fast", "native"])
def test_precision_is_reported_in_ulps(execute, build):
    run = execute(f"precision-{build}", items=20_000, repeats=1)
    ulps = {
        finding.output: finding.figures["max_ulps"]
        for finding in run.findings
        if finding.kind == "drift"
    }
    assert run.verdict == "ok"
    assert ulps
    assert "square" not in ulps  # a product is correctly rounded
    assert build != "strict" or max(ulps.values()) <= 4


def test_buffer_and_image_gather_the_same_values(execute):
    buffer, image = (
        execute(kernel, items=20_003, repeats=1).records["out"]
        for kernel in ("gather", "gather-image")
    )
    np.testing.assert_array_equal(buffer, image)


@pytest.mark.parametrize("share", [0, 0.1, 1])
def test_pointers_have_the_coalesced_share_asked_for(share):
    index = python_of("gather/gather_reference.py")["pointers"](
        128_000, share, 1, 128_000, np.random.default_rng(1)
    )
    assert np.mean(index == np.arange(len(index))) == pytest.approx(share, abs=0.001)


def test_pointers_cluster_and_stay_in_their_region():
    index = python_of("gather/gather_reference.py")["pointers"](
        8192, 0, 16, 2048, np.random.default_rng(1)
    )
    assert (np.ptp(index.reshape(-1, 16), axis=1) < 16).all()
    assert (index // 2048 == np.arange(8192) // 2048).all()
    assert np.ptp(index[:2048]) > 1500


def test_chase_reference_matches_a_walk():
    code = python_of("chase/chase_reference.py")
    links = code["one_cycle"](97, np.random.default_rng(1))
    at = 3
    seen = set()
    for _ in range(1000):
        seen.add(at := int(links[at]))
    assert len(seen) == 97
    assert code["end"](links, np.array([3]), 1000) == [at]


def test_search_reference_matches_string_search():
    data = python_of("search/search_data.py")
    rows = 70
    length = 67
    text = data["text"](rows, length, np.random.default_rng(1))
    words = data["words"]()
    lengths = data["lengths"]()
    answer = python_of("search/search_reference.py")["search"](text, words, lengths, rows, length)
    lines = ["".join(map(chr, row)) for row in text]
    for number, letters in enumerate(words):
        word = "".join(map(chr, letters[: lengths[number]]))
        found = [[at for at in range(length) if line.startswith(word, at)] for line in lines]
        assert answer["matches"][:, number].tolist() == [len(places) for places in found]
        assert answer["offsets"][:, number].tolist() == [sum(places) for places in found]
        assert [0, length - len(word)] in found
        assert any(
            line.endswith(word[:-1]) and after[0] == word[-1]
            for line, after in itertools.pairwise(lines)
        )
        if number == 0:
            assert any(len(places) == 2 and places[1] - places[0] < len(word) for places in found)


@pytest.mark.parametrize("kernel", SEARCHES)
@pytest.mark.parametrize(("items", "row_length"), [(1, 64), (71, 67), (200, 1200)])
def test_every_search_finds_the_planted_matches(execute, kernel, items, row_length):
    run = execute(kernel, items=items, params={"row_length": row_length}, repeats=1)
    assert run.verdict == "ok", run.findings
    assert run.records["matches"].sum() >= max(2, items // 4)


@pytest.mark.gpu
@pytest.mark.parametrize(
    "kernel",
    [
        *(
            "hh-tuned",
            "spring-scalar",
            "spring-packed",
            "pointer-chase",
            "square-heavy",
            "gather",
            "gather-image",
        ),
        *("precision-strict", "precision-fast", "precision-native", *SEARCHES),
    ],
)
def test_defaults_are_right_on_a_gpu(execute, kernel):
    assert execute(kernel, device="gpu", repeats=1).verdict == "ok"
