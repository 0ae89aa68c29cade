import dataclasses
import io
import json
import os
import signal
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import clviz
from clviz.model.calls import calls_of
from clviz.model.errors import InputError
from clviz.model.events import DEPENDENCY, Op
from clviz.model.remedy import Remedy
from clviz.model.run import Run
from clviz.runs.again import program_for
from clviz.store.bundle import Bundle
from clviz.store.run_file import load_bundle, save_bundle
from clviz.store.stored import StoredRun
from tests.logs import copy_of
from tests.store.conftest import FIXTURE

TOOLS_2 = FIXTURE.with_name("v2-tools.clviz")
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs signals, pipes or bytes as names")
reusing_fixtures = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


def npy(array, **options):
    file = io.BytesIO()
    np.save(file, array, **options)
    return file.getvalue()


def refusal(path):
    with pytest.raises(InputError) as caught:
        load_bundle(path)
    assert path.name in str(caught.value)
    return str(caught.value)


def assert_same_log(a, b):
    assert np.array_equal(a.rows, b.rows) and np.array_equal(a.dependencies, b.dependencies)
    assert a.tables == b.tables


def test_runs_come_back_whole(saved, safe, racy, vectors, marked_up):
    runs = (safe, racy, vectors, marked_up)
    for before, after in zip(runs, load_bundle(saved(*runs)).runs, strict=True):
        for name in set(StoredRun.model_fields) - {"program", "arrays", "events"}:
            assert getattr(after, name) == getattr(before, name), name
        assert (after.program.source, after.program.manifest) == (
            before.program.source,
            before.program.manifest,
        )
        assert_same_log(after.events, before.events)
        assert list(after.channels) == list(before.channels)
        for name, channel in before.channels.items():
            for part in ("values", "expected", "damage"):
                np.testing.assert_array_equal(
                    getattr(after.channels[name], part), getattr(channel, part)
                )


def test_no_field_of_a_run_is_forgotten():
    apart = {
        "records",
        "expected",
        "damage",
        "running",
        "arrivals_ns",
    }  # only a capture has the last
    assert {field.name for field in dataclasses.fields(Run)} - apart == set(
        StoredRun.model_fields
    ) - {"arrays"}


def test_version_1_still_opens(version_1):
    safe, racy, square = version_1.runs
    assert [run.verdict for run in version_1.runs] == ["ok", "corrupt", "ok"]
    assert (safe.name, safe.notes, len(safe.timings)) == (
        "Before lunch",
        "7 to 20 µA/cm²\nA second line",
        3,
    )
    assert safe.records["Vout"].shape == (60, 4)
    assert safe.records["Vout"][0, 0] == pytest.approx(0.07, abs=1e-3)  # 7 µA/cm² for 0.01 ms
    assert racy.damage["Vout"].any() and "kernel void" in square.program.source.text
    assert [point.outcome for point in version_1.sweeps[0].points] == ["ok", "ok", "illegal"] * 2
    assert square.limits.flops_per_s > 0
    assert version_1.studies[0].parts[0].sweep_keys == (version_1.sweeps[1].key,)
    assert version_1.bookmarks[0].current == racy.key


def test_version_1_gets_the_log_that_its_plan_implies(version_1, fixture_path, execute, saved):
    old = version_1.runs[0]
    fresh = execute("hh-step", items=4, steps=60, work_group=4).events
    assert old.events.descriptions().tolist() == fresh.descriptions().tolist()
    assert np.array_equal(old.events.dependencies, fresh.dependencies)
    assert np.array_equal(old.events.rows["size_bytes"], fresh.rows["size_bytes"])
    assert [(kernel.name, kernel.launches) for kernel in old.timing.kernels] == [("hh_step", 60)]
    with zipfile.ZipFile(fixture_path) as file:
        stored_runs = json.loads(file.read("clviz.json"))["runs"]
        for run, stored in zip(version_1.runs, stored_runs, strict=True):
            calls = np.load(file.open(stored["arrays"]["events"]))
            assert np.array_equal(calls_of(run.plan, run.events), calls)
            assert run.events.tables.clock_error_ns == stored["clock_error_ns"]
    assert_same_log(load_bundle(saved(old)).runs[0].events, old.events)


def test_version_1_gets_remedies_in_place_of_flags(edited):
    fix = "If y should be longer than the guess, say so with --set y.length=EXPRESSION."
    path = edited(lambda index, _: index["runs"][1]["findings"][0].update(fix=fix, output="y"))
    finding = load_bundle(path).runs[1].findings[0]
    assert finding.fix == fix
    assert finding.worded(lambda remedy: remedy.name).fix.endswith("say so with y.length.")


def test_the_built_ins_of_version_1_still_run_unasked(version_1):
    assert all(program_for(run).built_in for run in version_1.runs)


def test_version_2_still_opens(version_2):
    safe, racy, square, streamed, chained, spilled = version_2.runs
    verdicts = [run.verdict for run in version_2.runs]
    assert verdicts == ["ok", "corrupt", "ok", "ok", "unchecked", "unchecked"]
    assert (safe.name, safe.notes) == ("Before lunch", "7 to 20 µA/cm²\nA second line")
    assert safe.records["Vout"][0, 0] == pytest.approx(0.07, abs=1e-3)  # 7 µA/cm² for 0.01 ms
    assert [timing.kernels[0].launches for timing in safe.timings] == [60, 60, 60]
    assert racy.damage["Vout"].any() and square.limits.flops_per_s > 0

    log = streamed.events
    assert (len(log), len(log.dependencies), len(log.tables.queues)) == (34, 10, 2)
    assert log.tables.rounds.of == "pieces" and len(log.of(Op.KERNEL)) == 8
    moved = [(each.direction, each.buffer, each.bytes) for each in streamed.timing.transfers]
    assert moved == [("write", "x", 8192), ("read", "y", 8192)]

    calls = ["write x", "kernel twice", "kernel plus_one", "read y", "look at data"]
    assert chained.events.descriptions().tolist() == calls
    assert [kernel.name for kernel in chained.timing.kernels] == ["twice", "plus_one"]
    assert np.array_equal(chained.records["y"][0], 2 * np.arange(64) + 1)
    longer = Remedy(option="params", name="y.length")
    assert longer in spilled.findings[0].fix_parts

    groups, steps, of_the_study = version_2.sweeps
    assert [point.outcome for point in groups.points] == ["ok", "ok", "illegal"] * 2
    measured, refused = steps.points
    assert [kernel.name for kernel in measured.timing.kernels] == ["hh_step"]
    assert Remedy(option="record_mib", value=31) in refused.reason_parts
    assert refused.reason.endswith("try --record-mib 31.")
    assert version_2.studies[0].parts[0].sweep_keys == (of_the_study.key,)
    assert version_2.bookmarks[0].current == racy.key


def test_a_capture_of_version_2_still_opens_and_its_launch_still_runs():
    capture = load_bundle(TOOLS_2).runs[0]
    assert capture.spec.command == ("./host", "no-wait")
    assert [(kernel.name, kernel.launches) for kernel in capture.timing.kernels] == [("add", 20)]
    hazard = capture.findings[0]
    assert hazard.kind == "read-before-complete" and hazard.file.endswith("host.c")
    assert np.array_equal(capture.records["add.total"][-1], 20 * np.arange(256))
    replayed = clviz.run(TOOLS_2, launch="add:3", device="cpu")
    assert replayed.verdict == "ok"
    assert np.array_equal(replayed.outputs["total"].ravel(), 3 * np.arange(256))


def test_an_inspection_of_version_2_still_opens():
    inspection = load_bundle(TOOLS_2).runs[1].inspection
    lines = {finding.kind: finding.lines for finding in inspection.findings}
    assert lines["non-finite"] == (5,) and lines["uncoalesced"] == (4,)
    assert inspection.totals["global_load_sectors"] == 256
    assert len(inspection.followed.trails) == 1


def test_a_search_of_version_2_still_opens():
    search = clviz.load_sweep(TOOLS_2)
    assert len(search.points) == 4 and search.finalists


def test_the_built_ins_of_version_2_still_run_unasked(version_2):
    assert all(program_for(run).built_in for run in version_2.runs[:4])


def test_sweeps_and_bookmarks_come_back(saved, version_1):
    running = version_1.sweeps[0].model_copy(update={"running": True, "key": "live"})
    again = load_bundle(saved(sweeps=(version_1.sweeps[0], running), bookmarks=version_1.bookmarks))
    assert (again.sweeps[0], again.bookmarks) == (version_1.sweeps[0], version_1.bookmarks)
    assert again.sweeps[1].partial and not again.sweeps[1].running


def test_a_file_is_never_built_in_and_names_no_local_file(saved, safe):
    program = load_bundle(saved(safe)).runs[0].program
    assert safe.program.built_in and not program.built_in
    assert (program.paths, program.manifest_path) == ({}, None)


def test_shared_arrays_are_stored_once(saved, safe):
    twin = dataclasses.replace(
        safe, key="twin", expected={name: rows[:] for name, rows in safe.expected.items()}
    )
    with (
        zipfile.ZipFile(saved(safe)) as one,
        zipfile.ZipFile(saved(safe, twin, name="two.clviz")) as two,
    ):
        assert one.namelist() == two.namelist()


@posix_only
def test_a_file_name_that_is_not_unicode_can_be_saved(saved, safe):
    spec = safe.plan.spec.model_copy(update={"kernel": os.fsdecode(b"caf\xe9.cl")})
    run = dataclasses.replace(
        safe, plan=safe.plan.model_copy(update={"spec": spec}), name=spec.kernel
    )
    assert load_bundle(saved(run)).runs[0].name.startswith("caf")


def test_opening_needs_no_driver_and_starts_no_process(fixture_path):
    script = (
        "import sys, psutil, clviz; result = clviz.load(sys.argv[1], 1); print(result.verdict, "
        "psutil.Process().children(), {'pyopencl', 'PySide6'} & set(sys.modules))"
    )
    environment = os.environ | {"OCL_ICD_VENDORS": "/missing"}
    done = subprocess.run(
        [sys.executable, "-c", script, fixture_path],
        env=environment,
        capture_output=True,
        text=True,
    )
    assert done.stdout == "corrupt [] set()\n", done.stderr


@posix_only
@pytest.mark.parametrize("ending", ["SIG_IGN", "SIG_DFL"], ids=["full disk", "killed"])
def test_a_save_that_fails_half_way_leaves_the_old_file(saved, safe, fixture_path, ending):
    path = saved(safe)
    before = path.read_bytes()
    script = f"""
import pathlib, resource, signal, sys
from clviz.store.run_file import load_bundle, save_bundle
bundle = load_bundle(pathlib.Path(sys.argv[1]))
signal.signal(signal.SIGXFSZ, signal.{ending})
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))
save_bundle(pathlib.Path(sys.argv[2]), bundle)
"""
    done = subprocess.run(
        [sys.executable, "-B", "-c", script, fixture_path, path], capture_output=True, text=True
    )
    assert path.read_bytes() == before
    if ending == "SIG_DFL":
        assert done.returncode == -signal.SIGXFSZ
    else:
        assert "InputError: Could not write" in done.stderr.splitlines()[-1]
        assert list(path.parent.iterdir()) == [path]


@reusing_fixtures
@given(share=st.floats(0.0001, 0.9999))
def test_a_truncated_file_is_called_truncated(tmp_path, any_format, share):
    data = any_format.read_bytes()
    (tmp_path / "cut.clviz").write_bytes(data[: max(1, int(len(data) * share))])
    assert "is truncated" in refusal(tmp_path / "cut.clviz")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "is empty"),
        (b"__kernel void f() {}", "not a zip"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
    ],
)
def test_foreign_files(tmp_path, data, cause):
    (tmp_path / "a.clviz").write_bytes(data)
    assert cause in refusal(tmp_path / "a.clviz")


@posix_only
def test_things_that_are_not_run_files(tmp_path, fixture_path):
    np.savez(tmp_path / "a.npz", x=[1])
    os.mkfifo(tmp_path / "pipe")
    with zipfile.ZipFile(tmp_path / "mailed.zip", "w") as outer:
        outer.write(fixture_path, "runs.clviz")
    assert "has no clviz.json" in refusal(tmp_path / "a.npz")
    assert "not an ordinary file" in refusal(tmp_path / "pipe")
    assert "run file inside" in refusal(tmp_path / "mailed.zip")
    assert "is a folder" in refusal(tmp_path)
    assert "No such file" in refusal(tmp_path / "missing.clviz")


def test_newer_files_say_so(edited):
    assert "newer clviz (7.0), in format 3" in refusal(
        edited(lambda index, _: index.update(format=3, clviz="7.0"))
    )
    assert "cannot read: movies" in refusal(
        edited(lambda index, _: index.update(movies=[], clviz="99.1"))
    )
    assert "movies is not part of the format" in refusal(
        edited(lambda index, _: index.update(movies=[]))
    )


def put(group, data):
    def change(index, members):
        run = index["runs"][1]
        members["odd.npy"] = data
        if group != "events":
            run["arrays"][group]["Vout"] = "odd.npy"
        elif index["format"] == 1:
            run["arrays"]["events"] = "odd.npy"
        else:
            run["events"]["rows"] = "odd.npy"

    return change


def claiming(shape):
    file = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        file, {"descr": "<f4", "fortran_order": False, "shape": shape}
    )
    return file.getvalue()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (put("records", npy(np.array([{}]), allow_pickle=True)), "pickled"),
        (put("records", claiming((1 << 40, 4))), "not as long as its header says"),
        (put("records", b"\x93NUMPY\x01\x00\x03\x00{'("), "not a NumPy array"),
        (put("records", npy(np.zeros((60, 5), "f4"))), "shape (60, 5), where the plan has (60, 4)"),
        (put("records", npy(np.zeros((61, 4), "f4"))), "shape (61, 4)"),
        (put("records", npy(np.zeros((), "f4"))), "shape ()"),
        (put("expected", npy(np.zeros((60, 4), "f8"))), "are not float"),
        (put("damage", npy(np.full((60, 4), 9, "u1"))), "marks on Vout"),
        (put("events", npy(np.zeros(3))), "not an event table"),
        (lambda index, members: members.clear(), "is missing"),
        (lambda index, _: index["runs"][1].update(timings=[]), "timings are missing"),
        (lambda index, _: index["runs"][1].update(findings=[]), "no finding"),
        (lambda index, _: index["runs"][1]["plan"].update(chunk=0), "not a positive number"),
        (
            lambda index, _: index["runs"][1]["plan"]["outputs"]["n"].update(type="quaternion"),
            "Unknown type",
        ),
        (
            lambda index, _: index["runs"][1]["program"].update(built_in=True),
            "built_in is not part of the format",
        ),
    ],
)
def test_a_file_that_contradicts_itself(edited, any_format, change, cause):
    message = refusal(edited(change, source=any_format))
    assert "is damaged" in message and cause in message


def test_an_event_of_format_1_must_point_into_the_plan(edited):
    def change(index, members):
        name = index["runs"][0]["arrays"]["events"]
        events = np.load(io.BytesIO(members[name]))
        events["target"][0] = 99
        members[name] = npy(events)

    assert "something not in the plan" in refusal(edited(change))


@pytest.mark.parametrize(
    ("column", "cause"),
    [("target", "a buffer"), ("queue", "a queue"), ("thread", "a thread"), ("op", "unknown kind")],
)
def test_an_event_must_point_into_its_log(saved, safe, column, cause):
    events = copy_of(safe.events)
    events.rows[column][0] = 99
    assert cause in refusal(saved(safe.but(events=events)))


@pytest.mark.parametrize("pair", [(5, 5), (5, -1), (10**6, 0)])
def test_an_event_depends_only_on_earlier_ones(saved, safe, pair):
    events = dataclasses.replace(safe.events, dependencies=np.array([pair], DEPENDENCY))
    assert "one that is not there" in refusal(saved(safe.but(events=events)))


def test_a_zip_bomb_is_refused_unopened(edited):
    path = edited(lambda *_: None)
    with (
        zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as bomb,
        bomb.open("zeros", "w") as member,
    ):
        for _ in range(130):
            member.write(bytes(1 << 20))
    assert "100 times its size" in refusal(path)
    assert "other than deflate" in refusal(edited(lambda *_: None, zipfile.ZIP_BZIP2))


@pytest.mark.parametrize("limit", ["MAX_UNPACKED_BYTES", "MAX_INDEX_BYTES"])
def test_what_is_too_large_to_open_is_not_saved(
    monkeypatch, tmp_path, fixture_path, version_1, limit
):
    monkeypatch.setattr(f"clviz.reader.archive.{limit}", 4096)
    monkeypatch.setattr(f"clviz.store.archive.{limit}", 4096)
    assert "above the limit of 4 KiB" in refusal(fixture_path)
    with pytest.raises(InputError, match="Save fewer runs"):
        save_bundle(tmp_path / "a.clviz", version_1)
    assert not list(tmp_path.iterdir())


@reusing_fixtures
@given(place=st.floats(0, 0.99999), flip=st.integers(1, 255))
def test_a_changed_byte_is_refused_or_harmless(tmp_path, any_format, place, flip):
    data = bytearray(any_format.read_bytes())
    data[int(place * len(data))] ^= flip
    (tmp_path / "a.clviz").write_bytes(data)
    try:
        bundle = load_bundle(tmp_path / "a.clviz")
    except InputError as error:
        assert "a.clviz" in str(error)
    else:
        for before, after in zip(load_bundle(any_format).runs, bundle.runs, strict=True):
            assert_same_log(before.events, after.events)
            assert all(
                after.records[name].tobytes() == rows.tobytes()
                for name, rows in before.records.items()
            )


def test_deeply_nested_json(edited):
    assert "not valid JSON" in refusal(
        edited(lambda _, members: members.update({"clviz.json": "[" * 100_000}))
    )


def test_the_index_is_plain_json_at_the_front(saved, safe):
    with zipfile.ZipFile(saved(safe)) as file:
        index = json.loads(file.read(file.namelist()[0]))
        samples = np.load(file.open(index["runs"][0]["arrays"]["records"]["Vout"]))
    assert index["format"] == 2 and np.array_equal(samples, safe.records["Vout"])
    assert load_bundle(saved()) == Bundle()
