"""What was read from a data file: in words, as the file starts, and as a picture."""

import contextlib
from pathlib import Path

import numpy as np
from PySide6.QtCore import QRectF, Signal
from PySide6.QtGui import QFontDatabase, QPainter
from PySide6.QtWidgets import QGridLayout, QHBoxLayout, QPlainTextEdit, QWidget

from clviz.analysis.outputs.envelope import EXTREMES, shrink
from clviz.analysis.outputs.pictures import LEAST_SIDE, Picture, fitting_shape
from clviz.model.base import Array
from clviz.model.errors import InputError
from clviz.model.manifest import Init
from clviz.model.program import Program
from clviz.model.reading import Reading
from clviz.model.types import components, to_plain
from clviz.reader.data.contents import ALL_COLUMNS, ColumnChoiceError
from clviz.reader.data.formats import HEAD_BYTES, text_of
from clviz.reader.text import opened
from clviz.ui.charts.axes import Extent, PlainAxis
from clviz.ui.charts.base import Chart
from clviz.ui.charts.chooser import Chooser
from clviz.ui.charts.painting import PixelFrame, colour_table, draw_line, draw_pixels, padded
from clviz.ui.charts.plane import GREY, Cut, Plane, coloured, natural_limits
from clviz.ui.widgets import having, label

SHOWN_LINES = 40
SHOWN_CHARACTERS = 200
SKETCH_BINS = 400
THUMBNAIL_PX = 400
HEIGHT_LINES = 8
UNCHOSEN = ""


class Sketch(Chart):
    """The whole of the data at a glance: a thumbnail, or a line through its extremes."""

    def __init__(self) -> None:
        super().__init__("Data", PlainAxis("left"), PlainAxis("bottom"))
        self._thumbnail: Array | None = None
        self._line: tuple[Array, Array] = np.zeros(0), np.zeros(0)

    def show_data(self, values: Array, reading: Reading) -> None:
        shape = fitting_shape(reading.sides, len(values), (1, reading.channels))
        shape = shape or fitting_shape(reading.sides[1:], len(values), (1,))  # of vectors
        self._thumbnail = None
        if shape and (reading.channels or min(shape.width, shape.height) >= LEAST_SIDE):
            picture = Picture("", values[None], shape)
            plane = Plane(picture, Cut(0, "z", shape.depth // 2, picture.colour_parts or (0,)))
            level = plane.level(-(-max(shape.width, shape.height) // THUMBNAIL_PX))
            limits = natural_limits(picture, plane.cut.parts)
            self._thumbnail = coloured(level.values, limits, colour_table(GREY))
        else:
            side = -(-len(values) // SKETCH_BINS)
            first = next(components(values))[1][None]
            ends = [shrink(op, first, (1, side))[0].astype(np.float64) for op in EXTREMES]
            self._line = np.arange(len(ends[0])).repeat(2) * side, np.stack(ends, axis=1).ravel()
            limits = (reading.low or 0, reading.high or 0)
            self.x_extent = Extent((0, max(1, len(values) - 1)))
            self.y_extent = Extent(padded((max(limits[0], -1e300), min(limits[1], 1e300)), 0.05))
            self.axes["bottom"].counts = True
        for side_name in self.axes:
            self.plotItem.showAxis(side_name, self._thumbnail is None)
        self.refresh()

    def draw(self, painter: QPainter, frame: PixelFrame) -> None:
        if self._thumbnail is None:
            x, y = self._line
            draw_line(
                painter, frame.px(x), frame.py(y), self.theme.series[0], self.theme.line_width
            )
            return
        height, width = self._thumbnail.shape
        scale = min(frame.rect.width() / width, frame.rect.height() / height)
        target = QRectF(0, 0, width * scale, height * scale)
        target.moveCenter(frame.rect.center())
        draw_pixels(painter, target, self._thumbnail)


class DataPreview(QWidget):
    """Shows one buffer's data at a time. With a question open, it shows that file instead."""

    column_chosen = Signal(str, object)  # the setting's key, and its new Init

    def __init__(self) -> None:
        super().__init__()
        self._program: Program | None = None
        self._question: ColumnChoiceError | None = None
        self._name = ""  # as in `Program.readings`
        self._init: Init | None = None
        self.names = Chooser("The data to preview", least=1)
        self.columns = Chooser("The column, array or channel to read")
        self._columns_label = label("Column")
        self.sentence = label(wrap=True, selectable=True)
        self.notes = label(wrap=True, muted=True, selectable=True)
        self.start = having(QPlainTextEdit(readOnly=True), accessibleName="The start of the data")
        self.start.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        self.start.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        self.start.setAcceptDrops(False)
        self.sketch = Sketch()
        top = QHBoxLayout()
        for widget in (label("Data of"), self.names, self._columns_label, self.columns):
            top.addWidget(widget)
        top.addWidget(self.sentence, 1)
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 4, 0, 8)
        grid.addLayout(top, 0, 0, 1, 2)
        grid.addWidget(self.notes, 1, 0, 1, 2)
        panes: tuple[QWidget, ...] = (self.start, self.sketch)
        for column, pane in enumerate(panes):
            pane.setFixedHeight(HEIGHT_LINES * self.fontMetrics().height())
            grid.addWidget(pane, 2, column)
            grid.setColumnStretch(column, 1)
        self.names.chosen.connect(self.turn_to)
        self.columns.chosen.connect(self._choose_column)
        self.hide()

    def show_program(self, program: Program | None, question: ColumnChoiceError | None) -> None:
        if program is not self._program or question is not self._question:
            self._program = program
            self._question = question
            self.turn_to(self._name)

    def turn_to(self, name: str) -> None:
        """`name` is remembered, for data that is still being read."""
        self._name = name
        program = self._program
        readings = program.readings if program else {}
        self.setVisible(bool(readings or self._question))
        if self._question:
            self._ask(self._question)
        elif program and readings:
            self._show(program, name if name in readings else next(iter(readings)))

    def _ask(self, question: ColumnChoiceError) -> None:
        self._name = question.name
        self._init = question.init
        path = Path(str(question.init and question.init.path))
        self.names.offer({question.name: question.name}, question.name)
        self._offer_columns(question.columns, UNCHOSEN, "Choose…")
        self.sentence.setText(f"Which part of {path.name} is the data?")
        self.notes.hide()
        self.start.setPlainText(_first_lines(path))
        self.sketch.set_empty_text("The data is drawn here once it is chosen.")

    def _show(self, program: Program, name: str) -> None:
        reading = program.readings[name]
        output = name.removesuffix(".expected")
        manifest = program.manifest
        values = program.data.get(name) if output == name else program.expected.get(output)
        files = manifest.reference.files if manifest.reference else {}
        init = manifest.args[name].init if name in manifest.args else files.get(output)
        self._name = name
        self._init = init.model_copy(update={"path": reading.file}) if init else None
        self.names.offer({each: each for each in program.readings}, name)
        is_whole = not reading.column and bool(reading.columns)
        self._offer_columns(reading.columns, ALL_COLUMNS if is_whole else reading.column)
        self.sentence.setText(reading.sentence)
        self.notes.setText(" ".join(reading.notes))
        self.notes.setVisible(bool(reading.notes))
        self.sketch.set_empty_text(None)
        if values is not None:
            is_here = reading.form == "table" and bool(program.paths)  # and not a saved copy
            lines = _first_lines(Path(reading.file)) if is_here else ""
            self.start.setPlainText(lines or "\n".join(map(str, to_plain(values[:SHOWN_LINES]))))
            self.sketch.show_data(values, reading)

    def _offer_columns(self, columns: tuple[str, ...], chosen: str, prompt: str = "") -> None:
        labels = {UNCHOSEN: prompt} if prompt else {}
        labels |= {name: name[:60] for name in columns}
        if ALL_COLUMNS in (chosen, *columns):
            labels[ALL_COLUMNS] = "All"
        self.columns.offer(labels if self._init else {}, chosen)
        self._columns_label.setVisible(not self.columns.isHidden())

    def _choose_column(self, column: str) -> None:
        if self._init and column != UNCHOSEN:
            is_number = column.isascii() and column.isdecimal()
            init = self._init.model_copy(update={"column": int(column) if is_number else column})
            key = self._name if self._name.endswith(".expected") else f"{self._name}.init"
            self.column_chosen.emit(key, init)


def _first_lines(path: Path) -> str:
    """With their numbers, which messages and notes refer to. Nothing if the file is not text."""
    text = None
    with contextlib.suppress(InputError), opened(path, 1 << 62) as file:
        text = text_of(file.read(HEAD_BYTES + 1), path)
    lines = text.text.rstrip("\n").split("\n")[:SHOWN_LINES] if text else []
    return "\n".join(f"{at:>3}  {line[:SHOWN_CHARACTERS]}" for at, line in enumerate(lines, 1))
