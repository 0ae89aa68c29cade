import collections
import csv
import dataclasses
import json
from decimal import Decimal
from html.parser import HTMLParser

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clviz.model.errors import InputError
from clviz.model.events import EventLog, is_command
from clviz.model.timing import KernelTime, TransferTime
from clviz.store.bundle import Bundle
from clviz.store.exports import EXPORTS, Request
from clviz.store.exports.chrome_trace import levels_of
from tests.logs import copy_of


@pytest.fixture
def export(tmp_path):
    def write(name, *runs, sweeps=(), **options):
        chosen = next(each for each in EXPORTS if each.name == name)
        chosen.write(
            path := tmp_path / f"out{chosen.suffix}", Request(Bundle(runs, sweeps), **options)
        )
        return path

    return write


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_traces_read_back_to_the_bit(export, safe):
    path = export("traces", safe)
    table = np.loadtxt(path, delimiter=",", skiprows=1)
    assert path.read_text().startswith("step,time (ms),Vout[0] (mV),")
    assert np.array_equal(table[:, 2:].astype("f4"), np.hstack(list(safe.records.values())))
    assert table[-1, :2].tolist() == [119, 1.2]
    assert list(rows_of(export("traces", safe, output="n"))[0])[2:4] == ["n[0]", "n[1]"]


def test_an_output_with_no_time_axis_has_a_row_for_each_item(export, vectors):
    rows = rows_of(export("traces", vectors))
    assert list(rows[0]) == ["item", "p.x", "p.y", "p.z", "big"]
    assert (len(rows), rows[3]["p.z"], int(rows[3]["big"])) == (16, "nan", 2**64 - 4)


def test_timings_stand_beside_the_verdict_and_sum(export, safe, racy):
    rows = rows_of(export("timings", safe, racy))
    assert [(row["verdict"], row["repeat"]) for row in rows] == [
        ("ok", "1"),
        ("ok", "2"),
        ("corrupt", "1"),
    ]
    for row in rows:
        phases = sum(float(row[f"{phase}_ms"]) for phase in ("write", "kernel", "read", "idle"))
        assert phases == pytest.approx(float(row["wall_ms"]))


def test_names_are_not_formulas(export, marked_up, version_1):
    row = rows_of(export("timings", marked_up))[0]
    assert (row["run"], row["notes"]) == ("'" + marked_up.name, "'" + marked_up.notes)
    sweep = version_1.sweeps[0].model_copy(update={"name": "-2+3"})
    assert [row["sweep"] for row in rows_of(export("points", sweeps=(sweep, *version_1.sweeps)))][
        5:7
    ] == [
        "'-2+3",
        "Groups",
    ]


def test_events_have_a_row_each(export, safe):
    rows = rows_of(export("events", safe))
    assert [int(row["call_end_ns"]) for row in rows] == safe.events.rows["call_end"].tolist()
    assert collections.Counter(row["call"] for row in rows)["read Vout"] == 120
    assert {row["start_ns"] for row in rows if row["call"] == "look at data"} == {""}


def test_npz_opens_with_no_pickle(export, safe, racy, vectors):
    with np.load(export("arrays", safe), allow_pickle=False) as one:
        assert np.array_equal(one["Vout"], safe.records["Vout"]) and str(one["run/verdict"]) == "ok"
        assert one["timing/wall_ms"].tolist() == [timing.wall_ms for timing in safe.timings]
    with np.load(export("arrays", racy, vectors), allow_pickle=False) as two:
        assert all(two[name].dtype != object for name in two)
        assert np.array_equal(two["run1/damage/Vout"], racy.damage["Vout"]) and two[
            "run2/p"
        ].shape == (16, 3)


@given(st.lists(st.tuples(st.integers(0, 50), st.integers(0, 20)), max_size=40))
def test_slices_on_a_level_never_overlap_and_no_level_is_wasted(slices):
    starts, lengths = np.array(sorted(slices), int).reshape(-1, 2).T
    ends = starts + lengths
    levels = levels_of(starts, ends)
    for index, level in enumerate(levels):
        assert (ends[:index][levels[:index] == level] <= starts[index]).all()
        assert level <= np.count_nonzero(ends[:index] > starts[index])


def test_the_trace_has_every_event_and_keeps_perfettos_rules(export, safe, racy, marked_up):
    backlog = copy_of(safe.events)
    backlog.rows["queued"] = -500  # every command waits from before the start
    runs = (safe, racy, marked_up, dataclasses.replace(safe, events=backlog))
    events = json.loads(export("trace", *runs).read_text(encoding="utf-8"), parse_float=Decimal)[
        "traceEvents"
    ]
    kinds = collections.Counter(event["ph"] for event in events)
    assert kinds["X"] + kinds["b"] == sum(
        len(run.events) + 2 * is_command(run.events.rows).sum() for run in runs
    )
    assert kinds["b"] == kinds["e"] > 0
    free_at = {}
    named = {(event["pid"], event["tid"]) for event in events if event["name"] == "thread_name"}
    for event in (event for event in events if event["ph"] == "X"):
        track = event["pid"], event["tid"]
        assert track in named and event["ts"] >= free_at.get(track, 0) and event["dur"] >= 0
        free_at[track] = event["ts"] + event["dur"]
    begun = {
        (event["pid"], event["id2"]["local"]): event["ts"] for event in events if event["ph"] == "b"
    }
    assert all(
        0 <= begun.pop((e["pid"], e["id2"]["local"])) <= e["ts"] for e in events if e["ph"] == "e"
    )


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags = set()
        self.links = []
        self.ids = set()
        self.text = ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("href", "src")]
        self.ids |= {value for name, value in attributes if name == "id"}

    def handle_data(self, data):
        self.text += data


def test_the_report_says_it_all_and_needs_nothing_else(export, safe, racy, vectors, version_1):
    page = Page(export("report", safe, racy, vectors, sweeps=version_1.sweeps))
    wanted = [
        racy.findings[0].message,
        safe.checked,
        "--set current_min=10",
        "--force-race",
        "Diagnosis",
        "illegal",
    ]
    for text in (*wanted, "big[i] = ULONG_MAX - i;", safe.plan.device.name):
        assert text in page.text
    assert {link.removeprefix("#") for link in page.links} <= page.ids


def test_the_report_has_time_by_kernel_and_by_buffer(export, safe):
    kernels = (KernelTime(name="<blur>", launches=1200, total_ms=30.0, median_ms=0.025),)
    transfers = (TransferTime(buffer="edges", direction="read", count=3, bytes=2048, total_ms=7),)
    timing = safe.timing.model_copy(update={"kernels": kernels, "transfers": transfers})
    page = Page(export("report", safe.but(timings=(timing,), shown_repeat=0)))
    packed = "".join(page.text.split())
    assert "<blur>1,20025.0µs30.0ms" in packed
    assert "readedges32KiB7.00ms" in packed
    estimated = timing.model_copy(update={"kernels": (), "transfers": (), "estimated": True})
    page = Page(export("report", safe.but(timings=(estimated,), shown_repeat=0)))
    assert "Launches" not in page.text


def test_text_stays_text_in_the_report(export, marked_up):
    page = Page(export("report", marked_up, title=marked_up.name))
    assert not {"script", "i"} & page.tags
    assert marked_up.notes in page.text and f"// </pre>{marked_up.name}" in page.text


def test_an_export_with_nothing_to_write_says_why_and_writes_nothing(export, safe, tmp_path):
    for name in ("trace", "events"):
        with pytest.raises(InputError, match="no events"):
            export(name, dataclasses.replace(safe, events=EventLog()))
    with pytest.raises(InputError, match="Did you mean 'Vout'"):
        export("traces", safe, output="vout")
    for each in EXPORTS:
        with pytest.raises(InputError, match="There is no"):
            export(each.name)
    assert not list(tmp_path.iterdir())


def test_the_report_tells_runs_of_one_kernel_apart(export, execute):
    runs = [execute("square", items=256, work_group=size) for size in (16, 32)]
    page = Page(export("report", *runs))
    assert "square, work-group 16" in page.text
    assert "square, work-group 32" in page.text


def test_the_report_warns_that_a_command_would_run_an_edited_file(export, execute, tmp_path):
    runs = []
    for value in (1, 2):
        (tmp_path / "k.cl").write_text(f"kernel void k(global int *y) {{ y[0] = {value}; }}")
        runs.append(execute(tmp_path / "k.cl", items=1))
    runs[0] = runs[0].but(created="2020-01-01T00:00:00+00:00")
    assert Page(export("report", *runs)).text.count("The source was edited after this run") == 1
