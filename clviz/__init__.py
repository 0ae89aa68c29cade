"""clviz: where did the time go, is the output right, and why? `__all__` is the public API."""

import importlib
from typing import TYPE_CHECKING, Any

from clviz.model.forking import working as _working
from clviz.version import __version__

if TYPE_CHECKING:
    from clviz.api.capturing import capture
    from clviz.api.checking import CheckResult, check
    from clviz.api.inspecting import InspectionResult, inspect
    from clviz.api.running import Result, load, run
    from clviz.api.sweeping import SweepResult, load_sweep, sweep
    from clviz.model.errors import ClvizError, DeviceError, InputError
    from clviz.model.finding import Finding

__all__ = [
    "CheckResult",
    "ClvizError",
    "DeviceError",
    "Finding",
    "InputError",
    "InspectionResult",
    "Result",
    "SweepResult",
    "__version__",
    "capture",
    "check",
    "inspect",
    "load",
    "load_sweep",
    "run",
    "sweep",
]

# Loaded on first use, so that the command line and the child process start quickly.
_HOMES = {
    "ClvizError": "model.errors",
    "DeviceError": "model.errors",
    "InputError": "model.errors",
    "Finding": "model.finding",
    "Result": "api.running",
    "load": "api.running",
    "run": "api.running",
    "capture": "api.capturing",
    "CheckResult": "api.checking",
    "check": "api.checking",
    "InspectionResult": "api.inspecting",
    "inspect": "api.inspecting",
    "SweepResult": "api.sweeping",
    "load_sweep": "api.sweeping",
    "sweep": "api.sweeping",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'clviz' has no attribute '{name}'")
    with _working():
        return getattr(importlib.import_module(f"clviz.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
