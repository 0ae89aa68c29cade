import dataclasses
import inspect
import re
import shlex

import numpy as np
import pytest
import typer

import clviz
from clviz.cli.options import spec_from
from clviz.cli.run import run as run_command
from clviz.model.errors import ConsentError
from clviz.model.spec import Spec
from clviz.reader.load import load_program
from clviz.runs.again import compare_outputs, compare_times, prepare_again
from clviz.runs.reproduce import as_command, as_python, caveats, needs_consent, portable_spec
from clviz.runs.running import execute
from clviz.store.run_file import load_bundle

EVERYTHING = Spec(
    kernel="my kernel's.cl",
    kernel_name="k",
    launch="k:2",
    prepend=("first part.cl",),
    device="GeForce (R) 9",
    items=1000,
    steps=3,
    work_group=(16, 8),
    locking="none",
    finish="end",
    host_memory="pinned",
    repeats=2,
    warmup=0,
    unprofiled="off",
    params={"dt": 1e-05, "n": -3, "x.init": "file a b.csv"},
    defines={"NAME": "$(a) * 2"},
    include_dirs=("in c",),
    build_options=("-cl-fast-relaxed-math", "-w"),
    reference="off",
    force_race=True,
    record_mib=4,
    timeout_s=1.5,
    stream="double",
    stream_mib=8,
)


def test_the_sample_spec_leaves_nothing_out():
    assert EVERYTHING.model_fields_set == set(Spec.model_fields)


def test_the_command_parses_back_to_the_same_spec():
    app = typer.Typer()
    app.command()(run_command)
    words = shlex.split(as_command(EVERYTHING, allow_python=True))
    given = typer.main.get_command(app).make_context("run", words[2:]).params
    assert words[:2] == ["clviz", "run"] and given["allow_python"]
    assert spec_from({name: given[name] for name in Spec.model_fields}) == EVERYTHING
    assert as_command(Spec(kernel="hh-step")) == "clviz run hh-step"


def test_the_python_uses_only_arguments_that_exist():
    call = as_python(EVERYTHING).partition("clviz.run")[2].rpartition("print")[0]
    bound = eval(f"bind{call}", {"bind": inspect.signature(clviz.run).bind}).arguments
    assert (bound["kernel"], bound["params"], bound["timeout"]) == (
        EVERYTHING.kernel,
        EVERYTHING.params,
        1.5,
    )


def test_the_python_gives_the_same_output(safe):
    names = {}
    exec(as_python(portable_spec(safe), needs_consent(safe.program)), names)
    assert np.array_equal(names["result"].outputs["Vout"], safe.records["Vout"])


def again(engine, run):
    plan = prepare_again(engine, run)
    return execute(engine, plan.spec, program=plan.program), plan.changes


def from_elsewhere(run, **choices):
    device = run.plan.device.model_copy(
        update={"key": "far away", "name": "Other", "kind": "accelerator"}
    )
    spec = run.plan.spec.but(device=device.key, **choices)
    return dataclasses.replace(
        run, plan=run.plan.model_copy(update={"device": device, "spec": spec})
    )


def test_a_saved_built_in_runs_again_unasked(engine, saved, safe, racy):
    before = load_bundle(saved(safe)).runs[0]
    after, changes = again(engine, before)
    assert (after.verdict, changes) == ("ok", ()) and after.key != before.key
    assert compare_outputs(before, after) == "The outputs are the same, bit for bit."
    assert re.match(r"Vout: \d+ of 960 samples beyond the tolerance", compare_outputs(before, racy))
    assert "(corrupt) (forced race), against" in compare_times(before, racy)


def test_settings_that_do_not_fit_here_are_changed_and_named(engine, safe):
    after, changes = again(engine, from_elsewhere(safe, work_group=1 << 20, reference="far away"))
    assert after.verdict == "ok"
    assert "'far away' is not here" in changes[0] and "1048576 is not allowed here" in changes[1]


def test_python_that_is_not_the_installed_built_ins_needs_consent(engine, saved, safe, tmp_path):
    program = safe.program
    proof = tmp_path / "ran"
    python = {
        name: f"{code}\nopen({str(proof)!r}, 'w').close()" for name, code in program.python.items()
    }
    reference = program.manifest.reference.model_copy(
        update={"python": program.manifest.reference.step}
    )
    for changed in (
        dataclasses.replace(program, python=python),
        dataclasses.replace(
            program, manifest=program.manifest.model_copy(update={"reference": reference})
        ),
    ):
        run = load_bundle(saved(dataclasses.replace(safe, program=changed))).runs[0]
        assert needs_consent(run.program)
        with pytest.raises(ConsentError):
            again(engine, run)
    assert not proof.exists()


def test_a_run_is_repeated_from_the_file_alone(engine, saved, tmp_path):
    source = tmp_path / "twice.cl"
    x = np.arange(64, dtype="f4")
    source.write_text(
        "kernel void f(global const float *x, global float *y) { int i = get_global_id(0); y[i] "
        "= 2 * x[i]; }"
    )
    program, spec = load_program(
        Spec(kernel=str(source), device="cpu"), arrays={"x": x}, expected={"y": 2 * x}
    )
    before = load_bundle(saved(execute(engine, spec, program=program))).runs[0]
    source.unlink()
    after, _ = again(engine, before)
    assert after.verdict == "ok" and np.array_equal(after.records["y"][0], 2 * x)
    assert "x, the expected y" in caveats(before)[0]
