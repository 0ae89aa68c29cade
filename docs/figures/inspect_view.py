"""Makes docs/images/inspect.png: python docs/figures/inspect_view.py"""

import os
from pathlib import Path

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

from clviz.ui.screenshot import open_bench, save_picture, settle

OUT = Path(__file__).parents[1] / "images" / "inspect.png"


def main() -> None:
    bench = open_bench()
    try:
        settle(bench)
        bench.choices.set_kernel("search-rows")
        settle(bench)
        models = bench.inspecting.panel.model
        models.setCurrentIndex(models.findData("nvidia"))
        bench.actions.trigger("inspect")
        save_picture(bench, OUT)
    finally:
        bench.shut_down()


if __name__ == "__main__":
    main()
