"""What real kernels need, run on the CPU device with the values checked."""

from pathlib import Path

import numpy as np
import pytest

import clviz
from clviz.model.errors import BuildError, ConsentError, InputError

FAULTS = Path(__file__).parent.parent / "data" / "faults"
X = np.arange(100, dtype=np.float32)


def kinds(result):
    return {finding.kind for finding in result.findings}


def run(kernel, **choices):
    result = clviz.run(kernel, device="cpu", **choices)
    assert result.verdict in ("ok", "unchecked"), result.findings
    assert "unwritten" not in kinds(result)
    return result


@pytest.mark.parametrize("path", sorted(FAULTS.glob("*.cl")), ids=lambda path: path.stem)
def test_each_fault_runs_with_no_set_up(path):
    result = clviz.run(path, device="cpu", items=1000)
    assert [len(values) for values in result.outputs.values()] == [1000]
    if ".good" in path.name:
        assert (result.verdict, result.findings) == ("unchecked", [])
    elif path.name.startswith("no_bounds_guard"):
        assert result.verdict == "unsafe"
    elif path.name.startswith("uninit_output"):
        assert "unwritten" in kinds(result)


def test_an_in_place_buffer_is_restored_between_repeats(kernels):
    result = run(kernels / "saxpy.cl", args={"a": 2, "x": X, "y": np.ones(100)}, repeats=3)
    assert result.outputs["y"].tolist() == (2 * X + 1).tolist()


def test_defines_includes_and_macro_types(kernels):
    options = ["-D REAL=double -DSCALE=3", f"-I '{kernels / 'include'}'", "-cl-mad-enable"]
    y = run(kernels / "options.cl", args={"x": X}, build_options=options).outputs["y"]
    assert y.dtype == np.float64
    assert y.tolist() == (3 * X + 5).tolist()


def test_small_and_wide_types_and_constant_memory(kernels):
    outputs = run(
        kernels / "types.cl", args={"c": -X, "s": X * 600, "h": X, "weights": [1, 2, 0.25]}
    ).outputs
    assert outputs["sum"].tolist() == (1199.25 * X).tolist()
    assert outputs["halved"].dtype == np.float16
    assert outputs["halved"].tolist() == (X / 2).tolist()


def test_structs_and_vectors(kernels):
    particles = np.array([[1, 2, 3, 7, 0, 2], [4, 5, 6, 7, 0, 3]])
    args = {"particles": particles, "wind": (1, 0, -1), "field": "0.5, -2"}
    assert run(kernels / "particles.cl", args=args).outputs["moved"].tolist() == [
        [-1, 2, 5],
        [1, 5, 9],
    ]


def test_a_length_that_is_not_n_and_a_range_that_cannot_be_padded(kernels):
    assert run(kernels / "triples.cl", args={"points": [1, 2, 2, 3, 4, 0]}).outputs[
        "radii"
    ].tolist() == [9, 25]
    with pytest.raises(InputError, match="These sizes divide it"):
        run(kernels / "triples.cl", items=1000, work_group=64)


def test_one_result_for_each_group(kernels):
    sums = run(kernels / "group_sum.cl", args={"x": np.ones(100)}, work_group=32).outputs["sums"]
    assert sums.tolist() == [32, 32, 32, 4]


def test_a_matrix_product_takes_its_sizes_from_the_arrays(kernels):
    a = X[:15].reshape(3, 5)
    b = X[:35].reshape(5, 7)
    assert (
        run(kernels / "matmul.cl", args={"A": a, "B": b}).outputs["C"].tolist() == (a @ b).tolist()
    )


def test_a_local_size_tied_to_a_define(kernels):
    grid = X[:60].reshape(6, 10)
    assert (
        run(kernels / "transpose.cl", args={"in": grid}, defines={"TILE": 4})
        .outputs["out"]
        .tolist()
        == grid.T.tolist()
    )


def test_a_required_work_group_size(kernels):
    lanes = run(kernels / "required.cl").outputs["lanes"]
    assert (lanes == np.arange(len(lanes)) % 48).all()


def test_a_3d_range(kernels):
    z, y, x = np.indices((3, 5, 6))
    labels = run(kernels / "volume.cl", params={"nx": 6, "ny": 5, "nz": 3}).outputs["labels"]
    assert labels.tolist() == (10000 * z + 100 * y + x).ravel().tolist()


def test_an_output_that_is_rightly_left_partly_unwritten(kernels):
    assert (run(kernels / "interior.cl", args={"x": X * X}).outputs["y"][1:-1] == 2).all()
    assert "unwritten" in kinds(
        clviz.run(kernels / "interior.cl", device="cpu", items=100, params={"y.partial": "no"})
    )


def test_images_and_a_sampler(kernels):
    picture = X[:60].reshape(3, 5, 4)
    assert (
        run(kernels / "mirror.cl", args={"source": picture}).outputs["target"].tolist()
        == picture[:, ::-1].tolist()
    )


def test_a_flat_history_has_a_time_axis(kernels):
    history = run(kernels / "decay.cl", args={"start": [8, 16], "rate": 0.5}, steps=3).outputs[
        "history"
    ]
    assert history.tolist() == [[4, 8], [2, 4], [1, 2]]


def test_indices_permutations_and_atomics(kernels):
    path = kernels / "indexed.cl"
    assert set(
        run(path, kernel_name="gather", items=500, args={"table": [3, 5, 7]}).outputs["y"]
    ) == {3, 5, 7}
    scattered = run(path, kernel_name="scatter", items=500).outputs["y"].tolist()
    assert sorted(scattered) == list(range(500)) != scattered
    bins = run(path, kernel_name="histogram", items=500, repeats=2).outputs["bins"]
    assert (len(bins), bins.sum()) == (256, 500)


def test_a_value_that_cannot_be_guessed_is_asked_for(kernels):
    with pytest.raises(InputError, match=r"params=\{'taps': 4\}"):
        run(kernels / "indexed.cl", kernel_name="window")
    y = run(kernels / "indexed.cl", kernel_name="window", args={"x": X[:5], "taps": 3}).outputs["y"]
    assert y.tolist() == [3, 6, 9]


def test_buffers_that_swap_each_step(kernels):
    result = run(
        kernels / "rotate.cl",
        items=4,
        steps=3,
        repeats=2,
        params={"swap": "now,next", "now.init": "ramp"},
    )
    assert result.outputs["next"].tolist() == [[3, 0, 1, 2], [2, 3, 0, 1], [1, 2, 3, 0]]


def test_a_pipeline_whose_python_reference_needs_consent(kernels):
    with pytest.raises(ConsentError):
        run(kernels / "pipeline.cl")
    result = run(kernels / "pipeline.cl", items=3, allow_python=True)
    assert (result.verdict, result.outputs["y"].tolist()) == ("ok", [1.5, 13.5, 41.5])


@pytest.mark.parametrize(
    ("init", "holds"),
    [
        ("2.5", lambda x: (x == 2.5).all()),
        ("ramp(0, 2)", lambda x: np.allclose(x, np.linspace(0, 2, 100))),
        ("random(-3, -2)", lambda x: x.min() >= -3 and x.max() <= -2 and x.std() > 0.2),
        ("indices(n // 10)", lambda x: set(x) == set(range(10))),
    ],
)
def test_kinds_of_initial_data(kernels, init, holds):
    assert holds(
        run(kernels / "saxpy.cl", items=100, params={"x.init": init, "y.init": 0}).outputs["y"]
    )


def test_initial_and_expected_data_from_files(kernels):
    np.save(kernels / "x.npy", X)
    (2 * X).tofile(kernels / "y.bin")
    np.savetxt(kernels / "want.csv", 3 * X, header="y", comments="")
    files = {"x.init": "x.npy", "y.init": "y.bin", "y.expected": "want.csv"}
    assert run(kernels / "saxpy.cl", params=files).verdict == "ok"
    assert (
        clviz.run(kernels / "saxpy.cl", device="cpu", params=files | {"a": 2}).verdict == "corrupt"
    )


@pytest.mark.parametrize(("twin", "verdict"), [("good", "ok"), ("bad", "corrupt")])
def test_expected_output_from_another_kernel(tmp_path, twin, verdict):
    (tmp_path / "m.toml").write_text(f"""
        source = "{FAULTS}/float3_stride.{twin}.cl"
        launches = [{{ kernel = "run", pad = true }}]
        reference.kernel = "{FAULTS}/float3_stride.good.cl"
        [args]
        x = {{ role = "input" }}
        y = {{ role = "output" }}
        n = {{ role = "scalar", type = "int", value = "items" }}
    """)
    assert clviz.run(tmp_path / "m.toml", device="cpu", items=999).verdict == verdict


@pytest.mark.parametrize(
    ("right", "wrong", "file", "line"),
    [
        ("+ OFFSET;", "+ OFFSET", "options.cl", 12),
        ("x[i] *", "x[i *", "options.cl", 12),
        ("get_global_id(0)", "get_global_id(0", "options.cl", 10),
        ("OFFSET = 5", "OFFSET = five", "include/offset.h", 3),
    ],
)
def test_the_compilers_errors_point_into_the_users_files(kernels, right, wrong, file, line):
    (kernels / file).write_text((kernels / file).read_text().replace(right, wrong))
    with pytest.raises(BuildError) as caught:
        run(kernels / "options.cl", defines={"REAL": "float"}, include_dirs=[kernels / "include"])
    assert (caught.value.diagnostics[0].file, caught.value.diagnostics[0].line) == (file, line)


def test_a_define_does_not_shadow_a_reserved_name(kernels):
    assert len(run(kernels / "saxpy.cl", items=100, defines={"items": 7}).outputs["y"]) == 100
