"""A flat button that opens a menu."""

from PySide6.QtWidgets import QMenu, QToolButton

MORE = "•••"


def menu_button(text: str, name: str) -> tuple[QToolButton, QMenu]:
    button = QToolButton(popupMode=QToolButton.ToolButtonPopupMode.InstantPopup)
    button.setText(text)
    button.setToolTip(name)
    button.setAccessibleName(name)
    button.setStyleSheet("::menu-indicator { image: none; }")
    button.setMenu(menu := QMenu(button))
    return button, menu
