"""A dialog that asks for a few things, and stays open while they make no sense."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QVBoxLayout, QWidget

from clviz.model.errors import ClvizError
from clviz.ui.shell.wording import message_of
from clviz.ui.theme import current
from clviz.ui.widgets import form, having, label


class FormDialog(QDialog):
    """A subclass adds rows to `fields`, and anything that stands under them to `body`."""

    def __init__(
        self, parent: QWidget, title: str, about: str, verb: str, width_lines: int
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setMinimumWidth(width_lines * self.fontMetrics().height())
        self.fields = form()
        self.body = having(QVBoxLayout(), spacing=10)
        self.body.addLayout(self.fields)
        self.problem = label(wrap=True)
        self.problem.setStyleSheet(f"color: {current().verdicts['corrupt']}")
        self.problem.hide()
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.agree_button = buttons.addButton(verb, QDialogButtonBox.ButtonRole.AcceptRole)
        having(self.agree_button, default=True, objectName="primary")
        buttons.accepted.connect(self._try_to_agree)
        buttons.rejected.connect(self.reject)
        self._buttons = buttons
        self._about = about

    def lay_out(self) -> None:
        """Once the fields are there, so that Tab reaches them before the buttons."""
        layout = having(QVBoxLayout(self), spacing=10)
        layout.addWidget(label(self._about, wrap=True))
        layout.addLayout(self.body)
        layout.addWidget(self.problem)
        layout.addStretch()
        layout.addWidget(self._buttons)

    def grow_to_fit(self) -> None:
        """Qt does not make a window that is on show higher for text that wraps."""
        layout = self.layout()
        if layout is None or not self.isVisible():
            return
        layout.activate()
        needed_px = layout.totalHeightForWidth(self.width())
        self.resize(self.width(), max(self.height(), needed_px))

    def agree(self) -> None:
        """Reads the fields, accepts the dialog and hands on the answer, or raises why not."""
        raise NotImplementedError

    def _try_to_agree(self) -> None:
        try:
            self.agree()
        except ClvizError as error:
            self.problem.setText(message_of(error))
            self.problem.show()
            self.grow_to_fit()
