import shlex

from PySide6.QtWidgets import QApplication

from clviz.store.bundle import Bundle
from clviz.store.exports import EXPORTS
from clviz.ui.export.page import Page
from clviz.ui.export.pictures import as_image
from clviz.ui.screenshot import settle
from tests.ui.dialogs import answer_with, open_dialog


def test_any_plot_exports_light_from_a_dark_window_and_is_left_as_it_was(
    window, safe, racy, tmp_path
):
    window.window.use_theme("dark")
    window.document.show_bundle(Bundle(runs=(safe, racy)))
    window.tabs.show_view("Side by side")
    settle(window)
    panes = window.outputs.side_by_side.panes
    before = [(pane.size(), pane.theme, pane.frame().x, pane.heading) for pane in panes]
    window.actions.trigger("export-plot")
    dialog = open_dialog(window)
    titles = [dialog.which.itemText(index) for index in range(dialog.which.count())]
    assert titles == ["Side by side", "Time by phase"]
    dialog.which.setCurrentText("Side by side")
    assert (
        len(dialog.chosen.plots) == 3
        and dialog.caption.toPlainText().count(safe.plan.device.label) == 2
    )
    dialog.sides[0].setValue(1000)
    answer_with(tmp_path / "pair.svg")
    dialog.save_button.click()
    window.wait()
    assert "A − B" in (tmp_path / "pair.svg").read_text(encoding="utf-8")
    window.actions.trigger("copy-plot")
    image = QApplication.clipboard().image()
    assert (image.width(), image.pixelColor(0, 0).name()) == (1000, "#ffffff")
    settle(window)
    assert [(pane.size(), pane.theme, pane.frame().x, pane.heading) for pane in panes] == before


def test_a_plot_in_a_scroll_area_fills_its_page(window, safe, racy):
    window.document.show_bundle(Bundle(runs=(safe, racy)))
    settle(window)
    bars = window.timing.breakdown.bars
    before = bars.size(), bars.minimumSize(), bars.maximumSize()
    image = as_image(Page([bars], size=(1600, 900)))
    assert {
        image.pixelColor(x, y).name() for x in range(1200, 1600, 3) for y in range(600, 900, 3)
    } != {"#ffffff"}
    assert (bars.size(), bars.minimumSize(), bars.maximumSize()) == before


def test_every_export_is_in_the_menu_and_writes(window, qtbot, version_1, edges, tmp_path):
    window.actions.refresh()
    assert not any(window.actions[f"export-{each.name}"].isEnabled() for each in EXPORTS)
    window.document.show_bundle(version_1)
    for each in (each for each in EXPORTS if each.takes != "inspections"):
        if each.needs_picture:
            window.document.show_bundle(Bundle(runs=(edges,)))
            window.actions.refresh()
        answer_with(tmp_path / each.name)
        window.actions.trigger(f"export-{each.name}")
        qtbot.waitUntil(lambda: not window.exporting.drawing, timeout=60_000)
        window.wait()
        assert window.window.status.text().startswith(f"Wrote {each.name}{each.suffix}")
        assert (tmp_path / f"{each.name}{each.suffix}").stat().st_size > 100


def test_copy_as_command_and_as_python(window):
    window.choices.set(items=12, locking="events", device=window.devices.all[0].key)
    window.actions.trigger("copy-command")
    words = shlex.split(QApplication.clipboard().text())
    assert words == [
        "clviz",
        "run",
        "hh-step",
        "--device",
        window.devices.all[0].name,
        "--items",
        "12",
        "--locking",
        "events",
    ]
    window.actions.trigger("copy-python")
    assert "items=12," in QApplication.clipboard().text()
