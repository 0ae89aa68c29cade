"""The figures that a study quotes from its thread, matched to the points that they stand beside."""

from clviz.model.units import count, duration
from clviz.studies.answers.evidence import Row
from clviz.studies.definition import Part, ThreadFigure

LABEL = "From the thread, on its author's hardware"


def figure_for(part: Part, row: Row) -> ThreadFigure | None:
    """Only for the same case, size and kind of device: a quick run has none."""
    items, steps = row.size
    for figure in part.thread:
        same_size = figure.items in (None, items) and figure.steps in (None, steps)
        if same_size and figure.device == row.device.kind and figure.case in ("", row.case):
            return figure
    return None


def _subject(figure: ThreadFigure) -> str:
    words = [f"“{figure.case}”"] if figure.case else []
    if figure.items:
        words.append(count(figure.items, "item"))
    if figure.steps:
        words.append(count(figure.steps, "step"))
    return ", ".join(words)


def thread_lines(part: Part) -> list[str]:
    grouped: dict[str, list[str]] = {}
    for figure in part.thread:
        time = f"{figure.device.upper()} {duration(figure.ms)}".replace(" ", "\xa0")
        if figure.note:
            time += f" ({figure.note})"
        grouped.setdefault(_subject(figure), []).append(time)
    lines = [part.thread_says] if part.thread_says else []
    for subject, times in grouped.items():
        opening = f"{subject}: " if subject else ""
        lines.append(f"{opening}{', '.join(times)}.")
    return lines
