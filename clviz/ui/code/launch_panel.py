"""How the kernel is called, as a form."""

import functools
from collections.abc import Mapping, Sequence
from pathlib import Path

from PySide6.QtCore import QPoint, Qt, Signal
from PySide6.QtGui import QDragEnterEvent, QDragMoveEvent, QDropEvent
from PySide6.QtWidgets import (
    QComboBox,
    QFileDialog,
    QGridLayout,
    QHBoxLayout,
    QLabel,
    QLineEdit,
    QPushButton,
    QScrollArea,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from clviz.model.manifest import Init
from clviz.reader.form import Field, FormRow
from clviz.reader.short_text import init_text
from clviz.ui.code.data_preview import DataPreview
from clviz.ui.widgets import having, label, refresh_text, tip

COLUMNS = {
    "role": (
        "Role",
        "input: written before the run. output: read back. inout: both. scratch: neither.",
    ),
    "type": ("Type", "An OpenCL type, such as float, int4 or a struct's name."),
    "length": ("Length", "In elements, as an expression such as 3 * items, groups or work_group."),
    "init": (
        "Data or value",
        "0, random, random(-1, 1), ramp, indices(items), permutation, or a file: drop one here.",
    ),
    "plot": (
        "Plot",
        "Against item index, as traces from a [step * n + item] history, or as an image.",
    ),
    "expected": ("Expected", "A .npy, .csv or raw file to check the output against."),
}
LAUNCH_ROWS = {
    "global": ("Global size", "One to three expressions, with commas between."),
    "local": ("Local size", "Left empty, the work-group setting decides."),
    "pad": (
        "Pad",
        "Round the global size up to whole work-groups. Safe only if the kernel guards its index.",
    ),
    "swap": ("Swap", "Two buffers that change places after each step, such as: old, new"),
}
NOT_DATA = (".cl", ".toml", ".clviz", ".py")
HINTS = {"expected": "a file", "length": "automatic"}
ORIGINS = {
    "captured": "The program launched it so.",
    "stated": "You set it.",
    "derived": "It follows from the kernel's text.",
    "guessed": "The source does not say. A fault that depends on this is only a note.",
}
_TOP = Qt.AlignmentFlag.AlignTop


def _row_name(text: str) -> QLabel:
    return having(label(text), margin=4)


class LaunchPanel(QWidget):
    """A row for each argument and size. For a bare .cl file each is a guess, with its reason."""

    edited = Signal(str, str)  # the setting's key, and its text
    dropped_elsewhere = Signal(object)  # paths, which the window deals with

    def __init__(self) -> None:
        super().__init__()
        self.editors: dict[str, QLineEdit | QComboBox] = {}
        self.origins: dict[str, QLabel] = {}  # by setting: the word under its field
        self.folder = Path()  # the kernel's
        self._shape: object = None
        self.summary = label(wrap=True, muted=True)
        self.reset_button = QPushButton("Undo my changes")
        self.save_button = having(
            QPushButton("Save manifest"),
            toolTip="Write this launch as a TOML file beside the source",
        )
        self._scroller = having(
            QScrollArea(widgetResizable=True), focusPolicy=Qt.FocusPolicy.NoFocus
        )
        top = QHBoxLayout()
        top.addWidget(self.summary, 1)
        top.addWidget(self.reset_button)
        top.addWidget(self.save_button)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(10, 6, 8, 0)
        layout.addLayout(top)
        layout.addWidget(self._scroller, 1)
        self.preview = DataPreview()
        self.preview.column_chosen.connect(self._set_init)
        layout.addWidget(self.preview)
        self.setAcceptDrops(True)

    def show_rows(self, rows: Sequence[FormRow], given: Mapping[str, object]) -> None:
        """Widgets are made again only when the rows differ, so that typing and focus survive."""
        shape = [
            (row.name, row.reason, [(field.key, field.origin) for field in row.fields.values()])
            for row in rows
        ]
        if shape != self._shape:
            focused = next((key for key, editor in self.editors.items() if editor.hasFocus()), None)
            self._shape = shape
            self._build(rows)
            if focused in self.editors:
                self.editors[focused].setFocus()
        for field in (field for row in rows for field in row.fields.values()):
            editor = self.editors.get(field.key)
            text = str(given.get(field.key, field.text))
            if isinstance(editor, QComboBox):
                editor.setCurrentText(field.text)
            elif editor:
                refresh_text(editor, text)
                if not editor.hasFocus():
                    editor.setCursorPosition(0)
                hint = HINTS.get(field.key.partition(".")[2], "")
                editor.setPlaceholderText("needed" if field.needed else hint)

    def _build(self, rows: Sequence[FormRow]) -> None:
        self.editors = {}
        self.origins = {}
        page = QWidget()
        grid = QGridLayout(page)
        grid.setContentsMargins(0, 0, 4, 6)
        grid.setVerticalSpacing(3)
        for column, (title, explanation) in enumerate(COLUMNS.values(), 1):
            heading = label(title if rows else "", muted=True)
            heading.setToolTip(tip(explanation))
            grid.addWidget(heading, 0, column)
        for number, row in enumerate(rows, 1):
            if "role" in row.fields:
                self._add_argument(grid, number, row)
                first = len(COLUMNS) + 1
            else:
                title, explanation = LAUNCH_ROWS.get(row.name, (row.name, ""))
                grid.addWidget(_row_name(title), number, 0, _TOP)
                field = row.fields["value"]
                cell = self._sourced(self._editor(field, explanation), field)
                grid.addWidget(cell, number, 1, 1, 2, _TOP)
                first = 3
            reason = having(label(row.reason, wrap=True, muted=True), margin=4, alignment=_TOP)
            grid.addWidget(reason, number, first, 1, len(COLUMNS) + 2 - first)
        for_reasons = 26 if any(row.reason for row in rows) else 0
        for column, stretch in enumerate((0, 0, 5, 9, 12, 0, 9, for_reasons)):
            grid.setColumnStretch(column, stretch)
        grid.setRowStretch(len(rows) + 1, 1)
        if old := self._scroller.takeWidget():
            old.deleteLater()
        self._scroller.setWidget(page)

    def _add_argument(self, grid: QGridLayout, number: int, row: FormRow) -> None:
        """A scalar's value stands under Data, and an image's shape under Length."""
        fields = {"init": row.fields.get("value"), "length": row.fields.get("image"), **row.fields}
        plot = row.fields.get("plot")
        if plot and plot.text == "image" and "length" in row.fields:
            fields["length"] = row.fields["image"]
        grid.addWidget(_row_name(row.name), number, 0, _TOP)
        for column, (name, (_, explanation)) in enumerate(COLUMNS.items(), 1):
            if field := fields.get(name):
                cell = self._sourced(self._cell(field, explanation), field)
                grid.addWidget(cell, number, column, _TOP)

    def _sourced(self, cell: QWidget, field: Field) -> QWidget:
        """With the source of its value under it. A guess stands out."""
        if field.origin is None:
            return cell
        word = label(field.origin, muted=field.origin != "guessed")
        self.origins[field.key] = having(word, indent=7, toolTip=tip(ORIGINS[field.origin]))
        word.setProperty("origin", field.origin)
        both = QWidget()
        column = QVBoxLayout(both)
        column.setContentsMargins(0, 0, 0, 2)
        column.setSpacing(0)
        column.addWidget(cell)
        column.addWidget(word)
        return both

    def _cell(self, field: Field, explanation: str) -> QWidget:
        if len(field.choices) == 1:
            return having(label(field.text), indent=3, margin=4)
        if field.key.endswith(".image"):
            return self._editor(field, "Width, height")
        if not field.key.endswith((".init", ".expected")):
            return self._editor(field, explanation)
        both = QWidget()
        button = having(QToolButton(), text="…", toolTip="Choose the file")
        button.setAccessibleName(f"Choose a file for {field.key}")
        button.clicked.connect(lambda: self._browse(field.key))
        row = QHBoxLayout(both)
        row.setContentsMargins(0, 0, 0, 0)
        row.setSpacing(0)
        row.addWidget(self._editor(field, explanation), 1)
        row.addWidget(button)
        return both

    def _browse(self, key: str) -> None:
        title = "Expected values" if key.endswith(".expected") else "Data"
        path, _ = QFileDialog.getOpenFileName(self, title, str(self.folder))
        if path:
            self.set_file(key, Path(path))

    def set_file(self, key: str, path: Path) -> None:
        self.preview.turn_to(key.removesuffix(".init"))
        self._set_init(key, Init(kind="file", path=str(path)))

    def _set_init(self, key: str, init: Init) -> None:
        """By its name alone where that means the same file: the working folder is tried first."""
        path = Path(str(init.path))
        is_hidden = Path.cwd() != self.folder and Path(path.name).exists()
        if path.parent == self.folder and not is_hidden:
            init = init.model_copy(update={"path": path.name})
        self.edited.emit(key, init_text(init))

    def _key_at(self, point: QPoint) -> str | None:
        """The data of the argument in that row, or its expected values over that field."""
        found = None
        for key, editor in self.editors.items():
            inside = editor.mapFrom(self, point)
            if key.endswith(".expected") and editor.rect().contains(inside):
                return key
            if key.endswith(".init") and -2 <= inside.y() <= editor.height() + 2:
                found = key
        return found if self._scroller.geometry().contains(point) else None

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dragMoveEvent(self, event: QDragMoveEvent) -> None:
        """The focus shows which field would take it."""
        if key := self._key_at(event.position().toPoint()):
            self.editors[key].setFocus()

    def dropEvent(self, event: QDropEvent) -> None:
        event.acceptProposedAction()
        paths = [url.toLocalFile() for url in event.mimeData().urls() if url.isLocalFile()]
        key = self._key_at(event.position().toPoint())
        if key and len(paths) == 1 and Path(paths[0]).suffix.lower() not in NOT_DATA:
            self.set_file(key, Path(paths[0]))
        else:
            self.dropped_elsewhere.emit(paths)

    def _editor(self, field: Field, explanation: str) -> QWidget:
        editor: QLineEdit | QComboBox
        if field.choices:
            editor = QComboBox()
            editor.addItems(field.choices)
            editor.textActivated.connect(lambda text: self.edited.emit(field.key, text))
        else:
            editor = having(QLineEdit(), minimumWidth=56, acceptDrops=False)
            editor.editingFinished.connect(functools.partial(self._typed, field.key, editor))
        editor.setAccessibleName(field.key)
        editor.setToolTip(tip(explanation))
        self.editors[field.key] = editor
        return editor

    def _typed(self, key: str, edit: QLineEdit) -> None:
        if edit.isModified():
            edit.setModified(False)
            self.edited.emit(key, edit.text().strip())
