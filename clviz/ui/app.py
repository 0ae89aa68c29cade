"""Starts the application, and ends it cleanly."""

import gc
import signal
import sys
from collections.abc import Sequence
from types import TracebackType

from PySide6.QtCore import Qt, QTimer, qInstallMessageHandler
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication

# isort: split
from pyqtgraph.util.garbage_collector import GarbageCollector

from clviz.model.errors import explained
from clviz.model.paths import bundled
from clviz.ui.shell.settings import Settings
from clviz.ui.theme import THEME_NAMES, apply_theme
from clviz.ui.workbench import Workbench

# Drawing calls into Python hundreds of times a frame, and each call may wait this long for the
# worker thread.
SWITCH_INTERVAL_S = 0.0005
TITLE_BAR_PX = 30


def _qt_message(kind: object, context: object, text: str) -> None:
    if not text.startswith("This plugin does not support"):  # the offscreen platform's chatter
        print(text, file=sys.stderr)


def application(theme: str) -> QApplication:
    """An unknown theme means the desktop's own choice of light or dark."""
    if (app := QApplication.instance()) is None:
        qInstallMessageHandler(_qt_message)
        app = QApplication(["clviz"])
    if not app.property("collector"):
        # A collection that frees a widget on the worker thread, or in the middle of a Qt call,
        # crashes the process.
        collector = GarbageCollector(interval=0.25)
        collector.timer.setParent(app)
        app.setProperty("collector", collector)
        # Or each full collection walks all that the imports made, and stalls the window.
        gc.freeze()
    assert isinstance(app, QApplication)
    app.setApplicationName("clviz")
    app.setDesktopFileName("clviz")
    app.setWindowIcon(QIcon(str(bundled("resources") / "icon.svg")))
    desktop = "dark" if app.styleHints().colorScheme() == Qt.ColorScheme.Dark else "light"
    apply_theme(app, theme if theme in THEME_NAMES else desktop)
    sys.setswitchinterval(SWITCH_INTERVAL_S)
    return app


def show_window(files: Sequence[str]) -> int:
    settings = Settings()
    app = application(settings.get("theme", ""))
    bench = Workbench(settings)

    def report(
        kind: type[BaseException], error: BaseException, traceback: TracebackType | None
    ) -> None:
        bench.messages.show_error(explained(error))

    sys.excepthook = report
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: app.exit(0))
    # Python sees a signal only while it is running, so Qt's loop has to call it now and then.
    heartbeat = QTimer(interval=200)
    heartbeat.timeout.connect(lambda: None)
    heartbeat.start()
    window = bench.window
    room = window.screen().availableSize()
    fits = window.width() <= room.width() and window.height() + TITLE_BAR_PX <= room.height()
    if fits:
        window.show()
    else:
        window.showMaximized()
    bench.opening.open(files)
    window.after_first_paint(window.started.emit)
    try:
        return app.exec()
    finally:
        bench.shut_down()
