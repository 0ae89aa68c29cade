import itertools

import numpy as np
import pytest
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QLabel

from clviz.model.errors import InputError
from clviz.model.events import HOST_PHASES, PHASES
from clviz.model.finding import BY_BADNESS, VERDICT_SYMBOLS, Damage
from clviz.ui.charts.axes import Extent, PlainAxis
from clviz.ui.charts.base import Chart
from clviz.ui.output.selection import MOST_PICKED
from clviz.ui.theme import THEME_NAMES, apply_theme, current, load_theme

every_theme = pytest.mark.parametrize(
    "theme", [load_theme(name) for name in THEME_NAMES], ids=THEME_NAMES
)


def contrast(*colours):
    """The ratio that the web accessibility guidelines define."""
    rgb = np.array([QColor(colour).getRgbF()[:3] for colour in colours])
    light = np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4) @ (
        0.2126,
        0.7152,
        0.0722,
    )
    return (light.max() + 0.05) / (light.min() + 0.05)


@every_theme
def test_every_phase_verdict_and_damage_has_its_own_colour(theme):
    assert set(theme.phases) == {*PHASES, *HOST_PHASES}
    assert set(theme.verdicts) == set(VERDICT_SYMBOLS) == set(BY_BADNESS)
    assert set(theme.damage) == {kind.kind for kind in Damage if kind}
    for colours in (
        theme.phases.values(),
        theme.verdicts.values(),
        [*theme.damage.values(), *theme.series],
    ):
        assert len(set(colours)) == len(colours)
    assert len(theme.series) >= MOST_PICKED


@every_theme
def test_text_is_readable(theme):
    inks = (theme.text, theme.muted, *theme.verdicts.values())
    grounds = (theme.window, theme.surface)
    assert min(itertools.starmap(contrast, itertools.product(inks, grounds))) >= 4.5
    assert contrast(theme.accent, theme.on_accent) >= 4.5


def test_applying_a_theme_restyles_what_is_already_shown(qapp, qtbot):
    label = QLabel("text")
    qtbot.addWidget(label)
    label.show()
    for name in ("dark", "projector", "light"):
        theme = apply_theme(qapp, name)
        qapp.processEvents()
        assert current() is theme
        assert label.grab().toImage().pixelColor(0, 0).name() == theme.window
        assert label.font().pointSizeF() == theme.font_pt


def test_an_unknown_theme_is_refused():
    with pytest.raises(InputError, match="Did you mean 'dark'"):
        load_theme("drak")


def test_axis_labels_stay_plain_text(qtbot):
    plot = Chart("Volts", PlainAxis("left"))
    qtbot.addWidget(plot)
    plot.set_axis("left", "<b>V</b>", "m&V")
    plot.y_extent = Extent((0, 1e-6))
    plot.refresh()
    assert plot.getAxis("left").label.toPlainText().strip() == "<b>V</b> (m&V)"


def test_ticks_read_as_the_values(qapp):
    axis = PlainAxis("left")
    assert axis.tickStrings([0, 20_000], 1, 20_000) == ["0", "20,000"]
    assert axis.tickStrings([-1e-18, 0.05], 1, 0.05) == ["0.00", "0.05"]
    assert axis.tickStrings([1e30, 1.5e30], 1, 5e29) == ["1e+30", "1.5e+30"]
