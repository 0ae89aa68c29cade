"""Keeps an editor and its file in step, and keeps a draft of unsaved text against a crash."""

import contextlib
import dataclasses
import hashlib
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import ValidationError
from PySide6.QtCore import QObject, QTimer, Signal

from clviz.model.base import Frozen
from clviz.model.errors import InputError
from clviz.model.paths import atomic_write, state_dir
from clviz.reader.text import TextFile, is_file, read_text, write_text
from clviz.ui.code.editor.code_editor import CodeEditor
from clviz.ui.shell.wording import message_of

DRAFT_DELAY_MS = 400
_ENCODING_NAMES = {"utf-8": "", "cp1252": "Windows-1252", "iso8859-1": "Latin-1"}
_NEWLINE_NAMES = {"\r\n": "CRLF", "\r": "CR"}


class Draft(Frozen):
    """A copy of unsaved text. There is at most one for each file."""

    path: str  # for someone who goes through the folder by hand
    base: str  # a digest of the file that was being edited, to tell whether it has changed since
    text: str


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()


def _place(path: Path) -> Path:
    return state_dir() / "drafts" / f"{digest(os.path.realpath(path))[:32]}.json"


def load_draft(path: Path) -> Draft | None:
    try:
        return Draft.model_validate_json(_place(path).read_bytes())
    except (OSError, ValidationError):
        return None


def store_draft(path: Path, base: str, text: str) -> None:
    draft = Draft(path=str(path).encode(errors="replace").decode(), base=base, text=text)
    _place(path).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with atomic_write(_place(path)) as file:
        file.write(draft.model_dump_json().encode())


def drop_draft(path: Path) -> None:
    with contextlib.suppress(OSError):
        _place(path).unlink()


@dataclass(frozen=True)
class FileNotice:
    """Something about a file that the user should know. Its kind decides the answers offered."""

    kind: Literal["conflict", "restored", "unreadable", "problem"]
    text: str


class OpenFile(QObject):
    """A file and its editor, neither of which loses its text to the other.

    Changes are told by content, because modification times are coarse and some tools keep them.
    """

    state_changed = Signal()

    def __init__(self, name: str, path: Path, read_only: bool) -> None:
        self.name = name
        self.path = path
        self._read_only = read_only
        self.notice: FileNotice | None = None
        self._disk: TextFile | None = None  # as last read or written
        try:
            self._disk = read_text(path)
        except InputError as error:
            self.notice = FileNotice("unreadable", message_of(error))
        self.editor = CodeEditor(name, self._disk_text, read_only or not self._disk)
        super().__init__(self.editor)
        # Of the version that the user agreed to replace.
        self._base = self._disk_digest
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
    def _disk_text(self) -> str:
        return self._disk.text if self._disk else ""

    @property
    def _disk_digest(self) -> str:
        return digest(self._disk.text) if self._disk else ""

    @property
    def form(self) -> str:
        """The encoding and line ends, where they are not the usual ones."""
        disk = self._disk or TextFile("")
        encoding = _ENCODING_NAMES.get(disk.encoding, "UTF-16")
        if disk.marked and not encoding:
            encoding = "UTF-8 with BOM"
        return ", ".join(filter(None, (encoding, _NEWLINE_NAMES.get(disk.newline))))

    def check_disk(self) -> bool:
        """Take in a change made elsewhere, and say whether the editor's text was replaced."""
        try:
            found = read_text(self.path)
        except InputError as error:
            if self._readable:  # said once, so that it neither nags nor hides why a save failed
                gone = f"{self.name} is no longer on disk. Saving writes it again."
                text = message_of(error) if is_file(self.path) else gone
                self._tell(FileNotice("unreadable", text))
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
            text = f"{self.name} has changed on disk, and you have unsaved edits."
            self._tell(FileNotice("conflict", text))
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
                self._tell(FileNotice("conflict", text))
                self.keep_draft()
                return False
            # Renaming over it would succeed all the same.
            if exists and not os.access(self.path, os.W_OK):
                raise InputError(
                    f"{self.path} is read-only. Change its permissions and save again."
                )
            wanted = dataclasses.replace(self._disk or TextFile(""), text=self.editor.text())
            self._disk = write_text(self.path, wanted)
        except InputError as error:
            text = f"Not saved, and your text is still here. {message_of(error)}"
            self._tell(FileNotice("problem", text))
            self.keep_draft()
            return False
        self._settle()
        if self._disk.encoding != wanted.encoding:
            text = f"{self.name} is now UTF-8, as a character did not fit its old encoding."
            self._tell(FileNotice("problem", text))
        return True

    def keep_mine(self) -> None:
        """The next save may replace the version that is on disk now."""
        self._base = self._disk_digest
        self._tell(None)
        self.keep_draft()

    def discard(self) -> None:
        """Go back to what is on disk. Undo brings the edits back."""
        if self._disk_text != self.editor.text():
            self.editor.replace_text(self._disk_text)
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
                    text = f"Unsaved edits would not survive a crash, so save often. {error}"
                    self._tell(FileNotice("problem", text))
        elif self._has_draft:  # another window's draft of this file is not ours to drop
            drop_draft(self.path)
            self._has_draft = False

    def _settle(self) -> None:
        self._base = self._disk_digest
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
            text = f"Unsaved edits were restored, but {self.name} has changed since."
            self.notice = FileNotice("conflict", text)
        else:
            text = f"Unsaved edits to {self.name} were restored from last time."
            self.notice = FileNotice("restored", text)
        self._base = draft.base

    def _edited(self) -> None:
        # Not restarted, so that steady typing cannot put the draft off for ever.
        if not self._draft_timer.isActive():
            self._draft_timer.start()

    def _tell(self, notice: FileNotice | None) -> None:
        self.notice = notice
        self.state_changed.emit()
