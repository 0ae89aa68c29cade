"""The Inspect view. It shows what a run holds, and asks for work that it never does itself."""

from collections.abc import Mapping, Sequence
from typing import Any

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import (
    QHBoxLayout,
    QPushButton,
    QScrollBar,
    QSpinBox,
    QVBoxLayout,
    QWidget,
)

from clviz.inspection import wording
from clviz.inspection.hardware import model_of, models
from clviz.inspection.listing import ListedLine, cost_change
from clviz.model.finding import Finding
from clviz.model.inspection import Followed, Inspection, Trail, TrailLoop
from clviz.model.run import BaseRun, Run
from clviz.ui.code.inspection import contents
from clviz.ui.code.inspection.lines import LinesChart, ListingContent
from clviz.ui.code.inspection.turns import TurnSliders
from clviz.ui.code.inspection.warp import WarpChart
from clviz.ui.shell.wording import fix_of
from clviz.ui.widgets import ElidingLabel, combo, having, label, tip, widen_popup

NOT_INSPECTED = (
    "Press Inspect to see what each line of the kernel costs, and where a wrong value was born."
)
OF_A_CAPTURE = "Press Inspect to open a launch of the costliest kernel, and see its lines' costs."
COSTS = "costs"
PATH = "path"  # any other showing is the key of a run to compare with
WARP_SHARE = 0.3  # of the height
LEAST_ROWS_BESIDE_A_WARP = 16  # of text, in the whole view
MOST_SPUN = 2**31 - 1


def _about_path(finding: Finding | None, trail: Trail) -> str:
    """A finding quotes the operands of its first step, which may not be the one in view."""
    if finding is None or finding.item != trail.item:
        return "Pale lines were not run."
    if finding.step is None or finding.step == trail.step:
        return finding.message
    return f"It began at step {finding.step:,}: {finding.message}"


class InspectPanel(QWidget):
    """Lines above; under them, the chosen line's finding and one of its accesses, or the loops."""

    inspection_wanted = Signal()
    follow_wanted = Signal(int, int)  # a work-item and a step
    line_opened = Signal(object)  # a ListedLine

    def __init__(self) -> None:
        super().__init__()
        self.run: Run | None = None
        self._others: dict[str, Run] = {}
        self._names: Mapping[str, str] = {}
        self._turns: dict[TrailLoop, int] = {}
        self.lines = LinesChart()
        self.warp = WarpChart()
        self.sliders = TurnSliders()
        self.scroll_bar = having(QScrollBar(), accessibleName="Lines")
        self.sentence = label(wrap=True, selectable=True)
        self.small_print = ElidingLabel(muted=True)
        self.inspect_button = having(QPushButton("Inspect"), toolTip="Count each line (Ctrl+F7)")
        self.model = having(combo(), accessibleName="Model of hardware")
        self.showing = having(combo(), accessibleName="What to show")
        self.access = having(combo(), accessibleName="Access")
        self.item = _spin("Work-item", "item ")
        self.step = _spin("Step", "step ")
        self.follow_button = having(
            QPushButton("Follow"), toolTip="Show this work-item's path, and each value that it sets"
        )
        self._lay_out()
        self._connect()
        self.show_run(None)

    def _lay_out(self) -> None:
        widget: QWidget
        self.controls = QWidget()
        bar = having(QHBoxLayout(self.controls), spacing=6)
        bar.setContentsMargins(8, 4, 8, 4)
        bar.addWidget(self.inspect_button)
        bar.addWidget(self.model, 3)
        bar.addWidget(self.showing, 3)
        bar.addStretch(1)
        for widget in (self.item, self.step, self.follow_button):
            bar.addWidget(widget)
        for widget in (self.controls, self.access, self.scroll_bar):
            widget.setProperty("control", True)
        listing = having(QHBoxLayout(), spacing=0)
        listing.addWidget(self.lines, 1)
        listing.addWidget(self.scroll_bar)
        under = having(QVBoxLayout(), spacing=4)
        under.setContentsMargins(12, 6, 12, 6)
        for widget in (self.sentence, self.sliders, self.access):
            under.addWidget(widget)
        self.sentence.setMinimumWidth(1)
        self.small_print.setContentsMargins(12, 2, 12, 2)
        self.lines.setMinimumHeight(40)
        column = having(QVBoxLayout(self), spacing=0)
        column.setContentsMargins(0, 0, 0, 0)
        column.addWidget(self.controls)
        column.addLayout(listing, 1)
        column.addLayout(under)
        column.addWidget(self.warp)
        column.addWidget(self.small_print)

    def _connect(self) -> None:
        self.inspect_button.clicked.connect(self.inspection_wanted)
        self.model.activated.connect(self._model_chosen)
        self.showing.activated.connect(self._show_afresh)
        self.access.currentIndexChanged.connect(self._show_access)
        self.follow_button.clicked.connect(self._follow)
        self.lines.line_chosen.connect(self.choose)
        self.lines.line_opened.connect(self.line_opened)
        self.lines.scrolled.connect(self._move_scroll_bar)
        self.lines.plotItem.vb.sigResized.connect(self._move_scroll_bar)
        self.scroll_bar.valueChanged.connect(self.lines.scroll_to)
        self.sliders.turned.connect(self._turn)

    @property
    def inspection(self) -> Inspection | None:
        return self.run.inspection if self.run else None

    @property
    def heading(self) -> str:
        if not (self.run and self.inspection):
            return ""
        if self.showing.currentData() == PATH:
            return f"{self.lines.content.sides[0].title} of {self.run.subject}"
        return f"What each line of {self.run.subject} costs"

    def set_busy(self, busy: bool) -> None:
        if busy and self.focusWidget() in (self.inspect_button, self.model, self.follow_button):
            self.lines.setFocus()  # or Qt would pass it on to the next field
        self.inspect_button.setDisabled(busy)
        self.model.setDisabled(busy)
        self.follow_button.setDisabled(busy or self.run is None)

    def show_run(self, run: BaseRun | None) -> None:
        before = self.inspection
        self.run = run if isinstance(run, Run) and not run.running else None
        after = self.inspection
        is_capture = run is not None and not isinstance(run, Run)
        why_empty = OF_A_CAPTURE if is_capture else NOT_INSPECTED
        self.lines.set_empty_text(None if after else why_empty)
        self._list_models()
        self.step.setVisible(bool(self.run and self.run.program.manifest.uses_steps))
        self.step.setMaximum(min(MOST_SPUN, self.run.steps - 1) if self.run else 0)
        if after is before and after is not None:
            return
        is_newly_followed = after and after.followed and after.followed is not _followed(before)
        is_recounted = after and before and after.hardware != before.hardware
        wanted = self.showing.currentData() if is_recounted else COSTS
        self._list_showings(PATH if is_newly_followed else wanted)
        self._show_afresh()

    def offer_others(self, runs: Sequence[BaseRun], names: Mapping[str, str]) -> None:
        """Any of these that has been inspected can be set beside the run on show."""
        others = {run.key: run for run in runs if isinstance(run, Run) and run.inspection}
        self._names = names
        if others != self._others:
            self._others = others
            shown = self.showing.currentData()
            self._list_showings(shown)
            if shown not in (COSTS, PATH):
                self._show_afresh()

    def aim_at(self, item: int, step: int | None) -> None:
        self.item.setValue(min(item, MOST_SPUN))
        if step is not None:
            self.step.setValue(step)

    def _list_models(self) -> None:
        own = model_of(self.run.plan.device) if self.run else ""
        self.model.clear()
        self.model.addItem("As its device runs it", None)
        for name, hardware in models().items():
            if name != own:
                kind = "GPU" if hardware.lockstep else "CPU"
                maker = hardware.title.removesuffix(kind).strip()
                self.model.addItem(f"As a {kind} would run it: {maker}".strip(": "), name)
        widen_popup(self.model)
        if self.inspection:
            self.model.setCurrentIndex(max(0, self.model.findData(self.inspection.hardware.name)))

    def _list_showings(self, wanted: object) -> None:
        self.showing.clear()
        self.showing.addItem("Cost of each line", COSTS)
        if followed := _followed(self.inspection):
            self.showing.addItem(wording.followed_title(followed), PATH)
        for key, other in self._others.items():
            if self.run and key != self.run.key:
                self.showing.addItem(f"Beside {self._names.get(key, other.title)}", key)
        widen_popup(self.showing)
        self.showing.setCurrentIndex(max(0, self.showing.findData(wanted)))
        self.showing.setEnabled(self.inspection is not None)

    def _show_afresh(self) -> None:
        inspection = self.inspection
        followed = _followed(inspection)
        if inspection is None:
            self.lines.show_content(ListingContent())
            self.choose(None)
        elif followed and self.showing.currentData() == PATH:
            footprint, self._turns = contents.notable_footprint(followed)
            self.aim_at(followed.trails[0].item, followed.trails[0].step)
            self._show_content((footprint.file, footprint.line) if footprint else None)
        else:
            self.aim_at(self.item.value(), inspection.step)
            self._show_content(None)

    def _show_content(self, place: tuple[str, int] | None) -> None:
        run = self.run
        inspection = self.inspection
        assert run and inspection
        showing = self.showing.currentData()
        if showing == PATH:
            content = contents.path(run, inspection, self._turns)
        elif showing in self._others:
            content = contents.comparison(self._others[showing], run, self._names)
        else:
            content = contents.costs(run, inspection)
        self.lines.show_content(content)
        there = [line for line in contents.lines_in(content) if line.place == place]
        self.choose(there[0] if there else contents.first_to_show(content, inspection))

    def choose(self, line: ListedLine | None) -> None:
        self.lines.choose(line)
        inspection = self._inspection_of(line)
        followed = _followed(inspection) if self.showing.currentData() == PATH else None
        self.sliders.show_loops(
            contents.loops_in_turns(followed, self._turns) if followed else {}, self._turns
        )
        accesses = [] if followed else contents.accesses_of(line)
        with QSignalBlocker(self.access):
            self.access.clear()
            for access in accesses:
                assert inspection
                self.access.addItem(wording.access_text(access, inspection.hardware))
        self.access.setVisible(bool(accesses))
        self._show_access()
        self._say(line, inspection)
        for finding in line.findings[:1] if line and not followed else ():
            if finding.item is not None:
                self.aim_at(finding.item, finding.step)

    def _inspection_of(self, line: ListedLine | None) -> Inspection | None:
        """A line on the left of a comparison is the other run's."""
        other = self._others.get(self.showing.currentData())
        if other and line in contents.lines_in(self.lines.content, 0):
            return other.inspection
        return self.inspection

    def _say(self, line: ListedLine | None, inspection: Inspection | None) -> None:
        self.sentence.setVisible(inspection is not None)
        self.small_print.setVisible(inspection is not None)
        if inspection is None:
            return
        self.sentence.setText(" ".join(filter(None, self._sentences(line, inspection))))
        small_print = [wording.coverage_text(inspection), wording.model_text(inspection.hardware)]
        for launch in inspection.launches:
            small_print.append(wording.launch_text(launch))
            if launch.resources:
                small_print[-1] += f" {wording.resources_text(launch.resources)}"
        brief = wording.brief_text(inspection)
        if inspection.followed and self.showing.currentData() == PATH:
            brief = f"The values that it had on {inspection.followed.trails[0].device}"
        self.small_print.setText(brief)
        self.small_print.setToolTip(tip("\n".join(small_print)))

    def _sentences(self, line: ListedLine | None, inspection: Inspection) -> list[str]:
        showing = self.showing.currentData()
        finding = line.findings[0] if line and line.findings else None
        if showing == PATH and (followed := inspection.followed):
            is_cut_short = any(trail.is_cut_short for trail in followed.trails)
            return [
                _about_path(finding, followed.trails[0]),
                wording.parting_text(followed),
                "Its trail is too long to be kept whole." if is_cut_short else "",
            ]
        said = [wording.headline(inspection)]
        if finding:
            said = [finding.message, finding.evidence, fix_of(finding)]
        if (other := self._others.get(showing)) and other.inspection and self.inspection:
            said = [
                cost_change(other.inspection, self.inspection),
                finding.message if finding else "",
            ]
        gaps = [f"Not covered, {gap.file}:{gap.line}: {gap.message}" for gap in inspection.gaps]
        return said + gaps[:1]

    def _show_access(self) -> None:
        line = self.lines.chosen
        inspection = self._inspection_of(line)
        index = self.access.currentIndex()
        access = contents.accesses_of(line)[index] if index >= 0 else None
        self.warp.show_access(access, inspection.hardware if inspection else None)
        self._fit_warp()

    def _fit_warp(self) -> None:
        """It keeps its room from line to line, so that the listing does not jump."""
        has_room = self.height() > LEAST_ROWS_BESIDE_A_WARP * self.lines.row_px
        is_counted = bool(self.inspection and self.inspection.lines)
        self.warp.setFixedHeight(round(self.height() * WARP_SHARE))
        self.warp.setVisible(has_room and is_counted and self.showing.currentData() != PATH)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_warp()

    def _move_scroll_bar(self) -> None:
        beyond = len(self.lines.content.rows) - self.lines.rows_in_view
        with QSignalBlocker(self.scroll_bar):
            self.scroll_bar.setRange(0, max(0, beyond))
            self.scroll_bar.setPageStep(self.lines.rows_in_view)
            self.scroll_bar.setValue(self.lines.top)
        self.scroll_bar.setEnabled(beyond > 0)

    def _model_chosen(self) -> None:
        if self.inspection:
            self.inspection_wanted.emit()

    def _follow(self) -> None:
        self.follow_wanted.emit(self.item.value(), self.step.value())

    def _turn(self, loop: TrailLoop, turn: int) -> None:
        self._turns[loop] = turn
        self._show_content(self.lines.chosen.place if self.lines.chosen else None)

    def view_state(self) -> dict[str, Any]:
        line = self.lines.chosen
        return {
            "showing": self.showing.currentData(),
            "place": list(line.place) if line else None,
            "access": self.access.currentIndex(),
            "turns": [[loop.file, loop.line, turn] for loop, turn in self._turns.items()],
        }

    def restore_view_state(self, state: Mapping[str, Any]) -> None:
        if self.inspection is None:
            return
        self._list_showings(str(state.get("showing")))
        self._show_afresh()
        turns = state.get("turns")
        for entry in turns if isinstance(turns, list) else ():
            match entry:
                case [str(file), int(line), int(turn)] if 0 <= turn <= MOST_SPUN:
                    self._turns[TrailLoop(file=file, line=line)] = turn
        match state:
            case {"place": [str(file), int(line)], "access": int(index)}:
                self._show_content((file, line))
                if 0 <= index < self.access.count():
                    self.access.setCurrentIndex(index)


def _followed(inspection: Inspection | None) -> Followed | None:
    return inspection.followed if inspection else None


def _spin(name: str, prefix: str) -> QSpinBox:
    spin = having(QSpinBox(prefix=prefix, maximum=MOST_SPUN), accessibleName=name, toolTip=name)
    spin.setButtonSymbols(QSpinBox.ButtonSymbols.NoButtons)
    spin.setAlignment(Qt.AlignmentFlag.AlignCenter)
    spin.setMinimumWidth(70)
    spin.setMaximumWidth(120)
    return spin
