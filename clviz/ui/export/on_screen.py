"""Finds the plots that a window is showing, whichever feature put them there."""

from dataclasses import dataclass

from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QDockWidget, QTabWidget, QWidget

from clviz.model.run import Run
from clviz.studies.answers.evidence import PartEvidence
from clviz.sweeps.result import Sweep
from clviz.ui.charts.base import Chart
from clviz.ui.export.captions import caption_for, part_caption, sweep_caption


@dataclass(frozen=True)
class Shown:
    """One plot, or several that stand side by side and belong together."""

    title: str
    plots: tuple[Chart, ...]

    def caption(self, current: Run | None) -> str:
        subject = self._subject(current)
        if isinstance(subject, PartEvidence):
            return part_caption(subject)
        return sweep_caption(subject) if isinstance(subject, Sweep) else caption_for(subject)

    def name(self, current: Run | None) -> str:
        """For its file."""
        subject = self._subject(current)
        if isinstance(subject, PartEvidence):
            return subject.part.title
        if isinstance(subject, Sweep):
            return subject.name
        return " ".join(
            [*(run.name or run.program.name for run in subject[:1]), self.title.lower()]
        )

    def _subject(self, current: Run | None) -> PartEvidence | Sweep | list[Run]:
        """A plot, or a widget round it, says what it shows by having `evidence`, a `sweep`, `runs` or a `run`."""
        widget: QWidget | None = self.plots[0]
        while widget is not None:
            if isinstance(
                whole := getattr(widget, "evidence", None) or getattr(widget, "sweep", None),
                PartEvidence | Sweep,
            ):
                return whole
            runs = getattr(widget, "runs", None)
            held = runs if isinstance(runs, tuple | list) else [getattr(widget, "run", None)]
            if found := [run for run in held if isinstance(run, Run)]:
                return found
            widget = widget.parentWidget()
        return [current] if current else []


def shown_plots(window: QWidget) -> list[Shown]:
    """From the top left. Empty plots are left out."""
    rows: dict[object, list[Chart]] = {}
    plots = [
        plot for plot in window.findChildren(Chart) if plot.isVisible() and not plot.empty_text
    ]
    for plot in sorted(plots, key=lambda plot: plot.mapToGlobal(QPoint()).toTuple()[::-1]):
        rows.setdefault((plot.parentWidget(), plot.y(), type(plot)), []).append(plot)
    found = [Shown(_title(row[0]), tuple(row)) for row in rows.values()]
    found.sort(key=lambda shown: isinstance(_home(shown.plots[0]), QDockWidget))
    titles = [shown.title for shown in found]
    return [
        Shown(f"{shown.title} {titles[: index + 1].count(shown.title)}", shown.plots)
        if titles.count(shown.title) > 1
        else shown
        for index, shown in enumerate(found)
    ]


def _home(plot: QWidget) -> QWidget | None:
    widget = plot.parentWidget()
    while widget is not None and not isinstance(widget, QTabWidget | QDockWidget):
        widget = widget.parentWidget()
    return widget


def _title(plot: Chart) -> str:
    home = _home(plot)
    if isinstance(home, QTabWidget):
        return home.tabText(home.currentIndex())
    return plot.accessibleName() or (home or plot.window()).windowTitle()
