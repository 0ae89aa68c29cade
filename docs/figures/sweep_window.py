"""Makes docs/images/sweep-window.png and sweep-heat-map.png.

The first is of the example file's sweep, and the second is measured on the default device.
"""

import os
from pathlib import Path

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

from clviz.store.run_file import load_bundle
from clviz.ui.screenshot import open_bench, settle
from clviz.ui.shell.help import EXAMPLE

IMAGES = Path(__file__).resolve().parents[1] / "images"


def main():
    bench = open_bench()
    try:
        bench.document.show_bundle(load_bundle(EXAMPLE))
        settle(bench)
        panel = bench.tabs.show_view("Sweep")
        settle(bench)
        bench.tabs.grab().save(str(IMAGES / "sweep-window.png"))
        print(panel.lines.heading)

        bench.choices.load({"kernel": "square"})
        settle(bench)
        panel.form.rows[0].set_axis("items", "1024..1048576x4")
        panel.form.add_button.click()
        panel.form.rows[1].set_axis("work_group", "1..256x4")
        panel.form.start_button.click()
        settle(bench)
        panel.show_view("Heat map")
        settle(bench)
        panel.heat_map.grab().save(str(IMAGES / "sweep-heat-map.png"))
        print(panel.heat_map.heading)
    finally:
        bench.shut_down()


if __name__ == "__main__":
    main()
