"""What a bookmark keeps of a tab, unless the tab speaks for itself with `view_state`."""

from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QTabWidget, QWidget

from clviz.model.bookmark import Bookmark
from clviz.ui.workbench import Workbench


class PagesState:
    """Which of the tab's own pages are in front."""

    def __init__(self, tab: QWidget) -> None:
        self._books = tab.findChildren(QTabWidget)

    def view_state(self) -> dict[str, Any]:
        return {"pages": [book.currentIndex() for book in self._books]}

    def restore_view_state(self, state: Mapping[str, Any]) -> None:
        pages = state.get("pages")
        for book, page in zip(self._books, pages if isinstance(pages, list) else (), strict=False):
            if isinstance(page, int) and 0 <= page < book.count():
                book.setCurrentIndex(page)


def state_keeper(tab: QWidget) -> Any:
    return (
        tab
        if hasattr(tab, "view_state") and hasattr(tab, "restore_view_state")
        else PagesState(tab)
    )


LAYOUTS = {"both": "View and timing", "view": "View alone", "timing": "Timing alone"}
PLOT_VIEWS = ("traces", "heat-map", "difference", "side-by-side")
RUN_VIEWS = (*PLOT_VIEWS, "findings", "diagnosis")  # the views that the verdict banner is about


def usual_layout(view: str) -> str:
    return "both" if view in (*PLOT_VIEWS, "compare") else "view"


def layout_of(bookmark: Bookmark) -> str:
    layout = bookmark.state.get("layout")
    return layout if isinstance(layout, str) and layout in LAYOUTS else usual_layout(bookmark.view)


def heading(bench: Workbench) -> str:
    """A caption for a view that has been given none."""
    tabs = bench.tabs
    run = bench.runs.current
    title = tabs.tabText(tabs.currentIndex())
    if tabs.current_name in ("sweep", "study") and (
        shown := getattr(tabs.view(title), tabs.current_name)
    ):
        return str(shown.title)
    if tabs.current_name == "compare" and (pair := bench.features["compare"].panel.pair):
        return f"{pair[1].title} against {pair[0].title}"
    return (
        f"{title}: {run.title}"
        if run and tabs.current_name in RUN_VIEWS and title != "Side by side"
        else title
    )


def capture(bench: Workbench, caption: str, layout: str) -> Bookmark:
    name = bench.tabs.current_name
    run = bench.runs.current
    banner = bench.window.banner
    state = {key: part.view_state() for key, part in _parts(bench, name).items()}
    state["replay"] = bench.features["replay"].view_state()
    state["banner"] = {"why": banner.why_button.isChecked(), "detail": banner.detail.text()}
    if name == "source" and (editor := bench.source.editor):
        state["source"] = {"file": editor.name, "line": editor.verticalScrollBar().value()}
    return Bookmark(
        caption=caption,
        view=name,
        current=run.key if run else None,
        ticked=tuple(each.key for each in bench.runs.ticked),
        state={**state, "layout": layout},
    )


def missing_from(bench: Workbench, bookmark: Bookmark) -> str:
    """Why a bookmark cannot be shown. Its caption must never stand over some other run."""
    if bookmark.view not in bench.tabs.names:
        return f"This bookmark is of a view called '{bookmark.view[:60]}', which this version of clviz does not have."
    needed = [bookmark.current] if bookmark.current and bookmark.view in RUN_VIEWS else []
    needed += bookmark.ticked[-2:] if bookmark.view == "side-by-side" else ()
    match bookmark.state.get("tab"):
        case {"sweep": str(key)} if key and key not in bench.sweeps:
            return "This bookmark's sweep is no longer open. Open the file that holds it, or delete the bookmark."
        case {"study": str(key)} if key not in bench.studies:
            return "This bookmark's study is no longer open. Open the file that holds it, or delete the bookmark."
        case {"runs": [str(baseline), str(run)]}:
            needed += [baseline, run]
    if not all(map(bench.runs.get, needed)):
        return "This bookmark's run is no longer open. Open the file that holds it, or delete the bookmark."
    return ""


def restore(bench: Workbench, bookmark: Bookmark) -> None:
    """Nothing is run. A file may have been edited, so parts of the state that make no sense are passed over."""
    runs = bench.runs
    replay = bench.features["replay"]
    banner = bench.window.banner

    def part(key: str) -> Mapping[str, Any]:
        found = bookmark.state.get(key)
        return found if isinstance(found, dict) else {}

    replay.close()
    runs.tick_only([key for key in bookmark.ticked if runs.get(key)])
    runs.choose(bookmark.current or "")
    bench.tabs.show_view(bookmark.view)
    banner.show_run(runs.current)
    banner.why_button.setChecked(part("banner").get("why") is True)
    banner.show_detail(
        detail[:1000] if isinstance(detail := part("banner").get("detail"), str) else ""
    )
    bench.outputs.selection.cursor = None
    for key, each in _parts(bench, bookmark.view).items():
        each.restore_view_state(part(key))
    if bookmark.view == "source":
        _restore_source(bench, part("source"))
    replay.restore_view_state(part("replay"))
    if replay.is_open:  # it has chosen a zoom of its own for the timeline
        bench.window.timeline.restore_view_state(part("timeline"))
        replay.seek(replay.position_ns)


def _parts(bench: Workbench, view: str) -> dict[str, Any]:
    parts = {
        "outputs": bench.outputs,
        "timeline": bench.window.timeline,
        "breakdown": bench.window.breakdown,
    }
    return parts | {"tab": state_keeper(bench.tabs.view(view))}


def _restore_source(bench: Workbench, state: Mapping[str, Any]) -> None:
    source = bench.source
    run = bench.runs.current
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

    # The tab follows the kernel in the settings, which may have changed since.
    names = [PurePath(each).name for each in run.program.paths] if run else []
    if not scroll() and run and PurePath(name).name in names and not source.is_modified:
        bench.choices.program_changed.connect(scroll, Qt.ConnectionType.SingleShotConnection)
        with bench.choices.quietly():
            bench.choices.set_spec(run.plan.spec)
