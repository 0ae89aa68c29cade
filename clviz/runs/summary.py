"""A run as plain JSON data. These keys are public: add to them, and never rename one."""

from typing import Any

from clviz.model.finding import Finding
from clviz.model.plan import Plan
from clviz.model.run import Run


def finding_summary(finding: Finding) -> dict[str, Any]:
    return finding.model_dump(mode="json")


def spec_summary(plan: Plan) -> dict[str, Any]:
    return plan.spec.model_dump(mode="json") | {"device": plan.device.name}


def run_summary(run: Run) -> dict[str, Any]:
    timing = run.timing
    quartiles = run.wall_quartiles_ms
    launch = run.plan.main_launch
    return {
        "spec": spec_summary(run.plan),
        "device": {
            key: getattr(run.plan.device, key) for key in ("name", "kind", "platform", "driver")
        },
        "verdict": run.verdict,
        "findings": [finding_summary(finding) for finding in run.findings],
        "checked": run.checked,
        "forced": run.plan.spec.force_race,
        "partial": bool(run.partial),
        "wall_ms": timing.wall_ms,
        "apparent_ms": timing.apparent_ms,
        "wall_quartiles_ms": [quartiles.low, quartiles.median, quartiles.high],
        "repeats_ms": [repeat.wall_ms for repeat in run.timings],
        "phases_ms": timing.phases_ms,
        "host_ms": timing.host_ms,
        "setup_ms": run.setup_ms,
        "global_size": launch.global_size,
        "local_size": launch.local_size,
        "outputs": {
            name: {
                "items": output.count,
                "recorded": output.recorded,
                "steps": len(run.records.get(name, ())),
            }
            for name, output in run.plan.outputs.items()
        },
        "notes": run.plan.notes,
    }
