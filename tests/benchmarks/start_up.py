"""From the start of the process until X shows its window, beside a bare pyqtgraph plot.

    python -m tests.benchmarks.start_up [ROUNDS]

It needs Xvfb. The clock stops when the middle of the screen is painted. What clviz does after
that, it must do without holding the window, so the longest stall until its devices are listed is
given too.
"""

import compileall
import contextlib
import itertools
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

import clviz

WIDTH_PX = 1400
HEIGHT_PX = 900
BARE = """
import pyqtgraph
app = pyqtgraph.mkQApp()
plot = pyqtgraph.PlotWidget(background="w")
plot.plot([1, 3, 2])
plot.resize(1366, 768)
plot.show()
app.exec()
"""
WATCHED = """
import os, time
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication, QComboBox
def watched(*_, run=QApplication.exec):
    window = next(widget for widget in QApplication.topLevelWidgets() if widget.isVisible())
    boxes = window.findChildren(QComboBox)
    ticks = []
    def tick():
        ticks.append(time.time())
        if not any(box.placeholderText().startswith("Finding") for box in boxes):
            print(*ticks, flush=True)
            os._exit(0)
    timer = QTimer(interval=2, timeout=tick)
    window.after_first_paint(timer.start)
    run()
QApplication.exec = watched
from clviz.cli.main import main
main()
"""


class Screen:
    """An X server of our own, whose pixels lie in a file. They are black until a window shows."""

    def __init__(self, folder):
        size = f"{WIDTH_PX}x{HEIGHT_PX}x24"
        options = ["-screen", "0", size, "-br", "-nocursor", "-noreset", "-nolisten", "tcp"]
        command = ["Xvfb", "-displayfd", "1", "-fbdir", folder, *options]
        self._server = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        self.display = f":{int(self._server.stdout.readline())}"
        self._pixels = os.open(Path(folder, "Xvfb_screen0"), os.O_RDONLY)

    def is_painted(self):
        from_end = 4 * (WIDTH_PX * HEIGHT_PX // 2 + WIDTH_PX // 2)
        return any(os.pread(self._pixels, 3, os.fstat(self._pixels).st_size - from_end))

    def close(self):
        os.close(self._pixels)
        self._server.terminate()
        self._server.wait()


def until_shown_s(screen, arguments, environment):
    """The wait, and the CPU time that the process used meanwhile."""
    while screen.is_painted():
        time.sleep(0.01)
    start = time.perf_counter()
    with psutil.Popen([sys.executable, *arguments], env=environment) as process:
        while not screen.is_painted():
            if process.poll() is not None:
                sys.exit("The process ended before it showed a window.")
            time.sleep(0.002)
        waited_s = time.perf_counter() - start
        used = process.cpu_times()
        time.sleep(0.3)  # so that it is ready to end cleanly
        process.terminate()
    return waited_s, used.user + used.system


def until_devices_s(environment):
    """When the devices were listed, and the longest stall before that."""
    start = time.time()
    command = [sys.executable, "-c", WATCHED]
    done = subprocess.run(command, check=True, capture_output=True, env=environment, timeout=60)
    ticks = [float(word) - start for word in done.stdout.split()]
    return ticks[-1], max((b - a for a, b in itertools.pairwise(ticks)), default=0)


def main(rounds=9):
    compileall.compile_dir(Path(clviz.__file__).parent, quiet=1)  # as an installed copy is
    with tempfile.TemporaryDirectory() as home, contextlib.closing(Screen(home)) as screen:
        folders = {f"XDG_{kind}_HOME": f"{home}/{kind}" for kind in ("CONFIG", "STATE")}
        environment = os.environ | folders | {"QT_QPA_PLATFORM": "xcb", "DISPLAY": screen.display}
        rows = [
            (
                *until_shown_s(screen, ["-m", "clviz"], environment),
                *until_shown_s(screen, ["-c", BARE], environment),
                *until_devices_s(environment),
            )
            for _ in range(int(rounds))
        ]
    medians = map(statistics.median, zip(*rows, strict=True))
    ours, our_cpu, bare, bare_cpu, devices, stall = medians
    print(f"on screen after {ours:.2f} s, a bare plot after {bare:.2f} s", end="")
    print(f": {ours / bare:.2f} times (target 1.5)")
    print(f"CPU time {our_cpu:.2f} s against {bare_cpu:.2f} s: {our_cpu / bare_cpu:.2f} times")
    print(
        f"devices listed after {devices:.2f} s, with a longest stall of {stall * 1e3:.0f} ms "
        "meanwhile (target 100)"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
