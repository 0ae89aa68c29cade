"""Builds the parts of the window and wires them together. Nothing else knows them all."""

from PySide6.QtCore import QObject

from clviz.ui.capture.capturing import Capturing
from clviz.ui.capture.launches import OpeningLaunches
from clviz.ui.capture.offers import CaptureOffers
from clviz.ui.capture.views import CaptureViews
from clviz.ui.code.kernel_files import KernelFiles
from clviz.ui.code.launching import Launching
from clviz.ui.code.source import SourcePanel
from clviz.ui.code.workspace import CodeWorkspace
from clviz.ui.export.exporting import Exporting, SpecCopying
from clviz.ui.export.filming import Filming
from clviz.ui.machines.adding import AddingMachines
from clviz.ui.output.starting import Starting
from clviz.ui.output.tabs import OutputTabs
from clviz.ui.output.views import OutputViews
from clviz.ui.present.bookmarks import Bookmarks
from clviz.ui.present.presenting import Presentation
from clviz.ui.present.replay.replaying import Replay
from clviz.ui.present.view_states import ViewStates
from clviz.ui.problems.catalogue import Catalogue
from clviz.ui.problems.checking import Checking
from clviz.ui.problems.inspecting import Inspecting
from clviz.ui.problems.second_runs import SecondRuns
from clviz.ui.problems.verdicts import Verdicts
from clviz.ui.problems.workspace import ProblemsWorkspace
from clviz.ui.shell.actions import Actions
from clviz.ui.shell.arrangement import Arrangement
from clviz.ui.shell.choices import Choices
from clviz.ui.shell.document import Document
from clviz.ui.shell.files import Disk, Opening, RecentFiles, RunFiles
from clviz.ui.shell.following import Following
from clviz.ui.shell.help import Help
from clviz.ui.shell.palette import CommandPalette
from clviz.ui.shell.readiness import Readiness
from clviz.ui.shell.recovery import Recovery
from clviz.ui.shell.run_list import RunList
from clviz.ui.shell.runner import Runner
from clviz.ui.shell.running import Running, RunningAgain
from clviz.ui.shell.services import KnownDevices, Messages, Shell
from clviz.ui.shell.settings import Settings
from clviz.ui.shell.window import MainWindow
from clviz.ui.shell.worker import Worker
from clviz.ui.time.diagnosis.diagnosing import Diagnosing
from clviz.ui.time.views import TimeViews
from clviz.ui.tune.compare.comparing import Comparing
from clviz.ui.tune.study.studying import Studying
from clviz.ui.tune.sweep.sweeping import Sweeping


class Workbench(QObject):
    """The whole window. Its attributes are for whoever drives it: the application, or a test.

    A part gets what it needs through its constructor, so it is built after those. Where the need
    runs the other way, the part has a signal, which is connected here.
    """

    def __init__(self, settings: Settings | None = None) -> None:
        super().__init__()
        self.settings = settings or Settings()
        self.worker = Worker(self)
        self.choices = Choices(self)
        self.runs = RunList(self)
        self.devices = KnownDevices(self)
        self.document = Document(self.runs)
        self.window = MainWindow(self.choices, self.runs)
        self.tabs = self.window.tabs
        self.actions = Actions(self.window)
        self.messages = Messages(self.window)
        shell = Shell(
            window=self.window,
            tabs=self.tabs,
            actions=self.actions,
            messages=self.messages,
            settings=self.settings,
            worker=self.worker,
            choices=self.choices,
            runs=self.runs,
        )
        self._build_parts(shell)
        self._connect_parts()
        self.arrangement.restore()
        self.actions.refresh()
        # Until the window is on screen, the worker thread would only hold it up.
        self.window.after_first_paint(self.worker.start)

    def _build_parts(self, shell: Shell) -> None:
        """Within a group of a menu, entries stand in the order of these lines."""
        document = self.document
        devices = self.devices
        recent = RecentFiles(self.settings)
        disk = Disk(shell)
        self.outputs = OutputViews(self)
        self.source = SourcePanel()
        self.destroyed.connect(self.source.deleteLater)  # it has no parent until its tab is shown
        self.runner = Runner(shell, self.source)

        self.output_tabs = OutputTabs(shell, self.outputs)
        self.diagnosing = Diagnosing(shell, self.runner, devices)
        self.timing = TimeViews(shell, self.diagnosing)
        self.arrangement = Arrangement(shell)
        self.running = Running(shell, self.runner, self.source)

        self.kernel_files = KernelFiles(shell, self.source, recent)
        self.files = RunFiles(shell, document, disk, recent, self.source)
        self.opening = Opening(shell, recent, self.files, self.kernel_files.open_kernel)
        self.recovery = Recovery(shell, document, self.files, disk)
        self.running_again = RunningAgain(shell, self.runner)
        self.following = Following(shell, self.runner, devices, self.source)
        self.machines = AddingMachines(shell, devices)  # first, so that its devices are found
        self.readiness = Readiness(shell, devices, self.source)
        self.launching = Launching(shell, self.runner)
        self.code = CodeWorkspace(shell, self.source, self.outputs.make_preview)

        self.capturing = Capturing(shell, devices)
        self.launches = OpeningLaunches(
            shell, self.capturing, devices, disk, self.kernel_files, self.source
        )
        self.capture_views = CaptureViews(shell, self.capturing, self.launches)

        catalogue = Catalogue(shell)
        self.catalogue = catalogue
        open_launch = self.capture_views.open_foremost
        self.checking = Checking(shell, self.runner, catalogue, open_launch)
        self.inspecting = Inspecting(shell, self.runner, self.source, self.outputs, open_launch)
        self.problems = ProblemsWorkspace(
            shell, catalogue, self.checking, self.outputs, self.source
        )
        self.second_runs = SecondRuns(shell, self.runner, devices)
        self.capture_offers = CaptureOffers(shell, self.capturing)
        self.verdicts = Verdicts(
            shell,
            self.outputs,
            catalogue,
            self.problems,
            self.second_runs,
            self.capture_offers.offers,
        )

        self.sweeping = Sweeping(shell, self.runner, devices, document)
        self.comparing = Comparing(shell)
        self.studying = Studying(shell, self.runner, devices, document)

        self.exporting = Exporting(shell, document, self.files, disk, self.outputs, self.sweeping)
        self.filming = Filming(shell, disk, self.outputs)
        self.spec_copying = SpecCopying(shell, self.runner, devices)

        self.replay = Replay(shell, self.outputs, self.timing)
        states = ViewStates(shell, document, self.outputs, self.timing, self.source, self.replay)
        self.bookmarks = Bookmarks(shell, document, states)
        self.presentation = Presentation(shell, self.bookmarks, self.replay)
        self.help = Help(shell, self.files, disk)
        self.palette = CommandPalette(shell)
        self.starting = Starting(
            shell, recent, self.opening, self.kernel_files.choose, self.capturing.way_in
        )

    def _connect_parts(self) -> None:
        self.window.close_accepted.connect(self.shut_down)
        self.worker.failed.connect(self.messages.show_error)
        self.checking.started.connect(self.kernel_files.show_files)
        self.runner.failed.connect(self.kernel_files.follow_failure)
        self.runner.failed.connect(self.readiness.show_build_failure)
        self.source.run_requested.connect(self.running.run)
        self.source.changed_on_disk.connect(self.running.inputs_changed)
        self.source.changed_on_disk.connect(self.readiness.review)
        self.opening.take_data = self.launching.take_data
        self.launching.manifest_saved.connect(self.readiness.review)
        self.arrangement.zoom_reset.connect(self.outputs.reset_zoom)
        self.arrangement.zoom_reset.connect(self.timing.reset_zoom)
        self.machines.changed.connect(self.readiness.find_devices)
        self.running_again.not_planned.connect(self.capturing.ask_again)
        self.capture_offers.compare_wanted.connect(self.comparing.compare)
        self.timing.launch_wanted.connect(self.launches.open_row)
        self.timing.inspection_wanted.connect(self.inspecting.start_on_selected)
        self.sweeping.export_wanted.connect(self.exporting.ask_and_write)
        self.exporting.offer_menu_in(self.tabs)
        for changed in (
            self.worker.busy_changed,
            self.runs.changed_state,
            self.choices.program_changed,
            self.devices.changed,
            self.document.changed,
        ):
            changed.connect(self.actions.refresh)

    def shut_down(self) -> None:
        """Close with no questions asked."""
        if self.worker.closed:
            return
        # Or a field would report the end of its editing while it is being destroyed.
        if focused := self.window.focusWidget():
            focused.clearFocus()
        self.worker.close()
        # The layout to remember is the user's own, not a talk's.
        self.presentation.leave()
        self.arrangement.remember()
        self.window.closed.emit()
        self.settings.sync()
