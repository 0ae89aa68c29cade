"""The banner over the plots: the verdict in a sentence, or what went wrong."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFrame, QGridLayout, QPushButton, QSizePolicy

from clviz.analysis.explain import headline, safe_spec
from clviz.model.errors import ClvizError
from clviz.model.finding import VERDICT_SYMBOLS
from clviz.model.run import Run
from clviz.ui.shell.wording import message_of
from clviz.ui.theme import Theme, blend, current
from clviz.ui.widgets import having, label, tip

MOST_LINES = 3
ASIDE = {
    "ok": "gave the right output",
    "unsafe": "was unsafe",
    "corrupt": "gave corrupt output",
    "unchecked": "ran with no reference",
}


def _subject(run: Run) -> str:
    return run.name or f"{run.subject} on {run.device_label}"


class VerdictBanner(QFrame):
    """Says one thing at a time: an error stands in for the verdict until a run is shown again."""

    error_changed = Signal(object)  # a ClvizError or None

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("banner")
        self.has_error = False
        self._theme = current()
        self._tone = "unchecked"
        self._styled = ("", "")
        self.word = label()
        self.sentence = label(wrap=True, selectable=True)
        self.detail = label(wrap=True, selectable=True)
        self.why_button = having(
            QPushButton("Why?"),
            checkable=True,
            toolTip="Explain the verdict with this run's numbers",
        )
        self.fix_button = having(
            QPushButton("Fix"),
            toolTip="Run again with safe locking, and show both runs side by side",
        )
        self.dismiss_button = QPushButton("Dismiss")
        grid = QGridLayout(self)
        grid.setContentsMargins(12, 6, 8, 6)
        grid.setHorizontalSpacing(10)
        grid.setVerticalSpacing(3)
        buttons = (self.why_button, self.fix_button, self.dismiss_button)
        for column, widget in enumerate((self.word, self.sentence, *buttons)):
            grid.addWidget(widget, 0, column)
        grid.addWidget(self.detail, 1, 1, 1, 4, Qt.AlignmentFlag.AlignTop)
        grid.setColumnStretch(1, 1)
        grid.setRowMinimumHeight(0, self.why_button.sizeHint().height())
        for text in (self.sentence, self.detail):
            text.setMinimumWidth(1)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)
        self.show_run(None)

    def set_theme(self, theme: Theme) -> None:
        self._theme = theme
        self._restyle()

    def show_run(self, run: Run | None, aside: bool = False) -> None:
        """With `aside`, the window is about something else: the run is named, with no colour."""
        if run is None:
            self._show("unchecked", "READY", "Press Run to time the kernel and check its output.")
        elif run.running:
            self._show("unchecked", "RUNNING", f"{_subject(run)}: {run.settings}.")
        elif aside:
            self._show(
                "unchecked", "CHOSEN RUN", f"{_subject(run)} {ASIDE[run.verdict]}{run.marks}."
            )
        else:
            word = f"{VERDICT_SYMBOLS[run.verdict]} {run.verdict.upper()}{run.marks}"
            self._show(run.verdict, word, f"{run.partial} {headline(run)}".strip())
            self.setToolTip(tip("\n".join((run.checked, *run.plan.notes))))
        judged = run is not None and not run.running and not aside
        self.why_button.setVisible(judged)
        self.fix_button.setVisible(bool(run and judged and safe_spec(run)))
        self._set_error(None)

    def show_error(self, error: ClvizError) -> None:
        message = message_of(error)
        lines = message.splitlines()
        sentence = "\n".join(line[:400] for line in lines[:MOST_LINES])
        if len(lines) > MOST_LINES:
            sentence += " ..."
        self._show("corrupt", "! ERROR", sentence)
        self.setToolTip(tip(message[:4000]))
        self.why_button.hide()
        self.fix_button.hide()
        self._set_error(error)

    def _set_error(self, error: ClvizError | None) -> None:
        self.has_error = error is not None
        self.dismiss_button.setVisible(self.has_error)
        self.error_changed.emit(error)

    def show_detail(self, text: str) -> None:
        self.detail.setText(text)
        self.detail.setVisible(bool(text))

    def _show(self, tone: str, word: str, sentence: str) -> None:
        self._tone = tone
        self.word.setText(word)
        self.sentence.setText(sentence)
        self.setToolTip("")
        self.show_detail("")
        self.why_button.setChecked(False)
        self._restyle()

    def _restyle(self) -> None:
        # Restyling is too slow for every live update.
        if self._styled == (self._tone, self._theme.name):
            return
        self._styled = self._tone, self._theme.name
        colour = self._theme.verdicts[self._tone]
        tint = blend(self._theme.window, colour, 0.12)
        self.setStyleSheet(f"#banner {{ background: {tint}; border-left: 4px solid {colour}; }}")
        self.word.setStyleSheet(f"color: {colour}; font-weight: 700")
