"""Menus and shortcuts, as data."""

from collections.abc import Callable
from dataclasses import dataclass

from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMainWindow, QMenu

MENUS = ("File", "Run", "View", "Studies", "Help")


@dataclass(frozen=True)
class Action:
    id: str
    menu: str  # one of MENUS, "File/Export" for a submenu, or "" for a shortcut alone
    text: str
    do: Callable[[], object]
    keys: tuple[str, ...] = ()
    tip: str = ""
    group: int = 50  # orders the menu; a separator stands between groups
    enabled: Callable[[], object] | None = None
    checked: Callable[[], bool] | None = None


class Actions:
    def __init__(self, window: QMainWindow) -> None:
        self._window = window
        self._menus = {name: window.menuBar().addMenu(f"&{name}") for name in MENUS}
        self._groups: dict[QMenu, list[tuple[int, QAction]]] = {}
        self.table: dict[str, tuple[Action, QAction]] = {}
        for menu in self._menus.values():
            menu.menuAction().setVisible(False)

    def __getitem__(self, action_id: str) -> QAction:
        return self.table[action_id][1]

    def add(self, *actions: Action) -> None:
        for action in actions:
            item = QAction(action.text, self._window, checkable=action.checked is not None)
            item.setShortcuts([QKeySequence(key) for key in action.keys])
            item.setStatusTip(action.tip)
            item.triggered.connect(lambda _=False, action=action: self._do(action))
            self._window.addAction(item)  # so that shortcuts work while the menu bar is hidden
            self.table[action.id] = action, item
            if action.menu:
                self.place(self.menu(action.menu, action.group), item, action.group)

    def menu(self, path: str, group: int = 50) -> QMenu:
        if path not in self._menus:
            parent, _, name = path.rpartition("/")
            self._menus[path] = QMenu(name, self._window)
            self.place(self.menu(parent, group), self._menus[path].menuAction(), group)
        return self._menus[path]

    def place(self, menu: QMenu, item: QAction, group: int) -> None:
        entries = self._groups.setdefault(menu, [])
        new = [item]
        if all(number != group for number, _ in entries):  # a menu hides a separator at its top
            new.insert(0, QAction(menu))
            new[0].setSeparator(True)
        at = sum(number <= group for number, _ in entries)
        if at < len(entries):
            menu.insertActions(entries[at][1], new)
        else:
            menu.addActions(new)
        entries[at:at] = [(group, each) for each in new]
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
