"""Makes the pictures in the README, window.md and locking.md.

The README's is of the example file, and the others are measured on the default device.

python docs/figures/window.py [FOLDER]
"""

import os
import sys
from pathlib import Path

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

from clviz.store.run_file import load_bundle
from clviz.ui.screenshot import open_bench, save_picture, settle
from clviz.ui.shell.help import EXAMPLE


def draw_example(folder):
    bench = open_bench()
    try:
        settle(bench)
        bench.document.show_bundle(load_bundle(EXAMPLE))
        settle(bench)
        bench.runs.choose(next(run.key for run in bench.runs.all if run.verdict == "corrupt"))
        bench.tabs.show_view("Traces")
        save_picture(bench, folder / "window.png")
    finally:
        bench.shut_down()


def draw_the_race(folder):
    bench = open_bench()

    def do(action):
        bench.actions.trigger(action)
        settle(bench)

    try:
        settle(bench)
        for kernel, locking in (("hh-loop", "all"), ("hh-step", "all"), ("hh-step", "none")):
            bench.choices.set(kernel=kernel, locking=locking)
            settle(bench)
            do("run")

        bench.window.use_theme("dark")
        bench.tabs.show_view("Heat map")
        save_picture(bench, folder / "window-dark.png")
        bench.window.use_theme("light")

        bench.tabs.show_view("Traces")
        bench.outputs.go_to("Vout", 0, 3680)
        do("next-bad")
        do("why")
        save_picture(bench, folder / "locking-race.png")
        bench.tabs.show_view("Host code")
        save_picture(bench, folder / "locking-code.png")
        do("fix")
        save_picture(bench, folder / "locking-fix.png")
    finally:
        bench.shut_down()


if __name__ == "__main__":
    images = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parents[1] / "images"
    draw_example(images)
    draw_the_race(images)
