"""A capture as plain JSON data. These keys are public: add to them, and never rename one."""

from typing import Any

from clviz.captures.diagnosis import diagnosis_of
from clviz.captures.result import Capture
from clviz.model.run import BaseRun, Run
from clviz.runs.summary import device_summary, finding_summary, itemised_summary, run_summary


def capture_summary(capture: Capture) -> dict[str, Any]:
    facts = capture.facts
    timing = capture.timing
    return {
        "program": {"command": list(capture.spec.command), "exit_status": facts.exit_status},
        "devices": [device_summary(device) for device in facts.devices],
        "verdict": capture.verdict,
        "findings": [finding_summary(finding) for finding in capture.findings],
        "checked": capture.checked,
        "partial": bool(capture.partial),
        "why_partial": capture.partial,
        "wall_ms": timing.wall_ms,
        "phases_ms": timing.known_phases_ms,
        "host_ms": timing.host_ms,
        **itemised_summary(timing),
        "setup_ms": capture.setup_ms,
        "builds": [
            build.model_dump(
                mode="json", include={"kernels", "options", "count", "failed", "total_ms"}
            )
            | {"from_source": build.source is not None}
            for build in facts.builds
        ],
        "calls": {call.name: call.count for call in facts.calls},
        "calls_ms": {call.name: call.total_ms for call in facts.calls},
        "kept": [{"launch": each.label, "obstacle": each.obstacle or None} for each in facts.kept],
        "outputs": {
            name: {"items": output.count, "recorded": output.recorded, "steps": output.rows}
            for name, output in facts.watched.items()
        },
        "diagnosis": [
            advice.model_dump(include={"kind", "title", "message", "remedy", "cost_ms"})
            for advice in diagnosis_of(capture).advice
        ],
    }


def summary_of(run: BaseRun) -> dict[str, Any]:
    """Of a run or of a capture."""
    if isinstance(run, Run):
        return run_summary(run)
    assert isinstance(run, Capture)
    return capture_summary(run)
