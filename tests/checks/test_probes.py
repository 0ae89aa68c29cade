"""Each probe on its own, with no help from the simulator."""

import threading

import pytest

from clviz.checks import probes
from clviz.checks.battery import check_kernel
from clviz.checks.report import PROBES
from clviz.checks.simulator.driver import find_oclgrind
from clviz.engine.client import Engine
from clviz.model.errors import BuildError, InputError, StoppedError
from clviz.model.spec import Spec
from tests.checks.kernels import DATA, accusations, path_of

MANIFEST = """
source = "mine.cl"
defaults = {{ items = 512, work_group = 64 }}
launches = [{{ kernel = "run", pad = true }}]
outputs = {{ y = {{ {output} }} }}
[args]
x = {{ role = "input" }}
y = {{ role = "output" }}
n = {{ role = "scalar", type = "int", value = "items" }}
"""


def kinds(report):
    return [kind for kind, _ in accusations(report)]


def described(path, output=""):
    path.with_name("described.toml").write_text(MANIFEST.format(output=output))
    return path.with_name("described.toml")


@pytest.mark.parametrize(
    ("name", "probe", "kind"),
    [
        ("uninit_output", "poison", "uninitialised"),
        ("float3_stride", "guards", "out-of-bounds"),
        ("before_start", "guards", "out-of-bounds"),
        ("no_bounds_guard", "launch", "out-of-bounds"),
    ],
)
def test_a_probe_finds_its_fault_alone(check, name, probe, kind):
    report = check(path_of(name, "bad"), only=[probe])
    assert kinds(report) == [kind]
    assert [cell.probe for cell in report.cells if cell.state == "fault"] == [probe]


def test_poison_finds_unset_local_memory():
    # Each of PoCL's threads has local memory of its own, and on a busy machine one may miss the
    # fill.
    with Engine({"POCL_MAX_PTHREAD_COUNT": "1"}) as engine:
        spec = Spec(kernel=str(path_of("unset_local", "bad")), device="cpu")
        report = check_kernel(engine, spec, skip=[name for name in PROBES if name != "poison"])
    assert kinds(report) == ["uninitialised"]


def test_gaps_are_a_fault_unless_they_may_be_meant(check, source):
    path = source("if (i < n - 5) y[i] = x[i];")
    (finding,) = check(described(path), only=["poison"]).findings
    assert (finding.kind, finding.severity, finding.item_ranges) == (
        "unwritten",
        "corrupt",
        ((507, 511),),
    )
    assert not check(described(path, "partial = true"), only=["poison"]).findings
    path.with_name("described.toml").unlink()
    assert not accusations(check(path, only=["poison"]))


def test_a_manifest_says_whether_the_work_group_may_matter(check, source):
    path = source("if (i < n) y[i] = x[get_group_id(0) * 64 % n];")
    assert [finding.severity for finding in check(path, only=["launch"]).findings] == ["note"]
    assert kinds(check(described(path), only=["launch"])) == ["launch-dependent"]
    assert not check(described(path, "varies_with_work_group = true"), only=["launch"]).findings


def test_fast_math_is_a_fault_only_where_it_was_asked_for(check, source):
    path = source("if (i < n) y[i] = (x[i] + 1e7f) - 1e7f;")
    (note,) = check(path, only=["fast-math"]).findings
    assert note.severity == "note" and note.figures["max_ulps"] > 1000 and "ULP" in note.message
    assert kinds(check(path, only=["fast-math"], build_options=["-cl-fast-relaxed-math"])) == [
        "precision"
    ]


def test_chaos_is_not_blamed_on_a_native_function(check):
    report = check(DATA / "fault_pairs/legitimate/chaos.cl", only=["fast-math"])
    assert report.verdict == "ok" and "sensitive" in [finding.kind for finding in report.findings]


def test_two_real_devices_are_compared(source):
    with Engine({"POCL_DEVICES": "pthread basic"}) as engine:
        spec = Spec(kernel=str(source("if (i < n) y[i] = x[i];")), device="pthread")
        skip = ["repeat", "poison", "guards", "launch", "fast-math", "oclgrind"]
        report = check_kernel(engine, spec, skip=skip)
    compared = [cell for cell in report.cells if cell.probe == "devices"]
    assert len(compared) >= 2 and {cell.state for cell in compared} == {"clean"}


def test_a_crash_is_a_finding_and_the_other_probes_still_run(check, source):
    report = check(
        source("if (i < n) y[i + ((long)(x[i] > -1.0f) << 38)] = 1.0f;"),
        only=["repeat", "oclgrind"],
        params={"y.length": "items", "x.init": 0},
    )
    assert accusations(report) == [("out-of-bounds", (4,)), ("crash", ())]


def test_a_hang_is_a_finding(check, source):
    path = source("while (i < n && ((volatile global const float *)x)[i] >= 0.0f) y[i] = 1.0f;")
    report = check(path, only=["repeat", "guards"], timeout_s=0.5, params={"x.init": 1})
    assert kinds(report) == ["hang"] and len(report.faults[0].seen_by) == 2


def test_lines_are_those_of_the_users_files(check, source, tmp_path):
    (tmp_path / "store.h").write_text("\nvoid store(global float *y, float v) { y[0] = v; }\n")
    path = source("if (i < n) store(y, x[i]);", before='#include "store.h"\n')
    (fault,) = check(path, only=["oclgrind"], defines={"A": 1, "B": 2}).faults
    assert [(place.file, place.line) for place in fault.places] == [("store.h", 2)]


def test_separate_faults_stay_separate(check, source):
    path = source(
        "if (i >= n) return;\n    y[0] = x[i];\n    float few[2] = {1, 2}; few[i % 3] = 0;"
    )
    assert sorted(accusations(check(path, only=["oclgrind"]))) == [
        ("data-race", (5,)),
        ("out-of-bounds", (6,)),
    ]


def test_without_oclgrind_it_says_what_was_missed(check, monkeypatch, tmp_path):
    monkeypatch.setenv("CLVIZ_OCLGRIND", str(tmp_path / "missing"))
    report = check(path_of("missing_barrier", "bad"), only=["repeat", "oclgrind"])
    assert report.headline == "No fault found by these probes. Not tested: Oclgrind."
    assert "races" in report.untested[0].detail and "install" in report.untested[0].detail


def test_bad_input_is_not_a_finding(check, source, engine):
    with pytest.raises(BuildError):
        check(source("y[i] = nonsense;"))
    with pytest.raises(InputError, match="Did you mean 'poison'"):
        check_kernel(engine, Spec(kernel="square"), skip=["poisson"])


def test_stop_ends_the_check_and_its_simulator():
    with Engine() as engine, pytest.raises(StoppedError):
        check_kernel(
            engine, Spec(kernel="square"), watcher=lambda step: step.fraction and engine.stop.set()
        )
    assert not [
        thread for thread in threading.enumerate() if thread.name.startswith("clviz-oclgrind")
    ]


def test_a_system_copy_is_found_beside_its_command(monkeypatch, tmp_path):
    command = tmp_path / "bin/oclgrind"
    library = tmp_path / "lib/oclgrind/liboclgrind-rt-icd.so"
    for file in (command, library):
        file.parent.mkdir(parents=True)
        file.touch(0o755)
    monkeypatch.setenv("PATH", str(command.parent))
    assert find_oclgrind([]) == {"OCL_ICD_VENDORS": str(library)}


def test_a_tiled_transpose_is_clean_in_wide_and_tall_ranges(check):
    report = check(DATA / "fault_pairs/legitimate/swapped_tiles.cl", only=["launch"])
    assert not report.findings
    assert "21x13 and 13x21" in report.cell("launch", report.columns[0]).detail


def test_a_side_that_the_user_chose_is_kept(check):
    report = check(path_of("wrong_pitch", "bad"), only=["launch"], params={"width": 64})
    assert "ranges of" not in report.cell("launch", report.columns[0]).detail


def test_rounding_under_fast_math_is_not_worth_a_note(check, source):
    report = check(source("if (i < n) y[i] = x[i] / 3.0f / 7.0f;"), only=["fast-math"])
    assert not report.findings
    assert "That is rounding" in report.cell("fast-math", report.columns[0]).detail


def test_a_new_probe_is_one_file_and_one_line(check, source, tmp_path, monkeypatch):
    (tmp_path / "all_zero.py").write_text(
        "from clviz.checks.faults import Observation\n"
        "PURPOSE = 'Something should be computed.'\n"
        "def probe(rig, sheet):\n"
        "    if not rig.baseline().records['y'].any():\n"
        "        sheet.add(Observation('all-zero', 'unsafe', 'y is all zero.', 'One run.', "
        "'Compute it.'))\n"
    )
    monkeypatch.setattr(probes, "__path__", [*probes.__path__, str(tmp_path)])
    monkeypatch.setitem(PROBES, "all-zero", "All zero")
    (finding,) = check(source("if (i < n) y[i] = 0;"), only=["all-zero"]).findings
    assert (finding.kind, finding.fix) == (
        "all-zero",
        "Compute it.",
    ) and finding.evidence.startswith("All zero on")


def test_a_report_words_its_fixes_and_details_for_any_front_end(check, source):
    def as_name(remedy):
        return f"<{remedy.option}>"

    overrun = check(
        source("if (i < n) y[(int)x[i] + n] = 1;"),
        ["guards"],
        params={"y.length": "n", "x.init": 0},
    )
    assert "--set y.length=" in overrun.findings[0].fix
    assert "<params>" in overrun.worded(as_name).findings[0].fix

    too_large = check(source("if (i < n) y[i] = x[i];"), ["oclgrind"], params={"x.length": 1 << 22})
    assert too_large.untested[0].detail.endswith("with --set.")
    assert too_large.worded(as_name).untested[0].detail.endswith("with <params>.")


@pytest.mark.parametrize(("index", "is_replaced"), [("i", False), ("get_local_id(0)", True)])
def test_no_probe_inherits_a_process_that_ran_groups_which_may_not_fit(
    check, source, engine, index, is_replaced
):
    engine.devices()
    engine.start()
    before = engine.pid
    report = check(source(f"if (i < n) y[i] = x[i] + 0 * {index};"), only=["launch"])
    assert not report.accusations
    assert (engine.pid != before) == is_replaced
