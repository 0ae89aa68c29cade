"""Each hazard is named at its line, and no sound way to wait is accused."""

import subprocess
import sys

import pytest

from clviz.captures.examples import racy_example
from clviz.captures.running import Attendance, capture
from clviz.model.paths import bundled
from tests.captures.conftest import HOST_SOURCE, faults_of, kinds_of, line_of

RACY_NEURONS = bundled("resources") / "examples" / "racy_neurons.py"
WAITS = ["event", "finish", "later-call", "polling", "callback", "another-thread", "across-queues"]
TWINS = ["write-then-read", "refill", "ordered-queues", "ordered-commands", "halves", "tried-again"]
KINDS = ["blocking", "maps", "images", "svm", "threads", "child"]


@pytest.mark.parametrize("name", [*WAITS, *TWINS, *KINDS])
def test_a_sound_host_is_not_accused(scene, name):
    result = scene(name, check=True)
    assert result.facts.exit_status == 0, result.log
    assert (result.verdict, faults_of(result)) == ("ok", [])


@pytest.mark.parametrize(
    ("name", "kind", "mark"),
    [
        ("no-wait", "read-before-complete", "ASK"),
        ("never-wait", "read-before-complete", "ASK"),
        ("refill-early", "write-before-complete", "SEND"),
        ("unordered-queues", "unordered-queues", "OTHER"),
        ("ignored-error", "api-error", "REFUSED"),
    ],
)
def test_a_hazard_is_named_at_its_line_with_a_fix(scene, name, kind, mark):
    result = scene(name, check=True)
    (fault,) = faults_of(result)
    assert (result.verdict, fault.kind, fault.file) == ("unsafe", kind, str(HOST_SOURCE))
    assert line_of(mark) in fault.lines
    assert fault.fix
    assert f"/* {mark} */" in fault.evidence


def test_commands_on_one_out_of_order_queue_need_ordering_too(scene):
    assert kinds_of(scene("unordered-commands", check=True)) == ["unordered-queues"]


def test_a_look_before_a_later_finish_is_caught_or_said_to_be_untested(scene):
    result = scene("look-then-finish", check=True)
    if "not-tested" in kinds_of(result):
        assert "watchpoints" in result.findings[0].message
        assert "could not be tested" in result.checked
    else:
        assert result.findings[0].lines == (line_of("LOOK"), line_of("ASK"))


def test_without_check_there_is_no_verdict(scene):
    result = scene("no-wait")
    assert (result.verdict, result.findings) == ("unchecked", ())


def test_a_host_with_no_debug_information_is_named_by_its_library(tmp_path, host, captured):
    subprocess.run(["strip", "-g", host, "-o", tmp_path / "bare"], check=True)
    (fault,) = faults_of(captured(tmp_path / "bare", "never-wait", check=True))
    assert "launch_and_ask() of bare" in fault.message


def test_a_pyopencl_host_is_accused_at_its_python_line(captured):
    lines = RACY_NEURONS.read_text().splitlines()
    read_line = next(number for number, line in enumerate(lines, 1) if "enqueue_copy" in line)
    (fault,) = faults_of(captured(sys.executable, RACY_NEURONS, check=True))
    assert (fault.kind, fault.file) == ("read-before-complete", str(RACY_NEURONS))
    assert read_line in fault.lines

    mended = captured(sys.executable, RACY_NEURONS, "--wait", check=True, watch="advance.Vout")
    assert mended.verdict == "ok"
    voltages = mended.records["advance.Vout"]
    assert voltages.shape == (2000, 302)
    assert mended.log.startswith(f"{(voltages >= 30).sum()} spikes")


@pytest.mark.gpu
@pytest.mark.parametrize("name", [*WAITS, *TWINS, "maps", "images", "threads"])
def test_a_sound_host_is_not_accused_on_a_gpu(host, captured, monkeypatch, name):
    monkeypatch.setenv("HOST_ON_GPU", "1")
    result = captured(host, name, check=True)
    assert (result.verdict, result.devices[0].kind) == ("ok", "gpu")


@pytest.mark.gpu
@pytest.mark.parametrize("name", ["no-wait", "never-wait", "refill-early", "unordered-queues"])
def test_a_hazard_is_found_on_a_gpu(host, captured, monkeypatch, name):
    monkeypatch.setenv("HOST_ON_GPU", "1")
    assert captured(host, name, check=True).verdict == "unsafe"


def test_lines_that_lie_close_together_share_one_excerpt(engine):
    fault = capture(engine, racy_example("C"), Attendance(streams="collected")).findings[0]
    numbers = [line[1:6] for line in fault.evidence.splitlines()[1:]]
    assert len(numbers) == len(set(numbers))
    assert sum(line.startswith(">") for line in fault.evidence.splitlines()) == len(fault.lines)
