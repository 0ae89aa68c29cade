"""What a bookmark keeps of the window, and putting the window back that way."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QTabWidget, QWidget

from clviz.model.bookmark import Bookmark
from clviz.model.run import Run
from clviz.ui.code.source import SourcePanel
from clviz.ui.output.views import OutputViews
from clviz.ui.present.replay.replaying import Replay
from clviz.ui.shell.document import Document
from clviz.ui.shell.services import Shell
from clviz.ui.shell.tabs import Restorable, ViewName, WorkspaceName
from clviz.ui.time.views import TimeViews

LAYOUTS = {"both": "With the time bar", "view": "Picture alone"}
# The workspaces that the verdict banner is about.
ABOUT_ONE_RUN = (WorkspaceName.OUTPUT, WorkspaceName.TIME, WorkspaceName.PROBLEMS)
LONGEST_DETAIL = 1000


def view_of(bookmark: Bookmark) -> str:
    """Release 0.1.0 could hide a view and leave only the timing under it."""
    if bookmark.state.get("layout") == "timing":
        return ViewName.BREAKDOWN
    return bookmark.view


def layout_of(bookmark: Bookmark) -> str:
    layout = bookmark.state.get("layout")
    return layout if isinstance(layout, str) and layout in LAYOUTS else "both"


def heading(shell: Shell) -> str:
    """A caption for a view that has been given none."""
    tab = shell.tabs.current
    run = shell.runs.current
    if own := tab.heading():
        return own
    if run and tab.workspace in ABOUT_ONE_RUN:
        return f"{tab.label}: {run.title}"
    return tab.label


def _part(bookmark: Bookmark, key: str) -> Mapping[str, Any]:
    found = bookmark.state.get(key)
    return found if isinstance(found, dict) else {}


def _gone(what: str) -> str:
    return (
        f"This bookmark's {what} is no longer open. "
        "Open the file that holds it, or delete the bookmark."
    )


class PagesState:
    """Which of a tab's own pages are in front."""

    def __init__(self, tab: QWidget) -> None:
        self._books = tab.findChildren(QTabWidget)

    def view_state(self) -> dict[str, Any]:
        return {"pages": [book.currentIndex() for book in self._books]}

    def restore_view_state(self, state: Mapping[str, Any]) -> None:
        pages = state.get("pages")
        if not isinstance(pages, list):
            return
        for book, page in zip(self._books, pages, strict=False):
            if isinstance(page, int) and 0 <= page < book.count():
                book.setCurrentIndex(page)


@dataclass(frozen=True)
class ViewStates:
    """The parts of the window whose state a bookmark keeps."""

    shell: Shell
    document: Document
    outputs: OutputViews
    timing: TimeViews
    source: SourcePanel
    replay: Replay

    def capture(self, caption: str, layout: str) -> Bookmark:
        view = self.shell.tabs.current_name
        runs = self.shell.runs
        banner = self.shell.window.banner
        state = {key: part.view_state() for key, part in self._parts(view).items()}
        state["replay"] = self.replay.view_state()
        state["banner"] = {"detail": banner.detail.text()}
        if view == ViewName.SOURCE and (editor := self.source.editor):
            state["source"] = {"file": editor.name, "line": editor.verticalScrollBar().value()}
        return Bookmark(
            caption=caption,
            view=view.value,
            current=runs.current.key if runs.current else None,
            ticked=tuple(run.key for run in runs.ticked),
            state={**state, "layout": layout},
        )

    def missing_from(self, bookmark: Bookmark) -> str:
        """Why a bookmark cannot be shown. Its caption must never stand over some other run."""
        if bookmark.view not in self.shell.tabs.names:
            return (
                f"This bookmark is of a view called '{bookmark.view[:60]}', "
                "which this version of clviz does not have."
            )
        needed: list[str] = []
        if bookmark.current and self.shell.tabs.named(bookmark.view).workspace in ABOUT_ONE_RUN:
            needed.append(bookmark.current)
        if bookmark.view == ViewName.SIDE_BY_SIDE:
            needed += bookmark.ticked[-2:]
        match bookmark.state.get("tab"):
            case {"sweep": str(key)} if key and key not in self.document.sweeps:
                return _gone("sweep")
            case {"study": str(key)} if key not in self.document.studies:
                return _gone("study")
            case {"runs": [str(baseline), str(run)]}:
                needed += [baseline, run]
        if not all(map(self.shell.runs.get, needed)):
            return _gone("run")
        return ""

    def restore(self, bookmark: Bookmark) -> None:
        """Nothing is run. A file may have been edited, so what makes no sense is passed over."""
        runs = self.shell.runs
        self.replay.close()
        runs.tick_only([key for key in bookmark.ticked if runs.get(key)])
        runs.choose(bookmark.current or "")
        self.shell.tabs.show_view(view_of(bookmark))
        self._restore_banner(_part(bookmark, "banner"))
        self.outputs.selection.cursor = None
        for key, part in self._parts(bookmark.view).items():
            part.restore_view_state(_part(bookmark, key))
        if bookmark.view == ViewName.SOURCE:
            self._restore_source(_part(bookmark, "source"))
        self.replay.restore_view_state(_part(bookmark, "replay"))
        if self.replay.is_open:  # it has chosen a zoom of its own for the timeline
            self.timing.timeline.restore_view_state(_part(bookmark, "timeline"))
            self.replay.seek(self.replay.position_ns)

    def _parts(self, view: str) -> dict[str, Restorable]:
        tab = self.shell.tabs.named(view)
        return {
            "outputs": self.outputs,
            "timeline": self.timing.timeline,
            "breakdown": self.timing.breakdown,
            "tab": tab.state() if tab.state else PagesState(tab.panel),
        }

    def _restore_banner(self, state: Mapping[str, Any]) -> None:
        banner = self.shell.window.banner
        detail = state.get("detail")
        banner.dismiss()
        banner.show_detail(detail[:LONGEST_DETAIL] if isinstance(detail, str) else "")

    def _restore_source(self, state: Mapping[str, Any]) -> None:
        source = self.source
        choices = self.shell.choices
        run = self.shell.runs.current
        name = state.get("file")
        line = state.get("line")
        if not isinstance(name, str) or not isinstance(line, int):
            return

        def scroll() -> bool:
            if (editor := source.pages.named(name)) is None:
                return False
            source.chooser.setCurrentIndex(source.pages.editors.index(editor))
            editor.verticalScrollBar().setValue(min(max(line, 0), editor.blockCount()))
            return True

        if scroll() or not isinstance(run, Run) or source.is_modified:
            return
        # Selecting the run has loaded its settings, and its kernel's files are being read.
        if PurePath(name).name in [PurePath(each).name for each in run.program.paths]:
            choices.program_changed.connect(scroll, Qt.ConnectionType.SingleShotConnection)
