"""Finds the plots that a window is showing, whichever part put them there."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QTabWidget, QWidget

from clviz.model.run import BaseRun
from clviz.studies.answers.evidence import PartEvidence
from clviz.sweeps.result import Sweep
from clviz.ui.charts.base import Chart
from clviz.ui.export.captions import caption_for, part_caption, sweep_caption
from clviz.ui.shell.tabs import ViewHolder


@runtime_checkable
class ShowsStudyPart(Protocol):
    """A widget whose plots are captioned by a part of a study."""

    evidence: PartEvidence | None


@runtime_checkable
class ShowsSweep(Protocol):
    """A widget whose plots are captioned by a sweep."""

    sweep: Sweep | None


@runtime_checkable
class ShowsRuns(Protocol):
    """A widget whose plots are captioned by several runs."""

    runs: Sequence[BaseRun] | None


@runtime_checkable
class ShowsRun(Protocol):
    """A widget whose plots are captioned by one run."""

    run: BaseRun | None


def _subject_of(widget: QWidget) -> PartEvidence | Sweep | list[BaseRun] | None:
    if isinstance(widget, ShowsStudyPart) and widget.evidence:
        return widget.evidence
    if isinstance(widget, ShowsSweep) and widget.sweep:
        return widget.sweep
    if isinstance(widget, ShowsRuns) and widget.runs:
        return list(widget.runs)
    if isinstance(widget, ShowsRun) and widget.run:
        return [widget.run]
    return None


@dataclass(frozen=True)
class Shown:
    """One plot, or several that stand side by side and belong together."""

    title: str
    plots: tuple[Chart, ...]

    def caption(self, current: BaseRun | None) -> str:
        subject = self._subject(current)
        if isinstance(subject, PartEvidence):
            return part_caption(subject)
        return sweep_caption(subject) if isinstance(subject, Sweep) else caption_for(subject)

    def name(self, current: BaseRun | None) -> str:
        """For its file."""
        subject = self._subject(current)
        if isinstance(subject, PartEvidence):
            return subject.part.title
        if isinstance(subject, Sweep):
            return subject.name
        return " ".join([*(run.name or run.subject for run in subject[:1]), self.title.lower()])

    def _subject(self, current: BaseRun | None) -> PartEvidence | Sweep | list[BaseRun]:
        """What the plot says that it shows, or else the nearest widget round it that says."""
        widget: QWidget | None = self.plots[0]
        while widget is not None:
            if subject := _subject_of(widget):
                return subject
            widget = widget.parentWidget()
        return [current] if current else []


def shown_plots(window: QWidget) -> list[Shown]:
    """From the top left. Empty plots are left out."""
    rows: dict[object, list[Chart]] = {}
    plots = [
        plot for plot in window.findChildren(Chart) if plot.isVisible() and not plot.empty_text
    ]
    for plot in sorted(plots, key=lambda plot: plot.mapToGlobal(QPoint()).toTuple()[::-1]):
        row_y = 0 if plot.square else plot.y()  # a grid of pictures belongs together
        rows.setdefault((plot.parentWidget(), row_y, type(plot)), []).append(plot)
    homes = [_home(row[0]) for row in rows.values()]
    found = [
        Shown(_title(row[0], is_alone=homes.count(home) == 1), tuple(row))
        for row, home in zip(rows.values(), homes, strict=True)
    ]
    titles = [shown.title for shown in found]
    for index, title in enumerate(titles):
        if titles.count(title) > 1:
            number = titles[: index + 1].count(title)
            found[index] = Shown(f"{title} {number}", found[index].plots)
    return found


def _home(plot: QWidget) -> QWidget | None:
    widget = plot.parentWidget()
    while widget is not None and not isinstance(widget, QTabWidget | ViewHolder):
        widget = widget.parentWidget()
    return widget


def _title(plot: Chart, is_alone: bool) -> str:
    """A plot that has a view to itself takes the view's title."""
    home = _home(plot)
    if isinstance(home, QTabWidget):
        return home.tabText(home.currentIndex())
    if isinstance(home, ViewHolder) and (is_alone or not plot.accessibleName()):
        return home.title
    return str(plot.accessibleName() or plot.window().windowTitle())
