import pytest
from PySide6.QtGui import QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from clviz.store.bundle import Bundle


@pytest.fixture(scope="session")
def safe(execute):
    return execute("hh-step", steps=400, items=64, locking="all")


@pytest.fixture(scope="session")
def racy(execute):
    return execute("hh-step", steps=400, items=64, locking="none", force_race=True)


@pytest.fixture
def bench(window, qtbot, safe, racy):
    """The window with two runs open. `bench.press("F11", ...)` types keys as a user would."""

    def press(*keys):
        for key in keys:
            window.window.activateWindow()
            qtbot.waitUntil(window.window.isActiveWindow)
            QTest.keySequence(QApplication.focusWidget() or window.window, QKeySequence(key))
            qtbot.wait(5)

    window.press = press
    window.document.show_bundle(Bundle((safe, racy)))
    return window
