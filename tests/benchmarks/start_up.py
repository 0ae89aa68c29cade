"""From the command to a painted window, beside bare PySide6 and pyqtgraph.

    python -m tests.benchmarks.start_up [ROUNDS]

Each side runs its own event loop, and the clock stops at the first turn after its window is
painted. What clviz does after that, it must do without holding the window, so the longest stall
until its devices are listed is given too.
"""

import compileall
import itertools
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
from PySide6.QtCore import QEvent, QObject, QTimer
from PySide6.QtWidgets import QApplication, QComboBox
class Watch(QObject):
    ticks = []
    def eventFilter(self, window, event):
        if event.type() == QEvent.Type.Paint:
            window.removeEventFilter(self)
            self.boxes = window.findChildren(QComboBox)
            QTimer.singleShot(0, self.tick)
        return False
    def tick(self):
        self.ticks.append(time.time())
        if any(box.placeholderText().startswith("Finding") for box in self.boxes):
            return QTimer.singleShot(2, self.tick)
        print(*self.ticks, flush=True)
        os._exit(0)
def watched(*_, run=QApplication.exec):
    watch = Watch()
    window = next(widget for widget in QApplication.topLevelWidgets() if widget.isVisible())
    (window.viewport() if hasattr(window, "viewport") else window).installEventFilter(watch)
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


def times_s(code, home):
    """When the window was usable, when its devices were listed, and the longest stall between."""
    folders = {f"XDG_{kind}_HOME": f"{home}/{kind}" for kind in ("CONFIG", "STATE")}
    environment = os.environ | folders | {"QT_QPA_PLATFORM": "offscreen"}
    start = time.time()
    done = subprocess.run(
        [sys.executable, "-c", code], check=True, capture_output=True, env=environment, timeout=60
    )
    ticks = [float(word) - start for word in done.stdout.split()]
    return ticks[0], ticks[-1], max((b - a for a, b in itertools.pairwise(ticks)), default=0)


def main(rounds=9):
    compileall.compile_dir(Path(clviz.__file__).parent, quiet=1)  # as an installed copy is
    with tempfile.TemporaryDirectory() as home:
        rows = [(*times_s(OURS, home), times_s(BARE, home)[0]) for _ in range(int(rounds))]
    ours, devices, stall, bare = map(statistics.median, zip(*rows, strict=True))
    print(
        f"start-up {ours:.2f} s, bare PySide6 and pyqtgraph {bare:.2f} s: {ours / bare:.2f} times "
        "(target 1.5)"
    )
    print(
        f"devices listed after {devices:.2f} s, with a longest stall of {stall * 1e3:.0f} ms "
        "meanwhile (target 100)"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
