"""Presentation mode: full screen, large type, no controls, and keys that suit a clicker."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, QObject, Qt, QTimer
from PySide6.QtWidgets import QToolButton

from clviz.model.bookmark import Bookmark
from clviz.model.units import count
from clviz.runs.progress import Progress
from clviz.ui.present.overlays import Blank, CaptionBar, Note
from clviz.ui.present.stage import Stage
from clviz.ui.present.tour import step_view
from clviz.ui.present.view_states import LAYOUTS, RUN_VIEWS, heading, layout_of, usual_layout
from clviz.ui.shell.actions import Action
from clviz.ui.theme import Theme, current, fit_projector
from clviz.ui.workbench import Workbench

ORDER = 5  # before the layout is remembered on closing, so that a talk's layout never is
KEYS = (
    "Space replay · [ ] speed · T timing panels · L run live · B blank · H these keys · Esc leave"
)


class Presentation(QObject):
    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        self._bench = bench
        self._window = bench.window
        self._stage = Stage(bench.window, lambda: bench.features["room"].follow_tab())
        self.bar = CaptionBar()
        self.note = Note(bench.window)
        self.blank = Blank(bench.window)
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
        bench.closed.connect(self.leave)
        bench.theme_changed.connect(self._theme_changed)
        bench.tabs.currentChanged.connect(self._view_changed)
        bench.worker.progressed.connect(self._show_progress)
        bench.worker.busy_changed.connect(self._busy_changed)
        for changed in (bench.runs.changed, bench.worker.failed, bench.runner.failed):
            changed.connect(self._refresh_soon)
        self._add_actions()
        bench.features["bookmarks"].shown.connect(self.show_bookmark)
        bench.features["replay"].opened.connect(self.replay_opened)

    @property
    def is_on(self) -> bool:
        return self._stage.is_up

    def toggle(self) -> None:
        if self.is_on:
            self.leave()
        else:
            self.enter()

    def enter(self) -> None:
        bench = self._bench
        bookmarks = self._bench.features["bookmarks"]
        self._theme_before = current().name
        bench.features["room"].give_back()  # so that the layout to come back to is the user's own
        self._stage.put_up()
        self._fit_theme()
        self.bar.show()
        self._problem = ""
        self._arranged = None
        on_bookmark = self._on_bookmark()
        self.layout = (
            layout_of(bookmarks.deck.current)
            if on_bookmark
            else usual_layout(bench.tabs.current_name)
        )
        self._refresh()
        self.bar.setFocus()
        bench.actions.refresh()
        if not on_bookmark:
            self._say_keys()

    def leave(self) -> None:
        if not self.is_on:
            return
        for widget in (self.bar, self.note, self.blank):
            widget.hide()
        self._bench.features["bookmarks"].stage_layout = None
        self._bench.set_theme(self._theme_before)
        self._stage.take_down()
        self._show_replay_state()
        self._bench.actions.refresh()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            QTimer.singleShot(0, self, self._stage.resized)
            self._refresh_soon()
        elif event.type() == QEvent.Type.WindowStateChange and self.is_on:
            QTimer.singleShot(0, self, self._follow_window_manager)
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
        bench = self._bench

        def on_stage(name: str, do: Callable[[], object], *keys: str) -> Action:
            def act() -> None:
                if self.blank.isVisible() and name != "blank":
                    self.blank.hide()
                    return
                bench.say("")
                do()
                if (
                    said := self._window.status.text()
                ) and not bench.worker.busy:  # the status bar is out of sight
                    self.note.say(said * (said != self._problem))

            return Action(f"present-{name}", "", name, act, keys, enabled=lambda: self.is_on)

        tip = "Full screen, with large type and no controls"
        bench.actions.add(
            Action(
                "present",
                "View",
                "Present",
                self.toggle,
                ("F11",),
                tip,
                60,
                checked=lambda: self.is_on,
            ),
            # While a job runs, Esc is Stop. Two live shortcuts on one key would cancel each other.
            Action(
                "leave",
                "",
                "leave",
                self.leave,
                ("Esc",),
                enabled=lambda: self.is_on and not bench.worker.busy,
            ),
            on_stage("next", lambda: self._step(1), "Right", "Down", "PgDown"),
            on_stage("previous", lambda: self._step(-1), "Left", "Up", "PgUp", "Backspace"),
            on_stage("first", lambda: self._jump(0), "Home"),
            on_stage("last", lambda: self._jump(-1), "End"),
            on_stage("replay", lambda: bench.actions.trigger("replay"), "Space"),
            on_stage(
                "live",
                lambda: bench.actions.trigger("run-again" if bench.runs.current else "run"),
                "L",
            ),
            on_stage("layout", self._next_layout, "T"),
            on_stage("blank", self.blank.toggle, "B", "."),
            on_stage("keys", self._say_keys, "H", "?"),
        )

    def _step(self, by: int) -> None:
        if self._bench.features["bookmarks"].deck.bookmarks:
            self._bench.features["bookmarks"].step(by)
        else:
            step_view(self._bench, by)
            self.bar.setFocus()

    def _jump(self, index: int) -> None:
        bookmarks = self._bench.features["bookmarks"]
        if bookmarks.deck.bookmarks:
            bookmarks.go(index % len(bookmarks.deck.bookmarks))

    def _next_layout(self) -> None:
        names = list(LAYOUTS)
        self.layout = names[(names.index(self.layout) + 1) % len(names)]
        self._refresh()

    def _say_keys(self) -> None:
        total = len(self._bench.features["bookmarks"].deck.bookmarks)
        self.note.say(f"← → {count(total, 'bookmark') if total else 'views'} · {KEYS}")

    def _fit_theme(self) -> None:
        screen = self._window.screen().size()
        if fit_projector(screen.width(), screen.height()) or current().name != "projector":
            self._bench.set_theme("projector")

    def _theme_changed(self, theme: Theme) -> None:
        self.bar.set_theme(theme)
        if (
            self.is_on and theme.name != "projector"
        ):  # chosen during the talk, it takes effect afterwards
            self._theme_before = theme.name
            self._refresh_soon()

    def _follow_window_manager(self) -> None:
        if not self._window.isFullScreen():
            self.leave()

    def _on_bookmark(self) -> bool:
        """Whether the window still shows the bookmark's view and run, so that its caption is still true."""
        bookmark = self._bench.features["bookmarks"].deck.current
        run = self._bench.runs.current
        if (
            bookmark is None
            or _content(bookmark) != self._shown_state
            or bookmark.view != self._bench.tabs.current_name
        ):
            return False
        return bookmark.view not in RUN_VIEWS or bookmark.current == (run.key if run else None)

    def _view_changed(self) -> None:
        self.layout = usual_layout(self._bench.tabs.current_name)
        self._problem = ""
        self._refresh_soon()

    def _busy_changed(self, busy: bool) -> None:
        self._progress = "Starting" * busy
        self._problem = ""
        self._refresh_soon()

    def _show_progress(self, progress: Progress) -> None:
        self._progress = progress.text
        self._refresh_soon()

    def _show_replay_state(self) -> None:
        if (replay := self._bench.features["replay"]).is_open:
            replay.bar.set_presenting(self.is_on)

    def _refresh_soon(self, *_: object) -> None:
        self._soon.start()

    def _refresh(self) -> None:
        if not self.is_on:
            return
        bench = self._bench
        window = self._window
        bookmarks = self._bench.features["bookmarks"]
        deck = bookmarks.deck
        view = bench.tabs.current_name
        self._fit_theme()
        bookmarks.stage_layout = self.layout
        bookmark = deck.current if self._problem or self._on_bookmark() else None
        self.bar.show_caption(self._problem or (bookmark.caption if bookmark else heading(bench)))
        place = f"{deck.index + 1} / {len(deck.bookmarks)}" if bookmark else ""
        self.bar.place.setText(self._progress or place)
        has_error = window.banner.has_error
        shown = (
            self.layout != "timing",
            self.layout != "view",
            has_error or view in RUN_VIEWS or self.layout != "view",
        )
        if self._arranged != (wanted := (shown, view, window.size(), self.bar.caption.text())):
            self._arranged = wanted
            self._stage.arrange(*shown)
            self._show_replay_state()
            self.note.place()


def _content(bookmark: Bookmark) -> object:
    """What stays the same when its caption or layout is edited."""
    return bookmark.view, bookmark.current, bookmark.ticked, bookmark.state | {"layout": None}


def install(bench: Workbench) -> Presentation:
    return Presentation(bench)
