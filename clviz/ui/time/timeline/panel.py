"""The timeline, with its overview strip, its buttons and a line that says what is in focus."""

import math
from collections.abc import Mapping
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QHBoxLayout, QLabel, QSizePolicy, QToolButton, QVBoxLayout, QWidget

from clviz.analysis.time.lanes import OPENING_ROUNDS
from clviz.analysis.time.ordering import find_handover
from clviz.model.events import Op
from clviz.model.run import BaseRun, Run
from clviz.ui.theme import Theme, current
from clviz.ui.time.timeline.chart import TimelinePlot
from clviz.ui.time.timeline.overview import TimelineOverview
from clviz.ui.time.timeline.text import handover_text, launch_text
from clviz.ui.widgets import having, inset

HELP = (
    "Scroll to zoom, drag to pan, and double-click a slice or a label to zoom to it.\n"
    "Keys: arrows, + and −, Home for the whole run, Esc to drop the highlight."
)
# Above this many events, laying them out would be felt. At the end of a run it is felt sooner,
# as every other view is busy too.
MANY_EVENTS = 150_000
MANY_AT_THE_END = 40_000


class TimelinePanel(QWidget):
    """The timeline of one run. Whatever reads or moves its view first waits for its lanes."""

    launch_wanted = Signal(int)  # its row in a capture's log

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self._focus: tuple[int, str] | None = None
        self.plot = TimelinePlot()
        self.overview = TimelineOverview(self.plot)
        self.steps_button = having(QToolButton(), objectName="outlined")
        self.steps_button.setText("A few steps")
        self.steps_button.setToolTip(
            f"Zoom to {OPENING_ROUNDS} rounds of the host loop, in the middle of the run"
        )
        self.whole_button = having(QToolButton(), objectName="outlined")
        self.whole_button.setText("Whole run")
        self.caption = QLabel(textFormat=Qt.TextFormat.PlainText, wordWrap=True)
        self.caption.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        inset(self.caption, 10, 3)
        self.open_button = having(QToolButton(), objectName="outlined", text="Open this launch")
        self.open_button.setToolTip("Edit its kernel, and run it on the data that it had")
        self.open_button.setProperty("control", True)
        self.whole_button.setToolTip(f"Zoom out to the whole run.\n{HELP}")

        self.toolbar = QWidget()  # whoever holds the panel may move it into a row of their own
        self.toolbar.setProperty("control", True)
        policy = self.toolbar.sizePolicy()
        policy.setHorizontalStretch(1)
        self.toolbar.setSizePolicy(policy)
        bar = QHBoxLayout(self.toolbar)
        bar.setContentsMargins(10, 2, 0, 2)
        bar.setSpacing(4)
        bar.addWidget(self.overview, 1)
        bar.addSpacing(4)
        bar.addWidget(self.steps_button)
        bar.addWidget(self.whole_button)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(self.toolbar)
        layout.addWidget(self.plot, 1)
        under = QHBoxLayout()
        under.setContentsMargins(0, 0, 11, 0)
        under.addWidget(self.caption, 1)
        under.addWidget(self.open_button)
        layout.addLayout(under)

        self.steps_button.clicked.connect(self._show_steps)
        self.whole_button.clicked.connect(self.reset_zoom)
        self.plot.focus_dropped.connect(self._describe)
        self.plot.laid_out.connect(self._describe)
        self.plot.chosen_changed.connect(self._describe)
        self.open_button.clicked.connect(lambda: self.launch_wanted.emit(self._chosen_launch()))
        self.set_theme(current())
        self._describe()

    def set_theme(self, theme: Theme) -> None:
        self.plot.set_theme(theme)
        self.overview.update()

    def show_run(self, run: BaseRun | None) -> None:
        many = MANY_AT_THE_END if self.plot.run and self.plot.run.running else MANY_EVENTS
        self.plot.show_run(run, in_background=bool(run and len(run.events) > many))
        self.overview.update()
        self._describe()

    def show_playhead(self, ns: int | None) -> None:
        self.overview.playhead_ns = ns
        self.overview.update()

    def reset_zoom(self) -> None:
        """Show the whole run."""
        self.plot.settle()
        self.plot.show_all()

    def focus_step(self, step: int, output: str) -> bool:
        """Point out the look at a step of an output or channel, and its read, if there is one."""
        self.plot.settle()
        run = self.plot.run
        handover = None
        if run and self.plot.lanes:
            output = run.channels[output].output if output in run.channels else output
            handover = find_handover(run.events, step, output)
        self._focus = (step, output)
        self.plot.set_focus_on(handover)
        self._describe()
        return handover is not None

    def view_state(self) -> dict[str, Any]:
        """Plain JSON data, for bookmarks."""
        self.plot.settle()
        if not self.plot.lanes:
            return {}
        focus = list(self._focus) if self._focus and self.plot.handover else None
        return {"range_ns": list(self.plot.x_range), "focus": focus}

    def restore_view_state(self, state: Mapping[str, Any]) -> None:
        """States come from files too, so whatever does not fit is passed over."""
        self.plot.settle()
        match state.get("focus"):
            case [int(step), str(output)] if 0 <= step < 2**31:
                self.focus_step(step, output)
            case _:
                self.plot.set_focus_on(None)
        match state.get("range_ns"):
            case [int() | float() as left, int() | float() as right]:
                if left < right and math.isfinite(right - left):
                    self.plot.show_span(left, right)
        self._describe()

    def _show_steps(self) -> None:
        self.plot.set_focus_on(None)
        self.plot.show_steps()
        self._describe()

    def _chosen_launch(self) -> int | None:
        run = self.plot.run
        row = self.plot.chosen
        if run is None or row is None or run.events.rows["op"][row] != Op.KERNEL:
            return None
        return row

    def _describe(self) -> None:
        run = self.plot.run
        for widget in (self.steps_button, self.whole_button, self.overview):
            widget.setEnabled(bool(self.plot.lanes))
        is_capture = run is not None and not isinstance(run, Run)
        launch = self._chosen_launch() if is_capture else None
        text = ""
        if run and self.plot.handover:
            text = handover_text(run.events, self.plot.handover).removesuffix(".")
            text += f"{run.marks}."
        elif run and launch is not None:
            text = launch_text(run.events, launch)
        elif run and is_capture and run.timing.kernels and not run.running:
            text = "Click a launch to work on it."
        self.caption.setText(text)
        self.caption.setVisible(bool(text))
        self.open_button.setVisible(is_capture and bool(text))
        self.open_button.setEnabled(launch is not None and not (run and run.running))
