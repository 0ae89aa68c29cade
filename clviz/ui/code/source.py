"""A kernel's files, with build errors and findings on their lines."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import (
    QHBoxLayout,
    QLabel,
    QMessageBox,
    QPushButton,
    QTabBar,
    QVBoxLayout,
    QWidget,
)

from clviz.model.errors import Diagnostic
from clviz.model.inspection import Inspection
from clviz.ui.code.editor.bars import FindBar, NoticeBar, ProblemList, kind_of
from clviz.ui.code.editor.code_editor import CodeEditor
from clviz.ui.code.editor.gutter import Mark
from clviz.ui.code.editor.pages import Pages
from clviz.ui.theme import Theme, current


class Remark(NamedTuple):
    """What a finding has to say about a line."""

    file: str
    line: int
    message: str
    text: str  # of the whole file, as it was when the fault was found


class SourcePanel(QWidget):
    """Edits files in place. It never drops unsaved text without asking."""

    changed_on_disk = Signal()
    copy_requested = Signal()
    files_requested = Signal()  # in place of the source that a run holds
    run_requested = Signal()

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self._places: dict[int, tuple[CodeEditor, Mark]] = {}  # by row of the problem list
        self._remarks: Sequence[Remark] = ()
        self._remarked: dict[Remark, tuple[CodeEditor, Mark]] = {}
        self._heat: tuple[Mapping[str, str], Inspection | None] = ({}, None)
        self.pages = Pages()
        self.notice = NoticeBar()
        self.finder = FindBar()
        self.problems = ProblemList()
        self.chooser = QTabBar(expanding=False)
        self.chooser.setAccessibleName("File")
        self.status = QLabel(textFormat=Qt.TextFormat.PlainText)
        self.status.setProperty("muted", True)
        self.copy_button = QPushButton("Copy to edit...")
        self.files_button = QPushButton("Back to editing")
        self.run_button = QPushButton("Save and run")
        self.files_button.setToolTip("Show the kernel in Settings, as it is now")
        self.status.setMinimumWidth(1)
        self.copy_button.setToolTip(
            "Copy this kernel and its manifest to a folder of yours, as a starting point"
        )
        self.run_button.setToolTip(
            "Save every changed file, build and run. The last run stays, for comparison."
        )

        bar = QHBoxLayout()
        bar.setContentsMargins(0, 2, 8, 2)
        bar.setSpacing(10)
        bar.addWidget(self.chooser, 1)
        for widget in (self.status, self.copy_button, self.files_button, self.run_button):
            bar.addWidget(widget)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addLayout(bar)
        layout.addWidget(self.notice)
        layout.addWidget(self.pages, 1)
        layout.addWidget(self.finder)
        layout.addWidget(self.problems)

        find = QShortcut(QKeySequence.StandardKey.Find, self)
        find.activated.connect(self.finder.open_bar)
        self.chooser.currentChanged.connect(self._choose)
        self.copy_button.clicked.connect(self.copy_requested)
        self.files_button.clicked.connect(self.files_requested)
        self.run_button.clicked.connect(self.run_requested)
        self.pages.state_changed.connect(self._refresh)
        self.pages.reloaded.connect(self.changed_on_disk)
        self.notice.reloaded.connect(self.changed_on_disk)
        self.changed_on_disk.connect(self._place_remarks)
        self.problems.chosen.connect(self._jump)
        self.files_button.hide()
        self.set_theme(current())
        self._refresh()

    @property
    def editor(self) -> CodeEditor | None:
        return self.pages.editor

    @property
    def is_modified(self) -> bool:
        return any(file.is_modified for file in self.pages.files)

    @property
    def shows_stored(self) -> bool:
        return bool(self.pages.stored)

    def set_theme(self, theme: Theme) -> None:
        self.notice.set_theme(theme)
        self.problems.set_theme(theme)
        for editor in self.pages.all_editors:
            editor.set_theme(theme)

    def show_files(self, paths: Mapping[str, Path], read_only: bool) -> None:
        """Files that are open already keep their cursor and edits."""
        main = self.pages.named(None)
        self.pages.show_files(paths, read_only)
        if self.pages.named(None) is not main:
            self.show_diagnostics(())
            self._place_remarks()

    def show_stored(self, files: Mapping[str, str]) -> None:
        self.pages.show_stored(files)
        self.show_diagnostics(())
        self._place_remarks()

    def show_diagnostics(self, diagnostics: Sequence[Diagnostic]) -> None:
        self.problems.show_diagnostics(diagnostics)
        self._places = {}
        for row, each in enumerate(diagnostics):
            if editor := self.pages.named(each.file):
                cursor = editor.cursor_at(each.line, each.column)
                self._places[row] = editor, Mark(cursor, kind_of(each), each.message)
        for editor in self.pages.all_editors:
            editor.remove_marks("error", "warning")
            editor.add_marks(mark for owner, mark in self._places.values() if owner is editor)

    def show_remarks(self, remarks: Sequence[Remark]) -> None:
        """They replace earlier ones, and stand only beside the very text that they are about."""
        if remarks != self._remarks:
            self._remarks = remarks
            self._place_remarks()

    def go_to(self, file: str, line: int) -> None:
        """To a remark, which has followed its line through any edits."""
        for remark, (editor, mark) in self._remarked.items():
            if (remark.file, remark.line) == (file, line) and editor in self.pages.editors:
                self._reveal(editor, mark)
                editor.setFocus()
                return

    def show_line(self, file: str, line: int) -> None:
        if (editor := self.pages.named(file)) and editor in self.pages.editors:
            self._reveal(editor, Mark(editor.cursor_at(line), "finding", ""))
            editor.setFocus()

    def show_heat(self, files: Mapping[str, str], inspection: Inspection | None) -> None:
        """Each line's cost in the margin of these files, if they still have the same text."""
        if inspection is not self._heat[1]:
            self._heat = files, inspection
            self._place_heat()

    def _place_heat(self) -> None:
        files, inspection = self._heat
        for each in self.pages.all_editors:
            each.gutter.show_heat([])
        costliest = inspection.costliest_line if inspection else None
        if not (inspection and costliest and costliest.cost):
            return
        for file, text in files.items():
            if (editor := self.pages.named(file)) and editor.text() == text:
                lines = [line for line in inspection.lines if line.file == file and line.cost]
                editor.gutter.show_heat(
                    [(editor.cursor_at(line.line), line.cost / costliest.cost) for line in lines]
                )

    def save(self) -> bool:
        """Save every changed file. Where one fails, it comes to the front with the reason."""
        failed = [file for file in self.pages.files if not file.save()]
        if failed:
            self.pages.bring_up(failed[0])
        return not failed

    def confirm_leave(self) -> bool:
        if not (changed := [file for file in self.pages.files if file.is_modified]):
            return True
        for file in changed:
            file.keep_draft()
        button = QMessageBox.StandardButton
        question = f"Save your changes to {', '.join(file.name for file in changed)}?"
        choices = button.Save | button.Discard | button.Cancel
        box = QMessageBox(QMessageBox.Icon.Question, "Unsaved changes", question, choices, self)
        box.setTextFormat(Qt.TextFormat.PlainText)
        box.setDefaultButton(button.Save)
        box.button(button.Discard).setText("Discard")
        answer = box.exec()
        box.deleteLater()
        if answer == button.Discard:
            for file in changed:
                file.discard()
            return True
        return answer == button.Save and self.save()

    def _place_remarks(self) -> None:
        self._place_heat()
        for each in self.pages.all_editors:
            each.remove_marks("finding")
        self._remarked = {}
        for remark in self._remarks:
            editor = self.pages.named(remark.file)
            if editor and editor.text() == remark.text:
                mark = Mark(editor.cursor_at(remark.line), "finding", remark.message)
                editor.add_marks([mark])
                self._remarked[remark] = editor, mark
        # Never move the cursor under someone who is typing.
        for editor, mark in list(self._remarked.values())[:1]:
            if not editor.hasFocus():
                self._reveal(editor, mark)

    def _choose(self, index: int) -> None:
        self.pages.setCurrentWidget(self.pages.editors[index])
        self._refresh()

    def _jump(self, row: int) -> None:
        if row not in self._places:
            return
        editor, mark = self._places[row]
        if editor in self.pages.editors:
            self._reveal(editor, mark)
            editor.setFocus()

    def _reveal(self, editor: CodeEditor, mark: Mark) -> None:
        self._choose(self.pages.editors.index(editor))
        editor.go_to(mark.cursor)

    def _refresh(self) -> None:
        pages = self.pages
        editor = self.editor
        file = pages.file_of(editor)
        self._list_files()
        self.finder.editor = editor
        # A notice names its file, so one about a file that is out of sight can be shown too.
        noticed = [each for each in (file, *pages.files) if each and each.notice]
        self.notice.show_file(noticed[0] if noticed else None)
        self.copy_button.setVisible(bool(file and file.read_only))
        self.run_button.setVisible(bool(file and not file.read_only))
        if file:
            self.status.setText("Read-only" if file.read_only else file.form)
        else:
            self.status.setText("As in this run, read-only" if editor else "")

    def _list_files(self) -> None:
        editors = self.pages.editors
        self.chooser.blockSignals(True)
        while self.chooser.count() > len(editors):
            self.chooser.removeTab(0)
        for index, editor in enumerate(editors):
            text = editor.name.replace("&", "&&")
            if editor.document().isModified():
                text += " •"
            if index == self.chooser.count():
                self.chooser.addTab(text)
            self.chooser.setTabText(index, text)
            if editor is self.editor:
                self.chooser.setCurrentIndex(index)
        self.chooser.blockSignals(False)
