"""Themes: the tokens that every view draws with, and the palette and style sheet from them."""

import functools
import gc
import string
import tomllib
from dataclasses import dataclass, replace
from typing import Any

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QColor, QFont, QPalette
from PySide6.QtWidgets import QApplication

from clviz.model.errors import InputError, nearest
from clviz.model.paths import bundled

THEME_NAMES = ("light", "dark", "projector")
PROJECTOR_PX = (1366, 768)  # the screen that the projector theme's sizes are for
_FOLDER = bundled("resources") / "themes"


@dataclass(frozen=True)
class Theme:
    """Every colour and size that a view may draw with, from a file in resources/themes.

    One colour has one meaning, so a view never borrows a token for something that it does not name.
    """

    name: str
    dark: bool
    font_pt: float
    line_width: float
    window: str
    surface: str  # behind plots and inputs
    raised: str
    border: str
    text: str
    muted: str
    accent: str  # controls, and what is selected
    on_accent: str
    grid: str
    reference: str
    series: tuple[str, ...]  # items, and the lines of a chart
    ramp: tuple[str, ...]  # low to high, in heat maps
    diverging: tuple[str, ...]  # below, at and above zero
    phases: dict[str, str]
    verdicts: dict[str, str]
    damage: dict[str, str]  # by Damage.kind
    syntax: dict[str, str]  # for the words of source code, and nothing else


class ThemeAnnouncer(QObject):
    """Tells whatever paints itself, and so is beyond the style sheet, that the theme changed."""

    applied = Signal(object)  # a Theme


@functools.cache
def announcer() -> ThemeAnnouncer:
    return ThemeAnnouncer()


@functools.cache
def load_theme(name: str) -> Theme:
    if name not in THEME_NAMES:
        raise InputError(f"There is no theme called '{name}'. {nearest(name, THEME_NAMES)}")
    tokens = tomllib.loads((_FOLDER / f"{name}.toml").read_text(encoding="utf-8"))
    lists: dict[str, Any] = {
        key: tuple(value) for key, value in tokens.items() if isinstance(value, list)
    }
    return Theme(name=name, **(tokens | lists))


def current() -> Theme:
    """The theme last applied, so that a view made later starts in the right colours."""
    app = QApplication.instance()
    if app is None:
        return load_theme("light")
    name = app.property("theme") or "light"
    if name == "projector":
        return _scaled(name, app.property("projector_scale") or 1.0)
    return load_theme(name)


def fit_projector(width_px: int, height_px: int) -> bool:
    """A wall is the same size however many pixels fill it, so type and lines grow with them.

    Takes effect when the theme is next applied. Returns whether anything changed.
    """
    app = QApplication.instance()
    scale = max(1.0, round(min(width_px / PROJECTOR_PX[0], height_px / PROJECTOR_PX[1]), 1))
    if app is None or app.property("projector_scale") == scale:
        return False
    app.setProperty("projector_scale", scale)
    return True


@functools.cache
def _scaled(name: str, scale: float) -> Theme:
    theme = load_theme(name)
    if scale == 1:
        return theme
    return replace(theme, font_pt=theme.font_pt * scale, line_width=theme.line_width * scale)


def apply_theme(app: QApplication, name: str) -> Theme:
    load_theme(name)  # refuses an unknown name before anything has changed
    if not app.property("theme"):
        app.setStyle("Fusion")
    app.setProperty("theme", name)
    theme = current()
    # Restyling walks a list of every widget, and crashes if the collector frees one on the way.
    collecting = gc.isenabled()
    gc.disable()
    try:
        _restyle(app, theme)
    finally:
        if collecting:
            gc.enable()
    announcer().applied.emit(theme)
    return theme


def _restyle(app: QApplication, theme: Theme) -> None:
    # Widgets under a style sheet keep their font and palette, so it is lifted while these change.
    app.setStyleSheet("")
    font = app.font()
    size_before = font.pointSizeF()
    font.setPointSizeF(theme.font_pt)
    app.setFont(font)
    app.setPalette(_palette(theme))
    app.setStyleSheet(_style_sheet(theme))
    if size_before != theme.font_pt:
        # Even so, some keep the old size. A font with nothing set makes a widget inherit afresh.
        for widget in app.allWidgets():
            has_own_font = widget.testAttribute(Qt.WidgetAttribute.WA_SetFont)
            if widget.font().pointSizeF() == size_before and not has_own_font:
                widget.setFont(QFont())


def blend(base: str, over: str, share: float) -> str:
    """`base` with `share` of `over` mixed in."""
    a = QColor(base)
    b = QColor(over)
    pairs = ((a.red(), b.red()), (a.green(), b.green()), (a.blue(), b.blue()))
    return "#" + "".join(f"{round(x + (y - x) * share):02x}" for x, y in pairs)


def _disabled(theme: Theme) -> str:
    return blend(theme.window, theme.muted, 0.6)


def _palette(theme: Theme) -> QPalette:
    role = QPalette.ColorRole
    palette = QPalette(QColor(theme.raised), QColor(theme.window))
    texts = (role.WindowText, role.Text, role.ButtonText, role.ToolTipText)
    for colour, roles in (
        (theme.window, (role.Window, role.AlternateBase)),
        (theme.surface, (role.Base, role.ToolTipBase)),
        (theme.border, (role.Mid, role.Dark)),
        (theme.text, texts),
        (theme.muted, (role.PlaceholderText,)),
        (theme.accent, (role.Highlight, role.Accent, role.Link, role.LinkVisited)),
        (theme.on_accent, (role.HighlightedText,)),
    ):
        for each in roles:
            palette.setColor(each, QColor(colour))
    for each in texts:
        palette.setColor(QPalette.ColorGroup.Disabled, each, QColor(_disabled(theme)))
    return palette


def _style_sheet(theme: Theme) -> str:
    return string.Template((_FOLDER / "style.qss").read_text(encoding="utf-8")).substitute(
        vars(theme) | theme.verdicts,
        folder=_FOLDER.as_posix(),
        tick="tick-dark" if theme.dark else "tick-light",
        heading_pt=round(theme.font_pt * 1.5),
        title_pt=round(theme.font_pt * 1.2),
        tick_px=round(theme.font_pt * 1.35),
        disabled=_disabled(theme),
        selection=blend(theme.surface, theme.accent, 0.2),
        progress=blend(theme.raised, theme.accent, 0.5),  # pale enough to read the text over it
        accent_hover=blend(theme.accent, theme.text, 0.2),
    )
