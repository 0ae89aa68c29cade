"""Makes docs/images/check.png: python docs/figures/check.py"""

import os
from pathlib import Path

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

from clviz.ui.screenshot import open_bench, save_picture, settle

OUT = Path(__file__).parents[1] / "images" / "check.png"


def main() -> None:
    bench = open_bench()
    try:
        settle(bench)
        bench.choices.set_kernel("barrier-bad")
        for action in ("run", "check"):
            settle(bench)
            bench.actions.trigger(action)
        settle(bench)
        save_picture(bench, OUT)
    finally:
        bench.shut_down()


if __name__ == "__main__":
    main()
