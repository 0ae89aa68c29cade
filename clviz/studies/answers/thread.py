"""The figures that a study quotes from its thread, matched to the points that they stand beside."""

from clviz.model.units import count, duration
from clviz.studies.answers.evidence import Row
from clviz.studies.definition import Part, ThreadFigure

LABEL = "From the thread, on its author's hardware"


def figure_for(part: Part, row: Row) -> ThreadFigure | None:
    """Only for the same case, size and kind of device: a quick run has none."""
    return next(
        (
            figure
            for figure in part.thread
            if figure.device == row.device.kind
            and figure.case in ("", row.case)
            and figure.items in (None, row.size[0])
            and figure.steps in (None, row.size[1])
        ),
        None,
    )


def thread_lines(part: Part) -> list[str]:
    grouped: dict[str, list[str]] = {}
    for figure in part.thread:
        sizes = [
            count(number, noun)
            for number, noun in ((figure.items, "item"), (figure.steps, "step"))
            if number
        ]
        what = ", ".join(filter(None, (figure.case and f"“{figure.case}”", *sizes)))
        time = f"{figure.device.upper()} {duration(figure.ms)}".replace(" ", "\xa0")
        time += f" ({figure.note})" * bool(figure.note)
        grouped.setdefault(what, []).append(time)
    lines = [f"{what}{': ' * bool(what)}{', '.join(times)}." for what, times in grouped.items()]
    return [*filter(None, [part.thread_says]), *lines]
