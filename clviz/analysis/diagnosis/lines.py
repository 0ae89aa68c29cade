"""The rule that names a line of the kernel, for a run that has been inspected."""

from clviz.analysis.diagnosis.advice import Advice
from clviz.analysis.diagnosis.evidence import Evidence
from clviz.model.inspection import SLOW_TITLES, Inspection
from clviz.model.units import percent


def slow_line(evidence: Evidence) -> Advice | None:
    """The model's share of the cost is taken for a share of the kernel's time."""
    if not (finding := evidence.slow_finding):
        return None
    return evidence.advice(
        finding.kind,
        f"{SLOW_TITLES[finding.kind]}, line {finding.lines[0]}",
        message=f"{finding.file}:{finding.lines[0]}: {finding.message}",
        remedy=finding.fix,
        costs_ms={"kernel": evidence.slow_line_ms},
        bound_when="If the model's share of the cost holds for the time",
    )


def costliest_line(evidence: Evidence, inspection: Inspection, further: str) -> Advice | None:
    """For the kernel time that nothing else explains."""
    if not (line := inspection.costliest_line):
        return None
    title = f"Mostly line {line.line}" if 2 * line.cost > inspection.cost else "The kernel's lines"
    message = f"{line.file}:{line.line} has {percent(line.cost, inspection.cost)} of its cost"
    remedy = f"Look first at {line.file}:{line.line}, and do less there."
    if inspection.models_the_run:
        message += "."
    else:
        message += f", as counted for {inspection.hardware.title}s. This device is of another kind."
        for finding in inspection.slow_findings[:1]:
            message += f" On those, at {finding.file}:{finding.lines[0]}: {finding.message}"
    if evidence.slow_finding:
        title = "The rest of the kernel"
    return evidence.advice(
        "line",
        title,
        message=message,
        remedy=remedy,
        further=further,
        costs_ms={"kernel": evidence.inner_ms},
        bound_when="If this part took no time",
    )
