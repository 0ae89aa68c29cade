"""Says when files may have changed, however the other editor saves."""

import os
from collections.abc import Iterable
from pathlib import Path

from PySide6.QtCore import QFileSystemWatcher, QObject, QTimer, Signal

SETTLE_MS = 60  # an editor that writes in place empties the file first


class Watcher(QObject):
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
        """Folders are watched too, because a file that is deleted or renamed over takes its watch with it."""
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
