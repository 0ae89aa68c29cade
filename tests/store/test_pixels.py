"""An output as a PNG or a TIFF of its own size and depth."""

import imagecodecs
import numpy as np
import pytest
import tifffile

from clviz.model.errors import InputError
from clviz.store.bundle import Bundle
from clviz.store.exports import EXPORTS, Request
from tests.pictures import COLOUR, RNG


@pytest.fixture
def exported(tmp_path):
    def export(run, suffix, **wishes):
        path = tmp_path / f"out{suffix}"
        writer = next(each for each in EXPORTS if each.suffix == suffix)
        told = writer.write(path, Request(Bundle(runs=(run,)), **wishes))
        read = (
            tifffile.imread(path) if suffix == ".tif" else imagecodecs.png_decode(path.read_bytes())
        )
        return read, told

    return export


@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_what_went_in_comes_out(copied, exported, suffix):
    deep = RNG.integers(0, 65536, (9, 12, 4), np.uint16)
    for type_name, given, pixels in (("uchar3", "colour.png", COLOUR), ("ushort4", deep, deep)):
        read, _ = exported(copied(type_name, given), suffix)
        assert (read.dtype, read.tolist()) == (pixels.dtype, pixels.tolist())
    assert (exported(copied("ushort4", deep), suffix, output="dst.y")[0] == deep[..., 1]).all()


def test_tiff_holds_every_frame_and_slice_exactly(frames, volume, exported):
    assert (exported(frames, ".tif")[0] == frames.records["view"].reshape(50, 64, 64)).all()
    assert (exported(volume, ".tif")[0] == volume.records["dst"].reshape(8, 12, 16)).all()


def test_png_says_what_it_could_not_hold(frames, exported):
    read, told = exported(frames, ".png", step=7)
    frame = frames.records["view"][1]
    assert "at step 7" in told
    assert "is scaled to 0 to 65535" in told
    assert np.allclose(read.ravel() / 65535, (frame - frame.min()) / np.ptp(frame), atol=1e-4)


def test_an_output_that_is_no_picture_is_refused(execute, exported):
    with pytest.raises(InputError, match="not known to be a picture"):
        exported(execute("square", items=100), ".tif")
