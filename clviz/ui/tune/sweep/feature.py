"""Runs sweeps from the window, and opens the run behind a point."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from clviz.engine.client import Engine
from clviz.model.errors import ClvizError, ConsentError
from clviz.model.program import Program
from clviz.model.run import Run
from clviz.model.spec import Spec
from clviz.model.units import duration
from clviz.runs.progress import Progress, Watcher
from clviz.store.bundle import Bundle, own_sweeps
from clviz.store.exports import EXPORTS
from clviz.ui.shell.actions import Action
from clviz.ui.shell.worker import Job
from clviz.ui.workbench import Workbench

if TYPE_CHECKING:
    from clviz.sweeps.result import Sweep
    from clviz.sweeps.sweeper import Keeper, Sampling
    from clviz.ui.tune.sweep.panel import SweepPanel

ORDER = 40
TAB = "Sweep"


class Sweeping:
    def __init__(self, bench: Workbench) -> None:
        self._bench = bench
        self._keeper: Keeper | None = None  # the latest sweep's only, which bounds the memory
        self._reruns: dict[
            tuple[str, int], str
        ] = {}  # sweep and point: the key of the run that a click made
        self._opening: tuple[str, int] | None = None
        bench.tabs.add(TAB, self._make_panel, 40, "Vary the size, the device or any other setting")
        bench.bundle_opened.connect(self._show_opened)
        bench.worker.busy_changed.connect(self._forget_opening)
        tip = "Time and check many configurations"
        bench.actions.add(
            Action("sweep", "Run", "Sweep...", self._show_form, ("Ctrl+Shift+W",), tip, 30)
        )

    @property
    def panel(self) -> SweepPanel:
        from clviz.ui.tune.sweep.panel import SweepPanel

        panel = self._bench.tabs.view(TAB)
        assert isinstance(panel, SweepPanel)
        return panel

    def _make_panel(self) -> SweepPanel:
        from clviz.ui.tune.sweep.form import SweepForm
        from clviz.ui.tune.sweep.panel import SweepPanel

        bench = self._bench
        form = SweepForm(bench.choices, lambda: bench.devices)
        panel = SweepPanel(form, bench.sweeps)
        form.started.connect(self.start_from_form)
        bench.choices.program_changed.connect(form.refresh)
        bench.devices_changed.connect(form.refresh)
        bench.sweep_put.connect(panel.take)
        panel.picked.connect(self.open_point)
        rename = panel.more_menu.addAction("Name and notes...")
        remove = panel.more_menu.addAction("Remove this sweep")
        panel.more_menu.addSeparator()
        for export in (export for export in EXPORTS if not export.takes.startswith("run")):
            panel.more_menu.addAction(export.menu_text).triggered.connect(
                lambda _=False, export=export: bench.features["export"].ask_and_write(
                    export, panel.sweep
                )
            )
        rename.triggered.connect(self._edit_notes)
        remove.triggered.connect(self.remove_shown)

        def refresh_menu() -> None:
            settled = bool(panel.sweep and not panel.sweep.running)
            rename.setEnabled(settled)
            remove.setEnabled(settled)

        panel.more_menu.aboutToShow.connect(refresh_menu)
        return panel

    def _show_form(self) -> None:
        self._bench.tabs.show_view(TAB)
        form = self.panel.form
        (form.rows[0].values if form.rows else form.add_button).setFocus()

    def _show_opened(self, bundle: Bundle) -> None:
        behind_points = {point.run_key for sweep in bundle.sweeps for point in sweep.points}
        if (
            bundle.sweeps
            and not bundle.studies
            and all(run.key in behind_points for run in bundle.runs)
        ):
            self._bench.tabs.show_view(TAB)

    def start_from_form(self) -> None:
        from clviz.sweeps.axes import grid

        if (base := self._bench.spec()) is None:
            return
        try:
            specs = grid(base, self.panel.form.axes())
            sampling = self.panel.form.sampling()
        except ClvizError as error:
            self._bench.show_error(error)
            return
        if self._bench.worker.busy:
            self._bench.worker.stop()
        self.start(specs, sampling)

    def start(self, specs: Sequence[Spec], sampling: Sampling, agreed: bool = False) -> None:
        from clviz.sweeps.series import tally
        from clviz.sweeps.sweeper import Keeper, SweepProgress, run_sweep

        bench = self._bench
        keeper = Keeper()
        self._keeper = keeper
        last_read: list[Program] = []
        live: list[Sweep] = []
        load = bench.runner.loader(last_read)
        bench.features["room"].follow_tab()  # a run may have taken the room back

        def work(engine: Engine, watch: Watcher) -> Sweep:
            return run_sweep(
                engine,
                specs,
                sampling=sampling,
                allow_python=agreed,
                watcher=watch,
                keeper=keeper,
                loader=load,
            )

        def progress(update: Progress) -> None:
            if isinstance(update, SweepProgress) and update.sweep:
                live[:] = [update.sweep]
                bench.put_sweep(update.sweep)

        def done(sweep: Sweep) -> None:
            bench.put_sweep(sweep)
            bench.say(
                f"{'Stopped after' if sweep.partial else 'Swept in'} {duration(sweep.elapsed_s * 1e3)}. {tally(sweep)}."
            )

        def failed(error: ClvizError) -> None:
            for sweep in live:
                if sweep.points:
                    bench.put_sweep(
                        sweep.model_copy(update={"running": False, "partial": str(error)})
                    )
                else:
                    self._remove(sweep.key)
            program = last_read[0] if isinstance(error, ConsentError) and last_read else None
            if program is None or not program.python or (agreed and bench.runner.trusts(program)):
                bench.show_error(error)
            elif bench.runner.allows(program):
                self.start(specs, sampling, agreed=True)

        bench.worker.submit(Job(work, done, failed, progress))

    def open_point(self, sweep: Sweep, index: int) -> None:
        """The kept run if there is one, and otherwise the same configuration run again."""
        bench = self._bench
        point = sweep.points[index]
        place = (sweep.key, index)
        name = sweep.describe(point)
        room = bench.features["room"]
        if point.status != "measured":
            bench.say(f"{name} has no run to open. {' '.join(point.reason.split())}")
        elif listed := bench.runs.get(point.run_key) or bench.runs.get(self._reruns.get(place)):
            bench.runs.choose(listed.key)
            room.give_back()
            bench.say(f"Showing the run of {name}.")
        elif kept := self._keeper and self._keeper.runs.get(point.run_key):
            bench.runs.put(kept)
            room.give_back()
            bench.say(f"Opened the run of {name}.")
        elif bench.devices and point.spec.device not in [device.key for device in bench.devices]:
            device = sweep.device_label(point.spec.device)
            bench.say(
                f"This point's run was not kept, and cannot be made again: {device} is not on this machine."
            )
        elif place != self._opening:
            self._run_again(sweep, index)
            room.give_back()

    def _run_again(self, sweep: Sweep, index: int) -> None:
        bench = self._bench
        point = sweep.points[index]
        waits = self._bench.worker.busy

        def ran(run: Run) -> None:
            self._reruns[sweep.key, index] = run.key
            edited = run.program.source.files != sweep.sources.get(point.spec.kernel)
            warning = " The source has changed since the sweep." * edited
            bench.say(
                f"Ran {sweep.describe(point)} again, as the sweep did not keep that run.{warning}"
            )

        self._opening = sweep.key, index
        bench.runner.run(point.spec, then=ran)
        if waits:
            bench.say(f"{sweep.describe(point)} will run when the work in hand has ended.")

    def _forget_opening(self, busy: bool) -> None:
        self._opening = self._opening if busy else None

    def _edit_notes(self) -> None:
        from clviz.sweeps.series import tally
        from clviz.ui.shell.notes import NotesDialog

        if sweep := self.panel.sweep:
            dialog = NotesDialog(self._bench.window, f"{tally(sweep)}.", sweep.name, sweep.notes)
            dialog.accepted.connect(
                lambda: self._bench.put_sweep(sweep.model_copy(update=dialog.values))
            )
            dialog.finished.connect(dialog.deleteLater)
            dialog.open()

    def remove_shown(self) -> None:
        if (sweep := self.panel.sweep) is None:
            return
        if sweep not in own_sweeps(self._bench.bundle()):
            self._bench.say(f"{sweep.title} stays, because a study draws on it.")
        else:
            self._remove(sweep.key)

    def _remove(self, key: str) -> None:
        self._bench.sweeps.pop(key, None)
        self.panel.show_sweep(next(reversed(self._bench.sweeps), ""))
        self._bench.actions.refresh()


def install(bench: Workbench) -> Sweeping:
    return Sweeping(bench)
