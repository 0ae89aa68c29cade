"""One list of what a run and Check found, each entry with its evidence."""

import json

from PySide6.QtCore import Qt, QUrl

from clviz.model.finding import Finding

LEFT = Qt.MouseButton.LeftButton
OVERRUN = """kernel void f(global const float *x, global float *y)
{
    int i = get_global_id(0);
    y[i] = x[i];
    y[get_global_size(0) + i] = 1;
}
"""


def codes(window):
    return [row.code for row in window.problems.panel.rows if row.problem and row.tone]


def title(window):
    return window.tabs.bar.tabText(2)


def click_row(qtbot, window, code):
    panel = window.problems.panel
    item = panel.entries.item([row.code for row in panel.rows].index(code))
    qtbot.mouseClick(
        panel.entries.viewport(), LEFT, pos=panel.entries.visualItemRect(item).center()
    )


def marked_lines(window):
    return sorted(mark.cursor.blockNumber() + 1 for mark in window.source.editor.gutter.marks)


def test_check_shows_a_race_in_the_list_the_plot_the_table_and_the_editor(window, qtbot):
    window.choices.set_kernel("barrier-bad")
    window.wait()
    panel = window.tabs.show_view("problems")
    qtbot.mouseClick(panel.check_button, LEFT)
    window.wait()
    evidence = panel.evidence
    pictures = evidence.pictures
    assert (title(window), codes(window)) == ("Problems (1)", ["data-race"])
    assert "barrier(" in evidence.words.toPlainText()
    assert pictures.samples.isVisible() and pictures.selection.marked
    assert pictures.selection.per_group == 256
    assert "Check of barrier-bad" in window.window.banner.sentence.text()
    assert "Oclgrind" not in evidence.words.toPlainText()
    qtbot.mouseClick(evidence.more_button, LEFT)
    assert "Oclgrind" in evidence.words.toPlainText()

    evidence.words.anchorClicked.emit(QUrl("#1"))
    assert window.tabs.current_name == "source"
    assert marked_lines(window) == [7, 11]
    assert window.source.editor.textCursor().blockNumber() + 1 == 11

    probes = window.tabs.show_view("check")
    table = probes.table
    simulator = table.item(table.rowCount() - 1, table.columnCount() - 2)
    qtbot.mouseClick(table.viewport(), LEFT, pos=table.visualItemRect(simulator).center())
    assert "Simulated" in probes.details.toPlainText()

    window.choices.set_kernel("barrier-fixed")
    window.wait()
    assert (title(window), panel.rows, marked_lines(window)) == ("Problems", [], [])
    assert probes.check_button.isVisible()


def test_stop_brings_the_invitation_back(window):
    window.actions.trigger("check")
    panel = window.problems.panel
    assert not panel.check_button.isEnabled() and "Checking" in panel.check_summary.text()
    window.worker.stop()
    window.wait()
    assert panel.check_button.isEnabled() and "Not tested" in panel.check_summary.text()
    assert window.catalogue.report is None


def test_a_fault_that_both_found_appears_once_and_stays_with_its_source(window, do, own_kernel):
    own_kernel(OVERRUN)
    window.choices.set(items=256, params={"y.length": "items"})
    faulty = do("run")
    assert codes(window) == ["out-of-bounds"] and not window.catalogue.problems[0].places
    do("check")
    (problem,) = window.catalogue.faults
    assert problem.where == "line 5 · this run and Check"

    window.source.editor.replace_text(OVERRUN.replace("get_global_size(0) + ", ""))
    do("run")
    assert (codes(window), window.catalogue.report, marked_lines(window)) == ([], None, [])

    window.runs.choose(faulty.key)
    window.wait()
    assert window.catalogue.faults[0].fault is problem.fault
    assert (window.source.editor.text(), marked_lines(window)) == (OVERRUN, [5])
    assert window.source.editor.isReadOnly()


def test_a_check_of_another_kernel_is_never_mixed_with_the_selected_run(window, do):
    window.choices.set(steps=40, locking="none", force_race=True)
    racy = do("run")
    of_the_run = codes(window)
    window.choices.set_kernel("race-bad")
    window.choices.set(locking=None)
    do("check")
    assert codes(window) == ["data-race"] and window.problems.panel.subject.isVisible()
    assert "race-bad" in window.window.banner.sentence.text()

    window.tabs.show_view("output")
    assert "race-bad" not in window.window.banner.sentence.text()
    do("use-settings")
    assert (window.runs.current, codes(window), window.catalogue.report) == (racy, of_the_run, None)


def test_a_host_race_that_check_was_asked_about_is_not_laid_on_a_safe_run(window, do):
    window.choices.set(kernel="square", items=256, locking="none")
    racy = do("run")
    do("check")
    assert codes(window).count("read-before-complete") == 1
    window.choices.set(locking="all")
    do("run")
    assert window.catalogue.report and codes(window) == []
    window.runs.choose(racy.key)
    assert codes(window)[0] == "read-before-complete"


def test_a_race_comes_before_its_damage_and_a_click_moves_its_timeline(window, qtbot, do):
    window.choices.set(steps=400, locking="none", force_race=True)
    racy = do("run")
    assert codes(window) == ["read-before-complete", "stale", "unwritten"]
    assert title(window) == "Problems (3)"
    do("why")
    panel = window.problems.panel
    pictures = panel.evidence.pictures
    assert pictures.samples.isVisible() and pictures.timeline.isVisible()

    state = {"entry": "read-before-complete", "sample": ["Vout", 5, 200]}
    panel.restore_view_state(state)
    assert json.loads(json.dumps(panel.view_state())) == state
    plot = pictures.samples.plot
    qtbot.mouseClick(plot.viewport(), LEFT, pos=plot.frame().rect.center().toPoint())
    step = panel.evidence.sample.step
    assert racy.events.rows["round"][pictures.timeline.handover.look_row] == step
    assert f"At step {step}" in panel.evidence.words.toPlainText()

    click_row(qtbot, window, "stale")
    assert not pictures.timeline.isVisible()
    qtbot.mouseClick(panel.evidence.samples_button, LEFT)
    assert (window.tabs.current_name, window.outputs.selection.cursor.step) == ("traces", 1)


def test_a_sound_run_says_what_was_and_was_not_tested_and_what_it_printed(
    window, qtbot, do, own_kernel
):
    own_kernel('kernel void f(global float *y) { y[get_global_id(0)] = 1; printf("<b>hi\\n"); }')
    window.choices.set(items=4)
    do("run")
    do("why")
    panel = window.problems.panel
    assert panel.rows[0].title == "No problem found" and "Not tested" in panel.check_summary.text()
    assert "needs something to compare with" in panel.evidence.words.toPlainText()
    click_row(qtbot, window, "printed")
    assert "<b>hi" in panel.evidence.pictures.listing.toPlainText()


def test_a_line_is_shown_only_where_its_text_is_to_hand(window, safe):
    finding = Finding(kind="leak", severity="unsafe", message="<i>Lost", file="host.c", lines=(12,))
    window.runs.put(safe.but(findings=(finding,), verdict="unsafe"))
    panel = window.tabs.show_view("problems")
    assert (panel.rows[0].title, panel.rows[0].where) == ("Leak", "host.c:12")
    assert panel.evidence.words.toPlainText() == "<i>Lost"
    assert not panel.evidence.line_button.isVisible()
