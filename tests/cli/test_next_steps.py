"""The commands that the terminal suggests do what it says, when they are pasted."""

import dataclasses
import shlex
import subprocess
import sys

import pytest

from clviz.cli.commands import run_command
from clviz.cli.next_steps import Invocation, after_run
from clviz.cli.terminal import print_table
from clviz.model.errors import InputError
from clviz.model.spec import Spec
from tests.captures.conftest import compile_host

ROOT_OF_A_NEGATIVE = """
kernel void k(global float *y) {
    int i = get_global_id(0);
    y[i] = sqrt(LIMIT - i);
}
"""


@pytest.fixture
def paste(tmp_path):
    """Gives all that a command printed, and the commands among it, in their order."""

    def run(line):
        program, *words = shlex.split(line)
        done = subprocess.run(
            [sys.executable, "-m", program, *words], capture_output=True, text=True, cwd=tmp_path
        )
        printed = done.stdout + done.stderr
        assert done.returncode in (0, 1), printed
        return printed, [each for each in printed.splitlines() if each.startswith("  clviz ")]

    return run


def test_a_race_leads_to_its_fix_and_its_cost_and_no_file_is_replaced(paste, tmp_path):
    (tmp_path / "fixed.clviz").write_text("earlier")
    racy = "clviz run hh-step --items 8 --steps 20 --locking none --force-race --out 'a b.clviz'"
    _, (fix, compare, window) = paste(racy)
    assert "\nOK " in paste(fix)[0]
    assert "This run hh-step" in paste(compare)[0]
    assert (window, (tmp_path / "fixed.clviz").read_text()) == ("  clviz 'a b.clviz'", "earlier")


def test_a_sound_built_in_leads_to_its_race(paste):
    _, (racy, *_) = paste("clviz run hh-step --items 8 --steps 20")
    assert "read-before-complete" in paste(racy)[0]


def test_a_nan_leads_to_its_line_and_then_to_its_work_items_values(paste, tmp_path):
    (tmp_path / "my k.cl").write_text(ROOT_OF_A_NEGATIVE)
    _, (inspect,) = paste("clviz run 'my k.cl' --items 64 -D LIMIT=40.5f")
    printed, (follow,) = paste(inspect)
    assert "non-finite at my k.cl:4" in printed
    printed, further = paste(follow)
    assert ("i = 41" in printed, further) == (True, [])


def test_check_is_given_only_the_options_that_it_takes():
    typed = Invocation(Spec(kernel="k.cl", items=8, record_mib=3), True, ["--host", "far"])
    assert typed.check_command() == "clviz check k.cl --items 8 --allow-python --host far"


def test_a_capture_leads_to_its_race_its_buffer_and_a_comparison(paste, tmp_path):
    compile_host(tmp_path / "host", "-g0")
    _, (check, _) = paste("clviz capture -- ./host no-wait")
    printed, (record,) = paste(check)
    assert "build the program with -g" in printed
    assert "--watch add.total" in record
    _, (again, compare, *_) = paste(record)
    paste(again.replace("no-wait", "blocking"))
    printed, _ = paste(compare)
    assert "Checking slows the host" in printed
    assert "The kernels' source is the same." in printed


def test_a_launch_that_differs_on_another_device_leads_to_its_check(paste, tmp_path):
    compile_host(tmp_path / "host", "-g0")
    _, (save,) = paste("clviz capture --reference simulator -- ./host depends-on-device")
    _, (check, _) = paste(save)
    assert check == "  clviz check corrupt.clviz --launch which:1"
    assert "which:1" in paste(check)[0]


def test_no_row_of_a_table_ends_in_spaces(capsys):
    print_table(("Name", "Driver"), [("a", "a long one"), ("b", "")])
    assert capsys.readouterr().out.splitlines() == ["Name  Driver", "a     a long one", "b"]


def test_a_driver_is_named_once(engine):
    for device in engine.devices():
        assert device.driver_label.count(device.platform) == 1


def test_a_kept_launch_leads_to_its_files_an_edit_a_sweep_and_a_report(paste, tmp_path):
    (tmp_path / "my work").mkdir()
    compile_host(tmp_path / "my work/host", "-g0")
    capture = "clviz capture --folder 'my work' --keep add --out a.clviz -- ./host blocking"
    _, (inspect, _) = paste(capture)
    _, (unpack,) = paste(inspect)
    _, (time_it,) = paste(unpack)
    printed, commands = paste(time_it)
    assert "OK Checked total against the captured results" in printed
    source = tmp_path / "add/add.cl"
    source.write_text(source.read_text().replace("+= amount", "+= BY * amount"))
    edited = source.read_text()
    assert "corrupt" in paste(f"{next(c for c in commands if 'edited' in c)} -D BY=2")[0].lower()
    with pytest.raises(InputError, match="may hold your edits"):
        run_command(["export", str(tmp_path / "a.clviz"), str(tmp_path / "add/add.toml")])
    assert source.read_text() == edited

    _, (best, report, _) = paste("clviz sweep add/add.toml -D BY=1,2 --repeats 1 --out t.clviz")
    assert best == "  clviz run add/add.toml --repeats 1 -D BY=1 --out best.clviz"
    paste(best)
    assert "a report on 1 run and 1 sweep" in paste(report)[0]


@pytest.mark.parametrize(
    ("choices", "legal", "flags"),
    [
        ({"defines": {"TILE": "8"}}, range(1, 257), "-D TILE=4,8,16 --work-group 8..256,auto"),
        ({"defines": {"TILE": "8"}}, [], "-D TILE=4,8,16"),
        ({}, [1, 2, 4, 8, 16], "--work-group 8,16,auto"),
        ({}, [], None),
        ({"defines": {"PAIR": "1,2"}}, [64], None),
        ({"work_group": 64}, [64], None),
    ],
)
def test_tuning_is_suggested_only_where_its_command_is_right(
    execute, tmp_path, monkeypatch, choices, legal, flags
):
    monkeypatch.chdir(tmp_path)
    run = execute("square", items=64)
    own = run.but(program=dataclasses.replace(run.program, built_in=False))
    steps = after_run(own, Invocation(Spec.of(kernel="k.cl", **choices)), None, True, legal)
    sweeps = [step.commands[0] for step in steps if step.purpose == "tune it"]
    assert sweeps == ([f"clviz sweep k.cl {flags} --out tuned.clviz"] if flags else [])


def test_the_suggested_work_groups_divide_a_launch_that_cannot_be_padded(paste, tmp_path):
    (tmp_path / "k.cl").write_text(
        "kernel void k(global float *y) {\n"
        "    float x = get_global_id(0);\n"
        "    for (int turn = 0; turn < 2000; turn++) x = cos(x);\n"
        "    y[get_global_id(0)] = x > 0.5f;\n"
        "}\n"
    )
    (tmp_path / "y.csv").write_text("1\n" * 1000)
    _, commands = paste("clviz run k.cl --items 1000 --set y.expected=y.csv --device cpu")
    assert "--work-group 8,20,40,50,125,250,auto" in commands[-1]
