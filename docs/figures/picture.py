"""Makes docs/images/picture.png: python docs/figures/picture.py"""

import os
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

from clviz.ui.screenshot import open_bench, save_picture, settle

ROOT = Path(__file__).parents[2]
OUT = ROOT / "docs" / "images" / "picture.png"


def main() -> None:
    bench = open_bench()
    fractal = Image.effect_mandelbrot((640, 320), (-1.6, -0.55, 0.6, 0.55), 60)
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder) / "fractal.png"
        Image.fromarray((np.sqrt(np.asarray(fractal) / 255) * 255).astype(np.uint8)).save(source)
        try:
            bench.choices.set_kernel(str(ROOT / "tests" / "data" / "pictures" / "edge.toml"))
            bench.choices.set(params={"src.init": str(source)})
            settle(bench)
            bench.actions.trigger("run")
            settle(bench)
            bench.outputs.selection.set_look(company="stages")
            save_picture(bench, OUT)
        finally:
            bench.shut_down()


if __name__ == "__main__":
    main()
