"""The dialog for the user's own name and notes on a run, a sweep or a study."""

from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QLineEdit,
    QPlainTextEdit,
    QVBoxLayout,
    QWidget,
)

from clviz.ui.widgets import form, label

MOST_NAME_CHARACTERS = 120


class NotesDialog(QDialog):
    def __init__(self, parent: QWidget, about: str, name: str, notes: str) -> None:
        super().__init__(parent)
        self.setWindowTitle("Name and notes")
        self.name = QLineEdit(name, placeholderText="Shown in lists, legends and captions")
        self.name.setMaxLength(max(MOST_NAME_CHARACTERS, len(name)))
        self.name.selectAll()
        self.notes = QPlainTextEdit(
            placeholderText="Saved in the run file, and printed in the report"
        )
        self.notes.setPlainText(notes)
        self.notes.setTabChangesFocus(True)
        buttons = QDialogButtonBox(
            QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel
        )
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        fields = form()
        layout = QVBoxLayout(self)
        fields.addRow("&Name", self.name)
        fields.addRow("No&tes", self.notes)
        layout.addWidget(label(about, wrap=True, muted=True))
        layout.addLayout(fields, 1)
        layout.addWidget(buttons)
        self.resize(500, 280)

    @property
    def values(self) -> dict[str, str]:
        return {"name": self.name.text().strip(), "notes": self.notes.toPlainText().strip()}
