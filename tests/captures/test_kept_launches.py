"""A kept launch is an ordinary program, and what it gave in the capture is its reference."""

import numpy as np
import pytest

import clviz
from clviz.reader.kept import load_kept
from clviz.reader.manifest_writer import save_as_files
from clviz.store.bundle import Bundle
from clviz.store.run_file import save_bundle
from tests.captures.conftest import faults_of, launches_of


@pytest.fixture
def kept(scene, tmp_path):
    def save(name, keep):
        path = tmp_path / f"{name}.clviz"
        save_bundle(path, Bundle(runs=(scene(name, keep=keep),)))
        return path

    return save


def test_the_chosen_launch_starts_from_its_own_data(kept):
    result = clviz.run(kept("blocking", "add:3"), launch="add:3", device="cpu")
    assert result.verdict == "ok"
    assert np.array_equal(result.outputs["total"].ravel(), 3 * np.arange(256))


@pytest.mark.parametrize("name", ["images", "offset", "svm", "halves"])
def test_it_replays_from_the_file_and_as_a_manifest(kept, tmp_path, name):
    path = kept(name, ":1")
    assert clviz.run(path, device="cpu").verdict == "ok"
    manifest = save_as_files(load_kept(path, None), tmp_path / "new" / "k.toml")
    assert clviz.run(manifest, device="cpu").verdict == "ok"


def test_an_edit_that_changes_the_result_is_corrupt(kept, tmp_path):
    manifest = save_as_files(load_kept(kept("blocking", "add:3"), None), tmp_path / "k.toml")
    source = manifest.with_suffix(".cl")
    source.write_text(source.read_text().replace("+= amount", "-= amount"))
    assert clviz.run(manifest, device="cpu").verdict == "corrupt"


def test_check_and_sweep_take_it(kept):
    path = kept("blocking", "add:3")
    assert clviz.check(path, launch="add", device="cpu").verdict == "ok"
    sweep = clviz.sweep(path, launch="add", device="cpu", work_group=[16, 64])
    assert [point["verdict"] for point in sweep.points] == ["ok", "ok"]


def test_keeping_is_timed_apart_and_within_a_budget(scene):
    result = scene("blocking", 1500, keep="all", keep_mib=1)
    assert result.setup_ms["keeping"] > 0
    assert 100 < sum(not launch.obstacle for launch in result.facts.kept) < 1500
    assert any("budget" in finding.message for finding in result.findings)


def test_a_launch_that_was_not_kept_says_which_were(kept):
    with pytest.raises(clviz.InputError, match="These were: 3"):
        clviz.run(kept("blocking", "add:3"), launch="add:4")


def test_a_kernel_from_a_binary_is_timed_but_cannot_be_opened(scene, kept):
    assert launches_of(scene("binary", keep="add")) == {"add": 20}
    with pytest.raises(clviz.InputError, match="binary"):
        clviz.run(kept("binary", "add"))


def test_a_reference_device_agrees_with_a_sound_program(scene):
    result = scene("images", reference="simulator")
    assert (result.verdict, faults_of(result)) == ("ok", [])
    assert result.checked.startswith("Replayed 1 of 1 launch")


def test_a_reference_device_names_the_first_launch_and_buffer_that_differ(scene):
    result = scene("depends-on-device", reference="simulator")
    (fault,) = faults_of(result)
    assert (result.verdict, fault.output, fault.item) == ("corrupt", "which:1.total", 7)
    assert np.flatnonzero(result.damage["which:1.total"]).tolist() == [7]
