"""What a bundle holds, as its user would count it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from clviz.model.bundle import Bundle
from clviz.model.units import count

if TYPE_CHECKING:
    from clviz.model.sweep import Sweep


def own_sweeps(bundle: Bundle) -> list[Sweep]:
    """Those that were not measured for one of its studies."""
    of_studies = {key for study in bundle.studies for result in study.parts for key in result.sweep_keys}
    return [sweep for sweep in bundle.sweeps if sweep.key not in of_studies]


def contents(bundle: Bundle) -> str:
    """Such as "3 runs and 1 sweep"."""
    nouns = {"run": bundle.runs, "sweep": own_sweeps(bundle), "study": bundle.studies, "bookmark": bundle.bookmarks}
    counts = [count(len(held), noun).replace("studys", "studies") for noun, held in nouns.items() if held]
    *most, last = counts or ["nothing"]
    return f"{', '.join(most)} and {last}" if most else last
