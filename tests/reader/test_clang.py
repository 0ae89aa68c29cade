import pytest

from clviz.model.errors import InputError
from clviz.reader.clang import TranslationUnit
from clviz.reader.macros import expand


def expanded(text, **defines):
    return expand(text, defines, "this test", "Shorten it.")


def kernel_of(text):
    unit = TranslationUnit(expanded(text).ascii)
    assert unit.errors == []
    return unit, unit.tree(next(one for one in unit.definitions if one.is_kernel))


def test_expansion_keeps_each_line_and_each_token():
    text = "#define NEG(x) -x\n#define F(x) x##f\n// é\na = NEG(-1) * F(2.0) * K;\nb = 1e-3f;"
    assert expanded(text, K="36.0f").text == "\n\n\na = - -1 * 2.0f * 36.0f;\nb = 1e-3f;\n"


def test_only_pragmas_with_a_meaning_are_kept():
    text = "#pragma unroll\n#pragma OPENCL FP_CONTRACT OFF\nint a;"
    assert expanded(text).text == "\n#pragma OPENCL FP_CONTRACT OFF\nint a;\n"


def test_a_macro_bomb_is_refused():
    lines = [f"#define M{level + 1} M{level} M{level}" for level in range(30)]
    with pytest.raises(InputError, match=r"the limit for this test\. Shorten it"):
        expanded("\n".join([*lines, "M30"]))


def test_arguments_have_their_true_types_and_layout():
    _, kernel = kernel_of(
        "typedef float3 V; typedef struct { char tag; V at; short ids[3]; } Body;\n"
        "kernel void j(global const Body *b, local V *t, read_only image2d_t im) {}"
    )
    bodies, tile, image, _ = (child.type for child in kernel.children)
    body = bodies.target
    assert (body.name, body.space, body.const, body.size_bytes) == ("Body", "global", True, 48)
    assert [member.offset_bytes for member in body.members] == [0, 16, 32]
    assert (tile.target.name, tile.target.space, tile.target.lanes) == ("float3", "local", 3)
    assert image.kind == "image"


def test_expressions_have_their_text_operator_and_line():
    unit, kernel = kernel_of(
        "kernel void k(global float *x) {\nfloat4 v = vload4(0, x)\n* (float4)(x[1]);\n"
        "x[0] = v.y + as_float(1); }"
    )
    found = {(node.kind, node.name, node.line, unit.text_of(node)) for node in kernel.walk()}
    assert ("BINARY_OPERATOR", "*", 3, "vload4(0, x)\n* (float4)(x[1])") in found
    assert ("SWIZZLE", "y", 4, "v.y") in found
    assert ("CALL_EXPR", "as_float", 4, "as_float(1)") in found


def test_an_error_has_its_place():
    unit = TranslationUnit("kernel void k() {\n int a = missing; }\n")
    [(offset, message)] = unit.errors
    assert unit.line_at(offset) == 2
    assert "missing" in message
