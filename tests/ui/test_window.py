import subprocess
import sys

import psutil
import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent

from clviz.model.device import choose_device, others_at_hand
from clviz.model.paths import config_dir
from clviz.ui.shell import runner
from clviz.ui.shell.settings import Settings
from clviz.ui.workbench import Workbench

LEFT = Qt.MouseButton.LeftButton
SCALE = """kernel void f(global const float *x, global float *y, int n)
{
    int i = get_global_id(0);
    if (i < n) y[i] = %s;
}
"""


def type_into(qtbot, field, text):
    field.selectAll()
    qtbot.keyClicks(field, text)


def press_run(qtbot, window):
    qtbot.mouseClick(window.window.controls.run_button, LEFT)
    window.wait()
    return window.runs.current


def test_the_first_click_shows_a_live_and_checked_example(qtbot, window):
    seen = []
    window.runs.current_changed.connect(lambda run: seen.append(run.steps_done))
    run = press_run(qtbot, window)
    assert (run.verdict, run.records["Vout"].shape) == ("ok", (13000, 302))
    assert len(set(seen)) > 2
    assert seen == sorted(seen)
    assert "OK" in window.window.banner.word.text()
    assert window.window.minimumSizeHint().width() <= 1366
    assert window.window.minimumSizeHint().height() <= 700


def test_from_corruption_to_its_cause_and_its_fix(qtbot, window):
    banner = window.window.banner
    window.choices.set(steps=400, locking="none", force_race=True)
    racy = press_run(qtbot, window)
    assert "CORRUPT (forced race)" in banner.word.text()
    assert "1 step stale" in banner.sentence.text()
    window.outputs.go_to("Vout", 301, 150)
    window.actions.trigger("next-bad")
    qtbot.mouseClick(banner.why_button, LEFT)
    evidence = window.problems.panel.evidence
    timeline = evidence.pictures.timeline
    assert timeline.isVisible() and racy.events.rows["round"][timeline.handover.look_row] == 151
    assert "At step 151" in evidence.words.toPlainText()
    qtbot.mouseClick(banner.fix_button, LEFT)
    qtbot.mouseClick(window.code.host.apply_button, LEFT)
    window.wait()
    fixed = window.runs.current
    assert (fixed.verdict, fixed.plan.locking, window.tabs.current_name) == (
        "ok",
        "events",
        "side-by-side",
    )
    assert window.runs.ticked == [racy, fixed]
    assert "than the" in banner.detail.text()


@pytest.mark.parametrize(
    ("text", "words"), [("0", "Items cannot be 0"), ("1e12", "items or fewer"), ("many", "'many'")]
)
def test_bad_input_is_explained_and_earlier_runs_remain(qtbot, window, text, words):
    window.choices.set(steps=20)
    first = press_run(qtbot, window)
    type_into(qtbot, window.window.controls.fields["items"], text)
    press_run(qtbot, window)
    assert words in window.window.banner.sentence.text()
    assert words in window.window.controls.problem.text()
    assert window.runs.all == [first]


def test_stop_keeps_a_partial_run_and_closing_leaves_no_process(qtbot, window):
    window.choices.set(steps=300_000, items=8, reference="off")
    for _ in range(2):
        qtbot.mouseClick(window.window.controls.run_button, LEFT)
        qtbot.waitUntil(
            lambda: bool((run := window.runs.current) and run.running and run.steps_done),
            timeout=30_000,
        )
        if len(window.runs.all) == 1:
            qtbot.mouseClick(window.window.controls.stop_button, LEFT)
            window.wait()
            assert "partial" in window.window.banner.word.text()
            assert 0 < len(window.runs.current.records["Vout"]) < 300_000
    child = window.worker.engine.pid
    window.shut_down()
    assert not psutil.pid_exists(child)


def test_a_changed_setting_can_run_by_itself(qtbot, window):
    window.choices.set(steps=20)
    window.actions.trigger("auto-run")
    type_into(qtbot, window.window.controls.fields["items"], "77\r")
    qtbot.waitUntil(
        lambda: bool(window.runs.current and not window.runs.current.running), timeout=30_000
    )
    assert window.runs.current.plan.items == 77


def test_work_groups_and_details_come_from_the_device(window):
    box = window.window.controls.box("work_group")
    device = window.devices.all[0]
    assert box.itemText(0) == "auto"
    assert 1 < int(box.itemText(box.count() - 1)) <= device.max_work_group
    window.window.controls.inspect_button.click()
    from clviz.ui.shell.dialogs import DeviceInspector

    assert window.window.findChild(DeviceInspector).table.item(0, 1).text() == device.name


def test_choices_and_theme_are_remembered(qtbot, window):
    window.choices.set(kernel="hh-loop", items=55, locking="events")
    window.actions.trigger("dark")
    window.shut_down()
    again = Workbench()
    again.shut_down()
    qtbot.addWidget(again.window)
    assert (
        again.choices.spec().items,
        again.choices.spec().locking,
        again.settings.get("theme", ""),
    ) == (
        55,
        "events",
        "dark",
    )


@pytest.mark.parametrize(
    "text",
    [b"\xff\x00[[[", b'[General]\nchoices="{\\"kernel\\": 5}"\nlayout="\\"zz\\""\nrecent=7\n'],
)
def test_corrupt_settings_mean_defaults(qtbot, text):
    config_dir().mkdir(parents=True)
    (config_dir() / "settings.ini").write_bytes(text)
    bench = Workbench(Settings())
    bench.shut_down()
    qtbot.addWidget(bench.window)
    assert bench.choices.spec().kernel == "hh-step"


def test_a_dropped_kernel_runs_is_edited_and_gets_a_manifest(qtbot, window, tmp_path):
    path = tmp_path / "my kérnel.cl"
    path.write_text(SCALE % "2 * x[i]")
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(path))])
    window.window.dropEvent(
        QDropEvent(QPointF(), Qt.DropAction.CopyAction, data, LEFT, Qt.KeyboardModifier.NoModifier)
    )
    window.wait()
    assert window.runs.current.program.guessed

    launch = window.tabs.show_view("Launch")
    type_into(qtbot, launch.editors["x.init"], "3\r")
    assert (press_run(qtbot, window).records["y"] == 6).all()
    qtbot.mouseClick(launch.save_button, LEFT)
    window.wait()
    assert path.with_suffix(".toml").exists()

    def rewrite(expression):
        window.source.editor.selectAll()
        window.source.editor.insertPlainText(SCALE % expression)
        window.actions.trigger("run")
        window.wait()

    rewrite("oops")
    assert window.tabs.current_name == "source"
    assert "kérnel.cl:4" in window.source.problems.item(0).text()
    rewrite("x[i] * x[i]")
    assert (window.runs.current.records["y"] == 9).all()
    assert len(window.runs.all) == 3
    assert "x[i] * x[i]" in path.read_text()


def test_a_file_with_several_kernels_offers_them(qtbot, window, tmp_path):
    (tmp_path / "two.cl").write_text(SCALE % "1" + (SCALE % "2").replace("void f", "void g"))
    window.opening.open([tmp_path / "two.cl"])
    window.wait()
    box = window.window.controls.box("kernel_name")
    assert [box.itemText(index) for index in range(box.count())] == ["f", "g"]
    box.activated.emit(1)
    assert (press_run(qtbot, window).records["y"] == 2).all()


def test_python_runs_only_after_agreeing(qtbot, window, tmp_path, monkeypatch):
    (tmp_path / "k.cl").write_text(SCALE % "2 * x[i]")
    (tmp_path / "ref.py").write_text(
        f"open({str(tmp_path / 'ran')!r}, 'w').close()\ndef twice(x): return 2 * x\n"
    )
    (tmp_path / "k.toml").write_text(
        'source = "k.cl"\n[args]\nx = { role = "input" }\ny = { role = "output" }\n'
        'n = { role = "scalar", type = "int", value = "items" }\n[[launches]]\nkernel = "f"\n'
        '[reference]\npython = "ref.py:twice"\n'
    )
    answers = iter([None, runner.WITHOUT, runner.AGREE])
    monkeypatch.setattr(runner, "ask", lambda *_: next(answers))
    window.opening.open([tmp_path / "k.cl"])
    assert press_run(qtbot, window) is None
    assert press_run(qtbot, window).verdict == "unchecked"
    assert not (tmp_path / "ran").exists()
    assert press_run(qtbot, window).verdict == "ok"
    assert press_run(qtbot, window).verdict == "ok"  # not asked again


def test_two_devices_side_by_side(qtbot, monkeypatch, request):
    monkeypatch.setenv("POCL_DEVICES", "pthread basic")
    window = request.getfixturevalue("window")
    window.choices.set(steps=100)
    window.actions.trigger("two-devices")
    window.wait()
    a, b = window.runs.ticked
    assert a.plan.device.key != b.plan.device.key
    assert (a.verdict, b.verdict, window.tabs.current_name) == ("ok", "ok", "side-by-side")


def test_a_device_that_cannot_build_is_not_the_second_of_two(window):
    cpu = choose_device(window.devices.all, "cpu")
    window.devices.all = [cpu, cpu.model_copy(update={"key": "other", "fault": "build"})]
    window.actions.trigger("two-devices")
    window.wait()
    assert not window.runs.all
    assert "only working device" in window.window.banner.sentence.text()


def test_a_default_work_group_that_was_lowered_is_shown_as_it_will_run(qtbot, monkeypatch, request):
    monkeypatch.setenv("POCL_MAX_WORK_GROUP_SIZE", "32")
    window = request.getfixturevalue("window")
    window.choices.set(device="cpu", steps=20)
    window.wait()
    assert window.window.controls.box("work_group").currentText() == "32"
    assert press_run(qtbot, window).plan.spec.work_group == 32


def test_the_worse_of_two_devices_has_the_banner(qtbot, monkeypatch, request, tmp_path):
    monkeypatch.setenv("POCL_DEVICES", "pthread basic")
    window = request.getfixturevalue("window")
    if any(device.kind == "gpu" for device in window.devices.all):
        pytest.skip("with a GPU here, the two devices would not be the two CPUs")
    first = choose_device(window.devices.all, None)
    second = others_at_hand(window.devices.all, first)[0]
    assert first.compute_units != second.compute_units
    source = tmp_path / "units.cl"
    source.write_text(
        "kernel void units(global int *y, int cores) { y[get_global_id(0)] = cores; }"
    )
    (tmp_path / "y.csv").write_text(f"{second.compute_units}\n" * 64)
    window.opening.open([source])
    window.choices.set(
        items=64, params={"cores": "compute_units", "y.expected": str(tmp_path / "y.csv")}
    )
    window.actions.trigger("two-devices")
    window.wait()
    assert [run.verdict for run in window.runs.ticked] == ["corrupt", "ok"]
    assert "CORRUPT" in window.window.banner.word.text()
    assert f"ok on {second.label}" in window.window.banner.detail.text()


def test_an_error_or_another_kernels_verdict_does_not_linger(qtbot, window):
    banner = window.window.banner
    window.choices.set(steps=20, repeats="-3")
    press_run(qtbot, window)
    assert banner.has_error
    window.choices.set(repeats=None)
    assert not banner.has_error
    press_run(qtbot, window)
    window.choices.set_kernel("square")
    assert (banner.word.text(), banner.sentence.text().split()[0]) == ("SELECTED RUN", "hh-step")
    assert window.runs.ticked == window.runs.all
    square = press_run(qtbot, window)
    assert window.runs.ticked == [square]
    window.choices.set_kernel("hh-step")
    assert window.choices.spec().steps == 20


def test_a_check_report_goes_when_the_source_changes(qtbot, window, tmp_path):
    (tmp_path / "k.cl").write_text(SCALE % "y[i] * 0 + x[i]")
    window.opening.open([tmp_path / "k.cl"])
    window.wait()
    window.actions.trigger("check")
    window.wait()
    assert window.catalogue.report
    window.source.editor.selectAll()
    window.source.editor.insertPlainText(SCALE % "x[i]")
    press_run(qtbot, window)
    assert window.catalogue.report is None


def test_the_timing_panels_appear_with_the_first_run_and_go_with_the_last(qtbot, window):
    time = window.tabs.show_view("time")
    assert not time.bars.isVisible()
    window.window.use_theme("dark")
    window.choices.set(steps=20)
    run = press_run(qtbot, window)
    assert window.timing.breakdown.bars.isVisible()
    assert (window.timing.timeline.plot.run, window.timing.timeline.plot.theme.name) == (
        run,
        "dark",
    )
    window.actions.trigger("remove-run")
    assert not time.bars.isVisible()


def test_the_window_opens_without_what_only_later_work_needs():
    code = (
        "import os, sys; from clviz.ui import app, workbench; "
        "from clviz.ui.shell import settings; app.application('light'); "
        "bench = workbench.Workbench(settings.Settings(remember=False)); "
        "print(*sys.modules, flush=True); os._exit(0)"
    )
    loaded = set(
        subprocess.run(
            [sys.executable, "-c", code], capture_output=True, text=True, check=True
        ).stdout.split()
    )
    assert "clviz.ui.tune.sweep.sweeping" in loaded
    later = {
        "PIL",
        "tifffile",
        "soundfile",
        "psutil",
        "pygments",
        "jinja2",
        "typer",
        "pydantic.plugin._loader",
    }
    later |= {
        "clviz.planning.planner",
        "clviz.reader.load",
        "clviz.sweeps.result",
        "clviz.ui.time.timeline.panel",
    }
    assert loaded & later == set()
