"""Capturing from the window, and going from a launch on the timeline to its kernel."""

from pathlib import Path

import psutil
import pytest
from PySide6.QtCore import Qt

from clviz.store.bundle import Bundle
from clviz.ui.shell.banner import Offer
from clviz.ui.shell.tabs import ViewName
from tests.captures.conftest import captured, host, line_of, scene

__all__ = ["captured", "host", "scene"]


def start(window, command, **fields):
    window.actions.trigger("capture")
    dialog = window.capturing.dialog
    dialog.command.setText(command)
    for name, value in fields.items():
        field = getattr(dialog, name)
        field.setChecked(value) if isinstance(value, bool) else field.setText(value)
    dialog.agree_button.click()
    return dialog


def click_launch(qtbot, window, number):
    window.tabs.show_view(ViewName.TIMELINE)
    plot = window.timing.timeline.plot
    log = window.runs.current.events
    row = next(
        at
        for at in range(len(log))
        if log.describe(at) == "kernel add" and log.launch_number(at) == number
    )
    plot.show_span(int(log.rows["start"][row]), int(log.rows["end"][row]), padding=1)
    plot.grab()
    box = next(each.box for each in plot.lane_views()[-1].slices if each.row == row)
    qtbot.mouseClick(plot.viewport(), Qt.MouseButton.LeftButton, pos=box.center().toPoint())


def test_the_timeline_and_the_output_are_live_and_stop_ends_every_process(window, host, qtbot):
    start(window, f"sh -c '{host} endless & wait'")
    time = window.timing.breakdown

    def has_launched():
        return bool(window.runs.current and window.runs.current.timing.kernels)

    qtbot.waitUntil(has_launched, timeout=60_000)
    assert window.runs.current.running
    assert [lane.role for lane in time.timeline.plot.lanes] == ["host", "queue", "device"]
    qtbot.waitUntil(lambda: time.console.toPlainText() == "started")
    assert time.console.isVisible()
    family = [each for each in psutil.Process().children(True) if each.name() in ("sh", "host")]
    window.window.controls.stop_button.click()
    window.wait()
    assert len(family) == 2
    assert all(not each.is_running() or each.status() == "zombie" for each in family)
    assert (window.runs.current.partial, window.runs.current.running) == ("Stopped.", False)


def test_a_bad_field_keeps_the_dialog_open_with_the_reason(window):
    dialog = start(window, "true", watch="Vout")
    assert (dialog.isVisible(), "KERNEL.ARG" in dialog.problem.text()) == (True, True)
    dialog.reject()
    start(window, "./no-such-program")
    window.wait()
    assert "no such program" in window.window.banner.sentence.text()


def test_a_hazard_shows_its_lines_and_its_call(window, scene):
    window.runs.put(scene("never-wait", check=True))
    window.window.banner.why_button.click()
    pictures = window.problems.panel.evidence.pictures
    (marked,) = pictures.listing.marked
    assert str(line_of("ASK")) in pictures.listing.toPlainText().splitlines()[marked - 1]
    assert window.runs.current.events.describe(pictures.timeline.chosen) == "read total"


def test_a_kept_launch_opens_runs_and_takes_edits(window, scene, qtbot):
    window.runs.put(scene("blocking", keep="add:3"))
    click_launch(qtbot, window, 3)
    timeline = window.timing.timeline
    assert timeline.caption.text().startswith("Launch 3 of add: 256 items")
    timeline.open_button.click()
    qtbot.waitUntil(lambda: len(window.runs.ended) == 2, timeout=60_000)
    window.wait()
    assert (window.runs.current.verdict, window.tabs.current_name) == ("ok", ViewName.SOURCE)

    editor = window.source.editor
    editor.selectAll()
    editor.insertPlainText(editor.text().replace("+= amount", "-= amount"))
    window.actions.trigger("run")
    window.wait()
    assert window.runs.current.verdict == "corrupt"
    assert Path(window.choices.kernel).name == "add.toml"


def test_a_launch_that_was_not_kept_asks_for_another_capture(window, scene, qtbot):
    window.runs.put(scene("blocking"))
    click_launch(qtbot, window, 5)
    window.timing.timeline.open_button.click()
    dialog = window.capturing.dialog
    assert (dialog.keep.currentText(), window.worker.busy) == ("add:5", False)
    dialog.agree_button.click()
    qtbot.waitUntil(lambda: len(window.runs.ended) == 3, timeout=60_000)
    assert window.runs.current.records["total"][0, 1] == 5


def test_opening_runs_nothing_and_running_again_shows_the_command(window, scene, host):
    window.document.show_bundle(Bundle(runs=(scene("blocking"),)))
    assert window.capturing.dialog is None
    window.actions.trigger("run-again")
    dialog = window.capturing.dialog
    assert (dialog.command.text(), window.worker.busy) == (f"{host} blocking", False)
    dialog.reject()


@pytest.mark.parametrize(
    "choices", [{}, {"device_times": False}, {"watch": "add.total", "check": True}]
)
def test_every_view_draws_a_capture(window, scene, choices):
    window.runs.put(scene("no-wait", **choices))
    assert window.tabs.named("code").name == ViewName.KERNELS
    for name in window.tabs.names:
        window.tabs.show_view(name)
        assert not window.window.grab().isNull()
    assert "kernel void add" in window.capture_views.kernels.listing.toPlainText()
    window.actions.trigger("remove-run")
    assert not window.tabs.named(ViewName.KERNELS).is_offered


@pytest.mark.parametrize(("language", "suffix"), [("c", ".c"), ("pyopencl", ".py")])
def test_help_captures_a_racy_host_with_one_click(window, language, suffix):
    window.actions.trigger(f"capture-{language}-example")
    window.wait()
    result = window.runs.current
    assert (result.verdict, Path(result.findings[0].file).name) == (
        "unsafe",
        f"racy_neurons{suffix}",
    )
    assert result.records["advance.Vout"].shape == (2000, 302)


def press(window, offer):
    button = window.window.banner.buttons[offer]
    assert button.isVisible()
    button.click()
    window.wait()
    return window.runs.current


def test_each_step_from_a_capture_to_its_mended_twin_is_one_click(window, host, tmp_path):
    script = tmp_path / "sim.sh"
    script.write_text(f"exec {host} no-wait")
    start(window, f"sh {script}")
    window.wait()
    assert press(window, Offer.CHECK_HOST).verdict == "unsafe"
    assert window.tabs.current_name == ViewName.FINDINGS
    racy = press(window, Offer.PLOT)
    assert (list(racy.records), window.tabs.current_name) == (["add.total"], ViewName.TRACES)
    script.write_text(f"exec {host} blocking")
    mended = press(window, Offer.CAPTURE_AGAIN)
    assert (mended.verdict, window.tabs.current_name) == ("ok", ViewName.SIDE_BY_SIDE)
    headings = [pane.heading[0][0].text for pane in window.outputs.side_by_side.panes[:2]]
    assert headings == ["A: sim.sh (3)", "B: sim.sh (4)"]
    press(window, Offer.COMPARE)
    assert window.comparing.panel.pair == (racy, mended)
    assert list(window.runs.names.values()) == ["sim.sh", *(f"sim.sh ({n})" for n in (2, 3, 4))]


def test_the_banner_asks_before_it_runs_a_command_from_a_file(window, scene):
    window.document.show_bundle(Bundle(runs=(scene("blocking"),)))
    window.tabs.show_view(ViewName.TRACES)
    assert "Plot a buffer" in window.tabs.current.panel.plot.empty_text
    press(window, Offer.CHECK_HOST)
    dialog = window.capturing.dialog
    assert (dialog.isVisible(), dialog.check.isChecked(), len(window.runs.all)) == (True, True, 1)
    dialog.reject()


def test_inspect_on_a_capture_inspects_its_own_kernel(window, scene, qtbot):
    capture = scene("blocking", keep="add:3")
    window.runs.put(capture)
    for count in (2, 3):  # the second time, the launch is already the chosen kernel
        window.runs.choose(capture.key)
        window.actions.trigger("inspect")
        qtbot.waitUntil(lambda count=count: len(window.runs.ended) == count, timeout=60_000)
        window.wait()
        assert (window.runs.current.subject, window.tabs.current_name) == ("add", ViewName.INSPECT)
        assert window.runs.current.inspection.lines
        assert window.window.focusWidget() is window.inspecting.panel.lines

    window.runs.choose(capture.key)
    window.choices.set_kernel("square")
    window.wait()
    window.actions.trigger("inspect")
    window.wait()
    assert window.runs.current.subject == "square"


def test_check_on_a_capture_checks_the_launch_that_differed(window, scene, qtbot):
    window.runs.put(scene("depends-on-device", reference="simulator"))
    window.actions.trigger("check")
    qtbot.waitUntil(lambda: window.catalogue.report is not None, timeout=60_000)
    window.wait()
    assert window.catalogue.report.program.name == "which"


def test_a_long_command_is_shown_whole_as_it_is_typed(window, qtbot):
    window.actions.trigger("capture")
    dialog = window.capturing.dialog
    dialog.command.setText("program " + " ".join(f"--option-{number}" for number in range(40)))
    whole = dialog.whole_command
    qtbot.waitUntil(lambda: whole.height() >= whole.heightForWidth(whole.width()))
    dialog.reject()
