"""Answers worded from a study's measurements. They never see the thread's figures, and expect no outcome.

A kind of answer is a module here with `answer(evidence) -> Iterator[str]`, and a name in `AnswerKind`.
"""

import importlib

from clviz.model.errors import InputError
from clviz.studies.answers.evidence import PartEvidence
from clviz.studies.answers.shortfalls import shortfalls
from clviz.studies.result import PartResult, Results, StudyResult


def answered(result: PartResult, results: Results) -> PartResult:
    """With its answers, and remarks on whatever could not be measured or came out wrong."""
    evidence = PartEvidence.of(result, results)
    modules = [
        importlib.import_module(f"{__name__}.{kind.replace('-', '_')}")
        for kind in result.part.answers
    ]
    answers = tuple(filter(None, (tuple(module.answer(evidence)) for module in modules)))
    remarks = tuple(dict.fromkeys((*result.remarks, *shortfalls(evidence))))
    return result.model_copy(update={"answers": answers, "remarks": remarks})


def projected_to(
    study: StudyResult, results: Results, data: str | None, device_memory: str | None
) -> StudyResult:
    """The study with its projections worked out for other sizes. Nothing is measured again."""
    changes = {
        key: text
        for key, text in (("data", data), ("device_memory", device_memory))
        if text is not None
    }
    parts = list(study.parts)
    for number, result in enumerate(parts):
        if "projection" in result.part.answers:
            part = result.part.model_copy(
                update={"projection": result.part.projection.model_copy(update=changes)}
            )
            evidence = PartEvidence.of(result, results)
            if any(
                row.point.run_key and row.point.run_key not in evidence.runs
                for row in evidence.rows
            ):
                raise InputError(
                    "A run that this projection rests on has been removed. Run the study again."
                )
            parts[number] = answered(result.model_copy(update={"part": part}), results)
    return study.model_copy(update={"parts": tuple(parts)})
