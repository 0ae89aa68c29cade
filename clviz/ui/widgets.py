"""Small widgets that several panels use."""

import html
from collections.abc import Callable
from typing import TypeVar

from PySide6.QtCore import QObject, Qt, QTimer
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QAbstractButton,
    QComboBox,
    QFormLayout,
    QHBoxLayout,
    QLabel,
    QLineEdit,
    QMenu,
    QMessageBox,
    QScrollArea,
    QSizePolicy,
    QStyle,
    QStyleOptionComboBox,
    QStylePainter,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

T = TypeVar("T", bound=QObject)


def having(widget: T, **properties: object) -> T:
    """Sets Qt properties. Constructors take inherited ones too, but their stubs do not say so."""
    for name, value in properties.items():
        getattr(widget, f"set{name[0].upper()}{name[1:]}")(value)
    return widget


def later(delay_ms: int, owner: QObject, do: Callable[[], object]) -> None:
    """Like `QTimer.singleShot`, whose timer would run on after the owner has gone."""
    timer = QTimer(owner, singleShot=True, interval=delay_ms)
    timer.timeout.connect(do)
    timer.timeout.connect(timer.deleteLater)
    timer.start()


def label(
    text: str = "", *, wrap: bool = False, muted: bool = False, selectable: bool = False
) -> QLabel:
    """A label that never reads its text as markup."""
    made = QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
    made.setProperty("muted", muted)
    if selectable:
        made.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    return made


class ElidingLabel(QLabel):
    """One line of plain text, which ends in dots where there is no room for the rest."""

    def __init__(self, muted: bool = False) -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText)
        self.setProperty("muted", muted)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)

    def paintEvent(self, event: QPaintEvent) -> None:
        area = self.contentsRect().adjusted(max(0, self.indent()), 0, 0, 0)
        text = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, area.width())
        with QPainter(self) as painter:
            painter.drawText(area, Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextSingleLine, text)


def inset(text: QLabel, left_px: int, around_px: int) -> None:
    """Not with contents margins, which a label loses whenever it is restyled."""
    text.setMargin(around_px)
    text.setIndent(left_px - around_px)


def tip(text: str) -> str:
    """Plain text as a tooltip that wraps."""
    return "".join(f"<p>{html.escape(paragraph)}</p>" for paragraph in text.splitlines())


def refresh_text(edit: QLineEdit, text: str) -> None:
    """Leaves typing alone, and a selection too: setting even the same text would drop it."""
    if not edit.isModified() and edit.text() != text:
        selected = edit.hasSelectedText()
        edit.setText(text)
        if selected:
            edit.selectAll()


def typed_number(text: str) -> float | None:
    """With a decimal point or comma. None for anything but one finite number."""
    try:
        number = float(text.replace(",", ".").replace("−", "-"))
    except ValueError:
        return None
    return number if abs(number) < 1e300 else None


class ElidingCombo(QComboBox):
    """Qt cuts a long entry off wherever the box ends, which can turn 3,000 into 3,0."""

    def shown_text(self) -> str:
        option = QStyleOptionComboBox()
        self.initStyleOption(option)
        room = self.style().subControlRect(
            QStyle.ComplexControl.CC_ComboBox, option, QStyle.SubControl.SC_ComboBoxEditField, self
        )
        return self.fontMetrics().elidedText(
            self.currentText(), Qt.TextElideMode.ElideRight, room.width()
        )

    def paintEvent(self, event: QPaintEvent) -> None:
        text = self.shown_text()
        if self.isEditable() or text == self.currentText():
            super().paintEvent(event)
            return
        option = QStyleOptionComboBox()
        self.initStyleOption(option)
        option.currentText = text
        painter = QStylePainter(self)
        with painter:
            painter.drawComplexControl(QStyle.ComplexControl.CC_ComboBox, option)
            painter.drawControl(QStyle.ControlElement.CE_ComboBoxLabel, option)


def combo(editable: bool = False) -> QComboBox:
    """A combo box that a long entry cannot widen."""
    box = ElidingCombo(editable=editable, minimumContentsLength=8, maxVisibleItems=30)
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    box.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
    box.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
    if editable:
        # It would turn a typed 5 into 512.
        box.setCompleter(None)  # type: ignore[arg-type]
    return box


def widen_popup(box: QComboBox) -> None:
    box.view().setMinimumWidth(min(640, box.view().sizeHintForColumn(0) + 24))


def column() -> tuple[QWidget, QVBoxLayout]:
    """A widget that stacks others, with no margins or gaps."""
    holder = QWidget()
    layout = QVBoxLayout(holder)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(0)
    return holder, layout


def form() -> QFormLayout:
    layout = QFormLayout()
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setVerticalSpacing(5)
    layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
    return layout


def ask(
    parent: QWidget, title: str, question: str, choices: list[str], details: str = ""
) -> str | None:
    """One of `choices`, or None for Cancel."""
    box = QMessageBox(
        QMessageBox.Icon.Question, title, question, QMessageBox.StandardButton.Cancel, parent
    )
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setDetailedText(details)
    role = QMessageBox.ButtonRole.AcceptRole
    buttons: dict[QAbstractButton, str] = {box.addButton(each, role): each for each in choices}
    box.setDefaultButton(QMessageBox.StandardButton.Cancel)
    box.exec()
    chosen = buttons.get(box.clickedButton())
    box.deleteLater()
    return chosen


class Fold(QWidget):
    """A form that folds away under its title."""

    def __init__(self, title: str) -> None:
        super().__init__()
        self.title = title
        self.header = having(QToolButton(), checkable=True)
        self.body = QWidget()
        self.form = form()
        self.header.setObjectName("fold")
        self.header.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.body.setLayout(self.form)
        self.form.setContentsMargins(0, 2, 0, 6)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        self.title_row = QHBoxLayout()
        self.title_row.addWidget(self.header)
        self.title_row.addStretch()
        layout.addLayout(self.title_row)
        layout.addWidget(self.body)
        self._layout = layout
        self._folding: QWidget = self.body
        self._changed = 0
        self.header.toggled.connect(self._refresh)
        self._refresh()

    def scroll_body(self) -> None:
        """For a form that may be taller than its room. The title stays in view."""
        scroller = having(QScrollArea(widgetResizable=True), focusPolicy=Qt.FocusPolicy.NoFocus)
        scroller.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        scroller.setWidget(self.body)
        self.body.show()
        self._layout.addWidget(scroller, 1)
        self._folding = scroller
        self._refresh()

    def set_changed(self, changed: int) -> None:
        """A folded section says when it hides settings that are not the defaults."""
        self._changed = changed
        self._refresh()

    def _refresh(self) -> None:
        unfolded = self.header.isChecked()
        text = f"{'▾' if unfolded else '▸'}  {self.title}"
        if self._changed:
            text += f"  ({self._changed} set)"
        self.header.setText(text)
        self._folding.setVisible(unfolded)


MORE = "•••"


def set_state(widget: QWidget, name: str, value: object) -> None:
    """For a property that the style sheet selects by, which Qt does not watch."""
    if widget.property(name) != value:
        widget.setProperty(name, value)
        widget.style().polish(widget)


def menu_button(text: str, name: str) -> tuple[QToolButton, QMenu]:
    button = QToolButton(popupMode=QToolButton.ToolButtonPopupMode.InstantPopup)
    button.setText(text)
    button.setToolTip(name)
    button.setAccessibleName(name)
    button.setStyleSheet("::menu-indicator { image: none; }")
    menu = QMenu(button)
    button.setMenu(menu)
    return button, menu
