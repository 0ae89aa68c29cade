"""The stack of editors: the files that are open, or the text stored in a run."""

from collections.abc import Iterable, Mapping
from pathlib import Path, PurePath

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QLabel, QStackedWidget

from clviz.ui.code.editor.code_editor import CodeEditor
from clviz.ui.code.editor.open_file import OpenFile
from clviz.ui.code.editor.watcher import Watcher


class Pages(QStackedWidget):
    """Files stay open behind stored text, and a file with unsaved edits stays open whatever is shown next."""

    state_changed = Signal()
    reloaded = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.files: list[OpenFile] = []
        self.stored: list[CodeEditor] = []
        self._empty = QLabel(
            "Choose a kernel, or drop a .cl file on the window, to see its source."
        )
        self._empty.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._empty.setProperty("muted", True)
        self.addWidget(self._empty)
        self._watcher = Watcher(self)
        self._watcher.stirred.connect(self._check_disk)

    @property
    def editors(self) -> list[CodeEditor]:
        """Those that can be chosen now."""
        return self.stored or [file.editor for file in self.files]

    @property
    def all_editors(self) -> list[CodeEditor]:
        return [*self.stored, *(file.editor for file in self.files)]

    @property
    def editor(self) -> CodeEditor | None:
        page = self.currentWidget()
        return page if isinstance(page, CodeEditor) else None

    def file_of(self, editor: CodeEditor | None) -> OpenFile | None:
        return next((file for file in self.files if file.editor is editor), None)

    def named(self, name: str | None) -> CodeEditor | None:
        """By the name it is shown under, its path, or the last part of either. No name means the main file."""
        by_name = [each for each in self.editors if not name or each.name == name]
        by_path = [file.editor for file in self.files if str(file.path) == name and not self.stored]
        by_end = [
            each for each in self.editors if PurePath(each.name).name == PurePath(name or "").name
        ]
        return next(iter(by_name + by_path + by_end), None)

    def show_files(self, paths: Mapping[str, Path], read_only: bool) -> None:
        before = self.all_editors
        front = self.editor
        was_stored = bool(self.stored)
        known = {
            file.path: file
            for file in self.files
            if file.read_only == read_only or file.is_modified
        }
        wanted = []
        for path, name in {path.absolute(): name for name, path in paths.items()}.items():
            file = known.pop(path, None) or self._open(name, path, read_only)
            file.name = file.editor.name = name
            wanted.append(file)
        self.files = wanted + [file for file in known.values() if file.is_modified]
        self.stored = []
        self._watcher.watch(file.path for file in self.files)
        same = [
            file.editor
            for file in wanted
            if file.editor is front or (was_stored and front and file.name == front.name)
        ]
        self._settle(before, same)

    def show_stored(self, files: Mapping[str, str]) -> None:
        if not files:
            self.show_files({}, read_only=True)
        elif {editor.name: editor.text() for editor in self.stored} != dict(files):
            before = self.all_editors
            front = self.editor
            self.stored = [CodeEditor(name, text, read_only=True) for name, text in files.items()]
            self._settle(
                before, [editor for editor in self.stored if front and editor.name == front.name]
            )

    def bring_up(self, file: OpenFile) -> None:
        before = self.all_editors
        self.stored = []
        self._settle(before, [file.editor])

    def _open(self, name: str, path: Path, read_only: bool) -> OpenFile:
        file = OpenFile(name, path, read_only)
        file.state_changed.connect(self.state_changed)
        return file

    def _settle(self, before: Iterable[CodeEditor], preferred: list[CodeEditor]) -> None:
        for editor in self.all_editors:
            if self.indexOf(editor) < 0:
                self.addWidget(editor)
        self.setCurrentWidget(next(iter(preferred + self.editors), self._empty))
        for editor in set(before) - set(self.all_editors):
            if file := editor.findChild(OpenFile):
                file.keep_draft()
            self.removeWidget(editor)
            editor.deleteLater()
        self.state_changed.emit()

    def _check_disk(self) -> None:
        if [file for file in self.files if file.check_disk()]:
            self.reloaded.emit()
