import pytest

from tests.store.conftest import fixture_path, racy, safe, saved, version_1

__all__ = ["fixture_path", "racy", "safe", "saved", "version_1"]


@pytest.fixture
def window(qtbot):
    """The whole window, as a Workbench, with its devices found. `window.wait()` waits until it is idle."""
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
