"""Makes docs/images/study-*.png from the studies in docs/figures/studies/.

    python docs/figures/studies.py [NAME ...]

It first measures the named studies again, on this machine's CPU and GPU devices. They are saved
without their kept runs, to keep them small.
"""

import os
import sys
from pathlib import Path

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

from clviz.engine.client import Engine
from clviz.store.bundle import Bundle
from clviz.store.run_file import load_bundle, save_bundle
from clviz.studies.reading import load_study
from clviz.studies.running import run_study
from clviz.ui.screenshot import open_bench, settle

HERE = Path(__file__).parent
PAGES = {"neurons": 1, "work-groups": 1, "squares": 2, "random-access": 2, "word-search": 1}


def measure(name: str) -> None:
    with Engine() as engine:
        studied = run_study(engine, load_study(name))
    bundle = Bundle(sweeps=studied.sweeps, studies=studied.studies)
    save_bundle(HERE / "studies" / f"{name}.clviz", bundle, compress=True)


def draw() -> None:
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
    for name in sys.argv[1:]:
        measure(name)
    draw()
