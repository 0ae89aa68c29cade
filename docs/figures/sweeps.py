"""Makes the pictures in docs/sweeps.md, on a machine with a CPU and a GPU device.

    python docs/figures/sweeps.py [FOLDER]

It draws from crossovers.clviz in FOLDER, by default the one beside this script. If there is none,
it measures first.
"""

import os
import sys
from pathlib import Path

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

from clviz.engine.client import Engine
from clviz.model.spec import Spec
from clviz.store.bundle import Bundle
from clviz.store.run_file import load_bundle, save_bundle
from clviz.sweeps.axes import grid, read_values
from clviz.sweeps.crossover import races
from clviz.sweeps.sampling import Sampling
from clviz.sweeps.sweeper import run_sweep

IMAGES = Path(__file__).resolve().parents[1] / "images"
DEVICES = ["cpu", "gpu"]
SWEEPS = (
    (Spec(kernel="square"), "1024..16777216", {"host_memory": ["pageable", "pinned"]}),
    (Spec(kernel="hh-step", steps=200, record_mib=2), "16..262144", {}),
)


def measure(path):
    sweeps = []
    with Engine() as engine:
        for base, items, more in SWEEPS:
            specs = grid(base, {"items": read_values("items", items), "device": DEVICES, **more})
            sweeps.append(run_sweep(engine, specs, sampling=Sampling(budget_s=0.2)))
            save_bundle(path, Bundle(sweeps=tuple(sweeps)))


def draw(sweeps):
    from PySide6.QtWidgets import QHBoxLayout, QWidget

    from clviz.ui.app import application
    from clviz.ui.tune.sweep.lines import SweepLines

    application("light")
    for sweep in sweeps:
        pair = QWidget()
        layout = QHBoxLayout(pair)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        for metric in ("wall", "kernel"):
            layout.addWidget(SweepLines(sweep, metric=metric, where={"host_memory": "pageable"}))
        pair.resize(1100, 380)
        pair.show()
        pair.setFocus()  # or the first plot would wear the focus border
        pair.grab()  # the axes find their width in the first painting
        application("light").processEvents()
        pair.grab().save(str(IMAGES / f"sweep-{sweep.points[0].spec.kernel}.png"))


def main():
    path = Path(sys.argv[1] if len(sys.argv) > 1 else Path(__file__).parent) / "crossovers.clviz"
    if not path.exists():
        measure(path)
    sweeps = load_bundle(path).sweeps
    for sweep in sweeps:
        print(
            sweep.title,
            f"{sweep.elapsed_s:.0f} s",
            [device.label for device in sweep.devices.values()],
        )
        for memory in sweep.values("host_memory"):
            for metric in ("wall", "kernel"):
                print(
                    f"  {memory}, {metric}:",
                    *(r.text for r in races(sweep, metric, where={"host_memory": memory})),
                )
    draw(sweeps)


if __name__ == "__main__":
    main()
