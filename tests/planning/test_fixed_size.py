"""A launch that no item count changes is never reported at another size."""

import pytest

import clviz
from clviz.reader.library import built_ins
from clviz.reader.manifest_file import parse_manifest

FIXED = """
source = "k.cl"
defaults = { items = 32 }
args.y = { role = "output", length = 32 }
launches = [{ kernel = "k", global = [8, 4] }]
"""


def write_fixed(folder):
    (folder / "k.cl").write_text(
        "kernel void k(global float *y) { y[get_global_id(1) * 8 + get_global_id(0)] = 1; }"
    )
    (folder / "k.toml").write_text(FIXED)
    return folder / "k.toml"


@pytest.mark.parametrize(
    ("old", "new", "uses"),
    [
        ("", "", False),
        (", length = 32", "", True),
        ("length = 32", 'length = "2 * items"', True),
        (", global = [8, 4]", "", True),
        ("[8, 4]", '["items // 4", 4]', True),
        ('"output"', '"inout", init = "indices"', True),
        ("defaults", "work = { bytes = 4 }\ndefaults", True),
        ("defaults", 'defines.N = { expression = "items" }\ndefaults', True),
    ],
)
def test_a_manifest_knows_whether_the_item_count_matters(old, new, uses):
    manifest = parse_manifest(FIXED.replace(old, new), "k.toml")
    assert manifest.uses_items == uses


def test_every_built_in_kernel_follows_the_item_count():
    for path in built_ins().values():
        assert parse_manifest(path.read_text(encoding="utf-8"), str(path)).uses_items


def test_a_run_reports_the_size_that_ran(execute, tmp_path):
    plan = execute(write_fixed(tmp_path), items=1000).plan
    assert plan.items == 32
    assert "It ran 32 items, not 1,000" in plan.notes[-1]


def test_a_sweep_of_sizes_is_refused(tmp_path):
    with pytest.raises(clviz.InputError, match="has a fixed size"):
        clviz.sweep(write_fixed(tmp_path), items=[32, 1000])
