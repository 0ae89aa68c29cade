import dataclasses
import json
import os
import subprocess
import sys

import pytest

from clviz.analysis.diagnosis import diagnose
from clviz.cli.limits import print_advice
from clviz.cli.next_steps import Invocation
from clviz.engine.client import Engine
from clviz.model.device import choose_device
from clviz.model.errors import InputError, StoppedError
from clviz.model.limits import MemoryLevel
from clviz.model.spec import HOST_MEMORIES, Spec
from clviz.runs.limits import cache_path, cached_limits, limits_of, with_cached_limits


@pytest.fixture
def cpu(engine):
    return choose_device(engine.devices(), "cpu")


def clviz(*words):
    return subprocess.run(
        [sys.executable, "-m", "clviz", *words], capture_output=True, text=True, check=False
    )


@pytest.mark.parametrize("kind", ["cpu", pytest.param("gpu", marks=pytest.mark.gpu)])
def test_every_limit_is_measured(limits_for, kind):
    limits = limits_for(kind)
    assert tuple(limits.transfers) == HOST_MEMORIES
    assert 0 < limits.launch.latency_us < limits.launch.round_trip_us
    assert limits.scalar_flops_per_s <= limits.flops_per_s
    sizes = [level.size_bytes for level in limits.memory]
    assert sizes == sorted(set(sizes))
    assert limits.groups[0].work_group == 1


def test_the_command_measures_once_and_runs_pick_the_figures_up(execute, cpu):
    run = execute("square", items=1024, repeats=1)
    assert with_cached_limits(run).limits is None
    first = json.loads(clviz("limits", "--device", "cpu", "--json").stdout)
    assert first["cached"] is False
    assert with_cached_limits(run).limits.flops_per_s == first["flops_per_s"]
    assert "Use --again" in clviz("limits", "--device", "cpu").stdout
    assert cached_limits(cpu).created == first["created"]
    assert cached_limits(cpu.model_copy(update={"driver": "newer"})) is None
    assert cached_limits(cpu.model_copy(update={"compute_units": cpu.compute_units + 1})) is None


def test_an_unknown_device_is_bad_input():
    done = clviz("limits", "--device", "abacus")
    assert done.returncode == 2
    assert "No device matches" in done.stderr


@pytest.mark.parametrize("text", [b"", b"{", b"[]", b'{"flops_per_s": -1}', b"\xff\xfe"])
def test_a_damaged_cache_counts_as_none(cpu, text):
    cache_path(cpu).parent.mkdir(parents=True)
    cache_path(cpu).write_bytes(text)
    assert cached_limits(cpu) is None


def test_stopping_keeps_nothing_and_leaves_the_engine_usable(cpu):
    with Engine() as engine:
        with pytest.raises(StoppedError):
            limits_of(engine, cpu, watcher=lambda progress: engine.stop.set())
        engine.stop.clear()
        assert cached_limits(cpu) is None
        assert cpu in engine.devices()


def test_a_simulator_is_refused(engine, cpu):
    with pytest.raises(InputError, match="simulator"):
        limits_of(engine, cpu.model_copy(update={"kind": "simulator"}))


def test_the_ceiling_for_a_size_is_never_below_that_for_a_larger_one(limits_for):
    levels = tuple(
        MemoryLevel(size_bytes=size, bytes_per_s=rate)
        for size, rate in ((10, 8), (100, 9), (1000, 2))
    )
    limits = limits_for("cpu").model_copy(update={"memory": levels})
    assert [limits.bandwidth_for(size) for size in (1, 10, 999, 1000, 10**9)] == [9, 9, 9, 2, 2]


def test_advice_in_the_terminal_names_the_options_to_try(bottleneck, capsys):
    run = dataclasses.replace(bottleneck("round_trips", steps=50), limits=None)
    print_advice(run, diagnose(run), Invocation(Spec(kernel="mine.cl", steps=50)))
    printed = capsys.readouterr().out
    assert "Blocking round trips" in printed
    assert "Try: clviz run mine.cl --steps 50 --locking events" in printed
    assert "clviz limits" in printed


def test_the_window_that_asks_for_limits_is_not_another_program():
    code = (
        "import os; from clviz.engine.child.limits.probes import own_s; print(own_s() - "
        "sum(os.times()[:4]))"
    )
    ours_s = sum(os.times()[:2])
    assert float(subprocess.check_output([sys.executable, "-c", code])) == pytest.approx(
        ours_s, abs=0.2
    )
