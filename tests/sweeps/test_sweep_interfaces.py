"""The command line, the Python API and the exports."""

import csv
import json

import numpy as np
import pytest

from clviz.api.sweeping import load_sweep, sweep
from clviz.cli.sweep import axes_from
from clviz.model.errors import InputError
from clviz.model.spec import Spec
from clviz.store.exports.sweeps import t4_document, write_sweep_csv
from clviz.sweeps.axes import grid, varying_axes


def test_the_command_gives_points_like_runs_and_exits_0(cli, tmp_path):
    words = "hh-step,hh-loop --items 8 --steps 10 --locking all,none --set dt=0.01,9 --repeats 2"
    done = cli(
        "sweep", *words.split(), "--json", "--out", "a.clviz", "--csv", "a.csv", "--t4", "a.json"
    )
    assert done.returncode == 0
    points = json.loads(done.stdout)["points"]
    assert len(points) == 8
    for point in points:
        assert (
            (point["wall_ms"] is None)
            == (point["spec"]["params"]["dt"] == 9)
            == ("maximum" in point["reason"])
        )
        assert not point["best"] or point["verdict"] == "ok"
        assert point["wall_ms"] is None or sum(point["phases_ms"].values()) == pytest.approx(
            point["wall_ms"]
        )
    assert load_sweep(tmp_path / "a.clviz").points == points
    assert len((tmp_path / "a.csv").read_text().splitlines()) == 9
    assert len(json.loads((tmp_path / "a.json").read_text())["results"]) == 8


def test_the_table_gives_reasons_and_the_best(cli):
    text = cli(
        "sweep", "square", "--items", "1024", "--work-group", "16,32,1048576", "--repeats", "3"
    ).stdout
    assert (
        "2 ok, 1 illegal" in text
        and "above this device's limit" in text
        and "Best kernel time" in text
    )


@pytest.mark.parametrize(
    "words", ["--locking all,sometimes", "--time cpu", "--out nowhere/a.clviz"]
)
def test_bad_input_exits_2(cli, words):
    done = cli("sweep", "square", *words.split())
    assert done.returncode == 2 and done.stderr.startswith("Error:")


def test_every_run_option_takes_a_list():
    lists = {
        "kernel": "a.cl,b.cl",
        "kernel_name": "f,g",
        "device": "cpu,0",
        "items": "1,2",
        "steps": "1,2",
    }
    lists |= {
        "work_group": "1,auto",
        "locking": "all,none",
        "finish": "never,end",
        "host_memory": "pinned,mapped",
    }
    lists |= {"repeats": "1,2", "warmup": "0,1", "build_options": ",-w", "reference": "off,auto"}
    lists |= {"record_mib": "1,2", "timeout_s": "1,2.5"}
    lists |= {"params": ["a=1,2"], "defines": ["B=x,y", "C"], "include_dirs": ["p,q", "r"]}
    for name, text in lists.items():
        specs = grid(
            Spec(kernel=""), axes_from({"kernel": "square", "force_race": False, name: text})
        )
        assert len(specs) == 2 and [axis.partition(".")[0] for axis in varying_axes(specs)] == [
            name
        ]


def test_python_sweeps_lists_points_and_arrays(tmp_path):
    x = np.arange(64, dtype=np.float32)
    result = sweep(
        "square",
        device="cpu",
        work_group=np.array([8, 16]),
        args={"x": x},
        expected={"y": x * x},
        repeats=2,
    )
    assert [(p["spec"]["items"], p["local_size"], p["verdict"]) for p in result.points] == [
        (64, [8], "ok"),
        (64, [16], "ok"),
    ]
    assert len(result.best) == 1
    listed = sweep(
        "square", items=256, repeats=1, points=[{"locking": "none"}, {"items": range(8, 10)}]
    )
    assert [point["spec"]["items"] for point in listed.points] == [256, 8, 9]
    stopped = sweep("square", items=[64, 128, 256], progress=lambda so_far: len(so_far.points) < 2)
    assert stopped.partial and len(stopped.points) == 2
    with pytest.raises(InputError, match="Did you mean 'work_group'"):
        sweep("square", workgroup=[1, 2])


def test_t4_names_each_kind_of_invalid_point(mixed):
    results = t4_document(mixed)["results"]
    for point, result in zip(mixed.points, results, strict=True):
        assert set(result["configuration"]) == {"items", "work_group", "locking"}
        assert result["invalidity"] == (
            "correct" if point.sound else "correctness" if point.wall else "constraints"
        )
        assert result["correctness"] == point.sound
        judged = point.end_to_end
        assert result["times"]["runtimes"] == (list(judged.values_ms) if judged else [])


def test_csv_cells_are_safe_in_a_spreadsheet(swept, moody, tmp_path):
    result = swept(moody, {"defines.NOTE": ["=1+1", "@x", "-3"]}, repeats=1)
    write_sweep_csv(result, tmp_path / "a.csv")
    with (tmp_path / "a.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["defines.NOTE"] for row in rows] == ["'=1+1", "'@x", "-3"]
    assert [float(row["wall_ms"]) for row in rows] == [
        point.wall.median_ms for point in result.points
    ]
