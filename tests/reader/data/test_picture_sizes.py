"""A picture sets the width, height and channels, with or without a manifest."""

import numpy as np
import pytest
from PIL import Image

from clviz.model.errors import InputError

COLOUR = np.random.default_rng(1).integers(0, 256, (6, 8, 3), np.uint8)
KERNEL = """
kernel void k(global const uchar *src, global uchar *dst, int w, int h%s) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x < w && y < h)
        dst[y * w + x] = src[%s];
}
"""
MANIFEST = """
source = "k.cl"
defaults = { items = 100 }
params = { w = 10, h = 10 }
launches = [{ kernel = "k", global = ["w", "h"] }]
[args]
src = { role = "input", type = "uchar", init = "p.png:red" }
dst = { role = "output", type = "uchar" }
w = { role = "scalar", type = "int" }
h = { role = "scalar", type = "int" }
"""


@pytest.fixture
def folder(tmp_path):
    Image.fromarray(COLOUR).save(tmp_path / "p.png")
    Image.fromarray(COLOUR).convert("RGBA").save(tmp_path / "alpha.png")
    return tmp_path


def test_a_manifest_follows_its_picture(folder, execute):
    (folder / "k.cl").write_text(KERNEL % ("", "y * w + x"))
    (folder / "k.toml").write_text(MANIFEST)
    run = execute(folder / "k.toml")
    assert run.records["dst"].reshape(6, 8).tolist() == COLOUR[..., 0].tolist()
    assert "column red: 8 wide, 6 high of uint8" in run.program.readings["src"].sentence
    with pytest.raises(InputError, match="is 8 wide, but src is 4 wide, as w says"):
        execute(folder / "k.toml", params={"w": 4})
    with pytest.raises(InputError, match="channels red, green, blue and grey"):
        execute(folder / "k.toml", params={"src.init": "p.png"})


@pytest.mark.parametrize(
    ("more", "index"),
    [(", int channels", "(y * w + x) * channels + 1"), ("", "(y * w + x) * 3 + 2")],
)
def test_a_guess_follows_it_too(folder, execute, more, index):
    (folder / "k.cl").write_text(KERNEL % (more, index))
    run = execute(folder / "k.cl", params={"src.init": "p.png"})
    assert run.records["dst"].reshape(6, 8).tolist() == COLOUR[..., int(index[-1])].tolist()


def test_channels_that_the_kernel_does_not_expect_are_refused(folder, load):
    (folder / "k.cl").write_text(KERNEL % ("", "(y * w + x) * 3 + 2"))
    with pytest.raises(InputError, match="gives 4 elements for each pixel, but src needs 3"):
        load(folder / "k.cl", params={"src.init": "alpha.png"})
