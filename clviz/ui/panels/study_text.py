"""A study's words, as rich text in which everything from a file stays plain."""

import html
from collections.abc import Iterable

from clviz.analysis.answers.evidence import Evidence
from clviz.analysis.answers.thread import LABEL, figure_for, thread_lines
from clviz.model.study import PartResult, StudyResult
from clviz.model.sweep import Metric
from clviz.model.units import duration
from clviz.ui.theme import VERDICT_SYMBOLS, Theme


def _paragraphs(texts: Iterable[str], colour: str) -> str:
    return "".join(f"<p style='color:{colour}; margin:0 0 6px 0'>{html.escape(text)}</p>" for text in texts if text)


def _heading(text: str, colour: str) -> str:
    return f"<p style='color:{colour}; margin:4px 0 3px 0'><b>{html.escape(text)}</b></p>"


def provenance(study: StudyResult) -> str:
    devices = "; ".join(study.devices)
    if study.running:
        return f"Measuring on {devices}…"
    sizes = "at the quick sizes" if study.quick else "at full size"
    return f"Measured {sizes} on {devices}, {study.created[:10]}, in {duration(study.elapsed_s * 1e3)}. {study.partial}"


def summary_text(study: StudyResult, theme: Theme) -> str:
    """The first kind of answer of each part."""
    text = _paragraphs([study.question], theme.text) + _paragraphs([provenance(study)], theme.muted)
    text += _paragraphs(study.notes.splitlines(), theme.text)
    for number, result in enumerate(study.parts):
        link = f"<a href='#{number}' style='color:{theme.accent}; text-decoration:none'>"
        text += f"<p style='margin:12px 0 3px 0'><b>{link}{html.escape(result.part.title)} →</a></b></p>"
        waiting = "Measuring…" if study.running and result is study.parts[-1] else "There is no answer."
        text += _paragraphs(result.answers[0], theme.text) if result.answers else _paragraphs([waiting], theme.muted)
        text += _remarks(result, theme)
    return text


def _remarks(result: PartResult, theme: Theme) -> str:
    return _paragraphs((f"{VERDICT_SYMBOLS['unsafe']} {text}" for text in result.remarks), theme.verdicts["unsafe"])


def answer_text(result: PartResult, measuring: bool, theme: Theme) -> str:
    waiting = "The answer follows when this part has been measured." if measuring else "Too little was measured."
    text = _paragraphs(result.sentences, theme.text) or _paragraphs([waiting], theme.muted)
    return _heading("Answer", theme.text) + text + _remarks(result, theme)


def context_text(evidence: Evidence, metric: Metric, theme: Theme) -> str:
    """Without the thread's figures that a chart of bars already gives in a column."""
    text, part = "", evidence.part
    listed = [figure_for(part, row) for row in evidence.rows if part.chart == "bars" and metric == part.time]
    rest = part.model_copy(update={"thread": tuple(each for each in part.thread if each.note or each not in listed)})
    for heading, lines in ((LABEL, thread_lines(rest)), ("Method", [part.about])):
        if any(lines):
            text += _heading(heading, theme.muted) + _paragraphs(lines, theme.muted)
    return text
