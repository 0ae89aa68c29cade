"""Keyboard focus in reading order. Qt's own order is the order of creation, and tabs are created late."""

from collections.abc import Iterator, Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QScrollArea, QWidget


def _in_reading_order(widgets: list[QWidget]) -> Iterator[QWidget]:
    """Row by row. A row is whatever stands beside the topmost widget that is left."""
    waiting = sorted(widgets, key=lambda widget: widget.y())
    while waiting:
        bottom = waiting[0].geometry().bottom()
        row = [widget for widget in waiting if widget.y() <= bottom] or waiting[:1]
        waiting = waiting[len(row) :]
        yield from sorted(row, key=lambda widget: (widget.x(), widget.y()))


def stops_in(widget: QWidget) -> list[QWidget]:
    if not (widget.isVisible() and widget.isEnabled()):
        return []
    children = [
        child for child in widget.children() if isinstance(child, QWidget) and child.isVisible()
    ]
    children = [child for child in children if not child.isWindow()]
    inner = [stop for child in _in_reading_order(children) for stop in stops_in(child)]
    takes_focus = widget.focusPolicy() & Qt.FocusPolicy.TabFocus and widget.focusProxy() is None
    # A scroller follows the focus inside it, so it needs the keys itself only where there is none.
    return (
        inner
        if not takes_focus or (inner and isinstance(widget, QScrollArea))
        else [widget, *inner]
    )


def move_focus(panels: Sequence[QWidget], forward: bool, whole_panel: bool = False) -> bool:
    """To the next stop, or the first stop of the next panel. False if the focus is in none of the panels."""
    focused = QApplication.focusWidget()
    groups = [stops for panel in panels if (stops := stops_in(panel))]
    if not whole_panel:
        groups = [[stop] for stops in groups for stop in stops]
    here = next((index for index, stops in enumerate(groups) if focused in stops), None)
    if not groups or (here is None and not whole_panel):
        return False
    reason = Qt.FocusReason.TabFocusReason if forward else Qt.FocusReason.BacktabFocusReason
    target = groups[0 if here is None else (here + (1 if forward else -1)) % len(groups)][0]
    target.activateWindow()  # its panel may be floating
    target.setFocus(reason)
    return True
