"""The kernel's own parameters, from its manifest."""

from PySide6.QtWidgets import QHBoxLayout, QLineEdit

from clviz.model.manifest import Param
from clviz.ui.choices import Choices
from clviz.ui.widgets import Fold, having, label, refresh_text, tip


def _text(value: object) -> str:
    return "" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)


class ParameterFold(Fold):
    def __init__(self, choices: Choices) -> None:
        super().__init__("Parameters")
        self._choices = choices
        self._params: dict[str, Param] = {}
        self.edits: dict[str, QLineEdit] = {}
        choices.changed.connect(self.refresh)
        choices.program_changed.connect(self.refresh)

    def refresh(self) -> None:
        program, given = self._choices.program, self._choices.params
        params = program.manifest.params if program else {}
        if params != self._params:
            self._params, self.edits = params, {}
            while self.form.rowCount():
                self.form.removeRow(0)
            for name, param in params.items():
                self._add(name, param)
            if any(param.default is None and name not in given for name, param in params.items()):
                self.header.setChecked(True)
        for name, edit in self.edits.items():
            refresh_text(edit, str(given[name]) if name in given else _text(params[name].default))
        self.set_changed(len(given.keys() & params.keys()))
        self.setVisible(bool(params))

    def _add(self, name: str, param: Param) -> None:
        edit = self.edits[name] = having(QLineEdit(placeholderText="needed"), accessibleName=name)
        limits = [
            f"{word} {limit:g}"
            for word, limit in (("At least", param.min), ("At most", param.max))
            if limit is not None
        ]
        edit.setToolTip(tip("\n".join(filter(None, [param.help, ". ".join(limits)]))))
        edit.editingFinished.connect(lambda: self._typed(name, edit))
        row = QHBoxLayout()
        row.addWidget(edit, 3)
        if any(other.unit for other in self._params.values()):
            row.addWidget(label(param.unit, muted=True), 2)
        self.form.addRow(label(name), row)

    def _typed(self, name: str, edit: QLineEdit) -> None:
        if edit.isModified():
            edit.setModified(False)
            self._choices.set_param(name, edit.text().strip() or None)
