"""Under Help: the example file, and the entry in the desktop's applications menu."""

import sys

from clviz.model.paths import bundled
from clviz.store import desktop
from clviz.ui.shell.actions import Action
from clviz.ui.shell.files import Files
from clviz.ui.workbench import Workbench

ORDER = 91
EXAMPLE = bundled("resources") / "examples" / "cpu-and-gpu.clviz"


def install(bench: Workbench) -> None:
    files: Files = bench.features["files"]

    def introduce() -> None:
        bench.tabs.show_view("Traces")
        if run := bench.runs.current:
            bench.window.banner.show_detail(run.notes)

    def toggle_entry() -> None:
        def done(_: None) -> None:
            bench.actions.refresh()
            bench.say(
                "Removed clviz from the applications menu."
                if had
                else "Added clviz to the applications menu."
            )

        had = desktop.entry_path().exists()
        files.disk.submit("", desktop.remove_entry if had else desktop.install_entry, done)

    tip = "Runs recorded on a CPU and a GPU, one of them corrupt. It needs no device here"
    bench.actions.add(
        Action(
            "example",
            "Help",
            "Open the CPU and GPU example",
            lambda: files.open(EXAMPLE, False, introduce),
            (),
            tip,
            20,
        )
    )
    if sys.platform == "linux":
        tip = "For this user. Run files then open with a double-click"
        listed = desktop.entry_path().exists
        bench.actions.add(
            Action(
                "desktop-entry",
                "Help",
                "Show in the applications menu",
                toggle_entry,
                (),
                tip,
                90,
                checked=listed,
            )
        )
