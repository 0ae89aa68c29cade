"""Both players make the same calls from one script, and the second pass repeats the first."""

import json
import re
import threading

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clviz.analysis.time.largest import measuring_text
from clviz.cli.commands import run_command
from clviz.engine.client import Engine
from clviz.model.events import HOST_PHASES, PHASES
from clviz.model.spec import Spec
from clviz.model.timing import SecondPass, Timing
from clviz.runs.running import execute

HH = Spec(kernel="hh-step", device="cpu", steps=40, reference="off")
CALL = ["op", "blocking", "queue", "target", "round", "size_bytes"]
SPECS = [
    HH,
    HH.but(locking="vout", host_memory="pinned", finish="end"),
    HH.but(locking="events"),
    HH.but(locking="events", host_memory="mapped"),
    HH.but(locking="none", finish="step"),
    HH.but(locking="none", force_race=True),
    HH.but(kernel="hh-loop", items=3000, steps=700, record_mib=1),
    Spec(kernel="gather-image", device="cpu", items=4096, reference="off", repeats=1),
    Spec(kernel="square", device="cpu", items=700_001, stream="double", stream_mib=1, repeats=1),
]


@pytest.fixture(scope="module")
def without_compiler():
    with Engine({"CC": "no-such-compiler"}) as engine:
        yield engine


@pytest.mark.parametrize("spec", SPECS, ids=lambda spec: f"{spec.kernel}-{spec.locking}")
def test_python_plays_as_c_does(engine, without_compiler, spec):
    native = execute(engine, spec)
    python = execute(without_compiler, spec)
    assert (native.timing.player, python.timing.player) == ("c", "python")
    assert "no C compiler" in measuring_text(python.timing)
    assert native.events.rows[CALL].tolist() == python.events.rows[CALL].tolist()
    assert native.events.dependencies.tolist() == python.events.dependencies.tolist()
    for name, record in native.records.items():
        assert record.tobytes() == python.records[name].tobytes()
    assert python.timing.unprofiled_ms > 0


@pytest.mark.parametrize("memory", ["pageable", "pinned", "mapped"])
def test_the_second_pass_launches_the_same_steps(engine, tmp_path, memory):
    (tmp_path / "say.cl").write_text(
        "kernel void say(global int *x, int now) {\n"
        '    if (get_global_id(0) == 0) printf("<%d %d>\\n", now, x[0]++);\n'
        "}\n"
    )
    (tmp_path / "say.toml").write_text(
        'source = "say.cl"\n[[launches]]\nkernel = "say"\nglobal = [1]\n'
        "[defaults]\nitems = 1\nsteps = 200\n"
        '[loop]\nkind = "step"\n[args.x]\ntype = "int"\nrole = "inout"\n'
        'init = { kind = "constant", value = 7 }\n'
        '[args.now]\ntype = "int"\nrole = "scalar"\nvalue = "step"\n'
    )
    spec = Spec(kernel=str(tmp_path / "say.toml"), device="cpu", reference="off", repeats=1)
    run = execute(engine, spec.but(host_memory=memory, locking="events"))
    engine.close()
    log = run.log + engine.take_log()
    assert run.timing.second_pass and log.count("<199 206>") == 2


@pytest.mark.parametrize("player", ["engine", "without_compiler"])
def test_both_passes_keep_the_offset_a_null_and_a_samplers_modes(request, tmp_path, player):
    (tmp_path / "say.cl").write_text(
        "kernel void say(read_only image2d_t ramp, sampler_t how, global int *none) {\n"
        "    float between = read_imagef(ramp, how, (float2)(1.5f, 0.5f)).x;\n"
        '    printf("<%d %d %.2f>\\n", (int)get_global_id(0), none == 0, between);\n'
        "}\n"
    )
    (tmp_path / "say.toml").write_text("""
        source = "say.cl"
        launches = [{ kernel = "say", global = [1], offset = [7] }]
        loop = { kind = "step" }
        defaults = { items = 1, steps = 200 }
        [args]
        ramp = { role = "input", image = [2, 1], init = "ramp" }
        how = { role = "sampler", normalized = true, addressing = "repeat", filtering = "linear" }
        none = { role = "null", type = "int" }
    """)
    engine = request.getfixturevalue(player)
    spec = Spec(kernel=str(tmp_path / "say.toml"), device="cpu", reference="off")
    run = execute(engine, spec)
    engine.close()
    log = run.log + engine.take_log()
    assert run.timing.second_pass and log.count("<7 1 0.50>") == log.count("<") >= 400


def test_long_commands_need_no_second_pass(engine):
    spec = Spec(kernel="square-heavy", device="cpu", items=2_000_000, reference="off", repeats=1)
    timing = execute(engine, spec).timing
    assert timing.second_pass is None and timing.unprofiled_ms == timing.wall_ms


def test_the_terminal_leads_with_the_unprofiled_time(capsys):
    def printed(*more):
        with pytest.raises(SystemExit):
            run_command(["run", "hh-step", "--device", "cpu", "--steps", "400", *more])
        return capsys.readouterr().out

    assert re.search(r"Unprofiled time .*\nmeasuring ", printed(), re.DOTALL)
    summary = json.loads(printed("--json", "--repeats", "3"))
    assert summary["unprofiled_ms"] == np.median(summary["unprofiled_repeats_ms"])
    assert sum(summary["phases_ms"].values()) == pytest.approx(summary["wall_ms"])
    assert json.loads(printed("--json", "--unprofiled", "off"))["unprofiled_ms"] is None


def test_stop_between_the_passes_keeps_the_whole_first_one():
    stop = threading.Event()

    def watch(progress):
        if "without profiling" in progress.text:
            stop.set()

    with Engine(stop=stop) as engine:
        run = execute(engine, HH.but(steps=400, repeats=1), watcher=watch)
    assert (run.partial, run.steps_done, run.timing.unprofiled_ms) == ("", 400, None)


TIMES = st.floats(0, 1e4)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.tuples(TIMES, TIMES, TIMES, st.floats(1e-3, 1e4)), st.floats(1e-3, 1e5), TIMES)
def test_the_splits_sum_to_the_unprofiled_time(phases_ms, unprofiled_ms, blocked_ms):
    timing = Timing(
        wall_ms=sum(phases_ms),
        apparent_ms=sum(phases_ms),
        phases_ms=dict(zip(PHASES, phases_ms, strict=True)),
        host_ms=dict.fromkeys(HOST_PHASES, sum(phases_ms) / 4),
        second_pass=SecondPass(
            wall_ms=unprofiled_ms, apparent_ms=unprofiled_ms, blocked_ms=blocked_ms
        ),
    )
    plain = timing.without_measuring()
    assert sum(plain.phases_ms.values()) == pytest.approx(unprofiled_ms)
    assert sum(plain.host_ms.values()) == pytest.approx(unprofiled_ms)
    assert min(*plain.phases_ms.values(), *plain.host_ms.values()) >= 0
    if 0 < timing.measuring_ms < timing.phases_ms["idle"]:
        assert plain.phases_ms["kernel"] == pytest.approx(timing.phases_ms["kernel"])
