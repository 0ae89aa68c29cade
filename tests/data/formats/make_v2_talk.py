"""Makes v2-talk.clviz, v2-settings.ini and v2-machines.toml, with release 0.2.0 and no other.

python -m tests.data.formats.make_v2_talk

The talk has a bookmark of each view of a run, of a capture and of an inspection.
"""

import os
import shutil
import tempfile
from pathlib import Path

os.environ["QT_QPA_PLATFORM"] = "offscreen"

from clviz.engine.remote.commands import set_command, settings_path
from clviz.model.machine import Machine
from clviz.model.paths import config_dir
from clviz.store.run_file import load_bundle, save_bundle
from clviz.ui.app import application
from clviz.ui.screenshot import settle
from clviz.ui.workbench import Workbench

HERE = Path(__file__).parent


def make_talk(bench):
    bench.document.show_bundle(load_bundle(HERE / "v2-tools.clviz"))
    bench.choices.set_kernel("hh-step")
    bench.choices.set(items=4, steps=20, locking="none", force_race=True)
    settle(bench)
    bench.actions.trigger("run")
    settle(bench)
    for run in bench.runs.all:
        bench.runs.choose(run.key)
        for name in bench.tabs.names:
            bench.tabs.show_view(name)
            settle(bench)
            bench.bookmarks.add()
    save_bundle(HERE / "v2-talk.clviz", bench.document.bundle(), compress=True)


def change_settings(bench):
    bench.machines.add(Machine.of(None, "env A=1"))
    settle(bench)
    bench.settings.set("capture", {"command": ["./mine", "a b"], "check": True})
    bench.window.controls.folds[0].header.click()
    set_command("gpu1", "~/env/bin/clviz")


def main():
    with tempfile.TemporaryDirectory() as home:
        os.environ |= {"XDG_CONFIG_HOME": f"{home}/config", "XDG_STATE_HOME": f"{home}/state"}
        application("light")
        bench = Workbench()
        bench.window.show()
        settle(bench)
        make_talk(bench)
        change_settings(bench)
        bench.shut_down()
        shutil.copy(config_dir() / "settings.ini", HERE / "v2-settings.ini")
        shutil.copy(settings_path(), HERE / "v2-machines.toml")


if __name__ == "__main__":
    main()
