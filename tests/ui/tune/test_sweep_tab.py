import dataclasses
import io
import itertools
import json

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QApplication

from clviz.model.device import choose_device
from clviz.model.remedy import Remedy
from clviz.model.spec import OPTIONS, Spec
from clviz.model.units import duration
from clviz.store.bundle import Bundle
from clviz.store.exports import Request
from clviz.store.exports.report import write_report
from clviz.sweeps.axes import FIELDS, grid, read_values
from clviz.sweeps.series import series_of
from clviz.ui.shell.wording import DOES_NOT_BUILD
from clviz.ui.theme import THEME_NAMES, load_theme
from clviz.ui.tune.sweep.form import ANY_DEFINE, SweepForm, suggestions
from clviz.ui.tune.sweep.heat import SweepHeatMap, key_ticks
from clviz.ui.tune.sweep.lines import SweepLines, styles_of
from clviz.ui.tune.sweep.panel import VIEWS
from clviz.ui.tune.sweep.shares import SweepShares
from clviz.ui.tune.sweep.table import point_text
from tests.planning.test_fixed_size import write_fixed

LEFT = Qt.MouseButton.LeftButton


def click_point(qtbot, plot, index):
    plot.grab()  # the axes find their size in the first painting
    qtbot.wait(1)
    qtbot.mouseClick(plot.viewport(), LEFT, pos=plot.position_of(index).toPoint())


@pytest.mark.parametrize("kind", [SweepLines, SweepHeatMap, SweepShares])
def test_a_plot_stands_alone_and_its_points_can_be_clicked(qtbot, mixed, kind):
    plot = kind(
        mixed, where={"locking": "all", "work_group": 8}
    )  # two lines could lie on one another
    qtbot.addWidget(plot)
    plot.resize(700, 400)
    plot.show()
    assert (
        plot.empty_text is None
        and "(" in plot.axis_text("left")
        and "(" in plot.axis_text("bottom")
    )
    with qtbot.waitSignal(plot.picked) as signal:
        click_point(qtbot, plot, 6)
    assert signal.args == [6]
    plot.set_sweep(mixed.model_copy(update={"points": mixed.points[2:3]}))
    assert "above this device's limit" in plot.empty_text


def test_the_heat_map_never_colours_a_faulty_point(qtbot, mixed):
    plot = SweepHeatMap(mixed, rows="locking")
    qtbot.addWidget(plot)
    assert len(plot.cells) == 4
    assert {mixed.points[index].spec.locking for index in plot.values} == {"all"}
    assert mixed.points[plot.best].sound
    faulty = tuple(point for point in mixed.points if point.faulty)
    plot.set_sweep(mixed.model_copy(update={"points": faulty}))
    assert plot.best is None


def painted(plot, index):
    """The colour of a cell, clear of its text and its outline."""
    image = plot.grab().toImage()
    return image.pixelColor(plot.position_of(index).toPoint() + QPoint(0, 35)).name()


def test_the_heat_map_has_one_scale_and_names_its_best_truthfully(qtbot, mixed):
    plot = SweepHeatMap(mixed, where={"locking": "all"})
    qtbot.addWidget(plot)
    plot.resize(800, 500)
    plot.show()
    rates = {at: mixed.points[at].work / mixed.points[at].ms("wall") for at in plot.values}
    assert plot.best == max(rates, key=rates.get)
    assert plot.heading.startswith("★ Most item")
    assert "a second" in plot.colour_bar.label
    brightest = plot.theme.ramp[-1]
    assert painted(plot, plot.best) == brightest
    other_size = next(at for at in plot.outlined if at != plot.best)
    assert painted(plot, other_size) != brightest

    plot.by_column = True
    plot.refresh()
    assert painted(plot, other_size) == brightest
    assert plot.best is None
    assert "within each column" in plot.heading


def test_at_one_size_the_heat_maps_best_is_the_least_time(qtbot, mixed):
    plot = SweepHeatMap(mixed, along="work_group", rows="locking", where={"items": 256})
    qtbot.addWidget(plot)
    assert plot.values == {at: mixed.points[at].ms("wall") for at in plot.values}
    assert plot.best == min(plot.values, key=plot.values.get)
    assert plot.heading.startswith("★ Best unprofiled end-to-end time")
    plot.set_sweep(mixed.model_copy(update={"running": True}))
    assert plot.best is None


@pytest.mark.parametrize("kind", [SweepLines, SweepHeatMap, SweepShares])
def test_the_arrow_keys_reach_every_point_and_enter_picks_it(qtbot, mixed, kind):
    plot = kind(mixed)
    reached = set()
    qtbot.addWidget(plot)
    plot.pointed.connect(reached.add)
    for key in [Qt.Key.Key_Left] * 9 + (
        [Qt.Key.Key_Right] * 9 + [Qt.Key.Key_Left] * 9 + [Qt.Key.Key_Down]
    ) * 4:
        qtbot.keyClick(plot, key)
    assert reached == {
        index for index in range(len(mixed.points)) if plot.position_of(index) is not None
    }
    with qtbot.waitSignal(plot.picked) as signal:
        qtbot.keyClick(plot, Qt.Key.Key_Return)
    assert signal.args == [plot.selected]


def test_the_heat_maps_axes_end_with_its_cells(qtbot, mixed):
    points = tuple(
        point for point in mixed.points if (point.spec.locking, point.spec.items) != ("all", 256)
    )
    plot = SweepHeatMap(mixed.model_copy(update={"points": points}), where={"locking": "all"})
    qtbot.addWidget(plot)
    assert (plot.frame().x, plot.frame().y) == ((-0.5, 0.5), (-0.5, 2.5))


def test_the_colour_bar_names_both_ends_and_round_ratios_between():
    assert key_ticks((1, 3.6), 8) == [1, 1.2, 1.5, 2, 2.5, 3, 3.6]
    assert key_ticks((1, 30), 6) == [1, 2, 5, 10, 30]
    assert key_ticks((1, 30), 0.5) == [1, 30]


@pytest.mark.parametrize("theme", THEME_NAMES)
def test_the_first_lines_differ_in_lightness_or_along_blue_to_yellow(theme):
    """Those are the differences that someone who confuses red and green still sees."""
    rgb = np.array([QColor(hue).getRgbF()[:3] for hue in load_theme(theme).series[:4]])
    seen = rgb @ np.array([[0.3, 0.59, 0.11], [-0.5, -0.5, 1]]).T
    assert min(np.hypot(*(a - b)) for a, b in itertools.combinations(seen, 2)) > 0.2


def test_many_lines_on_two_devices_get_a_colour_for_each_case_and_dashes_for_one_device(mixed):
    other = [
        point.model_copy(update={"spec": point.spec.but(device="other")}) for point in mixed.points
    ]
    sweep = mixed.model_copy(
        update={"points": (*mixed.points, *other), "axes": ("device", *mixed.axes)}
    )
    styles, legend = styles_of(sweep, series_of(sweep, "items"), "items", load_theme("light"))
    assert (len(set(styles)), len({style.colour for style in styles}), len(legend)) == (12, 6, 8)


def test_a_sweep_draws_no_conclusion_while_it_runs(qtbot, mixed):
    plot = SweepLines(mixed, where={"work_group": 8})
    qtbot.addWidget(plot)
    assert "rossover" in plot.heading
    plot.set_sweep(mixed.model_copy(update={"running": True}))
    assert (plot.heading, len(plot.lines)) == ("", 2)


def test_sweep_from_the_form_then_open_a_point(window, qtbot, tmp_path, monkeypatch):
    window.choices.set_kernel("square")
    window.choices.set(device="cpu", repeats=3)
    window.wait()
    window.actions.trigger("sweep")
    panel = window.sweeping.panel
    assert "press Sweep" in panel.lines.empty_text
    for row in panel.form.rows[1:]:
        row.remove.click()
    qtbot.keyClicks(panel.form.rows[0].values, "256,,")
    assert not panel.form.start_button.isEnabled() and "empty place" in panel.form.summary.text()
    panel.form.rows[0].values.setText("256..4096x4")
    panel.form.add_row("host_memory", "pageable,mapped")
    qtbot.mouseClick(panel.form.start_button, LEFT)
    window.wait()
    assert [point.verdict for point in panel.sweep.points] == ["ok"] * 6
    assert "rossover" in panel.lines.heading
    assert not panel.form.isVisible()
    qtbot.mouseClick(panel.set_up, LEFT)
    assert panel.form.isVisible()
    panel.show_view("Heat map")
    click_point(qtbot, panel.heat_map, 3)
    window.wait()
    assert [run.key for run in window.runs.all] == [panel.sweep.points[3].run_key]
    assert (window.runs.current.plan.items, window.runs.current.plan.host_memory) == (
        1024,
        "mapped",
    )
    monkeypatch.setattr("clviz.ui.shell.dialogs.ask_for_path", lambda *_: tmp_path / "a.json")
    next(item for item in panel.more_menu.actions() if "T4" in item.text()).trigger()
    qtbot.waitUntil((tmp_path / "a.json").exists)
    assert len(json.loads((tmp_path / "a.json").read_text())["results"]) == 6
    window.sweeping.remove_shown()
    assert not window.document.sweeps and panel.sweep is None


def test_stop_keeps_the_points_so_far(window, qtbot):
    from clviz.sweeps.sampling import Sampling

    window.tabs.show_view("Sweep")
    sweeping = window.sweeping
    sweeping.start([Spec(kernel="square", items=n, repeats=10_000) for n in (256, 512)], Sampling())
    qtbot.waitUntil(
        lambda: bool(sweeping.panel.lines.lines) and len(sweeping.panel.sweep.points) == 2,
        timeout=60_000,
    )
    window.actions.trigger("stop")
    window.wait()
    (sweep,) = window.document.bundle().sweeps
    assert sweep.partial and not sweep.running and all(point.sound for point in sweep.points)


def test_a_search_is_drawn_and_its_best_is_used(window, qtbot, tmp_path):
    (tmp_path / "k.cl").write_text(
        "#ifndef BY\n#define BY 1\n#endif\n"
        "kernel void k(global float *y) { y[get_global_id(0)] = BY; }\n"
    )
    window.opening.open([tmp_path / "k.cl"])
    window.wait()
    window.choices.set(items=256, repeats=1)
    window.actions.trigger("sweep")
    panel = window.sweeping.panel
    form = panel.form
    for row in form.rows[1:]:
        row.remove.click()
    form.rows[0].set_axis("defines.", "BY=1,2,3")
    form.add_row("work_group", "16,32")
    form.where.setText("BY != 2")
    form.trials.setValue(3)
    assert form.summary.text() == "3 of at most 6 points"
    form.start_button.click()
    window.wait()
    sweep = panel.sweep
    assert len(sweep.points) == 3 and 2 not in sweep.values("defines.BY")
    plot = panel.stack.currentWidget()
    assert plot.title == "Best so far" and "measured again" in plot.heading
    assert plot.index_at(plot.position_of(1)) == 1
    report = io.BytesIO()
    write_report(report, Request(Bundle(sweeps=(sweep,))))
    best_time = duration(sweep.finalists[panel.best].ms(sweep.metric))
    assert f'"number">{best_time}<' in report.getvalue().decode()
    panel.use_button.click()
    best = sweep.points[panel.best].spec
    chosen = window.choices.spec()
    assert (chosen.defines, chosen.work_group, chosen.items) == (best.defines, best.work_group, 256)
    assert f"-D BY={best.defines['BY']}" in QApplication.clipboard().text()
    form.trials.setValue(4)
    window.sweeping.start_from_form(sweep)
    window.wait()
    assert (panel.sweep.key, len(panel.sweep.points)) == (sweep.key, 4)


def test_a_saved_sweep_opens_sorts_and_runs_a_point_again(window, qtbot, mixed):
    window.document.show_bundle(Bundle(sweeps=(mixed,)))
    panel = window.sweeping.panel
    assert panel.isVisible() and window.worker.idle
    for view in VIEWS:
        panel.show_view(view)
        assert not panel.grab().isNull()
    table = panel.table
    model = panel.table.points
    table.sortByColumn(model.headings.index("Wall"), Qt.SortOrder.DescendingOrder)
    times = [mixed.points[index].ms("wall") for index in model.order]
    assert times[:8] == sorted(times[:8], reverse=True) and not any(
        mixed.points[i].wall for i in model.order[8:]
    )
    panel.hold("locking", "all")
    assert model.rowCount() == 6
    for row in (5, 0, 0):
        qtbot.mouseClick(table.viewport(), LEFT, pos=table.visualRect(model.index(row, 0)).center())
        window.wait()
    (run,) = window.runs.all
    assert run.plan.items == mixed.points[model.order[0]].spec.items and run.verdict == "ok"


@pytest.mark.parametrize("agrees", [False, True])
def test_a_manifests_python_runs_only_once_agreed(window, moody, monkeypatch, agrees):
    from clviz.sweeps.sampling import Sampling

    asked = []

    def answer(parent, title, question, choices, details):
        asked.append(details)
        return choices[0] if agrees else None

    monkeypatch.setattr("clviz.ui.shell.runner.ask", answer)
    window.sweeping.start(
        [Spec(kernel=str(moody), items=n, repeats=1) for n in (64, 128)], Sampling()
    )
    window.wait()
    assert len(asked) == 1 and "def twice" in asked[0]
    verdicts = [
        point.verdict for sweep in window.document.sweeps.values() for point in sweep.points
    ]
    assert verdicts == (["ok", "ok"] if agrees else [])


def test_compare_follows_the_current_run_and_the_pinned_baseline(window, execute, moody):
    first, second, third = (
        execute(moody, allow_python=True, defines={"MOOD": mood, "TAG": f"<b>{mood}</b>"})
        for mood in (0, 6, 1)
    )
    panel = window.tabs.show_view("Compare")
    window.runs.put(first)
    assert panel.pair is None
    window.runs.put(second)
    window.runs.put(third)
    assert panel.pair == (second, third)
    window.runs.choose(first.key)
    window.actions.trigger("pin")
    window.runs.choose(third.key)
    window.wait()
    assert panel.pair == (first, third) and panel.pinned.isChecked()
    assert panel.chart.legend[-1].text == "✕ corrupt"
    assert panel.chart.times[0].after_ms == third.timing.program_ms
    assert "corrupt" in panel.cautions.text()
    assert "at item 5" in panel.changes.toPlainText()
    assert "<b>1</b>" in panel.causes.toPlainText()
    assert "MOOD (in Build)" in panel.causes.toPlainText()
    assert window.comparing.standing.text().endswith("but corrupt")
    window.runs.put(dataclasses.replace(first, name="renamed"))
    assert panel.pair[0].name == "renamed"
    window.runs.remove(first.key)
    assert panel.pair == (second, third) and not panel.pinned.isChecked()


def test_the_form_offers_every_axis_that_has_a_control(window):
    window.actions.trigger("sweep")
    offers = suggestions(window.choices, window.devices.all)
    with_controls = {axis for axis in FIELDS if OPTIONS[axis].section}
    assert with_controls - set(offers) == {"kernel_name"}  # the file has one kernel
    assert offers["stream"] == "off,serial,double"
    for axis, text in offers.items():
        if text and axis != ANY_DEFINE:
            assert grid(Spec(kernel="hh-step"), {axis: read_values(axis, text)})


def test_the_form_suggests_work_groups_that_the_launch_allows(window, tmp_path):
    source = tmp_path / "k.cl"
    source.write_text("kernel void k(global int *y) { y[get_global_id(0)] = 1; }")
    window.actions.trigger("sweep")
    form = window.window.findChild(SweepForm)
    row = form.add_row("work_group")
    window.opening.open([source])
    window.choices.set(items=1000, device="cpu")
    window.wait()
    assert row.values.placeholderText() == "8..256,auto"  # while the items vary too
    form.rows[0].remove.click()
    assert row.values.placeholderText() == "8,20,40,50,125,250,auto"


def test_a_fixed_work_group_is_offered_nowhere(window, tmp_path):
    source = tmp_path / "k.cl"
    source.write_text(
        "kernel __attribute__((reqd_work_group_size(8, 1, 1)))\n"
        "void k(global int *y) { y[get_global_id(0)] = 1; }"
    )
    window.wait()
    assert "work_group" in suggestions(window.choices, window.devices.all)
    box = window.window.controls.box("work_group")
    box.setFocus()
    window.opening.open([source])
    box.setFocus()
    window.wait()
    assert "work_group" not in suggestions(window.choices, window.devices.all)
    assert box.count() == 1


def test_every_work_group_row_goes_when_the_kernel_fixes_it(window):
    window.actions.trigger("sweep")
    window.wait()
    form = window.sweeping.panel.form
    form.add_row("work_group")
    form.add_row("work_group")
    window.choices.show_legal_work_groups([])
    assert "work_group" not in [row.axis for row in form.rows]


def test_the_form_suggests_no_device_that_cannot_build(window):
    cpu = choose_device(window.devices.all, "cpu")
    broken = cpu.model_copy(update={"fault": "build"})
    assert suggestions(window.choices, [broken, cpu, cpu])["device"] == "1,2"


def test_a_zoom_lasts_until_the_axes_mean_something_else(qtbot, mixed):
    plot = SweepLines(mixed)
    qtbot.addWidget(plot)
    plot.show()
    whole = plot.x_range
    qtbot.keyClick(plot, Qt.Key.Key_Plus)
    zoomed = plot.x_range
    plot.set_sweep(mixed)
    assert plot.x_range == zoomed != whole
    plot.throughput = True
    plot.refresh()
    assert plot.x_range == whole


def test_a_points_reason_names_controls(mixed):
    parts = ("Try ", Remedy(option="work_group", value=64), ".")
    reason = {"reason": "Try --work-group 64.", "reason_parts": parts}
    sweep = mixed.model_copy(update={"points": (mixed.points[2].model_copy(update=reason),)})
    assert point_text(sweep, 0, "wall").endswith("Try Work-group 64.")


@pytest.mark.parametrize("size", [(1366, 768), (960, 540)])
def test_a_form_of_many_rows_is_whole_and_leaves_the_picture_room(window, qtbot, mixed, size):
    window.window.resize(*size)
    window.document.show_bundle(Bundle(sweeps=(mixed,)))
    window.actions.trigger("sweep")
    panel = window.sweeping.panel
    form = panel.form
    for _ in range(5):
        qtbot.mouseClick(form.add_button, LEFT)

    def is_whole(widget):
        return widget.visibleRegion().boundingRect() == widget.rect()

    last = form.rows[-1]
    controls = (last, form.add_button, form.time, form.budget, form.start_button, panel.view)
    qtbot.waitUntil(lambda: all(map(is_whole, controls)))
    assert last.mapTo(form, last.rect().bottomLeft()).y() < form.add_button.y()
    assert window.window.size().toTuple() == size
    assert panel.timed.shown_text() == panel.timed.currentText()
    qtbot.mouseClick(panel.set_up, LEFT)
    qtbot.waitUntil(lambda: panel.lines.height() > 0.7 * panel.height())


def test_a_launch_of_fixed_size_is_tuned_by_its_work_group_and_typed_defines(window, tmp_path):
    window.actions.trigger("sweep")
    form = window.sweeping.panel.form
    window.opening.open([write_fixed(tmp_path)])
    window.wait()
    window.choices.set(build_options="-D SKIP=1 -DTILE=16")
    window.readiness.review()
    window.wait()
    axes = form.axes()
    assert list(axes) == ["work_group", "defines.SKIP", "defines.TILE"]
    assert [*map(int, axes["defines.TILE"])] == [8, 16, 32]
    assert form.rows[0].setting.findData("items") < 0


def test_an_undefined_macro_is_met_with_the_control_that_defines_it(window, tmp_path):
    manifest = write_fixed(tmp_path)
    source = manifest.with_suffix(".cl")
    source.write_text(source.read_text().replace("= 1", "= SKIP"))
    window.opening.open([manifest])
    window.wait()
    window.actions.trigger("run")
    window.wait()
    advice = "If SKIP is a macro, define it with -D SKIP=VALUE in Options (under More > Build)."
    assert window.window.banner.sentence.text() == f"{DOES_NOT_BUILD} {advice}"
    assert window.source.problems.item(0).text().endswith(advice)
