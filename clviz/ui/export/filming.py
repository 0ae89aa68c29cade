"""File > Export > Movie: paints a frame at a time, so that the window stays alive."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from clviz.model.errors import ClvizError
from clviz.ui.export import MOVIES, VIEWS
from clviz.ui.output.views import OutputViews
from clviz.ui.shell.actions import Action, MenuGroup
from clviz.ui.shell.files import Disk
from clviz.ui.shell.services import Shell
from clviz.ui.shell.tabs import ViewName, WorkspaceName
from clviz.ui.theme import current
from clviz.ui.widgets import later

if TYPE_CHECKING:
    from clviz.ui.export.movies import Movie


class Filming:
    """Films the view in front, with its zoom and colours, at the size last chosen for a plot."""

    def __init__(self, shell: Shell, disk: Disk, outputs: OutputViews) -> None:
        self._shell = shell
        self._disk = disk
        self._outputs = outputs
        self.painting = False
        action = Action(
            "export-movie",
            "Movie (.gif, .mp4)...",
            self._ask,
            tip="A replay of this view: its frames, its slices, or the run as it went",
            enabled=lambda: shell.runs.current_has_ended() and not self.painting,
        )
        shell.actions.add(MenuGroup("File/Export", 10), action)

    def _ask(self) -> None:
        from clviz.ui.shell.dialogs import ask_for_path, file_stem

        shell = self._shell
        if run := shell.runs.current:
            stem = file_stem(f"{run.name or run.subject} replay")
            kinds = {suffix: suffix[1:].upper() for suffix in MOVIES}
            if path := ask_for_path(shell.window, shell.settings, "Export", stem, kinds):
                self.film(path)

    def film(self, path: Path) -> None:
        from clviz.ui.export.dialog import remembered_size
        from clviz.ui.export.figures import Subject
        from clviz.ui.export.movies import Movie

        shell = self._shell
        view = shell.tabs.workspaces[WorkspaceName.OUTPUT].current.name
        if shell.tabs.current_workspace == WorkspaceName.TIME:
            view = ViewName.TIMELINE
        runs = [shell.runs.current] if shell.runs.current else []
        if VIEWS[view].takes == "runs":
            runs = list(self._outputs.side_by_side.runs or ())
        subject = Subject(runs, state=self._outputs.view_state())
        try:
            movie = Movie(path, remembered_size(shell.settings))
        except ClvizError as error:
            shell.messages.show_error(error)
            return
        self._paint_next(movie, movie.paint(view, subject, current().name, None))

    def _paint_next(self, movie: Movie, rest: Iterator[float]) -> None:
        messages = self._shell.messages
        name = movie.path.name
        if self._shell.worker.busy:  # painting would disturb what is being measured
            self._go_on(250, movie, rest)
            return
        self.painting = False
        try:
            share = next(rest, None)
        except ClvizError as error:
            messages.show_error(error)
        else:
            if share is None:
                self._disk.submit(
                    f"Writing {name}",
                    movie.write,
                    lambda what: messages.say(f"Wrote {name}: {what}."),
                )
            else:
                messages.say(f"Drawing {name}: {share:.0%}")
                self._go_on(0, movie, rest)
        self._shell.actions.refresh()

    def _go_on(self, delay_ms: int, movie: Movie, rest: Iterator[float]) -> None:
        self.painting = True
        later(delay_ms, self._shell.window, lambda: self._paint_next(movie, rest))
