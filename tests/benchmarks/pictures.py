"""Frames a second while a large picture pans and a simulation plays, beside pyqtgraph's own.

python -m tests.benchmarks.pictures
"""

import os
import tempfile
import time
from pathlib import Path

import numpy as np
from PySide6.QtWidgets import QApplication

from clviz.engine.client import Engine
from clviz.model.run import Run
from clviz.model.spec import Spec
from clviz.runs.running import execute
from clviz.ui.charts.base import pg
from clviz.ui.output.picture.plot import ACROSS, DOWN
from clviz.ui.output.picture.view import PictureView
from clviz.ui.output.selection import Selection
from clviz.ui.theme import apply_theme
from tests.benchmarks.drawing import report, timed
from tests.pictures import FILL

SIZE = (1600, 900)
SIDE = 4096
PATTERN = Path(__file__).parents[1] / "data" / "pictures" / "pattern.toml"


def shown(run: Run, company: str) -> PictureView:
    view = PictureView(Selection())
    view.selection.set_look(company=company)
    view.resize(*SIZE)
    view.show()
    first_s = timed(lambda: view.show_run(run)) + timed(view.grab)
    print(f"  first drawn in {first_s * 1e3:.0f} ms")
    return view


def pan(name: str, run: Run, company: str) -> None:
    view = shown(run, company)
    for share in (0.9, 0.4, 0.15):
        starts = np.linspace(0, 1 - share, 40).tolist()
        zooms = [dict.fromkeys((ACROSS, DOWN), (start, start + share)) for start in starts]
        frames = [timed(lambda z=zoom: view.selection.set_zoom(z)) for zoom in zooms]
        report(f"{name}, {share:.0%} in view", frames[1:], f"; zooms in {frames[0] * 1e3:.0f} ms")
    view.close()


def plain_pan(pixels: np.ndarray) -> None:
    plot = pg.PlotWidget()
    plot.addItem(pg.ImageItem(pixels, autoDownsample=True, axisOrder="row-major"))
    plot.resize(*SIZE)
    plot.show()
    spans = [(start, start + 0.9 * SIDE) for start in np.linspace(0, 0.1 * SIDE, 20)]
    frames = [timed(lambda s=span: plot.setRange(xRange=s, yRange=s)) for span in spans]
    report("pyqtgraph's image, 90% in view", frames[1:])
    plot.close()


def play(run: Run) -> None:
    view = shown(run, "alone")
    stepper = view.frames
    frames = [timed(lambda i=at: stepper.scrubber.setValue(i)) for at in range(100)]
    report("512 x 512 frames, as fast as they draw", frames)
    stepper.scrubber.setValue(0)
    start = time.perf_counter()
    stepper.set_playing(True)
    while stepper.playing:
        QApplication.processEvents()
    print(f"  Play shows {stepper.scrubber.maximum() / (time.perf_counter() - start):.1f} frames/s")
    view.close()


def main() -> None:
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    apply_theme(QApplication([]), "light")
    rng = np.random.default_rng(1)
    grey = rng.random((SIDE, SIDE), np.float32)
    grey[417, 633] = np.nan
    with Engine() as engine, tempfile.TemporaryDirectory() as name:
        folder = Path(name)

        def copied(type_name: str, pixels: np.ndarray) -> Run:
            np.save(folder / "p.npy", pixels)
            (folder / "k.cl").write_text(FILL.format(type_name))
            return execute(engine, Spec(kernel=str(folder / "k.cl"), params={"src.init": "p.npy"}))

        run = copied("float", grey)
        pan("4096 x 4096 float", run, "alone")
        pan("  beside its input", run, "input")
        pan(
            "4096 x 4096 colour",
            copied("uchar4", rng.integers(0, 256, (SIDE, SIDE, 4), "u1")),
            "alone",
        )
        plain_pan(grey)
        params = {"w": 512, "h": 512, "now.init": "random(0, 0.5)"}
        play(execute(engine, Spec(kernel=str(PATTERN), items=512 * 512, steps=120, params=params)))


if __name__ == "__main__":
    main()
