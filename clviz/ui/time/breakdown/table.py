"""The breakdown as tables of figures: by phase, by kernel and by buffer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QIcon, QKeyEvent, QKeySequence, QPixmap
from PySide6.QtWidgets import (
    QAbstractItemView,
    QApplication,
    QComboBox,
    QHBoxLayout,
    QHeaderView,
    QStackedWidget,
    QTableWidget,
    QTableWidgetItem,
    QToolButton,
    QWidget,
)

from clviz.analysis.time.largest import added_share, time_name
from clviz.captures.result import Capture
from clviz.model.run import BaseRun
from clviz.model.timing import Quartiles, Timing
from clviz.model.units import duration, percent, size
from clviz.ui.charts.painting import LEFT, RIGHT
from clviz.ui.theme import Theme, current
from clviz.ui.time.breakdown.bars import stopped_early
from clviz.ui.widgets import having, label

MEANINGS = {
    "write": "The device was receiving inputs.",
    "kernel": "The device was running a kernel.",
    "read": "The device was sending outputs back.",
    "idle": "The device had nothing to run.",
    "enqueue": "The host was in calls that return without waiting.",
    "blocked": "The host was in a blocking call, a wait or a finish.",
    "look": "The host was using the data.",
    "build": "The host was building kernels.",
    "program": "The host was in the program's own code, between its calls.",
    "unknown": "The device was not timed.",
    "recording": "clviz's own logging, between the calls.",
}
WALL = "From the first call until the queue had drained."
UNPROFILED = f"{WALL} It is that of a second pass, on a queue with no profiling."
MEASURING = "What profiling and recording added. It was taken out of idle first."
PROFILED = "The pass that the timeline, the kernels and the transfers come from."
APPARENT = "What a timer around the host loop shows. Commands were still running when it stopped."
ON_THE_HOST = "The same time, as the host spent it."
QUARTILES = (
    "Quartiles over the repeats, part by part. Time is from the median repeat, so it adds up."
)
TOTAL = "By the device's timestamps. Where commands overlap, totals come to more than the phase."


@dataclass(frozen=True)
class FigureCell:
    """One cell or heading, as it is shown and as it is copied for a spreadsheet."""

    shown: str
    copied: str
    tip: str = ""


@dataclass(frozen=True)
class FigureRow:
    """A name, and its figures. A row may stop short of the last columns."""

    name: str
    figures: Sequence[FigureCell]
    is_total: bool = False
    phase: str = ""  # whose colour stands before the name
    meaning: str = ""


@dataclass(frozen=True)
class FigureTable:
    """What a table holds, apart from how it is shown. The first heading is over the names."""

    headings: Sequence[FigureCell]
    rows: Sequence[FigureRow]


def _words(text: str) -> FigureCell:
    return FigureCell(text, text)


def _time(ms: float) -> FigureCell:
    return FigureCell(duration(ms), f"{ms:.4f}")


def _device_times(run: BaseRun, *times_ms: float) -> list[FigureCell]:
    return list(map(_time, times_ms)) if run.timing.device_timed else []


def _count(number: int) -> FigureCell:
    return FigureCell(f"{number:,}", str(number))


def by_phase(run: BaseRun) -> FigureTable:
    timing = run.program_timing
    repeats = [each.without_measuring() for each in run.timings]
    repeated = len(run.timings) > 1
    headings = [
        _words("Part"),
        FigureCell("Estimate" if timing.estimated else "Time", "Time (ms)"),
        FigureCell("Share", "Share (%)"),
    ]
    if repeated:
        headings += [
            FigureCell("25%", "Lower quartile (ms)", QUARTILES),
            FigureCell("Median", "Median (ms)", QUARTILES),
            FigureCell("75%", "Upper quartile (ms)", QUARTILES),
        ]

    def figures(pick_ms: Callable[[Timing], float]) -> list[FigureCell]:
        share = pick_ms(timing) / (timing.wall_ms or 1.0)
        found = [_time(pick_ms(timing)), FigureCell(percent(share, 1), f"{100 * share:.2f}")]
        if repeated:
            spread = Quartiles.of([pick_ms(each) for each in repeats])
            found += map(_time, (spread.low, spread.median, spread.high))
        return found

    def total(name: str, pick_ms: Callable[[Timing], float], meaning: str) -> FigureRow:
        return FigureRow(name, figures(pick_ms), is_total=True, meaning=meaning)

    def part(name: str) -> FigureRow:
        found = figures(lambda each: (each.known_phases_ms | each.host_ms).get(name, 0.0))
        return FigureRow(name, found, phase=name, meaning=MEANINGS[name])

    meaning = UNPROFILED if timing.second_pass else WALL
    rows = [total(time_name(timing), lambda each: each.wall_ms, meaning)]
    rows += map(part, timing.known_phases_ms)
    if stopped_early(timing):
        rows.append(total("Apparent time", lambda each: each.apparent_ms, APPARENT))
    if any(timing.host_ms.values()):
        rows.append(total("On the host", lambda each: sum(each.host_ms.values()), ON_THE_HOST))
        rows += map(part, timing.host_ms)
    if timing.second_pass:
        rows += _measuring_rows(run.timing)
    if run.setup_ms:
        no_share = _words("")
        whole = [_time(sum(run.setup_ms.values())), no_share]
        apart = "Not part of the wall time."
        rows.append(FigureRow("Set-up (apart)", whole, is_total=True, meaning=apart))
        rows += [FigureRow(name, [_time(ms), no_share]) for name, ms in run.setup_ms.items()]
    return FigureTable(headings, rows)


def _measuring_rows(timing: Timing) -> list[FigureRow]:
    share = timing.measuring_ms / (timing.program_ms or 1.0)
    added = [_time(timing.measuring_ms), FigureCell(added_share(timing), f"{100 * share:.2f}")]
    return [
        FigureRow("Measuring added", added, is_total=True, meaning=MEASURING),
        FigureRow("Wall time, profiled", [_time(timing.wall_ms), _words("")], meaning=PROFILED),
    ]


def by_kernel(run: BaseRun) -> FigureTable:
    headings = [
        _words("Kernel"),
        _words("Launches"),
        FigureCell("Total", "Total (ms)", TOTAL),
        FigureCell("Median", "Median (ms)", "Of one launch."),
    ]
    rows = []
    for kernel in run.timing.kernels:
        figures = [_count(kernel.launches), *_device_times(run, kernel.total_ms, kernel.median_ms)]
        rows.append(FigureRow(kernel.name, figures, phase="kernel"))
    return FigureTable(headings, rows)


def by_buffer(run: BaseRun) -> FigureTable:
    headings = [
        _words("Buffer"),
        _words("Direction"),
        FigureCell("Count", "Count", "How many transfers. A map and its unmap count as one."),
        FigureCell("Bytes", "Bytes", "Of all the transfers together."),
        FigureCell("Total", "Total (ms)", TOTAL),
    ]
    rows = []
    for transfer in run.timing.transfers:
        figures = [
            _words(transfer.direction),
            _count(transfer.count),
            FigureCell(size(transfer.bytes), str(transfer.bytes)),
            *_device_times(run, transfer.total_ms),
        ]
        rows.append(FigureRow(transfer.buffer, figures, phase=transfer.direction))
    return FigureTable(headings, rows)


def by_call(run: BaseRun) -> FigureTable:
    """Only a capture has these."""
    in_calls = FigureCell("Total", "Total (ms)", "The host's time in these calls.")
    calls = run.facts.calls if isinstance(run, Capture) else ()
    rows = [FigureRow(call.name, [_count(call.count), _time(call.total_ms)]) for call in calls]
    return FigureTable([_words("Function"), _words("Calls"), in_calls], rows)


TABLES = {"phase": by_phase, "kernel": by_kernel, "buffer": by_buffer, "call": by_call}


def as_tab_separated(run: BaseRun, table: FigureTable) -> str:
    """With plain numbers in one unit, for a spreadsheet."""
    # The word in front keeps a spreadsheet from taking a run's name for a formula.
    title = f"Run: {' '.join(run.title.split())}, {run.verdict}"
    if run.timing.estimated:
        title += ", estimated"
    lines = [[title], [heading.copied for heading in table.headings]]
    for row in table.rows:
        lines.append([" ".join(row.name.split()), *(figure.copied for figure in row.figures)])
    return "".join("\t".join(line) + "\n" for line in lines)


class BreakdownTable(QTableWidget):
    """Shows one of `TABLES` for one run. Copying takes the whole of it, whatever is selected."""

    def __init__(self) -> None:
        super().__init__()
        self._run: BaseRun | None = None
        self._by = "phase"
        self._theme = current()
        self.setAccessibleName("Where the time went, as a table")
        self.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setTabKeyNavigation(False)
        self.setStyleSheet(
            "QTableView { border: none; border-radius: 0; } QTableView::item { padding: 0 4px; }"
        )
        self.verticalHeader().hide()
        self.verticalHeader().setMinimumSectionSize(1)
        self.horizontalHeader().setHighlightSections(False)
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)

    def set_theme(self, theme: Theme) -> None:
        self._theme = theme
        self.show_run(self._run, self._by)

    def show_run(self, run: BaseRun | None, by: str) -> None:
        self._run = run
        self._by = by
        table = TABLES[by](run) if run else FigureTable((), ())
        metrics = self.fontMetrics()
        self.setRowCount(len(table.rows))
        self.setColumnCount(len(table.headings))
        self.verticalHeader().setDefaultSectionSize(metrics.height() + 3)
        widths_px = []
        for column, heading in enumerate(table.headings):
            item = QTableWidgetItem(heading.shown)
            item.setTextAlignment(RIGHT if column else LEFT)
            item.setToolTip(heading.tip)
            self.setHorizontalHeaderItem(column, item)
            # Room for any time, so that the columns hold still while a run goes on.
            widths_px.append(max(map(metrics.horizontalAdvance, (heading.shown, "8.88 ms"))))
        for index, row in enumerate(table.rows):
            self._fill(index, row)
            for column, figure in enumerate(row.figures, 1):
                widths_px[column] = max(widths_px[column], metrics.horizontalAdvance(figure.shown))
        for column, width_px in enumerate(widths_px[1:], 1):
            self.setColumnWidth(column, width_px + 20)
        if table.headings:
            self.horizontalHeader().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)

    def copy(self) -> None:
        if self._run:
            text = as_tab_separated(self._run, TABLES[self._by](self._run))
            QApplication.clipboard().setText(text)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Copy):
            self.copy()
        else:
            super().keyPressEvent(event)

    def _fill(self, index: int, row: FigureRow) -> None:
        texts = [row.name, *(figure.shown for figure in row.figures)]
        for column in range(self.columnCount()):
            item = QTableWidgetItem(texts[column] if column < len(texts) else "")
            item.setTextAlignment(RIGHT if column else LEFT)
            item.setToolTip(row.meaning)
            if row.is_total:
                font = item.font()
                font.setBold(column < 2)
                item.setFont(font)
                item.setBackground(QColor(self._theme.grid))
            elif column == 0:
                swatch = QPixmap(10, 10)
                swatch.fill(QColor(self._theme.phases.get(row.phase, Qt.GlobalColor.transparent)))
                item.setIcon(QIcon(swatch))
            self.setItem(index, column, item)


class TablePage(QStackedWidget):
    """The table, or why it is empty. Its `toolbar` is for whoever holds it to place."""

    def __init__(self) -> None:
        super().__init__()
        self._run: BaseRun | None = None
        self.table = BreakdownTable()
        self.why_empty = having(
            label(wrap=True, muted=True), alignment=Qt.AlignmentFlag.AlignCenter
        )
        self.by = having(QComboBox(), accessibleName="What the table lists")
        for key in TABLES:
            self.by.addItem(f"By {key}", key)
        self.by.setToolTip("Split the time by phase, kernel or buffer, or a capture's by call")
        self.by.setStyleSheet("QComboBox { padding-top: 1px; padding-bottom: 1px }")
        self.copy_button = having(QToolButton(), text="Copy", objectName="outlined")
        self.copy_button.setToolTip("Copy the table, in milliseconds, for a spreadsheet")
        self.toolbar = QWidget()
        self.toolbar.setProperty("control", True)
        row = QHBoxLayout(self.toolbar)
        row.setContentsMargins(0, 0, 0, 0)
        row.addWidget(self.by)
        row.addWidget(self.copy_button)
        self.addWidget(self.table)
        self.addWidget(self.why_empty)
        self.by.currentIndexChanged.connect(lambda: self.show_run(self._run))
        self.copy_button.clicked.connect(self.table.copy)

    def show_run(self, run: BaseRun | None) -> None:
        self._run = run
        by = self.by.currentData()
        self.table.show_run(run, by)
        filled = self.table.rowCount() > 0
        self.copy_button.setEnabled(filled)
        self.setCurrentWidget(self.table if filled else self.why_empty)
        if run and run.running:
            self.why_empty.setText(f"Times by {by} appear when the run ends.")
        else:
            self.why_empty.setText(f"There are no times by {by} to show.")
