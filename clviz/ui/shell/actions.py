"""Menus and shortcuts, as data."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import NamedTuple

from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMainWindow, QMenu

MENUS = ("File", "Run", "View", "Studies", "Help")


class MenuGroup(NamedTuple):
    """Where actions stand. A separator divides one group of a menu from the next."""

    menu: str  # one of MENUS, or a path such as "File/Export"
    rank: int  # lower is nearer the top


KEYS_ONLY = MenuGroup("", 0)
ABOUT_THE_RUN = MenuGroup("Run", 80)  # the run list's own menu shows these too


@dataclass(frozen=True)
class Action:
    """One thing that the user can ask for, by menu, by key, or from code by its id."""

    id: str
    text: str
    do: Callable[[], object]
    _: KW_ONLY
    keys: tuple[str, ...] = ()
    tip: str = ""
    enabled: Callable[[], object] | None = None
    checked: Callable[[], bool] | None = None


class Actions:
    """The table of every action. Within a group they stand in the order of their adding."""

    def __init__(self, window: QMainWindow) -> None:
        self._window = window
        self._menus = {name: window.menuBar().addMenu(f"&{name}") for name in MENUS}
        self._ranked: dict[QMenu, list[tuple[int, QAction]]] = {}
        self.table: dict[str, tuple[Action, QAction]] = {}
        self.groups: dict[MenuGroup, list[Action]] = {}
        for menu in self._menus.values():
            menu.menuAction().setVisible(False)

    def __getitem__(self, action_id: str) -> QAction:
        return self.table[action_id][1]

    def add(self, group: MenuGroup, *actions: Action) -> None:
        self.groups.setdefault(group, []).extend(actions)
        for action in actions:
            assert action.id not in self.table, f"two actions are called {action.id}"
            item = QAction(action.text, self._window, checkable=action.checked is not None)
            item.setShortcuts([QKeySequence(key) for key in action.keys])
            item.setStatusTip(action.tip)
            item.triggered.connect(lambda _=False, action=action: self._do(action))
            # So that shortcuts work while the menu bar is hidden.
            self._window.addAction(item)
            self.table[action.id] = action, item
            if group.menu:
                self.place(group, item)

    def menu(self, path: str, rank: int = 50) -> QMenu:
        """A submenu is made when it is first named, at `rank` in its parent."""
        if path not in self._menus:
            parent, _, name = path.rpartition("/")
            self._menus[path] = QMenu(name, self._window)
            self.place(MenuGroup(parent, rank), self._menus[path].menuAction())
        return self._menus[path]

    def place(self, group: MenuGroup, item: QAction) -> None:
        menu = self.menu(group.menu, group.rank)
        entries = self._ranked.setdefault(menu, [])
        new = [item]
        if all(rank != group.rank for rank, _ in entries):
            separator = QAction(menu)  # a menu hides one at its top
            separator.setSeparator(True)
            new.insert(0, separator)
        at = sum(rank <= group.rank for rank, _ in entries)
        if at < len(entries):
            menu.insertActions(entries[at][1], new)
        else:
            menu.addActions(new)
        entries[at:at] = [(group.rank, each) for each in new]
        menu.menuAction().setVisible(True)

    def trigger(self, action_id: str) -> None:
        self.refresh()
        self[action_id].trigger()

    def refresh(self) -> None:
        for action, item in self.table.values():
            if action.enabled:
                item.setEnabled(bool(action.enabled()))
            if action.checked:
                item.setChecked(action.checked())

    def _do(self, action: Action) -> None:
        action.do()
        self.refresh()
