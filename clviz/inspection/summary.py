"""An inspection as plain JSON data. These keys are public: add to them, and never rename one."""

from typing import Any

from clviz.inspection.wording import headline
from clviz.model.inspection import Inspection
from clviz.runs.summary import finding_summary


def inspection_summary(inspection: Inspection) -> dict[str, Any]:
    stored = inspection.model_dump(mode="json")
    return {
        "device": inspection.device,
        "model": inspection.hardware.name,
        "compared_with": inspection.hardware.compared_with or None,
        "groups": inspection.groups,
        "sampled_groups": inspection.sampled_groups,
        "budget_bytes": inspection.budget_bytes,
        "step": inspection.step,
        "verdict": inspection.verdict,
        "summary": headline(inspection),
        "findings": [finding_summary(finding) for finding in inspection.findings],
        "totals": inspection.totals,
        "cost": inspection.cost,
        **{key: stored[key] for key in ("lines", "launches", "gaps", "followed", "elapsed_s")},
    }
