"""Seeded damage to a capture's log and to a run file's index: each is read, or plainly refused.

CLVIZ_FUZZ_ROUNDS=5000 goes on for longer.
"""

import json
import os
import random
import resource
import shutil
import zipfile

import psutil
import pytest

from clviz.captures.assembling import Assembler
from clviz.captures.summary import summary_of
from clviz.inspection.following import Quarry
from clviz.inspection.inspecting import Wishes, inspect_run
from clviz.inspection.summary import inspection_summary
from clviz.model.errors import InputError
from clviz.store.bundle import Bundle
from clviz.store.run_file import load_bundle, save_bundle
from tests.captures.conftest import captured, host
from tests.pictures import edges, picture_folder

__all__ = ["captured", "edges", "host", "picture_folder"]

ROUNDS = int(os.environ.get("CLVIZ_FUZZ_ROUNDS", "60"))
ODD_VALUES = [None, -1, 0, 2**31, 10**30, 1e308, float("nan"), "", "x", [], {}, [0], True]


@pytest.fixture
def little_memory():
    before = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 2**30, before[1]))
    yield
    resource.setrlimit(resource.RLIMIT_AS, before)


@pytest.fixture(scope="module")
def logged(host, captured, tmp_path_factory):
    """A capture, and a copy of the folder that it was made from."""
    folder = tmp_path_factory.mktemp("log") / "whole"
    finish = Assembler.finish

    def keep_and_finish(assembler, *args):
        shutil.copytree(assembler._folder, folder)
        return finish(assembler, *args)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Assembler, "finish", keep_and_finish)
        capture = captured(host, "no-wait", check=True, keep="add", watch="add.total")
    return capture, folder


def test_a_program_that_writes_over_its_own_log(logged, tmp_path, little_memory):
    capture, whole = logged
    folder = shutil.copytree(whole, tmp_path / "log")
    tapes = {path: path.read_bytes() for path in sorted(folder.glob("*-*.*"))}
    for seed in range(ROUNDS):
        chance = random.Random(seed)
        path = chance.choice(list(tapes))
        used = len(tapes[path].rstrip(b"\0"))
        with path.open("r+b") as file:
            file.seek(chance.randrange(used + 1))
            file.write(chance.randbytes(chance.choice([1, 4, 64])))
        try:
            summary_of(Assembler(capture.facts.spec, folder).finish(0, False, 0))
        except InputError as error:
            assert "log is damaged" in str(error), seed
        path.write_bytes(tapes[path])


def places_in(value):
    """Each (container, key) of some JSON. Of a long list, only the first few."""
    keys = list(value) if isinstance(value, dict) else range(min(len(value), 2))
    for key in keys:
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places_in(value[key])


@pytest.fixture(scope="module")
def kinds(logged, edges, engine, execute):
    inspected = inspect_run(engine, execute("square", items=64), Wishes(), Quarry(0))
    return {"capture": logged[0], "picture": edges, "inspection": inspected}


@pytest.mark.parametrize("kind", ["capture", "picture", "inspection"])
def test_an_index_with_an_odd_value(kinds, kind, tmp_path, little_memory):
    path = tmp_path / "a.clviz"
    save_bundle(path, Bundle(runs=(kinds[kind],)))
    with zipfile.ZipFile(path) as file:
        members = {name: file.read(name) for name in file.namelist()}
    index = json.loads(members["clviz.json"])
    places = list(places_in(index["runs"][0]["inspection"] if kind == "inspection" else index))
    for seed in range(ROUNDS):
        chance = random.Random(seed)
        container, key = chance.choice(places)
        before = container[key]
        container[key] = chance.choice(ODD_VALUES)
        with zipfile.ZipFile(path, "w") as file:
            for name, content in (members | {"clviz.json": json.dumps(index)}).items():
                file.writestr(name, content)
        container[key] = before
        try:
            for run in load_bundle(path).runs:
                summary_of(run)
                if kind == "inspection" and run.inspection:
                    inspection_summary(run.inspection)
        except InputError as error:
            assert "a.clviz" in str(error), seed
