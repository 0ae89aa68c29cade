"""A run against a baseline: what changed in the time, and what could have caused it."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QFontDatabase, QShowEvent
from PySide6.QtWidgets import (
    QCheckBox,
    QHBoxLayout,
    QSplitter,
    QStackedWidget,
    QTextEdit,
    QVBoxLayout,
    QWidget,
)

from clviz.analysis.outputs.changes import OutputChange
from clviz.model.run import BaseRun
from clviz.model.units import duration
from clviz.sweeps.comparison import Comparison, SettingChange, compare_runs
from clviz.ui.charts.legend import verdict_label
from clviz.ui.theme import Theme, blend, current
from clviz.ui.tune.compare.chart import CompareChart
from clviz.ui.widgets import combo, having, inset, label, widen_popup

EMPTY = (
    "Comparing needs two runs. Press Run, change a setting or the source, and run again.\n"
    "Pin a run as the baseline (Ctrl+B), and every later run is compared with it."
)
LEAST_CHART_LINES = 13
_PLACES = {"params": "Launch", "defines": "Build"}


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]], theme: Theme) -> str:
    """The cells are markup already."""

    def line(cells: Sequence[str], style: str = "") -> str:
        text = ""
        for cell in cells:
            text += f'<td style="padding-right:14px;{style}">{cell}</td>'
        return f"<tr>{text}</tr>"

    head = line(headings, f"color:{theme.muted}")
    return f'<table style="margin-bottom:6px">{head}{"".join(map(line, rows))}</table>'


def _outputs_html(outputs: Sequence[OutputChange] | None, theme: Theme) -> str:
    if outputs is None:
        return f'<p style="color:{theme.muted}">Comparing the outputs…</p>'
    rows = [(escape(each.name), f"<b>{each.kind}</b>", escape(each.text)) for each in outputs]
    return _table(("Output", "", ""), rows, theme) if rows else "<p>Neither run has an output.</p>"


def _name(setting: SettingChange) -> str:
    """By the place where the window sets it, and not by its flag."""
    if setting.entry is None:
        return setting.name
    return f"{setting.entry.name} (in {_PLACES[setting.entry.option]})"


def _settings_html(found: Comparison, theme: Theme) -> str:
    rows = [tuple(map(escape, (_name(each), each.before, each.after))) for each in found.settings]
    if not rows:
        return "<p>The settings are the same.</p>"
    return _table(("Setting", "Baseline", "This run"), rows, theme)


def _source_html(found: Comparison, theme: Theme) -> str:
    if not found.source_diff:
        return f"<p>The {found.source_noun} is the same.</p>"
    grounds = {
        "+": blend(theme.surface, theme.accent, 0.25),
        "-": theme.window,
    }
    family = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont).family()
    text = f"<p>The {found.source_noun} differs:</p>"
    for line in found.source_diff:
        ink = theme.text if line[:1] in grounds else theme.muted
        ground = grounds.get(line[:1], theme.surface)
        style = f"margin:0; font-family:'{family}'; white-space:pre-wrap"
        style += f"; color:{ink}; background-color:{ground}"
        text += f'<pre style="{style}">{escape(line[:400])} </pre>'
    return text


class ComparePanel(QWidget):
    """The change in time, over what could have caused it and the change in output.

    Its owner chooses the pair.
    """

    baseline_chosen = Signal(str)
    run_chosen = Signal(str)
    pair_wanted = Signal(str, str)  # the keys of a baseline and a run
    appeared = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.pair: tuple[BaseRun, BaseRun] | None = None
        self.comparison: Comparison | None = None
        self.outputs: Sequence[OutputChange] | None = None  # they take longer, and arrive later
        self.baseline = combo()
        self.other = combo()
        self.pinned = QCheckBox("Pinned")
        self.pinned.setToolTip("Compare every later run with this baseline")
        self.chart = CompareChart()
        self.cautions = label(wrap=True)
        self.causes = QTextEdit(readOnly=True)
        self.changes = QTextEdit(readOnly=True)
        self._names: Mapping[str, str] = {}
        self._stack = QStackedWidget()
        self._bar = QWidget()
        empty = having(
            label(EMPTY, wrap=True, muted=True),
            alignment=Qt.AlignmentFlag.AlignCenter,
            objectName="placeholder",
        )
        inset(self.cautions, 12, 4)
        halves = QSplitter(childrenCollapsible=False)
        for half, name in (
            (self.causes, "The settings and source"),
            (self.changes, "The change in the output"),
        ):
            half.setAccessibleName(name)
            half.setObjectName("flush")
            half.document().setDocumentMargin(10)
            half.setMinimumHeight(self.fontMetrics().height() * 3)
            halves.addWidget(half)
        picture = having(QWidget(), objectName="sheet")
        above = having(QVBoxLayout(picture), spacing=0)
        above.setContentsMargins(0, 4, 0, 0)
        above.addWidget(self.chart, 1)
        above.addWidget(self.cautions)
        self.chart.setMinimumHeight(self.fontMetrics().height() * LEAST_CHART_LINES)
        split = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        split.addWidget(picture)
        split.addWidget(halves)
        split.setSizes([7_300, 2_700])
        self._stack.addWidget(empty)
        self._stack.addWidget(split)
        row = QHBoxLayout(self._bar)
        column = QVBoxLayout(self)
        row.setContentsMargins(12, 4, 8, 4)
        # Folded away in a talk, where the caption names the two.
        self._bar.setProperty("control", True)
        this_run = label("    This run")
        for widget in (label("Baseline"), self.baseline, self.pinned, this_run, self.other):
            row.addWidget(widget)
        self.baseline.setAccessibleName("Baseline")
        self.other.setAccessibleName("This run")
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addWidget(self._bar)
        column.addWidget(self._stack, 1)
        self.baseline.activated.connect(
            lambda _: self.baseline_chosen.emit(self.baseline.currentData())
        )
        self.other.activated.connect(lambda _: self.run_chosen.emit(self.other.currentData()))

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self.appeared.emit()

    def show_runs(
        self,
        runs: Sequence[BaseRun],
        pair: tuple[BaseRun, BaseRun] | None,
        pinned: bool,
        names: Mapping[str, str],
    ) -> bool:
        """Returns whether the pair is new, so that its outputs are still to be compared."""
        self._bar.setVisible(pair is not None)
        self._stack.setCurrentIndex(int(pair is not None))
        self.pinned.setChecked(pinned)
        self._names = names
        for box, chosen in zip((self.baseline, self.other), pair or (), strict=False):
            box.clear()
            for run in runs:
                outcome = f"{duration(run.timing.program_ms)} {verdict_label(run.verdict)}"
                box.addItem(f"{self.name_of(run)} · {outcome}", run.key)
            box.setCurrentIndex(box.findData(chosen.key))
            widen_popup(box)
        if pair == self.pair:
            self.set_theme(current())  # the names may have changed
            return False
        self.pair = pair
        self.outputs = None
        self.comparison = compare_runs(*pair, with_outputs=False) if pair else None
        self.set_theme(current())
        return pair is not None

    def name_of(self, run: BaseRun) -> str:
        return self._names[run.key] + run.marks if run.key in self._names else run.title

    def show_outputs(self, pair: tuple[BaseRun, BaseRun], outputs: Sequence[OutputChange]) -> None:
        if pair == self.pair:
            self.outputs = outputs
            self.set_theme(current())

    def view_state(self) -> dict[str, Any]:
        return {"runs": [run.key for run in self.pair or ()]}

    def restore_view_state(self, state: Mapping[str, Any]) -> None:
        match state.get("runs"):
            case [str(baseline), str(run)]:
                self.pair_wanted.emit(baseline, run)

    def set_theme(self, theme: Theme) -> None:
        found = self.comparison
        if found is None or self.pair is None:
            self.chart.clear_runs()
            return
        baseline, run = self.pair
        self.chart.show_comparison(found, self.pair, (self.name_of(baseline), self.name_of(run)))
        self.cautions.setText(" ".join(found.cautions))
        self.cautions.setVisible(bool(found.cautions))
        self.causes.setHtml(_settings_html(found, theme) + _source_html(found, theme))
        self.changes.setHtml(_outputs_html(self.outputs, theme))
