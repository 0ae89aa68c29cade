"""What could be gained: a bar and a sentence for each limit, with the reasoning on request."""

import re
from collections.abc import Sequence

from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QGridLayout,
    QHBoxLayout,
    QLabel,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from clviz.analysis.diagnosis import limits_note
from clviz.analysis.diagnosis.advice import Advice, Change, TriedChange
from clviz.model.finding import VERDICT_SYMBOLS
from clviz.model.units import duration, percent, times
from clviz.ui.theme import announcer, current
from clviz.ui.time.diagnosis.shown import ShownDiagnosis
from clviz.ui.widgets import having, label, tip

_BEFORE_A_UNIT = r"(?<=\d) (?=([mµn]?s|[KMGT]iB|[kMGT]?(B|FLOP)/s)\b)"
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


def _prose(text: str, muted: bool = False) -> QLabel:
    """Wrapped, but never between a number and its unit."""
    joined = re.sub(_BEFORE_A_UNIT, "\N{NO-BREAK SPACE}", text)
    return label(joined, wrap=True, muted=muted, selectable=True)


def _bold(text: str) -> QLabel:
    return having(_prose(text), styleSheet="font-weight: 600")


def _sentence(advice: Advice) -> str:
    """What Try would do, or else what the user could."""
    change = advice.change
    if change is None:
        return advice.first_step
    gain = f"{times(advice.wall_ms * change.work_factor / change.predicted_ms)} as fast"
    if change.work_factor > 1:
        gain += " per item"
    return f"Try {change.label}: {'at best' if change.is_bound else 'about'} {gain}."


def _gain_text(advice: Advice) -> str:
    gain = duration(advice.gain_ms)
    if advice.gain_ms > 0.9 * advice.cost_ms:
        return f"up to {gain}" if advice.is_bound else f"about {gain}"
    return f"{gain} of {duration(advice.cost_ms)}"


class ShareBar(QWidget):
    """Coloured lengths end to end, as shares of its width. It is hollow beyond `solid`."""

    def __init__(self, parts: Sequence[tuple[str, float]], solid: float = 1.0) -> None:
        super().__init__()
        self.parts = parts
        self.solid = solid
        self.setMinimumWidth(40)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)

    def paintEvent(self, event: QPaintEvent) -> None:
        thickness = min(self.height() - 4, round(self.fontMetrics().height() * 0.9))
        bar = QRectF(0, (self.height() - thickness) // 2, 0, thickness)
        edge_px = self.solid * self.width()
        with QPainter(self) as painter:
            for colour, share in self.parts:
                bar.moveLeft(bar.right())
                bar.setWidth(share * self.width())
                if bar.width() >= 1:
                    painter.setPen(QColor(colour))
                    painter.drawRect(bar.adjusted(0, 0, -1, -1))
                painter.fillRect(bar & QRectF(0, 0, edge_px, self.height()), QColor(colour))


class TrialCard(QWidget):
    """A change that was tried: the time before it, what was predicted, and what was measured."""

    def __init__(self, trial: TriedChange) -> None:
        super().__init__()
        theme = current()
        change = trial.change
        outcome = trial.outcome
        if not trial.counts:
            outcome = f"{VERDICT_SYMBOLS[trial.verdict]} {trial.verdict}, so it does not count"
        self.heading = _bold(f"Tried {change.label}: {outcome}")
        before = "before" if change.work_factor == 1 else f"before × {change.work_factor}"
        self.times_ms = {
            before: trial.before_ms * change.work_factor,
            "predicted, at best" if change.is_bound else "predicted": change.predicted_ms,
            "measured": trial.measured_ms,
        }
        measured = theme.accent if trial.counts else theme.verdicts[trial.verdict]
        colours = (theme.accent, theme.accent, measured)
        solid = (1.0, 0.0, 1.0)  # a prediction is hollow
        longest_ms = max(self.times_ms.values())
        self.setToolTip(tip(trial.text))
        grid = having(QGridLayout(self), verticalSpacing=0, horizontalSpacing=10)
        grid.setContentsMargins(0, 0, 0, 6)
        grid.addWidget(self.heading, 0, 0, 1, 3)
        for row, (name, ms) in enumerate(self.times_ms.items()):
            grid.addWidget(label(name, muted=True), row + 1, 0)
            grid.addWidget(ShareBar([(colours[row], ms / longest_ms)], solid[row]), row + 1, 1)
            grid.addWidget(having(label(duration(ms)), alignment=_RIGHT), row + 1, 2)


class AdviceRow(QWidget):
    """One limit. Its bar is its share of the wall time, in the colours of the breakdown."""

    def __init__(self, advice: Advice, trial: TriedChange | None) -> None:
        super().__init__()
        self.advice = advice
        colours = current().phases
        parts = [(colours[phase], ms / advice.wall_ms) for phase, ms in advice.phases_ms.items()]
        self.title = _bold(advice.title)
        self.bar = ShareBar(parts, advice.gain_ms / advice.wall_ms)
        share = percent(advice.cost_ms, advice.wall_ms)
        self.bar.setToolTip(tip(f"{advice.cost_text} That is {share} of the run. {advice.bound}"))
        self.gain = having(label(_gain_text(advice)), alignment=_RIGHT)
        self.sentence = _prose(_sentence(advice), muted=True)
        self.reasoning = _prose(f"{advice.message}\n{advice.remedy}\n{advice.bound}")
        self.why_button = having(QToolButton(), text="Why?", checkable=True)
        self.why_button.setToolTip("What was measured, and what to do about it")
        self.try_button = QPushButton("Try again" if trial else "Try")
        self.try_button.setStyleSheet("padding: 1px 12px")
        self.inspect_button = having(QPushButton("Inspect"), styleSheet="padding: 1px 12px")
        self.inspect_button.setToolTip("See what each line of the kernel costs")
        self.why_button.setStyleSheet("padding: 0 5px")
        self.trial = TrialCard(trial) if trial else None

        top = having(QHBoxLayout(), spacing=10)
        top.addWidget(self.title)
        top.addWidget(self.bar, 1)
        top.addWidget(self.gain)
        below = having(QHBoxLayout(), spacing=4)
        below.addWidget(self.sentence, 1)
        below.addWidget(self.try_button)
        below.addWidget(self.inspect_button)
        below.addWidget(self.why_button)
        column = having(QVBoxLayout(self), spacing=1)
        column.setContentsMargins(0, 0, 0, 0)
        column.addLayout(top)
        column.addLayout(below)
        column.addWidget(self.reasoning)
        if self.trial:
            column.addWidget(self.trial)
        self.try_button.setVisible(advice.change is not None)
        self.inspect_button.setVisible(advice.is_inside_the_kernel and advice.change is None)
        self.reasoning.hide()
        self.why_button.toggled.connect(self.reasoning.setVisible)


class Ranking(QScrollArea):
    """The limits of the selected run, costliest first. It asks for trials, and makes none."""

    try_wanted = Signal(object)
    inspection_wanted = Signal()

    def __init__(self) -> None:
        super().__init__(widgetResizable=True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setAccessibleName("What could be gained")
        self.setStyleSheet(
            "Ranking { border: 1px solid transparent }"
            "Ranking:focus { border-color: palette(accent) }"
        )
        self.rows: list[AdviceRow] = []
        self.came_from: TrialCard | None = None
        self._shown = ShownDiagnosis()
        self._drawn: object = None
        announcer().applied.connect(self._restyle)

    @property
    def buttons(self) -> list[tuple[Change, QPushButton]]:
        return [(row.advice.change, row.try_button) for row in self.rows if row.advice.change]

    def show_state(self, shown: ShownDiagnosis) -> None:
        self._shown = shown
        content = (shown.diagnosis, shown.came_from, shown.tried, current())
        if content != self._drawn:  # or a tick in the run list would lose the reader's place
            self._drawn = content
            self._build(shown)
        for change, button in self.buttons:
            button.setEnabled(shown.can_run)
            button.setToolTip(shown.try_tip(change))

    def _restyle(self) -> None:
        self.show_state(self._shown)

    def _build(self, shown: ShownDiagnosis) -> None:
        page = having(QWidget(), objectName="sheet")
        column = having(QVBoxLayout(page), spacing=6)
        column.setContentsMargins(11, 6, 11, 6)
        self.came_from = TrialCard(shown.came_from) if shown.came_from else None
        if self.came_from:
            column.addWidget(self.came_from)
        self.rows = [self._row(advice, shown) for advice in shown.diagnosis.advice]
        if shown.diagnosis.preface:
            column.addWidget(_prose(shown.diagnosis.preface))
        for row in self.rows:
            column.addWidget(row)
        # What there is to say about the device's limits stands beside them.
        notes = [note for note in shown.diagnosis.notes if note != limits_note(shown.limits)]
        if self.rows:
            for note in notes:
                column.addWidget(_prose(note, muted=True))
            column.addStretch()
        else:
            why_none = _prose(" ".join(notes) or "No one limit stands out.", muted=True)
            column.addWidget(having(why_none, alignment=Qt.AlignmentFlag.AlignCenter), 1)
        # The old page may hold the very button whose click led here.
        if old := self.takeWidget():
            old.deleteLater()
        self.setWidget(page)
        self._line_up()

    def _row(self, advice: Advice, shown: ShownDiagnosis) -> AdviceRow:
        change = advice.change
        trials = [each for each in shown.tried if change and each.change.choices == change.choices]
        row = AdviceRow(advice, trials[-1] if trials else None)
        # The button is disabled while it works, which would drop the focus.
        row.try_button.clicked.connect(lambda: self.setFocus())
        row.try_button.clicked.connect(lambda: self.try_wanted.emit(change))
        row.inspect_button.clicked.connect(self.inspection_wanted)
        return row

    def _line_up(self) -> None:
        """Bars can be compared only if they start together, and are on one scale."""
        for labels in ([row.title for row in self.rows], [row.gain for row in self.rows]):
            for each in labels:
                each.ensurePolished()
            widths_px = [each.fontMetrics().horizontalAdvance(each.text()) for each in labels]
            most_px = self.fontMetrics().horizontalAdvance("Too few work-groups, say")
            for each in labels:
                each.setFixedWidth(min(max(widths_px) + 4, most_px))
