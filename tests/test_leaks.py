"""The shared fixtures catch what they claim to. Faulty tests run in a pytest of their own."""

import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

FAULTY = """
import subprocess, sys, threading
import pytest
from clviz.engine.client import Engine
from tests import leaks
from tests.ui import dialogs

leaks.PATIENCE_S = 0.3
kept = []

@pytest.fixture(scope="module")
def wide():
    with Engine() as engine:
        yield engine

def test_ended_thread():
    threading.Thread(target=int).start()

def test_shared_engines(engine, wide):
    for each in (engine, wide):
        each.close()
        each.start()

def test_thread():
    threading.Thread(target=threading.Event().wait, name="idler", daemon=True).start()

def test_process():
    kept.append(subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE))

def test_timer(qapp):
    from PySide6.QtCore import QTimer
    kept.append(QTimer(interval=70))
    kept[-1].start()

def test_widget(qapp):
    from PySide6.QtWidgets import QLabel
    kept.append(QLabel())

def test_tidy_widget(qtbot):
    from PySide6.QtCore import QTimer
    from PySide6.QtWidgets import QLabel
    kept.append(QLabel())
    qtbot.addWidget(kept[-1])
    QTimer(kept[-1], interval=70).start()

def test_dialog(qapp):
    from clviz.ui.widgets import ask
    with dialogs.unanswered_dialogs_fail(patience_ms=50):
        ask(None, "Run Python?", "Well?", ["Yes"])
"""


@pytest.fixture(scope="module")
def complaints(tmp_path_factory):
    """What pytest had to say about each of the tests above."""
    folder = tmp_path_factory.mktemp("faulty")
    (folder / "test_faulty.py").write_text(FAULTY)
    report = folder / "report.xml"
    command = [sys.executable, "-m", "pytest", "-p", "tests.conftest", "-p", "no:cacheprovider"]
    command += [f"--junitxml={report}", str(folder / "test_faulty.py")]
    subprocess.run(command, cwd=Path(__file__).parent.parent, capture_output=True, timeout=120)
    return {
        case.get("name"): " ".join(fault.get("message") for fault in case)
        for case in ElementTree.parse(report).iter("testcase")
    }


@pytest.mark.parametrize(
    ("test", "named"),
    [
        ("test_thread", "thread idler"),
        ("test_process", "child process"),
        ("test_timer", "running timer of 70 ms"),
        ("test_widget", "top-level widget QLabel"),
        ("test_dialog", "Run Python?"),
    ],
)
def test_each_kind_fails_the_test_that_left_it(complaints, test, named):
    assert named in complaints[test]


@pytest.mark.parametrize("test", ["test_ended_thread", "test_shared_engines", "test_tidy_widget"])
def test_what_is_shared_or_tidied_is_no_leak(complaints, test):
    assert complaints[test] == ""


def test_the_check_loads_no_qt():
    code = (
        "import sys; from tests.leaks import LeakCheck; "
        "print(LeakCheck(set).leaks(), 'PySide6' in sys.modules)"
    )
    root = Path(__file__).parent.parent
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=root, text=True)
    assert printed.split() == ["[]", "False"]
