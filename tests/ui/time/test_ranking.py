import dataclasses
import math

import pytest
from PySide6.QtCore import Qt

from clviz.analysis.diagnosis import diagnose
from clviz.analysis.diagnosis.advice import Change, TriedChange
from clviz.model.paths import bundled
from clviz.store.bundle import Bundle
from clviz.store.run_file import load_bundle
from clviz.ui.time.diagnosis.ranking import Ranking, TrialCard
from clviz.ui.time.diagnosis.shown import ShownDiagnosis
from clviz.ui.time.roofline import RooflinePlot
from clviz.ui.time.workspace import TimePage


def test_try_it_runs_the_change_and_shows_predicted_beside_measured(window, qtbot):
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
    assert panel.ranking.came_from.heading.text().startswith("Tried locking events")
    trial = window.diagnosing.shown.came_from
    assert panel.ranking.came_from.times_ms == {
        "before": trial.before_ms,
        "predicted": trial.change.predicted_ms,
        "measured": trial.measured_ms,
    }
    window.runs.choose(before.key)
    assert "Try again" in [button.text() for _, button in panel.ranking.buttons]
    assert any(row.trial for row in panel.ranking.rows)

    panel.turn_to(TimePage.ROOFLINE)
    assert "Measure limits" in panel.limits.roofline.empty_text
    qtbot.mouseClick(panel.measure_button, Qt.MouseButton.LeftButton)
    window.wait()
    assert all(run.limits for run in window.runs.all)
    assert window.runs.current.key == before.key
    assert [run.key for run, _ in panel.limits.roofline.placed] == [after.key, before.key]
    assert panel.limits.table.tree.topLevelItemCount() > 10
    window.window.use_theme("dark")
    assert panel.limits.roofline.theme.dark


def test_a_run_from_another_machine_is_diagnosed_but_cannot_be_tried(window, bottleneck):
    run = bottleneck("round_trips", steps=50)
    elsewhere = run.plan.device.model_copy(update={"key": "elsewhere"})
    run = dataclasses.replace(
        run, plan=run.plan.model_copy(update={"device": elsewhere}), name="<b>mine</b>"
    )
    window.document.show_bundle(Bundle(runs=(run,)))
    panel = window.tabs.show_view("Diagnosis")
    assert len(panel.limits.roofline.placed) == 1
    assert panel.ranking.buttons
    assert not any(button.isEnabled() for _, button in panel.ranking.buttons)
    assert "not on this machine" in panel.measure_button.toolTip()
    window.runs.remove(run.key)
    assert not panel.limits.roofline.placed


def test_each_limit_has_a_bar_and_a_sentence_and_its_reasons_on_request(qtbot, bottleneck):
    run = bottleneck("round_trips", steps=50)
    ranking = Ranking()
    qtbot.addWidget(ranking)
    ranking.resize(600, 400)
    ranking.show()
    shown = ShownDiagnosis(run, diagnose(run), run.plan.device, device_here=True)
    ranking.show_state(shown)
    shares = [sum(share for _, share in row.bar.parts) for row in ranking.rows]
    assert shares == pytest.approx([each.cost_ms / each.wall_ms for each in shown.diagnosis.advice])
    qtbot.waitUntil(lambda: len({(row.bar.x(), row.bar.width()) for row in ranking.rows}) == 1)
    assert not any(". " in row.sentence.text() for row in ranking.rows)
    top = ranking.rows[0]
    assert not top.reasoning.isVisible()
    qtbot.mouseClick(top.why_button, Qt.MouseButton.LeftButton)
    assert top.reasoning.isVisible()
    assert top.reasoning.text().startswith("Costs ")
    change = Change(label="events", choices={"locking": "events"}, predicted_ms=1)
    assert "Locking events" in shown.try_tip(change)
    assert "--" not in shown.try_tip(change)


def test_a_tried_change_with_a_wrong_output_claims_no_gain(qtbot):
    change = Change(label="no locking", choices={"locking": "none"}, predicted_ms=1)
    card = TrialCard(
        TriedChange(
            change=change, before_ms=4, measured_ms=2, verdict="corrupt", within_noise=False
        )
    )
    qtbot.addWidget(card)
    assert card.heading.text() == "Tried no locking: ✕ corrupt, so it does not count"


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
