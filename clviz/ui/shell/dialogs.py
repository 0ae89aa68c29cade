"""The shell's dialogs: where to write a file, names and notes, and the details of devices."""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QAbstractItemView,
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QHeaderView,
    QLineEdit,
    QPlainTextEdit,
    QTableWidget,
    QTableWidgetItem,
    QVBoxLayout,
    QWidget,
)

from clviz.model.device import Device
from clviz.model.units import size
from clviz.ui.shell.settings import Settings
from clviz.ui.widgets import form, having, label


def file_stem(text: str) -> str:
    return re.sub(r"\W+", "-", text).strip("-")[:60] or "clviz"


def ask_for_path(
    parent: QWidget, settings: Settings, title: str, stem: str, kinds: Mapping[str, str]
) -> Path | None:
    """`kinds` gives a name for each suffix. The answer always ends in one of them."""
    filters = {f"{name} (*{suffix})": suffix for suffix, name in kinds.items()}
    dialog = QFileDialog(parent, title, settings.get("save_folder", "") or str(Path.cwd()))
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setNameFilters(list(filters))
    # The dialog adds the suffix, so that it asks about replacing the file that will be written.
    dialog.setDefaultSuffix(next(iter(kinds)))
    dialog.filterSelected.connect(lambda chosen: dialog.setDefaultSuffix(filters[chosen]))
    dialog.selectFile(stem + next(iter(kinds)))
    try:
        while dialog.exec():
            path = Path(dialog.selectedFiles()[0])
            if path.suffix.lower() not in kinds:  # a name such as dt-0.01
                path = path.with_name(f"{path.name}.{dialog.defaultSuffix()}")
                if path.exists():
                    dialog.selectFile(str(path))
                    continue
            settings.set("save_folder", str(path.parent))
            return path
    finally:
        dialog.deleteLater()
    return None


MOST_NAME_CHARACTERS = 120


class NotesDialog(QDialog):
    """The user's own name and notes on a run, a sweep or a study. `keep` gets both, at OK."""

    def __init__(
        self, parent: QWidget, about: str, name: str, notes: str, keep: Callable[[str, str], object]
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Name and notes")
        self.name = QLineEdit(name, placeholderText="Shown in lists, legends and captions")
        self.name.setMaxLength(max(MOST_NAME_CHARACTERS, len(name)))
        self.name.selectAll()
        self.notes = QPlainTextEdit(
            placeholderText="Saved in the run file, and printed in the report"
        )
        self.notes.setPlainText(notes)
        self.notes.setTabChangesFocus(True)
        buttons = QDialogButtonBox(
            QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel
        )
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        fields = form()
        layout = QVBoxLayout(self)
        fields.addRow("&Name", self.name)
        fields.addRow("No&tes", self.notes)
        layout.addWidget(label(about, wrap=True, muted=True))
        layout.addLayout(fields, 1)
        layout.addWidget(buttons)
        self.resize(500, 280)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.accepted.connect(
            lambda: keep(self.name.text().strip(), self.notes.toPlainText().strip())
        )


def _global_memory(device: Device) -> str:
    if device.shares_host_memory:
        return f"{size(device.global_bytes)}, shared with the host"
    return size(device.global_bytes)


def _shape(sizes: Sequence[int]) -> str:
    return " x ".join(map(str, sizes))


ROWS: dict[str, Callable[[Device], object]] = {
    "Name": lambda d: d.name,
    "Vendor": lambda d: d.vendor,
    "Driver": lambda d: d.driver_label,
    "Version": lambda d: d.version,
    "Compute units": lambda d: f"{d.compute_units:,} at {d.clock_mhz:,} MHz",
    "Largest work-group": lambda d: f"{d.max_work_group:,} ({_shape(d.max_work_items)})",
    "Float vector width": lambda d: d.float_lanes,
    "Global memory": _global_memory,
    "Largest buffer": lambda d: size(d.max_alloc_bytes),
    "Cache": lambda d: size(d.cache_bytes),
    "Local memory": lambda d: size(d.local_bytes),
    "Constant memory": lambda d: size(d.constant_bytes),
    "Largest image": lambda d: _shape(d.max_image) if d.max_image else "no images",
    "Timer resolution": lambda d: f"{d.timer_resolution_ns:,} ns",
    "Extensions": lambda d: "\n".join(d.extensions),
}


class DeviceInspector(QDialog):
    """What each driver reports, with the devices side by side."""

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
