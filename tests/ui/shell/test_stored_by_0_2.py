"""The talk and the settings that release 0.2.0 stored."""

import shutil
from pathlib import Path

from clviz.engine.remote.commands import command_of, settings_path
from clviz.model.paths import config_dir
from clviz.ui.screenshot import settle

FORMATS = Path(__file__).parents[2] / "data" / "formats"


def test_each_bookmark_opens_its_run_and_its_view(window):
    window.opening.open([FORMATS / "v2-talk.clviz"])
    window.wait()
    bookmarks = window.bookmarks.deck.bookmarks
    assert len({bookmark.current for bookmark in bookmarks}) == 3
    for index, bookmark in enumerate(bookmarks):
        window.bookmarks.go(index)
        settle(window)
        assert window.runs.current.key == bookmark.current
        assert window.tabs.current_name == bookmark.view


def test_the_settings_open_whole(request):
    config_dir().mkdir(parents=True, exist_ok=True)
    shutil.copy(FORMATS / "v2-settings.ini", config_dir() / "settings.ini")
    shutil.copy(FORMATS / "v2-machines.toml", settings_path())
    bench = request.getfixturevalue("window")
    assert (bench.choices.spec().items, bench.choices.spec().force_race) == (4, True)
    assert bench.window.controls.fields["steps"].isVisible()
    assert [machine.via for machine in bench.devices.machines] == [("env", "A=1")]
    assert command_of("gpu1") == "~/env/bin/clviz"
    bench.capturing.ask()
    assert bench.capturing.dialog.spec().command == ("./mine", "a b")
    bench.capturing.dialog.reject()
