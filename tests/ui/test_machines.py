"""Another machine in the window, through a real sshd."""

import io
import re

from PySide6.QtWidgets import QApplication

from clviz.engine.remote.commands import set_command
from clviz.store.bundle import Bundle
from clviz.store.exports import Request
from clviz.store.exports.report import write_report
from clviz.ui.shell.runs_panel import _details
from clviz.ui.workbench import Workbench
from tests.captures.conftest import host
from tests.machines.conftest import far, sshd

__all__ = ["far", "host", "sshd"]


def add(window, name):
    box = window.window.controls.box("device")
    assert box.itemText(box.count() - 1) == "Add a machine..."
    box.activated.emit(box.count() - 1)
    window.machines.dialog.host.setText(name)
    window.machines.dialog.agree_button.click()
    window.wait()


def run(window):
    window.actions.trigger("run")
    window.wait()
    return window.runs.current


def test_a_local_run_and_a_far_one_stand_in_one_list(far, window, host):
    window.choices.set(items=8, steps=200)
    local = run(window)
    add(window, "gpu1")
    assert window.window.controls.box("device").currentText().startswith("gpu1: CPU")
    there = run(window)
    assert (local.verdict, there.verdict, there.devices[0].machine) == ("ok", "ok", "gpu1")
    assert window.runs.ticked == [local, there]
    assert "gpu1" in window.runs.names[there.key]
    assert re.fullmatch(r"[^·]+ · gpu1 · CPU [^@]+", _details(there, "hh-step"))

    window.actions.trigger("capture")
    dialog = window.capturing.dialog
    assert (dialog.chosen_machine.label, dialog.folder.text()) == ("gpu1", "")
    dialog.folder.setText("/usr")
    dialog.machine.setCurrentIndex(0)
    assert dialog.folder.text() == ""
    dialog.machine.setCurrentIndex(1)
    dialog.command.setText(f"{host} blocking")
    dialog.agree_button.click()
    window.wait()
    assert (window.runs.current.facts.machine, window.runs.current.log) == ("gpu1", "652800\n")

    before = window.runs.current
    report = io.BytesIO()
    write_report(report, Request(Bundle((there, before))))
    text = report.getvalue().decode()
    assert "clviz capture --host gpu1 --folder /usr --keep" in text
    assert re.search("clviz run hh-step .* --host gpu1<", text)
    window.actions.trigger("copy-command")
    assert QApplication.clipboard().text().endswith(" --host gpu1")
    assert "@" not in QApplication.clipboard().text()

    window.capturing.ask_again(before, reference=before.devices[0].name)
    assert window.capturing.dialog.spec().reference == before.devices[0].name
    window.capturing.dialog.reject()
    window.actions.trigger("capture")
    assert window.capturing.dialog.chosen_machine.label == "gpu1"
    window.capturing.dialog.reject()

    window.actions.trigger("forget-machine")
    window.wait()
    assert not any(device.machine for device in window.devices.all)
    assert far.becomes_empty()


def test_a_remembered_machine_is_left_alone_until_run(far, window, qtbot):
    window.choices.set(items=8, steps=20)
    add(window, "gpu1")
    there = run(window)
    window.shut_down()
    assert far.becomes_empty()

    later = Workbench()
    later.wait = lambda: qtbot.waitUntil(lambda: later.worker.idle, timeout=60_000)
    later.window.show()
    later.document.show_bundle(Bundle((there,)))
    later.wait()
    assert later.window.controls.box("device").currentText().startswith("gpu1: CPU")
    assert not far.processes()
    assert run(later).devices[0].machine == "gpu1"
    later.shut_down()
    later.window.hide()
    later.window.deleteLater()
    later.deleteLater()


def test_a_machine_that_fails_is_not_added(far, window, monkeypatch):
    add(window, "refusing")
    assert "refused your key" in window.window.banner.sentence.text()
    set_command("gpu1", "no-such-clviz")
    asked = []
    monkeypatch.setattr("clviz.ui.machines.adding.ask", lambda *question: asked.append(question))
    add(window, "gpu1")
    assert "clviz setup --host gpu1" in window.window.banner.sentence.text()
    assert asked[0][1] == "Install clviz?"
    assert (window.devices.machines, len(window.worker.engine.machines)) == ([], 1)
