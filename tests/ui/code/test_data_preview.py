"""Dropping a data file on an argument, and seeing what was read."""

from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent

from tests.pictures import FILL, GREY

SCALE = """
kernel void k(global const float *x, global float *y) {
    y[get_global_id(0)] = x[get_global_id(0)];
}
"""


def drop(widget, path, point):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(path))])
    buttons = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    widget.dropEvent(QDropEvent(QPointF(point), Qt.DropAction.CopyAction, data, *buttons))


def test_a_dropped_table_asks_for_its_column_and_is_previewed(window, tmp_path):
    (tmp_path / "k.cl").write_text(SCALE)
    (tmp_path / "my data.csv").write_text("Rate,1000\nt,volts (mV)\n0,1.5\n1,2.5\n")
    window.opening.open([tmp_path / "k.cl"])
    window.wait()
    launch = window.tabs.show_view("launch")
    launch.grab()
    field = launch.editors["x.init"]
    drop(launch, tmp_path / "my data.csv", field.mapTo(launch, field.rect().center()))
    window.wait()
    preview = launch.preview
    assert "2  t,volts (mV)" in preview.start.toPlainText()
    for column, values in (("volts (mV)", [1.5, 2.5]), ("t", [0, 1])):
        preview.columns.activated.emit(preview.columns.findText(column))
        window.wait()
        assert window.choices.program.data["x"].tolist() == values
    assert "column t: 2 of float32, from 0 to 1" in preview.sentence.text()
    assert "starts at line 3" in preview.notes.text()


def test_a_picture_dropped_on_the_window_goes_to_the_only_input(window, picture_folder, tmp_path):
    (tmp_path / "k.cl").write_text(FILL.format("uchar"))
    window.opening.open([tmp_path / "k.cl"])
    window.wait()
    drop(window.window, picture_folder / "gray.png", QPointF())
    window.wait()
    assert "64 wide, 48 high" in window.tabs.current.panel.preview.sentence.text()
    window.actions.trigger("run")
    window.wait()
    view = window.tabs.show_view("output")
    assert window.tabs.current_name == "picture"
    assert (view.panes[1].plane.values[0] == GREY).all()
