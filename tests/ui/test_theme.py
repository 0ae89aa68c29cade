import itertools
import re

import numpy as np
import pytest
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QLabel

from clviz.analysis.time.lanes import KINDS
from clviz.model.errors import InputError
from clviz.model.events import HOST_PHASES, PHASES
from clviz.model.finding import BY_BADNESS, VERDICT_SYMBOLS, Damage
from clviz.model.paths import bundled
from clviz.ui.charts.axes import Extent, PlainAxis
from clviz.ui.charts.base import Chart
from clviz.ui.output.selection import MOST_PICKED
from clviz.ui.theme import THEME_NAMES, apply_theme, current, load_theme

every_theme = pytest.mark.parametrize(
    "theme", [load_theme(name) for name in THEME_NAMES], ids=THEME_NAMES
)


# Linear RGB as it looks with one kind of cone missing (Machado, Oliveira and Fernandes, 2009).
COLOUR_BLIND = {
    "protanopia": ((0.152, 1.053, -0.205), (0.115, 0.786, 0.099), (-0.004, -0.048, 1.052)),
    "deuteranopia": ((0.367, 0.861, -0.228), (0.280, 0.673, 0.047), (-0.012, 0.043, 0.969)),
    "tritanopia": ((1.256, -0.077, -0.179), (-0.078, 0.931, 0.148), (0.005, 0.691, 0.304)),
}
TO_CONES = ((0.4122, 0.5363, 0.0514), (0.2119, 0.6807, 0.1074), (0.0883, 0.2817, 0.6300))
TO_OKLAB = ((0.2105, 0.7936, -0.0041), (1.9780, -2.4286, 0.4506), (0.0259, 0.7828, -0.8087))
STRAY_LIGHT = 0.15  # of white, on the wall of a lit room


def linear(colour):
    rgb = np.array(QColor(colour).getRgbF()[:3])
    return np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)


def contrast(*colours):
    """The ratio that the web accessibility guidelines define."""
    light = np.array([linear(colour) for colour in colours]) @ (0.2126, 0.7152, 0.0722)
    return (light.max() + 0.05) / (light.min() + 0.05)


def too_close(colours, least, seen=lambda rgb: rgb):
    """Pairs nearer than `least` in Oklab, where black to white is 100 and 2 can just be seen."""
    places = {
        name: 100 * (TO_OKLAB @ np.cbrt(TO_CONES @ np.clip(seen(linear(colour)), 0, 1)))
        for name, colour in colours.items()
    }
    pairs = itertools.combinations(places, 2)
    return [(a, b) for a, b in pairs if np.linalg.norm(places[a] - places[b]) < least]


def meanings(theme):
    """All but "unchecked" and "recording", which are plain greys beside their own names."""
    series = {f"series {number}": colour for number, colour in enumerate(theme.series)}
    named = theme.phases | theme.verdicts | theme.damage | series | {"accent": theme.accent}
    del named["unchecked"], named["recording"]
    return named


@every_theme
def test_no_two_meanings_look_alike(theme):
    assert not too_close(meanings(theme), 9)
    assert not too_close(meanings(theme), 6, lambda rgb: rgb + STRAY_LIGHT * (1 - rgb))


@every_theme
@pytest.mark.parametrize("eyes", COLOUR_BLIND)
def test_colours_that_are_seen_together_differ_for_colour_blind_people(theme, eyes):
    colours = meanings(theme)
    series = [f"series {number}" for number in range(len(theme.series))]
    for names, least in (
        (PHASES, 8),
        (theme.damage, 8),
        (series, 8),
        (KINDS, 6),
        # These have shapes or words too.
        ((*PHASES, *theme.damage, *series[:3]), 4),
        (("ok", "unsafe", "corrupt"), 4),
    ):
        together = {name: colours[name] for name in names}
        assert not too_close(together, least, lambda rgb: COLOUR_BLIND[eyes] @ rgb)


def test_the_report_has_the_light_themes_colours():
    sheet = (bundled("resources") / "report" / "report.css").read_text(encoding="utf-8")
    theme = load_theme("light")
    assert f"--accent: {theme.accent}" in sheet
    for verdict, colour in theme.verdicts.items():
        assert re.search(rf"\.{verdict}\b.*--tone: {colour}", sheet)


@every_theme
def test_every_phase_verdict_and_damage_has_its_own_colour(theme):
    assert set(theme.phases) == {*PHASES, *HOST_PHASES, "build"}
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
    inks = (theme.text, theme.muted, theme.accent, *theme.verdicts.values(), *theme.syntax.values())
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
