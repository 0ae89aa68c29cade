import dataclasses

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from clviz.analysis.time.largest import time_headline
from clviz.model.events import EventLog
from clviz.model.timing import KernelTime, SecondPass
from clviz.model.units import duration, size
from clviz.ui.shell.tabs import WorkspaceName
from clviz.ui.theme import load_theme
from clviz.ui.time.breakdown.bars import BreakdownPlot
from clviz.ui.time.workspace import TimePage, TimeWorkspace

LEFT = Qt.MouseButton.LeftButton


@pytest.fixture(scope="module")
def runs(execute):
    profiled = {"unprofiled": "off"}
    stepped = execute("hh-step", steps=200, repeats=3, **profiled)
    return stepped, execute("square", items=64, **profiled)


@pytest.fixture
def panel(qtbot):
    panel = TimeWorkspace()
    qtbot.addWidget(panel)
    panel.resize(1060, 650)
    panel.show()
    return panel


def open_tab(qtbot, panel, page):
    index = list(TimePage).index(page)
    qtbot.mouseClick(panel.tabs, LEFT, pos=panel.tabs.tabRect(index).center())


def bar_width(panel, index):
    return sum(box.width() for box in panel.bars.segments(index).values())


def test_bars_are_as_long_as_the_wall_time_or_all_alike_as_shares(qtbot, panel, runs):
    panel.show_runs(runs, runs[0])
    assert bar_width(panel, 1) / bar_width(panel, 0) == pytest.approx(
        runs[1].timing.wall_ms / runs[0].timing.wall_ms
    )
    qtbot.keyClick(panel.shares_box, Qt.Key.Key_Space)
    assert bar_width(panel, 1) == pytest.approx(bar_width(panel, 0))


def test_the_unprofiled_time_leads_and_measuring_has_a_share_of_its_own(qtbot, panel, runs):
    whole = runs[0].timing
    half_ms = whole.wall_ms / 2
    second = SecondPass(wall_ms=half_ms, apparent_ms=half_ms, blocked_ms=0)
    run = runs[0].but(key="halved", timings=(whole.model_copy(update={"second_pass": second}),))
    panel.show_runs([runs[0], run], run)
    assert bar_width(panel, 1) == pytest.approx(bar_width(panel, 0) / 2)
    assert "measuring" in [entry.text for entry in panel.bars.legend]
    assert "+100%" in panel.bars.tip_at(panel.bars.row_box(1).center())
    open_tab(qtbot, panel, TimePage.TABLE)
    qtbot.mouseClick(panel.figures.copy_button, LEFT)
    rows = [line.split("\t") for line in QApplication.clipboard().text().splitlines()[2:]]
    ms = {row[0]: float(row[1]) for row in rows}
    assert rows[0][0] == "Unprofiled time"
    assert ms["Unprofiled time"] == ms["Measuring added"] == pytest.approx(half_ms, abs=1e-3)


def test_exported_bars_have_an_axis(qtbot, runs):
    plot = BreakdownPlot()
    qtbot.addWidget(plot)
    plot.show_runs(runs)
    assert plot.axis_text("bottom") in ("Time (ms)", "Time (s)")


@pytest.mark.parametrize("name", ["light", "dark"])
def test_the_largest_phase_is_painted_in_its_colour_and_named(panel, runs, name):
    panel.bars.set_theme(theme := load_theme(name))
    panel.show_runs(runs[:1], runs[0])
    QApplication.processEvents()
    phase, box = max(panel.bars.segments(0).items(), key=lambda pair: pair[1].width())
    assert (
        panel.bars.grab().toImage().pixelColor(round(box.left()) + 3, round(box.top()) + 2).name()
        == theme.phases[phase]
    )
    assert panel.bars.sentence == time_headline(runs[0].timing)


def test_twelve_bars_fit_and_a_click_chooses_one(qtbot, panel, runs):
    many = [dataclasses.replace(runs[0], key=str(index), name="<b>run</b>") for index in range(12)]
    panel.show_runs(many, many[0])
    qtbot.waitUntil(lambda: panel.bars.row_box(0).height() >= panel.bars.metrics.height())
    assert panel.bars.row_box(11).bottom() < panel.bars.height()
    with qtbot.waitSignal(panel.run_chosen) as chosen:
        qtbot.mouseClick(panel.bars.viewport(), LEFT, pos=panel.bars.row_box(7).center().toPoint())
    assert chosen.args == [many[7].key]
    assert "&lt;b&gt;run" in panel.bars.tip_at(panel.bars.row_box(7).center())


def test_a_live_bar_grows_and_says_that_it_is_an_estimate(qtbot, panel, runs):
    widths = []
    whole = runs[0].timing
    for share in (0.25, 0.5):
        phases_ms = {phase: ms * share for phase, ms in whole.phases_ms.items()}
        timing = whole.model_copy(
            update={"wall_ms": whole.wall_ms * share, "phases_ms": phases_ms, "estimated": True}
            | {"kernels": (), "transfers": ()}
        )
        live = dataclasses.replace(
            runs[0],
            running=True,
            steps_done=int(200 * share),
            timings=(timing,),
            events=EventLog(),
        )
        panel.show_runs([live], live)
        widths.append(bar_width(panel, 0))
    assert widths[1] == pytest.approx(2 * widths[0])
    assert panel.bars.sentence.startswith("About ")
    assert "when the run ends" in panel.named.empty_text
    open_tab(qtbot, panel, TimePage.LATENCY)
    assert "when the run ends" in panel.latency.empty_text


def test_a_clock_that_stopped_early_is_pointed_out(panel, runs):
    timing = runs[0].timing.model_copy(update={"apparent_ms": runs[0].timing.wall_ms / 2})
    run = dataclasses.replace(runs[0], timings=(timing,))
    panel.show_runs([run], run)
    assert "before the queue had drained" in panel.bars.tip_at(panel.bars.row_box(0).center())
    assert "▼ clock stopped" in [entry.text for entry in panel.bars.legend]
    assert "clock stopped at" in panel.bars.tip_at(panel.bars.row_box(0).center())


def test_the_table_copies_figures_that_add_up(qtbot, panel, runs):
    panel.show_runs(runs, runs[0])
    open_tab(qtbot, panel, TimePage.TABLE)
    assert (
        panel.figures.table.columnCount() == 6
        and panel.figures.table.item(0, 0).text() == "Wall time"
    )
    qtbot.mouseClick(panel.figures.copy_button, LEFT)
    rows = [line.split("\t") for line in QApplication.clipboard().text().splitlines()[2:]]
    ms = {row[0]: float(row[1]) for row in rows}
    assert ms["write"] + ms["kernel"] + ms["read"] + ms["idle"] == pytest.approx(
        ms["Wall time"], abs=1e-3
    )
    assert {"blocked", "warm-up"} < set(ms)


def test_latencies_show_with_their_medians(qtbot, panel, runs):
    panel.show_runs(runs, runs[0])
    open_tab(qtbot, panel, TimePage.LATENCY)
    panel.latency.grab()
    tip = panel.latency.tip_at(panel.latency.row_box(7).center())
    assert "start → end: 200 kernels" in tip and "median" in tip


def test_it_says_what_to_do_and_the_selected_run_always_has_a_bar(panel, runs):
    assert panel.placeholder.isVisible()
    panel.show_runs([], runs[0])
    assert not panel.placeholder.isVisible()
    assert panel.bars.runs == (runs[0],)


def test_dozens_of_kernels_are_listed_longest_first_and_scroll(qtbot, panel, runs):
    kernels = [
        KernelTime(name=f"<b>k{number}", launches=1, total_ms=number, median_ms=number)
        for number in range(60)
    ]
    timing = runs[0].timing.model_copy(update={"kernels": tuple(kernels)})
    panel.show_runs([], runs[0].but(timings=(timing,)))
    named = panel.named
    assert named.rows[0].name == "<b>k59"
    qtbot.waitUntil(lambda: named.row_box(0).height() > named.metrics.height())
    assert "&lt;b&gt;k59" in named.tip_at(named.row_box(0).center())
    assert panel.timeline.plot.viewport().visibleRegion().boundingRect().height() > 200


def test_the_bar_under_output_compares_runs_and_a_click_leads_to_time(qtbot, window, runs):
    many = [runs[0].but(key=str(number)) for number in range(6)]
    for run in many:
        window.runs.put(run)
        window.runs.tick(run.key, True)
    window.runs.choose("0")
    bar = window.timing.bar
    assert [run.key for run in bar.runs] == ["0", "3", "4", "5"]
    qtbot.waitUntil(lambda: bar.isVisible() and bar.height() == bar.sizeHint().height())
    qtbot.mouseClick(bar.viewport(), LEFT, pos=bar.row_box(2).center().toPoint())
    assert (window.tabs.current_workspace, window.runs.current.key) == (WorkspaceName.TIME, "4")
    time = window.timing.breakdown
    assert len(time.bars.runs) == 6
    assert time.named.run is time.timeline.plot.run is window.runs.current
    for part in (time.bars, time.named, time.ranking, time.timeline.plot):
        assert part.isVisible()


THREE_KERNELS = """
kernel void first(global const float *x, global float *y) { y[get_global_id(0)] = x[0]; }
kernel void second(global float *y) { y[get_global_id(0)] += 1; }
kernel void third(global float *y) { y[get_global_id(0)] *= 2; }
"""
THEIR_MANIFEST = """
source = "three.cl"
[args]
x = { role = "input" }
y = { role = "output" }
[[launches]]
kernel = "first"
args = ["x", "y"]
[[launches]]
kernel = "second"
args = ["y"]
[[launches]]
kernel = "third"
args = ["y"]
[[launches]]
kernel = "second"
args = ["y"]
"""


def shown_rows(table):
    columns = range(table.columnCount())
    return [[table.item(row, at).text() for at in columns] for row in range(table.rowCount())]


def test_the_table_lists_each_kernel_and_each_buffer(qtbot, panel, execute, tmp_path):
    (tmp_path / "three.cl").write_text(THREE_KERNELS)
    (tmp_path / "three.toml").write_text(THEIR_MANIFEST)
    run = execute(tmp_path / "three.toml", items=1024)
    panel.show_runs([run], run)
    names = {row.name for row in panel.named.rows}
    assert names == {"first", "second", "third", "write x", "read y"}
    open_tab(qtbot, panel, TimePage.TABLE)
    qtbot.keyClick(panel.figures.by, Qt.Key.Key_Down)
    rows = shown_rows(panel.figures.table)
    assert [row[:2] for row in rows] == [["first", "1"], ["second", "2"], ["third", "1"]]
    second = run.timing.kernels[1]
    assert rows[1][2:] == [duration(second.total_ms), duration(second.median_ms)]

    qtbot.keyClick(panel.figures.by, Qt.Key.Key_Down)
    rows = [row[:4] for row in shown_rows(panel.figures.table)]
    assert rows == [["x", "write", "1", size(4096)], ["y", "read", "1", size(4096)]]
    qtbot.mouseClick(panel.figures.copy_button, LEFT)
    assert QApplication.clipboard().text().splitlines()[1:3] == [
        "Buffer\tDirection\tCount\tBytes\tTotal (ms)",
        f"x\twrite\t1\t4096\t{run.timing.transfers[0].total_ms:.4f}",
    ]


def test_a_bookmark_keeps_the_table_and_a_live_run_says_when_it_will_fill(panel, runs):
    timing = runs[0].timing.model_copy(update={"estimated": True, "kernels": ()})
    live = dataclasses.replace(runs[0], running=True, timings=(timing,))
    panel.show_runs([live], live)
    state = {"page": "Table", "shares": False, "by": "kernel"}
    panel.restore_view_state(state)
    assert panel.view_state() == state
    assert panel.figures.why_empty.text() == "Times by kernel appear when the run ends."
    panel.restore_view_state({"page": "Table", "shares": False})  # as release 0.1.0 saved it
    assert panel.figures.table.item(0, 0).text() == "Wall time"


def test_a_low_window_turns_the_middle_into_a_page_and_does_not_scroll(qtbot, panel, runs):
    panel.show_runs(runs, runs[0])
    scroller = panel.currentWidget().verticalScrollBar()
    panel.resize(660, 370)  # what a screen of 1920x1080 leaves at 200%
    qtbot.waitUntil(lambda: scroller.maximum() == 0 and not panel.ranking.isVisible())
    open_tab(qtbot, panel, TimePage.GAINS)
    assert (panel.ranking.isVisible(), panel.timeline.isVisible()) == (True, False)
    panel.resize(1060, 650)
    qtbot.waitUntil(lambda: panel.ranking.isVisible() and panel.timeline.isVisible())
    panel.restore_view_state({"page": "Gains"})
    assert panel.page == TimePage.TIMELINE
