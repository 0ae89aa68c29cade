import pytest

from tests.store.conftest import fixture_path, racy, safe, saved, version_1
from tests.ui.dialogs import unanswered_dialogs_fail

__all__ = ["fixture_path", "racy", "safe", "saved", "version_1"]


@pytest.fixture(autouse=True)
def _no_blocking_dialog(qapp):
    with unanswered_dialogs_fail():
        yield


@pytest.fixture
def window(qtbot):
    """A Workbench with its devices found. `window.wait()` waits until it is idle."""
    from clviz.ui.app import application
    from clviz.ui.workbench import Workbench

    application("light")
    bench = Workbench()
    bench.wait = lambda: qtbot.waitUntil(lambda: bench.worker.idle, timeout=120_000)
    bench.window.show()
    bench.wait()
    yield bench
    bench.shut_down()
    bench.window.hide()
    bench.window.deleteLater()
    bench.deleteLater()
