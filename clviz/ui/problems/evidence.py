"""One problem: its picture, what was found, its lines and its fix, with the rest on request.

The words are rich text, in which whatever came from a user's file is escaped.
"""

from collections.abc import Sequence
from html import escape

from PySide6.QtCore import Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QHBoxLayout, QPushButton, QTextBrowser, QVBoxLayout, QWidget

from clviz.analysis.explain import RACE, race_place, safe_spec, why
from clviz.checks.report import PROBES, Place, Report
from clviz.model.finding import Finding, sample_place
from clviz.model.run import BaseRun, Run
from clviz.ui.output.sheet import Sample
from clviz.ui.problems.entries import Problem
from clviz.ui.problems.pictures import Pictures
from clviz.ui.problems.probes import NOT_PROOF
from clviz.ui.theme import Theme, current
from clviz.ui.widgets import having

MOST_FOR_WORDS = 0.5  # of the height, under a picture
MARGIN_PX = 10


def _paragraph(html: str, style: str = "") -> str:
    return f'<p style="margin: 0 0 5px 0; {style}">{html}</p>'


class EvidenceView(QWidget):
    """Shows one thing at a time: a problem, what was tested, or what was printed."""

    fix_wanted = Signal()
    samples_wanted = Signal(object)  # a Finding of the selected run
    place_wanted = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.problem: Problem | None = None
        self.sample: Sample | None = None
        self._theme = current()
        self._brief = ""
        self._more: Sequence[str] = ()
        self.pictures = Pictures()
        self.words = having(QTextBrowser(openLinks=False), accessibleName="The chosen problem")
        self.words.setObjectName("flush")
        self.words.document().setDocumentMargin(MARGIN_PX)
        self.fix_button = having(
            QPushButton("Fix"), toolTip="See the host code before and after, and run the fix"
        )
        self.line_button = QPushButton("Go to the line")
        self.samples_button = QPushButton("Show in Output")
        self.more_button = having(QPushButton("Details"), checkable=True)
        buttons = having(QHBoxLayout(), spacing=6)
        buttons.setContentsMargins(MARGIN_PX, 5, MARGIN_PX, 5)
        for button in (self.fix_button, self.line_button, self.samples_button, self.more_button):
            buttons.addWidget(button)
        buttons.addStretch()
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(1)
        layout.addWidget(self.pictures, 1)
        layout.addWidget(self.words, 1)
        layout.addLayout(buttons)
        self.fix_button.clicked.connect(self.fix_wanted)
        self.line_button.clicked.connect(self.follow)
        self.samples_button.clicked.connect(self._ask_for_samples)
        self.more_button.toggled.connect(self._write)
        self.words.anchorClicked.connect(lambda address: self._ask_for(int(address.fragment())))
        self.words.document().documentLayout().documentSizeChanged.connect(self._fit)
        self.pictures.sample_chosen.connect(self._sample_chosen)

    def set_theme(self, theme: Theme) -> None:
        self._theme = theme
        self.pictures.set_theme(theme)

    def follow(self) -> None:
        """To the problem's line, or else to its first sample."""
        if self.problem and self.problem.places:
            self._ask_for(0)
        elif not self.samples_button.isHidden():
            self._ask_for_samples()

    def show_problem(self, problem: Problem, sample: Sample | None = None) -> None:
        self._start(problem, sample)
        run = problem.run
        if run and not isinstance(run, Run) and "at_ns" in problem.finding.figures:
            self._show_captured(problem, run)
            return
        if run and problem.finding.kind == RACE:
            self._show_race(problem, run)
            return
        finding = problem.finding
        fault = problem.fault
        parts = [self._heading(finding.message)]
        if run and self.pictures.show_samples(run, _moved_to(sample, finding)):
            self.samples_button.show()
            parts.append(self._muted(_first_sample(problem)))
        elif fault and fault.trial and self.pictures.show_samples(fault.trial, fault.finding):
            parts.append(self._muted(_about_trial(fault.trial)))
        self.pictures.show_source(problem)
        parts += [self._place(index, place) for index, place in enumerate(problem.places)]
        self._say([*parts, self._fix(problem)], _details(problem))

    def show_tested(self, run: BaseRun | None, report: Report | None) -> None:
        """What a clean result means, and what it does not."""
        self._start(None, None)
        said = []
        more: list[str] = []
        if run:
            self.pictures.show_output(run)
            said += [run.partial, run.checked]
            if run.verdict in ("ok", "unchecked"):
                said.append(why(run))
            if isinstance(run, Run):
                said += run.plan.notes
        if report:
            said += [f"Check tried {report.settings}. {report.headline}", NOT_PROOF]
            more = _what_was_tried(report)
        first, *rest = [text for text in said if text] or ["Nothing was checked."]
        self._say([self._heading(first), *(_paragraph(escape(text)) for text in rest)], more)
        if self.pictures.is_empty:
            self.more_button.setChecked(True)

    def show_printed(self, log: str) -> None:
        self._start(None, None)
        self.pictures.show_printed(log)
        self._say([self._heading("What was printed while it ran.")], ())

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit()

    def _start(self, problem: Problem | None, sample: Sample | None) -> None:
        self.problem = problem
        self.sample = sample
        self.pictures.clear()
        run = problem.run if problem and problem.weight != "note" else None
        self.fix_button.setVisible(bool(run and safe_spec(run)))
        self.line_button.setVisible(bool(problem and problem.places))
        self.samples_button.hide()
        self.more_button.setChecked(False)

    def _show_captured(self, problem: Problem, capture: BaseRun) -> None:
        finding = problem.finding
        has_lines = self.pictures.show_host_lines(finding)
        if finding.output in capture.records and finding.item is not None:
            self.samples_button.show()
            self.pictures.show_samples(capture, finding)
        self.pictures.show_call(capture, finding)
        parts = [self._heading(finding.message), self._fix(problem)]
        self._say(
            parts, [each.message for each in problem.alike] if has_lines else _details(problem)
        )

    def _show_race(self, problem: Problem, run: BaseRun) -> None:
        self._tell_race(problem, run)
        if damage := next((each for each in run.findings if each.severity == "corrupt"), None):
            self.pictures.show_samples(run, _moved_to(self.sample, damage))
        self._fit()

    def _tell_race(self, problem: Problem, run: BaseRun) -> None:
        sample = self.sample
        output, step = race_place(run, sample.output, sample.step) if sample else race_place(run)
        self.pictures.show_handover(run, output, step)
        parts = [self._heading(problem.finding.message), _paragraph(escape(why(run, output, step)))]
        parts += [self._place(index, place) for index, place in enumerate(problem.places)]
        self._say([*parts, self._fix(problem)], _details(problem))

    def _sample_chosen(self, sample: Sample) -> None:
        problem = self.problem
        if problem and problem.run and problem.finding.kind == RACE:
            self.sample = sample
            self._tell_race(problem, problem.run)

    def _heading(self, text: str) -> str:
        return _paragraph(f"<b>{escape(text)}</b>")

    def _muted(self, text: str) -> str:
        return _paragraph(escape(text), f"color: {self._theme.muted}") if text else ""

    def _fix(self, problem: Problem) -> str:
        return _paragraph(f"<b>Fix.</b> {escape(problem.fix)}") if problem.fix else ""

    def _place(self, index: int, place: Place) -> str:
        """A link's address is the index of its place."""
        theme = self._theme
        where = f"{escape(place.file)}:{place.line}"
        link = f'<a href="#{index}" style="color: {theme.text}">{where}</a>'
        action = f'<span style="color: {theme.muted}">{escape(place.action)}</span>'
        return _paragraph(f"{link} {action} &nbsp;<code>{escape(place.text[:200])}</code>")

    def _say(self, parts: Sequence[str], more: Sequence[str]) -> None:
        self._brief = "".join(parts)
        self._more = more
        self.more_button.setVisible(bool(more))
        self._write()

    def _write(self) -> None:
        html = self._brief
        if self.more_button.isChecked():
            html += "".join(self._muted(line) for line in self._more)
        self.words.setHtml(html)
        self._fit()

    def _fit(self) -> None:
        """The words take what they need, and the picture takes the rest."""
        self.pictures.setVisible(not self.pictures.is_empty)
        if self.pictures.is_empty:
            self.words.setMaximumHeight(self.maximumHeight())
            return
        needed_px = round(self.words.document().size().height()) + 2
        self.words.setMaximumHeight(min(needed_px, round(self.height() * MOST_FOR_WORDS)))

    def _ask_for(self, index: int) -> None:
        if self.problem:
            self.place_wanted.emit(self.problem.places[index])

    def _ask_for_samples(self) -> None:
        if self.problem:
            self.samples_wanted.emit(self.problem.finding)


def _moved_to(sample: Sample | None, finding: Finding) -> Finding:
    if sample is None:
        return finding
    place = {"output": sample.output, "item": sample.item, "step": sample.step}
    return finding.model_copy(update=place)


def _first_sample(problem: Problem) -> str:
    finding = problem.finding
    if problem.weight == "note" or not finding.item_ranges:
        return ""
    return f"It starts at {', '.join(sample_place(finding))}."


def _about_trial(trial: Run) -> str:
    return f"The plot is one of Check's own trials, with the affected items shaded. {trial.checked}"


def _details(problem: Problem) -> list[str]:
    lines = problem.finding.evidence.splitlines()
    lines += [finding.message for finding in problem.alike]
    if problem.run and problem.fault:
        found = problem.fault.finding
        lines += [f"Check: {found.message}", *found.evidence.splitlines()]
    return lines


def _what_was_tried(report: Report) -> list[str]:
    """What was not tested comes first."""
    lines = [f"{PROBES[cell.probe]} (not tested). {cell.detail}" for cell in report.untested]
    tried = [cell for cell in report.cells if cell.state not in ("untested", "needless")]
    lines += [f"{PROBES[cell.probe]}. {cell.detail}" for cell in tried]
    return list(dict.fromkeys(lines))
