"""The counts: against hardware, against plain arithmetic, and through every kind of construct."""

import json

import numpy as np
import pytest

from clviz.engine.child.inspecting.standin import sampled_groups
from clviz.inspection import subject
from clviz.inspection.hardware import occupancy
from clviz.model.errors import InputError
from tests.inspection.access import FOLDER, KERNELS, write_manifest

MEASURED = json.loads((FOLDER / "counters.json").read_text())
# Its compiler turns a branch into instructions that are issued with no lane active.
NOT_COMPARED = {"strided_sum": ("local_load_requests", "local_store_requests")}


def by_line(inspection):
    return {(line.file, line.line): line for line in inspection.lines}


@pytest.mark.parametrize("path", KERNELS, ids=lambda path: path.stem)
def test_the_nvidia_model_equals_the_hardware(inspect, tmp_path, path):
    found = inspect(write_manifest(path, tmp_path))
    skipped = NOT_COMPARED.get(path.stem, ())
    wanted = {key: count for key, count in MEASURED[path.stem].items() if key not in skipped}
    assert {key: found.totals[key] for key in wanted} == wanted
    assert found.sampled_groups == found.groups
    assert found.launches[0].agreement == "identical"


@pytest.mark.parametrize(
    ("model", "requests", "sectors"), [("amd", 64, 512), ("intel", 256, 512), ("cpu", 512, 512)]
)
def test_each_model_has_its_own_lanes_and_sectors(inspect, tmp_path, model, requests, sectors):
    totals = inspect(write_manifest(FOLDER / "stride2.cl", tmp_path), model=model).totals
    assert (totals["global_load_requests"], totals["global_load_sectors"]) == (requests, sectors)


def test_the_model_follows_the_device_and_an_unknown_one_is_refused(inspect):
    assert inspect("square", model=None, items=64).hardware.name == "cpu"
    with pytest.raises(InputError, match="nvidia"):
        inspect("square", model="nvdia")


def test_counts_come_back_through_includes_macros_helpers_and_vectors(inspect, source, tmp_path):
    (tmp_path / "help.h").write_text(
        "#define AT(p, k) (p)[k]\n"
        "#define DEFINE(name) float name(global const float *p) { \\\n"
        "    float4 v = vload4(0, p); \\\n"
        "    return dot(v, v); }\n"
        "DEFINE(squares)\n"
    )
    body = """float sum = AT(x, i);
    if (i % 4 == 0)
        sum += squares(x + i);
    *(y + i) = sum * 0.5;"""
    found = inspect(source(body, '#include "help.h"\n'), items=256, work_group=64)
    lines = by_line(found)
    assert [(one.action, one.buffer) for one in lines["mine.cl", 6].accesses] == [("load", "x")]
    assert (lines["mine.cl", 8].runs, lines["mine.cl", 8].active_share) == (64, 0.25)
    (load,) = lines["help.h", 3].accesses
    assert (load.buffer, load.runs, load.bytes, load.requests) == ("x", 64, 1024, 32)
    assert lines["help.h", 4].operations["float"] == 64 * 7
    assert lines["mine.cl", 9].operations["double"] == 256
    assert found.totals["flops"] == 64 * 8 + 256
    assert found.totals["bytes"] == 3 * 1024


def test_awkward_constructs_keep_their_meaning(inspect, source):
    before = """typedef union { float f; uchar b[4]; } Bits;
constant float TABLE[2][2] = {{1, 2}, {3, 4}};
kernel void other(global float *y, int i) { y[i] = ')'; }
"""
    body = """int k = 0;
    again: other(y, i);
    if (++k < i % 3) goto again;
    switch (i % 4) { case 0: k++; case 1: break; default: y[i] += '('; }
    do { if (k == 1) continue; y[i] *= 2; } while (--k > 0);
    Bits bits = {x[i]};
    global const float *either = i & 1 ? x : y;
    float4 v = (float4)(either[i]);
    v.xy += TABLE[i & 1][1];
    y[i] += bits.b[1] + v.y;"""
    found = inspect(source(body, before), items=64, kernel_name="run", item=5)
    assert (found.launches[0].agreement, found.gaps, found.verdict) == ("identical", (), "ok")
    assert by_line(found)["mine.cl", 3].runs == 64 + 21


def test_images_and_atomics_are_counted(inspect):
    image = inspect("gather-image", items=1024)
    reads = [one for line in image.lines for one in line.accesses if one.space == "image"]
    assert reads and all(one.runs % 1024 == 0 for one in reads)
    counting = inspect("race-fixed")
    (atomic,) = [one for line in counting.lines for one in line.accesses if one.action == "atomic"]
    assert 0 < atomic.collisions < atomic.runs == 4096


def test_a_large_launch_is_sampled_and_scaled(inspect):
    found = inspect("square", items=1_000_000, work_group=64)
    assert (found.groups, found.sampled_groups) == (15_625, 128)
    assert found.totals["global_load_sectors"] == 125_000
    assert found.totals["flops"] == 1_000_000


@pytest.mark.parametrize("groups", [1, 128, 129, 1000, 10**7])
def test_the_sample_has_the_first_and_the_last_and_stands_for_all(groups):
    chosen, weights = sampled_groups(groups, 128)
    assert (chosen[0], chosen[-1], weights.sum()) == (0, groups - 1, groups)
    assert len(np.unique(chosen)) == min(groups, 128)


def test_the_budget_limits_the_sample_and_then_the_figures(inspect, source, monkeypatch):
    path = source("float s = 0; for (int k = 0; k < 100; k++) s += x[i] * k; y[i] = s;")
    monkeypatch.setattr(subject, "LOG_BUDGET_BYTES", 1 << 20)
    found = inspect(path, items=4096, work_group=64)
    assert 2 <= found.sampled_groups < found.groups == 64
    assert found.totals["global_load_requests"] == 128 * 100
    monkeypatch.setattr(subject, "LOG_BUDGET_BYTES", 1 << 14)
    found = inspect(path, items=4096, work_group=64)
    assert not found.lines and "fits in a log of 16 KiB" in found.gaps[0].message


def test_what_is_not_understood_is_named_with_its_line(inspect, source):
    found = inspect(source("y[i] = 1;\n    y[i] += ({ float t = x[i]; t; });"), items=64)
    assert [gap.line for gap in found.gaps] == [6]
    assert "x" not in {one.buffer for line in found.lines for one in line.accesses}


def test_a_kernel_that_differs_once_rewritten_has_no_figures(inspect, source):
    """Only the driver's own preprocessor knows which attributes it has."""
    before = "#if __has_attribute(aligned)\n#define BY 2\n#else\n#define BY 3\n#endif\n"
    found = inspect(source("y[i] = BY * x[i];", before), items=64)
    assert (found.launches[0].agreement, found.verdict) == ("different", "unchecked")
    assert not found.lines and found.gaps[0].line == 10


def test_a_race_is_no_fault_of_the_rewriting(inspect):
    found = inspect("race-bad")
    assert found.lines
    assert [gap.line for gap in found.gaps] in ([], [14])  # it may go the same way in both


@pytest.mark.parametrize(
    ("members", "registers", "local_bytes", "wanted"),
    [
        (256, 32, 0, (1.0, "")),
        (256, 64, 0, (0.5, "registers")),
        (32, 16, 0, (0.5, "the size of the work-group")),
        (256, 16, 48 << 10, (0.5, "local memory")),
    ],
)
def test_occupancy(members, registers, local_bytes, wanted):
    unit = {"warps": 64, "groups": 32, "local_kib": 228, "reserved_bytes": 1024}
    assert occupancy(unit, members, registers, local_bytes) == wanted


@pytest.mark.gpu
@pytest.mark.parametrize("name", ["tile32", "local_wide", "ragged_loop", "volume"])
def test_a_gpu_counts_the_same(inspect, tmp_path, name):
    manifest = write_manifest(FOLDER / f"{name}.cl", tmp_path)
    assert inspect(manifest, device="gpu").totals == inspect(manifest).totals


@pytest.mark.gpu
@pytest.mark.parametrize("name", ["gather-image", "hh-tuned"])
def test_samplers_and_inline_assembly_on_a_gpu(inspect, name):
    assert inspect(name, device="gpu").launches[0].agreement in ("identical", "rounding")


@pytest.mark.gpu
def test_nvidia_tells_of_registers(inspect):
    found = inspect("hh-step", device="gpu", model=None, steps=10)
    if found.hardware.name == "nvidia":
        assert 8 < found.launches[0].resources.registers < 128
        assert 0 < found.launches[0].resources.occupancy <= 1
