import dataclasses
import json
import zipfile
from pathlib import Path

import pytest

from clviz.store.bundle import Bundle
from clviz.store.run_file import load_bundle, save_bundle

FIXTURE = Path(__file__).parent.parent / "data" / "formats" / "v1.clviz"
FIXTURE_2 = FIXTURE.with_name("v2.clviz")
VECTORS = """
__kernel void spread(__global const float *x, __global float3 *p, __global ulong *big) {
    int i = get_global_id(0);
    p[i] = (float3)(x[i], 2 * x[i], NAN);
    big[i] = ULONG_MAX - i;
}
"""


@pytest.fixture(scope="session")
def fixture_path():
    return FIXTURE


@pytest.fixture(scope="session")
def version_1():
    return load_bundle(FIXTURE)


@pytest.fixture(scope="session")
def version_2():
    return load_bundle(FIXTURE_2)


@pytest.fixture(scope="session", params=[FIXTURE, FIXTURE_2], ids=lambda path: path.stem)
def any_format(request):
    """The path of each format's fixture in turn."""
    return request.param


@pytest.fixture(scope="session")
def safe(execute):
    return execute(
        "hh-step", items=8, steps=120, work_group=8, repeats=2, params={"current_min": 10}
    )


@pytest.fixture(scope="session")
def racy(execute):
    return execute("hh-step", items=8, steps=120, work_group=8, locking="none", force_race=True)


@pytest.fixture(scope="session")
def vectors(execute, tmp_path_factory):
    """No time axis, a padded type, NaNs, and integers that no float holds."""
    path = tmp_path_factory.mktemp("kernel") / "spread.cl"
    path.write_text(VECTORS)
    return execute(path, items=16)


@pytest.fixture(scope="session")
def marked_up(safe):
    """A run whose every text would do something, were it read as markup or as a formula."""
    text = '=1+1 <script>alert(1)</script> [bold]{{ 7*7 }} "&" \x1b[31m'
    source = safe.program.source.model_copy(update={"files": {"<i>.cl": f"// </pre>{text}\n"}})
    program = dataclasses.replace(safe.program, source=source)
    return dataclasses.replace(
        safe, name=text, notes=f"@{text}\nµ", program=program, key="marked-up"
    )


@pytest.fixture
def saved(tmp_path):
    def save(*runs, name="runs.clviz", **more):
        save_bundle(tmp_path / name, Bundle(runs=runs, **more))
        return tmp_path / name

    return save


@pytest.fixture
def edited(tmp_path):
    """A format's fixture, after `change(index, members)` has had its way."""

    def edit(change, method=zipfile.ZIP_STORED, source=FIXTURE):
        with zipfile.ZipFile(source) as archive:
            members = {name: archive.read(name) for name in archive.namelist()}
        index = json.loads(members.pop("clviz.json"))
        change(index, members)
        with zipfile.ZipFile(tmp_path / "edited.clviz", "w", method) as archive:
            for name, data in ({"clviz.json": json.dumps(index)} | members).items():
                archive.writestr(name, data)
        return tmp_path / "edited.clviz"

    return edit
