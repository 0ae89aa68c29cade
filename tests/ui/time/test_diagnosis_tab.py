import dataclasses

from PySide6.QtCore import Qt

from clviz.store.bundle import Bundle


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
