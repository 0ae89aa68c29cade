import pytest

from clviz.model.errors import BuildError, InputError
from clviz.reader.guess.kernel import KernelChoiceError
from tests.checks.kernels import DATA

ID = "int i = get_global_id(0);"


def kernel(body, args="global float *y, int n"):
    return f"kernel void k({args}) {{ {ID} {body} }}"


@pytest.mark.parametrize(
    ("body", "role"),
    [
        ("y[i] = 1;", "output"),
        ("y[i] *= 2;", "inout"),
        ("y[i] += 2;", "inout"),
        ("y[i] = y[i] + 1;", "inout"),
        ("float v = y[i];", "input"),
        ("y[i] = 0; y[i] += 1;", "output"),
        ("for (int k = 0; k < 5; k++) y[i] += k;", "output"),
        ("for (; i < n; i += get_global_size(0)) y[i] += 1;", "inout"),
        ("if (i % 2) y[i] = 0; y[i] += 1;", "inout"),
        ("vstore4((float4)(1), i, y);", "output"),
    ],
)
def test_roles(guess, body, role):
    program = guess(kernel(body))
    assert program.manifest.args["y"].role == role
    assert program.guessed
    assert {"y", "n", "global"} <= set(program.reasons)


@pytest.mark.parametrize(
    ("body", "length", "partial"),
    [
        ("y[3 * i] = y[3 * i + 1] = y[3 * i + 2] = 0;", "3 * items", False),
        ("y[2 * i] = 0;", "2 * items", True),
        ("for (int c = 0; c < 4; ++c) y[i * 4 + c] = 0;", "4 * items", False),
        ("y[i] = 0; y[n + i] = 0;", "2 * items", False),
        ("y[i + 1] = 0;", "items + 1", True),
        ("vstore4((float4)(1), i, y);", "4 * items", False),
        ("((global float2 *)y)[i] = 0;", "2 * items", False),
        ("y[i / 2] = 0;", "ceil_div(items, 2)", False),
        ("if (i == 0) *y = 0;", 1, False),
        ("y[get_group_id(0)] = 0;", "groups", False),
        ("int j = i - 1; if (j < 0) j = 0; y[j] = 0;", "items", False),
        ("if (i % 2) y[i] = 0; else y[i] = 1;", "items", False),
        ("if (i % 2) return; y[i] = 1;", "items", True),
        ("if (i < n) for (int k = 0; k < 3; k++) { y[i] = 0; y += n; }", "3 * items", False),
        (
            "int j = get_group_id(0) * get_local_size(0) + get_local_id(0); y[j] = 0;",
            "items",
            False,
        ),
    ],
)
def test_lengths(guess, body, length, partial):
    manifest = guess(kernel(body)).manifest
    assert (manifest.args["y"].length, manifest.outputs["y"].partial) == (length, partial)


@pytest.mark.parametrize(
    ("args", "body", "pad"),
    [
        ("global int *y, int whatever", "if (whatever > i) y[i] = 0;", True),
        ("global int *y, int count", "y[i] = 0;", True),
        ("global int *y, int gain", "y[i] = gain;", False),
        ("global int *y, int size", "for (int k = 0; k < size; k++) y[i * size + k] = 0;", False),
        ("global int *y", "y[get_global_id(1) * get_global_size(0) + i] = 0;", False),
    ],
)
def test_padding_needs_a_count(guess, args, body, pad):
    assert guess(kernel(body, args)).manifest.launches[0].pad == pad


def test_the_work_group_is_64_where_that_is_legal(guess):
    source = kernel("y[i] = 0;", "global int *y")
    assert [guess(source, items=items).manifest.defaults.work_group for items in (None, 1000)] == [
        64,
        "auto",
    ]


def test_sizes_follow_a_count_that_the_user_sets(guess):
    manifest = guess(kernel("if (i < n) y[i] = 0;"), params={"n": 1000}).manifest
    assert (
        manifest.defaults.items,
        manifest.args["y"].length,
        manifest.launches[0].global_size,
    ) == (1000, "n", ("n",))


def test_an_integer_is_asked_for_only_where_it_steers(guess):
    source = kernel(
        "int k = 0; while (y[i] < 4 && k < most) k++; y[i] = k * seed;",
        "global int *y, int most, int seed",
    )
    assert {name: param.default for name, param in guess(source).manifest.params.items()} == {
        "most": None,
        "seed": 1,
    }


def test_an_argument_with_a_reserved_name_gets_a_stand_in(guess):
    source = kernel(
        "for (int k = 0; k < chunk; k++) y[i * chunk + k] = 0;", "global int *y, int chunk"
    )
    assert guess(source).manifest.params["chunk_arg"].default is None
    manifest = guess(source, params={"chunk": 4}).manifest
    assert (manifest.params["chunk_arg"].default, manifest.args["y"].length) == (
        4,
        "chunk_arg * items",
    )


def test_what_the_user_sets_is_no_longer_a_guess(guess):
    program = guess(kernel("y[i] += 1;"), params={"n": 5, "y.role": "inout", "y.init": 0})
    assert set(program.reasons) == {"global"}
    origins = [program.origin(key) for key in ("n", "y.init", "y.length", "work_group")]
    assert origins == ["stated", "stated", "derived", "guessed"]


def test_several_kernels_need_a_choice(kernels, load):
    with pytest.raises(KernelChoiceError, match="--kernel-name") as caught:
        load(kernels / "indexed.cl")
    assert caught.value.kernel_names == ("gather", "scatter", "histogram", "window")
    with pytest.raises(InputError, match="Did you mean 'gather'"):
        load(kernels / "indexed.cl", kernel_name="gathr")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (kernel("", "global REAL *y"), "-D REAL=float"),
        (kernel("", "global flaot *y"), "Did you mean 'float'"),
        (
            '#include "gone.h"\n' + kernel("", "global real *y"),
            '"gone.h" was not found. Try -I FOLDER',
        ),
        (kernel("", "image3d_t y"), "image3d_t is not supported"),
        ("typedef union { int a; float b; } U;" + kernel("", "global U *y"), "U is a union"),
        ("#ifdef GPU\n" + kernel("") + "\n#endif", "-D GPU=1"),
        ("// kernel void k() {}", "there is no kernel"),
    ],
)
def test_a_signature_that_cannot_be_read_says_why(guess, source, message):
    with pytest.raises(BuildError, match=message) as caught:
        guess(source)
    assert caught.value.diagnostics


def test_runaway_macros_are_refused(guess):
    macros = "#define A0 x x\n" + "".join(f"#define A{n + 1} A{n} A{n}\n" for n in range(40))
    with pytest.raises(InputError, match="macros expand to more than"):
        guess(macros + kernel("A40"))


def test_a_guard_that_is_off_by_one_does_not_change_the_lengths(guess):
    body = "if (i %s n) return; y[i] = edge[i + 1] - edge[i];"
    for test in (">=", ">"):
        program = guess(kernel(body % test, "global const float *edge, global float *y, int n"))
        assert [program.manifest.args[name].length for name in ("edge", "y")] == [
            "items + 1",
            "items",
        ]


def test_a_plain_counter_starts_at_zero_and_says_nothing_of_lengths(guess):
    args = guess(
        kernel("if (i < n) y[(*used)++] = 1;", "global float *y, global int *used, int n")
    ).manifest.args
    assert (args["y"].length, args["used"].init.kind) == ("items", "constant")


def test_a_tiled_transpose_gives_a_turned_image(guess):
    manifest = guess((DATA / "fault_pairs/legitimate/swapped_tiles.cl").read_text()).manifest
    assert (manifest.args["out"].length, manifest.outputs["out"].image) == (
        "height * width",
        ("height", "width"),
    )


@pytest.mark.parametrize(
    ("shift", "kept"), [("3", "int"), ("99999999999", "float"), ("-1", "float")]
)
def test_a_shift_in_a_condition_stays_within_64_bits(guess, shift, kept):
    choice = f"#if 1u << {shift}\n#define T int\n#else\n#define T float\n#endif\n"
    assert guess(choice + kernel("y[i] = 1;", "global T *y")).manifest.args["y"].type == kept


@pytest.mark.parametrize(
    ("body", "is_count"),
    [
        ("y[i] = i > k ? x[i] - x[i - k] : 0;", False),
        ("if (i <= k) y[i] = x[i]; else y[i] = -x[i];", False),
        ("float v = i < k ? x[i] : 0; if (i < k) y[i] = v;", True),
        ("if (i >= k) return; y[i] = x[i];", True),
    ],
)
def test_a_threshold_is_not_taken_for_the_count(guess, body, is_count):
    program = guess(kernel(body, "global const float *x, global float *y, int k"))
    assert ("item count" in program.reasons["k"]) == is_count
    assert program.manifest.args["y"].length == "items"
