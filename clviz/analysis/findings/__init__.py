"""Findings that need no reference. To add one, write a module with `find(repeat)` and list it here."""

import importlib

from clviz.analysis.findings.repeat import Repeat
from clviz.model.finding import Finding

FINDERS = ("timestamps", "early_look", "overruns")


def findings_of(repeat: Repeat) -> tuple[Finding, ...]:
    modules = (importlib.import_module(f"{__name__}.{name}") for name in FINDERS)
    return tuple(finding for module in modules for finding in module.find(repeat))
