"""The sizes that a study projects to, as the user types them."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QHBoxLayout, QLineEdit, QWidget

from clviz.model.study_file import Projected
from clviz.ui.widgets import label


class SizesForm(QWidget):
    edited = Signal(str, str)  # the data size and the device's memory

    def __init__(self) -> None:
        super().__init__()
        self.data, self.memory = QLineEdit(maxLength=30), QLineEdit(maxLength=30)
        self.problem = label(wrap=True)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(12, 4, 12, 4)
        for widget in (label("Project to"), self.data, label("of data, on a device with"), self.memory):
            layout.addWidget(widget)
        layout.addWidget(self.problem, 1)
        for box, name in ((self.data, "Data size"), (self.memory, "Device memory")):
            box.setAccessibleName(name)
            box.setMaximumWidth(self.fontMetrics().height() * 6)
            box.textEdited.connect(self._tell)

    def show_sizes(self, sizes: Projected) -> None:
        for box, text in ((self.data, sizes.data), (self.memory, sizes.device_memory)):
            if box.text() != text:
                box.setText(text)
        self.problem.clear()

    def _tell(self) -> None:
        self.edited.emit(self.data.text(), self.memory.text())
