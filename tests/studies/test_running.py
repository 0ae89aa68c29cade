import dataclasses
import json
import os
import subprocess
import sys

import numpy as np
import pytest

from clviz.engine.client import Engine
from clviz.model.errors import ConsentError, InputError
from clviz.reader.load import load_program
from clviz.runs.preparing import prepare
from clviz.store.run_file import load_bundle, save_bundle
from clviz.studies.answers.evidence import PartEvidence
from clviz.studies.answers.soundness import ulps_of
from clviz.studies.reading import load_study
from clviz.studies.running import plan_study, run_study, study_devices
from clviz.studies.summary import study_summary


def clviz(*words, **environment):
    command = [sys.executable, "-m", "clviz", *map(str, words)]
    return subprocess.run(
        command, capture_output=True, encoding="utf-8", env=os.environ | environment, check=False
    )


def test_every_point_is_measured_or_explained(small):
    ladder = small.studies[0].parts[0]
    outcomes = {row.case: row.point.outcome for row in PartEvidence.of(ladder, small).rows}
    assert outcomes == {"all": "ok", "forced": "corrupt", "too wide": "illegal"}
    assert "“forced” is corrupt" in " ".join(ladder.sentences)
    assert [
        "“elsewhere” was skipped" in ladder.remarks[0],
        "not measured (illegal)" in ladder.remarks[1],
    ] == [True] * 2


def test_the_threads_figures_stay_out_of_the_answer(small):
    summary = study_summary(small.studies[0], small)
    assert summary["parts"][0]["thread"]["figures"][0]["ms"] == 98765
    assert "98.8 s" not in " ".join(summary["answer"])
    assert all(part["answer"] for part in summary["parts"])
    assert [each["items"] for each in summary["parts"][1]["numpy"] if each["wall_ms"]] == [
        1024,
        2048,
        4096,
    ]


def test_ulps_count_neighbouring_floats(execute):
    run = execute("square", items=100, repeats=1)
    assert [(each.largest, each.exact_share) for each in ulps_of(run, "")] == [(0, 1.0)]
    values = run.records["y"].copy()
    values.view(np.int32)[0, 3] += 7
    values[0, 4] = np.nan
    (found,) = ulps_of(dataclasses.replace(run, records={"y": values}), "")
    assert (found.largest, found.non_finite, found.exact_share) == (7, 1, 0.98)


def test_a_saved_study_is_read_and_projected_with_no_opencl(small, tmp_path):
    save_bundle(path := tmp_path / "s.clviz", small)
    assert load_bundle(path).studies == small.studies
    done = clviz(
        "study", path, "--json", "--data-size", "300GB", OCL_ICD_VENDORS=str(tmp_path / "none")
    )
    before, after = (
        each["parts"][3]
        for each in (study_summary(small.studies[0], small), json.loads(done.stdout))
    )
    assert after["answer"][0].startswith("Projection, not a measurement: 300GB through 1 GB")
    assert after["projections"][0]["rivals_ms"]["NumPy"] == pytest.approx(
        10 * before["projections"][0]["rivals_ms"]["NumPy"]
    )
    text = clviz("study", path).stdout
    assert all(
        words in text
        for words in ("A <b>small</b> question", "From the thread", "98.8 s", "Largest error")
    )


def test_the_command_runs_a_built_in(tmp_path):
    done = clviz(
        "study",
        "word-search",
        "--quick",
        "--json",
        "--device",
        "cpu",
        "--out",
        tmp_path / "w.clviz",
    )
    points = json.loads(done.stdout)["points"]
    assert done.returncode == 0
    assert [point["verdict"] for point in points] == ["ok"] * 4
    assert {"spec", "wall_ms", "phases_ms", "findings", "part", "case"} <= points[0].keys()
    assert load_bundle(tmp_path / "w.clviz").studies[0].quick


def test_bad_input_is_refused_before_anything_runs():
    for words, says in (
        (["nuerons"], "Did you mean 'neurons'"),
        (["squares", "--data-size", "1GB"], "projects nothing"),
    ):
        done = clviz("study", *words)
        assert (done.returncode, says in done.stderr) == (2, True)


@pytest.mark.parametrize("name", ["neurons", "work-groups", "squares", "random-access"])
def test_every_quick_point_of_a_built_in_is_legal(engine, name):
    for plan in plan_study(load_study(name), study_devices(engine, ["cpu"]), quick=True):
        (found,) = plan.by_device.values()
        last_of_each = {each.case: each.spec for each in found}.values()
        assert all(prepare(engine, *load_program(spec)).plan.outputs for spec in last_of_each)
        assert not plan.remarks


def test_a_users_python_needs_consent_and_is_then_timed(engine, with_python):
    with pytest.raises(ConsentError):
        run_study(engine, load_study(str(with_python)))
    assert not (with_python.parent / "ran").exists()
    (baseline,) = (
        run_study(engine, load_study(str(with_python)), allow_python=True)
        .studies[0]
        .parts[0]
        .baselines
    )
    assert baseline.wall.low_ms >= 50  # it sleeps for so long


def test_a_mistake_in_the_last_part_costs_no_measurement(engine, small_file, tmp_path):
    text = small_file.read_text(encoding="utf-8").replace("params.region", "params.regoin")
    (path := tmp_path / "s.toml").write_text(text, encoding="utf-8")
    told = []
    with pytest.raises(InputError, match="Did you mean 'region'"):
        run_study(engine, load_study(str(path)), watcher=told.append)
    assert told == []


def test_a_stopped_study_keeps_its_finished_parts(small_file):
    with Engine() as engine:

        def watch(progress):
            if progress.text.startswith("Sizes"):
                engine.stop.set()

        (study,) = run_study(engine, load_study(str(small_file)), watcher=watch).studies
    assert study.partial == "Stopped in part 2 of 4, Sizes."
    assert [bool(part.sentences) for part in study.parts] == [True]


@pytest.mark.gpu
def test_a_gpu_is_raced_against_the_cpu(engine):
    bundle = run_study(engine, load_study("word-search"), quick=True)
    assert {point.verdict for point in bundle.sweeps[0].points} == {"ok"}
    assert any(text.startswith("On the GPU") for text in bundle.studies[0].parts[0].sentences)
