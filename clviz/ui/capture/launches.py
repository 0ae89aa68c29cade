"""Opens a capture's launch as a kernel of the user's own: a source, a manifest and data files."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from PySide6.QtWidgets import QFileDialog

from clviz.model.errors import ClvizError
from clviz.model.kept import KeptLaunch
from clviz.model.paths import data_dir
from clviz.ui.capture.capturing import Capturing, selected_capture
from clviz.ui.code.kernel_files import KernelFiles
from clviz.ui.code.source import SourcePanel
from clviz.ui.shell.dialogs import file_stem
from clviz.ui.shell.files import Disk
from clviz.ui.shell.services import KnownDevices, Shell
from clviz.ui.shell.worker import Job

if TYPE_CHECKING:
    from clviz.captures.result import Capture

Start: TypeAlias = Callable[[], None]


def _save(capture: Capture, launch: KeptLaunch, folder: Path) -> Path:
    from clviz.reader.kept import program_of
    from clviz.reader.manifest_writer import save_as_files

    program = program_of(launch, capture.sources, capture.blobs)
    return save_as_files(program, folder / f"{launch.kernel}.toml")


@dataclass(eq=False)
class OpeningLaunches:
    """A launch that was not kept takes another capture, which the user is asked for."""

    shell: Shell
    capturing: Capturing
    devices: KnownDevices
    disk: Disk
    kernel_files: KernelFiles
    source: SourcePanel

    def open_row(self, row: int) -> None:
        if capture := selected_capture(self.shell):
            self.open(capture, capture.events.subject(row), capture.events.launch_number(row))

    def open(self, capture: Capture, kernel: str, number: int, then: Start | None = None) -> None:
        """Once it is the chosen kernel it runs, or else `then` starts some other work on it."""
        if launch := capture.kept_launch(kernel, number):
            self._open_kept(capture, launch, then)
            return

        def open_if_kept(again: Capture) -> None:
            if launch := again.kept_launch(kernel, number):
                self._open_kept(again, launch, then)

        why = f"Launch {number:,} of {kernel} was not kept, so it takes another capture."
        self.capturing.ask_again(capture, why, open_if_kept, keep=(f"{kernel}:{number}",))

    def _open_kept(self, capture: Capture, launch: KeptLaunch, then: Start | None) -> None:
        """Its folder outlasts the window, so that edits are there when it is opened again."""
        name = file_stem(f"{capture.subject} {capture.key[:8]}")
        folder = data_dir() / "launches" / name / file_stem(launch.label)
        manifest = folder / f"{launch.kernel}.toml"

        def write() -> Path:
            return manifest if manifest.is_file() else _save(capture, launch, folder)

        self.disk.submit(
            f"Opening {launch.label}", write, lambda path: self._run(path, launch, then)
        )

    def save_as_manifest(self, capture: Capture, launch: KeptLaunch) -> None:
        from clviz.reader.library import unused_path

        chosen = QFileDialog.getExistingDirectory(
            self.shell.window, f"Save {launch.label} in a folder"
        )
        if not chosen:
            return
        folder = unused_path(Path(chosen), file_stem(launch.label))
        self.disk.submit(
            f"Saving {launch.label}",
            lambda: _save(capture, launch, folder),
            lambda path: self.shell.messages.say(f"Saved {path}, with its source and data."),
        )

    def _run(self, manifest: Path, launch: KeptLaunch, then: Start | None) -> None:
        shell = self.shell
        try:
            self.kernel_files.open_kernel(manifest)
        except ClvizError as error:
            shell.messages.show_error(error)
            return
        if Path(shell.choices.kernel) != manifest:  # the user stayed with unsaved edits
            return
        if self.devices.has(launch.device_key):
            with shell.choices.quietly():
                shell.choices.set(device=launch.device_key)
        if then:
            then()
        else:
            shell.actions.trigger("run")
        # By the time that this has its turn, the editor has the source.
        shell.worker.submit(Job(lambda *_: None, lambda _: self._reveal(launch), quiet="reveal"))

    def _reveal(self, launch: KeptLaunch) -> None:
        from clviz.reader.kept import kernel_lines

        editor = self.source.editor
        if editor and not editor.textCursor().position():
            for line in kernel_lines(launch.kernel, editor.text())[:1]:
                editor.go_to(editor.cursor_at(line))
