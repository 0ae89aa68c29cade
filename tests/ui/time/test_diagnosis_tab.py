import dataclasses
import math

from PySide6.QtCore import Qt

from clviz.analysis.diagnosis import diagnose
from clviz.analysis.diagnosis.advice import Change
from clviz.model.paths import bundled
from clviz.store.bundle import Bundle
from clviz.store.run_file import load_bundle
from clviz.ui.time.diagnosis.strip import DiagnosisStrip, ShownDiagnosis
from clviz.ui.time.roofline import RooflinePlot


def test_try_it_runs_the_change_and_shows_predicted_beside_measured(window, qtbot):
    feature = window.diagnosing
    assert not feature.strip.isVisible()
    window.choices.set(device="cpu", steps=100)
    window.actions.trigger("run")
    window.wait()
    before = window.runs.current
    panel = window.tabs.show_view("Diagnosis")
    assert before.limits is None  # a run never waits for a measurement
    button = next(button for change, button in panel.ranking.buttons if "locking" in change.choices)
    qtbot.mouseClick(button, Qt.MouseButton.LeftButton)
    window.wait()
    after = window.runs.current
    assert (after.plan.locking, window.choices.shown("locking")) == ("events", "events")
    assert window.runs.ticked == [before, after]
    assert feature.strip.detail.text().startswith("Predicted")
    assert "measured" in feature.strip.detail.text()
    for line in (feature.strip.heading, feature.strip.detail):
        qtbot.waitUntil(lambda line=line: line.height() >= line.heightForWidth(line.width()))
    window.runs.choose(before.key)
    assert "Try it again" in [button.text() for _, button in panel.ranking.buttons]

    assert "Measure limits" in panel.roofline.empty_text
    qtbot.mouseClick(panel.measure_button, Qt.MouseButton.LeftButton)
    window.wait()
    assert all(run.limits for run in window.runs.all)
    assert window.runs.current.key == before.key
    assert [run.key for run, _ in panel.roofline.placed] == [after.key, before.key]
    assert panel.limits.tree.topLevelItemCount() > 10
    window.window.use_theme("dark")
    assert panel.roofline.theme.dark


def test_a_run_from_another_machine_is_diagnosed_but_cannot_be_tried(window, bottleneck):
    run = bottleneck("round_trips", steps=50)
    elsewhere = run.plan.device.model_copy(update={"key": "elsewhere"})
    run = dataclasses.replace(
        run, plan=run.plan.model_copy(update={"device": elsewhere}), name="<b>mine</b>"
    )
    window.document.show_bundle(Bundle(runs=(run,)))
    panel = window.tabs.show_view("Diagnosis")
    assert len(panel.roofline.placed) == 1
    assert panel.ranking.buttons
    assert not any(button.isEnabled() for _, button in panel.ranking.buttons)
    assert "not on this machine" in panel.measure_button.toolTip()
    window.runs.remove(run.key)
    assert not panel.roofline.placed


def test_try_it_names_controls_and_the_strip_gives_the_cost(qtbot, bottleneck):
    run = bottleneck("round_trips", steps=50)
    diagnosis = diagnose(run)
    strip = DiagnosisStrip()
    qtbot.addWidget(strip)
    shown = ShownDiagnosis(run, diagnosis, run.plan.device, device_here=True)
    strip.show_state(shown)
    assert strip.detail.text().startswith(diagnosis.advice[0].cost_text)
    change = Change(label="events", choices={"locking": "events"}, predicted_ms=1)
    assert "Locking events" in shown.try_tip(change)
    assert "--" not in shown.try_tip(change)


def test_a_run_on_the_roofline_has_a_tip_and_can_be_clicked(qtbot):
    run = load_bundle(bundled("resources") / "examples" / "cpu-and-gpu.clviz").runs[0]
    plot = RooflinePlot()
    qtbot.addWidget(plot)
    plot.show_runs(run.limits, run)
    plot.show()
    placement = plot.placed[0][1]
    at = plot.frame().point(
        math.log10(placement.flops_per_byte), math.log10(placement.flops_per_s / 1e9)
    )
    assert run.settings in plot.tip_at(at)
    with qtbot.waitSignal(plot.run_chosen) as chosen:
        qtbot.mouseClick(plot.viewport(), Qt.MouseButton.LeftButton, pos=at.toPoint())
    assert chosen.args == [run.key]
