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
from clviz.model.run import Run
from clviz.model.units import duration
from clviz.sweeps.comparison import Comparison, compare_runs
from clviz.ui.charts.legend import verdict_label
from clviz.ui.theme import Theme, blend, current
from clviz.ui.widgets import combo, label, widen_popup

EMPTY = (
    "Comparing needs two runs. Press Run, change a setting or the source, and run again.\n"
    "Pin a run as the baseline (Ctrl+B), and every later run is compared with it."
)
_INKS = {
    "faster": "ok",
    "slower": "corrupt",
    "ambiguous": "unsafe",
    "different": "corrupt",
    "identical": "ok",
}


def _word(word: str, theme: Theme, text: str = "") -> str:
    return f'<b style="color:{theme.verdicts[_INKS.get(word, "unchecked")]}">{text or word}</b>'


def _table(
    headings: Sequence[str], rows: Iterable[Sequence[str]], theme: Theme, right: Sequence[int] = ()
) -> str:
    """The cells are markup already."""

    def line(cells: Sequence[str], style: str = "") -> str:
        text = ""
        for at, cell in enumerate(cells):
            side = "right" if at in right else "left"
            text += f'<td align="{side}" style="padding-right:14px;{style}">{cell}</td>'
        return f"<tr>{text}</tr>"

    head = line(headings, f"color:{theme.muted}")
    return f'<table style="margin-top:6px">{head}{"".join(map(line, rows))}</table>'


def _times_html(found: Comparison, after: Run, theme: Theme) -> str:
    text = f"<p>{_word(found.change, theme, found.change.upper())} "
    if after.verdict in ("unsafe", "corrupt"):
        text += f'<b style="color:{theme.verdicts[after.verdict]}">but {after.verdict.upper()}</b> '
    text += "<br>".join(map(escape, (found.headline, *found.cautions))) + "</p>"
    rows = []
    for time in found.times:
        name = "<b>wall</b>"
        if time.name in theme.phases:
            name = f'<span style="color:{theme.phases[time.name]}">■</span> {time.name}'
        figures = (
            duration(time.before_ms),
            duration(time.after_ms),
            time.difference,
            time.relative,
        )
        rows.append((name, *figures, _word(time.ratio.change, theme)))
    headings = ("Time", "Baseline", "This run", "Change", "", "")
    return text + _table(headings, rows, theme, right=(1, 2, 3, 4))


def _outputs_html(outputs: Sequence[OutputChange] | None, theme: Theme) -> str:
    if outputs is None:
        return f'<p style="color:{theme.muted}">Comparing the outputs…</p>'
    rows = [(escape(each.name), _word(each.kind, theme), escape(each.text)) for each in outputs]
    return _table(("Output", "", ""), rows, theme) if rows else "<p>Neither run has an output.</p>"


def _settings_html(found: Comparison, theme: Theme) -> str:
    rows = [tuple(map(escape, (each.name, each.before, each.after))) for each in found.settings]
    if not rows:
        return "<p>The settings are the same.</p>"
    return _table(("Setting", "Baseline", "This run"), rows, theme)


def _source_html(found: Comparison, theme: Theme) -> str:
    if not found.source_diff:
        return "<p>The source is the same.</p>"
    grounds = {
        "+": blend(theme.surface, theme.verdicts["ok"], 0.16),
        "-": blend(theme.surface, theme.verdicts["corrupt"], 0.16),
    }
    family = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont).family()
    text = "<p>The source differs:</p>"
    for line in found.source_diff:
        ink = theme.text if line[:1] in grounds else theme.muted
        ground = grounds.get(line[:1], theme.surface)
        style = f"margin:0; font-family:'{family}'; white-space:pre-wrap"
        style += f"; color:{ink}; background-color:{ground}"
        text += f'<pre style="{style}">{escape(line[:400])} </pre>'
    return text


class ComparePanel(QWidget):
    """Effects on the left and causes on the right. Its owner chooses the pair."""

    baseline_chosen = Signal(str)
    run_chosen = Signal(str)
    pair_wanted = Signal(str, str)  # the keys of a baseline and a run
    appeared = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.pair: tuple[Run, Run] | None = None
        self.comparison: Comparison | None = None
        self.outputs: Sequence[OutputChange] | None = None  # they take longer, and arrive later
        self.baseline = combo()
        self.other = combo()
        self.pinned = QCheckBox("Pinned")
        self.pinned.setToolTip("Compare every later run with this baseline")
        self.effects = QTextEdit(readOnly=True)
        self.causes = QTextEdit(readOnly=True)
        self._stack = QStackedWidget()
        self._bar = QWidget()
        empty = label(EMPTY, wrap=True, muted=True)
        halves = QSplitter()
        empty.setAlignment(Qt.AlignmentFlag.AlignCenter)
        for half, name in (
            (self.effects, "The change in time"),
            (self.causes, "The settings, source and output"),
        ):
            half.setAccessibleName(name)
            half.document().setDocumentMargin(8)
            halves.addWidget(half)
        halves.setSizes([500, 540])
        self._stack.addWidget(empty)
        self._stack.addWidget(halves)
        row = QHBoxLayout(self._bar)
        column = QVBoxLayout(self)
        row.setContentsMargins(4, 0, 0, 0)
        # Folded away in a talk, where the caption names the two.
        self._bar.setProperty("control", True)
        this_run = label("    This run")
        for widget in (label("Baseline"), self.baseline, self.pinned, this_run, self.other):
            row.addWidget(widget)
        self.baseline.setAccessibleName("Baseline")
        self.other.setAccessibleName("This run")
        column.setContentsMargins(4, 4, 6, 2)
        column.setSpacing(4)
        column.addWidget(self._bar)
        column.addWidget(self._stack, 1)
        self.baseline.activated.connect(
            lambda _: self.baseline_chosen.emit(self.baseline.currentData())
        )
        self.other.activated.connect(lambda _: self.run_chosen.emit(self.other.currentData()))

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self.appeared.emit()

    def show_runs(self, runs: Sequence[Run], pair: tuple[Run, Run] | None, pinned: bool) -> bool:
        """Returns whether the pair is new, so that its outputs are still to be compared."""
        self._bar.setVisible(pair is not None)
        self._stack.setCurrentIndex(int(pair is not None))
        self.pinned.setChecked(pinned)
        for box, chosen in zip((self.baseline, self.other), pair or (), strict=False):
            box.clear()
            for number, run in enumerate(runs, 1):
                outcome = f"{duration(run.timing.wall_ms)} {verdict_label(run.verdict)}"
                box.addItem(f"{number}. {run.title} · {outcome} · {run.settings}", run.key)
            box.setCurrentIndex(box.findData(chosen.key))
            widen_popup(box)
        if pair == self.pair:
            return False
        self.pair = pair
        self.outputs = None
        self.comparison = compare_runs(*pair, with_outputs=False) if pair else None
        self.set_theme(current())
        return pair is not None

    def show_outputs(self, pair: tuple[Run, Run], outputs: Sequence[OutputChange]) -> None:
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
        if self.comparison and self.pair:
            self.effects.setHtml(_times_html(self.comparison, self.pair[1], theme))
            causes = _settings_html(self.comparison, theme) + _source_html(self.comparison, theme)
            self.causes.setHtml(causes + _outputs_html(self.outputs, theme))
