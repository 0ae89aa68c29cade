"""Frames a second while panning and zooming the timeline, beside plain pyqtgraph bars.

Run with `python -m tests.benchmarks.timeline`.
"""

import dataclasses
import os
import time

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

import numpy as np
from PySide6.QtWidgets import QApplication

from clviz.analysis.time.lanes import build_lanes
from clviz.engine.client import Engine
from clviz.model.events import STAMPS
from clviz.model.spec import Spec
from clviz.runs.running import execute
from clviz.ui.charts.base import pg
from clviz.ui.theme import apply_theme
from clviz.ui.time.timeline.panel import TimelinePanel

SIZES = ((520, 270), (1600, 700))
SECONDS = 3.0
ZOOMS = 12


def lengthened(run, count):
    """A real run's events, repeated end to end until there are `count` of them."""
    copies = np.arange(count) // len(run.events)
    events = np.resize(run.events.rows, count)
    for column in ("call_start", "call_end", *STAMPS):
        events[column] += copies * round(run.timing.wall_ms * 1e6)
    events["round"] += copies * run.plan.rounds
    return run.but(events=dataclasses.replace(run.events, rows=events))


def plain_plot(events):
    plot = pg.PlotWidget()
    for level, lane in enumerate(build_lanes(events)):
        plot.addItem(
            pg.BarGraphItem(x0=lane.starts, x1=lane.ends, y0=level, height=0.8, pen=pg.mkPen(None))
        )
    return plot


def frame_times_s(widget, show_span, end_ns):
    """Sweeps from the whole run down to 200 µs, drifting sideways, and paints every frame."""
    times = []
    deadline = time.perf_counter() + SECONDS
    widths_ns = np.geomspace(end_ns, 2e5, ZOOMS)
    while time.perf_counter() < deadline or len(times) % ZOOMS:
        width_ns = widths_ns[len(times) % ZOOMS]
        left_ns = (end_ns - width_ns) * (len(times) * 0.013 % 1)
        start = time.perf_counter()
        show_span(left_ns, left_ns + width_ns)
        widget.grab()
        times.append(time.perf_counter() - start)
    return np.array(times)


def report(name, widget, show_span, end_ns, size):
    widget.resize(*size)
    widget.show()
    QApplication.processEvents()
    times = frame_times_s(widget, show_span, end_ns)
    slowest = np.median(times.reshape(-1, ZOOMS), axis=0).max()
    print(
        f"  {name:16} {size[0]}x{size[1]}: {1 / times.mean():6.1f} frames/s, {1 / slowest:6.1f} "
        "at the slowest zoom"
    )
    widget.hide()


def main():
    app = QApplication([])
    apply_theme(app, "light")
    with Engine() as engine:
        measured = execute(engine, Spec(kernel="hh-step", locking="none", reference="off"))
    for count in (80_000, 1_000_000):
        run = lengthened(measured, count)
        panel = TimelinePanel()
        start = time.perf_counter()
        panel.show_run(run)
        ticks = [start, time.perf_counter()]
        while not panel.plot.lanes:
            time.sleep(0.002)
            app.processEvents()
            ticks.append(time.perf_counter())
        stall_ms = np.diff(ticks).max() * 1e3
        whole_ms = (ticks[-1] - start) * 1e3
        print(
            f"{count:,} events: laid out in {whole_ms:.0f} ms, with a longest stall of "
            f"{stall_ms:.0f} ms"
        )
        end_ns = panel.plot.extent_ns[1]
        for size in SIZES:
            report("clviz", panel, panel.plot.show_span, end_ns, size)
        plain = plain_plot(run.events)
        report("plain pyqtgraph", plain, plain.setXRange, end_ns, SIZES[0])


if __name__ == "__main__":
    main()
