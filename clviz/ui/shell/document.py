"""All that the window holds and that Save would write."""

from __future__ import annotations

from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from clviz.model.bookmark import Bookmark
from clviz.store.bundle import Bundle
from clviz.ui.shell.run_list import RunList

if TYPE_CHECKING:
    from clviz.studies.result import StudyResult
    from clviz.sweeps.result import Sweep


class Document(QObject):
    """The runs, sweeps, studies and bookmarks that are open, from however many files."""

    changed = Signal()  # a sweep or a study came, changed or went
    sweep_put = Signal(object)
    study_put = Signal(object)
    opened = Signal(object)  # a Bundle, after its runs, sweeps and studies have been put

    def __init__(self, runs: RunList) -> None:
        super().__init__(runs)
        self._runs = runs
        self.sweeps: dict[str, Sweep] = {}
        self.studies: dict[str, StudyResult] = {}
        self.bookmarks: tuple[Bookmark, ...] = ()

    def put_sweep(self, sweep: Sweep) -> None:
        self.sweeps[sweep.key] = sweep
        self.sweep_put.emit(sweep)
        self.changed.emit()

    def remove_sweep(self, key: str) -> None:
        self.sweeps.pop(key, None)
        self.changed.emit()

    def put_study(self, study: StudyResult) -> None:
        self.studies[study.key] = study
        self.study_put.emit(study)
        self.changed.emit()

    def remove_study(self, key: str) -> None:
        self.studies.pop(key, None)
        self.changed.emit()

    def bundle(self) -> Bundle:
        return Bundle(
            runs=tuple(self._runs.ended),
            sweeps=tuple(self.sweeps.values()),
            studies=tuple(self.studies.values()),
            bookmarks=self.bookmarks,
        )

    def show_bundle(self, bundle: Bundle) -> None:
        """Adds to what is open, so that files from several machines can be compared."""
        for run in bundle.runs:
            self._runs.kept.add(run.key)
            self._runs.put(run)
        for sweep in bundle.sweeps:
            self.put_sweep(sweep)
        for study in bundle.studies:
            self.put_study(study)
        self.opened.emit(bundle)
