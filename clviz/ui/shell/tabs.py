"""The views in the middle of the window. Each is built when first wanted, for a quick start."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass
from enum import StrEnum
from typing import Any, Generic, Protocol, TypeVar

from PySide6.QtWidgets import QTabWidget, QVBoxLayout, QWidget

from clviz.model.errors import InputError, nearest

Panel = TypeVar("Panel", bound=QWidget, covariant=True)


class ViewName(StrEnum):
    """The views, from left to right. Bookmarks store these names, and `--view` takes them."""

    TRACES = "traces"
    HEAT_MAP = "heat-map"
    DIFFERENCE = "difference"
    SIDE_BY_SIDE = "side-by-side"
    FINDINGS = "findings"
    DIAGNOSIS = "diagnosis"
    SOURCE = "source"
    LAUNCH = "launch"
    CHECK = "check"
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

    name: ViewName
    make: Callable[[], Panel]
    _: KW_ONLY
    tip: str
    # Its chart is not about a single run, so it borrows the room of the timing docks.
    wants_room: bool = False
    # What a bookmark keeps of it. By default, which of its pages are in front.
    state: Callable[[], Restorable] | None = None
    # What it shows just now, as a caption. By default, its label.
    heading: Callable[[], str] = lambda: ""
    # Whether a talk with no bookmarks stops here. By default, whenever there is a run.
    worth_showing: Callable[[], object] | None = None
    # Turns that many of its own pages, or returns False at either end.
    turn: Callable[[int], bool] = lambda by: False

    def __post_init__(self) -> None:
        self.is_built = False
        self.holder = QWidget()
        self._column = QVBoxLayout(self.holder)
        self._column.setContentsMargins(0, 0, 0, 0)

    @functools.cached_property
    def panel(self) -> Panel:
        panel = self.make()
        self._column.addWidget(panel)
        self.is_built = True
        return panel


class Tabs(QTabWidget):
    """Shows one view at a time. Parts ask for a view by name, and know nothing of the layout."""

    def __init__(self) -> None:
        super().__init__(documentMode=True)
        self.all: list[Tab[QWidget]] = []
        self.currentChanged.connect(self._build_current)

    @property
    def names(self) -> list[ViewName]:
        return [tab.name for tab in self.all]

    @property
    def current(self) -> Tab[QWidget]:
        return self.all[self.currentIndex()]

    @property
    def current_name(self) -> ViewName:
        return self.current.name

    def add(self, tab: Tab[QWidget]) -> None:
        self.all.append(tab)
        self.all.sort(key=lambda each: list(ViewName).index(each.name))
        index = self.insertTab(self.all.index(tab), tab.holder, tab.name.label)
        self.setTabToolTip(index, tab.tip)

    def named(self, name: str) -> Tab[QWidget]:
        """By its name or its label, as a user may have typed it."""
        wanted = "-".join(name.lower().replace("_", " ").split())
        for tab in self.all:
            if tab.name == wanted:
                return tab
        raise InputError(f"There is no view called '{name}'. {nearest(wanted, self.names)}")

    def view(self, name: str) -> QWidget:
        return self.named(name).panel

    def show_view(self, name: str) -> QWidget:
        panel = self.view(name)
        self.setCurrentWidget(self.named(name).holder)
        return panel

    def step(self, by: int) -> None:
        self.setCurrentIndex((self.currentIndex() + by) % self.count())

    def _build_current(self, index: int) -> None:
        if index >= 0:
            self.view(self.all[index].name)
