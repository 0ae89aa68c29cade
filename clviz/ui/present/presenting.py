"""Presentation mode: full screen, large type, no controls, and keys that suit a clicker."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, QObject, Qt, QTimer
from PySide6.QtWidgets import QToolButton

from clviz.model.bookmark import Bookmark
from clviz.model.units import count
from clviz.runs.progress import Progress
from clviz.ui.present.bookmarks import Bookmarks
from clviz.ui.present.overlays import Blank, CaptionBar, Note
from clviz.ui.present.replay.replaying import Replay
from clviz.ui.present.stage import Stage
from clviz.ui.present.view_states import ABOUT_ONE_RUN, heading, layout_of, view_of
from clviz.ui.shell.actions import KEYS_ONLY, Action, MenuGroup
from clviz.ui.shell.services import Shell
from clviz.ui.theme import Theme, announcer, current, fit_projector
from clviz.ui.widgets import later

KEYS = "Space replay · [ ] speed · T time bar · L run live · B blank · H these keys · Esc leave"


class Presentation(QObject):
    """Runs a talk. A bookmark's caption stands only while the window shows its view and run."""

    def __init__(self, shell: Shell, bookmarks: Bookmarks, replay: Replay) -> None:
        super().__init__(shell.window)
        self._shell = shell
        self._window = shell.window
        self._bookmarks = bookmarks
        self._replay = replay
        self._stage = Stage(shell.window)
        self.bar = CaptionBar()
        self.note = Note(self._shell.window)
        self.blank = Blank(self._shell.window)
        self.layout = "both"
        self._theme_before = "light"
        self._problem = ""
        self._progress = ""
        self._shown_state: object = None  # of the bookmark shown last
        self._arranged: object = None
        self._soon = QTimer(self, singleShot=True, interval=0)
        self._soon.timeout.connect(self._refresh)
        self.button = QToolButton()
        self.button.setText("Present")
        self.button.setToolTip("Full screen, for a projector (F11)")
        self.button.setStyleSheet(
            "QToolButton { border-color: palette(mid); margin: 1px 6px 2px 0; padding: 0 8px; }"
        )
        self.button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.button.clicked.connect(self.toggle)
        self._window.menuBar().setCornerWidget(self.button)
        self._window.centre_layout.insertWidget(0, self.bar)
        self.bar.hide()
        self._window.installEventFilter(self)

        announcer().applied.connect(self._theme_changed)
        self._shell.tabs.view_changed.connect(self._view_changed)
        self._shell.worker.progressed.connect(self._show_progress)
        self._shell.worker.busy_changed.connect(self._busy_changed)
        self._shell.runs.changed.connect(self._refresh_soon)
        self._window.banner.error_changed.connect(self._refresh_soon)
        self._add_actions()
        self._bookmarks.shown.connect(self.show_bookmark)
        self._replay.opened.connect(self.replay_opened)

    @property
    def is_on(self) -> bool:
        return self._stage.is_up

    def toggle(self) -> None:
        if self.is_on:
            self.leave()
        else:
            self.enter()

    def enter(self) -> None:
        self._theme_before = current().name

        self._stage.put_up()
        self._fit_theme()
        self.bar.show()
        self._problem = ""
        self._arranged = None
        bookmark = self._shown_bookmark()
        self.layout = layout_of(bookmark) if bookmark else "both"
        self._refresh()
        self.bar.setFocus()
        self._shell.actions.refresh()
        if bookmark is None:
            self._say_keys()

    def leave(self) -> None:
        if not self.is_on:
            return
        for widget in (self.bar, self.note, self.blank):
            widget.hide()
        self._bookmarks.stage_layout = None
        self._shell.window.use_theme(self._theme_before)
        self._stage.take_down()
        self._show_replay_state()
        self._shell.actions.refresh()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            later(0, self, self._stage.resized)
            self._refresh_soon()
        elif event.type() == QEvent.Type.WindowStateChange and self.is_on:
            later(0, self, self._follow_window_manager)
        return False

    def show_bookmark(self, bookmark: Bookmark, problem: str) -> None:
        self._shown_state = _content(bookmark)
        self._problem = problem
        self.layout = layout_of(bookmark)
        if self.is_on:
            self.note.hide()
            self._refresh()
            self.bar.setFocus()

    def replay_opened(self) -> None:
        self._show_replay_state()
        if self.is_on:
            self._stage.fold_controls()

    def _add_actions(self) -> None:
        actions = self._shell.actions
        actions.add(
            MenuGroup("View", 60),
            Action(
                "present",
                "Present",
                self.toggle,
                keys=("F11",),
                tip="Full screen, with large type and no controls",
                checked=lambda: self.is_on,
            ),
        )
        actions.add(
            KEYS_ONLY,
            Action("leave", "leave", self.leave, keys=("Esc",), enabled=self._may_leave),
            self._on_stage("next", lambda: self._step(1), "Right", "Down", "PgDown"),
            self._on_stage("previous", lambda: self._step(-1), "Left", "Up", "PgUp", "Backspace"),
            self._on_stage("first", lambda: self._jump(0), "Home"),
            self._on_stage("last", lambda: self._jump(-1), "End"),
            self._on_stage("replay", lambda: actions.trigger("replay"), "Space"),
            self._on_stage("live", self._run_live, "L"),
            self._on_stage("layout", self._next_layout, "T"),
            self._on_stage("blank", self.blank.toggle, "B", "."),
            self._on_stage("keys", self._say_keys, "H", "?"),
        )

    def _may_leave(self) -> bool:
        """While a job runs, Esc is Stop. Two live shortcuts on one key would cancel each other."""
        return self.is_on and not self._shell.worker.busy

    def _on_stage(self, name: str, do: Callable[[], object], *keys: str) -> Action:
        messages = self._shell.messages

        def act() -> None:
            if self.blank.isVisible() and name != "blank":
                self.blank.hide()
                return
            messages.say("")
            do()
            if messages.said and not self._shell.worker.busy:
                self.note.say(messages.said)  # the status bar is out of sight

        return Action(f"present-{name}", name, act, keys=keys, enabled=lambda: self.is_on)

    def _run_live(self) -> None:
        self._shell.actions.trigger("run-again" if self._shell.runs.current else "run")

    def _step(self, by: int) -> None:
        if self._bookmarks.deck.bookmarks:
            self._bookmarks.step(by)
        else:
            self._step_view(by)
            self.bar.setFocus()

    def _step_view(self, by: int) -> None:
        """With no bookmarks, a talk visits each view that has something to show, once."""
        tabs = self._shell.tabs
        if tabs.current.turn(by):
            return
        here = tabs.all.index(tabs.current)
        ahead = tabs.all[here + 1 :] if by > 0 else tabs.all[:here][::-1]
        for tab in ahead:
            worth_showing = tab.worth_showing() if tab.worth_showing else self._shell.runs.current
            if worth_showing:
                tabs.show_view(tab.name)
                return
        self._shell.messages.say(f"This is the {'last' if by > 0 else 'first'} view.")

    def _jump(self, index: int) -> None:
        if self._bookmarks.deck.bookmarks:
            self._bookmarks.go(index % len(self._bookmarks.deck.bookmarks))

    def _next_layout(self) -> None:
        self.layout = "view" if self.layout == "both" else "both"
        self._refresh()

    def _say_keys(self) -> None:
        total = len(self._bookmarks.deck.bookmarks)
        self.note.say(f"← → {count(total, 'bookmark') if total else 'views'} · {KEYS}")

    def _fit_theme(self) -> None:
        screen = self._window.screen().size()
        if fit_projector(screen.width(), screen.height()) or current().name != "projector":
            self._shell.window.use_theme("projector")

    def _theme_changed(self, theme: Theme) -> None:
        self.bar.set_theme(theme)
        # One that is chosen during the talk takes effect afterwards.
        if self.is_on and theme.name != "projector":
            self._theme_before = theme.name
            self._refresh_soon()

    def _follow_window_manager(self) -> None:
        if not self._window.isFullScreen():
            self.leave()

    def _shown_bookmark(self) -> Bookmark | None:
        """The deck's current one, if the window still shows its view and run."""
        bookmark = self._bookmarks.deck.current
        run = self._shell.runs.current
        if bookmark is None or _content(bookmark) != self._shown_state:
            return None
        tabs = self._shell.tabs
        if bookmark.view not in tabs.names or tabs.named(view_of(bookmark)) is not tabs.current:
            return None
        is_same_run = bookmark.current == (run.key if run else None)
        if tabs.current_workspace in ABOUT_ONE_RUN and not is_same_run:
            return None
        return bookmark

    def _view_changed(self) -> None:
        self._problem = ""
        self._refresh_soon()

    def _busy_changed(self, busy: bool) -> None:
        self._progress = "Starting" if busy else ""
        self._problem = ""
        self._refresh_soon()

    def _show_progress(self, progress: Progress) -> None:
        self._progress = progress.text
        self._refresh_soon()

    def _show_replay_state(self) -> None:
        if self._replay.is_open:
            self._replay.bar.set_presenting(self.is_on)

    def _refresh_soon(self, *_: object) -> None:
        if self.is_on:
            self._soon.start()

    def _refresh(self) -> None:
        if not self.is_on:
            return
        window = self._window
        deck = self._bookmarks.deck
        view = self._shell.tabs.current_name
        self._fit_theme()
        self._bookmarks.stage_layout = self.layout
        bookmark = deck.current if self._problem else self._shown_bookmark()
        caption = bookmark.caption if bookmark else heading(self._shell)
        self.bar.show_caption(self._problem or caption)
        place = ""
        if bookmark and deck.index is not None:
            place = f"{deck.index + 1} / {len(deck.bookmarks)}"
        self.bar.place.setText(self._progress or place)
        with_timing = self.layout != "view"
        with_banner = window.banner.has_error or self._shell.tabs.current_workspace in ABOUT_ONE_RUN
        wanted = (self.layout, with_banner, view, window.size(), self.bar.caption.text())
        if self._arranged != wanted:
            self._arranged = wanted
            self._stage.arrange(with_timing, with_banner)
            self._show_replay_state()
            self.note.place()


def _content(bookmark: Bookmark) -> object:
    """What stays the same when its caption or layout is edited."""
    return bookmark.view, bookmark.current, bookmark.ticked, bookmark.state | {"layout": None}
