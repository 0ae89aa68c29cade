"""A drop-down list for what a chart shows."""

from collections.abc import Mapping

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox


class Chooser(QComboBox):
    """Shows labels and answers with keys. It hides while there is nothing to choose."""

    chosen = Signal(object)

    def __init__(self, name: str, least: int = 2) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setToolTip(name)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.setMaximumWidth(200)
        self._least = least
        self._labels: dict[str, str] = {}
        self.activated.connect(lambda index: self.chosen.emit(list(self._labels)[index]))

    def offer(self, labels: Mapping[str, str], key: str) -> None:
        if list(labels.items()) != list(self._labels.items()):
            self._labels = dict(labels)
            self.clear()
            self.addItems(list(labels.values()))
        if key in labels and not self.view().isVisible():
            self.setCurrentIndex(list(labels).index(key))
        self.setVisible(len(labels) >= self._least)
