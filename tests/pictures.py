"""Real runs whose outputs are pictures, frames, a volume and spikes."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

FILL = """
kernel void fill(global const {0} *src, global {0} *dst, int w, int h) {{
    int x = get_global_id(0), y = get_global_id(1);
    if (x < w && y < h)
        dst[y * w + x] = src[y * w + x];
}}
"""
RNG = np.random.default_rng(1)
GREY = RNG.integers(0, 256, (48, 64), np.uint8)
COLOUR = RNG.integers(0, 256, (24, 32, 3), np.uint8)
VOLUME = RNG.random((8, 12, 16), np.float32)


@pytest.fixture(scope="session")
def picture_folder(tmp_path_factory):
    cases = Path(__file__).parent / "data" / "pictures"
    folder = shutil.copytree(cases, tmp_path_factory.mktemp("pictures") / "cases")
    np.save(folder / "gray.npy", GREY)
    Image.fromarray(GREY).save(folder / "gray.png")
    Image.fromarray(COLOUR).save(folder / "colour.png")
    np.save(folder / "start.npy", RNG.random((64, 64, 2), np.float32) / 2)
    np.save(folder / "ball.npy", VOLUME)
    return folder


@pytest.fixture(scope="session")
def edges(execute, picture_folder):
    return execute(picture_folder / "edge.toml", params={"src.init": "gray.png"})


@pytest.fixture(scope="session")
def simulate(execute, picture_folder):
    def run(**choices):
        sizes = {"params": {"w": 64, "h": 64}, "items": 4096, "steps": 200}
        return execute(picture_folder / "pattern.toml", **sizes | choices)

    return run


@pytest.fixture(scope="session")
def frames(simulate):
    """50 of 200 steps."""
    return simulate(record_mib=1)


@pytest.fixture(scope="session")
def volume(execute, picture_folder):
    return execute(picture_folder / "volume.cl", params={"src.init": "ball.npy"})


@pytest.fixture(scope="session")
def copied(execute, picture_folder):
    """copied("float", pixels) is a run whose output is that picture."""

    def run(type_name, pixels):
        (picture_folder / f"{type_name}.cl").write_text(FILL.format(type_name))
        file = pixels if isinstance(pixels, str) else "given.npy"
        if file is not pixels:
            np.save(picture_folder / file, pixels)
        return execute(picture_folder / f"{type_name}.cl", params={"src.init": file})

    return run
