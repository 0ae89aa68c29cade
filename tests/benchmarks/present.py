"""Frames a second in presentation mode, beside plain pyqtgraph with pens as thick.

Run with `python -m tests.benchmarks.present`. It fills the screen; with no display, give it one of
a projector's size: `xvfb-run -s "-screen 0 1920x1080x24" python -m tests.benchmarks.present`.
"""

import dataclasses
import time

import numpy as np
from PySide6.QtCore import QEvent, QEventLoop, QObject, QTimer
from PySide6.QtWidgets import QApplication

from clviz.model.events import EventLog
from clviz.model.spec import Spec
from clviz.ui.charts.base import pg
from clviz.ui.screenshot import open_bench, settle
from clviz.ui.theme import current

SECONDS = 3.0
ROWS = ("records", "expected")


class Frames(QObject):
    """The instants at which a plot was really painted."""

    def __init__(self, plot):
        super().__init__()
        self.times_s = []
        plot.viewport().installEventFilter(self)

    def eventFilter(self, watched, event):
        if event.type() == QEvent.Type.Paint:
            self.times_s.append(time.perf_counter())
        return False

    def report(self, name):
        gaps_s = np.diff(self.times_s)
        print(
            f"  {name:44} {1 / gaps_s.mean():5.1f} frames/s, longest gap "
            f"{gaps_s.max() * 1e3:4.0f} ms"
        )


def wait(seconds):
    loop = QEventLoop()
    QTimer.singleShot(round(seconds * 1e3), loop.quit)
    loop.exec()


def played(bench, name, plot, slowdown=1):
    replay = bench.replay
    replay.open()
    replay.set_speed(replay.speed / slowdown)
    replay.seek(replay.wall_ns * 0.3)
    replay.set_playing(True)
    wait(0.4)
    frames = Frames(plot)
    wait(SECONDS)
    frames.report(name)
    replay.close()


def driven(name, plot, move):
    frames = Frames(plot)
    deadline = time.perf_counter() + SECONDS
    while time.perf_counter() < deadline or len(frames.times_s) < 3:
        move(1 - len(frames.times_s) * 0.013 % 0.9)
        QApplication.processEvents()
    frames.report(name)


def live(bench, spec, name):
    """From the first samples to the last."""
    frames = Frames(bench.outputs.traces.plot)
    kept = []

    def note(run):
        if run and run.running and 0 < run.steps_done < run.plan.steps:
            kept.append(time.perf_counter())

    bench.runs.current_changed.connect(note)
    bench.runner.run(spec)
    settle_quietly(bench)
    bench.runs.current_changed.disconnect(note)
    frames.times_s = [at for at in frames.times_s if kept[0] <= at <= kept[-1]]
    frames.report(f"{name} (wall time {bench.runs.current.timing.wall_ms:,.0f} ms)")


def streamed(bench, name):
    """A real run's rows as snapshots, as fast as the window takes them.

    The engine itself sends fewer.
    """
    run = bench.runs.current
    frames = Frames(bench.outputs.traces.plot)
    for steps in range(200, run.steps_done, 200):
        rows = {
            part: {key: table[:steps] for key, table in getattr(run, part).items()} for part in ROWS
        }
        bench.runs.put(
            dataclasses.replace(
                run, key="fed", running=True, steps_done=steps, events=EventLog(), **rows
            )
        )
        QApplication.processEvents()
    frames.report(name)
    bench.runs.remove("fed")
    settle(bench)


def settle_quietly(bench):
    while not bench.worker.idle:
        wait(0.2)
    settle(bench)


def plain_plot(values, size):
    plot = pg.PlotWidget()
    curves = [plot.plot(pen=pg.mkPen(width=current().line_width), antialias=True) for _ in range(2)]
    plot.setRange(xRange=(0, len(values)), yRange=(-20, 120))
    plot.resize(size)
    plot.show()

    def move(share):
        for curve, column in zip(curves, (0, -1), strict=True):
            curve.setData(values[: int(share * len(values)), column])

    return plot, move


def main():
    bench = open_bench()
    spec = Spec(kernel="hh-step", device="cpu", locking="all")
    outputs = bench.outputs
    replay = bench.replay
    screen = bench.window.screen().size()
    bench.runner.run(spec)  # so that the reference is ready, and no later run waits for it
    settle_quietly(bench)
    print(f"hh-step, 302 items by 13,000 steps, on a screen of {screen.width()}x{screen.height()}")
    live(bench, spec, "live, usual window")
    streamed(bench, "snapshots unthrottled, usual window")
    bench.actions.trigger("present")
    bench.window.resize(screen)  # with no window manager, nothing else does
    wait(0.5)
    live(bench, spec, "live, presenting")
    streamed(bench, "snapshots unthrottled, presenting")
    played(bench, "replay: traces", outputs.traces.plot)
    bench.tabs.show_view("timeline")
    settle(bench)
    played(bench, "replay: timeline scrolling", bench.timing.timeline.plot, slowdown=2000)
    bench.tabs.show_view("traces")
    settle(bench)
    replay.open()
    driven(
        "scrubbing backwards",
        outputs.traces.plot,
        lambda share: replay.seek(share * replay.wall_ns),
    )
    replay.close()
    size = outputs.traces.plot.size()
    bench.tabs.show_view("Side by side")
    settle(bench)
    played(bench, "replay: side by side", outputs.side_by_side.plots[0])
    bench.window.hide()
    driven(
        "plain pyqtgraph: the two lines alone",
        *plain_plot(bench.runs.current.records["Vout"], size),
    )
    bench.shut_down()


if __name__ == "__main__":
    main()
