import dataclasses
from pathlib import Path

import pytest

from clviz.engine.limits import measure_limits
from clviz.model.device import choose_device

KERNELS = Path(__file__).parent / "kernels"


@pytest.fixture(scope="session")
def limits_for(engine):
    measured = {}

    def limits(kind):
        if kind not in measured:
            measured[kind] = measure_limits(
                engine, choose_device(engine.devices(), kind), lambda text, fraction: None
            )
        return measured[kind]

    return limits


@pytest.fixture(scope="session")
def bottleneck(execute, limits_for):
    """bottleneck("transfers") runs the kernel built to have that limit, with real device limits."""

    def run(name, device="cpu", **choices):
        path = KERNELS / f"{name}.toml"
        made = execute(path if path.exists() else name, device=device, **choices)
        return dataclasses.replace(made, limits=limits_for(device))

    return run


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
