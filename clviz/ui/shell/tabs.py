"""The five workspaces, and the views in each. A view is built when first wanted."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from enum import StrEnum
from typing import Any, Generic, Protocol, TypeVar

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import (
    QComboBox,
    QHBoxLayout,
    QListView,
    QSizePolicy,
    QTabBar,
    QVBoxLayout,
    QWidget,
)

from clviz.model.errors import InputError, nearest
from clviz.ui.widgets import column, having

Panel = TypeVar("Panel", bound=QWidget, covariant=True)
CHOOSER_GAP_PX = 40


class WorkspaceName(StrEnum):
    """The workspaces, from left to right. Each answers one question."""

    OUTPUT = "output"
    TIME = "time"
    PROBLEMS = "problems"
    CODE = "code"
    TUNE = "tune"

    @property
    def label(self) -> str:
        return self.capitalize()


QUESTIONS = {
    WorkspaceName.OUTPUT: "What came out?",
    WorkspaceName.TIME: "Where did the time go?",
    WorkspaceName.PROBLEMS: "Is it right?",
    WorkspaceName.CODE: "Why? The source and its launch",
    WorkspaceName.TUNE: "What is better?",
}


class ViewName(StrEnum):
    """The views, in the order of their choosers. Bookmarks store these, and `--view` takes them."""

    TRACES = "traces"
    HEAT_MAP = "heat-map"
    PICTURE = "picture"
    RASTER = "raster"
    DIFFERENCE = "difference"
    SIDE_BY_SIDE = "side-by-side"
    PRINTED = "printed"
    BREAKDOWN = "breakdown"
    TIMELINE = "timeline"
    DIAGNOSIS = "diagnosis"
    FINDINGS = "findings"
    CHECK = "check"
    SOURCE = "source"
    INSPECT = "inspect"
    LAUNCH = "launch"
    HOST_CODE = "host-code"
    KERNELS = "kernels"
    SWEEP = "sweep"
    COMPARE = "compare"
    STUDY = "study"

    @property
    def label(self) -> str:
        return self.replace("-", " ").capitalize()


class Restorable(Protocol):
    """Something whose state a bookmark keeps, as JSON. What comes back may have been edited."""

    def view_state(self) -> dict[str, Any]: ...

    def restore_view_state(self, state: Mapping[str, Any]) -> None: ...


@dataclass(eq=False)
class Tab(Generic[Panel]):
    """A view, with all that the rest of the window needs to know of it."""

    workspace: WorkspaceName
    name: ViewName
    make: Callable[[], Panel]
    _: KW_ONLY
    tip: str
    label: str = ""  # by default, its name's
    # Other names that lead here, each with what to do once the view is in front.
    also: Mapping[ViewName, Callable[[], object]] = field(default_factory=dict)
    # What a bookmark keeps of it. By default, which of its pages are in front.
    state: Callable[[], Restorable] | None = None
    # What it shows just now, as a caption. By default, its label.
    heading: Callable[[], str] = lambda: ""
    # Whether a talk with no bookmarks stops here. By default, whenever there is a run.
    worth_showing: Callable[[], object] | None = None
    # Turns that many of its own pages, or returns False at either end.
    turn: Callable[[int], bool] = lambda by: False

    def __post_init__(self) -> None:
        self.label = self.label or self.name.label
        self.is_built = False
        self.is_offered = True
        self.holder = ViewHolder(self.label)

    @functools.cached_property
    def panel(self) -> Panel:
        panel = self.make()
        self.holder.column.addWidget(panel)
        self.is_built = True
        return panel


class ViewHolder(QWidget):
    """Keeps a view's place until the view is built. Exported plots take its title."""

    def __init__(self, title: str) -> None:
        super().__init__()
        self.title = title
        self.column = QVBoxLayout(self)
        self.column.setContentsMargins(0, 0, 0, 0)


class ViewStack(QWidget):
    """Unlike Qt's stack, it asks only for the room that the widget in front needs."""

    def __init__(self) -> None:
        super().__init__()
        self._front: QWidget | None = None
        self._column = QVBoxLayout(self)
        self._column.setContentsMargins(0, 0, 0, 0)

    def add(self, widget: QWidget) -> None:
        self._column.addWidget(widget)
        widget.hide()

    def bring_up(self, widget: QWidget) -> None:
        if widget is self._front:
            return
        if self._front:
            self._front.hide()
        self._front = widget
        widget.show()


class Workspace:
    """The views that answer one question. It remembers which of them was in front."""

    def __init__(self, name: WorkspaceName) -> None:
        self.name = name
        self.views: list[Tab[QWidget]] = []
        self.chooser = having(
            QTabBar(drawBase=False, expanding=False, usesScrollButtons=False),
            objectName="chooser",
            accessibleName=f"Views of {name.label}",
        )
        self.short_chooser = having(QComboBox(), accessibleName=f"Views of {name.label}")
        self.short_chooser.activated.connect(self.chooser.setCurrentIndex)
        self.cover: QWidget | None = None
        self.is_covered = False
        self.footer, self.footer_layout = column()  # under whichever of its views is in front

    @property
    def current(self) -> Tab[QWidget]:
        return self.views[self.chooser.currentIndex()]

    def add(self, tab: Tab[QWidget]) -> None:
        self.views.append(tab)
        self.views.sort(key=lambda each: list(ViewName).index(each.name))
        with QSignalBlocker(self.chooser):
            index = self.chooser.insertTab(self.views.index(tab), tab.label)
            self.chooser.setTabToolTip(index, tab.tip)
            self.chooser.setCurrentIndex(0)
        self.short_chooser.insertItem(index, tab.label)


class Tabs(QWidget):
    """Shows one view at a time. Parts ask for a view by name, and know nothing of the layout."""

    view_changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.workspaces = {name: Workspace(name) for name in WorkspaceName}
        self.bar = having(
            QTabBar(drawBase=False, expanding=False, usesScrollButtons=False),
            objectName="workspaces",
            accessibleName="Workspaces",
        )
        self.row = having(QWidget(), objectName="workspace-row")
        self.row.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self._stack = ViewStack()
        self._shown: Tab[QWidget] | None = None
        row = QHBoxLayout(self.row)
        row.setContentsMargins(0, 0, 8, 0)
        row.addWidget(self.bar)
        row.addStretch()
        layout = having(QVBoxLayout(self), spacing=0)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.row)
        layout.addWidget(self._stack, 1)
        for number, (name, workspace) in enumerate(self.workspaces.items(), 1):
            self.bar.setTabToolTip(
                self.bar.addTab(name.label), f"{QUESTIONS[name]} (Ctrl+{number})"
            )
            row.addWidget(workspace.chooser, 0, Qt.AlignmentFlag.AlignVCenter)
            row.addWidget(workspace.short_chooser)
            layout.addWidget(workspace.footer)
            workspace.chooser.currentChanged.connect(self._show_chosen)
        self.bar.currentChanged.connect(self._show_chosen)

    @property
    def all(self) -> list[Tab[QWidget]]:
        return [tab for workspace in self.workspaces.values() for tab in workspace.views]

    @property
    def names(self) -> list[ViewName]:
        """Every name that leads to a view."""
        return [name for tab in self.all for name in (tab.name, *tab.also)]

    @property
    def current_workspace(self) -> WorkspaceName:
        return list(WorkspaceName)[self.bar.currentIndex()]

    @property
    def current(self) -> Tab[QWidget]:
        return self.workspaces[self.current_workspace].current

    @property
    def current_name(self) -> ViewName:
        return self.current.name

    def add(self, tab: Tab[QWidget]) -> None:
        self.workspaces[tab.workspace].add(tab)
        self._stack.add(tab.holder)

    def add_footer(self, name: WorkspaceName, widget: QWidget) -> None:
        self.workspaces[name].footer_layout.addWidget(widget)

    def set_cover(self, name: WorkspaceName, cover: QWidget) -> None:
        """Something that can stand in for all of a workspace's views."""
        self.workspaces[name].cover = cover
        self._stack.add(cover)

    def cover(self, name: WorkspaceName, is_covered: bool) -> None:
        workspace = self.workspaces[name]
        if self._shown is None or workspace.is_covered != is_covered:
            workspace.is_covered = is_covered
            self._show_chosen()

    def offer(self, name: ViewName, is_offered: bool) -> None:
        """For a view that only some runs have. Asking for it by name still shows it."""
        tab = self.named(name)
        workspace = self.workspaces[tab.workspace]
        index = workspace.views.index(tab)
        tab.is_offered = is_offered
        if not is_offered and workspace.current is tab:
            workspace.chooser.setCurrentIndex(0)
        workspace.chooser.setTabVisible(index, is_offered)
        entries = workspace.short_chooser.view()
        assert isinstance(entries, QListView)
        entries.setRowHidden(index, not is_offered)
        self._show_chooser()

    def put_in_front(self, name: ViewName) -> None:
        """Of its own workspace, whether or not that is the one in view."""
        tab = self.named(name)
        workspace = self.workspaces[tab.workspace]
        workspace.chooser.setCurrentIndex(workspace.views.index(tab))

    def set_count(self, name: WorkspaceName, count: int) -> None:
        """Such as "Problems (2)". None are not mentioned."""
        text = f"{name.label} ({count:,})" if count else name.label
        self.bar.setTabText(list(WorkspaceName).index(name), text)
        self._show_chooser()

    def named(self, name: str) -> Tab[QWidget]:
        """By a name as a user may have typed it. A workspace's means the view in front there."""
        wanted = _as_name(name)
        if wanted in self.workspaces:
            return self.workspaces[WorkspaceName(wanted)].current
        for tab in self.all:
            if wanted == tab.name or wanted in tab.also:
                return tab
        known = [*WorkspaceName, *self.names]
        raise InputError(f"There is no view called '{name}'. {nearest(wanted, known)}")

    def view(self, name: str) -> QWidget:
        return self.named(name).panel

    def show_view(self, name: str) -> QWidget:
        tab = self.named(name)
        workspace = self.workspaces[tab.workspace]
        if not tab.is_offered:
            self.offer(tab.name, True)
        with QSignalBlocker(self.bar), QSignalBlocker(workspace.chooser):
            self.bar.setCurrentIndex(list(WorkspaceName).index(tab.workspace))
            workspace.chooser.setCurrentIndex(workspace.views.index(tab))
        self._show_chosen()
        for other, arrive in tab.also.items():
            if other == _as_name(name):
                arrive()
        return tab.panel

    def step(self, by: int) -> None:
        views = [tab for tab in self.all if tab.is_offered or tab is self.current]
        self.show_view(views[(views.index(self.current) + by) % len(views)].name)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._show_chooser()

    def _show_chosen(self) -> None:
        tab = self.current
        workspace = self.workspaces[tab.workspace]
        focused = self.window().focusWidget()
        if workspace.cover and workspace.is_covered:
            self._stack.bring_up(workspace.cover)
        else:
            self.view(tab.name)
            self._stack.bring_up(tab.holder)
        self._show_chooser()
        if focused and self.isAncestorOf(focused) and not focused.isVisibleTo(self):
            self.bar.setFocus()  # or Qt would pass it on to the settings
        if tab is not self._shown:
            self._shown = tab
            for each in self.workspaces.values():
                each.footer.setVisible(each is workspace)
            self.view_changed.emit()

    def _show_chooser(self) -> None:
        """Where it would crowd the workspaces' names, it becomes a drop-down list."""
        room_px = self.width() - self.bar.sizeHint().width() - CHOOSER_GAP_PX
        for name, workspace in self.workspaces.items():
            has_choice = len(workspace.views) > 1 and not workspace.is_covered
            wanted = has_choice and name == self.current_workspace
            fits = wanted and workspace.chooser.sizeHint().width() <= room_px
            workspace.chooser.setVisible(fits)
            workspace.short_chooser.setVisible(wanted and not fits)
            workspace.short_chooser.setCurrentIndex(workspace.chooser.currentIndex())


def _as_name(typed: str) -> str:
    return "-".join(typed.lower().replace("_", " ").split())
