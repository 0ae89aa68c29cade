"""What one run file holds."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from clviz.model.bookmark import Bookmark
from clviz.model.run import BaseRun
from clviz.model.units import count

if TYPE_CHECKING:
    from clviz.studies.result import Results, StudyResult
    from clviz.sweeps.result import Sweep


@dataclass(frozen=True)
class Bundle:
    """Work that is saved or exported together.

    Sweeps, studies and bookmarks are plain JSON data, and refer to runs and to each other by key.
    """

    runs: tuple[BaseRun, ...] = ()
    sweeps: tuple[Sweep, ...] = ()
    studies: tuple[StudyResult, ...] = ()
    bookmarks: tuple[Bookmark, ...] = ()

    @classmethod
    def of(cls, results: Results) -> Bundle:
        return cls(results.runs, results.sweeps, results.studies)

    def without_traces(self) -> Bundle:
        return replace(self, runs=tuple(run.without_traces() for run in self.runs))


def own_sweeps(bundle: Bundle) -> list[Sweep]:
    """Those that were not measured for one of its studies."""
    of_studies = {
        key for study in bundle.studies for result in study.parts for key in result.sweep_keys
    }
    return [sweep for sweep in bundle.sweeps if sweep.key not in of_studies]


def is_about_sweeps(bundle: Bundle) -> bool:
    """Whether it has sweeps, and no runs but those that were kept for their points."""
    kept = {point.run_key for sweep in bundle.sweeps for point in sweep.points}
    return bool(bundle.sweeps) and all(run.key in kept for run in bundle.runs)


def contents(bundle: Bundle) -> str:
    """Such as "3 runs and 1 sweep"."""
    kinds = (
        (len(bundle.runs), "run", "runs"),
        (len(own_sweeps(bundle)), "sweep", "sweeps"),
        (len(bundle.studies), "study", "studies"),
        (len(bundle.bookmarks), "bookmark", "bookmarks"),
    )
    counts = [count(held, noun, plural) for held, noun, plural in kinds if held]
    *most, last = counts or ["nothing"]
    return f"{', '.join(most)} and {last}" if most else last
