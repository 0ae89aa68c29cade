"""A study as plain JSON data. These keys are public: add to them, and never rename one."""

from typing import Any

from clviz.studies.answers.evidence import PartEvidence
from clviz.studies.answers.streaming import Outlook, outlooks
from clviz.studies.result import Baseline, Results, StudyResult
from clviz.sweeps.summary import point_summary


def _baseline(baseline: Baseline) -> dict[str, Any]:
    return baseline.spec.model_dump(mode="json", include={"kernel", "items", "steps", "params"}) | {
        "label": baseline.label,
        "wall_ms": baseline.wall.median_ms if baseline.wall else None,
        "repeats_ms": list(baseline.wall.values_ms) if baseline.wall else [],
        "reason": baseline.reason,
    }


def _outlook(outlook: Outlook) -> dict[str, Any]:
    return {
        "device": outlook.tag,
        "stream": outlook.mode,
        "host_memory": outlook.memory,
        **outlook.projection.model_dump(),
        "rivals_ms": outlook.rivals_ms,
    }


def _part(evidence: PartEvidence) -> dict[str, Any]:
    result = evidence.result
    part = evidence.part
    names = {row.device.key: row.device.name for row in evidence.rows}
    projected = outlooks(evidence) if "projection" in part.answers else ()
    return {
        "title": part.title,
        "answer": result.sentences,
        "remarks": list(result.remarks),
        "numpy": [_baseline(baseline) for baseline in result.baselines],
        "ulps": [
            each.model_dump() | {"device": names.get(each.device, each.device)}
            for each in result.ulps
        ],
        "projections": [_outlook(outlook) for outlook in projected],
        "thread": {
            "says": part.thread_says,
            "figures": [figure.model_dump() for figure in part.thread],
        },
    }


def study_summary(study: StudyResult, results: Results) -> dict[str, Any]:
    parts = [PartEvidence.of(result, results) for result in study.parts]
    return {
        "study": study.study,
        "title": study.name,
        "question": study.question,
        "quick": study.quick,
        "partial": bool(study.partial),
        "elapsed_s": study.elapsed_s,
        "devices": list(study.devices),
        "answer": [sentence for result in study.parts for sentence in result.sentences],
        "parts": [_part(evidence) for evidence in parts],
        "points": [
            point_summary(row.sweep, row.point) | {"part": evidence.part.title, "case": row.case}
            for evidence in parts
            for row in evidence.rows
        ],
    }
