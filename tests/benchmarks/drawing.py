"""Frames a second while panning and zooming, beside plain pyqtgraph curves.

python -m tests.benchmarks.drawing
"""

import os
import statistics
import time
from collections.abc import Callable
from dataclasses import replace

from PySide6.QtWidgets import QApplication, QTabWidget

from clviz.engine.client import Engine
from clviz.model.run import Run
from clviz.model.spec import Spec
from clviz.runs.running import execute
from clviz.ui.charts.base import pg
from clviz.ui.output.views import OutputViews
from clviz.ui.theme import apply_theme

SIZE = (1040, 360)
VIEWS = ("traces", "heat map", "difference", "side by side")
SHARES = [0.9**power for power in range(60)]  # from everything down to a five-hundredth


def timed(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    QApplication.processEvents()
    return time.perf_counter() - start


def report(name: str, frames_s: list[float], extra: str = "") -> None:
    rate = 1 / statistics.mean(frames_s)
    worst_ms = max(frames_s) * 1e3
    print(f"{name:<46}{rate:7.1f} frames/s, slowest {worst_ms:5.0f} ms{extra}")


def plain_curves(run: Run) -> None:
    plot = pg.PlotWidget(background="w")
    values = run.records["Vout"]
    plot.resize(*SIZE)
    for trace in values.T:
        plot.plot(trace, pen="k")
    plot.show()
    timed(plot.grab)
    frames = [timed(lambda s=share: plot.setXRange(0, len(values) * s)) for share in SHARES[::10]]
    report("plain pyqtgraph curves", frames)
    plot.close()


def pan_and_zoom(views: OutputViews, tabs: QTabWidget, name: str, run: Run, other: Run) -> None:
    for index, view in enumerate(views.views):
        tabs.setCurrentIndex(index)
        views.reset_zoom()
        views.show_run(None)
        loading = [timed(lambda: views.show_run(run)), timed(lambda: views.show_pair(run, other))]
        while any(plot.sheet and plot.sheet.pending for plot in view.plots):
            loading.append(timed(lambda: None))
        axis = view.plots[0].x_extent
        low, high = axis.whole
        zooms = [
            (low + (high - low) * (1 - share) / 3, high - (high - low) * (1 - share) * 2 / 3)
            for share in SHARES
        ]
        frames = [timed(lambda z={axis.name: zoom}: views.selection.set_zoom(z)) for zoom in zooms]
        extra = (
            f"; loads in {sum(loading) * 1e3:4.0f} ms, longest stall {max(loading) * 1e3:3.0f} ms"
        )
        report(f"{name}, {VIEWS[index]}", frames, extra)


def live(views: OutputViews, tabs: QTabWidget, name: str, run: Run) -> None:
    tabs.setCurrentIndex(0)
    views.reset_zoom()
    snapshots = [
        replace(
            run,
            running=True,
            records={output: record[:rows] for output, record in run.records.items()},
            damage={channel: codes[:rows] for channel, codes in run.damage.items()},
        )
        for rows in range(250, run.plan.steps + 1, 250)
    ]
    report(
        f"{name}, live traces",
        [timed(lambda s=snapshot: views.show_run(s)) for snapshot in snapshots],
    )


def main() -> None:
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    with Engine() as engine:
        clean = execute(engine, Spec(kernel="hh-loop", work_group=64))
        racy = execute(engine, Spec(kernel="hh-step", work_group=64, locking="none"))
        long = execute(engine, Spec(kernel="square", work_group=64, items=33_000_000))
    app = QApplication([])
    views = OutputViews()
    tabs = QTabWidget()
    for view, name in zip(views.views, VIEWS, strict=True):
        tabs.addTab(view, name)
    tabs.resize(*SIZE)
    tabs.show()
    print(f"302 items x 13,000 steps at {SIZE[0]}x{SIZE[1]}")
    for theme in ("projector", "light"):
        views.set_theme(apply_theme(app, theme))
        pan_and_zoom(views, tabs, f"{theme}, clean", clean, clean)
        pan_and_zoom(views, tabs, f"{theme}, racy", racy, clean)
        live(views, tabs, f"{theme}, racy", racy)
    plain_curves(clean)
    pan_and_zoom(views, tabs, "33 million items", long, long)


if __name__ == "__main__":
    main()
