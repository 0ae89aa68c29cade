"""Runs sweeps from the window, and opens the run behind a point."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QApplication

from clviz.engine.client import Engine
from clviz.model.errors import ClvizError
from clviz.model.run import Run
from clviz.model.spec import Spec
from clviz.model.units import duration
from clviz.runs.progress import Progress, Watcher
from clviz.store.bundle import Bundle, own_sweeps
from clviz.store.exports import EXPORTS
from clviz.ui.shell.actions import Action, MenuGroup
from clviz.ui.shell.choices import typed_values
from clviz.ui.shell.document import Document
from clviz.ui.shell.runner import Runner, TrustedLoader
from clviz.ui.shell.services import KnownDevices, Shell
from clviz.ui.shell.tabs import Tab, ViewName, WorkspaceName
from clviz.ui.shell.wording import as_control
from clviz.ui.shell.worker import Job
from clviz.ui.theme import announcer

if TYPE_CHECKING:
    from clviz.sweeps.keeper import Keeper
    from clviz.sweeps.result import Sweep
    from clviz.sweeps.sampling import Sampling
    from clviz.ui.tune.sweep.panel import SweepPanel


def _control_of(axis: str) -> str:
    field = axis.partition(".")[0]
    return "build_options" if field in ("defines", "include_dirs") else field


class Sweeping(QObject):
    """Puts each snapshot of a sweep in the document, where the Sweep view sees it."""

    export_wanted = Signal(object, object)  # an Export, and the Sweep to write

    def __init__(
        self, shell: Shell, runner: Runner, devices: KnownDevices, document: Document
    ) -> None:
        super().__init__(shell.window)
        self._shell = shell
        self._runner = runner
        self._devices = devices
        self._document = document
        self._keeper: Keeper | None = None  # the latest sweep's only, which bounds the memory
        # By sweep and point: the key of the run that a click made.
        self._reruns: dict[tuple[str, int], str] = {}
        self._opening: tuple[str, int] | None = None
        self._tab = Tab(
            WorkspaceName.TUNE,
            ViewName.SWEEP,
            self._make_panel,
            tip="Vary the size, the device or any other setting",
            state=lambda: self.panel,
            heading=lambda: self.panel.sweep.title if self.panel.sweep else "",
            worth_showing=lambda: own_sweeps(document.bundle()),
        )
        shell.tabs.add(self._tab)
        document.opened.connect(self._show_opened)
        shell.worker.busy_changed.connect(self._forget_opening)
        tip = "Time and check many configurations"
        shell.actions.add(
            MenuGroup("Run", 30),
            Action("sweep", "Sweep...", self._show_form, keys=("Ctrl+Shift+W",), tip=tip),
        )

    @property
    def panel(self) -> SweepPanel:
        return self._tab.panel

    def _make_panel(self) -> SweepPanel:
        from clviz.ui.tune.sweep.form import SweepForm
        from clviz.ui.tune.sweep.panel import SweepPanel

        form = SweepForm(self._shell.choices, lambda: self._devices.all)
        panel = SweepPanel(form, self._document.sweeps)
        form.started.connect(self.start_from_form)
        self._shell.choices.program_changed.connect(form.refresh)
        self._shell.choices.legal_work_groups_changed.connect(form.refresh)
        self._devices.changed.connect(form.refresh)
        self._document.sweep_put.connect(panel.take)
        announcer().applied.connect(panel.set_theme)
        panel.picked.connect(self.open_point)
        panel.use_button.clicked.connect(self.use_the_best)
        go_on = panel.more_menu.addAction("Go on with this sweep")
        go_on.triggered.connect(lambda: self.start_from_form(panel.sweep))
        rename = panel.more_menu.addAction("Name and notes...")
        remove = panel.more_menu.addAction("Remove this sweep")
        panel.more_menu.addSeparator()
        for export in EXPORTS:
            if export.takes in ("sweep", "sweeps", "all"):
                panel.more_menu.addAction(export.menu_text).triggered.connect(
                    lambda _=False, export=export: self.export_wanted.emit(export, panel.sweep)
                )
        rename.triggered.connect(self._edit_notes)
        remove.triggered.connect(self.remove_shown)

        def refresh_menu() -> None:
            settled = bool(panel.sweep and not panel.sweep.running)
            go_on.setEnabled(settled)
            rename.setEnabled(settled)
            remove.setEnabled(settled)

        panel.more_menu.aboutToShow.connect(refresh_menu)
        return panel

    def _show_form(self) -> None:
        self._shell.tabs.show_view(ViewName.SWEEP)
        self.panel.set_up.setChecked(True)
        form = self.panel.form
        first = form.rows[0].values if form.rows else form.add_button
        first.setFocus()

    def _show_opened(self, bundle: Bundle) -> None:
        behind_points = {point.run_key for sweep in bundle.sweeps for point in sweep.points}
        only_sweeps = not bundle.studies and all(run.key in behind_points for run in bundle.runs)
        if bundle.sweeps and only_sweeps:
            self._shell.tabs.show_view(ViewName.SWEEP)

    def start_from_form(self, earlier: Sweep | None = None) -> None:
        from clviz.sweeps.tuning import carry_out
        from clviz.sweeps.tuning.order import SweepOrder

        form = self.panel.form
        if (base := self._runner.spec()) is None:
            return
        try:
            trials = form.trials.value() or None
            order = SweepOrder(base, form.axes(), form.conditions, trials, sampling=form.sampling())
        except ClvizError as error:
            self._shell.messages.show_error(error)
            return

        def measure(engine: Engine, watch: Watcher, **means: Any) -> Sweep:
            return carry_out([engine], dataclasses.replace(order, earlier=earlier, **means), watch)

        if self._shell.worker.busy:
            self._shell.worker.stop()
        self._submit(measure, agreed=False)

    def start(self, specs: Sequence[Spec], sampling: Sampling) -> None:
        from clviz.sweeps.sweeper import run_sweep

        def measure(engine: Engine, watch: Watcher, **means: Any) -> Sweep:
            return run_sweep(engine, specs, sampling=sampling, watcher=watch, **means)

        self._submit(measure, agreed=False)

    def _submit(self, measure: Callable[..., Sweep], agreed: bool) -> None:
        from clviz.sweeps.keeper import Keeper
        from clviz.sweeps.series import tally
        from clviz.sweeps.sweeper import SweepProgress

        keeper = Keeper()
        self._keeper = keeper

        live: list[Sweep] = []
        load = TrustedLoader(self._runner, agreed)

        def work(engine: Engine, watch: Watcher) -> Sweep:
            return measure(engine, watch, allow_python=agreed, keeper=keeper, loader=load)

        def progress(update: Progress) -> None:
            if isinstance(update, SweepProgress) and update.sweep:
                live[:] = [update.sweep]
                self._document.put_sweep(update.sweep)

        def done(sweep: Sweep) -> None:
            self._document.put_sweep(sweep)
            ending = "Stopped after" if sweep.partial else "Swept in"
            self._shell.messages.say(f"{ending} {duration(sweep.elapsed_s * 1e3)}. {tally(sweep)}.")

        def failed(error: ClvizError) -> None:
            for sweep in live:
                if sweep.points:
                    ended = {"running": False, "partial": str(error)}
                    self._document.put_sweep(sweep.model_copy(update=ended))
                else:
                    self._remove(sweep.key)
            program = load.to_ask_about(error)
            if program is None:
                self._shell.messages.show_error(error)
            elif self._runner.allows(program):
                self._submit(measure, agreed=True)

        self._shell.worker.submit(Job(work, done, failed, progress))

    def use_the_best(self) -> None:
        from clviz.sweeps.series import as_options

        sweep = self.panel.sweep
        if sweep is None or (index := self.panel.best) is None:
            return
        choices = self._shell.choices
        spec = sweep.points[index].spec
        best = typed_values(spec)
        if not self._devices.has(spec.device):
            best["device"] = choices.values.get("device")
        if spec.kernel == choices.kernel:  # so only what was swept changes
            names = {_control_of(axis) for axis in sweep.axes}
            choices.set(**{name: best.get(name) for name in names})
        else:
            choices.load({name: value for name, value in best.items() if value is not None})
        options = as_options(sweep, index)
        QApplication.clipboard().setText(options)
        described = sweep.describe(sweep.points[index])
        self._shell.messages.say(f"Settings now has {described}. Its options have been copied.")

    def open_point(self, sweep: Sweep, index: int) -> None:
        """The kept run if there is one, and otherwise the same configuration run again."""
        point = sweep.points[index]
        place = (sweep.key, index)
        name = sweep.describe(point)
        kept = self._keeper.runs.get(point.run_key) if self._keeper else None
        if point.status != "measured":
            reason = " ".join(point.worded(as_control).reason.split())
            self._shell.messages.say(f"{name} has no run to open. {reason}")
        elif listed := self._shell.runs.get(point.run_key) or self._shell.runs.get(
            self._reruns.get(place)
        ):
            self._shell.runs.choose(listed.key)
            self._shell.tabs.show_view(WorkspaceName.OUTPUT)
            self._shell.messages.say(f"Showing the run of {name}.")
        elif kept:
            self._shell.runs.put(kept)
            self._shell.tabs.show_view(WorkspaceName.OUTPUT)
            self._shell.messages.say(f"Opened the run of {name}.")
        elif self._devices.all and not self._devices.has(point.spec.device):
            device = sweep.device_label(point.spec.device)
            self._shell.messages.say(
                "This point's run was not kept, and cannot be made again: "
                f"{device} is not on this machine."
            )
        elif place != self._opening:
            self._run_again(sweep, index)
            self._shell.tabs.show_view(WorkspaceName.OUTPUT)

    def _run_again(self, sweep: Sweep, index: int) -> None:
        point = sweep.points[index]
        waits = self._shell.worker.busy

        def ran(run: Run) -> None:
            self._reruns[sweep.key, index] = run.key
            news = f"Ran {sweep.describe(point)} again, as the sweep did not keep that run."
            if run.program.source.files != sweep.sources.get(point.spec.kernel):
                news += " The source has changed since the sweep."
            self._shell.messages.say(news)

        self._opening = sweep.key, index
        self._runner.run(point.spec, then=ran)
        if waits:
            self._shell.messages.say(
                f"{sweep.describe(point)} will run when the work in hand has ended."
            )

    def _forget_opening(self, busy: bool) -> None:
        if not busy:
            self._opening = None

    def _edit_notes(self) -> None:
        from clviz.sweeps.series import tally
        from clviz.ui.shell.dialogs import NotesDialog

        sweep = self.panel.sweep
        if sweep is None:
            return

        def rename(name: str, notes: str) -> None:
            self._document.put_sweep(sweep.model_copy(update={"name": name, "notes": notes}))

        NotesDialog(self._shell.window, f"{tally(sweep)}.", sweep.name, sweep.notes, rename).open()

    def remove_shown(self) -> None:
        if (sweep := self.panel.sweep) is None:
            return
        if sweep not in own_sweeps(self._document.bundle()):
            self._shell.messages.say(f"{sweep.title} stays, because a study draws on it.")
        else:
            self._remove(sweep.key)

    def _remove(self, key: str) -> None:
        self._document.remove_sweep(key)
        self.panel.show_sweep(next(reversed(self._document.sweeps), ""))
