"""A picture of the real window, with no display."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import QBuffer, QEventLoop, QTimer

from clviz.model.errors import ClvizError
from clviz.model.paths import atomic_write
from clviz.store.run_file import load_bundle
from clviz.ui.app import application
from clviz.ui.shell.settings import Settings
from clviz.ui.shell.tabs import WorkspaceName
from clviz.ui.workbench import Workbench


def settle(bench: Workbench) -> None:
    """Wait until the worker has nothing left to do, and every view has caught up."""
    loop = QEventLoop()
    calm = 0
    while calm < 3:
        QTimer.singleShot(30, loop.quit)
        loop.exec()
        bench.outputs.settle()
        if bench.tabs.current_workspace == WorkspaceName.TIME:
            bench.timing.timeline.plot.settle()
        calm = calm + 1 if bench.worker.idle else 0


def save_picture(bench: Workbench, out: Path) -> None:
    settle(bench)
    buffer = QBuffer()
    bench.window.grab().save(buffer, "PNG")
    with atomic_write(out) as file:
        file.write(buffer.data().data())


def open_bench(size: tuple[int, int] = (1366, 768), theme: str = "light") -> Workbench:
    """A window that neither reads nor changes the user's settings."""
    application(theme)
    bench = Workbench(Settings(remember=False))
    bench.window.resize(*size)
    bench.window.reset_layout()
    bench.window.show()
    return bench


def take_screenshot(
    files: Sequence[Path], out: Path, size: tuple[int, int], theme: str, view: str | None
) -> None:
    bundles = [load_bundle(file) for file in files]
    bench = open_bench(size, theme)
    failures: list[ClvizError] = []
    try:
        if view:
            bench.tabs.view(view)
        for bundle in bundles:
            bench.document.show_bundle(bundle)
        if not bundles:
            bench.runner.failed.connect(failures.append)
            bench.actions.trigger("run")
        settle(bench)
        if failures:
            raise failures[0]
        if view:
            bench.tabs.show_view(view)
        save_picture(bench, out)
    finally:
        bench.shut_down()
