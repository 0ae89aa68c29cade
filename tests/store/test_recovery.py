import dataclasses
import subprocess
import sys

from clviz.model.paths import state_dir
from clviz.store.bundle import Bundle
from clviz.store.recovery import SpareCopies, leftovers


def copies(run, *keys):
    return Bundle(runs=tuple(dataclasses.replace(run, key=key, created=key) for key in keys))


def used_bytes():
    return sum(file.stat().st_size for file in state_dir().rglob("*.clviz"))


def test_work_survives_a_kill(fixture_path, version_1):
    script = """
import pathlib, psutil, sys
from clviz.store.recovery import SpareCopies
from clviz.store.run_file import load_bundle
SpareCopies().keep(load_bundle(pathlib.Path(sys.argv[1])))
psutil.Process().kill()
"""
    assert subprocess.run([sys.executable, "-c", script, fixture_path]).returncode not in (0, 1)
    (leftover,) = leftovers()
    bundle, problems = leftover.load()
    assert (leftover.crashed, leftover.runs, problems) == (True, 3, [])
    assert [run.key for run in bundle.runs] == [run.key for run in version_1.runs]
    assert (bundle.sweeps, bundle.bookmarks) == (version_1.sweeps, version_1.bookmarks)
    leftover.mark_offered()
    assert not leftovers()[0].crashed
    leftover.discard()
    assert not leftovers()


def test_an_open_windows_work_is_not_offered_and_saved_work_is_not_kept(safe):
    keeper = SpareCopies()
    assert keeper.keep(copies(safe, "../../a", "b")) and not leftovers()
    assert len(list(state_dir().glob("unsaved/*/*.clviz"))) == 2
    keeper.keep(Bundle())
    keeper.close()
    assert not list(state_dir().glob("unsaved/*"))


def test_the_budget_holds_across_windows_and_the_oldest_go_first(safe):
    earlier = SpareCopies()
    earlier.keep(copies(safe, "a"))
    earlier.close()
    budget_bytes = int(used_bytes() * 2.5)
    keeper = SpareCopies(budget_bytes)
    assert keeper.keep(copies(safe, "b")) and len(leftovers()) == 1
    assert not keeper.keep(copies(safe, "b", "c", "d"))
    keeper.close()
    (leftover,) = leftovers()
    assert [run.key for run in leftover.load()[0].runs] == [
        "c",
        "d",
    ] and used_bytes() <= budget_bytes


def test_one_damaged_copy_does_not_cost_the_rest(safe):
    keeper = SpareCopies()
    keeper.keep(copies(safe, "a", "b"))
    keeper.close()
    next(state_dir().rglob("*.clviz")).write_bytes(b"")
    bundle, problems = leftovers()[0].load()
    assert len(bundle.runs) == 1 and "is empty" in problems[0]


def test_a_folder_that_cannot_be_written_is_reported(safe):
    state_dir().mkdir(parents=True)
    (state_dir() / "unsaved").write_text("in the way")
    assert not SpareCopies().keep(copies(safe, "a"))
    assert leftovers() == []
