from PySide6.QtCore import Qt, QUrl


def test_the_check_button_shows_a_race_in_the_table_the_plot_and_the_editor(window, qtbot):
    window.choices.set_kernel("barrier-bad")
    window.wait()
    qtbot.mouseClick(window.window.controls.check_button, Qt.MouseButton.LeftButton)
    window.wait()
    panel = window.checking.panel
    assert window.tabs.current_name == "check"
    assert "data-race" in panel.headline.text() and "barrier(" in panel.details.toPlainText()
    assert panel.plot.isVisible() and panel.selection.marked and panel.selection.per_group == 256

    simulator = panel.table.item(panel.table.rowCount() - 1, panel.table.columnCount() - 1)
    qtbot.mouseClick(
        panel.table.viewport(),
        Qt.MouseButton.LeftButton,
        pos=panel.table.visualItemRect(simulator).center(),
    )
    assert "Simulated" in panel.details.toPlainText()

    panel.details.anchorClicked.emit(QUrl("#1"))
    assert window.tabs.current_name == "source"
    assert sorted(mark.cursor.blockNumber() + 1 for mark in window.source.editor.gutter.marks) == [
        7,
        11,
    ]

    window.choices.set_kernel("barrier-fixed")
    assert panel.report is None


def test_stop_brings_the_invitation_back(window):
    window.actions.trigger("check")
    panel = window.checking.panel
    assert not panel.start_button.isVisible()
    window.worker.stop()
    window.wait()
    assert panel.start_button.isVisible() and panel.report is None
