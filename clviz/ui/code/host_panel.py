"""The selected run's host code. Where the host looked too soon, its fix stands beside it."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QFont, QFontMetricsF, QGuiApplication, QResizeEvent
from PySide6.QtWidgets import (
    QHBoxLayout,
    QPushButton,
    QStackedWidget,
    QTabBar,
    QVBoxLayout,
    QWidget,
)

from clviz.analysis.explain import safe_spec
from clviz.model.finding import Verdict
from clviz.model.plan import Plan
from clviz.model.run import BaseRun, Run
from clviz.planning.host_code.languages import LANGUAGES
from clviz.planning.host_code.loop import changed_lines, host_code, relocked
from clviz.ui.code.listing import CodeListing
from clviz.ui.theme import Theme, current
from clviz.ui.widgets import column, having, label, later

SCALES = (1.6, 1.5, 1.4, 1.3, 1.2, 1.1, 1.0, 0.95, 0.9, 0.85, 0.8)
COPIED_MS = 1500
NO_RUN = "Press Run to see the host loop that drives the kernel, in C and in pyopencl."
STREAMED = "A streamed run moves its data piece by piece, and clviz does not write that loop out."
NOT_PLANNED = "This run's host code is that of its own program."
THE_FIX = "Wait for each read before looking at its array."
RING = " With {depth} sets of arrays, the device can still run ahead."
THE_LOOP = "This run's launches, reads and waits. Buffers and arguments are set up beforehand."
FORCED = "clviz also held each read back to force the race, which is not shown."


def _why_none(run: BaseRun | None) -> str:
    if run is None:
        return NO_RUN
    return STREAMED if isinstance(run, Run) else NOT_PLANNED


class CodePane(QWidget):
    """A listing under its title, with a button that copies it."""

    def __init__(self) -> None:
        super().__init__()
        self.text = ""
        self.title = label(wrap=True)
        self.copy_button = QPushButton("Copy")
        self.listing = CodeListing()
        self.bar = having(QHBoxLayout(), spacing=6)
        self.bar.setContentsMargins(10, 4, 8, 4)
        self.title.setMinimumWidth(1)
        self.bar.addWidget(self.title, 1)
        self.bar.addWidget(self.copy_button)
        layout = having(QVBoxLayout(self), spacing=0)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addLayout(self.bar)
        layout.addWidget(self.listing, 1)
        self.copy_button.clicked.connect(self._copy)

    def show_code(
        self, title: str, suffix: str, text: str, marked: Sequence[int], tone: Verdict
    ) -> None:
        self.text = text
        self.title.setText(title)
        self.title.setStyleSheet(f"color: {current().verdicts[tone]}; font-weight: 600")
        self.listing.show_text(f"host.{suffix}", text, marked, tone)

    def fits(self, size_pt: float, width_px: float, height_px: float) -> bool:
        font = QFont(self.listing.font())
        font.setPointSizeF(size_pt)
        metrics = QFontMetricsF(font)
        lines = self.text.splitlines()
        widest_px = max(map(metrics.horizontalAdvance, lines), default=0)
        return widest_px + 24 <= width_px and len(lines) * (metrics.height() + 1) + 24 <= height_px

    def _copy(self) -> None:
        QGuiApplication.clipboard().setText(self.text)
        self.copy_button.setText("Copied")
        later(COPIED_MS, self, lambda: self.copy_button.setText("Copy"))


class HostCodePanel(QStackedWidget):
    """The type is as large as the room allows."""

    def __init__(self) -> None:
        super().__init__()
        self._run: BaseRun | None = None
        self._shown: tuple[Plan, bool] | None = None
        self.placeholder = having(
            label(NO_RUN, wrap=True, muted=True),
            alignment=Qt.AlignmentFlag.AlignCenter,
            margin=16,
            objectName="placeholder",
        )
        self.sentence = label(wrap=True)
        self.languages = having(
            QTabBar(expanding=False, usesScrollButtons=False),
            objectName="chooser",
            accessibleName="Language",
        )
        for language in LANGUAGES:
            self.languages.addTab(language.title)
        self.before = CodePane()
        self.after = CodePane()
        self.apply_button = having(
            QPushButton("Run the fix"),
            objectName="primary",
            toolTip="Run again with this loop, and show both runs side by side",
        )
        self.after.bar.addWidget(self.apply_button)
        top = QHBoxLayout()
        top.setContentsMargins(10, 6, 8, 2)
        top.addWidget(self.sentence, 1)
        top.addWidget(self.languages)
        panes = having(QHBoxLayout(), spacing=5)
        panes.addWidget(self.before, 1)
        panes.addWidget(self.after, 1)
        page, layout = column()
        layout.addLayout(top)
        layout.addLayout(panes, 1)
        self.addWidget(self.placeholder)
        self.addWidget(page)
        self.languages.currentChanged.connect(self._write)

    def set_theme(self, theme: Theme) -> None:
        for pane in (self.before, self.after):
            pane.listing.set_theme(theme)
        self._write()

    def show_run(self, run: BaseRun | None) -> None:
        self._run = run
        shown = (run.plan, run.running) if isinstance(run, Run) else None
        if shown is None or shown != self._shown:  # not for every snapshot
            self._shown = shown
            self._write()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit()

    def _write(self) -> None:
        run = self._run
        if not isinstance(run, Run) or run.plan.stream:
            self.placeholder.setText(_why_none(run))
            self.setCurrentIndex(0)
            return
        self.setCurrentIndex(1)
        language = LANGUAGES[self.languages.currentIndex()]
        code = host_code(run.plan, language)
        spec = safe_spec(run)
        self.after.setVisible(spec is not None)
        self.before.title.setToolTip(FORCED if run.forced else "")
        if spec is None:
            self.sentence.setText(THE_LOOP)
            title = f"Locking {run.plan.locking}"
            self.before.show_code(title, language.suffix, code, (), "unchecked")
        else:
            safe = relocked(run.plan, spec)
            fixed = host_code(safe, language)
            removed, added = changed_lines(code, fixed)
            ring = RING.format(depth=safe.ring) if safe.ring > 1 else ""
            self.sentence.setText(THE_FIX + ring)
            title = f"Before: locking {run.plan.locking}"
            self.before.show_code(title, language.suffix, code, removed, "corrupt")
            title = f"After: locking {safe.locking}"
            self.after.show_code(title, language.suffix, fixed, added, "ok")
        self._fit()

    def _fit(self) -> None:
        panes = [pane for pane in (self.before, self.after) if not pane.isHidden()]
        width_px = self.width() / len(panes)
        height_px = self.height() - 2 * (self.apply_button.sizeHint().height() + 10)
        fitting = (
            scale
            for scale in SCALES
            if all(pane.fits(current().font_pt * scale, width_px, height_px) for pane in panes)
        )
        scale = next(fitting, SCALES[-1])
        for pane in panes:
            pane.listing.set_scale(scale)
