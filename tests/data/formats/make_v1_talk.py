"""Makes v1-talk.clviz and v1-settings.ini. Run it with release 0.1.0 installed, and no other.

The talk has a bookmark of each of that release's twelve views, and a last one of the timing alone.
"""

import os
import shutil
import tempfile
from pathlib import Path

os.environ["QT_QPA_PLATFORM"] = "offscreen"

from clviz.model.paths import config_dir
from clviz.store.run_file import save_bundle
from clviz.ui.app import application
from clviz.ui.screenshot import settle
from clviz.ui.workbench import Workbench

HERE = Path(__file__).parent

with tempfile.TemporaryDirectory() as home:
    os.environ |= {"XDG_CONFIG_HOME": f"{home}/config", "XDG_STATE_HOME": f"{home}/state"}
    application("light")
    bench = Workbench()
    bench.window.show()
    for locking in ("all", "none"):
        bench.choices.set(items=4, steps=20, locking=locking, force_race=True)
        bench.actions.trigger("run")
        settle(bench)
    bookmarks = bench.features["bookmarks"]
    for name in bench.tabs.names:
        bench.tabs.show_view(name)
        bookmarks.add()
    bench.tabs.show_view("traces")
    bookmarks.stage_layout = "timing"
    bookmarks.add()
    save_bundle(HERE / "v1-talk.clviz", bench.bundle(), compress=True)

    bench.window.docks["timeline"].setFloating(True)
    bench.window.docks["runs"].hide()
    bench.window.controls.folds[0].header.click()
    bench.shut_down()
    shutil.copy(config_dir() / "settings.ini", HERE / "v1-settings.ini")
