"""The stack of editors: the files that are open, or the text stored in a run."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePath

from PySide6.QtCore import QFileSystemWatcher, QObject, Qt, QTimer, Signal
from PySide6.QtWidgets import QLabel, QStackedWidget

from clviz.ui.code.editor.code_editor import CodeEditor
from clviz.ui.code.editor.open_file import OpenFile

SETTLE_MS = 60  # an editor that writes in place empties the file first


class FileWatcher(QObject):
    """Says when files may have changed, however the other editor saves."""

    stirred = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._wanted: set[str] = set()
        self._watcher = QFileSystemWatcher(self)
        self._timer = QTimer(self, singleShot=True, interval=SETTLE_MS)
        self._watcher.fileChanged.connect(self._file_changed)
        self._watcher.directoryChanged.connect(self._folder_changed)
        self._timer.timeout.connect(self._settled)

    def watch(self, paths: Iterable[Path]) -> None:
        """Their folders too, as a file that is deleted or renamed over takes its watch with it."""
        files = [Path(os.path.realpath(path)) for path in paths]
        self._wanted = {str(path) for file in files for path in (file, file.parent)}
        self._renew()

    def _renew(self) -> None:
        watched = {*self._watcher.files(), *self._watcher.directories()}
        for path in watched - self._wanted:
            self._watcher.removePath(path)
        for path in self._wanted - watched:
            if os.access(path, os.F_OK):
                self._watcher.addPath(path)

    def _file_changed(self) -> None:
        self._timer.start()

    def _folder_changed(self) -> None:
        if not self._timer.isActive():  # a busy folder must not hold the news back
            self._timer.start()

    def _settled(self) -> None:
        self._renew()
        self.stirred.emit()


class Pages(QStackedWidget):
    """Files stay open behind stored text, and one with unsaved edits whatever is shown next."""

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
        self._watcher = FileWatcher(self)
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
        """By its shown name, its path, or the last part of either. None means the main file."""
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
            file.name = name
            file.editor.name = name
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
        replaced = [file.check_disk() for file in self.files]  # all of them, not up to the first
        if any(replaced):
            self.reloaded.emit()
