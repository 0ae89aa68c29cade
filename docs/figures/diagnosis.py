"""Makes docs/images/diagnosis.png: python docs/figures/diagnosis.py"""

import os
from pathlib import Path

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

from clviz.ui.screenshot import open_bench, save_picture, settle

OUT = Path(__file__).parents[1] / "images" / "diagnosis.png"


def main() -> None:
    bench = open_bench()
    try:
        settle(bench)
        bench.choices.set(kernel="hh-step", steps=2000, repeats=3)
        for action in ("run", "try-it"):
            bench.actions.trigger(action)
            settle(bench)
        bench.runs.choose(bench.runs.all[0].key)
        bench.tabs.show_view("time")
        save_picture(bench, OUT)
    finally:
        bench.shut_down()


if __name__ == "__main__":
    main()
