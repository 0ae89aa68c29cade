"""Keeps an editor and its file in step, without losing either's text."""

import dataclasses
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from PySide6.QtCore import QObject, QTimer, Signal

from clviz.model.errors import InputError
from clviz.reader.text import TextFile, is_file, read_text, write_text
from clviz.ui.code.editor.code_editor import CodeEditor
from clviz.ui.code.editor.drafts import digest, drop_draft, load_draft, store_draft

DRAFT_DELAY_MS = 400


@dataclass(frozen=True)
class Notice:
    kind: Literal["conflict", "restored", "unreadable", "problem"]
    text: str


class OpenFile(QObject):
    """Changes are told by content, because modification times are coarse and some tools keep them."""

    state_changed = Signal()

    def __init__(self, name: str, path: Path, read_only: bool) -> None:
        self.name = name
        self.path = path
        self._read_only = read_only
        self.notice: Notice | None = None
        self._disk: TextFile | None = None  # as last read or written
        try:
            self._disk = read_text(path)
        except InputError as error:
            self.notice = Notice("unreadable", str(error))
        self.editor = CodeEditor(
            name, self._disk.text if self._disk else "", read_only or not self._disk
        )
        super().__init__(self.editor)
        self._base = (
            digest(self._disk.text) if self._disk else ""
        )  # of the version that the user agreed to replace
        self._readable = self._disk is not None
        self._has_draft = False
        self._draft_timer = QTimer(self, singleShot=True, interval=DRAFT_DELAY_MS)
        self._draft_timer.timeout.connect(self.keep_draft)
        if not read_only:
            self._restore_draft()
        self.editor.document().contentsChange.connect(self._edited)
        self.editor.modificationChanged.connect(self.state_changed)

    @property
    def is_modified(self) -> bool:
        return self.editor.document().isModified()

    @property
    def read_only(self) -> bool:
        return self._read_only

    @property
    def form(self) -> str:
        """The encoding and line ends, where they are not the usual ones."""
        disk = self._disk or TextFile("")
        encoding = {"utf-8": "", "utf-8-sig": "UTF-8 with BOM", "latin-1": "Latin-1"}.get(
            disk.encoding, "UTF-16"
        )
        return ", ".join(filter(None, (encoding, {"\r\n": "CRLF", "\r": "CR"}.get(disk.newline))))

    def check_disk(self) -> bool:
        """Take in a change made elsewhere, and say whether the editor's text was replaced."""
        try:
            found = read_text(self.path)
        except InputError as error:
            if self._readable:  # said once, so that it neither nags nor hides why a save failed
                gone = f"{self.name} is no longer on disk. Saving writes it again."
                self._tell(Notice("unreadable", str(error) if is_file(self.path) else gone))
            self._readable = False
            return False
        if self.notice and self.notice.kind == "unreadable":
            self._tell(None)
        self._disk = found
        self._readable = True
        self.editor.set_locked(self._read_only)
        if digest(found.text) == self._base:
            if self.notice and self.notice.kind == "conflict":
                self._tell(None)
            return False
        if self.is_modified and found.text != self.editor.text():
            self._tell(
                Notice("conflict", f"{self.name} has changed on disk, and you have unsaved edits.")
            )
            return False
        self.discard()
        return True

    def save(self) -> bool:
        self.check_disk()
        exists = is_file(self.path)
        if self._read_only or not (self.is_modified or (self._disk and not exists)):
            return True
        try:
            if exists and digest(read_text(self.path).text) != self._base:
                text = f"Not saved: {self.name} has changed on disk. Choose which version to keep."
                self._tell(Notice("conflict", text))
                self.keep_draft()
                return False
            if exists and not os.access(
                self.path, os.W_OK
            ):  # renaming over it would succeed all the same
                raise InputError(
                    f"{self.path} is read-only. Change its permissions and save again."
                )
            wanted = dataclasses.replace(self._disk or TextFile(""), text=self.editor.text())
            self._disk = write_text(self.path, wanted)
        except InputError as error:
            self._tell(Notice("problem", f"Not saved, and your text is still here. {error}"))
            self.keep_draft()
            return False
        self._settle()
        if self._disk.encoding != wanted.encoding:
            self._tell(
                Notice(
                    "problem",
                    f"{self.name} is now UTF-8, as a character did not fit its old encoding.",
                )
            )
        return True

    def keep_mine(self) -> None:
        """The next save may replace the version that is on disk now."""
        self._base = digest(self._disk.text) if self._disk else ""
        self._tell(None)
        self.keep_draft()

    def discard(self) -> None:
        """Go back to what is on disk. Undo brings the edits back."""
        if (text := self._disk.text if self._disk else "") != self.editor.text():
            self.editor.replace_text(text)
        self._settle()

    def dismiss(self) -> None:
        self._tell(None)

    def keep_draft(self) -> None:
        self._draft_timer.stop()
        if self.is_modified:
            try:
                store_draft(self.path, self._base, self.editor.text())
                self._has_draft = True
            except (InputError, OSError, ValueError) as error:
                if not self.notice:
                    self._tell(
                        Notice(
                            "problem",
                            f"Unsaved edits would not survive a crash, so save often. {error}",
                        )
                    )
        elif self._has_draft:  # another window's draft of this file is not ours to drop
            drop_draft(self.path)
            self._has_draft = False

    def _settle(self) -> None:
        self._base = digest(self._disk.text) if self._disk else ""
        self.editor.document().setModified(False)
        self.keep_draft()
        self._tell(None)

    def _restore_draft(self) -> None:
        if (draft := load_draft(self.path)) is None:
            return
        if self._disk and draft.text == self._disk.text:
            drop_draft(self.path)
            return
        self.editor.set_locked(False)
        self.editor.replace_text(draft.text)
        self.editor.document().setModified(True)
        self._has_draft = True
        if self._disk and draft.base != self._base:
            self.notice = Notice(
                "conflict", f"Unsaved edits were restored, but {self.name} has changed since."
            )
        else:
            self.notice = Notice(
                "restored", f"Unsaved edits to {self.name} were restored from last time."
            )
        self._base = draft.base

    def _edited(self) -> None:
        # Not restarted, so that steady typing cannot put the draft off for ever.
        if not self._draft_timer.isActive():
            self._draft_timer.start()

    def _tell(self, notice: Notice | None) -> None:
        self.notice = notice
        self.state_changed.emit()
