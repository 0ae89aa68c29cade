"""With a limit of 0 on their size, files can be made but not written, just as on a full disk."""

import contextlib
import resource

import numpy as np
import pytest

from clviz.engine.client import Engine
from clviz.model.errors import DeviceError, InputError
from clviz.model.paths import cache_dir, state_dir
from clviz.model.spec import Spec
from clviz.runs import reference_cache
from clviz.runs.running import execute
from clviz.store.bundle import Bundle
from clviz.store.exports import EXPORTS, Request
from clviz.store.recovery import SpareCopies, leftovers
from clviz.store.run_file import save_bundle


@contextlib.contextmanager
def full_disk():
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "export",
    [None, *(each for each in EXPORTS if each.takes != "inspections")],
    ids=lambda export: export.name if export else "save",
)
def test_a_save_or_an_export_says_so_and_leaves_the_old_file(tmp_path, version_1, edges, export):
    if export and export.needs_picture:
        version_1 = Bundle(runs=(edges,))
    (path := tmp_path / "old.clviz").write_bytes(b"old")
    with pytest.raises(InputError, match=r"Could not write .*old\.clviz"), full_disk():
        export.write(path, Request(version_1)) if export else save_bundle(path, version_1)
    assert files_in(tmp_path) == {"old.clviz": b"old"}


def test_a_reference_is_kept_in_memory_only(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    with full_disk():
        reference_cache.keep("full", {"y": np.arange(3)}, on_disk=True)
    assert reference_cache.fetch("full")["y"].tolist() == [0, 1, 2]
    assert files_in(cache_dir()) == {}


def test_recovery_reports_it_keeps_earlier_copies_and_catches_up(safe, racy):
    keeper = SpareCopies()
    assert keeper.keep(Bundle(runs=(safe,)))
    before = files_in(state_dir())
    with full_disk():
        assert not keeper.keep(Bundle(runs=(safe, racy)))
    assert files_in(state_dir()) == before
    assert keeper.keep(Bundle(runs=(safe, racy)))
    keeper.close()
    assert [leftover.runs for leftover in leftovers()] == [2]


def test_a_driver_that_loses_its_cache_says_so_and_the_next_run_works(tmp_path):
    spec = Spec(kernel="square", device="cpu", items=8, repeats=1)
    with Engine({"POCL_CACHE_DIR": str(tmp_path / "cache")}) as engine:
        engine.devices()
        (tmp_path / "cache").rename(tmp_path / "gone")
        (tmp_path / "cache").touch()
        with pytest.raises(DeviceError, match=r"cannot write to .*cache"):
            execute(engine, spec)
        assert execute(engine, spec).verdict == "ok"
