"""Answers worded from a study's measurements.

They never see the thread's figures, and expect no outcome. A kind of answer is a function that
yields sentences, a name in `AnswerKind`, and a row of `ANSWERS`.
"""

from collections.abc import Callable, Iterator

from clviz.model.errors import InputError
from clviz.studies.answers import contests, curves, soundness, staircase, streaming
from clviz.studies.answers.evidence import PartEvidence
from clviz.studies.definition import AnswerKind
from clviz.studies.result import PartResult, Results, StudyResult

ANSWERS: dict[AnswerKind, Callable[[PartEvidence], Iterator[str]]] = {
    "best-setting": curves.best_setting,
    "cases": contests.cases,
    "crossover": curves.crossover,
    "devices": contests.devices,
    "finish": contests.finish,
    "hazards": soundness.hazards,
    "ladder": contests.ladder,
    "numpy": curves.against_numpy,
    "overlap": streaming.overlap,
    "precision": soundness.precision,
    "projection": streaming.projection,
    "projection-check": streaming.projection_check,
    "scaling": curves.scaling,
    "staircase": staircase.staircase,
}


def answered(result: PartResult, results: Results) -> PartResult:
    """With its answers, and remarks on whatever could not be measured or came out wrong."""
    evidence = PartEvidence.of(result, results)
    sentences = [tuple(ANSWERS[kind](evidence)) for kind in result.part.answers]
    remarks = tuple(dict.fromkeys((*result.remarks, *soundness.shortfalls(evidence))))
    return result.model_copy(update={"answers": tuple(filter(None, sentences)), "remarks": remarks})


def projected_to(
    study: StudyResult, results: Results, data: str | None, device_memory: str | None
) -> StudyResult:
    """The study with its projections worked out for other sizes. Nothing is measured again."""
    given = {"data": data, "device_memory": device_memory}
    changes = {key: text for key, text in given.items() if text is not None}
    parts = list(study.parts)
    for number, result in enumerate(parts):
        if "projection" in result.part.answers:
            sizes = result.part.projection.model_copy(update=changes)
            part = result.part.model_copy(update={"projection": sizes})
            evidence = PartEvidence.of(result, results)
            run_keys = [row.point.run_key for row in evidence.rows if row.point.run_key]
            if any(key not in evidence.runs for key in run_keys):
                raise InputError(
                    "A run that this projection rests on has been removed. Run the study again."
                )
            parts[number] = answered(result.model_copy(update={"part": part}), results)
    return study.model_copy(update={"parts": tuple(parts)})
