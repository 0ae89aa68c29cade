"""The device inspector: what each driver reports, side by side."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QAbstractItemView,
    QDialog,
    QDialogButtonBox,
    QHeaderView,
    QTableWidget,
    QTableWidgetItem,
    QVBoxLayout,
    QWidget,
)

from clviz.model.device import Device
from clviz.model.units import size
from clviz.ui.widgets import having

ROWS: dict[str, Callable[[Device], object]] = {
    "Name": lambda d: d.name,
    "Vendor": lambda d: d.vendor,
    "Driver": lambda d: d.driver if d.driver.startswith(d.platform) else f"{d.platform} {d.driver}",
    "Version": lambda d: d.version,
    "Compute units": lambda d: f"{d.compute_units:,} at {d.clock_mhz:,} MHz",
    "Largest work-group": lambda d: (
        f"{d.max_work_group:,} ({' x '.join(map(str, d.max_work_items))})"
    ),
    "Float vector width": lambda d: d.float_lanes,
    "Global memory": lambda d: (
        size(d.global_bytes) + ", shared with the host" * d.shares_host_memory
    ),
    "Largest buffer": lambda d: size(d.max_alloc_bytes),
    "Cache": lambda d: size(d.cache_bytes),
    "Local memory": lambda d: size(d.local_bytes),
    "Constant memory": lambda d: size(d.constant_bytes),
    "Largest image": lambda d: " x ".join(map(str, d.max_image)) if d.max_image else "no images",
    "Timer resolution": lambda d: f"{d.timer_resolution_ns:,} ns",
    "Extensions": lambda d: "\n".join(d.extensions),
}


class DeviceInspector(QDialog):
    def __init__(self, devices: Sequence[Device], parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Device details")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.table = having(
            QTableWidget(len(ROWS), 1 + len(devices)), showGrid=False, alternatingRowColors=True
        )
        self.table.setAccessibleName("Device details")
        self.table.setHorizontalHeaderLabels(["", *(device.label for device in devices)])
        self.table.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
        self.table.setVerticalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        self.table.setTabKeyNavigation(False)
        self.table.verticalHeader().hide()
        header = self.table.horizontalHeader()
        header.setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.ResizeToContents)
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        header.setHighlightSections(False)
        header.sectionResized.connect(self.table.resizeRowsToContents)
        for row, (title, describe) in enumerate(ROWS.items()):
            for column, text in enumerate((title, *map(describe, devices))):
                cell = QTableWidgetItem(str(text))
                cell.setTextAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignTop)
                if column == 0:
                    cell.setForeground(self.palette().placeholderText())
                self.table.setItem(row, column, cell)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
        buttons.rejected.connect(self.reject)
        layout = QVBoxLayout(self)
        layout.addWidget(self.table)
        layout.addWidget(buttons)
        self.resize(min(1100, 180 + 340 * len(devices)), 600)
