"""The main tabs. Each is built when it is first wanted, which keeps start-up quick."""

from collections.abc import Callable

from PySide6.QtWidgets import QTabWidget, QVBoxLayout, QWidget

from clviz.model.errors import InputError, nearest


def view_name(title: str) -> str:
    return "-".join(title.lower().replace("_", " ").split())


class Tabs(QTabWidget):
    def __init__(self) -> None:
        super().__init__(documentMode=True)
        self._order: list[tuple[int, str]] = []
        self._makers: dict[str, Callable[[], QWidget]] = {}
        self._holders: dict[str, QWidget] = {}
        self.built: dict[str, QWidget] = {}
        self.currentChanged.connect(self._build_current)

    @property
    def names(self) -> list[str]:
        return [name for _, name in self._order]

    @property
    def current_name(self) -> str:
        return self.names[self.currentIndex()]

    def add(
        self,
        title: str,
        make: Callable[[], QWidget],
        order: int,
        tip: str = "",
        hidden: bool = False,
    ) -> None:
        """A hidden tab appears when it is first shown."""
        name = view_name(title)
        self._order = sorted([*self._order, (order, name)])
        self._makers[name] = make
        self._holders[name] = QWidget()
        QVBoxLayout(self._holders[name]).setContentsMargins(0, 0, 0, 0)
        index = self.insertTab(self.names.index(name), self._holders[name], title)
        self.setTabToolTip(index, tip)
        self.setTabVisible(index, not hidden)

    def view(self, title: str) -> QWidget:
        name = view_name(title)
        if name not in self._makers:
            raise InputError(f"There is no view called '{title}'. {nearest(name, self.names)}")
        if name not in self.built:
            self.built[name] = self._makers[name]()
            layout = self._holders[name].layout()
            assert layout is not None
            layout.addWidget(self.built[name])
        return self.built[name]

    def show_view(self, title: str) -> QWidget:
        widget = self.view(title)
        index = self.names.index(view_name(title))
        self.setTabVisible(index, True)
        self.setCurrentIndex(index)
        return widget

    def _build_current(self, index: int) -> None:
        if index >= 0:
            self.view(self.names[index])
