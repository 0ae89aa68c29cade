"""Whatever the input, a reader gives a result or an InputError."""

import contextlib
import math
import re
import tempfile
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from clviz.model.errors import InputError
from clviz.model.expression import evaluate
from clviz.model.spec import Spec
from clviz.reader.csv_file import parse_csv
from clviz.reader.load import load_program
from clviz.reader.manifest_file import parse_manifest
from clviz.reader.settings import ARG_KEYS, LAUNCH_KEYS

KERNELS = Path(__file__).parent.parent / "data" / "kernels"
QUICK = settings(max_examples=200)


def soup(words, most=12):
    return st.lists(st.sampled_from(words.split("¦")), max_size=most).map("".join)


@st.composite
def damaged(draw, paths):
    """A real file with a few of its tokens removed, or replaced with others."""
    tokens = re.findall(r'"[^"\n]*"|\w+|\s+|.', draw(st.sampled_from(paths)).read_text())
    odd = ["", "", "0", "-1", "9" * 30, "[]", "{}", "(", "}", "\n#if", "\n#define", "é", "true", "1e999"]
    for _ in range(draw(st.integers(1, 4))):
        tokens[draw(st.integers(0, len(tokens) - 1))] = draw(st.sampled_from(odd) | st.sampled_from(tokens))
    return "".join(tokens)


@QUICK
@given(damaged([KERNELS / "pipeline.toml"]))
def test_manifests(text):
    with contextlib.suppress(InputError):
        assert parse_manifest(text, "m.toml").launches


@QUICK
@given(soup("items¦0¦9¦99999¦.¦e¦+¦-¦*¦**¦/¦<<¦(¦)¦,¦min(¦sqrt(¦ if ¦ else ¦'¦\0¦__import__"))
def test_expressions(text):
    with contextlib.suppress(InputError):
        assert math.isfinite(evaluate(text, {"items": 3}, "x"))


@QUICK
@given(damaged(sorted(KERNELS.glob("*.cl"))))
def test_signatures(text):
    with tempfile.TemporaryDirectory() as folder, contextlib.suppress(InputError):
        (path := Path(folder, "k.cl")).write_text(text)
        assert load_program(Spec(kernel=str(path), defines={"TILE": 8}))[0].manifest.launches


@QUICK
@given(
    soup('1¦234¦-¦.¦,¦;¦\t¦ ¦\n¦\n¦"¦v¦e¦nan¦#¦٣', 20),
    st.sampled_from([None, 1, "v"]),
    st.sampled_from([None, ",", "."]),
)
def test_csv(text, column, decimal):
    with contextlib.suppress(InputError):
        assert parse_csv(text, "d.csv", column, decimal).size


@QUICK
@given(
    st.sampled_from([*LAUNCH_KEYS, *(f"{name}.{key}" for name in "xyn" for key in ARG_KEYS)]),
    soup('random¦ramp¦file¦local¦scalar¦image¦traces¦x¦y¦.npy¦:¦(¦)¦,¦"¦=¦seed¦1¦-¦float4¦\0', 5),
)
def test_settings(key, text):
    with contextlib.suppress(InputError):
        assert load_program(Spec(kernel=str(KERNELS / "saxpy.cl"), params={key: text}))[0].manifest.launches
