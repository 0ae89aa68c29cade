"""Run and Stop, progress, running when a setting changes, and running an earlier run again."""

from __future__ import annotations

from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QPoint, QTimer, Signal
from PySide6.QtWidgets import QMenu

from clviz.analysis.time.largest import cautions
from clviz.model.run import BaseRun, Run
from clviz.model.units import duration
from clviz.runs.progress import Progress
from clviz.ui.shell.actions import ABOUT_THE_RUN, Action, MenuGroup
from clviz.ui.shell.runner import Runner
from clviz.ui.shell.services import Editor, Shell
from clviz.ui.shell.tabs import ViewName
from clviz.ui.shell.worker import Job

if TYPE_CHECKING:
    from clviz.runs.again import Again

AUTO_RUN_DELAY_MS = 150
PROGRESS_NOTCHES = 1000


def show_side_by_side(shell: Shell, a: BaseRun, b: BaseRun, sentence: str) -> None:
    shell.runs.tick_only([a.key, b.key])
    shell.tabs.show_view(ViewName.SIDE_BY_SIDE)
    shell.window.banner.show_detail(sentence)


class Running:
    """Runs what the controls say, and shows the progress of whatever the worker is doing."""

    def __init__(self, shell: Shell, runner: Runner, editor: Editor) -> None:
        self._shell = shell
        self._runner = runner
        self._editor = editor
        self._announced = ("", "")  # a run's key, and what was said of it
        self.auto = shell.settings.get("auto_run", False)
        self._auto_timer = QTimer(shell.window, singleShot=True, interval=AUTO_RUN_DELAY_MS)
        self._auto_timer.timeout.connect(self._run_by_itself)
        controls = shell.window.controls
        controls.run_button.clicked.connect(lambda: shell.actions.trigger("run"))
        controls.stop_button.clicked.connect(shell.worker.stop)
        shell.choices.changed.connect(self.inputs_changed)
        shell.worker.busy_changed.connect(self._show_busy)
        shell.worker.progressed.connect(self._show_progress)
        shell.runs.current_changed.connect(self._retract)
        shell.runs.dropped.connect(self._say_dropped)
        shell.window.runs_panel.menu_wanted.connect(self._show_menu)
        shell.window.closed.connect(self._auto_timer.stop)
        self._add_actions()
        self._show_busy(False)

    def _add_actions(self) -> None:
        worker = self._shell.worker
        runs = self._shell.runs
        self._shell.actions.add(
            MenuGroup("Run", 10),
            Action(
                "run",
                "Run",
                self.run,
                keys=("F5", "Ctrl+R", "Ctrl+Return"),
                tip="Save, build and run",
            ),
            Action(
                "stop",
                "Stop",
                worker.stop,
                keys=("Esc",),
                tip="Keep what there is so far",
                enabled=lambda: worker.busy,
            ),
            Action(
                "auto-run",
                "Run when a setting changes",
                self._toggle_auto,
                checked=lambda: self.auto,
            ),
        )
        self._shell.actions.add(
            ABOUT_THE_RUN,
            Action("remove-run", "Remove this run", self._remove, enabled=runs.current_has_ended),
            Action("clear-runs", "Remove unticked runs", self._clear, enabled=lambda: runs.all),
        )

    def run(self) -> None:
        if spec := self._runner.spec(needs_files=False):
            self._auto_timer.stop()
            if self._shell.worker.busy:
                self._shell.worker.stop()
            saved = self._shell.choices.saved
            self._runner.run(spec, saved.program if saved else None, self._announce)

    def inputs_changed(self) -> None:
        if self.auto and not self._shell.choices.restoring:
            self._auto_timer.start()

    def _announce(self, run: Run) -> None:
        how = " with no profiling" if run.timing.second_pass else ""
        finished = f"Finished in {duration(run.timing.program_ms)}{how}: {run.settings}."
        self._announced = run.key, " ".join((finished, *run.plan.notes, *cautions(run.timing)))
        self._shell.messages.say(self._announced[1])

    def _retract(self, selected: BaseRun | None) -> None:
        """News of one run must not stand under another."""
        key, news = self._announced
        if self._shell.messages.said == news and (selected is None or selected.key != key):
            self._shell.messages.say("")

    def _say_dropped(self, run: BaseRun) -> None:
        name = self._shell.runs.names[run.key]
        self._shell.messages.say(f"Closed the oldest unticked run, {name}, to save memory.")

    def _toggle_auto(self) -> None:
        self.auto = not self.auto
        self._shell.settings.set("auto_run", self.auto)

    def _run_by_itself(self) -> None:
        if not self._editor.is_modified:  # saving half-typed code is the user's decision
            self.run()

    def _remove(self) -> None:
        if run := self._shell.runs.current:
            self._shell.runs.remove(run.key)

    def _clear(self) -> None:
        runs = self._shell.runs
        for run in runs.ended:
            if run not in runs.ticked:
                runs.remove(run.key)

    def _show_menu(self, at: QPoint) -> None:
        actions = self._shell.actions
        actions.refresh()
        menu = QMenu(self._shell.window)
        menu.addActions([actions[action.id] for action in actions.groups[ABOUT_THE_RUN]])
        menu.exec(at)
        menu.deleteLater()

    def _show_busy(self, busy: bool) -> None:
        window = self._shell.window
        window.controls.stop_button.setEnabled(busy)
        window.controls.check_button.setEnabled(not busy)
        window.progress.setVisible(busy)
        window.progress.setRange(0, PROGRESS_NOTCHES)
        window.progress.setValue(0)
        if busy:
            self._shell.messages.say_progress("Starting")
        else:
            self._shell.messages.end_progress()

    def _show_progress(self, progress: Progress) -> None:
        if progress.fraction is not None:
            self._shell.window.progress.setValue(round(PROGRESS_NOTCHES * progress.fraction))
        text = progress.text
        if progress.left_s is not None:
            decimals = 1 if progress.left_s < 10 else 0
            text += f", {progress.left_s:.{decimals}f} s left"
        self._shell.messages.say_progress(text)


class RunningAgain(QObject):
    """Run again here: the current run on a local device, side by side with the original."""

    not_planned = Signal(object)  # the same was asked of a capture

    def __init__(self, shell: Shell, runner: Runner) -> None:
        super().__init__(shell.window)
        self._shell = shell
        self._runner = runner
        shell.actions.add(
            ABOUT_THE_RUN,
            Action(
                "run-again",
                "Run again here",
                self._prepare,
                keys=("Ctrl+Shift+R",),
                tip="With the saved source and data, on the device chosen in Settings, "
                "or else the most similar one",
                enabled=lambda: shell.runs.current_has_ended() and not shell.worker.busy,
            ),
        )

    def _prepare(self) -> None:
        from clviz.runs.again import prepare_again

        before = self._shell.runs.current
        if not isinstance(before, Run):
            self.not_planned.emit(before)
            return
        device = self._shell.choices.values.get("device")

        def run(again: Again) -> None:
            self._runner.run(
                again.spec, again.program, lambda after: self._compare(before, after, again)
            )

        self._shell.worker.submit(Job(lambda engine, _: prepare_again(engine, before, device), run))

    def _compare(self, before: Run, after: Run, again: Again) -> None:
        from clviz.runs.again import compare_outputs, compare_times

        def show(outputs: str) -> None:
            sentence = " ".join([compare_times(before, after), outputs, *again.changes])
            self._shell.runs.choose(after.key)
            show_side_by_side(self._shell, before, after, sentence)

        self._shell.worker.submit(Job(lambda *_: compare_outputs(before, after), show))
