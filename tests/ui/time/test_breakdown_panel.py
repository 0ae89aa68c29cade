import dataclasses

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from clviz.model.events import EventLog
from clviz.model.units import duration, size
from clviz.ui.theme import load_theme
from clviz.ui.time.breakdown.panel import LATENCY, TABLE, BreakdownPanel

LEFT = Qt.MouseButton.LeftButton


@pytest.fixture(scope="module")
def runs(execute):
    return execute("hh-step", steps=200, repeats=3), execute("square", items=64)


@pytest.fixture
def panel(qtbot):
    panel = BreakdownPanel()
    qtbot.addWidget(panel)
    panel.resize(520, 270)
    panel.show()
    return panel


def open_tab(qtbot, panel, index):
    qtbot.mouseClick(panel.tabs, LEFT, pos=panel.tabs.tabRect(index).center())


def bar_width(panel, index):
    return sum(box.width() for box in panel.bars.segments(index).values())


def test_bars_are_as_long_as_the_wall_time_or_all_alike_as_shares(qtbot, panel, runs):
    panel.show_runs(runs, runs[0])
    assert bar_width(panel, 1) / bar_width(panel, 0) == pytest.approx(
        runs[1].timing.wall_ms / runs[0].timing.wall_ms
    )
    assert panel.bars.axis_text("bottom") in ("Time (ms)", "Time (s)")
    qtbot.keyClick(panel.shares_box, Qt.Key.Key_Space)
    assert bar_width(panel, 1) == pytest.approx(bar_width(panel, 0))
    assert "%" in panel.bars.axis_text("bottom")


@pytest.mark.parametrize("name", ["light", "dark"])
def test_the_largest_phase_is_painted_in_its_colour_and_named(panel, runs, name):
    panel.set_theme(theme := load_theme(name))
    panel.show_runs(runs[:1], runs[0])
    phase, box = max(panel.bars.segments(0).items(), key=lambda pair: pair[1].width())
    assert (
        panel.bars.grab().toImage().pixelColor(round(box.left()) + 3, round(box.top()) + 2).name()
        == theme.phases[phase]
    )
    assert f"% {phase}: " in panel.sentence.text()


def test_twelve_bars_fit_and_a_click_chooses_one(qtbot, panel, runs):
    many = [dataclasses.replace(runs[0], key=str(index), name="<b>run</b>") for index in range(12)]
    panel.show_runs(many, many[0])
    assert panel.bars.row_box(11).bottom() < panel.bars.height()
    with qtbot.waitSignal(panel.run_chosen) as chosen:
        qtbot.mouseClick(panel.bars.viewport(), LEFT, pos=panel.bars.row_box(7).center().toPoint())
    assert chosen.args == [many[7]]
    assert "&lt;b&gt;run" in panel.bars.tip_at(panel.bars.row_box(7).center())


def test_a_live_bar_grows_and_says_that_it_is_an_estimate(qtbot, panel, runs):
    widths = []
    whole = runs[0].timing
    for share in (0.25, 0.5):
        phases_ms = {phase: ms * share for phase, ms in whole.phases_ms.items()}
        timing = whole.model_copy(
            update={"wall_ms": whole.wall_ms * share, "phases_ms": phases_ms, "estimated": True}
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
    assert "estimate" in panel.sentence.text()
    open_tab(qtbot, panel, LATENCY)
    assert "when the run ends" in panel.latency.empty_text


def test_a_clock_that_stopped_early_is_pointed_out(panel, runs):
    timing = runs[0].timing.model_copy(update={"apparent_ms": runs[0].timing.wall_ms / 2})
    run = dataclasses.replace(runs[0], timings=(timing,))
    panel.show_runs([run], run)
    assert "before the queue had drained" in panel.sentence.text()
    assert "clock stopped at" in panel.bars.tip_at(panel.bars.row_box(0).center())


def test_the_table_copies_figures_that_add_up(qtbot, panel, runs):
    panel.show_runs(runs, runs[0])
    open_tab(qtbot, panel, TABLE)
    assert panel.table.columnCount() == 6 and panel.table.item(0, 0).text() == "Wall time"
    qtbot.mouseClick(panel.copy_button, LEFT)
    rows = [line.split("\t") for line in QApplication.clipboard().text().splitlines()[2:]]
    ms = {row[0]: float(row[1]) for row in rows}
    assert ms["write"] + ms["kernel"] + ms["read"] + ms["idle"] == pytest.approx(
        ms["Wall time"], abs=1e-3
    )
    assert {"blocked", "warm-up"} < set(ms)


def test_latencies_show_with_their_medians(qtbot, panel, runs):
    panel.show_runs(runs, runs[0])
    open_tab(qtbot, panel, LATENCY)
    panel.latency.grab()
    tip = panel.latency.tip_at(panel.latency.row_box(7).center())
    assert "start → end: 200 kernels" in tip and "median" in tip


def test_empty_states_say_what_to_do(panel, runs):
    assert "Press Run" in panel.bars.empty_text
    panel.show_runs([], runs[0])
    assert "Tick" in panel.bars.empty_text
    assert panel.sentence.text().startswith(runs[0].title)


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
    open_tab(qtbot, panel, TABLE)
    qtbot.keyClick(panel.table_by, Qt.Key.Key_Down)
    rows = shown_rows(panel.table)
    assert [row[:2] for row in rows] == [["first", "1"], ["second", "2"], ["third", "1"]]
    second = run.timing.kernels[1]
    assert rows[1][2:] == [duration(second.total_ms), duration(second.median_ms)]

    qtbot.keyClick(panel.table_by, Qt.Key.Key_Down)
    rows = [row[:4] for row in shown_rows(panel.table)]
    assert rows == [["x", "write", "1", size(4096)], ["y", "read", "1", size(4096)]]
    qtbot.mouseClick(panel.copy_button, LEFT)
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
    assert panel.sentence.text() == "Times by kernel appear when the run ends."
    panel.restore_view_state({"page": "Table", "shares": False})  # as release 0.1.0 saved it
    assert panel.table.item(0, 0).text() == "Wall time"
