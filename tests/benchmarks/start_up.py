"""From the command to a painted window, beside bare PySide6 and pyqtgraph: python -m tests.benchmarks.start_up [ROUNDS]

Each side runs its event loop, and stops the clock at the first turn after its window is painted.
"""

import compileall
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import clviz

WATCH = """
import os, time
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication, QComboBox
def mark():
    print(time.time(), flush=True)
def finish():
    if any(box.placeholderText().startswith("Finding") for box in window().findChildren(QComboBox)):
        return QTimer.singleShot(5, finish)
    mark()
    os._exit(0)
def window():
    return next(widget for widget in QApplication.topLevelWidgets() if widget.isVisible())
def watched(*_, run=QApplication.exec):
    window().repaint()
    QApplication.processEvents()
    QTimer.singleShot(0, mark)
    QTimer.singleShot(0, finish)
    run()
QApplication.exec = watched
"""
BARE = f"""{WATCH}
import pyqtgraph
app = QApplication([])
plot = pyqtgraph.PlotWidget()
plot.plot([1, 3, 2])
plot.resize(1366, 768)
plot.show()
app.exec()
"""
OURS = f"""{WATCH}
from clviz.cli.main import main
main()
"""


def marks_s(code, home):
    """When the window was usable, and when its devices were listed."""
    folders = {f"XDG_{kind}_HOME": f"{home}/{kind}" for kind in ("CONFIG", "STATE")}
    environment = os.environ | folders | {"QT_QPA_PLATFORM": "offscreen"}
    start = time.time()
    done = subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, env=environment, timeout=60)
    return [float(line) - start for line in done.stdout.split()]


def main(rounds=9):
    compileall.compile_dir(Path(clviz.__file__).parent, quiet=1)  # as an installed copy is
    with tempfile.TemporaryDirectory() as home:
        rows = [(*marks_s(OURS, home), marks_s(BARE, home)[0]) for _ in range(int(rounds))]
    ours, devices, bare = map(statistics.median, zip(*rows, strict=True))
    print(f"start-up {ours:.2f} s, bare PySide6 and pyqtgraph {bare:.2f} s: {ours / bare:.2f} times (target 1.5)")
    print(f"devices listed after {devices:.2f} s, in the background")


if __name__ == "__main__":
    main(*sys.argv[1:])
