"""The form follows the table of options, and the window's sentences name its controls."""

import subprocess
import sys

import pytest
from PySide6.QtWidgets import QCheckBox, QComboBox

from clviz.model.errors import BuildError, InputError
from clviz.model.finding import Finding
from clviz.model.remedy import OTHER_OPTIONS, Remedy
from clviz.model.spec import OPTIONS, Spec
from clviz.reader.load import load_program
from clviz.ui.shell.choices import Choices, typed_values
from clviz.ui.shell.controls import ControlsPanel
from clviz.ui.shell.wording import SECTION_TITLES, as_control, fix_of, listed_message

# Run in a process of its own, because it changes Spec.
WITH_NEW_OPTIONS = """
from typing import Annotated
from clviz.model import spec
from clviz.model.options import Choice, Option

class Wider(spec.Spec):
    trials: Annotated[int, Option(label="Trials", help="", kind="count")] = 3
    ratio: Annotated[float, Option(label="Ratio", help="", kind="number", section="main")] = 0.5
    tidy: Annotated[bool, Option(label="Tidy", help="", kind="switch")] = True
    model: Annotated[
        str, Option(label="Model", help="", kind="choice", choices=(Choice("amd", "AMD", ""),))
    ] = "cpu"
    prepend: Annotated[tuple[str, ...], Option(label="Prepend", help="", kind="paths")] = ()
    hints: Annotated[spec.Table, Option(label="Hints", help="", kind="table")] = {}

spec.Spec = Wider
spec.OPTIONS.update({name: spec._named(name, f) for name, f in Wider.model_fields.items()})

from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication
from clviz.ui.shell.choices import Choices, typed_values
from clviz.ui.shell.controls import ControlsPanel

app = QApplication([])
choices = Choices()
panel = ControlsPanel(choices)
for name, text in dict(trials="1e3", ratio="0.25", prepend="a 'b c'", hints="x=2").items():
    panel.fields[name].selectAll()
    QTest.keyClicks(panel.fields[name], text)
    panel.commit_typing()
panel.fields["tidy"].click()
panel.fields["model"].activated.emit(0)
typed = choices.spec()
assert typed == Wider(
    kernel="hh-step", trials=1000, ratio=0.25, tidy=False, model="amd", prepend=("a", "b c"),
    hints={"x": 2},
), typed
other = Choices()
other.load(typed_values(typed))
assert other.spec() == typed
"""


@pytest.fixture
def panel(qtbot):
    made = ControlsPanel(Choices())
    for widget in (
        made,
        made.aside_note,
        made.absent_note,
        made.capture_note,
    ):  # the window places the notes
        qtbot.addWidget(widget)
    return made


def test_every_option_with_a_section_has_its_control_there(panel):
    folds = {fold.title: fold for fold in panel.folds}
    for name, option in OPTIONS.items():
        if option.section in (None, "parameters"):  # parameters get a field each, by their kernel
            assert name not in panel.fields
            continue
        field = panel.fields[name]
        holder = next(
            (title for title, fold in reversed(folds.items()) if fold.isAncestorOf(field)), None
        )
        assert holder == SECTION_TITLES.get(option.section)
        assert field.accessibleName() == option.label
        assert field.toolTip()
        assert isinstance(field, QCheckBox) == (option.kind == "switch")
        if option.choices:
            assert isinstance(field, QComboBox)
            assert field.count() == len(option.choices)
    assert [name for name in OPTIONS if OPTIONS[name].section == "parameters"] == ["params"]


def test_a_new_option_of_any_kind_gets_a_working_control():
    done = subprocess.run([sys.executable, "-c", WITH_NEW_OPTIONS], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_build_options_are_stored_as_the_first_release_stored_them():
    stored = {"kernel": "square", "build": "-DTILE=4 -Iinc -cl-mad-enable"}
    choices = Choices()
    choices.restore(stored)
    assert choices.spec() == Spec(
        kernel="square",
        defines={"TILE": "4"},
        include_dirs=("inc",),
        build_options=("-cl-mad-enable",),
    )
    choices.load(typed_values(choices.spec()))
    assert choices.stored() == stored


@pytest.mark.parametrize(
    ("remedy", "words"),
    [
        (Remedy(option="items", value=64), "Items 64"),
        (Remedy(option="record_mib", value=512), "Record (MiB) 512 (under More)"),
        (
            Remedy(option="stream", value="double"),
            "Streaming double-buffered (under More)",
        ),
        (Remedy(option="locking", value="events"), "Locking events"),
        (Remedy(option="params", name="y.length", value=9), "y.length = 9 (in Code > Launch)"),
        (Remedy(option="defines", name="N", value=4), "-D N=4 in Options (under More > Build)"),
        (Remedy(option="out"), "File > Save"),
    ],
)
def test_a_remedy_names_its_control_and_where_it_is(remedy, words):
    assert as_control(remedy) == words


def test_no_remedy_is_worded_as_a_flag():
    for name in (*OPTIONS, *OTHER_OPTIONS):
        assert "--" not in as_control(Remedy(option=name))


def test_errors_and_findings_name_controls_and_leave_the_users_words_alone(window):
    remedy = Remedy(option="items", value=8)
    error = InputError("--items.cl is too large. Try ", remedy, ".")
    window.messages.show_error(error)
    window.window.controls.show_problem(error)
    for shown in (window.window.banner.sentence, window.window.controls.problem):
        assert shown.text() == "--items.cl is too large. Try Items 8."
    finding = Finding(kind="hang", severity="unsafe", message="").with_fix("Try ", remedy, ".")
    assert fix_of(finding) == "Try Items 8."


@pytest.mark.parametrize(
    "text", ["#if 0\nkernel void k() {}\n#endif", "kernel void k(global REAL *y) { y[0] = 1; }"]
)
def test_advice_among_the_compilers_messages_names_a_control(text, tmp_path):
    (tmp_path / "k.cl").write_text(text)
    with pytest.raises(BuildError) as caught:
        load_program(Spec(kernel=str(tmp_path / "k.cl")))
    assert "in Options (under More > Build)" in listed_message(caught.value.diagnostics[-1])
