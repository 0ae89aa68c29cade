"""Whatever the input, a reader gives a result or an InputError, within a cap on time and memory."""

import contextlib
import json
import math
import re
import signal
import tempfile
import tracemalloc
import zipfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clviz.model.errors import InputError
from clviz.model.expression import evaluate
from clviz.model.spec import Spec
from clviz.reader.library import built_ins
from clviz.reader.load import load_program
from clviz.reader.manifest_file import parse_manifest
from clviz.reader.settings import ARG_KEYS, LAUNCH_KEYS
from clviz.runs.summary import run_summary
from clviz.store.run_file import load_bundle
from clviz.sweeps.summary import sweep_summary
from tests.reader.data.reading import read_table

KERNELS = Path(__file__).parent.parent / "data" / "kernels"
QUICK = settings(max_examples=200)
MOST_CPU_S = 20
MOST_BYTES = 128 << 20  # far above any honest reading, so that only a runaway meets them


@contextlib.contextmanager
def read_or_refused():
    previous = signal.signal(
        signal.SIGVTALRM, lambda *_: pytest.fail(f"still reading after {MOST_CPU_S} s")
    )
    signal.setitimer(signal.ITIMER_VIRTUAL, MOST_CPU_S)
    tracemalloc.start()
    try:
        with contextlib.suppress(InputError):
            yield
        assert tracemalloc.get_traced_memory()[1] < MOST_BYTES
    finally:
        tracemalloc.stop()
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)


def soup(words, most=12):
    return st.lists(st.sampled_from(words.split("¦")), max_size=most).map("".join)


@st.composite
def damaged(draw, paths):
    """A real file with a few of its tokens removed, or replaced with others."""
    tokens = re.findall(r'"[^"\n]*"|\w+|\s+|.', draw(st.sampled_from(paths)).read_text())
    odd = [
        "",
        "",
        "0",
        "-1",
        "9" * 30,
        "[]",
        "{}",
        "(",
        "}",
        "\n#if",
        "\n#define",
        "é",
        "true",
        "1e999",
    ]
    for _ in range(draw(st.integers(1, 4))):
        tokens[draw(st.integers(0, len(tokens) - 1))] = draw(
            st.sampled_from(odd) | st.sampled_from(tokens)
        )
    return "".join(tokens)


@QUICK
@given(damaged([KERNELS / "pipeline.toml", *built_ins().values()]))
def test_manifests(text):
    with read_or_refused():
        assert parse_manifest(text, "m.toml").launches


@QUICK
@given(soup("items¦0¦9¦99999¦.¦e¦+¦-¦*¦**¦/¦<<¦(¦)¦,¦min(¦sqrt(¦ if ¦ else ¦'¦\0¦__import__"))
def test_expressions(text):
    with read_or_refused():
        assert math.isfinite(evaluate(text, {"items": 3}, "x"))


@QUICK
@given(damaged(sorted(KERNELS.glob("*.cl"))))
def test_signatures(text):
    with tempfile.TemporaryDirectory() as folder, read_or_refused():
        (path := Path(folder, "k.cl")).write_text(text)
        assert load_program(Spec(kernel=str(path), defines={"TILE": 8}))[0].manifest.launches


@QUICK
@given(
    soup('1¦234¦-¦.¦,¦;¦\t¦ ¦\n¦\n¦"¦v¦e¦nan¦#¦٣', 20),
    st.sampled_from([None, 1, "v"]),
    st.sampled_from([None, ",", "."]),
)
def test_csv(text, column, decimal):
    with read_or_refused():
        assert read_table(text, column=column, decimal=decimal).values.size


@QUICK
@given(
    st.sampled_from([*LAUNCH_KEYS, *(f"{name}.{key}" for name in "xyn" for key in ARG_KEYS)]),
    soup('random¦ramp¦file¦local¦scalar¦image¦traces¦x¦y¦.npy¦:¦(¦)¦,¦"¦=¦seed¦1¦-¦float4¦\0', 5),
)
def test_settings(key, text):
    with read_or_refused():
        assert load_program(Spec(kernel=str(KERNELS / "saxpy.cl"), params={key: text}))[
            0
        ].manifest.launches


def places(value, path=()):
    """The path to every part of a JSON document."""
    parts = ()
    if isinstance(value, dict):
        parts = value.items()
    elif isinstance(value, list):
        parts = enumerate(value[:2])
    return [found for key, part in parts for found in [(*path, key), *places(part, (*path, key))]]


with zipfile.ZipFile(KERNELS.parent / "formats" / "v1.clviz") as _archive:
    MEMBERS = {name: _archive.read(name) for name in _archive.namelist()}


@given(
    st.sampled_from(places(json.loads(MEMBERS["clviz.json"]))),
    st.sampled_from(
        [None, 0, -1, 10**9, 10**30, 1e308, math.nan, "", "x", "arrays/0.npy", [], [0], {}]
    ),
)
def test_run_files(place, value):
    part = index = json.loads(MEMBERS["clviz.json"])
    for key in place[:-1]:
        part = part[key]
    part[place[-1]] = value
    with tempfile.TemporaryDirectory() as folder:
        with zipfile.ZipFile(path := Path(folder, "a.clviz"), "w") as archive:
            for name, data in (MEMBERS | {"clviz.json": json.dumps(index)}).items():
                archive.writestr(name, data)
        with read_or_refused():
            bundle = load_bundle(path)
            assert json.dumps([*map(run_summary, bundle.runs), *map(sweep_summary, bundle.sweeps)])


DOUBLING = "#define A0 1\n" + "".join(f"#define A{n + 1} (A{n} + A{n})\n" for n in range(60))
RUNAWAYS = {
    "doubling macros": ("k.cl", DOUBLING + "kernel void f(global int *y) { y[A60] = 1; }"),
    "a huge index": ("k.cl", "kernel void f(global int *y) { y[1 << 2000000000] = 1; }"),
    "nested brackets": (
        "k.cl",
        "kernel void f(global int *y) { y[" + "(" * 2000 + "0" + ")" * 2000 + "] = 1; }",
    ),
    "a file that includes itself": (
        "k.cl",
        '#include "k.cl"\n#include "k.cl"\nkernel void f(global int *y) {}',
    ),
    "a huge struct": (
        "k.cl",
        "typedef struct { int a[2000000000]; } s;\nkernel void f(global s *y, s v) {}",
    ),
    "nested arrays": ("k.toml", "source = " + "[" * 5000 + "]" * 5000),
    "a long number": ("k.toml", "source = " + "9" * 5000),
}


@pytest.mark.parametrize("case", RUNAWAYS)
def test_files_that_would_run_away(tmp_path, case):
    name, text = RUNAWAYS[case]
    (tmp_path / name).write_text(text)
    with read_or_refused():
        assert load_program(Spec(kernel=str(tmp_path / name)))[0].manifest.launches


@pytest.mark.parametrize(
    "text", ["9**9**9", "1<<2000000000", "(" * 500 + "1" + ")" * 500, "-" * 9999 + "1", "9" * 5000]
)
def test_expressions_that_would_run_away(text):
    with read_or_refused():
        assert abs(evaluate(text, {}, "x")) == 1
