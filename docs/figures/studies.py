"""Makes docs/images/study-*.png from the studies in docs/figures/studies/.

    python docs/figures/studies.py

Those were saved with `clviz study NAME --out`, and their kept runs were then left out to keep them
small.
"""

import os
from pathlib import Path

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

from clviz.store.run_file import load_bundle
from clviz.ui.screenshot import open_bench, settle

HERE = Path(__file__).parent
PAGES = {"neurons": 1, "work-groups": 1, "squares": 2, "random-access": 2, "word-search": 1}


def main() -> None:
    bench = open_bench()
    try:
        panel = bench.studying.panel
        for name, page in PAGES.items():
            bench.document.show_bundle(load_bundle(HERE / "studies" / f"{name}.clviz"))
            panel.pages.setCurrentIndex(page)
            settle(bench)
            panel.charts.grab().save(str(HERE.parent / "images" / f"study-{name}.png"))
    finally:
        bench.shut_down()


if __name__ == "__main__":
    main()
