"""Makes docs/images/sweep-window.png and sweep-heat-map.png.

PoCL's one-thread and all-thread devices are the two contenders.
"""

import os
from pathlib import Path

os.environ |= {"QT_QPA_PLATFORM": "offscreen", "POCL_DEVICES": "pthread basic"}

from clviz.ui.screenshot import open_bench, settle

IMAGES = Path(__file__).resolve().parents[1] / "images"


def main():
    bench = open_bench()
    try:
        bench.choices.set_kernel("square")
        settle(bench)
        panel = bench.tabs.show_view("Sweep")
        panel.form.rows[0].set_axis("items", "1024..8e6")
        panel.form.start_button.click()
        settle(bench)
        panel.timed.setCurrentIndex(panel.timed.findData("kernel"))
        panel.redraw()
        settle(bench)
        bench.tabs.grab().save(str(IMAGES / "sweep-window.png"))
        print(panel.lines.heading)

        panel.form.rows[0].set_axis("items", "1024..1048576x4")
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
