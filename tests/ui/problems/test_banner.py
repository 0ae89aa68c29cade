"""The banner's one line, and where its buttons lead."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication

from clviz.model.finding import Damage
from clviz.ui.shell.banner import Offer

LEFT = Qt.MouseButton.LeftButton
KERNEL = """kernel void f(global const float *x, global float *y)
{
    int i = get_global_id(0);
    %s
}
"""


def offered(window):
    return [offer for offer, button in window.window.banner.buttons.items() if button.isVisible()]


def press(qtbot, window, offer):
    qtbot.mouseClick(window.window.banner.buttons[offer], LEFT)
    window.wait()
    return window.runs.current


@pytest.mark.parametrize(
    ("value", "length", "words", "damage"),
    [
        ("i == 64 ? NAN : x[i]", 128, "y is NaN or infinite in 1 of", Damage.NON_FINITE),
        ("x[i]", 64, "y was never written", Damage.UNWRITTEN),
    ],
)
def test_blank_output_is_a_warning_with_a_jump(
    qtbot, window, do, own_kernel, value, length, words, damage
):
    own_kernel(KERNEL % f"y[i] = {value};")
    window.choices.set(items=length, params={"y.length": 128})
    banner = window.window.banner
    assert do("run").verdict == "unchecked"
    assert (banner.tone, banner.word.text()) == ("unsafe", "▲ UNCHECKED")
    assert banner.sentence.text().startswith(words)
    assert window.tabs.bar.tabText(2) == "Problems (1)"
    press(qtbot, window, Offer.SHOW)
    cursor = window.outputs.selection.cursor
    assert (window.tabs.current_name, cursor.item, cursor.damage) == ("traces", 64, damage)


def test_it_stays_one_line_and_says_unwritten_output_first(window, do):
    banner = window.window.banner
    height = banner.height()
    window.choices.set(steps=40, locking="none", force_race=True)
    do("run")
    do("why")
    assert banner.sentence.text() == (
        "Vout is unwritten in 302 samples, and is 1 step stale in 39 of 40 steps."
    )
    assert banner.height() == height


def test_a_sound_run_invites_a_race_once(qtbot, window, do):
    window.choices.set(steps=200)
    sound = do("run")
    assert offered(window) == [Offer.TRY_RACE, Offer.WHY]
    racy = press(qtbot, window, Offer.TRY_RACE)
    assert (racy.plan.locking, racy.forced, racy.plan.steps) == ("none", False, 200)
    assert window.choices.spec().locking == "none" and Offer.FIX in offered(window)
    window.runs.choose(sound.key)
    assert offered(window) == [Offer.WHY]

    window.choices.set_kernel("square")
    assert do("run").verdict == "ok"
    assert offered(window) == [Offer.WHY]  # it has no host loop


def test_a_race_that_does_not_show_is_called_luck(qtbot, monkeypatch, request):
    # This device does each command as it is enqueued.
    monkeypatch.setenv("POCL_DEVICES", "basic")
    window = request.getfixturevalue("window")
    window.choices.set(device="cpu", steps=50)
    window.actions.trigger("run")
    window.wait()
    assert press(qtbot, window, Offer.TRY_RACE).verdict == "unsafe"
    assert "right by luck" in window.window.banner.sentence.text()
    assert offered(window) == [Offer.FORCE_RACE, Offer.WHY, Offer.FIX]


def test_a_lucky_race_can_be_forced(qtbot, window, do, own_kernel):
    # A CPU maps its own memory, where this kernel changes nothing.
    own_kernel("kernel void f(global float *y) { y[get_global_id(0)] *= 1; }")
    window.choices.set(locking="none", host_memory="mapped")
    assert do("run").verdict == "unsafe"
    assert press(qtbot, window, Offer.FORCE_RACE).forced
    assert "forced race" in window.window.banner.word.text()
    assert Offer.FORCE_RACE not in offered(window)


def test_a_fault_that_only_check_found_takes_the_calm_from_the_banner(window, do, own_kernel):
    own_kernel(KERNEL % "y[i] = x[i + 1];")
    window.choices.set(items=256, params={"x.length": "items"})
    run = do("run")
    do("check")
    banner = window.window.banner
    assert (run.verdict, banner.tone) == ("unchecked", "unsafe")
    assert window.catalogue.run is run and window.catalogue.faults[0].fault


def test_fix_shows_the_code_before_it_changes_anything(qtbot, window, do):
    window.choices.set(steps=40, locking="none", force_race=True)
    racy = do("run")
    assert press(qtbot, window, Offer.FIX) is racy
    host = window.code.host
    assert host.before.isVisible() and host.after.isVisible()
    for index, wait in enumerate(("clWaitForEvents", ".wait()")):
        qtbot.mouseClick(host.languages, LEFT, pos=host.languages.tabRect(index).center())
        qtbot.mouseClick(host.after.copy_button, LEFT)
        lines = QGuiApplication.clipboard().text().splitlines()
        assert any(wait in lines[number - 1] for number in host.after.listing.marked)
        assert wait not in host.before.text
        assert not host.after.listing.horizontalScrollBar().maximum()
    promised = host.after.text
    qtbot.mouseClick(host.apply_button, LEFT)
    window.wait()
    assert window.runs.current.verdict == "ok"
    assert (host.before.text, host.after.isHidden()) == (promised, True)


def test_a_nan_leads_to_its_line_with_one_click(qtbot, window, do, own_kernel):
    own_kernel(KERNEL % "y[i] = sqrt(40.5f - i);")
    do("run")
    inspection = press(qtbot, window, Offer.FIND_LINE).inspection
    assert (inspection.findings[0].lines, inspection.followed.trails[0].item) == ((4,), 41)
    assert window.inspecting.panel.lines.chosen.line == 4
