"""The Inspect view, as a user drives it."""

import csv

import pytest
from PySide6.QtCore import QPointF, Qt

from clviz.cli.commands import run_command
from clviz.store.bundle import Bundle
from clviz.store.run_file import load_bundle, save_bundle
from clviz.ui.shell.tabs import ViewName, WorkspaceName

KERNEL = """kernel void k(global const float *x, global float *y, int n)
{
    int i = get_global_id(0);
    if (i >= n) return;
    float sum = x[STRIDE * i];
    for (int k = 0; k < 3; k++)
        sum += sqrt(i == 70 && k == 1 ? -1.0f : 1.0f);
    y[i] = sum;
}
"""


def open_kernel(window, path, stride):
    path.write_text(KERNEL.replace("STRIDE", str(stride)))
    window.opening.open([path])
    window.wait()
    window.choices.set(items=512, repeats=1)


def choose(box, index):
    box.setCurrentIndex(index)
    box.activated.emit(index)


def click_line(qtbot, chart, number):
    row = next(
        at for at, (cell,) in enumerate(chart.content.rows) if getattr(cell, "line", 0) == number
    )
    point = QPointF(300, chart.area.top() + (row - chart.top + 0.5) * chart.row_px)
    qtbot.mouseClick(chart.viewport(), Qt.MouseButton.LeftButton, pos=point.toPoint())


@pytest.fixture
def inspected(window, tmp_path):
    """A strided kernel that has been inspected, and then again as a GPU would run it."""
    open_kernel(window, tmp_path / "k.cl", 16)
    window.actions.trigger("inspect")
    window.wait()
    panel = window.inspecting.panel
    assert panel.isVisible() and panel.inspection.hardware.name == "cpu"
    choose(panel.model, panel.model.findText("As a GPU would run it: NVIDIA"))
    window.wait()
    return panel


def test_costs_warps_comparison_and_bookmarks(window, inspected, qtbot):
    panel = inspected
    assert len(window.runs.all) == 1 and panel.lines.chosen.line == 7
    assert window.catalogue.faults[0].finding.lines == (7,)
    click_line(qtbot, panel.lines, 5)
    assert "not coalesced" in panel.sentence.text()
    assert "touch 32 sectors" in panel.warp.legend[1].text
    state = panel.view_state()
    qtbot.keyClick(panel.lines, Qt.Key.Key_Return)
    editor = window.source.editor
    assert editor.isVisible() and editor.textCursor().blockNumber() == 4
    assert max(editor.gutter.heat, key=lambda pair: pair[1])[0].blockNumber() == 4

    first = window.runs.current
    editor.replace_text(KERNEL.replace("STRIDE", "1"))
    window.actions.trigger("inspect")
    window.wait()
    choose(panel.showing, panel.showing.findData(first.key))
    before, after = next(row for row in panel.lines.content.rows if getattr(row[0], "line", 0) == 5)
    assert before.cost > 5 * after.cost and "the baseline costs" in panel.sentence.text()

    window.runs.choose(first.key)
    panel.restore_view_state(state)
    assert panel.lines.chosen.line == 5 and len(panel.lines.content.sides) == 1
    panel.restore_view_state({"showing": 3, "turns": [[1], None], "place": "x"})


def test_a_bad_sample_leads_to_its_work_item(window, tmp_path):
    open_kernel(window, tmp_path / "k.cl", 1)
    window.actions.trigger("run")
    window.wait()
    window.actions.trigger("next-bad")
    window.tabs.show_view(WorkspaceName.CODE)
    window.wait()
    panel = window.inspecting.panel
    assert window.tabs.current_name == ViewName.INSPECT and panel.heading.startswith("Work-item 70")

    def beside(line):
        return panel.lines.content.sides[0].path["k.cl", line]

    assert panel.sliders.labels[0].text().startswith("Turn 2 of 3")
    assert beside(7).tone == "corrupt" and beside(7).text.endswith("sum = NaN")
    assert beside(6).text == "k = 1"
    panel.sliders.sliders[0].setValue(0)
    assert not beside(7).tone and "NaN" not in beside(7).text


def test_it_saves_and_exports(window, inspected, tmp_path):
    inspected.item.setValue(70)
    inspected.follow_button.click()
    window.wait()
    run = window.runs.current
    save_bundle(tmp_path / "a.clviz", Bundle(runs=(run,)))
    assert load_bundle(tmp_path / "a.clviz").runs[0].inspection == run.inspection

    def export(name, *words):
        with pytest.raises(SystemExit, match="0"):
            run_command(["export", str(tmp_path / "a.clviz"), str(tmp_path / name), *words])
        return (tmp_path / name).read_text("utf-8-sig")

    assert "Uncoalesced access" in export("a.svg", "--view", "inspect")
    assert "32 sectors" in export("a.svg", "--view", "warp")
    assert "i = 70" in export("a.svg", "--view", "work-item")
    assert (
        "i &gt;= n"
        in export("a.html").partition("Line by line")[2].partition("</table>\n</div>")[0]
    )
    rows = list(csv.DictReader(export("a.csv", "--table", "lines").splitlines()))
    assert [(row["line"], row["sectors"]) for row in rows if row["buffer"] == "x"] == [("5", "512")]


def test_after_a_click_on_inspect_the_keyboard_is_with_the_lines(window, inspected):
    inspected.inspect_button.setFocus()
    inspected.inspect_button.click()
    window.wait()
    assert window.window.focusWidget() is inspected.lines


def test_operands_from_an_earlier_step_are_said_to_be_so(window, tmp_path):
    (tmp_path / "k.cl").write_text(
        "kernel void k(global float *y, int t) { y[get_global_id(0)] = sqrt(2.5f - t); }"
    )
    (tmp_path / "k.toml").write_text(
        'source = "k.cl"\ndefaults = { items = 1, steps = 6 }\nloop = { kind = "step" }\n'
        '[args]\ny = { role = "output" }\nt = { role = "scalar", type = "int", value = "step" }\n'
        '[[launches]]\nkernel = "k"\nargs = ["y", "t"]\n'
    )
    window.opening.open([tmp_path / "k.toml"])
    window.wait()
    window.actions.trigger("run")
    window.wait()
    window.inspecting.follow(0, 5)
    window.wait()
    assert window.inspecting.panel.sentence.text().startswith("It began at step 3: sqrt")
