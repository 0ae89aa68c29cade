"""The View menu, and remembering how the user arranged the window."""

import functools

from PySide6.QtCore import QByteArray, QObject, Signal

from clviz.ui.shell.actions import Action, MenuGroup
from clviz.ui.shell.services import Shell
from clviz.ui.shell.tabs import QUESTIONS, WorkspaceName
from clviz.ui.shell.wording import SECTION_TITLES
from clviz.ui.theme import current

FIRST_RELEASES_MORE = "Steps and memory"


def _encoded(state: QByteArray) -> str:
    return state.toBase64().toStdString()


def _decoded(text: str) -> QByteArray:
    return QByteArray.fromBase64(text.encode(errors="replace"))


class Arrangement(QObject):
    """The theme, the docks and the folds, which last from one start to the next."""

    zoom_reset = Signal()

    def __init__(self, shell: Shell) -> None:
        super().__init__(shell.window)
        self._window = shell.window
        self._settings = shell.settings
        actions = shell.actions
        step_tab = shell.tabs.step
        step_panel = shell.window.focus_next_panel
        for number, name in enumerate(WorkspaceName, 1):
            show = functools.partial(shell.tabs.show_view, name)
            keys = (f"Ctrl+{number}",)
            action = Action(f"show-{name}", name.label, show, keys=keys, tip=QUESTIONS[name])
            actions.add(MenuGroup("View", 5), action)
        actions.add(
            MenuGroup("View", 10),
            Action("next-tab", "Next view", lambda: step_tab(1), keys=("Ctrl+PgDown",)),
            Action("previous-tab", "Previous view", lambda: step_tab(-1), keys=("Ctrl+PgUp",)),
            Action("next-panel", "Next panel", lambda: step_panel(True), keys=("F6",)),
            Action(
                "previous-panel", "Previous panel", lambda: step_panel(False), keys=("Shift+F6",)
            ),
            Action("reset-zoom", "Reset zoom", self.zoom_reset.emit, keys=("Ctrl+0",)),
        )
        actions.add(
            MenuGroup("View", 80),
            Action(
                "dark",
                "Dark theme",
                self._toggle_dark,
                keys=("Ctrl+Shift+D",),
                checked=lambda: current().dark,
            ),
        )
        side = shell.window.side
        toggle_side = Action(
            "side",
            side.windowTitle(),
            lambda: side.setVisible(side.isHidden()),
            keys=("F9",),
            checked=lambda: not side.isHidden(),
        )
        actions.add(MenuGroup("View", 85), toggle_side)
        actions.add(
            MenuGroup("View", 90), Action("reset-layout", "Reset layout", self._window.reset_layout)
        )

    def restore(self) -> None:
        if geometry := self._settings.get("geometry", ""):
            self._window.restoreGeometry(_decoded(geometry))
        if layout := self._settings.get("layout", ""):
            self._window.restoreState(_decoded(layout))
        self._window.side.show()  # without it, a newcomer to the keys could not run anything
        unfolded = self._settings.get("unfolded", list[str]())
        for fold in self._window.controls.folds:
            fold.header.setChecked(fold.title in unfolded)
        is_open = bool({SECTION_TITLES["more"], FIRST_RELEASES_MORE} & set(map(str, unfolded)))
        self._window.controls.more.header.setChecked(is_open)

    def remember(self) -> None:
        unfolded = [fold.title for fold in self._window.controls.folds if fold.header.isChecked()]
        self._settings.set("geometry", _encoded(self._window.saveGeometry()))
        self._settings.set("layout", _encoded(self._window.saveState()))
        self._settings.set("unfolded", unfolded)

    def _toggle_dark(self) -> None:
        name = "light" if current().dark else "dark"
        self._settings.set("theme", name)
        self._window.use_theme(name)
