"""clviz: where did the time go, is the output right, and why? The names in `__all__` are the public API."""

import importlib
from typing import TYPE_CHECKING, Any

from clviz.version import __version__

if TYPE_CHECKING:
    from clviz.api.result import Result, load
    from clviz.api.running import run
    from clviz.model.errors import ClvizError, DeviceError, InputError
    from clviz.model.finding import Finding

__all__ = ["ClvizError", "DeviceError", "Finding", "InputError", "Result", "__version__", "load", "run"]

# Loaded on first use, so that the command line and the child process start quickly.
_HOMES = {
    "ClvizError": "model.errors",
    "DeviceError": "model.errors",
    "InputError": "model.errors",
    "Finding": "model.finding",
    "Result": "api.result",
    "load": "api.result",
    "run": "api.running",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'clviz' has no attribute '{name}'")
    return getattr(importlib.import_module(f"clviz.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
