"""The Inspect command, and the way from a bad sample to the work-item that made it."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

from clviz.analysis.explain import first_nan_of_the_kernel
from clviz.engine.client import Engine
from clviz.model.errors import BuildError, ClvizError, ConsentError
from clviz.model.finding import Damage
from clviz.model.program import Program
from clviz.model.run import Run
from clviz.model.spec import Spec
from clviz.runs.progress import Watcher
from clviz.ui.code.source import SourcePanel
from clviz.ui.output.sheet import Sample
from clviz.ui.output.views import OutputViews
from clviz.ui.shell.actions import Action, MenuGroup
from clviz.ui.shell.banner import Offer
from clviz.ui.shell.runner import Runner
from clviz.ui.shell.services import OpenLaunch, Shell
from clviz.ui.shell.tabs import Tab, ViewName, WorkspaceName
from clviz.ui.shell.worker import Job

if TYPE_CHECKING:
    from clviz.inspection.following import Quarry
    from clviz.inspection.listing import ListedLine
    from clviz.ui.code.inspection.panel import InspectPanel

_OF_THE_KERNEL = (Damage.NON_FINITE, Damage.MISMATCH, Damage.UNWRITTEN)  # the rest are the host's


class Inspecting:
    """An inspection is put into the run that it is about, and so is saved and exported with it."""

    def __init__(
        self,
        shell: Shell,
        runner: Runner,
        source: SourcePanel,
        outputs: OutputViews,
        open_launch: OpenLaunch,
    ) -> None:
        self._open_launch = open_launch
        self._shell = shell
        self._runner = runner
        self._source = source
        self._selection = outputs.selection
        self._sample: Sample | None = None  # the latest under the cursor
        self._is_awaited = False  # it is a bad one, and is followed when this view comes up
        self._tab: Tab[InspectPanel] = Tab(
            WorkspaceName.CODE,
            ViewName.INSPECT,
            self._make_panel,
            tip="What each line costs, and where a wrong value was born",
            state=lambda: self.panel,
            heading=lambda: self.panel.heading,
            worth_showing=lambda: self._run and self._run.inspection,
        )
        shell.tabs.add(self._tab)
        shell.actions.add(
            MenuGroup("Run", 30),
            Action(
                "inspect",
                "Inspect",
                self.start,
                keys=("Ctrl+F7",),
                tip="See which line is slow, and which went wrong",
                enabled=lambda: not shell.worker.busy,
            ),
            Action(
                "follow",
                "Follow the chosen sample",
                self.follow_sample,
                keys=("Shift+F7",),
                tip="See the path and the values of the work-item that wrote it",
                enabled=lambda: self._run and self._sample and not shell.worker.busy,
            ),
        )
        shell.window.banner.buttons[Offer.FIND_LINE].clicked.connect(self._follow_first_nan)
        outputs.selection.changed.connect(self._cursor_moved)
        shell.tabs.view_changed.connect(self._view_changed)
        shell.runs.current_changed.connect(self._run_changed)

    @property
    def panel(self) -> InspectPanel:
        return self._tab.panel

    @property
    def _run(self) -> Run | None:
        run = self._shell.runs.current
        return run if isinstance(run, Run) and not run.running else None

    def start(self) -> None:
        self._open_launch(self._start_on_chosen, is_asked_of_the_run=False)

    def start_on_selected(self) -> None:
        if not self._shell.worker.busy:
            self._open_launch(self._start_on_chosen, is_asked_of_the_run=True)

    def _start_on_chosen(self) -> None:
        """The selected run if it is of the kernel as that stands, and otherwise a new one."""
        self._is_awaited = False
        self._shell.tabs.show_view(ViewName.INSPECT)
        self.panel.lines.setFocus()  # so that Enter edits the costliest line
        if (run := self._run) and self._is_up_to_date(run):
            self._submit_for(run, None)
        elif spec := self._runner.spec():
            self._submit_new(spec)

    def follow(self, item: int, step: int | None, output: str | None = None) -> None:
        from clviz.inspection.following import Quarry

        self._is_awaited = False
        self._shell.tabs.show_view(ViewName.INSPECT)
        if run := self._run:
            self._submit_for(run, Quarry(item, step, output))

    def follow_sample(self) -> None:
        if (run := self._run) and (sample := self._sample):
            self.follow(
                sample.item, run.steps - 1 if sample.step is None else sample.step, sample.output
            )

    def _follow_first_nan(self) -> None:
        run = self._run
        nan = first_nan_of_the_kernel(run) if run else None
        if run is None or nan is None or self._shell.worker.busy:
            return
        if nan.item is None:
            self.start()
            return
        self.follow(nan.item, run.steps - 1 if nan.step is None else nan.step, nan.output)
        self.panel.aim_at(nan.item, nan.step)

    def _is_up_to_date(self, run: Run) -> bool:
        choices = self._shell.choices
        if self._source.shows_stored or choices.saved:
            return True
        if self._source.is_modified or not choices.has_kernel_of(run):
            return False
        return choices.program is None or choices.program.source.text == run.program.source.text

    def _submit_for(self, run: Run, quarry: Quarry | None) -> None:
        model = self.panel.model.currentData()

        def work(engine: Engine, watch: Watcher) -> Run:
            from clviz.inspection.inspecting import Wishes, inspect_run

            wishes = Wishes(model=model, allow_python=self._runner.trusts(run.program))
            return inspect_run(engine, run, wishes, quarry, watch)

        def done(inspected: Run) -> None:
            latest = self._shell.runs.get(run.key)  # it may have been renamed meanwhile
            if isinstance(latest, Run):
                self._put(latest.but(inspection=inspected.inspection))

        def again() -> None:
            self._submit_for(run, quarry)

        self._shell.worker.submit(Job(work, done, self._on_failure([run.program], again)))

    def _submit_new(self, spec: Spec) -> None:
        model = self.panel.model.currentData()
        loaded: list[Program] = []

        def work(engine: Engine, watch: Watcher) -> Run:
            from clviz.inspection.inspecting import Wishes, inspect_kernel, with_its_run
            from clviz.reader.load import load_program

            program, resolved = load_program(spec)
            loaded.append(program)
            wishes = Wishes(model=model, allow_python=self._runner.trusts(program))
            inspected = inspect_kernel(engine, resolved, wishes, program=program, watcher=watch)
            return with_its_run(engine, inspected, watch)

        def done(run: Run) -> None:
            self._runner.asked[run.key] = spec
            self._put(run)

        failed = self._on_failure(loaded, lambda: self._submit_new(spec))
        self._shell.worker.submit(Job(work, done, failed))

    def _on_failure(
        self, loaded: list[Program], again: Callable[[], None]
    ) -> Callable[[ClvizError], None]:
        def failed(error: ClvizError) -> None:
            if isinstance(error, ConsentError) and loaded and not self._runner.trusts(loaded[0]):
                if self._runner.allows(loaded[0]):
                    again()
                return
            self._shell.messages.show_error(error)
            if isinstance(error, BuildError):  # so that the editor shows the compiler's messages
                self._runner.failed.emit(error)

        return failed

    def _put(self, run: Run) -> None:
        self._shell.runs.put(run)
        self._shell.messages.say(f"Inspected {run.subject}. Press Enter on a line to edit it.")

    def _make_panel(self) -> InspectPanel:
        from clviz.ui.code.inspection.panel import InspectPanel

        shell = self._shell
        panel = InspectPanel()

        def keep_up() -> None:
            panel.offer_others(shell.runs.ended, shell.runs.names)
            panel.set_busy(shell.worker.busy)

        panel.show_run(shell.runs.current)
        keep_up()
        panel.inspection_wanted.connect(self.start_on_selected)
        panel.follow_wanted.connect(self.follow)
        panel.line_opened.connect(self._edit)
        shell.runs.current_changed.connect(panel.show_run)
        shell.runs.changed_state.connect(keep_up)
        shell.worker.busy_changed.connect(keep_up)
        return panel

    def _edit(self, line: ListedLine) -> None:
        self._shell.tabs.show_view(ViewName.SOURCE)
        self._source.show_line(line.file, line.line)

    def _run_changed(self) -> None:
        run = self._run
        if self._sample and (run is None or run.key != self._sample.run_key):
            self._sample = None
            self._is_awaited = False
        inspection = run.inspection if run else None
        self._source.show_heat(run.program.source.files if run else {}, inspection)

    def _cursor_moved(self) -> None:
        sample = self._selection.cursor
        run = self._run
        if sample is self._sample or not (sample and run and run.key == sample.run_key):
            return
        self._sample = sample
        is_bad = sample.damage in _OF_THE_KERNEL or not math.isfinite(sample.value)
        # A kernel from a file is run only on the user's word.
        self._is_awaited = is_bad and run.key in self._runner.asked
        if self._is_awaited:
            self._shell.tabs.put_in_front(ViewName.INSPECT)
        self._shell.actions.refresh()

    def _view_changed(self) -> None:
        if self._shell.tabs.current is not self._tab or self._sample is None:
            return
        self.panel.aim_at(self._sample.item, self._sample.step)
        if self._is_awaited and not self._shell.worker.busy:
            self.follow_sample()
