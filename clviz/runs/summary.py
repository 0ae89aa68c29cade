"""A run as plain JSON data. These keys are public: add to them, and never rename one."""

from collections.abc import Mapping, Sequence
from typing import Any

from clviz.model.device import Device
from clviz.model.finding import Finding
from clviz.model.plan import Plan
from clviz.model.program import Program
from clviz.model.reading import Reading
from clviz.model.remedy import Remedy
from clviz.model.run import Run
from clviz.model.timing import Timing
from clviz.runs.facts import launch_facts


def finding_summary(finding: Finding) -> dict[str, Any]:
    remedies = [part.model_dump() for part in finding.fix_parts if isinstance(part, Remedy)]
    return finding.model_dump(mode="json", exclude={"fix_parts"}) | {"remedies": remedies}


def device_summary(device: Device) -> dict[str, str]:
    return {key: getattr(device, key) for key in ("name", "kind", "platform", "driver", "machine")}


def itemised_summary(timing: Timing | None) -> dict[str, list[dict[str, Any]]]:
    if timing is None:
        return {"kernels": [], "transfers": []}
    kernels = [kernel.model_dump() for kernel in timing.kernels]
    transfers = [transfer.model_dump() for transfer in timing.transfers]
    if not timing.device_timed:
        kernels = [kernel | {"total_ms": None, "median_ms": None} for kernel in kernels]
        transfers = [transfer | {"total_ms": None} for transfer in transfers]
    return {"kernels": kernels, "transfers": transfers}


def unprofiled_summary(timing: Timing | None, program_times_ms: Sequence[float]) -> dict[str, Any]:
    unprofiled_ms = timing.unprofiled_ms if timing else None
    return {
        "unprofiled_ms": unprofiled_ms,
        "unprofiled_repeats_ms": [] if unprofiled_ms is None else list(program_times_ms),
        "second_pass": bool(timing and timing.second_pass),
        "load_share": timing and timing.load_share,
        "host_loop": (timing and timing.player) or None,
    }


def readings_summary(readings: Mapping[str, Reading]) -> dict[str, dict[str, Any]]:
    return {name: reading.model_dump(mode="json") for name, reading in readings.items()}


def spec_summary(plan: Plan) -> dict[str, Any]:
    return plan.spec.model_dump(mode="json") | {"device": plan.device.name}


def launch_summary(program: Program, plan: Plan) -> list[dict[str, str]]:
    return [fact._asdict() for fact in launch_facts(program, plan)]


def run_summary(run: Run) -> dict[str, Any]:
    timing = run.timing
    quartiles = run.wall_quartiles_ms
    launch = run.plan.main_launch
    return {
        "spec": spec_summary(run.plan),
        "device": device_summary(run.plan.device),
        "verdict": run.verdict,
        "findings": [finding_summary(finding) for finding in run.findings],
        "checked": run.checked,
        "forced": run.plan.spec.force_race,
        "partial": bool(run.partial),
        **unprofiled_summary(timing, run.program_times_ms),
        "wall_ms": timing.wall_ms,
        "apparent_ms": timing.apparent_ms,
        "wall_quartiles_ms": [quartiles.low, quartiles.median, quartiles.high],
        "repeats_ms": [repeat.wall_ms for repeat in run.timings],
        "phases_ms": timing.phases_ms,
        "host_ms": timing.host_ms,
        **itemised_summary(timing),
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
        "launch": launch_summary(run.program, run.plan),
        "notes": run.plan.notes,
        "data": readings_summary(run.program.readings),
    }
