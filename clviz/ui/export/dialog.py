"""The dialog for exporting a plot."""

import dataclasses
from collections.abc import Sequence

from PySide6.QtCore import QSize, Qt, QTimer, Signal
from PySide6.QtGui import QPixmap
from PySide6.QtWidgets import (
    QDialog,
    QHBoxLayout,
    QLabel,
    QPlainTextEdit,
    QPushButton,
    QSpinBox,
    QVBoxLayout,
    QWidget,
)

from clviz.model.run import BaseRun
from clviz.ui.export.on_screen import Shown
from clviz.ui.export.page import DEFAULT_SIZE, SIDE_LIMITS_PX, Page
from clviz.ui.export.pictures import as_image
from clviz.ui.shell.settings import Settings
from clviz.ui.theme import THEME_NAMES
from clviz.ui.widgets import combo, form, label

PREVIEW = QSize(640, 360)
MOST_PREVIEW_PX = 2000  # a larger page has the same layout, only finer


def remembered_size(settings: Settings) -> tuple[int, int]:
    low, high = SIDE_LIMITS_PX
    match settings.get("export_size", list[object]()):
        case [int(width), int(height)] if low <= min(width, height) <= max(width, height) <= high:
            return width, height
    return DEFAULT_SIZE


class ExportDialog(QDialog):
    """Asks which plot, how large, on what background and with what caption, beside a preview."""

    copy_wanted = Signal(object)  # a Page
    save_wanted = Signal(object)

    def __init__(
        self, parent: QWidget, shown: Sequence[Shown], current: BaseRun | None, settings: Settings
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Export a plot")
        self._shown = shown
        self._current = current
        self._settings = settings
        self.which = combo()
        self.background = combo()
        self.caption = QPlainTextEdit(tabChangesFocus=True)
        self.which.addItems([each.title for each in shown])
        self.background.addItems([name.capitalize() for name in THEME_NAMES])
        self.caption.setFixedHeight(self.fontMetrics().lineSpacing() * 4 + 18)
        width, height = remembered_size(settings)
        self.sides = [self._side("Width", width), self._side("Height", height)]
        self.preview = QLabel(alignment=Qt.AlignmentFlag.AlignCenter)
        self.preview.setAccessibleName("Preview")
        self.preview.setFixedSize(PREVIEW)
        self.copy_button = QPushButton("&Copy")
        self.save_button = QPushButton("&Save as...")
        self.save_button.setObjectName("primary")
        self._lay_out()
        self._timer = QTimer(self, singleShot=True, interval=250)
        self._timer.timeout.connect(self._draw)
        for changed in (self.caption.textChanged, *(side.valueChanged for side in self.sides)):
            changed.connect(lambda *_: self._timer.start())
        self.background.currentIndexChanged.connect(self._draw)
        self.which.currentIndexChanged.connect(self._choose)
        self.copy_button.clicked.connect(lambda: self.copy_wanted.emit(self._final_page()))
        self.save_button.clicked.connect(lambda: self.save_wanted.emit(self._final_page()))
        self.finished.connect(self._timer.stop)
        self._choose()

    @staticmethod
    def _side(name: str, value: int) -> QSpinBox:
        least, most = SIDE_LIMITS_PX
        box = QSpinBox(minimum=least, maximum=most, singleStep=100, suffix=" px")
        box.setValue(value)
        box.setAccessibleName(name)
        return box

    def _lay_out(self) -> None:
        row = QHBoxLayout()
        fields = form()
        buttons = QHBoxLayout()
        layout = QVBoxLayout(self)
        size = label("Si&ze")
        ground = label("&Background")
        size.setBuddy(self.sides[0])
        ground.setBuddy(self.background)
        ground.setContentsMargins(12, 0, 2, 0)
        for widget in (self.sides[0], label("×"), self.sides[1], ground, self.background):
            row.addWidget(widget)
        fields.addRow("&Plot", self.which)
        fields.addRow(size, row)
        fields.addRow("C&aption", self.caption)
        close = QPushButton("Cancel")
        close.clicked.connect(self.reject)
        buttons.addWidget(label("PNG, or SVG and PDF with vector lines and text", muted=True), 1)
        for button in (close, self.copy_button, self.save_button):
            buttons.addWidget(button)
        self.save_button.setDefault(True)
        layout.addWidget(self.preview, 0, Qt.AlignmentFlag.AlignHCenter)
        layout.addLayout(fields)
        layout.addLayout(buttons)
        layout.setSpacing(10)

    @property
    def chosen(self) -> Shown:
        return self._shown[self.which.currentIndex()]

    def page(self) -> Page:
        size = (self.sides[0].value(), self.sides[1].value())
        theme = THEME_NAMES[self.background.currentIndex()]
        return Page(self.chosen.plots, self.caption.toPlainText(), size, theme)

    def _choose(self) -> None:
        self.caption.setPlainText(self.chosen.caption(self._current))
        self._draw()

    def _draw(self) -> None:
        self._timer.stop()
        page = self.page()
        ratio = self.devicePixelRatioF()
        shrink = min(1.0, max(MOST_PREVIEW_PX / max(page.size), 1000 / min(page.size)))
        width, height = (round(side * shrink) for side in page.size)
        image = as_image(dataclasses.replace(page, size=(width, height)))
        image = image.scaled(
            PREVIEW * ratio,
            Qt.AspectRatioMode.KeepAspectRatio,
            Qt.TransformationMode.SmoothTransformation,
        )
        image.setDevicePixelRatio(ratio)
        self.preview.setPixmap(QPixmap.fromImage(image))

    def _final_page(self) -> Page:
        page = self.page()
        self._settings.set("export_size", list(page.size))
        return page
