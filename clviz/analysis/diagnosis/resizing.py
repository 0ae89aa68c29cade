"""The change of work-group size that two rules offer."""

from clviz.analysis.diagnosis.evidence import Evidence
from clviz.analysis.diagnosis.geometry import Geometry, resized
from clviz.model.expression import names_in


def other_size(evidence: Evidence, geometry: Geometry, wanted: int) -> int | None:
    """A size near `wanted` that the user's setting can give this launch. None where the kernel fixes its own."""
    program = evidence.run.program
    declared = program.manifest.launches[evidence.plan.launches.index(geometry.launch)]
    if declared.local_size is not None and not any(
        "work_group" in names_in(size) for size in declared.local_size
    ):
        return None
    if "reqd_work_group_size" in program.source.text:
        return None
    return resized(geometry, wanted, declared.pad, evidence.device)
