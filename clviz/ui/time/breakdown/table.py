"""The breakdown in words and in rows of figures."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QIcon, QKeyEvent, QKeySequence, QPixmap
from PySide6.QtWidgets import (
    QAbstractItemView,
    QApplication,
    QHeaderView,
    QTableWidget,
    QTableWidgetItem,
)

from clviz.model.events import HOST_PHASES, PHASES
from clviz.model.run import Run
from clviz.model.timing import Quartiles, Timing
from clviz.model.units import duration, percent
from clviz.ui.charts.painting import LEFT, RIGHT
from clviz.ui.theme import Theme, current
from clviz.ui.time.breakdown.bars import stopped_early

MEANINGS = {
    "write": "The device was receiving inputs.",
    "kernel": "The device was running a kernel.",
    "read": "The device was sending outputs back.",
    "idle": "The device had nothing to run.",
    "enqueue": "The host was in calls that return without waiting.",
    "blocked": "The host was in a blocking call, a wait or a finish.",
    "look": "The host was using the data.",
    "recording": "clviz's own logging, between the calls.",
}


@dataclass(frozen=True)
class FigureRow:
    name: str
    ms: float
    level: Literal["total", "part"] = "part"
    share: float | None = None  # of the wall time
    spread: Quartiles | None = None  # over the repeats
    meaning: str = ""


def summary(run: Run) -> str:
    """One sentence on the largest part of the wall time."""
    timing = run.timing
    if timing.wall_ms <= 0 or not any(timing.phases_ms.values()):
        return "Setting up…" if run.running else "No time was measured."
    phase = max(timing.phases_ms, key=lambda name: timing.phases_ms[name])
    share = percent(timing.phases_ms[phase], timing.wall_ms)
    waits = "between steps" if run.plan.rounds > 1 else "between commands"
    head = f"About {share} {phase} (estimate)" if timing.estimated else f"{share} {phase}"
    reason = {
        "idle": f"the device waits for the host {waits}.",
        "kernel": "computing is the largest part of the time.",
        "read": "copying results to the host is the largest part.",
        "write": "copying inputs to the device is the largest part.",
    }[phase]
    text = f"{head}: {reason}"
    if stopped_early(timing):
        text += (
            f" The clock stopped at {duration(timing.apparent_ms)}, before the queue had drained."
        )
    return text


def largest_so_far(timing: Timing) -> str:
    """Short enough for one line, so that the bars do not jump as it changes."""
    if timing.wall_ms <= 0:
        return "The clock has not started."
    phase = max(timing.phases_ms, key=lambda name: timing.phases_ms[name])
    return f"So far: {percent(timing.phases_ms[phase], timing.wall_ms)} {phase}."


def table_rows(run: Run) -> list[FigureRow]:
    timing = run.timing

    def row(
        name: str, pick: Callable[[Timing], float], level: Literal["total", "part"], meaning: str
    ) -> FigureRow:
        spread = (
            Quartiles.of([pick(each) for each in run.timings]) if len(run.timings) > 1 else None
        )
        return FigureRow(
            name, pick(timing), level, pick(timing) / (timing.wall_ms or 1.0), spread, meaning
        )

    def part(name: str) -> FigureRow:
        return row(
            name,
            lambda each: (each.phases_ms | each.host_ms).get(name, 0.0),
            "part",
            MEANINGS[name],
        )

    rows = [
        row(
            "Wall time",
            lambda each: each.wall_ms,
            "total",
            "From the first call until the queue had drained.",
        )
    ]
    rows += map(part, PHASES)
    if stopped_early(timing):
        meaning = (
            "What a timer around the host loop shows. Commands were still running when it stopped."
        )
        rows.append(row("Apparent time", lambda each: each.apparent_ms, "total", meaning))
    if any(timing.host_ms.values()):
        meaning = "The same wall time, as the host spent it."
        rows += [
            row("On the host", lambda each: sum(each.host_ms.values()), "total", meaning),
            *map(part, HOST_PHASES),
        ]
    if run.setup_ms:
        rows.append(
            FigureRow(
                "Set-up (apart)",
                sum(run.setup_ms.values()),
                "total",
                meaning="Not part of the wall time.",
            )
        )
        rows += [FigureRow(name, ms) for name, ms in run.setup_ms.items()]
    return rows


def as_tab_separated(run: Run) -> str:
    """With plain numbers in one unit, for a spreadsheet."""
    repeated = len(run.timings) > 1
    head = ["Part", "Time (ms)", "Share (%)"] + [
        "Lower quartile (ms)",
        "Median (ms)",
        "Upper quartile (ms)",
    ] * repeated
    # The word in front keeps a spreadsheet from taking a run's name for a formula.
    lines = [
        [
            f"Run: {' '.join(run.title.split())}, {run.verdict}{', estimated' * run.timing.estimated}"
        ],
        head,
    ]
    for row in table_rows(run):
        spread = (row.spread.low, row.spread.median, row.spread.high) if row.spread else ()
        share = "" if row.share is None else f"{100 * row.share:.2f}"
        lines.append(
            [" ".join(row.name.split()), f"{row.ms:.4f}", share, *(f"{ms:.4f}" for ms in spread)]
        )
    return "".join("\t".join(line) + "\n" for line in lines)


class BreakdownTable(QTableWidget):
    def __init__(self) -> None:
        super().__init__()
        self._run: Run | None = None
        self._theme = current()
        self.setAccessibleName("Time by phase, as a table")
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
        self.show_run(self._run)

    def show_run(self, run: Run | None) -> None:
        self._run = run
        rows = table_rows(run) if run else []
        heads = ["Part", "Estimate" if run and run.timing.estimated else "Time", "Share"]
        heads += ["25%", "Median", "75%"] if run and len(run.timings) > 1 else []
        self.setRowCount(len(rows))
        self.setColumnCount(len(heads))
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 3)
        for column, head in enumerate(heads):
            item = QTableWidgetItem(head)
            item.setTextAlignment(RIGHT if column else LEFT)
            if column > 2:
                item.setToolTip(
                    "Quartiles over the repeats, part by part. Time is from the median repeat, so it adds up."
                )
            self.setHorizontalHeaderItem(column, item)
            self.setColumnWidth(
                column,
                self.fontMetrics().horizontalAdvance("Share" if column == 2 else "8.88 ms") + 20,
            )
        self.horizontalHeader().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        for index, row in enumerate(rows):
            self._fill(index, row, len(heads))

    def copy(self) -> None:
        if self._run:
            QApplication.clipboard().setText(as_tab_separated(self._run))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Copy):
            self.copy()
        else:
            super().keyPressEvent(event)

    def _fill(self, index: int, row: FigureRow, columns: int) -> None:
        spread = (row.spread.low, row.spread.median, row.spread.high) if row.spread else ()
        cells = [
            row.name,
            duration(row.ms),
            "" if row.share is None else percent(row.share, 1),
            *map(duration, spread),
        ]
        for column in range(columns):
            item = QTableWidgetItem(cells[column] if column < len(cells) else "")
            item.setTextAlignment(RIGHT if column else LEFT)
            item.setToolTip(row.meaning)
            if row.level == "total":
                font = item.font()
                font.setBold(column < 2)
                item.setFont(font)
                item.setBackground(QColor(self._theme.grid))
            elif column == 0:
                swatch = QPixmap(10, 10)
                swatch.fill(QColor(self._theme.phases.get(row.name, Qt.GlobalColor.transparent)))
                item.setIcon(QIcon(swatch))
            self.setItem(index, column, item)
