"""The Launch view, and saving a launch as a manifest."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from clviz.model.errors import ClvizError
from clviz.model.program import Program
from clviz.ui.shell.actions import Action, MenuGroup
from clviz.ui.shell.runner import Runner
from clviz.ui.shell.services import Shell
from clviz.ui.shell.tabs import Tab, ViewName, WorkspaceName

if TYPE_CHECKING:
    from clviz.ui.code.launch_panel import LaunchPanel


def _summary(program: Program | None) -> str:
    if program is None:
        return "The launch appears here once the kernel's file can be read."
    if program.guessed:
        return "There is no manifest. Under each value is its source: correct any wrong guess."
    if program.captured:
        return f"Launch {program.name}, as it was captured. Changes apply to the next run."
    return f"Stated by {program.name}.toml. Changes apply to the next run."


class Launching(QObject):
    """Edits in the launch form are kept as parameters, until a manifest takes them over."""

    manifest_saved = Signal()

    def __init__(self, shell: Shell, runner: Runner) -> None:
        super().__init__(shell.window)
        self._choices = shell.choices
        self._messages = shell.messages
        self._runner = runner
        self._window = shell.window
        self._tab = Tab(
            WorkspaceName.CODE,
            ViewName.LAUNCH,
            self._make_panel,
            tip="The kernel's arguments and sizes",
            worth_showing=lambda: False,
        )
        shell.tabs.add(self._tab)
        tip = "Write the launch beside the source"
        shell.actions.add(
            MenuGroup("File", 30),
            Action("save-manifest", "Save manifest", self._save, tip=tip, enabled=self._can_save),
        )

    def take_data(self, path: Path) -> None:
        """A data file that was dropped on the window goes to the kernel's input, if it has one."""
        program = self._choices.program
        args = program.manifest.args if program else {}
        inputs = [name for name, arg in args.items() if arg.role in ("input", "inout")]
        self._window.tabs.show_view(ViewName.LAUNCH)
        if len(inputs) == 1:
            self._tab.panel.set_file(f"{inputs[0]}.init", path)
        else:
            self._messages.say(f"Drop {path.name} on the argument that it is for.")

    def _make_panel(self) -> LaunchPanel:
        from clviz.ui.code.launch_panel import LaunchPanel

        choices = self._choices
        panel = LaunchPanel()
        panel.edited.connect(lambda key, text: choices.set_param(key, text or None))
        panel.dropped_elsewhere.connect(self._window.files_dropped)
        panel.reset_button.clicked.connect(lambda: choices.set(params=None))
        panel.save_button.clicked.connect(self._save)
        choices.program_changed.connect(lambda: self._refresh(panel))
        self._refresh(panel)
        return panel

    def _refresh(self, panel: LaunchPanel) -> None:
        from clviz.reader.data.contents import ColumnChoiceError
        from clviz.reader.form import launch_form

        choices = self._choices
        program = choices.program
        panel.summary.setText(_summary(program))
        panel.folder = Path(choices.kernel).parent
        panel.show_rows(launch_form(program) if program else [], choices.params)
        error = choices.unreadable
        panel.preview.show_program(program, error if isinstance(error, ColumnChoiceError) else None)
        panel.save_button.setVisible(self._can_save())
        panel.reset_button.setEnabled(bool(choices.params))

    def _can_save(self) -> bool:
        program = self._choices.program
        return program is not None and not program.built_in

    def _save(self) -> None:
        from clviz.reader.load import load_program
        from clviz.reader.manifest_writer import save_manifest

        spec = self._runner.spec()
        if spec is None:
            return
        try:
            path = save_manifest(*load_program(spec))
        except ClvizError as error:
            self._messages.show_error(error)
            return
        with self._choices.quietly():
            self._choices.set(params=None, build_options=None, prepend=None)  # now the manifest's
        self.manifest_saved.emit()
        self._messages.say(f"Saved {path}. It is used whenever this kernel is opened.")
