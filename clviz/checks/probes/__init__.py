"""Each probe is a module here, with a `PURPOSE` and a `probe(rig, sheet)`, listed in `PROBES`."""

import importlib
from types import ModuleType


def probe_module(name: str) -> ModuleType:
    return importlib.import_module(f"{__name__}.{name.replace('-', '_')}")
