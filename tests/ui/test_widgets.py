from clviz.ui.widgets import combo


def test_an_entry_too_long_for_its_box_ends_in_an_ellipsis(qtbot):
    box = combo()
    qtbot.addWidget(box)
    box.addItems(["short", "hh-step, 64 items, 3,000 steps, work-group 64, locking all"])
    box.resize(200, 30)
    assert box.shown_text() == "short"
    box.setCurrentIndex(1)
    assert box.shown_text().startswith("hh-step")
    assert box.shown_text().endswith("…")
    assert box.currentText().endswith("locking all")
