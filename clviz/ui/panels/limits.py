"""The table of a device's measured limits."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem, QVBoxLayout, QWidget

from clviz.analysis.limits_table import disturbance, limit_rows, provenance
from clviz.model.limits import DeviceLimits
from clviz.ui.widgets import inset, label, tip

EMPTY = "Press Measure limits. It takes a few seconds, once for each device and driver."


class LimitsTable(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.tree = QTreeWidget()
        self.tree.setRootIsDecorated(False)
        self.tree.setAccessibleName("Device limits")
        self.tree.setHeaderLabels(["", "Limit", "Measured"])
        self.tree.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.note = label(EMPTY, wrap=True, muted=True)
        inset(self.note, 6, 2)
        self._limits: DeviceLimits | None = None
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(self.tree, 1)
        layout.addWidget(self.note)
        self._fill()

    def show_limits(self, limits: DeviceLimits | None) -> None:
        if limits != self._limits:
            self._limits = limits
            self._fill()

    def _fill(self) -> None:
        limits, section = self._limits, ""
        self.tree.clear()
        self.tree.setVisible(limits is not None)
        self.note.setAlignment(Qt.AlignmentFlag.AlignLeft if limits else Qt.AlignmentFlag.AlignCenter)
        self.note.setText(f"{limits.device_label}. {provenance(limits)} {disturbance(limits)}" if limits else EMPTY)
        for row in limit_rows(limits) if limits else ():
            item = QTreeWidgetItem([f"{row.section}  " if row.section != section else "", f"{row.name}  ", row.value])
            section = row.section
            for column in range(3):
                item.setToolTip(column, tip(row.meaning))
            self.tree.addTopLevelItem(item)
