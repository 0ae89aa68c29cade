"""Run and Stop, progress, and running again when a setting changes."""

from PySide6.QtCore import QPoint, QTimer
from PySide6.QtWidgets import QMenu

from clviz.model.run import Run
from clviz.model.units import duration
from clviz.runs.progress import Progress
from clviz.ui.shell.actions import Action
from clviz.ui.workbench import Workbench

ORDER = 20
AUTO_RUN_DELAY_MS = 150


class Running:
    def __init__(self, bench: Workbench) -> None:
        self._bench = bench
        self._window = bench.window
        self.auto = bench.settings.get("auto_run", False)
        self._progress_text = ""
        self._timer = QTimer(bench, singleShot=True, interval=AUTO_RUN_DELAY_MS)
        self._timer.timeout.connect(self._run_again)
        controls = bench.window.controls
        worker = bench.worker
        runs = bench.runs
        controls.run_button.clicked.connect(lambda: bench.actions.trigger("run"))
        controls.stop_button.clicked.connect(worker.stop)
        controls.check_button.clicked.connect(lambda: bench.actions.trigger("check"))
        bench.source.run_requested.connect(self.run)
        bench.choices.changed.connect(self._changed)
        bench.source.changed_on_disk.connect(self._changed)
        worker.busy_changed.connect(self._show_busy)
        worker.progressed.connect(self._show_progress)
        runs.dropped.connect(
            lambda run: bench.say(f"Closed the oldest unticked run, {run.title}, to save memory.")
        )
        bench.window.runs_panel.menu_wanted.connect(self._show_menu)

        def settled() -> bool:
            return bool(runs.current and not runs.current.running)

        bench.actions.add(
            Action(
                "run",
                "Run",
                "Run",
                self.run,
                ("F5", "Ctrl+R", "Ctrl+Return"),
                "Save, build and run",
                10,
            ),
            Action(
                "stop",
                "Run",
                "Stop",
                worker.stop,
                ("Esc",),
                "Keep what there is so far",
                10,
                lambda: worker.busy,
            ),
            Action(
                "auto-run",
                "Run",
                "Run when a setting changes",
                self._toggle,
                group=10,
                checked=lambda: self.auto,
            ),
            Action(
                "use-settings",
                "Run",
                "Use this run's settings",
                self._use_settings,
                group=80,
                enabled=settled,
            ),
            Action("remove-run", "Run", "Remove this run", self._remove, group=80, enabled=settled),
            Action(
                "clear-runs",
                "Run",
                "Remove unticked runs",
                self._clear,
                group=80,
                enabled=lambda: runs.all,
            ),
        )
        self._show_busy(False)

    def run(self) -> None:
        if spec := self._bench.spec():
            self._timer.stop()
            if self._bench.worker.busy:
                self._bench.worker.stop()
            self._bench.runner.run(spec, then=self._announce)

    def _announce(self, run: Run) -> None:
        if (
            self._bench.tabs.current_name in ("source", "launch")
            and not self._bench.source.is_modified
        ):
            primary = next(iter(run.plan.outputs.values()), None)
            self._bench.tabs.show_view(
                "Findings" if primary is None else "Heat map" if primary.image else "Traces"
            )
        self._bench.say(
            " ".join(
                (f"Finished in {duration(run.timing.wall_ms)}: {run.settings}.", *run.plan.notes)
            )
        )

    def _toggle(self) -> None:
        self.auto = not self.auto
        self._bench.settings.set("auto_run", self.auto)

    def _changed(self) -> None:
        if self.auto and not self._bench.choices.restoring:
            self._timer.start()

    def _run_again(self) -> None:
        if not self._bench.source.is_modified:  # saving half-typed code is the user's decision
            self.run()

    def _use_settings(self) -> None:
        if run := self._bench.runs.current:
            self._bench.choices.set_spec(run.plan.spec)

    def _remove(self) -> None:
        if run := self._bench.runs.current:
            self._bench.runs.remove(run.key)

    def _clear(self) -> None:
        runs = self._bench.runs
        for run in [run for run in runs.all if run not in runs.ticked and not run.running]:
            runs.remove(run.key)

    def _show_menu(self, at: QPoint) -> None:
        actions = self._bench.actions
        menu = QMenu(self._window)
        actions.refresh()
        menu.addActions(
            [
                item
                for action, item in actions.table.values()
                if (action.menu, action.group) == ("Run", 80)
            ]
        )
        menu.exec(at)
        menu.deleteLater()

    def _show_busy(self, busy: bool) -> None:
        self._window.controls.stop_button.setEnabled(busy)
        self._window.controls.check_button.setEnabled(not busy)
        self._window.progress.setVisible(busy)
        self._window.progress.setRange(0, 1000)
        self._window.progress.setValue(0)
        if busy:
            self._say_progress("Starting")
        elif self._window.status.text() == self._progress_text:
            self._bench.say("")

    def _show_progress(self, progress: Progress) -> None:
        if progress.fraction is not None:
            self._window.progress.setValue(round(1000 * progress.fraction))
        left = (
            ""
            if progress.left_s is None
            else f", {progress.left_s:.{int(progress.left_s < 10)}f} s left"
        )
        self._say_progress(progress.text + left)

    def _say_progress(self, text: str) -> None:
        self._progress_text = text
        self._bench.say(text)


def install(bench: Workbench) -> Running:
    return Running(bench)
