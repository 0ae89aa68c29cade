"""Sources that need something from their host, and what is asked for."""

import numpy as np
import pytest

import clviz
from clviz.model.errors import BuildError, InputError
from clviz.model.spec import Spec
from clviz.reader.guess.switches import switches_for
from clviz.reader.manifest_writer import save_manifest
from clviz.reader.source import unwrapped
from clviz.runs.running import execute
from tests.checks.kernels import DATA

CASES = DATA / "guesses"


def answers(engine, kernel, **choices):
    with pytest.raises(InputError) as caught:
        execute(engine, Spec.of(kernel=str(kernel), device="cpu", **choices))
    return list(dict.fromkeys((one.option, one.name, one.value) for one in caught.value.remedies))


@pytest.mark.parametrize(
    ("name", "choices", "likely"),
    [
        ("macro_size", {}, [("defines", "PLANE", 65536)]),
        ("switch_type", {}, [("defines", "NARROW", 1), ("defines", "WIDE", 1)]),
        ("switch_kernel", {"kernel_name": "fill_two"}, [("defines", "WITH_TWO", 1)]),
        ("fragment", {}, [("prepend", "", str(CASES / "fragment_common.cl"))]),
        ("editor_include", {}, [("include_dirs", "", "FOLDER")]),
        ("wrong_count", {}, [("params", "pages", 4)]),
    ],
)
def test_each_question_has_a_likely_answer(engine, name, choices, likely):
    assert answers(engine, CASES / f"{name}.cl", **choices) == likely


def test_all_questions_come_at_once_and_the_answers_run(engine, tmp_path):
    path = tmp_path / "k.cl"
    path.write_text(
        "#ifdef SINGLE\ntypedef float real;\n#endif\n"
        "kernel void k(global const real *x, global OUT *y, int taps)\n{\n"
        "    int i = get_global_id(0);\n"
        "    y[i] = 0;\n"
        "    for (int t = 0; t < taps; t++) y[i] += GAIN * x[i + t];\n}\n"
    )
    likely = answers(engine, path)
    defines = {name: value for option, name, value in likely if option == "defines"}
    assert defines == {"SINGLE": 1, "OUT": "float", "GAIN": 1}
    assert likely[-1] == ("params", "taps", 4)
    result = clviz.run(path, device="cpu", defines=defines, params={"taps": 4, "x.init": 1})
    assert set(result.outputs["y"]) == {4}


def test_a_slip_is_left_to_the_compiler(engine, tmp_path):
    (tmp_path / "k.cl").write_text("kernel void k(global int *y) { y[0] = valeu; }")
    with pytest.raises(BuildError, match="valeu") as caught:
        execute(engine, Spec(kernel=str(tmp_path / "k.cl"), device="cpu"))
    assert not caught.value.remedies


@pytest.mark.parametrize(
    ("text", "ways"),
    [
        ("#if DEPTH == 2\n#define T int\n#endif", [{"DEPTH": 2}]),
        ("#ifndef A\n#else\ntypedef int T;\n#endif", [{"A": 1}]),
        ("#if defined A && !defined(B)\n#ifdef C\n#define T 1\n#endif\n#endif", [{"A": 1, "C": 1}]),
        ("#ifdef A\nint x = T(1);\n#endif\n#define T(v) v", []),
    ],
)
def test_the_switches_that_declare_a_name(text, ways):
    assert switches_for("T", text) == ways


def test_fragments_are_joined_and_saved_as_a_list(load, tmp_path):
    for name in ("fragment.cl", "fragment_common.cl"):
        (tmp_path / name).write_text((CASES / name).read_text())
    program, spec = load(tmp_path / "fragment.cl", prepend=[str(tmp_path / "fragment_common.cl")])
    assert program.source.locate(2) == ("fragment_common.cl", 2)
    manifest = save_manifest(program, spec)
    assert 'source = ["fragment_common.cl", "fragment.cl"]' in manifest.read_text()
    args = {"trims": [[2, 1]] * 3, "level": [1, 2, 3]}
    result = clviz.run(tmp_path / "fragment.cl", device="cpu", args=args)
    assert result.outputs["level"].tolist() == [3, 5, 7]


def test_a_raw_string_is_unwrapped_with_its_lines_in_place():
    wrapped = '// R"(not this)"\nconst char *s = R"cl(\nf(")");\n)cl"\nR"(g();)";\n'
    assert unwrapped(wrapped) == '\n\nf(")");\n\ng();'
    assert unwrapped('printf("ERROR"(1));') == 'printf("ERROR"(1));'
    result = clviz.run(CASES / "fragment_wrapped.cl", device="cpu", args={"level": [4]})
    assert result.outputs["level"].tolist() == [2]


def test_a_kernel_may_have_the_name_of_a_built_in(tmp_path):
    (tmp_path / "k.cl").write_text(
        "kernel void mix(global float *v) { v[get_global_id(0)] = mix(2.0f, 4.0f, 0.5f); }"
    )
    assert clviz.run(tmp_path / "k.cl", device="cpu", items=2).outputs["v"].tolist() == [3, 3]


def test_an_image_takes_the_keys_of_a_manifest(load):
    params = {"from.type": "uchar4", "from.normalized": "true"}
    assert load(CASES / "byte_image.cl", params=params)[0].manifest.args["from"].normalized


@pytest.mark.parametrize(
    ("name", "choices", "lengths"),
    [
        ("self_macro", {}, {"coef": "items + 8192"}),
        ("data_steers", {}, {"picks": "7 * items"}),
        ("wrong_count", {}, {"cells": "8192 * pages"}),
        ("macro_group", {}, {"votes": "items", "counts": "8 * groups"}),
        ("guard_only_size", {"params": {"wide": 256}}, {"b": "tall * wide"}),
    ],
)
def test_lengths_follow_the_source(load, name, choices, lengths):
    program, _ = load(CASES / f"{name}.cl", **choices)
    assert {name: program.manifest.args[name].length for name in lengths} == lengths
    assert {program.origin(f"{name}.length") for name in lengths} == {"derived"}


def test_the_work_group_and_the_items_suit_the_source(load):
    assert load(CASES / "macro_group.cl")[0].manifest.launches[0].local_size == (256,)
    heavy, _ = load(CASES / "work_per_item.cl", params={"draws": 1_000_000})
    assert heavy.manifest.defaults.items == 64


def test_bytes_with_a_pitch_and_an_offset_get_whole_rows(guess):
    manifest = guess(
        "kernel void k(global uchar *p, int p_step, int p_offset, int rows, int cols) {"
        " int x = get_global_id(0), y = get_global_id(1); if (x < cols && y < rows)"
        " *(global float *)(p + mad24(y, p_step, x * (int)sizeof(float) + p_offset)) = 1; }"
    ).manifest
    assert manifest.args["p"].length == "4 * cols * rows"
    assert [manifest.params[name].default for name in ("p_step", "p_offset")] == ["4 * cols", 0]


def test_several_elements_for_each_point_of_a_range_are_no_picture(tmp_path):
    (tmp_path / "k.cl").write_text(
        "kernel void k(global int *y, int w, int h) { int x = get_global_id(0);"
        " int row = 4 * get_global_id(1); if (x < w && row < h) y[row / 4 * w + x] = 1; }"
    )
    assert clviz.run(tmp_path / "k.cl", device="cpu", items=64).outputs["y"].size == 16


def test_raw_triples_name_both_sizes(load, tmp_path):
    def loaded(triples, init="points.bin"):
        np.arange(3 * triples, dtype="f4").tofile(tmp_path / "points.bin")
        init = init.replace("points.bin", str(tmp_path / "points.bin"))
        return load(CASES / "packed_float3.bad.cl", params={"p.init": init})[0]

    with pytest.raises(InputError, match=r"16-byte elements.* 5 packed elements of 12 bytes"):
        loaded(5)
    assert "12-byte elements, where OpenCL's take 16" in loaded(4).readings["p"].misread_if
    assert not loaded(4, 'file("points.bin", layout="padded")').readings["p"].notes
    packed = loaded(5, 'file("points.bin", layout="packed")').data["p"]
    assert (packed.itemsize, packed["x"].tolist()) == (16, [0, 3, 6, 9, 12])
