"""The command palette: type a few letters of anything in the menus, or of a view."""

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtWidgets import (
    QApplication,
    QDialog,
    QHeaderView,
    QLineEdit,
    QMenu,
    QTreeWidget,
    QTreeWidgetItem,
    QVBoxLayout,
    QWidget,
)

from clviz.ui.shell.actions import MENUS, Action, MenuGroup
from clviz.ui.shell.services import Shell
from clviz.ui.widgets import having, label, tip

SIZE_PX = (620, 380)
LIST_KEYS = (Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_PageUp, Qt.Key.Key_PageDown)


@dataclass(frozen=True)
class PaletteEntry:
    """One row of the palette."""

    text: str
    place: str  # its menu or workspace
    do: Callable[[], object]
    key: str = ""
    tip: str = ""
    enabled: bool = True

    def rank(self, typed: str) -> int | None:
        """Lower is a better match. None unless every typed word is somewhere in it."""
        text = self.text.lower()
        words = typed.lower().split()
        if text.rstrip(".") == " ".join(words):
            return 0
        if text.startswith(" ".join(words)):
            return 1
        with_place = f"{self.place.lower()} {text}"
        for rank, known in enumerate((text, with_place, f"{with_place} {self.tip.lower()}"), 2):
            if all(word in known for word in words):
                return rank
        return None


class PaletteDialog(QDialog):
    """The entries that match what is typed, best first. What cannot be done now comes last."""

    def __init__(self, entries: Sequence[PaletteEntry], window: QWidget) -> None:
        super().__init__(window, Qt.WindowType.Popup)
        self.setObjectName("palette")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._entries = entries
        self.matches: list[PaletteEntry] = []
        self.field = QLineEdit(placeholderText="Type a command or a view")
        self.field.setAccessibleName("Command")
        self.rows = having(QTreeWidget(columnCount=3), headerHidden=True, rootIsDecorated=False)
        self.rows.setAccessibleName("Commands")
        self.rows.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.about = label(muted=True, wrap=True)
        header = self.rows.header()
        header.setStretchLastSection(False)
        header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        layout = QVBoxLayout(self)
        layout.addWidget(self.field)
        layout.addWidget(self.rows, 1)
        layout.addWidget(self.about)
        self.field.textChanged.connect(self._list)
        self.rows.currentItemChanged.connect(self._explain)
        self.rows.itemClicked.connect(self._do)
        self._list("")
        self.resize(*SIZE_PX)
        self.move(window.mapToGlobal(QPoint((window.width() - self.width()) // 2, 60)))
        self.field.setFocus()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in LIST_KEYS:
            self.rows.keyPressEvent(event)
        elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._do()
        else:
            super().keyPressEvent(event)

    def _list(self, typed: str) -> None:
        found = [entry for entry in self._entries if entry.rank(typed) is not None]
        self.matches = sorted(found, key=lambda entry: (not entry.enabled, entry.rank(typed)))
        self.rows.clear()
        for entry in self.matches:
            item = QTreeWidgetItem(self.rows, [entry.text, entry.place, entry.key])
            item.setDisabled(not entry.enabled)
            item.setToolTip(0, tip(entry.text))
            for column in (1, 2):
                item.setForeground(column, QApplication.palette().placeholderText())
        if self.matches and self.matches[0].enabled:
            self.rows.setCurrentIndex(self.rows.model().index(0, 0))
        self._explain()

    def _chosen(self) -> PaletteEntry | None:
        row = self.rows.currentIndex().row()
        return self.matches[row] if 0 <= row < len(self.matches) else None

    def _explain(self) -> None:
        if entry := self._chosen():
            self.about.setText(entry.tip)
        else:
            self.about.setText("That cannot be done just now." if self.matches else "No match.")

    def _do(self) -> None:
        if (entry := self._chosen()) and entry.enabled:
            self.accept()
            entry.do()


def _entries_of(menu: QMenu, place: str, window: QWidget) -> Iterator[PaletteEntry]:
    menu.aboutToShow.emit()  # some fill themselves only then
    submenus = {each.menuAction(): each for each in window.findChildren(QMenu)}
    for item in menu.actions():
        text = item.text().replace("&&", "&")
        if item in submenus:
            yield from _entries_of(submenus[item], f"{place} > {text}", window)
        elif item.isVisible() and not item.isSeparator():
            key = item.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
            yield PaletteEntry(text, place, item.trigger, key, item.statusTip(), item.isEnabled())


class CommandPalette:
    """Lists what the menus hold at the moment when it opens, so it cannot go out of date."""

    def __init__(self, shell: Shell) -> None:
        self._shell = shell
        action = Action("palette", "Find a command...", self.open, keys=("Ctrl+K",))
        shell.actions.add(MenuGroup("Help", 5), action)

    def entries(self) -> list[PaletteEntry]:
        actions = self._shell.actions
        tabs = self._shell.tabs
        actions.refresh()
        found: list[PaletteEntry] = []
        for name in MENUS:
            found += _entries_of(actions.menu(name), name, self._shell.window)
        for tab in tabs.all:
            if len(tabs.workspaces[tab.workspace].views) > 1:
                show = functools.partial(tabs.show_view, tab.name)
                found.append(PaletteEntry(tab.label, tab.workspace.label, show, tip=tab.tip))
        return found

    def open(self) -> None:
        self._shell.window.controls.commit_typing()
        PaletteDialog(self.entries(), self._shell.window).show()
