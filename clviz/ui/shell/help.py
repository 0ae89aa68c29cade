"""The Help menu: explanations, the example file, and the entry in the desktop's own menu."""

import sys

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMessageBox

from clviz.model.paths import bundled
from clviz.model.spec import OPTIONS
from clviz.store import desktop
from clviz.ui.shell.actions import Action, MenuGroup
from clviz.ui.shell.files import Disk, RunFiles
from clviz.ui.shell.services import Shell
from clviz.ui.shell.tabs import ViewName
from clviz.version import __version__

EXAMPLE = bundled("resources") / "examples" / "cpu-and-gpu.clviz"


class Help:
    """Its pages are made from the tables of options and actions, so they cannot go out of date."""

    def __init__(self, shell: Shell, files: RunFiles, disk: Disk) -> None:
        self._shell = shell
        self._files = files
        self._disk = disk
        actions = shell.actions
        actions.add(
            MenuGroup("Help", 10),
            Action("locking-help", "What locking means", self._explain_locking),
            Action("shortcuts", "Keyboard shortcuts", self._list_shortcuts, keys=("F1",)),
        )
        tip = "Runs recorded on a CPU and a GPU, one of them corrupt. It needs no device here"
        actions.add(
            MenuGroup("Help", 20),
            Action("example", "Open the CPU and GPU example", self._open_example, tip=tip),
        )
        if sys.platform == "linux":
            entry = Action(
                "desktop-entry",
                "Show in the applications menu",
                self._toggle_desktop_entry,
                tip="For this user. Run files then open with a double-click",
                checked=desktop.entry_path().exists,
            )
            actions.add(MenuGroup("Help", 90), entry)
        actions.add(MenuGroup("Help", 99), Action("about", "About clviz", self._about))

    def _tell(self, title: str, text: str, text_format: Qt.TextFormat) -> None:
        close = QMessageBox.StandardButton.Close
        box = QMessageBox(QMessageBox.Icon.NoIcon, title, text, close, self._shell.window)
        box.setTextFormat(text_format)
        box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        box.open()

    def _about(self) -> None:
        text = f"clviz {__version__}\n\nWhere did the time go, is the output right, and why?"
        self._tell("About clviz", text, Qt.TextFormat.PlainText)

    def _explain_locking(self) -> None:
        locking = OPTIONS["locking"]
        modes = "".join(f"<p><b>{mode.label}</b><br>{mode.tip}</p>" for mode in locking.choices)
        self._tell("What locking means", f"<p>{locking.tip}</p>{modes}", Qt.TextFormat.RichText)

    def _list_shortcuts(self) -> None:
        columns = (self._shortcuts("Run") + self._shortcuts("File"), self._shortcuts("View"))
        cells = "".join(
            f"<td><table style='white-space: nowrap'>{rows}</table></td>" for rows in columns
        )
        self._tell("Keyboard shortcuts", f"<table><tr>{cells}</tr></table>", Qt.TextFormat.RichText)

    def _shortcuts(self, menu: str) -> str:
        """Rows of a table, for a menu and its submenus."""
        groups = self._shell.actions.groups
        rows = [f"<tr><th align=left>{menu}</th></tr>"]
        for group in sorted(groups, key=lambda group: group.rank):
            if group.menu.partition("/")[0] != menu:
                continue
            prefix = "Export: " if group.menu == "File/Export" else ""
            rows += [
                f"<tr><td>{prefix}{action.text.removesuffix('...')}</td>"
                f"<td style='padding: 0 24px 0 12px'>{', '.join(action.keys[:2])}</td></tr>"
                for action in groups[group]
                if action.keys
            ]
        return "".join(rows)

    def _open_example(self) -> None:
        def introduce() -> None:
            self._shell.tabs.show_view(ViewName.TRACES)
            if run := self._shell.runs.current:
                self._shell.window.banner.show_detail(run.notes)

        self._files.open(EXAMPLE, own=False, then=introduce)

    def _toggle_desktop_entry(self) -> None:
        if desktop.entry_path().exists():
            change = desktop.remove_entry
            news = "Removed clviz from the applications menu."
        else:
            change = desktop.install_entry
            news = "Added clviz to the applications menu."

        def done(_: None) -> None:
            self._shell.actions.refresh()
            self._shell.messages.say(news)

        self._disk.submit("", change, done)
