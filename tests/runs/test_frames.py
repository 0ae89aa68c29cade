"""Past the recording budget, a picture keeps whole frames and fewer of them."""

import numpy as np
import pytest

from clviz.api.running import Result
from clviz.engine.client import Engine
from clviz.model.spec import Spec
from clviz.runs.running import execute
from clviz.store.bundle import Bundle
from clviz.store.run_file import load_bundle, save_bundle

HISTORY = """
kernel void k(global float *out, int n, int first, int rows) {
    for (int row = 0; row < rows; row++)
        out[row * n + get_global_id(0)] = first + row;
}
"""
MANIFEST = """
source = "k.cl"
defaults = { items = 12288, steps = 100 }
launches = [{ kernel = "k" }]
loop = { kind = "chunk", chunk = 7 }
outputs = { out = { history = true, volume = [16, 16, 16], channels = 3 } }
[args]
out = { role = "output", length = "chunk * items" }
n = { role = "scalar", type = "int", value = "items" }
first = { role = "scalar", type = "int", value = "step" }
rows = { role = "scalar", type = "int", value = "chunk" }
"""


def test_the_frames_kept_are_those_of_a_whole_recording(frames, simulate, tmp_path):
    whole = simulate()
    save_bundle(tmp_path / "r.clviz", Bundle(runs=(frames,)))
    result = Result(load_bundle(tmp_path / "r.clviz").runs[0])
    assert result.recorded_steps["view"].tolist() == list(range(3, 200, 4))
    assert (result.outputs["view"] == Result(whole).outputs["view"][3::4]).all()
    assert "50 whole frames, one in every 4 steps" in frames.plan.notes[0]


def test_a_finding_names_the_step_and_not_the_frame(simulate, picture_folder):
    expected = simulate().records["view"].copy()
    expected[43, 100] += 1
    np.save(picture_folder / "expected.npy", expected)
    run = simulate(record_mib=1, params={"w": 64, "h": 64, "view.expected": "expected.npy"})
    assert (run.verdict, run.findings[0].step, run.findings[0].item) == ("corrupt", 43, 100)
    assert "over 50 of 200 steps" in run.checked


@pytest.mark.parametrize("compiler", ["cc", "no-such-compiler"])
def test_a_history_keeps_whole_volumes_in_either_player(tmp_path, compiler):
    (tmp_path / "k.cl").write_text(HISTORY)
    (tmp_path / "k.toml").write_text(MANIFEST)
    with Engine({"CC": compiler}) as engine:
        run = execute(engine, Spec(kernel=str(tmp_path / "k.toml"), device="cpu", record_mib=1))
    volumes = Result(run).outputs["out"]
    assert (run.timing.player == "python") == (compiler != "cc")
    assert volumes.shape == (20, 16, 16, 16, 3)
    assert (volumes.reshape(20, -1) == np.arange(4, 100, 5)[:, None]).all()
